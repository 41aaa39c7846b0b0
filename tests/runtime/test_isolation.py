"""A point gives what a fresh Python would give for it alone."""

import gzip
import math
import os
import random
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import triptych
from tests.runtime.leaks import LEAKS, alone, write_job
from tests.support import OWN, TRIPTYCH, command, function, own_job, python, rows, values, write, xs
from triptych.worker import client

slow = pytest.mark.slow
EXECUTORS = ["inline", "local", pytest.param("ray", marks=slow)]


def given(points, executor="inline", **more):
    listed = [{"job": "leaky.py:f", "kind": kind, "n": n} for kind, n in points]
    words = [f"executor={executor}", "executor.workers=1", "report=false"]
    triptych.run([*words, *(f"{k}={v}" for k, v in more.items())], points=listed)
    return values(**more)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_no_kind_of_state_reaches_the_next_point(executor):
    write_job(names := list(LEAKS))
    points = [(1 << bit, n) for bit in range(len(names)) for n in (1, 2)]
    assert given(points, executor) == alone(points)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=slow) for n in range(2, 12))])
def test_random_jobs_in_random_orders_agree_with_a_fresh_python(seed):
    rng = random.Random(seed)
    write_job(rng.sample(list(LEAKS), 5))
    points = rng.sample([(kind, n) for kind in range(32) for n in (1, 2, 3)], 12)
    assert given(points, rng.choice(["inline", "local"])) == alone(points)


def logs():
    return [task["log"] or "" for task in rows(triptych.load("latest"), "tasks")]


def test_the_top_level_runs_once_and_a_cache_lasts_only_where_tasks_share(sweep):
    top = (
        "import functools, logging, re, numpy as np\nprint('loaded')\nLOG = logging.getLogger()\n"
        "A, P = np.ones(9), re.compile('a')\n@functools.cache\ndef data():\n    print('made')\n"
        "    return np.ones(3)"
    )
    words = function("LOG.debug('a')\nreturn data().sum() + A.sum() + n", top), "job.n=range(3)"
    assert sweep(*words, "isolation=shared") == 3 and "".join(logs()).split() == ["loaded", "made"]
    assert sweep(*words) == 3 and "".join(logs()).split() == ["loaded", *["made"] * 3]
    assert values() == [12, 13, 14] and sweep(*words, "isolation=shared") == 0


HAZARDS = {
    "starts threads": (
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"
    ),
    "keeps scratch open": "FILE = open('scratch', 'w')",
    "random generator": "import numpy as np\nRNG = np.random.default_rng()",
    "temporary file": "import tempfile\nD = tempfile.TemporaryDirectory()",
    "shares memory": "import mmap\nM = mmap.mmap(-1, 9)",
}


@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_top_level_that_forks_cannot_share_is_imported_by_each_task(cli, hazard):
    job = function("return PID == os.getpid()", f"import os\nPID = os.getpid()\n{HAZARDS[hazard]}")
    said = cli("run", "-m", job, "job.n=1,2,3", "report=false").err
    assert said.count("each task imports it anew") == 1 and hazard in said
    assert values() == [True] * 3


def test_a_generator_with_no_seed_at_the_top_level_differs_between_points(sweep):
    sweep(function("return RNG.random()", HAZARDS["random generator"]), "job.n=1,2,3")
    assert len(set(values())) == 3


def test_a_plans_unseeded_tasks_do_not_repeat_the_templates_draws(sweep):
    own_job(
        "str(n).__len__()\nreturn np.random.rand() + random.random()", "import random\nnp.random"
    )
    sweep(*OWN, "job.n=1,2,3")
    assert len(set(xs())) == 3


def test_data_that_arrow_reads_at_the_top_level_is_read_once(sweep):
    top = (
        "import os, pyarrow as pa, pyarrow.parquet as pq\nPID = os.getpid()\n"
        "T = pq.read_table('t.parquet')"
    )
    pq.write_table(pa.table({"x": range(9999)}), "t.parquet")
    sweep(
        function("return PID != os.getpid() and pq.read_table('t.parquet') == T", top), "job.n=1,2"
    )
    assert values() == [True, True]


def test_a_task_ends_as_a_script_does(sweep):
    body = (
        "threading.Timer(0.2, lambda: open(f'late{n}', 'w').close()).start()\n"
        "KEPT.append(gzip.open(f'{n}.gz', 'wt'))\n"
        "KEPT[-1].write('whole')\natexit.register(print, n)"
    )
    sweep(function(body, "import atexit, gzip, threading\nKEPT = []"), "job.n=1,2")
    assert logs() == ["1\n", "2\n"] and Path("late1").exists()
    assert gzip.decompress(Path("1.gz").read_bytes()) == b"whole"


