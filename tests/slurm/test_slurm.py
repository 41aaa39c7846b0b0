import contextlib
import json
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import triptych
from tests.slurm.cluster import is_possible, two_nodes
from tests.support import (
    PROBE,
    command,
    computed,
    end,
    family,
    function,
    require,
    result_tables,
    rows,
    started,
    values,
    wait_for,
    write,
)
from triptych.executors.slurm.commands import Job

pytestmark = pytest.mark.slow
TRAIN = """
import os, time, triptych
from pathlib import Path

def train(out: triptych.Folder, seed: int):
    saved = out / "epoch"
    first = int(saved.read_text()) if saved.exists() else 0
    job, gpus = os.environ.get("SLURM_JOB_ID"), os.environ.get("CUDA_VISIBLE_DEVICES")
    saved.write_text("3")
    with open("starts.log", "a") as log:
        print(seed, first, job, gpus, file=log)
    while seed > 1 and Path("hold").exists():
        time.sleep(0.1)
    return {"loss": seed * seed}
"""


@pytest.fixture(scope="module")
def cluster():
    require(is_possible(), "Slurm, munge and a network namespace")
    with two_nodes() as own:
        yield own


@pytest.fixture
def slurm(cluster):
    yield cluster
    left = cluster.queue()
    cluster.ask("scancel", *left)
    assert not left


def run_on(slurm, *words):
    return command(*words, prefix=slurm.prefix, env=slurm.environment)


def start_on(slurm, *words):
    return started(*words, prefix=slurm.prefix, env=slurm.environment)


def starts():
    log = Path("starts.log")
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def held_in(job):
    return [start for start in starts() if start[2] == job and int(start[0]) > 1]


def test_a_gpu_sweep_survives_scancel_a_time_limit_and_a_killed_driver(slurm, run):
    write("train.py", TRAIN), write("hold", "")
    sweep = "job=train.py:train", "seed=range(6)", "ignore=[hold]"
    words = "run", "-m", *sweep, "executor=slurm", "executor.workers=2", "resources.gpus=1"
    with start_on(slurm, *words, "executor.time=1") as driver:
        wait_for(lambda: len(jobs := slurm.queue("R")) == 2 and all(map(held_in, jobs)))
        cancelled, timed = slurm.queue("R")
        slurm.ask("scancel", cancelled)
        wait_for(lambda: "TIMEOUT" in slurm.ask("squeue", "-t", "all", "-j", timed, "-o", "%T"))
        wait_for(lambda: len(jobs := slurm.queue("R")) == 2 and all(map(held_in, jobs)))
        assert driver.poll() is None
        driver.kill()
        wait_for(lambda: not slurm.queue(), 30)
    Path("hold").unlink()
    done = run_on(slurm, *words)
    assert done.returncode == 0 and not slurm.queue(), done.stderr
    seen = starts()
    results = triptych.load("latest")
    assert len(computed(results)) == 4
    assert result_tables(results) == result_tables(run(*sweep, "out=inline"))
    assert all(gpus in ("0", "1") for *_, gpus in seen) and len(seen) >= 9
    assert sorted(seed for seed, first, *_ in seen if first == "0") == [*"012345"]
    assert not list(Path("results/.slurm").iterdir())


