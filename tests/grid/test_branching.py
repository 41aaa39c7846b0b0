"""Branch and bound, and cubes, against trying every grid."""

import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from tests.grid.test_solving import KNOWN
from tests.support import computed, end, family, result_tables, rows, started, write
from triptych.jobs.grid import checker
from triptych.jobs.grid.solver import branching, covering, cubes, local_search, tableau
from triptych.jobs.grid.solver.board import drawn
from triptych.jobs.grid.solver.puzzle import SYMMETRIES, Puzzle, forbidden_sets, lines, orbits
from triptych.jobs.grid.solver.search_result import batches_of

CELLS = st.tuples(st.integers(0, 2), st.integers(0, 2))
SHAPE = st.sets(CELLS, min_size=2, max_size=4).map(lambda cells: tuple(sorted(cells)))
PUZZLES = st.builds(
    Puzzle,
    st.just(4),
    st.just(4),
    st.lists(SHAPE, min_size=1, max_size=4).map(tuple) | st.sampled_from([lines(2), lines(3)]),
    st.booleans(),
    st.sampled_from(["none"] * 4 + list(SYMMETRIES)),
) | st.builds(Puzzle, st.just(3), st.just(5), st.just(lines(3)), st.booleans(), st.just("none"))


@functools.cache
def every_grid(puzzle):
    """The valid grids, as the colours of their orbits, and the whites of each."""
    sizes = np.bincount(orbits(puzzle).ravel())
    grids = (np.arange(1 << len(sizes))[:, None] >> np.arange(len(sizes)) & 1).astype(bool)
    for cells in forbidden_sets(puzzle):
        grids = grids[grids[:, cells].any(axis=1)]
    return grids, grids @ sizes


def best_by_tasks(puzzle, budget, nodes):
    best, tasks = None, [branching.ROOT]
    while tasks:
        outcome = branching.search(puzzle, branching.Goal(0, budget, nodes), tasks.pop())
        if outcome.white is not None:
            (best,) = checker.whites_in_relative([drawn(outcome.white)], *puzzle)
            assert best <= budget
            budget = best - 1
        tasks += reversed([*batches_of(outcome.open_prefixes)])
    return best


@given(PUZZLES, st.sampled_from([1, 3, 10**9]))
def test_the_search_finds_the_minimum_and_nothing_below_however_it_is_split(puzzle, nodes):
    fewest = every_grid(puzzle)[1].min()
    assert best_by_tasks(puzzle, 16, nodes) == best_by_tasks(puzzle, fewest, nodes) == fewest
    assert best_by_tasks(puzzle, fewest - 1, nodes) is None
    assert branching.relaxed_bound(puzzle) <= fewest


@given(PUZZLES, st.integers(0, 2**32))
def test_a_bound_holds_whatever_the_prices(puzzle, seed):
    draw, (grids, whites) = np.random.default_rng(seed), every_grid(puzzle)
    sets = covering.covering_of(puzzle, with_windows=True)
    relaxed, grid = tableau.first_tableau(sets), grids[draw.integers(len(grids))]
    tableau.solve(relaxed, np.inf)
    relaxed.costs[:] += draw.choice([0, 0, 0, 0.1, -0.1, np.nan, 1e30], len(relaxed.costs))
    is_fixed = draw.random(len(grid)) < 0.3
    relaxed.states[: len(grid)] = is_fixed * np.where(grid, tableau.WHITE, tableau.BLACK)
    bound, _ = branching._bound(sets, relaxed)
    assert bound <= whites[(grids == grid)[:, is_fixed].all(axis=1)].min() * branching._UNIT


@given(PUZZLES, st.integers(0, 2**32))
def test_the_tableau_agrees_with_a_linear_solver_as_cells_are_fixed(puzzle, seed):
    draw, (grids, _) = np.random.default_rng(seed), every_grid(puzzle)
    sets = covering.covering_of(puzzle, with_windows=True)
    relaxed, grid = tableau.first_tableau(sets), grids[draw.integers(len(grids))]
    matrix, limits = -relaxed.entries.T.copy(), [(0, None)] * len(grid)
    for cell in draw.permutation(len(grid))[:4]:
        limits[cell] = (int(grid[cell]),) * 2
        if grid[cell]:
            tableau.whiten(relaxed, sets, cell)
        else:
            relaxed.states[cell] = tableau.BLACK
        tableau.solve(relaxed := tableau.trimmed(relaxed), np.inf)
        expected = linprog(sets.sizes, matrix, -sets.needs, bounds=limits).fun
        assert relaxed.whites[0] == pytest.approx(expected, abs=0.01)


