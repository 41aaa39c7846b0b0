"""The solver's parts against their slow twins, with no run around them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grid import naive
from triptych.jobs.grid import checker
from triptych.jobs.grid.solver import (
    beam,
    cell_search,
    floors,
    message_passing,
    price_tuning,
    rounds,
    row_search,
    search_result,
    strips,
)
from triptych.jobs.grid.solver.board import Board, count_whites, picture
from triptych.runtime.cores import granted_cores

SEVERAL_STRIPS = [
    (Board(5, 4, 2), 2),
    (Board(5, 5, 3), 3),
    (Board(5, 5, 4), 4),
    (Board(6, 6, 4), 5),
]


@pytest.fixture
def narrow(monkeypatch):
    """Sets the strips' width, so that a board small enough for brute force has several."""

    def forget():
        strips.strips_of.cache_clear()
        message_passing.heading_of.cache_clear()

    def call(board, width):
        monkeypatch.setitem(strips._WIDTHS, board.p, width)
        forget()
        assert strips.shape(board)[0] > 1

    yield call
    forget()


def random_prices(board, largest, seed=0):
    shape = strips.no_prices(board).shape
    return np.random.default_rng(seed).integers(-largest, largest, shape, np.int16)


def listing(method, board, guide, budget, allowance=10**9):
    """Every grid within the budget, from tasks taken in the plan's order."""
    goal, found, tasks = search_result.Goal(budget, True, 10**6, allowance), [], [method.ROOT]
    while tasks:
        task = method.search(board, guide, goal, tasks.pop())
        found += [picture(grid, board.rows, board.cols) for grid in task.kept]
        tasks += reversed(list(search_result.batches_of(task.open_prefixes)))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(("board", "width"), SEVERAL_STRIPS, ids=str)
def test_prices_neither_lose_a_grid_nor_overstate_the_bound(narrow, board, width):
    narrow(board, width)
    fewest = naive.fewest_whites(*board)
    tuned = price_tuning.tune(board, strips.no_prices(board), 20, 4)
    assert tuned.any()
    for prices in (tuned, random_prices(board, 300)):
        bounds = strips.freeze(board, prices)
        proved = checker.certified_bound("strips", width, prices.tobytes(), *board)
        assert proved == bounds.whites() <= fewest
        assert listing(row_search, board, bounds, fewest) == naive.optimal_pictures(*board)
        assert listing(row_search, board, bounds, fewest - 1) == []


def test_prices_that_overflow_the_tables_change_no_grid(narrow):
    board = Board(4, 4, 2)
    narrow(board, 2)
    expected = naive.pictures_within(*board, 12)
    for seed in range(40):
        bounds = strips.freeze(board, np.sign(random_prices(board, 99, seed)) * np.int16(32767))
        assert listing(row_search, board, bounds, 12) == expected


@pytest.mark.parametrize(("allowance", "room"), [(1, 999), (7, 999), (60, 999), (10**9, 3)])
def test_tasks_hand_back_all_that_they_leave_once_and_in_order(
    narrow, monkeypatch, allowance, room
):
    board, budget = Board(4, 4, 3), 7
    narrow(board, 3)
    monkeypatch.setattr(search_result, "_GRIDS_A_TASK", room)
    expected = naive.pictures_within(*board, budget)
    bounds = strips.freeze(board, random_prices(board, 2000))
    assert listing(row_search, board, bounds, budget, allowance) == expected
    whole = cell_search.Suffix(0, 0, floors.row_floors(board), looks_ahead=True)
    assert listing(cell_search, board, whole, budget, allowance) == expected


def test_one_task_can_take_all_the_prefixes_handed_back():
    board, goal = Board(4, 4, 3), search_result.Goal(7, True, 999, 10**9)
    whole = cell_search.Suffix(0, 0, floors.row_floors(board), looks_ahead=True)
    first = cell_search.search(board, whole, goal._replace(allowance=1), cell_search.ROOT)
    rest = cell_search.search(board, whole, goal, first.open_prefixes)
    assert [picture(grid, 4, 4) for grid in rest.kept] == naive.optimal_pictures(*board)


