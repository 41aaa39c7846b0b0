"""Slurm on several hosts, as a user who is not root and in a hidden partition."""

import time
from collections import Counter

import pytest

import triptych
from tests.slurm.cluster import is_possible
from tests.slurm.hosts import three_hosts
from tests.support import command, computed, require, rows, started, wait_for, write

pytestmark = pytest.mark.slow
TRAIN = """
import os, socket, time, triptych

def train(out: triptych.Folder, n: int):
    with open("starts.log", "a") as log:
        print(n, socket.gethostname(), os.getuid(), file=log)
    while n > 1 and os.path.exists("hold"):
        time.sleep(0.1)
    return n * int(os.popen("cat data.txt").read())
"""
WORDS = "run", "-m", "job=train.py:train", "job.n=range(6)", "ignore=[hold]", "executor=slurm"
WORDS += "executor.partition=hidden", "executor.workers=2", "report=false"


@pytest.fixture(scope="module")
def hosts():
    require(is_possible(), "Slurm, munge and a network namespace")
    with three_hosts() as own:
        yield own


@pytest.fixture
def user(hosts, monkeypatch):
    monkeypatch.chdir(hosts.folder)
    write("train.py", TRAIN), write("data.txt", "7"), write("hold", "")
    (hosts.folder / "starts.log").unlink(missing_ok=True)
    yield {"prefix": hosts.prefix, "env": hosts.environment}
    wait_for(lambda: not hosts.queue(), 60)


def held_on(hosts):
    """How many of the tasks that wait have begun on each node."""
    log = hosts.folder / "starts.log"
    starts = map(str.split, log.read_text().splitlines() if log.exists() else ())
    return Counter(host for n, host, uid in starts if int(n) > 1 and uid != "0")


def results(name):
    return [row["value"] for row in rows(triptych.load(name), "results")]


def test_a_link_is_cut_and_restored_and_nothing_is_lost(hosts, user):
    with started(*WORDS, "name=cut", **user) as driver:
        wait_for(lambda: len(held_on(hosts)) == 2 or driver.poll() is not None)
        assert driver.poll() is None, driver.stderr.read()
        hosts.link("two", is_up=False), time.sleep(3), hosts.link("two", is_up=True)
        jobs = hosts.queue("R")
        assert len(jobs) == 2
        hosts.link("two", is_up=False)
        wait_for(lambda: not set(jobs) <= set(hosts.queue("R")))  # the driver gives the node up
        hosts.link("two", is_up=True)
        wait_for(lambda: held_on(hosts)["two"] > 1)
        (hosts.folder / "hold").unlink()
        assert driver.wait(200) == 0, driver.stderr.read()
    assert results("cut") == [0, 7, 14, 21, 28, 35] and held_on(hosts)["one"] >= 1
    assert {task["host"] for task in computed(triptych.load("cut"))} == {"one", "two"}


def test_a_killed_run_leaves_no_job_and_resumes_on_nodes_with_other_system_files(hosts, user):
    with started(*WORDS, "name=killed", "out=other", **user) as driver:
        wait_for(lambda: len(held_on(hosts)) == 2)
        time.sleep(2)  # the store is written each second
        driver.kill()
        wait_for(lambda: not hosts.queue(), 60)
    (hosts.folder / "hold").unlink()
    done = command(*WORDS, "name=killed", "out=other", **user)
    assert done.returncode == 0, done.stderr
    assert results("other/killed") == [0, 7, 14, 21, 28, 35]
    assert len(computed(triptych.load("other/killed"))) == 4
