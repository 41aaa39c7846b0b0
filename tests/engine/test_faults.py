import itertools
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import triptych
from tests.support import (
    PROBE,
    TRIPTYCH,
    command,
    computed,
    end,
    family,
    is_alive,
    limited,
    marked,
    marks,
    result_tables,
    rows,
    started,
    wait_for,
)

pytestmark = pytest.mark.slow
SLOW = [*PROBE, "job.tasks=40", "job.pause=0.1"]


@pytest.fixture
def undisturbed(run):
    return result_tables(run("job=probe", "job.tasks=40", "out=calm"))


def latest():
    return result_tables(triptych.load("latest"))


def test_a_killed_worker_costs_only_its_task(undisturbed):
    with started("run", *SLOW, marked()) as driver:
        wait_for(lambda: len(marks()) > 4)
        os.kill(marks()[0][2], signal.SIGKILL)
        out, err = driver.communicate()
    assert driver.returncode == 0 and latest() == undisturbed and "raylet" not in out + err


def test_a_driver_killed_at_random_moments_resumes(undisturbed):
    moments = random.Random(1)
    for executor in ("ray", "inline", "inline"):
        with started("run", *SLOW, marked(), f"executor={executor}") as driver:
            goal = len(marks()) + moments.randint(9, 13)
            wait_for(lambda goal=goal: len(marks()) >= goal)
            time.sleep(moments.random() / 10)
            orphans = family(driver)
            driver.kill()
            end(orphans)
        with pytest.raises(triptych.InputError, match="was stopped"):
            triptych.load("latest")
    assert command("run", *SLOW, marked(), "executor=inline").returncode == 0
    assert latest() == undisturbed and len(computed(triptych.load("latest"))) < 36


def test_a_driver_killed_at_each_step_of_publishing_never_leaves_half_a_run(run):
    old, new = (result_tables(run("job=probe", f"job.salt={salt}")) for salt in (1, 2))
    killer = [sys.executable, str(Path(__file__).with_name("kill_at.py"))]
    for step in itertools.count(1):
        Path(
            run("job=probe", "job.salt=1", "name=x", "overwrite=true", "report=false").path, "notes"
        ).write_text("mine")
        version = triptych.load("x").version
        words = [
            "run",
            *PROBE,
            "job.salt=2",
            "name=x",
            "overwrite=true",
            "executor=inline",
            "report=false",
        ]
        status = subprocess.run([*killer, str(step), *words], capture_output=True).returncode
        found = triptych.load("x")
        assert result_tables(found) in (old, new) and found.version - version in (0, 1)
        assert result_tables(triptych.load(f"x@{version}")) == old
        assert result_tables(triptych.load("x@1")) == old
        assert (
            result_tables(
                run("job=probe", "job.salt=2", "name=x", "overwrite=true", "report=false")
            )
            == new
        )
        assert Path("results/x/notes").exists() and not list(Path("results").glob(".x.*"))
        if status != -signal.SIGKILL:
            break
    assert status == 0 and step > 5


@pytest.mark.parametrize(
    ("sign", "moment"),
    [(signal.SIGINT, "working"), (signal.SIGTERM, "working"), (signal.SIGTERM, "starting")],
)
def test_an_interrupt_ends_everything_and_says_how_to_resume(undisturbed, sign, moment):
    with started("run", *SLOW, marked()) as driver:
        wait_for(lambda: len(marks()) > 4 if moment == "working" else len(family(driver)) > 2)
        processes = family(driver)
        (os.killpg if sign == signal.SIGINT else os.kill)(driver.pid, sign)
        _, err = driver.communicate()
        processes += [
            p for p in psutil.process_iter() if is_alive(p) and os.getsid(p.pid) == driver.pid
        ]
        assert driver.returncode == 130 and "same command to resume" in err, err
        assert "Traceback" not in err and "SIGTERM received" not in err
        assert not [process for process in processes if is_alive(process)]
    assert command("run", *PROBE, "job.tasks=40", "executor=inline").returncode == 0
    assert latest() == undisturbed


def test_the_same_run_twice_at_once_is_computed_once(undisturbed):
    words = "run", *SLOW, marked(), "executor=inline"
    with started(*words) as first, started(*words) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert latest() == undisturbed and len(marks()) == 40


def test_cleaning_during_a_run_loses_nothing(cli, undisturbed):
    with started("run", *SLOW, "executor=inline") as driver:
        while driver.poll() is None:
            assert cli("clean").status == 0
    assert driver.returncode == 0 and latest() == undisturbed


def test_a_write_that_fails_stops_the_run_and_the_same_command_finishes_it(run):
    words = "run", *PROBE, "job.padding=100000", "executor=inline"
    stopped = command(*words, prefix=limited(fsize=200_000))
    assert (
        stopped.returncode == 1
        and "Make room" in stopped.stderr
        and "Traceback" not in stopped.stderr
    )
    assert command(*words).returncode == 0
    assert latest() == result_tables(run("job=probe", "job.padding=100000", "out=calm"))


def test_a_full_or_read_only_disk(run):
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "x", "."]).returncode
    ):
        pytest.skip("cannot mount a small disk here")
    attempt = (
        shlex.join([*TRIPTYCH, "run", *PROBE, "job.padding=100000", "executor=inline", "out=disk"])
        + " >&2; echo $?"
    )
    remounts = [
        f"mount -o remount,{options} disk; {attempt}"
        for options in ("ro", "rw", "size=700k", "size=9m")
    ]
    script = "; ".join(
        ["mkdir disk; mount -t tmpfs -o size=250k x disk", *remounts, "cp -r disk results"]
    )
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["2", "1", "1", "0"] and "Traceback" not in done.stderr
    assert "Read-only file system" in done.stderr and done.stderr.count("No space left") == 2
    assert latest() == result_tables(run("job=probe", "job.padding=100000", "out=calm"))
    assert all(task["cached"] for task in rows(triptych.load("latest"), "tasks"))
