import csv
import json
import os
import re
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from scipy import stats

import triptych
from tests.support import PROBE, command
from triptych.views.statistics import estimate

HOSTILE = ["<script>alert(1)</script>", "[bold]x[/bold]", 'O\'Hara "q"', "=1+1", "\x1b[31mred"]


@pytest.mark.slow
def test_views_carry_parameters_and_runs(run, cli):
    run("job=probe", "job.salt=1,2", "name=a")
    shutil.copytree(run("job=probe,grid", "job.p=5", "name=b").path, "it's [b]")
    sql = 'select run, job_salt, sum(value) as total from "values" group by all order by all'
    assert json.loads(cli("query", "a", "it's [b]", sql, "--json").out) == [
        {"run": "a", "job_salt": 1, "total": 18},
        {"run": "a", "job_salt": 2, "total": 22},
        {"run": "it's [b]", "job_salt": 0, "total": 14},
    ]
    assert cli("query", "a", sql, "--csv").out == "run,job_salt,total\na,1,18\na,2,22\n"
    assert (
        cli("query", "a", sql, "-o", "t.parquet").status == 0
        and len(pq.read_table("t.parquet")) == 2
    )
    assert "grid_optima: run varchar, point integer" in cli("query", "it's [b]").out
    assert json.loads(cli("query", "select 1 a, 2 a", "--json").out) == [{"a": 1, "a_1": 2}]
    assert "first 200 rows" in cli("query", "from range(1000000000000)").out


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql", ["select nothing from points", "selec 1", " ", "from 's3://x/y.parquet'"]
)
def test_bad_sql_is_bad_input_and_keeps_the_old_file(run, cli, sql):
    run("job=probe")
    Path("t.csv").write_text("mine")
    status, _, err = cli("query", "latest", sql, "-o", "t.csv")
    assert status == 2 and err.startswith("error: ") and Path("t.csv").read_text() == "mine"


@pytest.mark.slow
def test_a_query_larger_than_memory_spills(run, cli, monkeypatch):
    run("job=season", "job.players=60000", "job.history=true")
    monkeypatch.setattr("triptych.runs.duckdb_connection.total_memory", lambda: 600_000_000)
    assert (
        cli(
            "query", "latest", "from season_matches order by gain, player", "-o", "t.parquet"
        ).status
        == 0
    )
    assert pq.ParquetFile("t.parquet").metadata.num_rows == 6_000_000


@pytest.mark.slow
def test_compare(run, cli):
    keys = (
        "job=season",
        "job.players=60",
        "job.rounds=9",
        "job.seasons=3",
        "job.outcome=skill",
        "job.mode=solo,duo",
    )
    (
        run(*keys, "name=a"),
        run(*keys, "name=same", "job.batch=2"),
        run(*keys, "name=b", "job.queue=rating"),
    )
    assert "The results are identical" in cli("compare", "a", "same").out
    out = cli("compare", "a", "b").out
    assert "The results differ" in out and re.search(r"job.queue +fifo +rating", out)
    assert re.search(r"mode=duo +Elo: match with skill +[\d.]+ ± [\d.]+ +[\d.]+ ± ", out)


@pytest.mark.parametrize("count", [2, 3, 4, 10, 200])
def test_intervals_are_students(count):
    values = [n**1.5 for n in range(count)]
    assert estimate(values).margin == pytest.approx(
        stats.t.ppf(0.975, count - 1) * stats.sem(values), rel=1e-9
    )


def test_load_is_lazy_and_explains_what_it_cannot_open(run):
    results = triptych.load(run("job=probe").path)
    assert results["values"].to_table(["value"]).to_pandas()["value"].tolist() == [0, 1, 4, 9]
    with pytest.raises(triptych.InputError, match="Did you mean probe-"):
        triptych.load(results.name[:-1])
    Path(results.path, "manifest.json").write_text('{"format_version": 2}')
    with pytest.raises(triptych.InputError, match=r"format version 2.*Upgrade"):
        triptych.load(results.path)


def test_a_failing_report_does_not_fail_the_run(cli, monkeypatch):
    monkeypatch.setattr("triptych.analysis.report.report", lambda *_: 1 / 0)
    status, _, err = cli("run", *PROBE, "executor=inline")
    assert status == 0 and "the report failed: ZeroDivisionError" in err
    assert "values has 4 rows" in Path(cli("report").out.strip()).read_text()


def test_users_text_stays_text(run, cli):
    with Path("r.csv").open("w") as file:
        csv.writer(file).writerows([["name"], *([name] for name in HOSTILE)])
    run("job=season", "job.roster=r.csv", "job.history=true")
    for words in (["show"], ["show", "--match", 0], ["query", "select name from season_players"]):
        out = cli(*words).out
        assert all(name in out for name in HOSTILE[:4]) and "\x1b" not in out
    assert "Record" in cli("show", "--player", HOSTILE[2]).out
    assert "\n'=1+1\n" in cli("query", "select name from season_players", "--csv").out


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [["list"], ["query", "select 1"], ["show"], ["report"], ["verify"]]
)
def test_reading_loads_neither_ray_nor_numba(run, words):
    run("job=grid,life,season", "job.p=5", "job.soups=2", "job.rounds=2")
    done = command(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0 and "pyarrow" in done.stderr
    assert not re.search(r"\| +(ray|numba|hydra)$", done.stderr, re.M)
