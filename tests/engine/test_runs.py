import json
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import triptych
from tests.support import PROBE, USER_DIR, computed, marked, marks, result_tables, rows
from triptych.base.fingerprint import fingerprint

PLAN = """
from dataclasses import dataclass
import pyarrow as pa, triptych

@dataclass
class Config:
    size: int = 1

def echo(value): return value

async def plan(cfg, run):
{body}

JOB = triptych.Job("own", Config, {{"seen": pa.schema({{"n": pa.int64()}})}}, plan)
"""


def own_job(*lines):
    Path("mine/job").mkdir(parents=True, exist_ok=True)
    Path("mine/job/own.yaml").write_text("_target_: own\n")
    Path("mine/own.py").write_text(PLAN.format(body="\n".join(f"    {line}" for line in lines)))
    return triptych.run(["job=own", "executor=inline"], config_dir="mine")


def test_a_finished_run_answers_without_the_store_and_a_wider_one_computes_only_the_new(run, cli):
    first = run("job=probe", "job.salt=1,2", marked())
    assert len(computed(run("job=probe", "job.salt=1,2,3", marked()))) == 4
    Path(first.path, "notes.txt").write_text("mine")
    assert "Freed" in cli("clean").out and not list(Path("results/.store").glob("*/*"))
    again = run("job=probe", "job.salt=1,2", marked(), "executor.workers=7")
    assert again.manifest == first.manifest and len(marks()) == 12


def test_a_name_is_not_taken_from_another_config(run, refusal):
    Path(run("job=probe", "name=x").path, "notes.txt").write_text("mine")
    assert "overwrite=true" in refusal(*PROBE, "name=x", "job.salt=1")
    assert (
        rows(run("job=probe", "name=x", "job.salt=1", "overwrite=true"), "values")[0]["value"] == 1
    )
    assert Path("results/x/notes.txt").read_text() == "mine"
    Path("results/thesis").mkdir()
    Path("results/thesis/draft.tex").touch()
    assert "is not a run" in refusal(*PROBE, "name=thesis", "overwrite=true")


def test_edited_code_is_recomputed_and_a_broken_edit_keeps_the_old_run():
    first = own_job("run.emit('seen', {'n': await run.one(echo, 1)})")
    second = own_job("run.emit('seen', {'n': 1 + await run.one(echo, 1)})")
    assert (second.path, rows(second, "seen")[0]["n"], len(computed(second))) == (first.path, 2, 1)
    with pytest.raises(triptych.RunError, match="stays"):
        own_job("1 / 0")
    assert rows(triptych.load(first.path), "seen")[0]["n"] == 2


def test_split_tasks_follow_their_parent_and_an_endless_stream_can_be_left():
    results = own_job(
        "children = lambda n: [n * 10 + 1, n * 10 + 2] * (n < 10)",
        "async for n in run.stream(echo, __import__('itertools').count(1), split=children):",
        "    run.emit('seen', {'n': n})",
        "    if n == 21: break",
    )
    assert [row["n"] for row in rows(results, "seen")] == [1, 11, 12, 2, 21]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run.emit('sen', {'n': 1})", "Did you mean seen"),
        ("run.emit('seen', {'n': 2.5})", "column n holds int64"),
        ("await run.one(lambda: 1)", "top of a module"),
        ("await run.one(echo, object())", "cannot take a object"),
        ("await run.one(echo)", "TypeError"),
        ("[][0]", r"IndexError.*own.py, line 12"),
    ],
)
def test_a_mistake_in_a_job_is_explained(line, words):
    with pytest.raises(triptych.RunError, match=words):
        own_job(line)


def test_arguments_and_rows_are_taken_as_they_stand_when_given(monkeypatch):
    monkeypatch.setattr("triptych.executors.inline.InlineExecutor.capacity", 4)
    results = own_job(
        "reused, total = {}, __import__('numpy').zeros(1, int)",
        "async for got in run.stream(echo, (reused.update(n=n) or reused for n in range(4))):",
        "    total += got['n']",
        "    run.emit('seen', {'n': total})",
    )
    assert [row["n"] for row in rows(results, "seen")] == [0, 1, 3, 6]


def test_latest_is_the_last_run_asked_for(run):
    first, _, _ = (run("job=probe", f"job.salt={salt}") for salt in (1, 2, 1))
    assert triptych.load("latest").name == first.name


def test_a_run_gives_way_to_a_less_finished_one_only_on_request(run, cli):
    keys = "job=grid", "job.n=8,9", "job.p=4", "name=x"
    whole = run(*keys)
    Path(whole.path, "grid_optima", "notes.txt").touch()
    Path(whole.path, "grid_solutions", "part-00000.parquet").write_bytes(b"")
    with pytest.raises(triptych.RunError, match="fewer points done"):
        run(*keys, "job.time_limit=0")
    assert run(*keys, "job.time_limit=0", "overwrite=true").manifest["state"] == "partial"
    assert Path(whole.path, "grid_optima", "notes.txt").exists()
    assert "But x is partial" in cli("compare", "x", "x").out.replace("results/", "")


