import itertools
import os
from pathlib import Path

import pytest

import triptych
from tests.support import OWN, command, computed, function, own_job, rows, values, write
from triptych.executors.machine_resources import local_gpus
from triptych.executors.private_ray import store_bytes

SPY = """began = time.time()
time.sleep(0.3)
seen = {name: os.getenv(name) for name in ('CUDA_VISIBLE_DEVICES', 'OMP_NUM_THREADS')}
return {'gpus': seen['CUDA_VISIBLE_DEVICES'], 'threads': seen['OMP_NUM_THREADS'],
        'began': began, 'ended': time.time()}"""
EXECUTORS = ["executor=local", pytest.param("executor=ray", marks=pytest.mark.slow)]


def spied(*keys, gpus="4,7"):
    words = "run", "-m", function(SPY, "import os, time"), "job.n=range(8)", "report=false", *keys
    done = command(*words, env=os.environ | {"CUDA_VISIBLE_DEVICES": gpus})
    assert done.returncode == 0, done.stderr
    return rows(triptych.load("latest"), "results")


def most_at_once(tasks):
    return max(sum(t["began"] <= own["began"] < t["ended"] for t in tasks) for own in tasks)


@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize(("share", "most"), [(1, 1), pytest.param(0.5, 2, marks=pytest.mark.slow)])
def test_a_task_sees_only_its_own_gpu(executor, share, most):
    tasks = spied(executor, "executor.workers=6", f"resources.gpus={share}")
    assert {task["gpus"] for task in tasks} <= {"4", "7"}
    for _, own in itertools.groupby(sorted(tasks, key=lambda t: t["gpus"]), lambda t: t["gpus"]):
        assert most_at_once(list(own)) <= most


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_task_sees_its_gpus_in_the_order_of_the_machine(executor):
    gpus = "5,0,11,2,7,3,10,1"
    assert {task["gpus"] for task in spied(executor, "resources.gpus=8", gpus=gpus)} == {gpus}


@pytest.mark.slow
@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize(
    ("keys", "threads"),
    [
        ("resources.cpus=2.5 executor.workers=4", "2"),
        ("resources.licence=2 executor.resources.licence=3 resources.cpus=0.5", "1"),
    ],
)
def test_cores_and_named_resources_limit_what_runs_at_once(executor, keys, threads):
    tasks = spied(executor, *keys.split())
    assert most_at_once(tasks) == 1 and {(t["threads"], t["gpus"]) for t in tasks} == {
        (threads, "4,7")
    }


def test_resources_are_no_part_of_a_result(sweep, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    job = function("return os.environ['CUDA_VISIBLE_DEVICES']", "import os")
    assert sweep(job, "resources.gpus=1", "resources.memory=100MB") == 1 and values() == ["3"]
    assert sweep(job, "resources.gpus=2") == sweep(job, "resources.cpus=0.5", "name=b") == 0
    assert sweep(job, "resources.gpus=0", "job.n=2") == 1 and values() == [""]


def test_gpus_are_found_by_the_drivers_own_list(monkeypatch):
    write("nvidia-smi", "#!/bin/sh\necho 'GPU 0: A (UUID: a)\n  MIG 1g\nGPU 1: B (UUID: b)'")
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert local_gpus() == ["0", "1"]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("resources.gpus=3", "resources.gpus is 3, and this machine offers 2"),
        ("resources.cpus=9999", "resources.cpus is 9999"),
        ("resources.memory=900TB", "resources.memory is 900,000.0 GB"),
        ("resources.licence=1", "add executor.resources.licence=COUNT"),
        ("resources.gpus=1.5", "a whole number, or a share"),
        ("resources.memory=4000", "with a unit"),
        ("resources.gpu=1", "Did you mean resources.gpus?"),
        ("resources.mem=1G", "Did you mean resources.memory?"),
        ("resources.licence=many", "resources.licence=many: it must be a number"),
        ("executor.time=2h", "HOURS:MINUTES:SECONDS"),
    ],
)
def test_a_demand_that_cannot_be_met_is_refused_at_once(refusal, monkeypatch, key, words):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert words in refusal(function("open('ran', 'w')"), key)
    assert not Path("ran").exists()


def test_no_step_runs_if_a_later_one_cannot(refusal):
    function("open('ran', 'w')", file="mine/sim.py")
    steps = "{a: {job: 'sim.py:f'}, b: {job: 'sim.py:f', each: a, resources: {gpus: 999}}}"
    write("mine/experiment/s.yaml", f"steps: {steps}")
    assert "resources.gpus is 999" in refusal("experiment=s", "--config-dir", "mine")
    assert not Path("ran").exists()


def test_each_task_has_its_own_peak_memory(run):
    body = "size = abs(n) * 10**6\nif n > 0: b'x' * size\n"
    body += "else: subprocess.run([sys.executable, '-c', f'b\"x\" * {size}'])\nreturn n"
    results = run(function(body, "import subprocess, sys"), "job.n=400,1,-500,-250,2")
    peaks = [task["peak_memory"] / 1e6 for task in computed(results)]
    assert peaks == pytest.approx([450, 50, 520, 270, 50], abs=60)


@pytest.mark.slow
@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_large_task_does_not_wait_behind_small_ones(executor):
    plan = """if cfg.n == 1:
    async for _ in run.stream(task, [(n,) for n in range(150)]):
        run.emit('t', {'x': _})
else:
    await run.one(task, -1)
    run.emit('t', {'x': await run.one(task, -2, memory=int(0.699 * total_memory()))})"""
    top = "import time\nfrom triptych.base.machine import total_memory"
    own_job(
        "time.sleep(0.1)\nreturn time.time()",
        top,
        plan=plan.replace("150)]", "150)], memory=10**9"),
    )
    write("points.csv", "n\n2\n1\n")
    done = command("run", *OWN, "points=points.csv", executor, "executor.workers=2")
    assert done.returncode == 0, done.stderr
    large, *small = (row["x"] for row in rows(triptych.load("latest"), "t"))
    assert sum(each < large for each in small) < 75


def test_the_object_store_fits_a_mac_and_a_busy_laptop():
    assert store_bytes(64 << 30, 50 << 30) == 2 << 30
    assert 75 << 20 < store_bytes(16 << 30, 600 << 20) < 300 << 20
    assert store_bytes(16 << 30, 10 << 20) > 75 << 20
