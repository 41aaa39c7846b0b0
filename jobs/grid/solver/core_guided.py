"""Core-guided search, by CP-SAT. It raises the lower bound by finding sets of cells that cannot
all be black, which works where the linear relaxation that HiGHS rests on is weak."""

import math
from typing import Any

import numpy as np

from .cubes import Outcome, Prefix, outcome_of
from .puzzle import Puzzle, forbidden_sets, orbits

WORK_A_SECOND = 2_000_000
"""Roughly a second's work, in millionths of the solver's own count, which no machine changes."""
TASK_SECONDS = 16


def solve(
    puzzle: Puzzle, upper: int, prefix: Prefix, work: int, seconds: float = math.inf
) -> Outcome:
    """Look for a grid with fewer than `upper` whites, until the bound reaches that or work ends."""
    from ortools.sat.python import cp_model

    numbers, model = orbits(puzzle), cp_model.CpModel()
    sizes = np.bincount(numbers.ravel()).tolist()
    whites = [
        model.new_int_var(int(cell in prefix.white), int(cell not in prefix.black), "")
        for cell in range(len(sizes))
    ]
    for cells in forbidden_sets(puzzle):
        model.add_bool_or([whites[cell] for cell in cells])
    model.minimize(cp_model.LinearExpr.weighted_sum(whites, sizes))
    solver: Any = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.optimize_with_core = 1, True
    solver.parameters.max_deterministic_time = work / 1e6
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.catch_sigint_signal = False
    solver.best_bound_callback = lambda bound: bound >= upper and solver.stop_search()
    status, white = solver.solve(model), None
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) and solver.objective_value < upper:
        white = np.array([solver.value(own) for own in whites], bool)[numbers]
    lower = upper if status == cp_model.INFEASIBLE else math.floor(solver.best_objective_bound)
    return outcome_of(puzzle, prefix, white, upper, max(0, lower))
