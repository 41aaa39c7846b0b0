"""A result is reused only while all that it read is unchanged."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import triptych
from tests.support import OWN, command, computed, own_job, python, write, xs
from triptych.base.fingerprint import fingerprint

slow = pytest.mark.slow
LOADED_BY_HAND = """import importlib.util as util
spec = util.spec_from_file_location("far", "far/helper.py")
spec.loader.exec_module(helper := util.module_from_spec(spec))"""
EDITS = {
    "a helper on the path": ("import helper", "return helper.X", "elsewhere/helper.py", "X = {}"),
    "a nested folder": (
        "from a.b import helper",
        "return helper.X",
        "mine/a/b/helper.py",
        "X = {}",
    ),
    "an import in the task": ("", "import helper\nreturn helper.X", "mine/helper.py", "X = {}"),
    "a path added by the task": (
        "import sys",
        "sys.path.append('far')\nimport further\nreturn further.X",
        "far/further.py",
        "X = {}",
    ),
    "a module loaded by hand": (LOADED_BY_HAND, "return helper.X", "far/helper.py", "X = {}"),
    "a data file": ("", "return float(open('d.txt').read())", "d.txt", "{}"),
    "a file that NumPy reads": ("", "return float(np.loadtxt('d.txt'))", "d.txt", "{}"),
    "a file read on import": ("X = Path('d.txt').read_text()", "return float(X)", "d.txt", "{}"),
    "a file that is remembered": (
        "seen = {}",
        "return seen.get(0) or seen.setdefault(0, float(Path('d.txt').read_text()))",
        "d.txt",
        "{}",
    ),
    "a file read in a thread": (
        "from concurrent.futures import ThreadPoolExecutor",
        "return float(ThreadPoolExecutor().submit(np.loadtxt, 'd.txt').result())",
        "d.txt",
        "{}",
    ),
    "a program's script": (
        "import subprocess",
        "return float(subprocess.check_output(['sh', 's.sh']))",
        "s.sh",
        "echo {}",
    ),
}


@pytest.fixture
def again(cli, monkeypatch):
    """Runs the job in this process, and gives its values and how many tasks it computed."""
    monkeypatch.syspath_prepend(Path("elsewhere").absolute())

    def call(*words):
        status, _, err = cli("run", "-m", *OWN, "executor=inline", *words)
        assert status == 0, err
        return xs(), 0 if "complete already" in err else len(computed(triptych.load("latest")))

    return call


@pytest.mark.slow
@pytest.mark.parametrize("case", EDITS)
def test_an_edit_to_anything_that_a_task_read_is_seen(again, cli, case):
    top, task, file, text = EDITS[case]
    own_job(task, top)
    write(file, text.format(1))
    assert again("job.n=1,2") == ([1, 1], 2)
    write("mine/unread.py", "X = 3"), write("unread.txt", "3")
    assert again("job.n=1,2,3") == ([1, 1, 1], 1)
    stamp = Path(file).stat()
    write(file, text.format(2))
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert f"{Path(file).name} changed" in cli("run", *OWN, "--dry-run").out
    assert again("job.n=1,2") == ([2, 2], 2)
    write(file, text.format(1))
    assert again("job.n=2,3") == ([1, 1], 0)


@slow
def test_the_same_on_ray():
    tasks = "import helper\nreturn helper.X + float(open('d.txt').read())"
    own_job(tasks)
    environment = os.environ | {"PYTHONPATH": "elsewhere"}
    for helper, data in ((1, 10), (2, 10), (2, 20)):
        write("elsewhere/helper.py", f"X = {helper}"), write("d.txt", str(data))
        assert command("run", "-m", *OWN, "job.n=1,2", env=environment).returncode == 0
        assert xs() == [helper + data] * 2
    assert "Starting Ray" not in command("run", *OWN, env=environment).stderr


@pytest.mark.slow
def test_a_file_or_module_that_appears_is_seen(again):
    own_job(
        "try:\n    import extra\nexcept ImportError:\n    return len(list(Path('d').iterdir()))\n"
        "return 9"
    )
    write("d/a", "")
    assert again()[0] == [1]
    write("d/b", "")
    assert again()[0] == [2]
    write("mine/extra.py", "")
    assert again()[0] == [9]


def test_a_copied_project_reads_its_own_data(again, monkeypatch):
    own_job("return float((Path(__file__).parent / 'd.txt').read_text())")
    write("mine/d.txt", "1")
    assert again() == ([1], 1)
    for name in ("mine", "results"):
        shutil.copytree(name, f"copy/{name}")
    monkeypatch.chdir("copy")
    assert again() == ([1], 0)
    write("mine/d.txt", "2")
    assert again() == ([2], 1)


@pytest.mark.slow
def test_what_a_plan_a_checkpoint_or_a_shared_value_read_counts_too(again):
    plans = [
        "run.emit('t', {'x': float(open('d.txt').read())})",
        "if not run.restore():\n    run.emit('t', {'x': await run.one(task, 1, keep=False)})\n"
        "    run.checkpoint(True, final=True)",
        "run.emit('t', {'x': await run.one(echo, run.shared(task, 1))})",
    ]
    for plan in plans:
        own_job("return float(open('d.txt').read())", "def echo(x): return x", plan=plan)
        for value in (1, 2):
            write("d.txt", str(value))
            assert again()[0] == [value]


def test_a_file_that_changes_during_the_run_gives_no_mixed_table(cli):
    own_job(
        "x = float(open('d.txt').read())\nPath('next').replace('d.txt') if n == 1 else 0\nreturn x"
    )
    write("d.txt", "1"), write("next", "2")
    status, _, err = cli("run", "-m", *OWN, "job.n=1,2", "executor=inline")
    assert status == 1 and "d.txt was not the same for all tasks" in err


def test_a_tasks_own_scratch_files_are_no_inputs(again):
    own_job(
        "with tempfile.TemporaryDirectory() as d:\n    Path(d, 'a').write_text('5')\n"
        "    print(n, file=open('calls.log', 'a'))\n    return float(Path(d, 'a').read_text())",
        "import tempfile",
    )
    assert (again("job.n=1,2"), again("job.n=1,2")) == (([5, 5], 2), ([5, 5], 0))


def test_a_declared_file_is_watched_though_c_opens_it(again):
    own_job("return float(pa.OSFile('d.txt').read())")
    for value in (1, 2):
        write("d.txt", str(value))
        assert again("files=[d.txt]") == ([value], 1)


@pytest.mark.slow
def test_force_sees_past_what_cannot_be_seen(again):
    own_job("return time.time()", "import time")
    (first, _), same, (later, count) = again(), again(), again("--force")
    assert same == (first, 0) and later > first and count == 1


def install(name, version, text, requires=""):
    for old in Path("site-packages").glob(f"{name}-*"):
        shutil.rmtree(old)
    write(f"site-packages/{name}.py", text)
    about = f"Name: {name}\nVersion: {version}\n{requires}"
    write(f"site-packages/{name}-{version}.dist-info/METADATA", about)


@slow
def test_an_upgraded_librarys_kernels_are_compiled_again_and_so_are_their_callers():
    top = "from triptych.sdk.kernels import kernel\n@kernel\n"
    own_job(
        "return 10 * inner() + mine()", f"from fast import inner\n{top}def mine(): return inner()"
    )
    environment = os.environ | {"PYTHONPATH": "site-packages", "PYTHONDONTWRITEBYTECODE": "1"}
    for version in (1, 2):
        install("fast", version, f"{top}def inner(): return {version}")
        assert command("run", *OWN, "executor=inline", env=environment).returncode == 0
        assert xs() == [11 * version]


def test_copies_of_a_kernel_in_two_folders_share_its_machine_code():
    text = "from triptych.sdk.kernels import kernel\n@kernel\ndef f(): return {}"
    environment, said = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}, []
    for folder, value in (("a", 1), ("b", 1), ("c", 2)):
        write(f"{folder}/fast.py", text.format(value))
        words = [sys.executable, "-c", "from fast import f; print(f(), len(f.stats.cache_hits))"]
        said.append(subprocess.check_output(words, cwd=folder, env=environment, text=True).strip())
    assert said == ["1 0", "1 1", "2 0"]


def test_two_releases_keep_their_machine_code_apart():
    write("fast.py", "from triptych.sdk.kernels import kernel\n@kernel\ndef f(): return 1")
    environment = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    code = "from triptych.runtime import version; version.VERSION = '{}'; from fast import f; "
    code += "f(); print(len(f.stats.cache_hits))"
    hits = [
        int(subprocess.check_output([sys.executable, "-c", code.format(each)], env=environment))
        for each in (8, 9, 8)
    ]
    assert hits == [0, 0, 1]


@slow
def test_an_upgraded_library_is_seen_and_so_is_one_that_it_requires():
    own_job("return outer.X", "import outer")
    install("outer", 1, "from inner import X", "Requires-Dist: inner\n")
    environment = os.environ | {"PYTHONPATH": "site-packages", "PYTHONDONTWRITEBYTECODE": "1"}
    for version in (1, 2):
        install("inner", version, f"X = {version}")
        asked = command("run", *OWN, "--dry-run", env=environment).stdout
        command("run", *OWN, "executor=inline", env=environment)
        assert xs() == [version]
    assert "inner changed from 1 to 2" in asked


@slow
def test_a_helper_under_numbas_own_cache():
    top = (
        "import numba\nfrom helper import inner\n@numba.njit(cache=True)\n"
        "def outer(): return inner()"
    )
    own_job("return outer()", top)
    for value in (1, 2):
        write(
            "mine/helper.py", f"import numba\n@numba.njit(cache=True)\ndef inner(): return {value}"
        )
        assert command("run", *OWN, "executor=inline").returncode == 0 and xs() == [value]


@pytest.mark.slow
def test_in_a_notebook_functions_globals_and_helpers_are_taken_as_they_now_are():
    write("helper.py", "RATE = 1\ndef scale(x): return x * RATE\n")
    python(
        """
        import pathlib, triptych, helper
        from helper import scale

        def value(f):
            return triptych.sweep(f, x=[3], executor="inline", report=False).frame()["value"][0]

        def inner(): return 1
        def f(x): return scale(x) + inner() + OFFSET
        OFFSET = 0
        assert value(f) == 4
        OFFSET = 10
        assert value(f) == 14
        def inner(): return 2
        assert value(f) == 15
        def f(x, extra=[1]): return scale(x) + extra[0]
        assert value(f) == 4
        helper.RATE = 2
        assert value(f) == value(f) == 7
        helper.RATE = 1
        assert value(f) == 4
        pathlib.Path("helper.py").write_text("RATE = 5\\ndef scale(x): return x * RATE + 100\\n")
        assert value(f) == 116 and value(scale) == 115
        class Model:
            def at(self, x): return scale(x) + OFFSET
        for OFFSET in (1, 2, 3):
            assert value(lambda x: Model().at(x)) == 115 + OFFSET
        pathlib.Path("helper.py").write_text("def scale(x): return 0")
        assert value(lambda x: Model().at(x)) == 3
        assert [value((lambda k: lambda x: x * k)(k)) for k in (1, 2)] == [3, 6]
        """
    )


@pytest.mark.slow
def test_a_whole_job_typed_in_a_notebook_does_not_poison_the_store():
    write("job/typed.yaml", "_target_: __main__\n")
    python(
        """
        import dataclasses, pyarrow as pa, triptych

        @dataclasses.dataclass
        class Config:
            n: int = 1

        async def plan(cfg, run): run.emit("t", {"x": await run.one(task, cfg)})
        JOB = triptych.Job("typed", Config, {"t": pa.schema({"x": pa.int64()})}, plan)
        def value():
            return triptych.run(["job=typed", "executor=inline"], config_dir=".").frame("t").x[0]

        def task(cfg): return cfg.n
        assert value() == 1
        def task(cfg): return cfg.n + 1
        assert value() == 2
        """
    )


def test_a_mask_and_a_files_name_are_part_of_an_argument(again):
    assert len({fingerprint(np.ma.array([1, 2], mask=mask)) for mask in ([0, 1], [1, 0])}) == 2
    plan = "run.emit('t', {'x': await run.one(task, cfg.file)})"
    own_job("return len(n.name)", keys="file: triptych.InputFile | None = None", plan=plan)
    for name in ("a", "bb"):
        write(name, "the same")
        assert again(f"job.file={name}")[0] == [len(name)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["batch", "time_limit"])
def test_only_a_key_that_says_so_is_effort(again, name):
    plan = f"run.emit('t', {{'x': cfg.{name}}})"
    own_job(keys=f"{name}: int = 32", plan=plan)
    assert (again()[0], again(f"job.{name}=128")[0]) == ([32], [128])
    own_job(keys=f"{name}: int = triptych.key(32, effort=True)")
    assert (again("job.n=2")[1], again("job.n=2", f"job.{name}=128")[1]) == (1, 0)


@pytest.mark.slow
@pytest.mark.parametrize("naming", [[], ["name=x"]])
def test_an_added_key_at_its_default_keeps_a_runs_name_and_identity(again, naming):
    own_job()
    again(*naming)
    before = triptych.load("latest")
    own_job(keys="extra: int = triptych.key(5, added=True)")
    again(*naming)
    after = triptych.load("latest")
    assert (after.name, after.manifest["identity"]) == (
        before.home.name,
        before.manifest["identity"],
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=slow), pytest.param(2, marks=slow)])
def test_after_any_edits_a_run_gives_what_an_empty_store_gives(again, seed):
    """The reference is worked out here, and at the end by a fresh process with an empty store."""
    rng, values = random.Random(seed), dict.fromkeys("abcdefg", 1)

    def save():
        a, b, c, d, e, f, g = values.values()
        lazily = "if n % 2:\n    from deep.er import late\n    return late.X + helper.read(n)\n"
        plan = f"run.emit('t', {{'x': await run.one(task, cfg.n) + {g} * 10**6}})"
        own_job(f"{lazily}return helper.X + {a}", "import helper", plan=plan)
        write(
            "elsewhere/helper.py",
            f"import functools, base\nX = base.X + {b} * 10\n@functools.cache\n"
            "def read(n): return int(open(f'{n % 4}.txt').read())",
        )
        write("mine/base.py", f"X = {c} * 100"), write("mine/deep/er/late.py", f"X = {d} * 1000")
        write("1.txt", str(e * 10**4)), write("3.txt", str(f * 10**5))
        odd = {1: d * 1000 + e * 10**4, 3: d * 1000 + f * 10**5}
        return lambda n: odd.get(n % 4, a + b * 10 + c * 100) + g * 10**6

    for _ in range(20):
        values |= {name: rng.randint(1, 3) for name in rng.sample(list(values), rng.randint(0, 2))}
        expected, points = save(), rng.sample(range(6), rng.randint(1, 3))
        words = f"job.n={','.join(map(str, points))}", "report=false"
        assert again(*words)[0] == [expected(n) for n in points]
    environment = os.environ | {"PYTHONPATH": "elsewhere"}
    command("run", "-m", *OWN, *words, "executor=inline", "out=empty", env=environment)
    assert xs(out="empty") == xs()


@pytest.mark.slow
def test_a_file_declared_late_or_by_a_default_is_watched(again):
    own_job("return float(pa.OSFile('d.txt').read())")
    write("d.txt", "1"), again(), write("d.txt", "2")
    assert again("files=[d.txt]")[0] == [2]
    own_job("return float(pa.OSFile('d.txt').read())", keys="path: Path = Path('d.txt')")
    again(), write("d.txt", "3")
    assert again()[0] == [3] and "d.txt" in triptych.load("latest").manifest["saved"]


@slow
def test_what_is_set_by_hand_counts_wherever_it_is_and_never_reaches_the_shell():
    model = (
        "import numba\nV = 1\nclass C:\n    A = 10\n@numba.njit\ndef k(): return V\n"
        "def f():\n    import late\n    return k() + C.A + late.L"
    )
    python(
        f"""
        import triptych
        open("model.py", "w").write({model!r})
        with open("late.py", "w") as file: file.write("L = 100")
        import late, model

        def value(**how):
            return triptych.sweep(model.f, report=False, **how).frame().value[0]

        late.L = 200
        assert value(executor="inline") == 211
        model.V = 2
        assert value(executor="inline") == 212
        model.C.A = 20
        assert value(executor="inline") == value(out="ray") == 222
        """
    )
    command("run", "job=model.py:f", "executor=inline")
    assert triptych.load("latest").frame().value[0] == 111


@slow
def test_a_helper_that_is_edited_during_a_run_gives_no_mixed_table():
    own_job("import helper\nn == 2 and Path('next').replace('mine/helper.py')\nreturn helper.X")
    write("mine/helper.py", "X = 1"), write("next", "X = 2")
    done = command("run", "-m", *OWN, "job.n=range(1,20)", "executor.workers=2")
    assert "is not the one that this run began with" in done.stderr or set(xs()) == {1}
    write("next", "X = 2")
    assert command("run", "-m", *OWN, "job.n=range(3,20)").returncode == 0 and set(xs()) == {2}
