"""A user's job can do whatever a shipped one can."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

import triptych
from tests.support import ROOT, command, result_tables, write

DICE = """
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from triptych.sdk import InputFile, Job, charts, draws
from triptych.sdk.kernels import kernel
from triptych.sdk.pages import render
from triptych.sdk.sheets import read_sheet
from triptych.sdk.views import Answer, Check, Command, Flag, Html, View

Path("imported").touch()

@dataclass
class Config:
    dice: InputFile

@kernel
def roll(seed, number, sides):
    return 1 + draws.below(draws.branch(draws.root(seed), number), sides)

def throw(seed, number, sides):
    return {"sides": sides, "face": roll(seed, number, sides)}

async def plan(cfg, run):
    sheet = read_sheet(cfg.dice.name, cfg.dice.data, {"sides": ("faces",)}, ["sides"])
    sides = sheet.numbers("sides", 1, 100, whole=True)
    async for row in run.stream(throw, [(run.seed, i, int(n)) for i, n in enumerate(sides)]):
        run.emit("throws", row)

def count(call):
    return str(len(call.view().data.rows("from throws"))).encode()

class VIEW(View):
    flags = (Flag("sides", "only dice with 100% of these", int),)
    commands = (Command("tally", "count the dice", count, "a run", "tally.txt"),)

    def details(self, choice):
        yield Answer(f"asked for {choice.sides!r}")

    def charts(self):
        yield charts.chart("Faces", [charts.line("face", [0, 1], [1, 2])], "die", "face")
        here = Path(__file__).parent
        yield Html("Own", render(here / "own.html", text="<b>"), (here / "own.js",))

    def verify(self):
        for row in self.data.rows("from throws"):
            yield Check(row["point"], 1 <= row["face"] <= min(row["sides"], 50), "on the die")

    def export(self, choice):
        return self.as_file(f"select sides from throws where sides = {choice.sides}", choice.suffix)

JOB = Job("dice", Config, {"throws": pa.schema({"sides": pa.int32(), "face": pa.int32()})}, plan)
"""
MINE = "--config-dir", "mine"


@pytest.fixture
def dice(cli):
    write("mine/dice.py", DICE), write("mine/job/dice.yaml", "_target_: dice\n")
    write("mine/own.html", "<i>{{ text }}</i>"), write("mine/own.js", "let own = 1 < 2;")
    write("dice.csv", "Our dice\n\nColour;Faces\nred;6\nblue;20\n")
    assert cli("run", "job=dice", "job.dice=dice.csv", "executor=inline", *MINE).status == 0


def test_a_users_view_has_flags_charts_checks_exports_and_commands(dice, cli):
    assert "asked for 6" in cli("show", "--sides", 6, "latest", *MINE).out
    assert "--sides: 'x' is not a whole number" in cli("show", "--sides", "x", *MINE).err
    assert "--sides N" in cli("show", "--help", *MINE).out
    assert cli("export", "--sides", 20, *MINE).out == "sides\n20\n"
    assert cli("verify", *MINE).out.count("on the die") == 2
    assert cli("tally", *MINE).status == 0 and Path("tally.txt").read_text() == "2"
    page = Path(triptych.load("latest").path, "report.html").read_text()
    assert all(text in page for text in ("<i>&lt;b&gt;</i>", "let own = 1 < 2;", "Faces"))


@pytest.mark.slow
def test_reading_imports_nothing_that_only_the_run_names(dice):
    Path("imported").unlink()
    near = {"env": os.environ | {"PYTHONPATH": str(Path("mine").absolute())}}
    shown, checked = command("show", **near), command("verify", **near)
    assert shown.returncode == 0 and "throws has 2 rows" in shown.stdout
    assert checked.returncode == 1 and "checks that could not be loaded" in checked.stderr
    assert "--config-dir" in shown.stderr and "--config-dir" in checked.stderr
    assert not Path("imported").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit", ["import absent", "del VIEW.verify", "VIEW.verify = lambda _: 1/0"]
)
def test_checks_that_are_lost_or_broken_do_not_pass(dice, cli, edit):
    write("mine/dice.py", f"{DICE}\n{edit}\n")
    status, _, err = cli("verify", *MINE)
    assert status == 1 and "could not" in err and "Traceback" not in err


@pytest.mark.slow
def test_a_copy_of_the_grid_is_as_good_as_the_shipped_one(cli):
    shutil.copytree(ROOT / "jobs/grid", "mine/lattice")
    write("mine/job/lattice.yaml", "_target_: lattice\n")
    seen = {}
    for job in ("grid", "lattice"):
        keys = f"job={job}", "job.n=7", "job.count=true", "name=x", f"out={job}"
        assert cli("run", *keys, "executor=inline", *MINE).status == 0
        outputs = [cli(word, "--out", job, *MINE) for word in ("show", "verify", "report")]
        page = Path(outputs[2].out.strip()).read_text()
        seen[job] = (
            [(each.status, each.out.replace(f"{job}/x", "")) for each in outputs],
            page[page.index('id="answer"') : page.index('data-key="Config"')],
            result_tables(triptych.load("x", job)),
        )
    assert seen["grid"] == seen["lattice"] and "certificate alone" in seen["grid"][0][1][1]
    assert json.loads(Path("lattice/x/manifest.json").read_text())["jobs"]["grid"]["checks"]
    assert cli("verify", "--out", "lattice").status == 1


@pytest.mark.slow
def test_an_installed_package_adds_jobs_and_experiments():
    write("site/casino/__init__.py", ""), write("site/casino/dice.py", DICE)
    write("site/casino/job/dice.yaml", "# Throws dice\n_target_: casino.dice\n")
    write("site/casino/experiment/night.yaml", "# A night out\njob: dice\njob.dice: d.csv\n")
    write("site/casino-1.dist-info/METADATA", "Name: casino\nVersion: 1\n")
    write("site/casino-1.dist-info/entry_points.txt", "[triptych.plugins]\na = casino\nb = gone\n")
    write("d.csv", "sides\n6\n")
    installed = {"env": os.environ | {"PYTHONPATH": str(Path("site").absolute())}}
    listed = command("list", **installed).stdout
    assert re.search("dice +casino +Throws dice", listed) and re.search("night +casino", listed)
    assert command("run", "experiment=night", **installed).returncode == 0
    assert "on the die" in command("verify", **installed).stdout


def test_the_library_names_no_subject():
    words = re.compile(
        r"(?i)\b(rle3|soups?|seasons?|spaceships?|roster|whites|job[=:] ?(grid|life))\b"
    )
    files = [path for path in (ROOT / "lib").rglob("*.*") if "__pycache__" not in path.parts]
    files.remove(ROOT / "lib/triptych/runs/migration.py")  # it maps the jobs' old names
    named = [path for path in files if path.is_file() and words.search(path.read_text())]
    assert len(files) > 50 and not [path for path in named if "egg-info" not in str(path)]
