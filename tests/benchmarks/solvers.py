"""The grid puzzle for general solvers, on one thread: `solvers.py highs|cpsat N P` prints the
minimum and the seconds. Each runs in its own process, since both bundle a copy of HiGHS."""

import sys
import time

from tests.grid.naive import runs

LIMIT = 300


def highs(n, p):
    import highspy

    model = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, "time_limit": float(LIMIT)}.items():
        model.setOptionValue(option, value)
    white = [model.addBinary() for _ in range(n * n)]
    for run in runs(n, n, p):
        model.addConstr(sum(white[cell] for cell in run) >= 1)
    model.minimize(sum(white))
    return model.getObjectiveValue()


def cpsat(n, p):
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    white = [model.new_bool_var("") for _ in range(n * n)]
    for run in runs(n, n, p):
        model.add_bool_or(white[cell] for cell in run)
    model.minimize(sum(white))
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    solver.parameters.max_time_in_seconds = LIMIT
    solver.solve(model)
    return solver.objective_value


if __name__ == "__main__":
    solve = {"highs": highs, "cpsat": cpsat}[sys.argv[1]]
    solve(2, 2)
    started = time.perf_counter()
    print(round(solve(int(sys.argv[2]), int(sys.argv[3]))), time.perf_counter() - started)
