import pandas as pd
import pytest

import triptych
from tests.support import OWN, computed, function, own_job, rows, write, xs
from triptych.api import prepare

CLEAN = [(5, 3, 0), (6, 4, 0), (5, 3, 1), (6, 4, 1)]


def asked(*overrides):
    return sorted((p.config.n, p.config.p, p.seed) for p in prepare(overrides, True, None).points)


def test_where_keeps_points_before_they_are_validated_and_counts_the_rest(cli):
    words = "job=grid", "job.n=range(0,4)", "job.p=2,3", "where=job_p <= job_n", "executor=inline"
    status, _, err = cli("run", "-m", *words)
    results = triptych.load("latest")
    assert status == 0 and "5 left out" in err and results.manifest["points_left_out"] == 5
    assert [(r["job_n"], r["job_p"]) for r in rows(results, "points")] == [(2, 2), (3, 2), (3, 3)]


@pytest.mark.parametrize(
    ("condition", "advice"),
    [("job_q > 1", "It can use job,"), ("job_n", "is no condition"), ("job_n > 99", "none of the")],
)
def test_a_bad_condition(refusal, condition, advice):
    assert advice in refusal("job=grid", f"where={condition}")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("n,p\n5,3\n6,4\n", "utf-8"),
        ("My design\r\n\r\nJob.N;job_p\r\n5,0;3\r\n;\r\n6;\r\n", "utf-8-sig"),
        ("job.n\tP\n5\t3\n6\t4", "utf-16"),
    ],
)
def test_points_from_a_file_are_crossed_with_other_sweeps(tmp_path, text, encoding):
    (tmp_path / "p.csv").write_bytes(text.encode(encoding))
    assert asked("job=grid", "points=p.csv", "seed=0,1") == sorted(CLEAN)


def test_points_from_parquet_and_from_python():
    frame = pd.DataFrame({"n": [5, 6], "job.p": [5, None]})
    frame.to_parquet("p.parquet")
    assert asked("job=grid", "points=p.parquet") == [(5, 5, 0), (6, 4, 0)]
    write("sim.py", "def f(n=1, p=4): return n * p")
    for points in (frame, [{"n": 5, "p": 5}, {"n": 6}], "p.parquet"):
        results = triptych.run(["job=sim.py:f", "executor=inline"], points=points)
        assert list(results.frame().value) == [25, 24]
    listed = triptych.run([{"job": "sim.py:f", "n": 2}, "executor=inline"])
    assert list(listed.frame().value) == [8]


@pytest.mark.parametrize(
    ("text", "more", "advice"),
    [
        ("n,colz\n5,1\n", "seed=0", "'colz' is no key"),
        ("n\n5\nfive\n", "seed=0", "p.csv, line 3"),
        ("n\n5\n", "job.n=4", "set again"),
    ],
)
def test_a_bad_file_of_points(refusal, text, more, advice):
    write("p.csv", text)
    assert advice in refusal("job=grid", "points=p.csv", more)


def test_points_that_differ_in_a_key_that_does_not_matter_are_computed_once(cli):
    keys = "width: int = triptych.key(1, matters=lambda cfg: cfg.n > 1)"
    plan = "run.emit('t', {'x': await run.one(task, cfg)})"
    own_job("return n.n > 1 and n.width or 0", keys=keys, plan=plan)
    assert cli("run", "-m", *OWN, "job.n=1,2", "job.width=5,6,7", "executor=inline").status == 0
    results = triptych.load("latest")
    assert xs() == [0, 0, 0, 5, 6, 7] and len(computed(results)) == 4
    assert [row["job_width"] for row in rows(results, "points")] == [5, 6, 7] * 2


@pytest.mark.slow
@pytest.mark.parametrize("spelling", ["first:results", "results/first/results"])
def test_a_table_of_one_run_is_the_input_of_another(cli, spelling):
    write("one.py", "def f(n): return n")
    write(
        "two.py",
        "import pandas\ndef g(data: pandas.DataFrame): return (data.value * data.job_n).sum()",
    )
    first = "run", "-m", "job=one.py:f", "job.n=1,2", "name=first", "executor=inline"
    second = "run", "job=two.py:g", f"job.data={spelling}", "name=second", "executor=inline"
    assert cli(*first).status == cli(*second).status == 0
    source = triptych.load("second").manifest["sources"][spelling]
    assert (source["run"], source["table"], source["version"]) == ("results/first", "results", 1)
    assert triptych.load("second").frame().value[0] == 5 and "already" in cli(*second).err
    write("one.py", "def f(n): return 10 * n")
    cli(*first)
    assert "Out of date" in cli("show", "second").out
    assert f"{spelling} changed" in cli(*second).err
    assert triptych.load("second").frame().value[0] == 50


def test_a_field_that_the_config_fills_in_is_still_a_column(cli):
    keys = "twice: int = field(default=0, init=False)\ndef __post_init__(s): s.twice = 2 * s.n"
    own_job(top="from dataclasses import field", keys=keys)
    cli("run", *OWN, "job.n=4", "executor=inline")
    assert rows(triptych.load("latest"), "points")[0]["job_twice"] == 8


@pytest.mark.parametrize("rows", ["2.000;0,5", "2.000;1", "0,5;1\n1.000.000;1"])
def test_a_dotted_number_among_decimal_commas_is_ambiguous(refusal, rows):
    write("p.csv", f"x;y\n{rows}\n")
    said = refusal(function("return x", parameters="x=0.0, y=0.0"), "points=p.csv")
    assert "p.csv, line" in said and "thousands or decimals" in said


def test_a_dotted_number_among_decimal_points_is_a_decimal(sweep):
    write("p.csv", "x;y\n2.125;0.5\n")
    sweep(function("return x", parameters="x=0.0, y=0.0"), "points=p.csv")
    assert triptych.load("latest").frame().value.tolist() == [2.125]
