import contextlib
import io
from pathlib import Path
from statistics import quantiles

import optuna

from tests.benchmarks.jobs import loads
from tests.benchmarks.measure import Figure, execute, inline, running_ray, seconds
from tests.support import ROOT
from triptych.executors.private_ray import environment

CALLS, TUNE_CALLS, SEEDS = 10_000, 300, 20
SPACES = {
    loads.branin: {"a": (-5, 10), "b": (0, 15)},
    loads.rosenbrock: dict.fromkeys("abc", (-2, 2)),
    loads.ackley: dict.fromkeys("abcd", (-15, 30)),
}


def with_tune(count):
    from ray import tune

    tuner = tune.Tuner(
        lambda config: {"value": loads.busy(config["number"])},
        param_space={"number": tune.grid_search(range(count))},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(storage_path=str(Path("tune").absolute()), verbose=0),
    )
    with contextlib.redirect_stdout(io.StringIO()):
        tuner.fit()


def calls():
    ours = seconds(lambda: execute("job=loads:busy", f"job.number=range({CALLS})"))
    with (
        environment({"PYTHONPATH": str(ROOT), "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}),
        running_ray(2),
    ):
        start_up, whole = (seconds(lambda n=n: with_tune(n)) for n in (2, TUNE_CALLS + 2))
    each = (whole - start_up) / TUNE_CALLS
    detail = f"Tune takes {1000 * each:.0f} ms a call over {TUNE_CALLS} calls, its start-up apart"
    yield Figure(
        "10,000 calls of 1 ms: speed over Ray Tune", each * CALLS / ours, "x", 20, detail=detail
    )


def by_triptych(function, seed):
    space = [f"job.{name}=interval({low},{high})" for name, (low, high) in SPACES[function].items()]
    goal = "search.minimize=results.value", "search.trials=100"
    return (
        inline(f"job=loads:{function.__name__}", *space, *goal, f"seed={seed}").frame().value.min()
    )


def by_optuna(function, sampler):
    study, space = optuna.create_study(sampler=sampler), SPACES[function].items()
    study.optimize(
        lambda trial: function(*(trial.suggest_float(n, *ends) for n, ends in space)), 100
    )
    return study.best_value


def search():
    from scipy.stats import mannwhitneyu

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for function in SPACES:
        ours = [by_triptych(function, seed) for seed in range(SEEDS)]
        tpe, chance = (
            [by_optuna(function, sampler(seed=seed)) for seed in range(SEEDS)]
            for sampler in (optuna.samplers.TPESampler, optuna.samplers.RandomSampler)
        )
        (low, middle, high), theirs = quantiles(ours), quantiles(tpe)
        detail = (
            f"quartiles {low:.3g} to {high:.3g}; sequential Optuna {theirs[1]:.3g} "
            f"({theirs[0]:.3g} to {theirs[2]:.3g}, p = {mannwhitneyu(ours, tpe).pvalue:.2f}); "
            f"random {quantiles(chance)[1]:.3g} (p = {mannwhitneyu(ours, chance).pvalue:.1g})"
        )
        name = f"{function.__name__.title()}: best of 100 trials, median of {SEEDS} seeds"
        yield Figure(name, middle, "", detail=detail)


BENCHMARKS = (calls, search)