@pytest.mark.parametrize("choices", [1, 3, 8, row_search._MOST_LISTED, row_search._MOST_LISTED + 5])
def test_the_groups_handed_back_cover_exactly_the_choices_left(choices):
    every_row_is_free = np.zeros((20, 32), np.int32)
    counts, firsts = np.array(
        row_search._groups(every_row_is_free, 0, np.zeros(1, np.uint64), 0, choices)
    ).T
    assert [0, *counts.cumsum()] == [*firsts, choices]


def test_a_round_raises_its_bound_to_the_minimum_and_no_further(narrow):
    board, gaps = Board(5, 5, 4), set()
    narrow(board, 4)
    for seed in range(8):
        prices = random_prices(board, 2000, seed)
        found = rounds.play_round(board, prices, rounds.Effort(3, 0, 1, 10**9))
        assert found.lower == count_whites(found.grid) == naive.fewest_whites(*board)
        gaps.add(found.lower - found.certified)
    assert len(gaps) > 1


def test_rounding_a_certificate_keeps_its_bound(narrow):
    board = Board(5, 5, 3)
    narrow(board, 3)
    for seed in range(100):
        prices = random_prices(board, 2000, seed)
        bound = strips.freeze(board, prices).whites()
        data = rounds.certify(board, prices, bound).data
        assert checker.certified_bound("strips", 3, data, *board) == bound


@pytest.mark.parametrize("p", [2, 3])
def test_tuned_neighbours_agree_on_their_overlaps(narrow, p):
    board, width, beta = Board(5, 5, p), 3, 3
    narrow(board, width)
    prices = price_tuning.tune(board, strips.no_prices(board), beta, 60)
    chances = []
    for strip in range(board.cols - width + 1):
        shares = checker.shares_of(strip, board.cols - width + 1, width)
        chances.append(naive.overlap_chances(p, prices, strip, shares, beta / strips.SCALE))
    for (_, to_payer), (to_earner, _) in itertools.pairwise(chances):
        assert to_payer == pytest.approx(to_earner, abs=0.002)


@pytest.mark.parametrize("cols", [8, 9, 10, 16])
def test_prices_and_bounds_are_the_same_on_any_number_of_cores(cols):
    board, found = Board(16, cols, 2), []
    for cores in (1, 2, 5):
        token = granted_cores.set(cores)
        prices = price_tuning.tune(board, strips.no_prices(board), 20, 3)
        found.append((prices.tobytes(), strips.freeze(board, prices).offsets.tobytes()))
        granted_cores.reset(token)
    assert found[0] == found[1] == found[2] and prices.any()


def test_a_narrow_beam_finds_the_1989_answer():
    board = Board(9, 9, 4)
    bounds = strips.freeze(board, price_tuning.tune(board, strips.no_prices(board), 20, 4))
    grid = beam.beam_search(board, bounds, 50)
    assert checker.whites_in([picture(grid, 9, 9)], *board) == [25]


@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 4), st.integers(0, 2**32))
def test_the_doll_sees_every_run_that_a_cell_would_start(height, width, p, seed):
    board = Board.upright(height, width, p)
    white = np.random.default_rng(seed).random(board[:2]) < 0.4
    starts = {first for first, *rest in naive.runs(*board) if not white.ravel()[rest].any()}
    assert starts == {c for c in range(white.size) if floors.completes_a_run(board, white, c)}


@pytest.mark.slow
@settings(max_examples=15)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(2, 4), st.integers(0, 2**32))
def test_the_checker_and_the_solver_get_one_bound_from_any_prices(height, width, p, seed):
    board = Board.upright(height, width, p)
    prices = random_prices(board, 2000, seed)
    bounds = strips.freeze(board, prices)
    proved = checker.certified_bound("strips", bounds.width, prices.tobytes(), height, width, p)
    assert proved == bounds.whites()


@given(st.integers(0, 2**32))
def test_superset_sums_match_their_definition(seed):
    values = np.random.default_rng(seed).integers(0, 99, 64).astype(float)
    expected = [
        sum(values[j] for j in range(64) if j & i == i and j % 8 == i % 8) for i in range(64)
    ]
    message_passing._sum_over_supersets(values, 3)
    assert values.tolist() == expected
