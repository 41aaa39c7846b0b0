"""Searches that prune, repeat over seeds, or have several goals."""

import itertools
from pathlib import Path
from statistics import fmean

import pytest

import triptych
from tests.support import command, function, result_tables, rows, started, wait_for

CURVE = (
    "for epoch in range(27):\n    yield {'epoch': epoch, 'loss': (x - 0.3) ** 2 + 1 / (epoch + 1)}"
)
SEARCH = "job.x=interval(0,1)", "search.minimize=results.loss", "search.trials=24"
X = {"parameters": "x: float = 0, rng=None"}


def test_pruning_keeps_the_best_in_fewer_steps_and_marks_what_it_stopped(cli):
    words = "run", function(CURVE, **X), *SEARCH, "search.prune=epoch", "executor=inline"
    status, out, _ = cli(*words)
    results = triptych.load("latest")
    points, curves = rows(results, "points"), rows(results, "results")
    pruned = {row["point"] for row in points if row["state"] == "pruned"}
    assert status == 0 and results.manifest["state"] == "complete"
    assert f"{len(pruned)} were pruned" in out and 0 < len(curves) < 24 * 27 * 2 / 3
    for row in points:
        steps = sum(each["point"] == row["point"] for each in curves)
        assert (steps < 27) == (row["point"] in pruned) == (row["objective"] is None)
    assert results.best("loss", "min") == min(points, key=lambda r: abs(r["job_x"] - 0.3))["point"]
    assert results.best("loss", "max") not in pruned
    assert "complete already" in cli(*words).err


@pytest.mark.slow
def test_pruning_gives_the_same_tables_on_any_executor_and_after_a_kill():
    job = function("time.sleep(0.1)\n" + CURVE, "import time", **X)
    words = "run", job, *SEARCH, "search.prune=epoch", "seed=0,1"
    with started(*words, "out=killed") as driver:
        wait_for(lambda: len(list(Path("killed/.store").glob("calls/*/*"))) > 0)
        driver.kill()
    found = []
    for how in (["out=killed"], ["out=inline", "executor=inline"], ["out=ray", "executor=ray"]):
        assert command(*words, *how).returncode == 0
        results = triptych.load("latest", out=how[0][4:])
        found.append((result_tables(results), results["points"].to_table()))
    assert found[0] == found[1] == found[2]


def test_a_trial_is_its_mean_over_seeds_and_the_winner_is_confirmed_on_fresh_ones(cli):
    job = function("return {'loss': (x - 0.3) ** 2 + rng.normal(0, 0.01)}", **X)
    out = cli("run", job, *SEARCH[:2], "search.trials=6", "seed=range(3)", "executor=inline").out
    results = triptych.load("latest")
    points, losses = rows(results, "points"), [row["loss"] for row in rows(results, "results")]
    trials, confirming = points[:18], points[18:]
    for row in trials:
        assert row["objective"] == fmean(losses[3 * row["trial"] :][:3])
    winner = min(trials, key=lambda row: row["objective"])
    assert [(r["seed"], r["job_x"], r["confirms"]) for r in confirming] == [
        (seed, winner["job_x"], True) for seed in (3, 4, 5)
    ]
    assert f"3 fresh seeds it gives {fmean(losses[18:]):.6g} ±" in " ".join(out.split())
    assert points[results.best("loss", "min")]["trial"] == winner["trial"]


def test_several_goals_give_exactly_the_pareto_front(cli):
    job = function("return {'cost': x + y, 'gain': x ** 0.5 - y}", parameters="x=0.0, y=0.0")
    keys = "job.x=interval(0,1)", "job.y=interval(0,1)", "search.trials=20"
    goals = "search.minimize=results.cost", "search.maximize=results.gain"
    assert "Pareto front" in cli("run", job, *keys, *goals, "executor=inline").out
    results = triptych.load("latest")
    tried = rows(results, "results")
    beaten = {
        a["point"]
        for a, b in itertools.permutations(tried, 2)
        if b["cost"] < a["cost"] and b["gain"] > a["gain"]
    }
    assert {row["point"] for row in rows(results, "pareto_front")} == set(range(20)) - beaten
    assert "The trade-off" in Path(results.path, "report.html").read_text()


def test_pruning_along_no_column_is_refused(cli):
    err = cli("run", function(CURVE, **X), *SEARCH, "search.prune=epochs", "executor=inline").err
    assert "Did you mean epoch?" in err
