"""Where a search starts, where it may go, and when it stops."""

import itertools

import pytest

import triptych
from tests.support import command, function, write

GOAL = "search.minimize=results.value"
SPACE = "job.x=interval(0,1)", "job.y=interval(0,1)"


@pytest.fixture
def bowl():
    return function("return (x - 0.7) ** 2 + (y - 0.6) ** 2", parameters="x=0.0, y=0.0, z=1")


def tried(name="latest"):
    frame = triptych.load(name).frame()
    return list(zip(frame.job_x, frame.job_y, strict=True))


def test_no_setting_is_tried_twice_and_a_small_space_ends_the_search(cli, bowl):
    space = "job.x=range(5)", "job.y=0,1,2,3"
    ended = cli("run", bowl, *space, GOAL, "search.trials=30")
    assert sorted(tried()) == list(itertools.product(range(5), range(4)))
    assert "ended early, as no other setting is left" in ended.out and "x=1 y=1." in ended.out


def test_listed_points_are_the_first_trials(sweep, refusal, bowl):
    write("first.csv", "x,y,z\n0.5,0.25,1\n0.5,0.25,1\n1,,1\n")
    sweep(bowl, *SPACE, GOAL, "points=first.csv", "search.trials=4")
    assert tried()[0] == (0.5, 0.25) and tried()[1][0] == 1 and len(set(tried())) == 4
    write("first.csv", "x\n2\n")
    assert "which the search could not try" in refusal(bowl, *SPACE, GOAL, "points=first.csv")
    write("first.csv", "x,z\n0,2\n")
    assert "job.z, which is not searched" in refusal(bowl, *SPACE, GOAL, "points=first.csv")


def test_a_search_obeys_where_and_finds_the_best_on_its_edge(sweep, refusal, bowl):
    sweep(bowl, *SPACE, GOAL, "where=job_x + job_y <= job_z", "search.trials=48")
    assert len(set(tried())) == 48 and all(x + y <= 1 for x, y in tried())
    assert triptych.load("latest").frame().value.min() < 0.06  # the best is 0.045
    assert "no setting was found" in refusal(bowl, *SPACE, GOAL, "where=job_x > 2")
    assert "It can use" in refusal(bowl, *SPACE, GOAL, "where=job_w > 2")


@pytest.mark.parametrize("limit", ["search.target=0.01", "search.patience=6"])
def test_it_stops_at_the_same_trial_with_any_workers(cli, bowl, limit):
    words = "run", bowl, *SPACE, GOAL, limit, "search.wave=3", "search.trials=200", "report=false"
    assert "ended early" in cli(*words, "name=a", "executor=inline").out
    assert cli(*words, "name=b", "executor.workers=2", "--force").status == 0
    scores = triptych.load("a").frame().value
    assert tried("a") == tried("b")
    if "target" in limit:
        assert scores[:-3].min() > 0.01 >= scores.min()
    else:
        assert 6 <= len(scores) - 1 - scores.idxmin() < 9


@pytest.mark.slow
def test_a_search_that_met_its_time_limit_is_reproduced(cli):
    job = function("time.sleep(0.1)\nreturn x", "import time", "x=0.0")
    words = "job.x=interval(0,1)", GOAL, "search.time_limit=0.5", "search.trials=999", "name=r"
    assert "met search.time_limit" in cli("run", job, *words).out
    assert len(triptych.load("r").parameters) <= 16
    assert "is reproduced" in command("rerun", "r").stdout


@pytest.mark.libraries
def test_a_gaussian_process_finds_the_bottom_and_repeats_exactly(cli, bowl):
    words = "run", bowl, *SPACE, GOAL, "search.method=gp", "search.trials=20", "search.wave=4"
    assert cli(*words, "name=a", "executor=inline").status == 0
    assert command(*words, "name=b", "out=other").returncode == 0
    first, second = triptych.load("a").frame(), triptych.load("b", "other").frame()
    assert first.equals(second) and first.value.min() < 1e-3