@given(PUZZLES)
def test_windows_and_symmetries_keep_every_grid(puzzle):
    (grids, whites), sets = every_grid(puzzle), covering.covering_of(puzzle, with_windows=True)
    assert (grids @ tableau.first_tableau(sets).entries >= sets.needs).all()
    places = 1 << np.arange(grids.shape[1])
    for image in covering.symmetries(puzzle):
        assert np.array_equal(np.sort(grids[:, image] @ places), grids @ places)
        assert np.array_equal(grids[:, image] @ sets.sizes, whites)


def test_the_symmetries_are_all_found():
    puzzles = Puzzle(5, 5, lines(3)), Puzzle(4, 5, lines(3)), Puzzle(5, 5, lines(3), True)
    assert [len(covering.symmetries(puzzle)) for puzzle in puzzles] == [8, 4, 200]
    assert len(covering.symmetries(Puzzle(64, 64, lines(3), True))) == 8


@given(PUZZLES)
@settings(max_examples=20)
def test_cubes_of_cubes_hold_a_best_grid(puzzle):
    grids, whites = every_grid(puzzle)

    def fewest(cube):
        fits = grids[:, cube.white].all(axis=1) & ~grids[:, cube.black].any(axis=1)
        return whites[fits].min(initial=99)

    for cube in [cubes.Prefix(), *cubes.split(puzzle, cubes.Prefix())[0][::3]]:
        parts, whole = cubes.split(puzzle, cube)
        assert min([99, *map(fewest, parts), *map(np.sum, whole)]) == fewest(cube)


@pytest.mark.parametrize("method", ["branch", "core", "highs"])
def test_a_poor_first_grid_is_bettered_in_rounds(run, monkeypatch, method):
    write("poor.py", "import numpy\ndef grid(puzzle, _): return numpy.ones(puzzle[:2], bool)")
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(local_search, "good_grid", __import__("poor").grid)
    keys = "job.n=5", "job.p=3", "job.directions=[rows,diagonals]", "job.batch=1"
    results = run("job=grid", *keys, f"job.method={method}")
    (optimum,) = rows(results, "grid_optima")
    expected = best_by_tasks(Puzzle(5, 5, lines(3, ((0, 1), (1, 1), (1, -1)))), 25, 10**9)
    assert (optimum["min_white"], optimum["proved"]) == (expected, True)


@pytest.mark.slow
def test_the_known_minima_agree():
    hard = [row for row in KNOWN if row["rows"] * row["cols"] <= (121 if row["p"] < 5 else 200)]
    for row, less in itertools.product(hard, (0, 1)):
        puzzle, budget = Puzzle(row["rows"], row["cols"], lines(row["p"])), row["min_white"] - less
        if row["p"] != 3 or row["rows"] <= 9:
            assert best_by_tasks(puzzle, budget, 10**9) == (None if less else budget), row


@pytest.mark.slow
def test_a_killed_search_resumes_to_the_tables_of_any_number_of_workers(run):
    keys = "job=grid", "job.p=6", "job.n=17"
    with started("run", *keys, "executor.workers=1") as process:
        lines_shown = (line for line in process.stderr if "trying 52" in line or "Error" in line)
        assert "trying 52" in next(lines_shown) and "trying 52" in next(lines_shown)
        end(family(process))
    resumed = run(*keys)
    searches = [task for task in rows(resumed, "tasks") if task["function"] == "search"]
    assert sum(task["cached"] for task in searches) >= 10 and computed(resumed)
    assert rows(resumed, "grid_optima")[0]["min_white"] == 53
    with started("run", *keys, "executor.workers=2", "out=whole") as process:
        assert process.wait() == 0
    assert result_tables(resumed) == result_tables(run(*keys, "out=whole"))


def test_a_variable_with_a_short_name_costs_no_stored_work(run, monkeypatch):
    run("job=grid", "job.p=6", "job.n=8")
    monkeypatch.setenv("N", "4")
    monkeypatch.setenv("TO", "there")
    assert not computed(run("job=grid", "job.p=6", "job.n=8", "name=again"))
