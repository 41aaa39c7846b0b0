"""A task finds the interpreter as a plain Python has it, and its watcher changes nothing."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import triptych
from tests.support import command, family, function, rows, started, values, wait_for, write
from triptych import runtime


def test_the_standard_library_logging_and_limits_are_plain_pythons():
    shutil.copy(Path(__file__).with_name("interpreter.py"), ".")
    words = [sys.executable, "-c", "import interpreter; print(interpreter.f())"]
    plain = subprocess.run(words, capture_output=True, text=True, check=True)
    assert command("run", "job=interpreter.py:f", "report=false").returncode == 0
    assert set(values()[0].splitlines()) ^ set(plain.stdout.splitlines()) == set()
    assert rows(triptych.load("latest"), "tasks")[0]["log"] == plain.stderr


def test_the_runtime_needs_only_the_standard_library():
    shutil.copytree(Path(runtime.__file__).parent, "alone/runtime")
    code = "import runtime.main, runtime.facts.checking"
    subprocess.run([sys.executable, "-S", "-c", code], cwd="alone", check=True)


def test_no_call_is_lost_to_a_signal(sweep):
    body = (
        "signal.signal(signal.SIGALRM, lambda *_: None)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)\n"
        "found = sum(os.path.exists(__file__) for _ in range(5000))\n"
        "signal.setitimer(signal.ITIMER_REAL, 0)\n"
        "loop = 'for i in $(seq 200); do [ -f /bin/sh ] || continue; echo x & done | wc -l'\n"
        "return found, int(subprocess.check_output(loop, shell=True))"
    )
    sweep(function(body, "import os, signal, subprocess"))
    assert (values("value_0"), values("value_1")) == ([5000], [200])


def test_a_task_that_reads_thousands_of_files_ends(sweep):
    for number in range(4000):
        write(f"data/{number}", "1")
    job = function(
        "return sum(int(p.read_text()) for p in Path('data').iterdir())", "from pathlib import Path"
    )
    assert (sweep(job, "executor.timeout=60"), values()) == (1, [4000])


def test_a_run_can_be_stopped_and_continued_as_with_ctrl_z():
    body = "open('began', 'a').close()\nwhile not os.path.exists('go'): time.sleep(0.01)\nreturn n"
    with started("run", function(body, "import os, time"), "ignore=[go]") as driver:
        wait_for(Path("began").exists)
        task = family(driver)[-1]
        task.send_signal(signal.SIGSTOP), Path("go").touch()
        with pytest.raises(psutil.TimeoutExpired):
            driver.wait(0.5)
        task.send_signal(signal.SIGCONT)
        assert driver.wait(60) == 0


def test_where_the_kernel_will_not_watch_the_run_says_so_and_errs_wide(sweep):
    """A task is traced already, so a run that it starts cannot trace."""
    inner = function(
        "return int(pa.OSFile(os.environ['SCRATCH'] + '/x').read())",
        "import os, pyarrow as pa",
        file="inner/sim.py",
    )
    words = [sys.executable, "-m", "triptych", "run", inner.replace("inner/", ""), "report=false"]
    body = (
        f"return subprocess.run({words}, cwd='inner', "
        "env=ENV, capture_output=True, text=True).stderr"
    )
    outer = function(
        body, f"import os, subprocess\nENV = os.environ | {{'SCRATCH': '{Path.cwd()}/far'}}"
    )
    for value in (1, 2):
        write("far/x", str(value)), sweep(outer, "ignore=[inner]")
        assert values(out="inner/results") == [value] and "will not watch" in values()[0]
