"""`python=` and the active environment."""

import sys
from pathlib import Path

import pytest

import triptych
from tests.pythons.environments import bare, container, install
from tests.support import (
    OWN,
    command,
    family,
    function,
    is_alive,
    own_job,
    python,
    rows,
    started,
    values,
    wait_for,
    write,
    xs,
)

KEYS = """
import dataclasses, enum, typing
from pathlib import Path
import triptych, rare

class Kind(enum.Enum):
    PLAIN = object()
    FANCY = 2

@dataclasses.dataclass(frozen=True)
class Optimizer:
    rate: float = 0.1
    kind: Kind = Kind.PLAIN
    def __post_init__(self): assert self.rate < 1

def f(
    out: triptych.Folder, seed, file: triptych.InputFile, kinds: list[Kind] = (Kind.PLAIN,),
    n: int = triptych.key(3, "a count", low=1), opt: Optimizer = Optimizer(0.2),
    pair: tuple[int, float] = (1, 2.0), path: Path = Path("a"), act=abs,
    mode: typing.Literal["a", "b"] | None = None,
):
    (out / "left.txt").write_text("hello")
    seen = kinds[0].name, n, opt.rate, opt.kind is Kind.FANCY, pair, path, act, mode
    yield {"seen": repr(seen)}
    yield {"seen": file.text(), "own": type(opt) is Optimizer and type(kinds[0]) is Kind}
"""


def versions():
    return bare("a", rare=("1.0", "X = 1")), bare("b", rare=("2.0", "X = 2"))


