"""A comparison says which run wins."""

import re

import numpy as np
from scipy import stats

import triptych
from tests.support import function, own_job, write
from triptych.analysis.compare import comparison
from triptych.analysis.report import report
from triptych.analysis.view_loader import Views
from triptych.views.blocks import Chart, Estimate

BODY = "return {'loss': rng.random() + shift * (1 + rng.random()) + size}"
STUDY = """
steps:
  first: {job: "sim.py:f", seed: range(4)}
  second: {job: "sim.py:f", job.shift: 1, seed: range(4)}
"""


def noisy():
    return function(BODY, parameters="rng, shift=0.0, size=0")


def test_the_lead_has_a_paired_interval_or_else_welchs(cli, sweep):
    for name, keys in {"a": "job.shift=0", "b": "job.shift=0.1", "c": "seed=range(9,30)"}.items():
        sweep(noisy(), "seed=range(9)", keys, f"name={name}")
    a, b, c = (triptych.load(name).frame().loss for name in "abc")
    margin = np.ptp(stats.ttest_rel(b, a).confidence_interval()) / 2
    lead = f"a is better than b: its loss is lower by {Estimate((b - a).mean(), margin)} ("
    assert cli("compare", "b", "a").out.startswith(lead)
    first = cli("compare", "a", "c").out.splitlines()[0]
    assert "cannot be told apart" in first and "not paired" in first
    assert stats.ttest_ind(a, c, equal_var=False).pvalue > 0.05


def test_shared_rows_come_first_and_a_setting_keeps_its_colour(cli, sweep):
    job = function(
        "for epoch in range(3):\n    yield {'epoch': epoch, 'loss': k + n}", parameters="n=1, k=0"
    )
    sweep(job, "job.n=1,2", "name=a"), sweep(job, "job.n=2,3", "job.k=1", "name=b")
    said = cli("compare", "a", "b").out
    assert said.startswith("a leads b") and re.findall(r"(?m)^n=\d", said) == ["n=2", "n=1", "n=3"]
    page = comparison([triptych.load(name) for name in "ab"], Views())
    chart = next(b for section in page.sections for b in section.blocks if isinstance(b, Chart))
    colours = {trace["name"]: trace["line"]["color"] for trace in chart.figure["data"]}
    assert colours["a: n=2"] == colours["b: n=2"] and len(set(colours.values())) == 3


def test_studies_are_compared_step_by_step(cli):
    noisy(), write("experiment/s.yaml", STUDY)
    words = "run", "experiment=s", "--config-dir", ".", "report=false"
    cli(*words, "name=a"), cli(*words, "name=b", "steps.second.job.shift=2")
    said = cli("compare", "a", "b").out
    assert "first: The results are identical" in said and "second: The results differ" in said
    assert "second: a-second is better than b-second" in said
    assert cli("compare", "a", "a-first").status == 2
    assert "second: Over 4 seeds" in report(triptych.load("a"), Views()).html(is_served=True)
    assert report(triptych.load("a-first"), Views()).back == ("The study a", "../a/report.html")


def test_two_tournaments_are_compared_team_by_team(cli, sweep):
    for name, rating in {"a": 1500, "b": 1900}.items():
        write("teams.csv", f"name,rating\nAsh,{rating}\nBirch,1600\nCedar,1500\nFir,1500\n")
        sweep("job=tournament", "job.entrants=teams.csv", "job.repeats=500", f"name={name}")
    said = cli("compare", "a", "b").out
    assert "Ash differs most in chance to win" in said and re.search(
        r"Birch +[\d.]+% +[\d.]+%", said
    )


def test_warnings_and_time_limits_reach_the_report_and_labels_are_short(cli, sweep):
    own_job(plan="run.warn('Half is missing.'); run.say('Hello.'); run.out_of_time(0)")
    cli("run", "job=own", "--config-dir", "mine", "name=r")
    page = report(triptych.load("r"), Views())
    assert page.sections[0].answers[0] == "Half is missing."
    assert "met job.time_limit" in page.sections[0].answers[1] and "Hello." in page.html(True)
    assert "Half is missing." in page.html(True) and "Caveats</h2>" not in page.html(True)
    sweep(noisy(), "job.shift=interval(0,1)", "sample.points=2")
    assert re.fullmatch(r"shift=0\.\d{4,7}", triptych.load("latest").label(0))


def test_each_problem_has_its_verdict_and_many_verdicts_are_counted(cli):
    job = "return {'loss': rng.random() / 99 + shift * (size - 1.5)}"
    function(job, parameters="rng, shift=0.0, size=0")
    step = "{job: 'sim.py:f', job.size: range(8), seed: range(3), by: job.size}"
    write("experiment/s.yaml", f"steps:\n  fit: {step}")
    words = "run", "experiment=s", "--config-dir", ".", "report=false"
    cli(*words, "name=a"), cli(*words, "name=b", "steps.fit.job.shift=1")
    said = cli("compare", "a", "b").out
    assert "Of 8 results that differ, a-fit is ahead in 6, and b-fit is ahead in 2" in said
    assert "b-fit is better than a-fit: its loss for size=0 is lower by 1.5" in said
    assert "Step fit" in cli("logs", "a").out