def test_the_run_says_when_starting_tasks_takes_most_of_it(cli):
    write("slow.py", "import time\ntime.sleep(0.3)\nFILE = open('scratch', 'w+')")
    said = cli(
        "run", "-m", function("return [n]", "import slow"), "job.n=range(8)", "executor=inline"
    ).err
    assert "Starting tasks took most of this run" in said and "isolation=shared" in said


def test_a_late_import_is_done_ahead_but_never_before_a_variable_that_it_reads(sweep, monkeypatch):
    write(
        "site/lazy/__init__.py",
        "def mode():\n    from . import part\n    return part.MODE, part.PID",
    )
    write(
        "site/lazy/part.py", "import os\nMODE, PID = os.environ.get('MODE', 'usual'), os.getpid()"
    )
    write("site/lazy-1.dist-info/METADATA", "Name: lazy\nVersion: 1")
    monkeypatch.syspath_prepend(Path("site").absolute())
    body = (
        "if n == 3: os.environ['MODE'] = 'odd'\n"
        "mode, pid = lazy.mode()\nreturn mode, pid == os.getpid()"
    )
    sweep(function(body, "import os, lazy"), "job.n=1,2,3,4")
    assert values("value_0") == ["usual", "usual", "odd", "usual"]
    assert values("value_1")[:2] == [True, False]


def test_a_library_that_one_point_imports_is_not_there_for_the_next(sweep, monkeypatch):
    write("site/patcher.py", "import math\nmath.pi = 3")
    write("site/patcher-1.dist-info/METADATA", "Name: patcher\nVersion: 1")
    monkeypatch.syspath_prepend(Path("site").absolute())
    sweep(function("if n < 3: import patcher\nreturn math.pi", "import math"), "job.n=1,2,3")
    assert values() == [3, 3, math.pi]


def test_a_job_does_not_vouch_for_the_function_in_a_key(sweep):
    write("theirs.py", "SEEN = []\ndef count(n):\n    SEEN.append(n)\n    return len(SEEN)")
    plan = "run.emit('t', {'x': await run.one(task, [cfg.own, cfg.n])})"
    own_job(
        "return n[0].load()(n[1])",
        "from triptych.sdk import Function",
        "own: Function | None = None",
        plan,
    )
    write(
        "mine/own.py",
        Path("mine/own.py").read_text().replace(", plan)", ", plan, isolation='shared')"),
    )
    sweep(*OWN, "job.own=theirs.py:count", "job.n=1,2,3")
    assert xs() == [1, 1, 1]


def test_each_task_has_a_new_python_where_forks_are_unsafe(sweep, monkeypatch):
    start = (
        "from triptych.runtime import forking; forking.CAN_FORK = False; from triptych.runtime.m"
    )
    monkeypatch.setattr(client, "_START", client._START.replace("from triptych.runtime.m", start))
    sweep(
        function(
            "SEEN.append(n)\nreturn len(SEEN), PID == os.getpid()",
            "import os\nSEEN, PID = [], os.getpid()",
        ),
        "job.n=1,2",
    )
    assert (values("value_0"), values("value_1")) == ([1, 1], [True, True])


def test_a_value_cached_under_one_seed_is_not_served_to_another(sweep):
    top = "import functools, random\n@functools.cache\ndef noise(): return random.random()"
    sweep(function("return noise()", top), "seed=0,1")
    assert values() == [random.Random(seed).random() for seed in (0, 1)]


def test_a_module_that_seeds_as_it_loads_gives_each_of_a_plans_tasks_the_same_start(sweep):
    own_job("return random.random()", "import random\nrandom.seed(5)")
    sweep(*OWN, "job.n=1,2")
    assert xs() == [random.Random(5).random()] * 2


def test_plans_that_change_their_module_take_turns(sweep):
    plan = "SEEN.append(cfg.n)\nawait run.one(task, cfg.n)\nrun.emit('t', {'x': sum(SEEN)})"
    own_job(top="SEEN = []", plan=plan)
    sweep(*OWN, "job.n=1,2,3")
    assert xs() == [1, 2, 3]


