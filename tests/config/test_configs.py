from pathlib import Path

import pytest
import yaml

from tests.support import PROBE, rows
from triptych.api import prepare
from triptych.config.config_folders import Catalogue


def values(key, *overrides, config_dir=None):
    return [point.parameters.get(key) for point in prepare(overrides, True, config_dir).points]


def experiment(text, encoding="utf-8"):
    Path("mine/experiment").mkdir(parents=True, exist_ok=True)
    Path("mine/experiment/e.yaml").write_bytes(text.encode(encoding))


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("job.soups=1e6", [10**6]),
        ("job.soups=1,2", [1, 2]),
        ("job.soups=choice(3,4)", [3, 4]),
        ("job.soups=range(1,8,3)", [1, 4, 7]),
        ("+job.soups=2", [2]),
        ("job.soups=${job.steps}", [200]),
        ("job.density=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("job.rule=3D4,5/5", ["3D4,5/5"]),
        ("job.rule=0555", ["0555"]),
        ("job.rule=4555,5766", ["4555", "5766"]),
        ("job.rule='3D4,5/5',B6/S5", ["3D4,5/5", "B6/S5"]),
        ("job.rule=[4555,5766]", [["4555", "5766"]]),
        ("seed=range(2)", [0, 1]),
    ],
)
def test_overrides(override, expected):
    assert values(override.lstrip("+").split("=")[0], "job=life", override) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("job=grid +job.coutn=1", "Did you mean job.count?"),
        ("job=grid job.rows=5", "Did you mean job.n?"),
        ("job.soups=5", "Add job=NAME"),
        ("job=grid n=5", "Did you mean job.n?"),
        ("job=gird", "Did you mean grid?"),
        ("experiment=grid_size", "Did you mean grid_sizes?"),
        ("job=grid job.n=4,5", "Add -m"),
        ("job=grid job.n=2.5", "job.n=2.5: it must be a whole number"),
        ("job=grid job.method=dol", "Did you mean doll?"),
        ("job=grid job.n=range(5", "cannot read job.n"),
        ("-m job=grid job.n=5,0", "job.n=0"),
        ("-m job=grid job.n=range(1,1000000000)", "limit is 100,000"),
        ("-m job=life seed=range(1000) job.steps=range(1000)", "1,000,000 points"),
        ("job=life job.size=100000", "from 1 to 1,024"),
        ("job=life job.density=nan", "a number"),
        ("job=life job.soups=1e9 job.batch=1", "10,000,000 tasks"),
        ("job=invariants job.attempts=1e9 job.batch=1", "10,000,000 tasks"),
        ("job=life job.soups=1e7 job.batch=1e7 job.series=true", "too large for job.series"),
        ("job=replay", "job.file is required"),
        ("job=replay job.file=none.csv", "no file none.csv"),
        ("job=grid name=../x", "cannot name a run"),
        ("grid", "Write key=value"),
        ("--nonsense", "--help"),
        ("job=grid out=nope://x", "cannot open"),
        ("job=grid --config-dir absent", "not a folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(refusal, words, advice):
    assert advice in refusal(*words.split())
    assert not list(Path().iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "sweeps:\n  - {job: grid, job.p: 3, job.n: 'range(4,6)'}\n",
        "job: {p: 3}\nsweeps:\n  - {job: grid, job.n: [4, 5]}\n",
        "sweeps:\n  - {job: grid, job.p: 3, job.n: 4}\n  - {job: grid, job.p: 3, job.n: 5}\n",
        "# @package _global_\ndefaults:\n  - override /job: grid\njob:\n  p: "
        "3\nhydra:\n  sweeper:\n    params:\n      job.n: 4,5\n",
        "job: grid\njob.p: 3\nsweeps: [{job.n: '4,5'}]\n",
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_sweeps_in_experiment_files(text, newline, encoding):
    experiment(text.replace("\n", newline), encoding)
    points = prepare(["experiment=e"], False, "mine").points
    assert [(point.config.n, point.config.p) for point in points] == [(4, 3), (5, 3)]
    assert values("job.p", "experiment=e", "job.p=6", config_dir="mine") == [6, 6]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("job: life\njob.rule: 0555\n", "line 2: YAML reads 0555 as the octal number 365"),
        ("job:\n\tn: 4\n", "line 2"),
        ("- grid\n", "line 1"),
        ("job: grid\njob.m: 4\n", "no key job.m"),
        ("job: {n: 4}\n", "names no job"),
        ("sweeps: grid\n", "must be a list"),
    ],
)
def test_a_broken_experiment_names_the_place(refusal, text, advice):
    experiment(text)
    assert advice in refusal("experiment=e", "--config-dir", "mine")


@pytest.mark.slow
@pytest.mark.parametrize("name", Catalogue().options("experiment"))
def test_shipped_experiments_are_valid_and_listed(cli, name):
    assert prepare([f"experiment={name}"], False, None).points
    assert name in cli("list").out


def test_an_override_reaches_only_the_jobs_that_have_the_key():
    assert set(values("job.soups", "experiment=tour", "job.soups=3")) == {None, 3}
    assert set(values("job", "experiment=tour", "job=season")) == {"season"}


def test_cfg_prints_the_resolved_config(cli):
    config = yaml.safe_load(cli("run", "job=grid", "job.n=5", "seed=3", "--cfg", "job").out)
    assert (config["job"]["n"], config["job"]["cols"], config["job"]["p"], config["seed"]) == (
        5,
        5,
        4,
        3,
    )


def test_dry_run_says_what_is_stored(cli, run):
    assert "2 points, 0 stored" in cli("run", "-m", *PROBE, "job.salt=1,2", "--dry-run").out
    assert not Path("results").exists()
    run("job=probe", "job.salt=1")
    lines = cli("run", "-m", *PROBE, "job.salt=1,2", "--dry-run").out.splitlines()
    assert [line.split()[-2:] for line in lines[2:4]] == [
        ["job.salt=1", "yes"],
        ["job.salt=2", "no"],
    ]


def test_points_have_typed_columns_that_are_null_for_other_jobs(run):
    first, second = rows(run("job=probe,grid", "job.p=5"), "points")
    assert (first["job_tasks"], first["job_p"], second["job_p"], second["job_count"]) == (
        4,
        None,
        5,
        False,
    )
