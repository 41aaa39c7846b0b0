"""The integer program, for HiGHS: a variable for each cell, and a row for each forbidden set.

A task stops after a counted amount of work, so a busy machine gives the same result. It then splits
its prefix into cubes.
"""

import itertools
import math
from typing import Any

import highspy
import numpy as np

from triptych.sdk import Array

from .cubes import Outcome, Prefix, outcome_of
from .puzzle import Puzzle, forbidden_sets, orbits

WORK_A_SECOND = 30_000_000
"""Roughly a second's work: how often HiGHS offers to stop, times the square of its rows."""
TASK_SECONDS = 64
"""A task loses its tree when it splits, so it gets this long."""
_OFFERS_BEFORE_A_BOUND = 2
_TOLERANCE = 1e-4


def solve(
    puzzle: Puzzle, upper: int, prefix: Prefix, work: int, seconds: float = math.inf
) -> Outcome:
    """Look for a grid with fewer than `upper` whites.

    At its root HiGHS may go a long while between two counts. `seconds` holds it to a time limit.
    """
    numbers, sets = orbits(puzzle), forbidden_sets(puzzle)
    solver = _model(np.bincount(numbers.ravel()), sets, prefix)
    solver.setOptionValue("time_limit", seconds)

    offers = itertools.count(1 - _OFFERS_BEFORE_A_BOUND)

    def stop_if_done(event: Any) -> None:
        # Its integer solver ignores `objective_bound`, and would go on to find a grid of its own.
        is_proved = event.data_out.mip_dual_bound > upper - 1 + _TOLERANCE
        if is_proved or next(offers) * len(sets) ** 2 > work:
            event.interrupt()

    solver.cbMipInterrupt.subscribe(stop_if_done)
    solver.run()
    status, facts, white = solver.getModelStatus().name, solver.getInfo(), None
    if facts.objective_function_value < upper - 0.5 and solver.getSolution().value_valid:
        white = (np.array(solver.getSolution().col_value) > 0.5)[numbers]
    if status in ("kOptimal", "kInfeasible"):
        return outcome_of(puzzle, prefix, white, upper, upper)
    if status not in ("kInterrupt", "kTimeLimit"):
        raise RuntimeError(f"HiGHS ended with {status}")
    lower = math.ceil(max(facts.mip_dual_bound, 0) - _TOLERANCE)
    return outcome_of(puzzle, prefix, white, upper, lower)


def _model(sizes: Array, sets: list[tuple[int, ...]], prefix: Prefix) -> Any:
    solver, count = quiet_highs(), len(sizes)
    solver.setOptionValue("mip_rel_gap", 0.0)
    every, none = np.arange(count), np.zeros(0)
    low, high = np.isin(every, prefix.white), ~np.isin(every, prefix.black)
    solver.addCols(count, sizes, low, high, 0, none, none, none)
    solver.changeColsIntegrality(count, every, np.ones(count, np.uint8))
    members, starts = [*itertools.chain(*sets)], np.cumsum([0, *map(len, sets)])[:-1]
    ones = np.ones(len(sets))
    solver.addRows(
        len(sets), ones, ones * np.inf, len(members), starts, members, np.ones(len(members))
    )
    return solver


def quiet_highs() -> Any:
    """Return a new HiGHS solver that prints nothing and uses one thread."""
    # HiGHS refuses one thread if anything in this process has solved with more.
    highspy.Highs.resetGlobalScheduler(True)
    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", 1)
    return solver