def test_a_shared_value_that_a_task_alters_is_whole_for_the_next(sweep):
    plan = (
        "one = run.shared(task, 1)\n"
        "async for x in run.stream(grow, [(one, n) for n in (1, 2, 3)]):\n"
        "    run.emit('t', {'x': x})"
    )
    own_job("return [0]", "def grow(own, n):\n    own.append(n)\n    return sum(own)", plan=plan)
    sweep(*OWN)
    assert xs() == [1, 2, 3]


def test_a_library_imported_after_a_task_set_its_variable_gets_a_new_process(sweep, monkeypatch):
    write("site/mode.py", "import os\nMODE = os.environ['MODE']")
    write("site/mode-1.dist-info/METADATA", "Name: mode\nVersion: 1")
    monkeypatch.syspath_prepend(Path("site").absolute())
    body = "os.environ['MODE'] = str(n)\nimport mode\nreturn mode.MODE"
    sweep(function(body, "import os"), "job.n=1,2")
    assert values() == ["1", "2"]


def test_a_module_that_refuses_to_run_twice_gets_a_new_process(sweep):
    top = (
        "import sys\nassert not hasattr(sys, 'mark')\n"
        "if 'watcher' in str(sys.orig_argv): sys.mark = 1\nL = []"
    )
    sweep(function("L.append(n)\nreturn sum(L)", top), "job.n=1,2,3")
    assert values() == [1, 2, 3]


@pytest.mark.parametrize("executor", ["inline", pytest.param("ray", marks=slow)])
def test_a_notebooks_globals_and_classes_are_fresh_for_each_point(executor):
    python(
        f"""
        import functools, numpy as np, triptych
        DATA = np.array([1.0, 2.0])
        class Tally:
            total = 0
        @functools.cache
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        def scale(k=1, tally=None):
            np.multiply(DATA, k, out=DATA)
            type(tally).total += k
            return float(DATA.sum()) + 100 * type(tally).total + fib(300) % 1
        own = dict(executor="{executor}", workers=1, report=False)
        got = triptych.sweep(scale, k=[2, 3, 4], tally=Tally(), **own).frame().value.tolist()
        assert got == [206, 309, 412] and DATA.tolist() == [1, 2] and Tally.total == 0, got
        """
    )


def test_the_callers_process_is_left_alone():
    write(
        "helper.py",
        "import os\nprint(os.getpid(), file=open('log.txt', 'a'))\ndef f(n=1): return n",
    )
    write(
        "sim.py",
        "import os, random\nrandom.seed(1)\nos.environ['V'] = '1'\nos.chdir('..')\ndef f(): pass",
    )
    python(
        """
        import builtins, importlib.machinery as m, os, random, sys, numpy as np
        def state():
            hooks = builtins.__import__, [*sys.meta_path], m.SourceFileLoader.get_code
            generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.default_rng
            return hooks, generators, os.getcwd(), dict(os.environ), type(os.environ), [*sys.path]
        import helper, pandas, pyarrow.dataset, hydra, duckdb
        before = state()
        import triptych
        triptych.sweep(helper.f, n=[1, 2], report=False)
        triptych.run(["job=sim.py:f", "report=false"])
        assert state() == before and "sim" not in sys.modules
        assert open("log.txt").read().split().count(str(os.getpid())) == 1
        """
    )


@pytest.mark.parametrize("place", ["top", "body"])
def test_argparse_gets_its_defaults(place):
    parse = (
        "parser = __import__('argparse').ArgumentParser()\n"
        "parser.add_argument('--steps', type=int, default=5)\nargs = parser.parse_args()\n"
    )
    job = function(parse * (place == "body") + "return n * args.steps", parse * (place == "top"))
    assert command("run", "-m", job, "job.n=1,2", "report=false").returncode == 0
    assert values() == [5, 10]


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_crash_or_an_exit_fails_one_point(cli, executor):
    body = "if n == 2: os._exit(9)\nif n == 3: ctypes.string_at(0)\nreturn n"
    job = function(body, "import ctypes, os")
    status, _, err = cli("run", "-m", job, "job.n=1,2,3,4", f"executor={executor}", "report=false")
    assert status == 1 and values() == [1, 4]
    assert "exit status 9" in err and "(sim.py, line 5): Segmentation fault" in err


def test_breakpoint_works_inline():
    words = [*TRIPTYCH, "run", function("x = 6 * n\nbreakpoint()\nreturn x"), "executor=inline"]
    done = subprocess.run(words, input="p x * 7\nc\n", capture_output=True, text=True)
    assert done.returncode == 0 and "(Pdb) 42" in done.stdout and values() == [6]


