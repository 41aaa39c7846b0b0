"""A summary claims only what the rows support."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pytest

import triptych
from tests.support import function, rows
from triptych.runs.curves import Layout, layout_of

CURVE = """x = 1.0
for epoch in range(40):
    x -= rate * (2 * x + 0.3 * rng.normal())
    yield {"epoch": epoch, "loss": x * x}"""
SPLITS = (
    "return [{'split': 'train', 'acc': 0.9 + 0.01 * n}, {'split': 'test', 'acc': 0.7 - 0.01 * n}]"
)


def charts():
    page = Path(triptych.load("latest").path, "report.html").read_text()
    return [json.loads(text) for text in re.findall(r'class="chart".*?json">(.*?)</script>', page)]


@pytest.mark.parametrize(
    ("returned", "answer"),
    [
        ("{'n': n, 'area': n / 4}", "The result is area = 0.25."),
        (
            "[{'epoch': e, 'loss': 1 / e} for e in (1, 2, 4)]",
            "The result is loss at the last epoch",
        ),
        ("[{'rate': r, 'loss': 1 / r} for r in (1, 2, 4)]", "results has 3 rows."),
    ],
)
def test_one_point_answers_with_its_result_if_it_has_one(cli, returned, answer):
    job = function(f"return {returned}", parameters="n=1")
    assert cli("run", job, "executor=inline").out.startswith(answer)


def test_a_curve_is_drawn_and_ranked_by_its_end(cli):
    out = cli(
        "run",
        "-m",
        function(CURVE, parameters="rng, rate=0.1"),
        "job.rate=0.05,0.2",
        "seed=range(5)",
    ).out
    assert re.match(r"The lowest loss at the last epoch is .*, with rate=0.05\.", out)
    results = triptych.load("latest")
    frame, best = results.frame(), results.best("loss", "min")
    ends = frame.query("epoch == 39 and job_rate == 0.05")
    assert best == ends.point[ends.loss.idxmin()]
    curve = charts()[0]
    assert (
        curve["layout"]["xaxis"]["title"]["text"] == "epoch"
        and curve["data"][0]["name"] == "rate=0.05"
    )
    assert curve["data"][0]["y"] == pytest.approx(
        frame.query("job_rate == 0.05").groupby("epoch").loss.mean()
    )
    assert not any("mean epoch" in json.dumps(chart) for chart in charts())


def test_labels_are_kept_apart(cli):
    out = cli("run", "-m", function(SPLITS), "job.n=1,2,3", "seed=range(3)", "report=false").out
    assert re.search(r"1 +train +0.91\n1 +test +0.69", out) and "0.8\n" not in out
    assert "The seed changed nothing in acc" in out and "±" not in out
    results = triptych.load("latest")
    assert results.parameters[results.best("acc", "max", split="test")]["job.n"] == 1
    with pytest.raises(triptych.InputError, match="split='test'"):
        results.best("acc", "max")


@pytest.mark.parametrize("fault", ["1 / 0", "math.nan", "math.inf"])
def test_a_mean_says_when_seeds_are_missing_and_does_not_win_by_it(cli, fault):
    body = f"return {{'loss': {fault} if n == 2 and seed > 1 else 1 / n + seed / 100}}"
    out = cli(
        "run", "-m", function(body, "import math", "n=1, seed=0"), "job.n=1,2", "seed=range(10)"
    ).out
    assert "2 of 10 seeds" in out and "with n=1" in out.splitlines()[0]
    assert (
        triptych.load("latest").parameters[triptych.load("latest").best("loss", "min")]["job.n"]
        == 1
    )


def test_numbers_have_the_digits_to_tell_rows_apart(cli):
    job = function("return {'acc': 0.99991 + h * 1e-5, 'atoms': 6.02e23 * h}", parameters="h=0.1")
    out = cli("run", "-m", job, "job.h=0.1,0.9", "seed=range(3)", "report=false").out
    assert (
        "0.99991 " in out
        and "0.99992 " in out
        and "6.02e+22" in out
        and not re.search(r"\d{13}", out)
    )


def test_a_search_ranks_a_curve_by_its_end_and_sql_still_gives_the_mean(sweep, cli):
    words = (
        function(CURVE, parameters="rng, rate=0.1"),
        "job.rate=interval(0.01,0.4)",
        "search.trials=8",
    )
    for goal, figure in (("results.loss", "last"), ("select avg(loss) from results", "mean")):
        sweep(*words, f"search.minimize={goal}")
        results = triptych.load("latest")
        right = getattr(results.frame().groupby("point").loss, figure)()
        assert [row["objective"] for row in rows(results, "points")] == pytest.approx(right)
    status, _, err = cli(
        "run", function(SPLITS), "job.n=range(9)", "search.maximize=results.acc", "search.trials=2"
    )
    assert status == 1 and "where split = 'train'" in err


@pytest.mark.parametrize(
    ("columns", "layout"),
    [
        ({"loss": [0.3, 0.1, 0.2, 0.5]}, {}),
        ({"fold": [0, 1, 2, 3], "acc": [0.3, 0.1, 0.2, 0.5]}, {"repeats": ("fold",)}),
        ({"step": [0, 10, 100, 1000], "loss": [4.0, 3.0, 2.0, 1.0]}, {"step": "step"}),
        (
            {"epoch": [0, 0, 1, 1], "split": [*"abab"], "y": [0.1] * 4},
            {"step": "epoch", "labels": ("split",)},
        ),
        ({"epoch": [0, 1, 2, 3], "phase": [*"aabb"], "y": [0.1] * 4}, {"step": "epoch"}),
        ({"fold": [0, 0, 1, 1], "epoch": [0, 1, 0, 1]}, {"step": "epoch", "repeats": ("fold",)}),
        (
            {"heat": [3.0, 2.5, 2.0, 1.5], "m": [0.3, 0.1, 0.2, 0.5]},
            {"step": "heat", "is_falling": True},
        ),
        ({"size": [8, 16, 32, 64], "time": [0.3, 0.1, 0.2, 0.5]}, {"step": "size"}),
    ],
)
def test_what_tells_a_points_rows_apart(columns, layout):
    table = pa.table({"point": [0] * 4, **columns})
    found = layout_of(lambda names: iter(table.select(names).to_batches()), table.schema, True)
    assert found == Layout(True, **layout)
