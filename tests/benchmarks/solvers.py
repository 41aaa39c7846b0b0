"""The grid puzzle for general solvers, on one thread: `solvers.py highs|cpsat N P LIMIT` prints
the minimum, or -1 if it is not proved, and the seconds."""

import sys
import time

from tests.grid.naive import runs


def highs(n, p, limit):
    import highspy

    model = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, "time_limit": limit}.items():
        model.setOptionValue(option, value)
    white = [model.addBinary() for _ in range(n * n)]
    for run in runs(n, n, p):
        model.addConstr(sum(white[cell] for cell in run) >= 1)
    model.minimize(sum(white))
    return model.getObjectiveValue() if model.getModelStatus().name == "kOptimal" else -1


def cpsat(n, p, limit):
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    white = [model.new_bool_var("") for _ in range(n * n)]
    for run in runs(n, n, p):
        model.add_bool_or(white[cell] for cell in run)
    model.minimize(sum(white))
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    solver.parameters.max_time_in_seconds = limit
    return solver.objective_value if solver.solve(model) == cp_model.OPTIMAL else -1


if __name__ == "__main__":
    solve = {"highs": highs, "cpsat": cpsat}[sys.argv[1]]
    solve(2, 2, 1.0)
    started = time.perf_counter()
    minimum = solve(int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
    print(round(minimum), time.perf_counter() - started)