def test_a_failing_point_spares_the_others_and_only_it_is_retried(cli):
    words = "run", "-m", *PROBE, "job.salt=1,2,3", marked(), "executor=inline"
    Path("break-2").touch()
    status, _, err = cli(*words)
    assert (
        status == 1 and "Point 1 failed (job=probe job.salt=2): ValueError: salt 2 is broken" in err
    )
    assert [row["state"] for row in rows(triptych.load("latest"), "points")] == [
        "done",
        "failed",
        "done",
    ]
    assert "salt 2 is broken" in cli("show").out and "Traceback" not in err
    assert "point 1 failed" in cli("verify").err
    Path("break-2").unlink()
    assert cli(*words).status == 0
    assert {task["point"] for task in computed(triptych.load("latest"))} == {1}


def test_damaged_stored_results_and_run_files_are_recomputed(run):
    results = run("job=probe")
    expected = result_tables(results)
    segments = list(Path("results/.store/calls/probe").iterdir())  # one for each second
    for segment in segments:
        segment.write_bytes(segment.read_bytes().replace(b"value", b"valuf", 2)[:-3])
    Path(results.path, "values/part-00000.parquet").write_bytes(b"PAR1")
    again = run("job=probe")
    assert result_tables(again) == expected
    assert len(computed(again)) in ([3] if len(segments) == 1 else [3, 4])


def test_pandas_and_duckdb_read_each_folder_as_it_is(run):
    results = run("job=grid,life,season", "job.p=5", "job.soups=3", "job.rule=0555", "job.rounds=2")
    shutil.copytree(results.path, "moved")
    for table in results:
        frame = pd.read_parquet(f"moved/{table}")
        assert duckdb.sql(f"from 'moved/{table}/*.parquet'").shape == frame.shape
        assert (len(frame), frame.columns[0]) == (
            results.manifest["tables"][table]["rows"],
            "point",
        )
    assert pd.read_parquet("moved/points")["job_rule"][1] == "0555"


def test_the_manifest_says_where_a_run_came_from(run):
    Path("in.txt").write_text("hello")
    manifest = json.loads(
        Path(run("job=probe", "job.file=in.txt").path, "manifest.json").read_text()
    )
    assert (manifest["format_version"], manifest["state"]) == (1, "complete")
    assert manifest["inputs"]["in.txt"].startswith("2cf24dba") and "numba" in manifest["versions"]
    assert (
        manifest["command"]
        == f"triptych run -m job=probe job.file=in.txt executor=inline --config-dir {USER_DIR}"
    )


def test_fingerprints_go_by_value():
    text, grid = "ab", np.arange(6).reshape(2, 3)
    assert fingerprint([text, text, grid.T]) == fingerprint([text, "".join("ab"), grid.T.copy()])
    different = [
        1,
        1.0,
        True,
        "1",
        b"1",
        [1],
        (1,),
        [[1]],
        ["a", "b"],
        ["ab"],
        grid,
        grid.reshape(3, 2),
        None,
    ]
    assert len(set(map(fingerprint, different))) == len(different)


@pytest.mark.slow
def test_a_slow_task_does_not_hold_back_many_small_ones(tmp_path):
    Path("ahead.py").write_text(
        f"""
import dataclasses, os, time, pyarrow as pa, triptych

@dataclasses.dataclass
class Config: pass

def step(number, mark={str(tmp_path / "mark")!r}):
    time.sleep(0.06)
    if number == 40: open(mark, "w").close()
    for _ in range(300 * (number == 0)):
        if os.path.exists(mark): return 1
        time.sleep(0.1)
    return 0

async def plan(cfg, run):
    run.emit("seen", {{"n": sum([n async for n in run.stream(step, range(41))])}})

JOB = triptych.Job("ahead", Config, {{"seen": pa.schema({{"n": pa.int64()}})}}, plan)
"""
    )
    results = triptych.run(["job=ahead.py", "executor=local", "executor.workers=2"])
    assert rows(results, "seen")[0]["n"] == 1


@pytest.mark.slow
def test_a_warm_worker_takes_the_tasks_while_another_is_still_loading():
    Path("warm.py").write_text(
        """
import dataclasses, os, time, pyarrow as pa, triptych

@dataclasses.dataclass
class Config: pass

def process(number):
    time.sleep(0.2)
    return os.getpid()

async def plan(cfg, run):
    await run.one(process, -1)
    run.emit("seen", {"n": len({pid async for pid in run.stream(process, range(2))})})

time.sleep(2)
JOB = triptych.Job("warm", Config, {"seen": pa.schema({"n": pa.int64()})}, plan, isolation="shared")
"""
    )
    results = triptych.run(["job=warm.py", "executor=local", "executor.workers=2"])
    assert rows(results, "seen")[0]["n"] == 1
