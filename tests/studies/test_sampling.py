"""Designs beyond the full grid."""

import pytest

import triptych
from tests.support import function, rows, write
from triptych.api import prepare
from triptych.views.statistics import estimate

KEYS = {"parameters": "x: float = 0, n: int = 1, size: int = 1"}


def points(*words):
    sweep = prepare([function("return x", **KEYS), *words], True, None)
    return [point.parameters for point in sweep.points]


def test_linspace_has_both_ends_and_round_values():
    assert [p["job.x"] for p in points("job.x=linspace(0,0.3,4)")] == [0, 0.1, 0.2, 0.3]


def test_zipped_keys_move_together_and_are_crossed_with_the_rest(refusal):
    found = points("job.x=1,2", "job.n=10,20", "job.size=5,6", "zip=[job.x,n]")
    assert [(p["job.x"], p["job.n"], p["job.size"]) for p in found] == [
        (1, 10, 5), (1, 10, 6), (2, 20, 5), (2, 20, 6)
    ]  # fmt: skip
    assert "job.n has 3" in refusal("-m", "job=sim.py:f", "job.x=1,2", "job.n=1,2,3", "zip=[x,n]")


@pytest.mark.parametrize("method", ["sobol", "lhs"])
def test_a_sample_has_one_point_in_each_slice_of_each_key(method):
    words = "job.x=tag(log,interval(1,65536))", "job.n=interval(1,16)", "sample.points=16"
    found = points(*words, f"sample.method={method}")
    assert sorted(int(p["job.x"]).bit_length() for p in found) == list(range(1, 17))
    assert sorted(p["job.n"] for p in found) == list(range(1, 17))
    assert found == points(*reversed(words), f"sample.method={method}")
    assert found != points(*words, f"sample.method={method}", "sample.seed=1")


def test_precision_gives_each_setting_the_seeds_that_it_needs(cli):
    job = function("return rng.normal(5, x)", parameters="x: float, rng")
    words = "run", "-m", job, "job.x=0.1,1,9", "precision.of=results.value", "precision.within=0.3"
    words = *words, "precision.max_seeds=100", "executor=inline", "report=false"
    assert "For 1 setting" in cli(*words).out
    by_x = triptych.load("latest").frame().groupby("job_x")["value"].apply(list)
    assert len(by_x[0.1]) == 10 < len(by_x[1]) < len(by_x[9]) == 100
    assert estimate(by_x[1]).margin <= 0.3
    assert "complete already" in cli(*words).err
    assert cli(*words, "precision.within=5").status == 0
    assert len(triptych.load("latest").parameters) < 60


@pytest.mark.parametrize(
    "text",
    [
        "x,n,Remarks\n1.5,2,first try\n2.5,3,\n",
        "My points\n\nX;N;Remarks\n1,5;2;first try\n2,5;3;\n\nTotal;5;\n",
        "Remarks,x,n\nfirst try,1.5,2\n,2.5,3\nTOTAL,4,5\n",
    ],
)
def test_a_list_of_points_keeps_its_remarks_and_loses_its_total(sweep, text):
    write("p.csv", text)
    sweep(function("return x", **KEYS), "points=p.csv")
    found = rows(triptych.load("latest"), "points")
    assert [(p["job_x"], p["job_n"], p["remarks"]) for p in found] == [
        (1.5, 2, "first try"), (2.5, 3, None)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "is empty"), (" \n\n", "is empty"), ("x\n", "no rows"), ("x,sise\n1,2\n", "job.size")],
)
def test_a_faulty_list_of_points_gets_a_message(refusal, text, words):
    write("p.csv", text)
    assert words in refusal(function("return x", **KEYS), "points=p.csv")


@pytest.mark.parametrize("reference", ["${job.lr}", "${.lr}"])
def test_a_key_may_refer_to_any_key_but_a_searched_one(refusal, reference):
    job = function("return lr", parameters="lr=1.0, lr_decay=0.5, n=1, size=1")
    words = [job, "job.lr=interval(0,1)", "job.lr_decay=0.1", "search.minimize=value"]
    sweep = prepare([*words, "job.n=7", "job.size=${job.n}"], True, None)
    assert sweep.request.points[0]["job.size"] == 7
    assert "job.size cannot refer to job.lr" in refusal("-m", *words, f"job.size={reference}")
