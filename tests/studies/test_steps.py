"""A study's steps: what each is given, and what an edit computes again."""

from pathlib import Path

import pytest

import triptych
from tests.support import command, rows, values, write
from triptych.config import hydra_compose
from triptych.config.config_folders import Catalogue
from triptych.config.group_files import compose

CODE = """
from pathlib import Path
import triptych

def prepare(out: triptych.Folder, rows: int = 4):
    (out / "notes.txt").write_text("ten")
    return [{"x": x} for x in range(rows)]

def train(data: triptych.InputFile, out: triptych.Folder, rate: int = 1):
    assert data.table().column_names == ["x"] and rate > 0
    (out / "model.txt").write_text(str(rate))
    return {"score": rate * sum(data.table()["x"].to_pylist())}

def total(trials: triptych.InputFile):
    table = trials.table()
    return {"sum": sum(table["score"].to_pylist()), "columns": " ".join(table.column_names)}

def check(model: Path, rate: int = 0):
    return {"read": int(model.read_text()), "rate": rate}

def read(file: Path):
    return file.read_text()
"""
STEPS = """steps:
  table: {job: "study.py:total", job.trials: train}
  prepare: {job: "study.py:prepare"}
  train: {job: "study.py:train", job.data: prepare, job.rate: "1,10"}
"""
STUDY = "run", "experiment=study", "--config-dir", "mine", "name=s", "executor=local"


def study(steps=STEPS, code=CODE):
    write("mine/experiment/study.yaml", steps)
    write("study.py", code)


def created():
    return {p.name: triptych.load(p).manifest["created"] for p in Path("results").glob("s-*")}


@pytest.fixture
def again(cli):
    """Gives the steps that were computed."""

    def call(*words, status=0):
        before, done = created(), cli(*STUDY, "report=false", *words)
        assert done.status == status, done.err
        return sorted(name[2:] for name, at in created().items() if before.get(name) != at)

    return call


def test_steps_run_in_the_order_of_their_needs_and_take_plain_tables(cli):
    study()
    assert cli(*STUDY).status == 0
    results = triptych.load("latest")
    assert [row["step"] for row in rows(results, "steps")] == ["prepare", "train", "table"]
    assert rows(results.step("table"), "results") == [
        {"point": 0, "sum": 66, "columns": "job_rate score"}
    ]
    assert 'href="../s-train/report.html"' in Path("results/s/report.html").read_text()
    for words in (["show"], ["verify"], ["list"], ["history"], ["query", "s", "from steps"]):
        assert cli(*words).status == 0
    assert "Name the run of one step" in cli("debug", "s").err
    assert "is reproduced" in cli("rerun", "s-table").out


def test_an_edit_computes_its_step_and_those_whose_input_it_changes(again, cli):
    study()
    assert (again(), again()) == (["prepare", "table", "train"], [])
    code = CODE + "# A comment.\n"
    for old, new, steps in [
        ("", "", []),
        ('"sum": sum(', '"sum": 1 + sum(', ["table"]),
        ("in range(rows)", "in [*range(rows)]", ["prepare"]),
        ("rate * sum", "2 * rate * sum", ["table", "train"]),
        ("range(rows)", "range(rows + 1)", ["prepare", "table", "train"]),
    ]:
        study(code=(code := code.replace(old, new)))
        plan = cli(*STUDY, "--dry-run").out
        assert plan.count("left alone") <= 3 - len(steps) and ("study.py" in plan) == bool(steps)
        assert again() == steps
    assert values("sum", "s-table") == [221]
    assert again("steps.train.job.rate=1,10,100") == ["table", "train"]


def test_the_summary_counts_the_tasks_that_a_step_took_from_the_store(cli):
    study()
    assert cli(*STUDY, "report=false").status == 0
    lines = cli(*STUDY, "report=false", "steps.train.job.rate=1,10,100").out.splitlines()
    said = [line.split("  ")[-1].strip() for line in map(str.strip, lines) if " s-" in line]
    assert said == ["left alone", "1 computed, 2 reused", "computed"]


def test_each_runs_for_every_point_with_its_files_and_keys(again):
    more = '  check: {job: "study.py:check", each: train, job.model: train/model.txt}\n'
    study(STEPS + more + '  read: {job: "study.py:read", job.file: prepare/notes.txt}\n')
    again()
    assert values("read", "s-check") == values("rate", "s-check") == [1, 10]
    assert values("value", "s-read") == ["ten"]
    study(STEPS + more, CODE.replace("str(rate)", "str(rate + 1)"))
    assert again() == ["check", "train"] and values("read", "s-check") == [2, 11]


