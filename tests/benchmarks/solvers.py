"""The grid puzzle for general solvers, on one thread: `solvers.py highs|cpsat LIMIT KEY...` prints
the minimum, or -1 if it is not proved, and the seconds."""

import sys
import time

import numpy as np
import yaml

from triptych.jobs.grid.config import Config
from triptych.jobs.grid.solver.puzzle import forbidden_sets, orbits


def highs(sizes, sets, limit):
    import highspy

    model = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, "time_limit": limit}.items():
        model.setOptionValue(option, value)
    white = [model.addBinary() for _ in sizes]
    for cells in sets:
        model.addConstr(sum(white[cell] for cell in cells) >= 1)
    model.minimize(sum(size * own for size, own in zip(sizes, white, strict=True)))
    return model.getObjectiveValue() if model.getModelStatus().name == "kOptimal" else -1


def cpsat(sizes, sets, limit):
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    white = [model.new_bool_var("") for _ in sizes]
    for cells in sets:
        model.add_bool_or(white[cell] for cell in cells)
    model.minimize(cp_model.LinearExpr.weighted_sum(white, sizes))
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    solver.parameters.max_time_in_seconds = limit
    return solver.objective_value if solver.solve(model) == cp_model.OPTIMAL else -1


if __name__ == "__main__":
    solve = {"highs": highs, "cpsat": cpsat}[sys.argv[1]]
    keys = (word.removeprefix("job.").split("=") for word in sys.argv[3:])
    puzzle = Config(**{name: yaml.safe_load(value) for name, value in keys}).puzzle
    problem = np.bincount(orbits(puzzle).ravel()).tolist(), forbidden_sets(puzzle)
    solve([1, 1], [(0, 1)], 1.0)
    started = time.perf_counter()
    minimum = solve(*problem, float(sys.argv[2]))
    print(round(minimum), time.perf_counter() - started)
