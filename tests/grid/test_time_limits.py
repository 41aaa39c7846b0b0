import itertools

import pytest

from tests.grid import naive
from tests.support import computed, result_tables, rows
from triptych.engine.plan import Plan
from triptych.jobs.grid.config import Config
from triptych.jobs.grid.solver import cubes, integer_program, rounds


@pytest.fixture
def _feeble_rounds(monkeypatch):
    """Leaves both the bound and the grid to the full search."""
    monkeypatch.setattr(rounds, "SCHEDULE", (rounds.Effort(3, 0, 1, 1),))


def stopped_at_every_moment(run, monkeypatch, *keys):
    """The optimum when time is up at the plan's first look at the clock, its second, and so on."""
    usual = Plan.out_of_time
    for moment in itertools.count():
        limits = itertools.chain([None] * moment, itertools.repeat(0))
        monkeypatch.setattr(Plan, "out_of_time", lambda run, _, left=limits: usual(run, next(left)))
        results = run("job=grid", *keys)
        yield rows(results, "grid_optima")[0]
        if results.manifest["state"] != "partial":
            return


@pytest.mark.slow
@pytest.mark.usefixtures("_feeble_rounds")
def test_the_full_search_closes_a_gap_and_proves_nothing_if_cut_short(run, monkeypatch):
    *early, last = stopped_at_every_moment(run, monkeypatch, "job.n=8", "job.batch=100000")
    assert all(row["lower_bound"] <= 20 <= row["min_white"] for row in early)
    assert {row["lower_bound"] for row in early if row["min_white"] > 20} >= {18, 19, 20}
    assert (last["min_white"], last["proved"]) == (20, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", [pytest.param("strips", marks=pytest.mark.slow), "doll", "baseline"]
)
def test_bounds_and_counts_hold_whenever_time_runs_out(run, monkeypatch, method):
    expected, fewest = naive.optimal_pictures(3, 3, 3), naive.fewest_whites(3, 3, 3)
    keys = "job.n=3", "job.p=3", f"job.method={method}", "job.count=true", "job.batch=16"
    *early, last = stopped_at_every_moment(run, monkeypatch, *keys)
    for row in early:
        assert row["lower_bound"] <= fewest <= row["min_white"] and row["grids"] is None
    assert {row["proved"] for row in early} == {False, True}
    assert (last["min_white"], last["proved"], last["grids"]) == (fewest, True, len(expected))


@pytest.mark.slow
def test_branching_keeps_honest_bounds_whenever_time_runs_out(run, monkeypatch):
    keys = "job.n=8", "job.method=branch", "job.batch=60"
    *early, last = stopped_at_every_moment(run, monkeypatch, *keys)
    assert all(row["lower_bound"] <= 20 <= row["min_white"] for row in early)
    assert len({row["lower_bound"] for row in early}) > 1
    assert (last["min_white"], last["proved"]) == (20, True)


@pytest.mark.parametrize(
    ("keys", "minimum"),
    [
        pytest.param("job.n=11", 37, marks=pytest.mark.slow),
        pytest.param("job.n=11 job.p=6", 20, marks=pytest.mark.slow),
        ("job.n=7 job.method=baseline", 13),
    ],
)
def test_a_time_limit_gives_honest_bounds_and_a_rerun_carries_on(run, cli, keys, minimum):
    partial = run("job=grid", *keys.split(), "job.count=true", "job.time_limit=1e-9")
    (optimum,) = rows(partial, "grid_optima")
    assert not optimum["proved"] and optimum["grids"] is None
    assert optimum["lower_bound"] <= minimum <= optimum["min_white"]
    assert partial.manifest["state"] == "partial" and "open" in cli("verify").out
    whole = run("job=grid", *keys.split(), "job.count=true")
    assert whole.path == partial.path and len(computed(whole)) < len(rows(whole, "tasks"))
    assert result_tables(whole) == result_tables(
        run("job=grid", *keys.split(), "job.count=true", "out=fresh")
    )


def test_highs_does_not_split_a_board_that_it_can_prove_within_the_time_limit(run, monkeypatch):
    asked = Config(n=6, p=3).puzzle, 16, cubes.Prefix()
    work = next(2**k for k in range(18, 40) if not integer_program.solve(*asked, 2**k).children)
    monkeypatch.setattr(integer_program, "WORK_A_SECOND", work // 50)
    results = run("job=grid", "job.p=3", "job.n=6", "job.method=highs", "job.time_limit=60")
    assert rows(results, "grid_optima")[0]["proved"]
    assert [task["function"] for task in rows(results, "tasks")].count("solve") == 1
