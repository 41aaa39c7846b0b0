"""`search.method=gp` in 50 trials, beside sequential Optuna with TPE in 100."""

import contextlib
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import optuna
from threadpoolctl import threadpool_limits

from tests.benchmarks.jobs import loads, tuning
from tests.benchmarks.measure import Figure, inline

SEEDS = 20
SPACES = {
    loads.branin: {"a": (-5, 10), "b": (0, 15)},
    loads.hartmann: dict.fromkeys("abcdef", (0, 1)),
    tuning.svr_on_diabetes: {"c": (-1, 3.5), "gamma": (-2, 2), "epsilon": (-2, 2)},
    tuning.kernel_ridge_on_cells: {"alpha": (-8, 2), "gamma": (-6, 1)},
}


def both(function, seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space, module = SPACES[function].items(), function.__module__.rpartition(".")[2]
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        study.optimize(lambda t: function(*(t.suggest_float(n, *e) for n, e in space)), 100)
        keys = [f"job.{name}=interval({low},{high})" for name, (low, high) in space]
        goal = "search.minimize=results.value", "search.trials=50", "search.method=gp"
        job = f"job={module}:{function.__name__}", "isolation=shared", f"seed={seed}"
        return inline(*job, *keys, *goal).frame().value.min(), study.best_value


def against_tpe():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for function in SPACES:
            ours, theirs = zip(*pool.map(both, [function] * SEEDS, range(SEEDS)), strict=True)
            name = (
                f"{function.__name__}: gp's best of 50 less TPE's of 100, medians of {SEEDS} seeds"
            )
            detail = f"{median(ours):.5g} against {median(theirs):.5g}"
            yield Figure(name, median(ours) - median(theirs), "", None, 1e-12, detail)


BENCHMARKS = (against_tpe,)