def test_two_runs_share_nodes_keep_their_tokens_private_and_leave_nothing_queued(slurm):
    write("train.py", TRAIN), write("hold", "")
    words = "run", "-m", "job=train.py:train", "executor=slurm", "executor.options=-w one"
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(start_on(slurm, *words, "seed=2"))
        wait_for(starts)
        second = stack.enter_context(start_on(slurm, *words, "seed=3,4,5"))
        wait_for(lambda: len(starts()) == 2)
        assert any(re.search(r"1 running, \d pending \(\w+", line) for line in second.stderr)
        files = list(Path("results/.slurm").glob("*/driver.json"))
        tokens = {json.loads(file.read_text())["token"] for file in files}
        public = [" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])]
        public += [
            slurm.ask("scontrol", "write", "batch_script", job, "-") for job in slurm.queue()
        ]
        assert len(tokens) == 2 and not any(token in "".join(public) for token in tokens)
        assert {stat.S_IMODE(file.parent.stat().st_mode) for file in files} == {0o700}
        end(family(second))  # as when its machine goes down: nothing of ours is left to tidy up
        wait_for(lambda: len(slurm.queue()) == 1, 60)
        first.send_signal(2)
        assert first.wait(60) == 130


def test_set_up_lines_reach_tasks_stay_secret_and_are_never_stale(slurm):
    body = "return {'x': os.getenv('X'), 'own': [*map(os.getenv, ('OMP_NUM_THREADS', 'HOME'))]}"
    words = "run", function(body, "import os"), "executor=slurm", "resources.cpus=2"
    words += "resources.memory=3GB", "resources.licence=1"
    for x in ("a", "b"):
        write("env.sh", f"export X={x}")
        done = run_on(slurm, *words, "executor.setup=export API_TOKEN=q8Zk3vXw91LmT; . ./env.sh")
        assert done.returncode == 0, done.stderr
        assert values("x") == [x] and values("own") == [["2", slurm.environment["HOME"]]]
    assert "q8Zk3vXw91LmT" not in Path(triptych.load("latest").path, "manifest.json").read_text()
    assert re.search(
        r"\b2 3886M gres:licence:1", slurm.ask("squeue", "-t", "all", "-o", "%C %m %b")
    )
    assert "complete already" in run_on(slurm, *words, *done.args[-1:]).stderr


@pytest.mark.parametrize(
    ("keys", "status", "said"),
    [
        ("resources.gpus=3", 2, "Requested node configuration is not available"),
        ("executor.partition=none", 2, "Invalid partition name specified"),
        ("executor.partition=short executor.time=9", 1, "never start such a job: Partition"),
        ("executor.setup=no_such_module", 1, "no_such_module: command not found"),
        ("executor.setup=[false]", 1, "executor.setup failed at: false"),
        ("resources.license=1", 2, "--gres=license:1"),
    ],
)
def test_a_run_that_cannot_get_workers_ends_with_the_reason(slurm, keys, status, said):
    done = run_on(slurm, "run", *PROBE, "executor=slurm", *keys.split())
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert said in done.stderr


def test_a_driver_that_can_never_start_is_refused(slurm):
    keys = "executor=slurm", "executor.partition=short", "executor.time=9"
    done = run_on(slurm, "submit", *PROBE, *keys)
    assert done.returncode == 2 and "never start such a job: Partition" in done.stderr


def test_each_step_gets_its_own_workers_and_an_idle_one_is_let_go(slurm):
    write("mine/train.py", TRAIN), write("hold", "")
    write(
        "mine/experiment/s.yaml",
        "steps:\n  a: {job: 'train.py:train', seed: 0, resources.gpus: 2}\n"
        "  b: {job: 'train.py:train', seed: 2}",
    )
    words = "experiment=s", "--config-dir", "mine", "executor=slurm", "ignore=[hold]"
    with start_on(slurm, "run", *words, "executor.workers=2") as driver:
        wait_for(lambda: len(starts()) == 2 and len(slurm.queue()) == 1)
        Path("hold").unlink()
        assert driver.wait(60) == 0
    assert sorted((seed, *gpus) for seed, _, _, *gpus in starts()) == [("0", "0,1"), ("2",)]


def test_a_submitted_driver_queues_itself_again_and_can_be_stopped_and_fetched(slurm):
    write("train.py", TRAIN), write("hold", "")
    words = "submit", "-m", "job=train.py:train", "seed=range(3)", "ignore=[hold]", "name=t"
    words += "executor=slurm", "executor.workers=1", "executor.driver_options=--time=1"
    name = run_on(slurm, *words, "--detach").stdout.strip()
    assert run_on(slurm, *words, "--detach").stdout.strip() == name
    wait_for(lambda: len(starts()) == 4, 180)
    assert starts()[-1][:2] == ["2", "3"]
    assert "queued itself again" in run_on(slurm, "logs", "t").stdout
    assert "running" in run_on(slurm, "status").stdout
    assert "stopped" in run_on(slurm, "stop").stdout
    assert "was stopped" in run_on(slurm, "fetch").stderr
    wait_for(lambda: not slurm.queue(), 30)
    Path("hold").unlink()
    done = run_on(slurm, *words)
    assert done.returncode == 0 and "3/3 points" in done.stdout, done.stderr
    assert run_on(slurm, "fetch", "--out", "home").returncode == 0
    shutil.rmtree("results")
    assert [row["loss"] for row in rows(triptych.load("t", "home"), "results")] == [0, 1, 4]
    wait_for(lambda: not slurm.queue(), 30)


def test_a_stopped_run_resumes_though_the_nodes_have_another_cat_than_the_login_node(slurm):
    Path("cat").write_bytes(Path("/usr/bin/cat").read_bytes() + b"patched")
    Path("cat").chmod(0o755), write("data.txt", "7"), write("stop", "")
    body = "assert n < 2 or not os.path.exists('stop')\nreturn os.popen('cat data.txt').read()"
    words = "run", "-m", function(body, "import os"), "job.n=0,1,2", "executor=slurm"
    login = *slurm.prefix, "unshare", "-m", "sh", "-c", 'mount -B cat /usr/bin/cat; exec "$@"', "-"
    assert command(*words, prefix=login, env=slurm.environment).returncode == 1
    Path("stop").unlink()
    done = command(*words, prefix=login, env=slurm.environment)
    assert done.returncode == 0, done.stderr
    assert values() == ["7"] * 3 and len(computed(triptych.load("latest"))) == 1


AS_A_USER = """
import os, pathlib, tempfile
from triptych.executors.slurm.commands import Slurm

script = pathlib.Path(tempfile.mkstemp(dir=os.path.dirname(os.environ["SLURM_CONF"]))[1])
script.write_text("#!/bin/sh"), script.chmod(0o644), os.chdir("/")
os.setgid(65534), os.setuid(65534)
slurm = Slurm(os.environ)
slurm.submit("mine", script, ["--hold", "--partition=hidden"])
print(len(slurm.jobs("mine")))
slurm.cancel_all("mine")
"""


def test_a_user_finds_and_cancels_jobs_in_a_hidden_partition_whatever_filters_are_set(slurm):
    filters = {"SQUEUE_PARTITION": "main", "SCANCEL_PARTITION": "main"}
    words = *slurm.prefix, sys.executable, "-c", AS_A_USER
    done = subprocess.run(words, env=slurm.environment | filters, capture_output=True, text=True)
    assert done.stdout == "1\n", done.stderr


def test_a_job_is_given_up_only_when_slurm_will_not_run_it_again():
    assert Job("1", "PENDING", "PartitionTimeLimit", "short").hopelessness
    assert not Job("1", "PENDING", "PartitionTimeLimit", "main,short").hopelessness
    assert Job("1", "COMPLETING", "").may_go_on and not Job("1", "TIMEOUT", "").may_go_on