def test_one_sweep_compares_two_environments_and_follows_each(cli, sweep):
    versions()
    words = function("return rare.X * n", "import rare"), "job.n=1,10", "python=a,b/bin/python"
    assert sweep(*words) == 4 and sorted(values()) == [1, 2, 10, 20] and sweep(*words) == 0
    run = triptych.load("latest")
    assert set(zip(run.frame().python, run.frame().value // run.frame().job_n, strict=True)) == {
        ("a", 1),
        ("b/bin/python", 2),
    }
    assert [each["libraries"] for each in run.manifest["pythons"].values()] == [
        {"rare": "1.0"},
        {"rare": "2.0"},
    ]
    assert "python=a" in cli("show").out.splitlines()[0]
    install("b", "rare", "3.0", "X = 3")
    assert sweep(*words) == 2 and sorted(values()) == [1, 3, 10, 30]
    assert "rare in b/bin/python changed from 2.0 to 3.0" in cli("history").out.replace("\n", "")
    assert "sim" not in sys.modules


def test_an_edit_costs_only_the_points_that_ran_it_and_can_be_vouched_for(sweep):
    versions()
    for number, (text, flags, count) in enumerate(
        [("1", [], 4), ("1  # why", [], 0), ("2", [], 2), ("3", ["--keep"], 0)]
    ):
        job = function("return g() if n else rare.X", f"import rare\ndef g(): return {text}")
        assert sweep(job, "job.n=0,1", "python=a,b", *flags) == count
        assert sorted(values()) == [[1, 1, 1, 2], [1, 2, 2, 2]][number > 1]


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_the_active_environment_is_the_default(cli, monkeypatch, variable):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    job = function("try: import rare\nexcept ImportError: return 0\nreturn rare.X")
    for name, value in zip((sys.prefix, *versions(), sys.prefix), (0, 1, 2, 0), strict=True):
        monkeypatch.setenv(variable, str(Path(name).absolute()))
        status, _, err = cli("run", job, "report=false")
        assert status == 0 and values() == [value]
        assert (f"the active environment {Path(name).absolute()}." in err) == bool(value)


def test_a_conda_environment_is_found_by_name_and_activated(sweep, monkeypatch):
    Path(bare("envs/lab"), "conda-meta").mkdir()
    write("envs/lab/etc/conda/activate.d/data.sh", "export DATA=7")
    write("home/.conda/environments.txt", f"{Path('envs/lab').absolute()}\n")
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    job = function("return os.environ['DATA']", "import os")
    assert sweep(job, "python=lab") == 1 and values() == ["7"] and sweep(job, "python=lab") == 0
    write("envs/lab/etc/conda/activate.d/data.sh", "export DATA=8")
    assert sweep(job, "python=lab") == 1 and values() == ["8"]


def test_every_kind_of_key_reaches_a_python_that_has_no_library(sweep, refusal):
    (
        versions(),
        write("sim.py", KEYS),
        Path("in.txt").write_bytes("Déjà vu, très bien".encode("cp1252")),
    )
    words = "job=sim.py:f", "python=a", "job.file=in.txt", "job.kinds=[FANCY]", "job.opt.kind=FANCY"
    assert sweep(*words, "job.pair=[3,4]", "job.mode=b") == 1
    assert values("seen") == [
        "('FANCY', 3, 0.2, True, (3, 4.0), PosixPath('a'), <built-in function abs>, 'b')",
        "Déjà vu, très bien",
    ]
    assert values("own") == [None, True]
    assert triptych.load("latest").file(0, "left.txt").read_text() == "hello"
    assert "at least 1" in refusal(*words, "job.n=0")
    assert "Did you mean FANCY" in refusal(*words, "job.opt.kind=FANCI")


def test_a_repeat_imports_nothing_and_a_changed_default_is_seen(sweep, monkeypatch):
    bare(), write("n.txt", "1")
    top = "import os\nopen('imports.log', 'a').write('.')\n"
    top += "N = int(open('n.txt').read()) * int(os.getenv('TIMES', 1))"
    words = function("return n", top, "n=N"), "python=env"
    assert sweep(*words) == 1
    imports = Path("imports.log").read_text()
    assert sweep(*words) == 0 and Path("imports.log").read_text() == imports
    write("n.txt", "2")
    assert sweep(*words) == 1 and values() == [2]
    monkeypatch.setenv("TIMES", "3")
    assert sweep(*words) == 1 and values() == [6]
    function("return n", top, "n=N + 1")
    assert sweep(*words) == 1 and values() == [7]


def test_each_step_has_its_own_python(sweep):
    versions(), function("return rare.X", "import rare")
    own = {"one": "", "two": "python: b", "both": "python: [a, b]"}
    steps = "".join(f"  {name}:\n    job: sim.py:f\n    {line}\n" for name, line in own.items())
    write("experiment/s.yaml", f"python: a\nsteps:\n{steps}")
    triptych.run(["experiment=s", "report=false"], config_dir=".")
    assert [values(name=f"s-{step}") for step in ("one", "two", "both")] == [[1], [2], [1, 2]]


def test_a_command_and_a_search_run_there_too(sweep):
    versions(), write("s.py", "import rare\nprint('y =', rare.X)")
    for words in (["s.py"], ["-c", "import rare; print('y =', rare.X)"]):
        assert sweep("python=a,b", "--", "python", *words) == 2 and values("y") == [1, 2]
    job = function("return abs(n - rare.X)", "import rare")
    sweep(job, "python=b", "job.n=0,1,2,3", "search.minimize=results.value", "search.trials=12")
    assert triptych.load("latest").frame().query("value == 0").job_n.unique() == [2]


def test_a_command_that_would_run_another_python_is_refused(cli):
    versions(), write("s.py", f"#!{sys.executable}\nprint('y = 1')"), Path("s.py").chmod(0o755)
    plain = f"python={Path(sys.executable).resolve()}"
    for words in (
        ["python=a", "--", "b/bin/python", "s.py"],
        ["python=a", "--", "./s.py"],
        [plain, "--", "sh", "-c", "python s.py"],
    ):
        status, _, err = cli("run", *words)
        assert status == 2 and "Begin the command with the word `python`" in err


def test_a_plan_stays_here_and_its_tasks_go_there(sweep):
    plan = "run.emit('t', {'x': await run.one(task, run.shared(first, 4))})"
    top = "import os\ndef first(n): return np.arange(n)"
    own_job("return int(n.sum()) + len(os.environ['VIRTUAL_ENV'])", top, plan=plan)
    assert sweep(*OWN, f"python={sys.prefix}") == 2 and xs() == [6 + len(sys.prefix)]


def test_from_python_a_files_function_can_go_elsewhere_and_a_typed_one_cannot():
    versions(), function("import rare\nreturn rare.X + sum(n)", parameters="n")
    script = """
        import triptych, sim
        print(*triptych.sweep(sim.f, n=[{1, 2}], python=["a", "b"], report=False).frame().value)
        try: triptych.sweep(lambda n: n, n=1, python="a")
        except triptych.InputError as error: print(error)
    """
    first, second = python(script).stdout.splitlines()
    assert first == "4 5" and "Move it into a file" in second


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("nowhere/python", "there is no Python at python='nowhere/python'"),
        ("3.99", "there is no Python 3.99 on PATH"),
        ("sh -c 'echo no such image >&2'", "no such image"),
        ("no-such-program exec python", "no-such-program: No such file"),
        ("env", "No module named 'rare' (sim.py, line 1). Install it for"),
    ],
)
def test_a_python_that_will_not_do_is_refused_at_once(refusal, asked, said):
    bare()
    assert said in refusal(function("return 1", "import rare"), f"python={asked}")
    assert not Path("results").exists()


