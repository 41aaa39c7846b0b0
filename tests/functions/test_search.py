import shlex

import pytest

import triptych
from tests.functions.test_functions import figures
from tests.support import command, computed, rows, write

BOWL = """
import math
def bowl(rate=0.1, depth: int = 1, kind="a", scale=1):
    if depth == 9:
        raise ValueError("too deep")
    loss = scale * (math.log10(rate) + 2) ** 2 + abs(depth - 3) + (kind != "b")
    return [{"loss": loss - 1}, {"loss": loss + 1}]
"""
SPACE = "job.rate=tag(log,interval(1e-4,1))", "job.depth=int(interval(1,8))", "job.kind=choice(a,b)"
SEARCH = "run", "job=sim.py:bowl", *SPACE, "search.minimize=results.loss", "executor=inline"


@pytest.fixture(autouse=True)
def _bowl(_in_an_empty_folder):
    write("sim.py", BOWL)


def trials(**where):
    return [
        (r["job_rate"], r["job_depth"], r["objective"])
        for r in rows(triptych.load("latest", **where), "points")
    ]


@pytest.mark.slow
def test_a_search_finds_the_best_extends_and_ends_with_a_command(cli):
    assert "other 12 trials" in cli(*SEARCH, "search.trials=20", "--dry-run").out
    cli(*SEARCH, "search.trials=20")
    first, name = trials(), triptych.load("latest").name
    status, out, _ = cli(*SEARCH, "search.trials=60")
    results, best = triptych.load("latest"), min(objective for _, _, objective in trials())
    assert (status, results.name, trials()[:20], len(computed(results))) == (0, name, first, 40)
    assert best < 0.1 and "complete already" in cli(*SEARCH, "search.trials=60").err
    drawn, _ = figures(results)
    assert drawn["The best so far"]["data"][1]["y"][-1] == best
    assert len([title for title in drawn if title.startswith("loss against")]) == 3
    (pasted,) = [line for line in out.splitlines() if line.startswith("triptych run")]
    assert cli(*shlex.split(pasted)[1:]).status == 0 and not computed(triptych.load("latest"))
    assert triptych.load("latest").frame().loss.mean() == pytest.approx(best)


@pytest.mark.slow
def test_the_trials_do_not_depend_on_the_workers(cli):
    cli(*SEARCH, "search.trials=24")
    assert command(*SEARCH[:-1], "search.trials=24", "out=ray").returncode == 0
    assert trials() == trials(out="ray") and cli("rerun").status == 0


def test_a_failed_trial_does_not_end_it_and_sql_can_be_the_objective(cli):
    goal = "search.maximize=select -max(loss) * job_scale from results group by job_scale"
    words = "job=sim.py:bowl", "job.depth=range(3,10)", goal, "search.trials=24", "job.scale=2"
    status, out, _ = cli("run", *words, "executor=inline")
    found = {depth: objective for _, depth, objective in trials()}
    assert status == 1 and "job.depth=3" in out and (found[3], found[9]) == (-8, None)


def test_a_shipped_job_can_be_searched_and_a_config_that_it_refuses_is_a_failed_trial(cli):
    keys = "job.mode=duo", "job.lobby=interval(4,9)", "job.players=60", "job.rounds=2"
    cli(
        "run",
        "job=season",
        *keys,
        "search.maximize=season_players.wins",
        "search.trials=12",
        "executor=inline",
    )
    points = rows(triptych.load("latest"), "points")
    assert {row["job_lobby"] % 2: row["state"] for row in points} == {0: "done", 1: "failed"}
    done = [row for row in points if row["state"] == "done"]
    assert all(row["objective"] == pytest.approx(4 / row["job_lobby"], rel=0.1) for row in done)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("job.rate=interval(0,1)", "add search.minimize="),
        ("search.minimize=results.loss", "nothing to search"),
        ("search.trials=5", "is for a search"),
        ("job.rate=tag(log,interval(0,1)) search.minimize=results.loss", "low above 0"),
        ("job.depth=1,2 search.minimize=loss", "like results.loss"),
        ("job.depth=1,2 search.minimize=results.los", "Did you mean loss?"),
        ("job.depth=1,x search.minimize=results.loss", "a whole number"),
    ],
)
def test_a_search_that_cannot_work(cli, words, advice):
    status, _, err = cli("run", "job=sim.py:bowl", *words.split(), "executor=inline")
    assert status == 2 and advice in err
