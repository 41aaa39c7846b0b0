"""Versions, labels, the catalogue, and that no command loses a file or answers for another run."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import triptych
from tests.support import TRIPTYCH, command, limited, started, wait_for, write


@pytest.fixture
def study(cli):
    def call(text, *words):
        write("sim.py", f"def f(n=1): return {text}\n")
        return cli("run", "-m", "job=sim.py:f", "name=x", "executor=inline", *words)

    return call


def value(name):
    return triptych.load(name).frame().value[0]


@pytest.mark.slow
def test_a_replaced_run_is_kept_and_the_new_one_says_what_changed(study, cli):
    study("1")
    first = triptych.load("x")
    assert "x@1: sim.py changed. The tables differ, in results" in study("2").err
    assert "x@2: sim.py changed. The tables are identical" in study("1 + 1").err
    assert "job.n changed from 1 to 5" in study("1 + 1", "job.n=5", "overwrite=true").err
    names = "x@1", "results/x@2", "latest@4", "x"
    assert [*map(value, names), first.frame().value[0]] == [1, 2, 2, 2, 1]
    lines = cli("history", "x").out.splitlines()[2:6]
    assert [line.split()[0] for line in lines] == ["x@1", "x@2", "x@3", "x@4"]
    assert "differ: results" in lines[1] and "identical" in lines[2]
    for word in ("show", "verify", "report", "query"):
        assert cli(word, "x@1").status == 0
    assert "sim.py changed" in cli("compare", "x@1", "x").out
    assert "sim.py changed" in cli("query", "x@1", "x", "from results").err
    assert "no version 9" in cli("show", "x@9").err
    cli("clean"), cli("clean", "--versions", "x", "--dry-run"), cli("clean", "--versions", "x@2")
    assert (cli("show", "x@2").status, value("x@1")) == (2, 1)
    assert cli("clean", "--versions", "x").status == 0 and cli("history", "x").out.count("x@") == 1


def test_a_frozen_run_answers_and_is_never_replaced(study, cli):
    study("1"), cli("freeze", "x")
    assert study("1").status == 0
    for words in (["2"], ["1", "--force"], ["1", "job.n=2", "overwrite=true"]):
        status, _, err = study(*words)
        assert status == 2 and "frozen" in err and value("x") == 1
    cli("freeze", "x", "--undo")
    assert study("2").status == 0


def test_tags_notes_and_the_catalogue(run, cli):
    before = run("job=probe", "job.salt=1,2", "name=a").manifest
    (
        run("job=probe", "job.salt=1,2,3", "job.tasks=4", "name=b", "report=false"),
        run("job=grid", "job.p=5"),
    )
    assert not Path("results/b/report.html").exists()
    (
        cli("tag", "a", "paper", "draft"),
        cli("tag", "a", "draft", "--remove"),
        cli("note", "a", "[b]it's[/b]"),
    )
    assert triptych.load("a").manifest == before and cli("verify", "a").status == 0
    listed = cli("list", "--job", "probe").out
    assert "salt=1,2,3" in listed and "tasks=" not in listed and "grid" not in listed
    tagged = cli("list", "--tag", "paper").out
    assert "[b]it's[/b]" in tagged and "\nb " not in tagged
    assert "None of the 3 runs" in cli("list", "--state", "failed").out
    sql = "select name, state, tags, job_tasks, job_salt, year(created) > 2000 as dated from runs"
    assert json.loads(cli("query", "--all", sql, "--json").out)[0] == {
        "name": "a",
        "state": "complete",
        "tags": ["paper"],
        "job_tasks": 4,
        "job_salt": None,
        "dated": True,
    }
    count = 'select count(*) from "values"'
    pooled, distinct = (
        cli("query", "--all", count, "--csv"),
        cli("query", "a", "b", count, "--csv", "--distinct"),
    )
    assert (pooled.out.split()[-1], distinct.out.split()[-1]) == ("20", "12")
    assert "share points: 2 points" in pooled.err and not distinct.err


def test_an_altered_points_table_passes_no_check(run, cli):
    file = run("job=probe", "name=a").files("points")[0]
    shutil.copytree("results/a", "results/b")
    table = pq.read_table(file)
    pq.write_table(table.set_column(table.column_names.index("job_salt"), "job_salt", [[9]]), file)
    assert [cli(*words, "a").status for words in (["verify"], ["compare", "b"], ["rerun"])] == [
        1
    ] * 3


@pytest.mark.slow
@pytest.mark.parametrize("words", [["query", "latest", "select 1 as a"], ["report"]])
def test_no_output_takes_the_place_of_an_input_or_of_a_runs_file(run, cli, words):
    write("in.csv", "mine")
    results = run("job=probe", "job.file=in.csv")
    write("in.csv", "edited since"), Path("link.csv").symlink_to("in.csv")
    for target in ("in.csv", "link.csv", results.files("values")[0]):
        assert cli(*words, "-o", target).status == 2
    assert Path("in.csv").read_text() == "edited since" and cli("verify").status == 0


def test_a_run_behind_a_link_is_replaced_where_it_is(study):
    study("1")
    Path("results/x").rename("archive"), Path("results/x").symlink_to("../archive")
    write("archive/results/mine.txt", "mine")
    assert study("2").status == 0 and Path("results/x").is_symlink()
    assert (value("./archive"), value("x@1")) == (2, 1) and Path(
        "archive/results/mine.txt"
    ).exists()


def test_a_read_only_run_is_refused_before_any_work(study):
    study("1")
    Path("results/x").chmod(0o555)
    status, _, err = study("2")
    assert status == 2 and "read-only" in err and "computed" not in err and value("x") == 1


@pytest.mark.slow
def test_of_two_runs_with_one_name_each_prints_its_own_summary():
    write(
        "sim.py",
        "import pathlib, time\ndef f(n):\n    pathlib.Path('on').touch()\n"
        "    time.sleep(2 / n)\n    return n * 1111",
    )
    words = "run", "job=sim.py:f", "name=x", "overwrite=true", "executor=inline"
    with started(*words, "job.n=1") as first:
        wait_for(Path("on").exists)
        second = command(*words, "job.n=7")
        assert "1111" in first.communicate()[0] and "7777" in second.stdout


def test_a_name_means_the_run_under_out_and_latest_never_falls_back(run, cli):
    run("job=probe", "name=b"), shutil.copytree(run("job=probe", "job.tasks=1", "name=c").path, "b")
    assert (
        "4 rows" in cli("show", "b", "--out", "results").out
        and "value = 0" in cli("show", "./b").out
    )
    assert "could be ./b or results/b" in cli("show", "b").err
    Path("results/c").rename("moved")
    assert "the latest run, c, is no longer in results" in cli("show").err


@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [["export"], ["query", "from season_players", "--csv"]])
def test_output_that_is_cut_short_is_a_failure(run, words, unbuffered):
    run("job=season", "job.rounds=1")
    with Path("cut").open("wb") as file:
        done = subprocess.run(
            [*limited(fsize=1000), *TRIPTYCH, *words],
            stdout=file,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
        )
    assert done.returncode == 1 and b"cut short" in done.stderr and b"Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"]])
def test_a_date_that_python_cannot_hold(run, cli, form):
    run("job=probe")
    status, out, _ = cli(
        "query", "select 'infinity'::date as d, ['-infinity'::timestamp] as t", *form
    )
    assert status == 0 and out.count("infinity") == 2
