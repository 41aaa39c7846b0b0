"""After an edit: outdated runs say so, checkpoints are kept, and the user can vouch for it."""

import shutil
import sys
from pathlib import Path

import pytest

import triptych
from tests.support import OWN, function, own_job, python, values, write, xs

TRAINS = """import os, sys
file = os.path.join(sys.argv[1], "epoch")
start = int(open(file).read()) if os.path.exists(file) else 0
open(file, "w").write("3")
if os.path.exists("stop"): os._exit(9)
print("start =", start)
"""
RESUMES = """start = int((out / 'epoch').read_text()) if (out / 'epoch').exists() else 0
(out / 'epoch').write_text('3')
if os.path.exists('stop'): os._exit(9)
return start"""


def edit(file, old, new):
    assert old in Path(file).read_text()
    write(file, Path(file).read_text().replace(old, new))


def test_list_show_and_load_name_what_has_changed_since_a_run(cli, sweep, capsys):
    write("d.txt", "1")
    sweep(
        function(
            "return g() + int(open('d.txt').read())", "def g(): return 1\ndef unused(): return 1"
        ),
        "name=x",
    )

    def said():
        triptych.load("x")
        return [
            cli("list", "--state", "complete").out,
            cli("show", "x").out,
            capsys.readouterr().err,
        ]

    edit("sim.py", "def unused(): return 1", "def unused(): return 2  # why")
    assert not any("of date" in text for text in said())
    edit("sim.py", "g(): return 1", "g(): return 2")
    assert all("g in sim.py changed" in text for text in said())
    edit("sim.py", "g(): return 2", "g(): return 1"), write("d.txt", "2")
    assert all("d.txt changed" in text for text in said())


def test_a_run_is_held_against_the_project_that_it_lies_in(cli, sweep, monkeypatch):
    Path("a").mkdir(), monkeypatch.chdir("a")
    sweep(function("return 1"), "name=x"), monkeypatch.chdir(".."), shutil.copytree("a", "b")
    edit("b/sim.py", "return 1", "return 2")
    assert ["of date" in cli("show", f"{name}/results/x").out for name in "ab"] == [False, True]


def test_keep_takes_results_across_an_edit_says_so_and_rerun_checks_it(cli, sweep):
    job = function("return g(n)", "def g(n): return 2 * n")
    sweep(job, "job.n=1,2"), edit("sim.py", "2 * n", "n + n")
    assert "3 points, 2 stored" in cli("run", "-m", job, "job.n=1,2,3", "--keep", "--dry-run").out
    said = cli("run", "-m", job, "job.n=1,2,3", "--keep", "name=x").out
    kept = [{"edit": "g in sim.py changed", "points": [0, 1]}]
    assert triptych.load("x").manifest["kept"] == kept
    for text in (said, Path("results/x/report.html").read_text()):
        assert "2 points (0,1) kept on your word, though g in sim.py changed" in text
    assert "changed no result" in cli("rerun", "x").out
    assert sweep(job, "job.n=1,2,4") == 1 and triptych.load("latest").manifest["kept"] == kept
    edit("sim.py", "n + n", "3 * n")
    assert sweep(job, "job.n=1,2", "--keep") == 0
    assert "may be why the tables differ" in (again := cli("rerun")).out and again.status == 1


def test_a_kept_result_follows_what_the_edit_brought_in_and_never_survives_new_data(sweep):
    write("d.txt", "1"), write("helper.py", "def g(): return 0")
    job = function("return int(open('d.txt').read())")
    sweep(job), function("return int(open('d.txt').read()) + helper.g()", "import helper")
    assert sweep(job, "--keep") == 0 == sweep(job)
    write("helper.py", "def g(): return 10")
    assert (sweep(job), values()) == (1, [11])
    write("d.txt", "2")
    assert (sweep(job, "--keep"), values()) == (1, [12])


def test_keep_takes_results_across_a_new_parameter_only_at_its_default(sweep):
    sweep(function("return n"), "job.n=1,2")
    job = function("return n * scale", parameters="scale: int = 1, n: int = 1")
    assert (sweep(job, "job.n=1,2", "job.scale=1,5", "--keep"), values()) == (2, [1, 5, 2, 10])
    edits = {each["edit"]: each["points"] for each in triptych.load("latest").manifest["kept"]}
    assert edits["f gained the parameter scale"] == [0, 2]


def test_keep_serves_a_script_too():
    script = "import triptych\ndef f(n=1): return {}\ntriptych.sweep(f, report=False, keep=True)"
    python(script.format("n")), python(script.format("n + 1"))
    assert values() == [1] and triptych.load("latest").manifest["kept"][0]["edit"] == "f changed"


@pytest.fixture(params=["function", "command"])
def stopped(request, cli):
    """A task that has saved a checkpoint and died. Gives its words, its file and its column."""
    write("train.py", TRAINS), write("stop", "")
    job = function(RESUMES, "import os, triptych", "out: triptych.Folder")
    is_a_command = request.param == "command"
    words = (
        "ignore=[stop]",
        *(("--", sys.executable, "train.py", "{out}") if is_a_command else (job,)),
    )
    assert cli("run", *words).status == 1
    return (words, "train.py", "start") if is_a_command else (words, "sim.py", "value")


def test_a_new_file_does_not_cost_a_checkpoint(sweep, stopped):
    words, _, column = stopped
    Path("stop").unlink(), write("NOTES.md", ""), sweep(*words)
    assert values(column) == [3]


@pytest.mark.parametrize("then", ["keep", "undo", "clean"])
def test_a_checkpoint_that_an_edit_outdates_is_named_and_kept_until_clean(
    cli, sweep, stopped, then
):
    words, file, column = stopped
    text = Path(file).read_text()
    edit(file, "else 0", "else -1"), edit(file, "3", "4")
    said = cli("run", *words).err
    assert "A checkpoint is not used" in said and f"{file} changed" in said
    Path("stop").unlink()
    if then == "undo":
        write(file, text)
    if then == "clean":
        cli("clean")
    sweep(*["--keep"] * (then != "undo"), *words)
    assert values(column) == [-1 if then == "clean" else 3]
    assert bool(triptych.load("latest").manifest["kept"]) == (then == "keep")


def test_so_is_a_plans(cli, sweep):
    plan = "x = run.restore() or 0\nrun.checkpoint(x + 1, final=True)\nrun.emit('t', {'x': x})"
    own_job(plan=plan), sweep(*OWN), own_job(plan=plan.replace("x + 1", "x + 100"))
    assert "A checkpoint is not used, as plan in own.py changed" in cli("run", *OWN).err
    assert xs() == [0] and sweep(*OWN, "--keep", "name=again") == 0 and xs() == [1]


FIXED_PATHS = """import time
from pathlib import Path
def prepare():
    time.sleep(0.3)
    Path("prepared.txt").write_text("{}")
def use(): return int(Path("prepared.txt").read_text())
"""


@pytest.mark.parametrize("after", ["", ", after: prepare"])
def test_steps_that_talk_through_a_fixed_path_run_in_order(cli, after):
    steps = f"steps:\n  use: {{job: 'sim.py:use'{after}}}\n  prepare: {{job: 'sim.py:prepare'}}"
    write("mine/experiment/study.yaml", steps)
    for value in (111, 222):
        write("sim.py", FIXED_PATHS.format(value))
        status, _, err = cli(
            "run", "experiment=study", "--config-dir", "mine", "name=s", "report=false"
        )
        assert (status, values(name="s-use")) == (0, [value]), err
        assert ("Add `after: prepare`" in err) == (value == 111 and not after)