def test_defaults_that_differ_between_pythons_are_refused(refusal):
    versions()
    job = function("return n", "import rare", "n=rare.X")
    assert "other parameters or defaults" in refusal("-m", job, "python=a,b")


def test_a_result_that_only_that_python_could_hold_fails_its_point(cli):
    bare(rare=("1.0", "class Thing: pass"))
    job = function("return {'a': [rare.Thing()] if n else 1}", "import rare")
    status, _, err = cli("run", "-m", job, "job.n=0,1", "python=env")
    assert status == 1 and "a cannot be a column, as it holds a Thing" in err and values("a") == [1]


def test_a_job_in_a_container_notices_a_changed_input_there(cli, sweep):
    write("outside/d.txt", "111")
    inside = container("--ro-bind", Path("outside").absolute(), "/data")
    job = function("return open('/data/d.txt').read() * n", parameters="n: int")
    words = job, "job.n=1,2", f"python={inside}"
    assert sweep(*words) == 2 and values() == ["111", "111111"] and sweep(*words) == 0
    assert "out of date" not in cli("show").out + cli("show").err
    write("outside/d.txt", "222")
    assert sweep(*words) == 2 and values() == ["222", "222222"]


def test_a_container_that_only_has_pipes_can_return_a_large_result(sweep):
    piped = f"""sh -c 'echo Welcome; cat | "$@" | cat' - {sys.executable}"""
    job = function("print('hello'); return 'x' * 40_000_000")
    assert sweep(job, f"python={piped}") == 1 and len(values()[0]) == 40_000_000
    assert rows(triptych.load("latest"), "tasks")[0]["log"] == "hello\n"


def test_a_container_must_see_the_working_folder(refusal):
    blind = container().replace(f"--bind {Path.cwd()} {Path.cwd()}", "")
    assert "Bind that at the same path" in refusal(function("return 1"), f"python={blind}")


@pytest.mark.slow
@pytest.mark.parametrize("executor", ["local", "ray"])
def test_a_killed_run_leaves_nothing_in_a_container_and_resumes_from_its_checkpoint(executor):
    body = "if (out / 'half').exists(): return 7\n(out / 'half').touch()\n"
    body += "open('log', 'a').close(); time.sleep(600)"
    job = function(body, "import time, triptych", "out: triptych.Folder")
    words = "run", job, f"python={container()}", f"executor={executor}", "report=false"
    with started(*words) as driver:
        wait_for(Path("log").exists)
        inside = [each for each in family(driver) if "triptych.runtime" in " ".join(each.cmdline())]
        driver.kill()
        wait_for(lambda: not any(map(is_alive, inside)), 30)
    done = command(*words)
    assert len(inside) >= 3 and done.returncode == 0 and values() == [7], done.stderr


@pytest.mark.slow
def test_a_crash_and_a_timeout_are_told_as_they_are_here():
    bare()
    job = function("ctypes.string_at(0) if n else time.sleep(60)", "import ctypes, time")
    done = command("run", "-m", job, "job.n=0,1", "python=env", "executor.timeout=1")
    assert "f timed out in f (sim.py, line 4)" in done.stderr and "crashed" in done.stderr