def test_a_failed_point_stops_what_needs_it_unless_partial_is_given(again, cli):
    study(STEPS.replace("1,10", "1,0"))
    assert again(status=1) == ["prepare", "train"]
    assert [s["state"] for s in rows(triptych.load("s"), "steps")][1:] == ["failed", "stopped"]
    assert "table" in again("--partial", status=1) and values("sum", "s-table") == [6]
    assert "1 of the 2 points of train did not finish" in cli("show", "s-table").out
    study(STEPS.replace("1,10", "1,2"))
    again()
    assert "did not finish" not in cli("show", "s-table").out
    study(STEPS.replace("1,10", "1,2"), CODE.replace("rate > 0", "rate > 1"))
    assert again(status=1) == ["train"] and "Out of date" in cli("show", "s-table").out
    assert "table" in again("--partial", status=1) and values("sum", "s-table") == [12]


def test_an_inherited_key_is_the_earlier_steps_own_file_or_table(again):
    more = """  check: {job: "study.py:check", each: train, job.model: train/model.txt}
  twice: {job: "study.py:check", each: check}
  retrain: {job: "study.py:train", each: train}
"""
    study(STEPS + more), write("train/model.txt", "999")
    again()
    assert values("read", "s-twice") == [1, 10] and values("score", "s-retrain") == [6, 60]


def test_independent_steps_run_side_by_side(again):
    code = (
        "import os, time\ndef meet(me: str, other: str):\n    open(me, 'w').close()\n"
        "    while not os.path.exists(other): time.sleep(0.01)\n    return 1"
    )
    step = '  {0}: {{job: "study.py:meet", job.me: {0}.flag, job.other: {1}.flag}}\n'
    study("steps:\n" + step.format("a", "b") + step.format("b", "a"), code)
    ignored = "ignore=[a.flag,b.flag]"
    assert again("executor.workers=2", "executor.timeout=60", ignored) == ["a", "b"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("job.data: prepare", "job.data: table", "form a circle"),
        ("job.data: prepare", "job.data: prepar", "Did you mean prepare?"),
        ("job.trials: train", "job.trials: 'train:curves'", "has no table curves"),
        ("job.rate", "job.rat", "step train: there is no key job.rat"),
        ("job.trials: train", "each: trian", "Did you mean train?"),
        ("job.trials: train", "best: train", "train is no search"),
        ("job.trials: train", "seed: 1", "job.trials is required"),
        ('job: "study.py:prepare"', "seed: 1", "names no job"),
        ('"1,10"', '"1,ten"', "job.rate=ten"),
    ],
)
def test_a_faulty_study_is_refused_before_any_work(refusal, old, new, words):
    study(STEPS.replace(old, new))
    assert words in refusal(*STUDY[1:-1]) and not Path("results").exists()


def test_a_study_never_replaces_a_run_that_is_not_its_own(cli):
    study()
    assert cli("run", "job=study.py:prepare", "job.rows=9", "name=s-prepare").status == 0
    status, _, err = cli(*STUDY)
    assert status == 1 and "another config" in err and len(values("x", "s-prepare")) == 9
    assert "is no study" in cli(*STUDY, "name=s-prepare").err


def test_a_search_in_a_study_offers_no_command_that_names_a_step(cli):
    search = 'job.rate: "interval(1,9)", search: {maximize: results.score, trials: 3}'
    study(STEPS.replace('job.rate: "1,10"', search))
    assert cli(*STUDY, "report=false").status == 0
    shown = cli("show", "s-train").out
    assert "`best: train`" in shown and "job.data=prepare" not in shown


def test_a_study_from_python():
    study()
    results = triptych.run(["experiment=study", "report=false"], config_dir="mine")
    assert results.step("table").frame()["sum"].tolist() == [66]


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys", ["job.n=1,2,3", "job.n=2,3 search.minimize=results.value search.trials=4"]
)
def test_debug_stops_where_the_point_fails(keys):
    write("sim.py", "def f(n: int = 1):\n    hidden = n * 21\n    return 1 / (n - 2)")
    assert command("run", "-m", "job=sim.py:f", *keys.split()).returncode == 1
    done = command("debug", input="p hidden\nq\n")
    assert done.returncode == 1 and "42" in done.stdout and "ZeroDivisionError" in done.stderr
    sound = next(row for row in rows(triptych.load("latest"), "points") if not row["error"])
    assert "did not fail" in command("debug", "--point", sound["point"]).stdout


@pytest.mark.parametrize("more", ["", "seed: 3\nname: a\n", "executor: inline\nreport: no\n"])
def test_a_plain_study_is_read_as_hydra_reads_it(more):
    study(more + STEPS)
    catalogue, choice = Catalogue("mine"), {"experiment": "study"}
    files = [catalogue.options("experiment")["study"]]
    assert compose(choice, catalogue) == hydra_compose.compose(choice, files, catalogue.homes[1:])


def test_a_secret_in_a_steps_command_stays_out_of_the_studys_folder(again):
    study('steps:\n  one: {command: "echo y=1"}\n')
    again("steps.one.command=echo y=1 --api-key s3cret-Value-77")
    assert "s3cret-Value" not in Path("results/s/manifest.json").read_text()