def test_what_a_task_started_ends_with_the_run(sweep):
    body = "return subprocess.Popen(['sleep', '600'], start_new_session=True).pid"
    sweep(function(body, "import subprocess"))
    with pytest.raises(ProcessLookupError):
        os.kill(values()[0], 0)


def test_tasks_that_write_one_scratch_file_do_not_read_each_others(cli):
    body = "Path('deck').write_text(str(n))\ntime.sleep(0.3)\nreturn Path('deck').read_text()"
    job = function(body, "import time\nfrom pathlib import Path")
    status, _, err = cli("run", "-m", job, "job.n=1,2,3", "executor.workers=2", "report=false")
    assert status == 0 and values() == ["1", "2", "3"] and "take turns" in err


DRAWS = {
    "sets": ("import random", "''.join(random.sample(list(set('abcdefgh')), 8))"),
    "polars": ("", "__import__('polars').Series(range(10**6)).sample(1)[0]"),
    "numba": ("import numba, numpy as np\n@numba.njit\ndef g(): return np.random.rand()", "g()"),
    "torch": ("import torch", "torch.rand(1).item()"),
    "torch, late": ("", "__import__('torch').rand(1).item()"),
}
MARKS = {"sets": [], "polars": slow, "numba": slow}


@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=MARKS.get(k, pytest.mark.libraries)) for k in DRAWS]
)
def test_the_seed_reaches_what_draws(sweep, kind):
    job = function(f"return {DRAWS[kind][1]}", DRAWS[kind][0])
    sweep(job, "seed=0,1", "job.n=1,2"), sweep(job, "seed=1", "out=other")
    first, again, other, _ = values()
    assert first == again != other and values(out="other") == [other]


def test_a_notebooks_set_has_one_order_whatever_the_callers_hash_seed():
    script = (
        "import triptych\nNAMES = {f'name {n}' for n in range(200)}\n"
        "print(triptych.sweep(lambda: str(list(NAMES)), force=True, report=False).frame().value[0])"
    )
    said = [python(script, env=os.environ | {"PYTHONHASHSEED": seed}).stdout for seed in "12"]
    assert said[0] == said[1]


def test_a_task_process_imports_no_library_that_the_job_did_not(sweep):
    sweep(
        function(
            "return str({'numpy', 'numba', 'torch', 'pyarrow', 'ray'} & {*sys.modules})",
            "import sys",
        )
    )
    assert values() == ["set()"]


def test_a_library_is_known_by_its_version_wherever_it_lies():
    write(
        "anywhere/big/__init__.py",
        "import builtins\nassert not hasattr(builtins, 'B')\nbuiltins.B = 3",
    )
    write("anywhere/big_lib-2.5.dist-info/METADATA", "Name: big-lib\nVersion: 2.5")
    write("anywhere/big_lib-2.5.dist-info/RECORD", "big/__init__.py,,")
    script = "import big, triptych\ntriptych.sweep(lambda: big.builtins.B, report=False)"
    python(script, env=os.environ | {"PYTHONPATH": "anywhere"})
    about = triptych.load("latest").manifest
    assert {"kind": "library", "name": "big-lib", "digest": "2.5", "shown": "big-lib"} in about[
        "dependencies"
    ]
    assert values() == [3] and not any("big" in name for name in about["saved"])


def test_the_grid_solves_after_highs_has_run_with_other_threads():
    script = """
        import highspy
        from triptych.jobs.grid.solver.integer_program import quiet_highs
        for solver in (highspy.Highs(), None):
            solver.setOptionValue("threads", 4) if solver else (solver := quiet_highs())
            solver.addVar(0, 1), solver.run()
            assert solver.getModelStatus().name == "kOptimal"
    """
    python(script)


def test_each_task_in_a_process_has_only_its_own_log(sweep):
    sweep(function("print('word' * n)"), "job.n=3,2,1")
    assert logs() == [f"{'word' * n}\n" for n in (3, 2, 1)]


def test_a_librarys_native_exit_function_does_not_hang_a_task(sweep):
    """Polars 2.0, the last for Python 3.10, joins a thread as Python ends."""
    job = function("return polars.Series([n]).sum()", "import polars")
    sweep(job, "job.n=1,2", "executor.timeout=60")
    assert values() == [1, 2]
