"""A failure shows its cause."""

import os
import signal
from pathlib import Path

import pytest

import triptych
from tests.support import OWN, command, own_job, rows, started, wait_for, xs

slow = pytest.mark.slow
each_executor = pytest.mark.parametrize("executor", ["inline", pytest.param("ray", marks=slow)])
NOISY = """print("printed", n)
logging.getLogger("sim").warning("logged %s", n)
warnings.warn("warned")
return deep(n)"""


def states():
    return [row["state"] for row in rows(triptych.load("latest"), "points")]


@pytest.mark.slow
@each_executor
def test_prints_logs_warnings_and_tracebacks_are_kept(cli, executor):
    own_job(NOISY, "import logging, warnings\ndef deep(n): return 1 / (n - 2)")
    for _ in ("computed", "from the store"):
        done = command("run", "-m", *OWN, "job.n=1,2,3", f"executor={executor}")
        assert done.returncode == 1 and "Traceback" not in done.stderr
        first, second, third = (cli("show", "--point", point).out for point in range(3))
        assert all(words in first for words in ("printed 1", "logged 1", "UserWarning: warned"))
        assert "warned" in third and "printed 2" not in first + third
        page = Path(triptych.load("latest").path, "report.html").read_text()
        for words in ("printed 2", "Traceback", "in deep", "1 / (n - 2)", "ZeroDivisionError"):
            assert words in second and words in page


def test_a_long_log_keeps_both_ends_and_counts_the_rest(cli):
    own_job("print('first' + '.' * 10**6 + 'last')")
    cli("run", *OWN, "executor=inline")
    log = rows(triptych.load("latest"), "tasks")[0]["log"]
    assert log.startswith("first") and log.endswith("last\n") and "936,010 characters left" in log


@slow
@pytest.mark.parametrize("executor", ["inline", "ray"])
def test_a_hung_task_and_a_crash_fail_their_own_points_and_say_where(cli, executor):
    own_job(
        "print('at', n)\nif n == 20: hang()\nif n == 30: crash()\nreturn n",
        "import ctypes, re\ndef hang(): re.match('(a+)+b', 'a' * 99)\n"
        "def crash(): ctypes.string_at(0)",
    )
    words = "job.n=range(40)", f"executor={executor}", "executor.timeout=2"
    assert command("run", "-m", *OWN, *words).returncode == 1
    assert xs() == [n for n in range(40) if n not in (20, 30)]
    hung, crashed = (cli("show", "--point", point).out for point in (20, 30))
    assert "timed out in hang (own.py, line 6): executor.timeout is 2 s" in hung and "at 20" in hung
    assert "in crash (own.py, line 7): Segmentation fault" in crashed and "at 30" in crashed


@slow
def test_a_task_far_slower_than_its_fellows_is_named():
    own_job("time.sleep(5 if n == 7 else 0.1)", "import time")
    assert (
        "slow: task of point 7 (job=own job.n=7)"
        in command("run", "-m", *OWN, "job.n=range(9)").stderr
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "plan", "cause"),
    [
        ("return n", "cfg.n == 2 and sys.exit()", "SystemExit"),
        ("n == 2 and sys.exit(3)", "await run.one(task, cfg.n)", "SystemExit: 3"),
        ("if n == 2: raise ValueError('caf\\udce9')", "await run.one(task, cfg.n)", "caf\\udce9"),
        ("return n", "run.emit('t', {'x': '\\udce9' * (cfg.n == 2)})", "column x holds string"),
        ("if n == 2: raise Odd", "await run.one(task, cfg.n)", "Odd"),
        ("return (lambda: (yield))() if n == 2 else n", "await run.one(task, cfg.n)", "generator"),
    ],
)
def test_one_bad_point_never_costs_the_sweep_its_folder(cli, task, plan, cause):
    top = "import sys\nclass Odd(BaseException):\n    def __str__(self): return 1 / 0"
    own_job(task, top, plan=plan, schema="{'x': pa.string()}")
    status, _, err = cli("run", "-m", *OWN, "job.n=1,2,3", "executor=inline")
    assert status == 1 and cause in err and states() == ["done", "failed", "done"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "is_warned"),
    [
        ("return random.random()", True),
        ("return np.random.normal()", True),
        ("return np.random.default_rng().random()", True),
        ("seed(n)\nreturn random.random()", False),
        ("np.random.seed(n)\nreturn np.random.normal()", False),
        ("return np.random.default_rng(n).random() + np.random.RandomState(n).rand()", False),
    ],
)
def test_unseeded_draws_get_a_warning_that_says_how_to_seed(cli, task, is_warned):
    own_job(task, "import random\nfrom random import seed")
    for seed in (0, 1):
        err = cli("run", *OWN, "executor=inline", f"seed={seed}").err
        assert ("unseeded" in err and "run.seed" in err) == is_warned


def test_so_do_calls_that_repeat(cli):
    own_job(plan="async for _ in run.stream(task, [5] * 3): pass")
    assert "again with the same arguments" in cli("run", *OWN, "executor=inline").err


@pytest.mark.slow
def test_a_swallowed_interrupt_stores_nothing_and_show_says_how_far_it_got(cli):
    task = (
        "try:\n    Path(f'at{n}').touch()\n"
        "    n == 2 and os.environ['WAIT'] and time.sleep(60)\n    return n\nexcept:\n"
        "    return -1"
    )
    own_job(task, "import os, time")
    words = "run", "-m", *OWN, "job.n=1,2,3", "executor=inline", "name=x"
    with started(*words, env=os.environ | {"WAIT": "1"}) as driver:
        wait_for(Path("at2").exists)
        wait_for(lambda: "x is still running" in cli("show").err)
        driver.send_signal(signal.SIGINT)
        assert driver.wait() == 130
    for text in (cli("show").err, cli("show", "x").err, cli("list").out):
        assert "stopped with 1 of 3 points" in text and "job.n=1,2,3" in text
    assert command(*words, env=os.environ | {"WAIT": ""}).returncode == 0 and xs() == [1, 2, 3]
    assert "stopped" not in cli("list").out


@pytest.mark.slow
def test_a_task_cannot_swallow_an_interrupt():
    task = (
        "for turn in 'ab':\n    try:\n        Path(turn).touch()\n"
        "        time.sleep(600)\n    except: pass"
    )
    own_job(task, "import time")
    with started("run", *OWN, "executor=inline") as driver:
        wait_for(Path("a").exists)
        os.killpg(driver.pid, signal.SIGINT)
        assert driver.wait(60) == 130


@pytest.mark.slow
@pytest.mark.parametrize("table", ["tasks", "points"])
def test_a_damaged_account_is_repaired_like_any_table(run, cli, table):
    file = Path(run("job=probe").files(table)[0])
    file.write_bytes(file.read_bytes()[:-9])
    assert cli("verify").status == 1
    assert run("job=probe").version == 2 and cli("verify").status == 0
