"""Steps beside Snakemake, which must be on the PATH, and pruning beside Optuna's Hyperband."""

import shutil
from statistics import fmean, median

import numpy as np
import optuna
from scipy.stats import mannwhitneyu

from tests.benchmarks.jobs import curves
from tests.benchmarks.measure import COMMAND, Figure, afresh, in_turns, inline, process, ratio
from tests.support import write

CODE = """
import triptych
def prepare(): return [{"x": x} for x in range(9)]
def train(data: triptych.InputFile, rate: int): return rate * sum(data.table()["x"].to_pylist())
def total(trials: triptych.InputFile): return sum(trials.table()["value"].to_pylist())
def first(n: int): return n
def second(row: triptych.InputFile): return 2 * row.table()["value"][0].as_py()
"""
THREE = """steps:
  prepare: {job: "study.py:prepare"}
  train: {job: "study.py:train", job.data: prepare, job.rate: "1,10"}
  table: {job: "study.py:total", job.trials: train}
"""
EACH = """steps:
  first: {job: "study.py:first", job.n: "range(1000)"}
  second: {job: "study.py:second", each: first, job.row: first}
"""
THREE_RULES = """
rule table:
    input: expand("made/train{rate}", rate=[1, 10])
    output: "made/table"
    shell: "awk '{{s += $1}} END {{print s}}' {input} > {output}"
rule train:
    input: "made/data"
    output: "made/train{rate}"
    shell: "awk '{{s += $1}} END {{print {wildcards.rate} * s}}' {input} > {output}"
rule prepare:
    output: "made/data"
    shell: "seq 0 8 > {output}"
"""
EACH_RULES = """
rule every:
    input: expand("made/second{n}", n=range(1000))
rule second:
    input: "made/first{n}"
    output: "made/second{n}"
    shell: "echo $((2 * $(cat {input}))) > {output}"
rule first:
    output: "made/first{n}"
    shell: "echo {wildcards.n} > {output}"
"""
TRIALS, SEEDS = 60, 10


def both(steps, rules):
    write("study.py", CODE), write("experiment/s.yaml", steps), write("Snakefile", rules)
    ours = process(COMMAND, "run", "experiment=s", "--config-dir", ".")
    return ours, process("snakemake", "--cores", "2", "--quiet")


def steps():
    if not shutil.which("snakemake"):
        return
    runs = both(THREE, THREE_RULES)
    in_turns(*runs, repeats=2)
    yield ratio(
        "three steps, nothing changed: time over Snakemake",
        *in_turns(*runs, repeats=7),
        at_most=0.5,
    )


def each_point():
    if not shutil.which("snakemake"):
        return
    runs = [afresh(each, "results", "made") for each in both(EACH, EACH_RULES)]
    yield ratio(
        "1,000 points and one `each` for each, over Snakemake",
        *in_turns(*runs, repeats=1),
        at_most=0.1,
    )


def by_triptych(problem, seed, *more):
    """The best final loss, and the steps spent."""
    space = [f"job.{name}=interval(0,1)" for name in "abc"]
    keys = "search.minimize=results.loss", f"search.trials={TRIALS}", f"seed={seed}"
    results = inline(f"job=curves:{problem.__name__}", *space, *keys, *more)
    return results.frame("points").objective.min(), results.manifest["tables"]["results"]["rows"]


def by_hyperband(problem, seed, budget):
    def objective(trial):
        nonlocal budget
        values = {name: trial.suggest_float(name, 0, 1) for name in "abc"}
        for row in problem(**values, rng=np.random.default_rng(seed)):
            trial.report(row["loss"], row["epoch"])
            if (budget := budget - 1) < 0 or trial.should_prune():
                raise optuna.TrialPruned
        return row["loss"]

    pruner = optuna.pruners.HyperbandPruner(1, curves.EPOCHS)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True)
    study = optuna.create_study(sampler=sampler, pruner=pruner, study_name=f"seed {seed}")
    while budget > 0:
        study.optimize(objective, 1)
    return study.best_value


def pruning():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for problem in (curves.descent, curves.crossing, curves.plateaus):
        whole, every_step = zip(*(by_triptych(problem, s) for s in range(SEEDS)), strict=True)
        pruned, spent = zip(
            *(by_triptych(problem, s, "search.prune=epoch") for s in range(SEEDS)), strict=True
        )
        peer = [by_hyperband(problem, seed, budget) for seed, budget in enumerate(spent)]
        detail = f"best loss {median(pruned):.3g}; " + "; ".join(
            f"{name} {median(found):.3g} (p = {mannwhitneyu(pruned, found).pvalue:.2f})"
            for name, found in (("unpruned", whole), ("Hyperband at equal steps", peer))
        )
        share = fmean(spent) / fmean(every_step)
        yield Figure(
            f"pruning on `{problem.__name__}`: share of the steps", share, "", None, 0.5, detail
        )


BENCHMARKS = (steps, each_point, pruning)
