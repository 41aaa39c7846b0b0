"""A task's own folder: its files are results, and its checkpoints outlive a kill."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

import triptych
from tests.support import (
    OWN,
    end,
    family,
    function,
    own_job,
    rows,
    started,
    values,
    wait_for,
    write,
)

TOP = "import json, os, time, triptych\nfrom pathlib import Path\nRATE = 1"
KEYS = "out: triptych.Folder, n: int = 1"
LEAVES = """(out / "plots").mkdir()
(out / "plots/n.txt").write_text(str(n))
(out / "same.bin").write_bytes(b"x" * 100_000)
return {"loss": -n, "model": out / "same.bin"}"""
TRAINS = """file = out / "checkpoint.json"
state = json.loads(file.read_text()) if file.exists() else {"epoch": 0, "w": 0}
start = state["epoch"]
step = RATE * int(Path("step.txt").read_text()) if start == 0 else state["step"]
while state["epoch"] < 5:
    state |= {"epoch": state["epoch"] + 1, "w": state["w"] + step, "step": step}
    file.write_text(json.dumps(state))
    if state["epoch"] == 3 and os.environ.get("PREEMPT"):
        exec(os.environ["PREEMPT"])
return {"w": state["w"], "resumed_from": start}"""


def test_files_land_in_the_run_are_listed_and_come_back_from_the_store(cli, sweep):
    job = function(LEAVES, TOP, KEYS)
    for name, tasks in (("first", 2), ("again", 0)):
        assert sweep(job, "job.n=1,2", f"name={name}") == tasks
        results = triptych.load(name)
        assert results.file(results.best("loss", "min"), "plots/n.txt").read_text() == "2"
        assert values("model") == ["same.bin"] * 2 and results.file(0, "plots").is_dir()
        for row in rows(results, "artifact_files"):
            data = Path(results.path, row["path"]).read_bytes()
            assert (len(data), hashlib.sha256(data).hexdigest()) == (row["size"], row["sha256"])
    assert len(list(Path("results/.store/files").iterdir())) == 1
    assert results.file(0, "same.bin").samefile(results.file(1, "same.bin"))
    sql = "select job_n, name from artifact_files order by all limit 1"
    assert cli("query", "again", sql, "--csv").out.split() == ["job_n,name", "1,plots/n.txt"]
    assert not list(Path("results/.store/work").iterdir())


def test_an_altered_file_fails_verify_and_never_harms_the_store(cli, sweep):
    job = function(LEAVES, TOP, KEYS)
    sweep(job, "name=x"), triptych.load("x").file(0, "same.bin").write_text("altered")
    assert cli("verify", "x").status == 1
    assert (
        sweep(job, "name=y") == 0 and triptych.load("y").file(0, "same.bin").stat().st_size == 10**5
    )


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: file.write_bytes(b"y" * 100_000)])
def test_a_stored_file_that_is_lost_or_damaged_is_made_again(cli, sweep, harm):
    job = function(LEAVES, TOP, KEYS)
    sweep(job, "name=x"), harm(next(Path("results/.store/files").iterdir()))
    assert sweep(job, "name=y") == 1 and cli("verify", "y").status == 0


def test_clean_unused_keeps_the_files_that_a_run_rests_on(cli, sweep):
    job = function(LEAVES, TOP, KEYS)
    sweep(job, "name=x"), cli("clean", "--unused")
    assert sweep(job, "name=y") == 0
    shutil.rmtree("results/x"), shutil.rmtree("results/y"), cli("clean", "--unused")
    assert not Path("results/.store/files").exists()


def test_a_plans_tasks_get_folders_too(sweep):
    top = "def save(n, out: triptych.Folder, name):\n    (out / name).write_text(str(n))"
    calls = "[(1, 'a'), (2, 'a' if cfg.n == 2 else 'b')]"
    own_job(top=top, plan=f"async for _ in run.stream(save, {calls}): pass")
    sweep(*OWN, "job.n=1,2")
    paths = [row["path"] for row in rows(triptych.load("latest"), "artifact_files")]
    assert paths == ["artifacts/0/a", "artifacts/0/b", "artifacts/1/0/a", "artifacts/1/1/a"]


def test_out_is_still_triptychs_keyword_for_a_function_whose_folder_has_that_name():
    def f(out: "triptych.Folder"):
        (out / "a").write_text("1")

    assert triptych.sweep(f, out="elsewhere", report=False).file(0, "a").read_text() == "1"
    assert Path("elsewhere/.store").exists()


@pytest.fixture
def training(monkeypatch):
    write("step.txt", "1")
    monkeypatch.delenv("PREEMPT", raising=False)
    return function(TRAINS, TOP, KEYS)


def stop(cli, job, how, *more):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREEMPT", how)
        assert cli("run", job, "report=false", *more).status == 1


@pytest.mark.parametrize(
    ("how", "more"),
    [
        ("os._exit(9)", []),
        ("time.sleep(99)", ["executor.timeout=1"]),
        ("os._exit(9)", ["watch=python"]),
    ],
)
def test_a_stopped_task_resumes_is_reused_and_starts_empty_after_an_edit(
    cli, sweep, training, how, more
):
    stop(cli, training, how, *more)
    assert (sweep(training, *more), values("w"), values("resumed_from")) == (1, [5], [3])
    assert sweep(training, *more) == 0
    write("sim.py", Path("sim.py").read_text().replace("RATE = 1", "RATE = 100"))
    assert (sweep(training, *more), values("w"), values("resumed_from")) == (1, [500], [0])


@pytest.mark.parametrize("change", ["code", "data", "force", "clean"])
def test_a_checkpoint_holds_only_while_its_code_and_inputs_do(cli, sweep, training, change):
    stop(cli, training, "os._exit(9)")
    if change == "code":
        write("sim.py", Path("sim.py").read_text().replace("RATE = 1", "RATE = 2"))
    write("step.txt", "2" if change == "data" else "1")
    change == "clean" and cli("clean")
    sweep(training, *["--force"] * (change == "force"))
    assert values("resumed_from") == [0] and values("w") == [
        10 if change in ("code", "data") else 5
    ]


def test_a_resumed_result_rests_on_what_the_first_try_read(cli, sweep, training):
    stop(cli, training, "os._exit(9)"), sweep(training), write("step.txt", "3")
    assert (sweep(training), values("w")) == (1, [15])


def test_a_checkpoint_outlives_a_kill_of_every_process(sweep, training):
    waits = os.environ | {"PREEMPT": "open('waiting', 'a').close(); time.sleep(99)"}
    with started("run", training, env=waits) as driver:
        wait_for(Path("waiting").exists), end(family(driver))
    assert (sweep(training), values("w"), values("resumed_from")) == (1, [5], [3])


def test_a_broken_checkpoint_fails_its_task_only_once(cli, sweep, training):
    stop(cli, training, "file.write_text('{'); os._exit(9)", "ignore=[PREEMPT]")
    assert cli("run", training, "ignore=[PREEMPT]").status == 1
    assert (sweep(training), values("w"), values("resumed_from")) == (1, [5], [0])


@pytest.mark.parametrize(
    "executor", ["inline", "local", pytest.param("ray", marks=pytest.mark.slow)]
)
def test_yielded_rows_can_be_read_while_the_run_goes_on(cli, executor):
    body = (
        "for epoch in range(3):\n    yield {'epoch': epoch, 'loss': n / 8}\n"
        "while n == 2 and not os.path.exists('go'): time.sleep(0.05)"
    )
    words = (
        "run",
        "-m",
        function(body, TOP),
        "job.n=1,2",
        "name=x",
        f"executor={executor}",
        "ignore=[go]",
    )
    with started(*words) as driver:
        sql = "select job_n, count(*) from results group by all order by all"
        wait_for(lambda: cli("query", "x", sql, "--csv").out.split()[1:] == ["1,3", "2,3"])
        results = triptych.load("x")
        assert results.manifest["state"] == "running" and "unfinished" in repr(results)
        assert (
            "Unfinished" in cli("query", "x", sql).err
            and rows(results, "points")[1]["state"] == "running"
        )
        if executor == "local":
            wait_for(lambda: "epoch=2 loss=0.25" in driver.stderr.readline())
        Path("go").touch()
        assert driver.wait() == 0
    assert triptych.load("x").manifest["state"] == "complete" and not any(
        Path("results/.running").iterdir()
    )
