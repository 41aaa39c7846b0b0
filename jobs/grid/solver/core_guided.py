"""Core-guided search, by CP-SAT. It raises the lower bound by finding sets of cells that cannot
all be black, which works where the linear relaxation that HiGHS rests on is weak."""

import math
from typing import Any

import numpy as np

from triptych.sdk import Array

from .puzzle import Puzzle, forbidden_sets, orbits

WORK_A_SECOND = 2.0
"""Roughly a second's work, in the solver's own count, which does not depend on the machine."""


def solve(puzzle: Puzzle, upper: int, work: float) -> tuple[Array | None, int]:
    """Return a grid with fewer than `upper` whites, or None, and a lower bound.

    It stops when the bound reaches `upper`, or after `work` in the solver's own count.
    """
    from ortools.sat.python import cp_model

    numbers, model = orbits(puzzle), cp_model.CpModel()
    sizes = np.bincount(numbers.ravel()).tolist()
    whites = [model.new_bool_var("") for _ in sizes]
    for cells in forbidden_sets(puzzle):
        model.add_bool_or([whites[cell] for cell in cells])
    model.minimize(cp_model.LinearExpr.weighted_sum(whites, sizes))
    solver: Any = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.optimize_with_core = 1, True
    solver.parameters.max_deterministic_time = work
    solver.parameters.catch_sigint_signal = False
    solver.best_bound_callback = lambda bound: bound >= upper and solver.stop_search()
    has_grid = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    lower = min(upper, math.floor(max(0, solver.best_objective_bound)))
    if not has_grid or solver.objective_value >= upper:
        return None, lower
    return np.array([solver.value(white) for white in whites], bool)[numbers], lower
