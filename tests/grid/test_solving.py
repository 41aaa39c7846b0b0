import csv
import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grid import naive
from tests.support import rows
from triptych.jobs.grid import checker, methods
from triptych.jobs.grid.solver import constructions, rounds
from triptych.jobs.grid.solver.board import Board, picture

with (Path(__file__).parent / "known.csv").open() as file:
    KNOWN = [{k: int(v) for k, v in row.items() if v} for row in csv.DictReader(file)]
LARGEST = {1: 9, 2: 8, 3: 9, 4: 9, 5: 12, 6: 10}
slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.mark.parametrize("p", [1, slow(2), slow(3), slow(4), slow(5), slow(6)])
def test_known_minima_and_counts(run, p):
    """TRIPTYCH_TEST_ALL_GRIDS=1 takes every row, which needs a few minutes."""
    largest = 64 if os.getenv("TRIPTYCH_TEST_ALL_GRIDS") else LARGEST[p]
    for known in [row for row in KNOWN if row["p"] == p and row["rows"] <= largest]:
        shape = f"job.n={known['rows']}", f"job.cols={known['cols']}", f"job.p={p}"
        (found,) = rows(run("job=grid", *shape, f"job.count={'grids' in known}"), "grid_optima")
        assert found["proved"] and found.items() >= known.items()


@pytest.mark.parametrize("shape", [(4, 4, 3), (3, 7, 2)])
def test_every_method_agrees_with_brute_force(run, shape):
    compare_with_brute_force(run, *shape, batch=200)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 5), st.sampled_from([3, 50, 10**6]))
def test_every_method_agrees_with_brute_force_on_any_small_board(run, height, width, p, batch):
    compare_with_brute_force(run, height, min(width, 20 // height), p, batch)


def compare_with_brute_force(run, height, width, p, batch):
    expected = naive.optimal_pictures(height, width, p)
    every = "auto,doll,baseline" + ",strips" * (2 <= p <= 4)
    shape = f"job.n={height}", f"job.cols={width}", f"job.p={p}"
    options = "job.count=true", "job.keep=9999", f"job.batch={batch}", f"out=batch{batch}"
    results = run("job=grid", f"job.method={every}", *shape, *options)
    for optimum in rows(results, "grid_optima"):
        own = [
            row["picture"]
            for row in rows(results, "grid_solutions")
            if row["point"] == optimum["point"]
        ]
        assert sorted(own) == sorted(expected)
        assert (optimum["min_white"], optimum["proved"]) == (own[0].count("."), True)
        assert (optimum["grids"], optimum["classes"]) == (len(expected), naive.classes(expected))


@pytest.mark.slow
@pytest.mark.parametrize("shape", [slow((7, 9, 4)), slow((9, 8, 3)), (6, 8, 2)])
def test_strips_and_doll_list_the_same_grids_however_they_are_split(run, shape):
    keys = [f"job.{name}={value}" for name, value in zip(("n", "cols", "p"), shape, strict=True)]
    listings = [
        rows(
            run("job=grid", *keys, "job.count=true", "job.keep=300", *how, f"out={i}"),
            "grid_solutions",
        )
        for i, how in enumerate([["job.method=doll"], ["job.batch=300"], []])
    ]
    assert listings[0] == listings[1] == listings[2] and len(listings[0]) <= 300


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 13))
def test_constructions_and_packings_are_valid(height, width, p):
    board = Board.upright(height, width, p)
    runs = constructions.packing(board)
    (whites,) = checker.whites_in(
        [picture(constructions.construction(board), height, width)], height, width, p
    )
    assert (
        checker.certified_bound("packing", None, runs.tobytes(), height, width, p)
        == len(runs)
        <= whites
    )


@pytest.mark.slow
def test_fifteen_has_ten_grids_that_the_naive_check_accepts(run):
    results = run("job=grid", "job.n=15", "job.count=true")
    pictures = {row["picture"] for row in rows(results, "grid_solutions")}
    assert (len(pictures), naive.classes(pictures)) == (10, 3)
    for cells in (text.replace("/", "") for text in pictures):
        assert cells.count(".") == 73
        assert all(any(cells[cell] == "." for cell in line) for line in naive.runs(15, 15, 4))


def test_p5_is_settled_with_no_search(run):
    for optimum in rows(run("job=grid", "job.p=5", "job.n=range(5,65)"), "grid_optima"):
        assert (optimum["min_white"], optimum["method"]) == (
            optimum["rows"] ** 2 // 5,
            "construction",
        )


@pytest.mark.slow
def test_a_row_fills_the_whole_word(run, cli):
    (optimum,) = rows(run("job=grid", "job.p=2", "job.n=65", "job.cols=64"), "grid_optima")
    assert (optimum["min_white"], optimum["proved"]) == (65 * 64 - 33 * 32, True)
    assert "blocks certificate alone" in cli("verify").out
    board = Board(64, 64, 3)
    found = rounds.play_round(board, None, rounds.Effort(20, 2, 20, 1))
    assert found.lower <= 2046 <= checker.whites_in([picture(found.grid, 64, 64)], *board)[0] < 2200


def test_a_grid_is_rechecked_before_it_is_written(cli, monkeypatch):
    monkeypatch.setattr(methods, "picture", lambda *args: picture(*args).replace("#", ".", 1))
    status, _, err = cli("run", "job=grid", "job.p=5", "executor=inline")
    assert status == 1 and "a grid that is not optimal" in err


def test_sizes_past_the_limits_are_refused(refusal, monkeypatch):
    assert "shorter side to 64" in refusal("job=grid", "job.n=65", "job.count=true")
    assert "4,096" in refusal("job=grid", "job.n=4097")
    assert "job.p from 2 to 4" in refusal("job=grid", "job.p=6", "job.method=strips")
    monkeypatch.setattr("triptych.base.machine.total_memory", lambda: 8 * 10**9)
    assert "about 84.8 GB" in refusal("job=grid", "job.n=4096", "job.cols=64")
