"""Whole pieces of work on two nodes: leaks, edits, training, a study, and other people's
programs."""

import contextlib
import pickle
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import triptych
from tests.programs.test_launcher import write_app
from tests.runtime.leaks import LEAKS, alone, write_job
from tests.support import (
    ROOT,
    TRIPTYCH,
    command,
    computed,
    end,
    family,
    require,
    rows,
    values,
    wait_for,
    write,
)
from tests.tracking.edits import histories

pytestmark = pytest.mark.slow
TRAINING = """
import os, pickle, time, triptych
from sklearn.datasets import load_diabetes
from sklearn.linear_model import SGDRegressor

def loss(model):
    x, y = load_diabetes(return_X_y=True)
    return float(((model.predict(x) - y) ** 2).mean())

def train(out: triptych.Folder, rate: float, flags: str, seed: int):
    file = out / "model.pickle"
    fresh = SGDRegressor(eta0=rate, learning_rate="constant", random_state=seed), []
    model, losses = pickle.loads(file.read_bytes()) if file.exists() else fresh
    print("resumed at", len(losses))
    while len(losses) < 6:
        model.partial_fit(*load_diabetes(return_X_y=True))
        if len(losses) == 3 and not os.path.exists(f"{flags}/go"):
            open(f"{flags}/{rate}", "w").close(), time.sleep(600)
        losses.append(loss(model))
        file.write_bytes(pickle.dumps((model, losses)))
    return [{"epoch": epoch, "loss": value} for epoch, value in enumerate(losses)]
"""
FIGURE = """
def draw(trials: pandas.DataFrame, out: triptych.Folder):
    marks = "".join(f'<circle r="2" cy="{99 * error}"/>' for error in trials.error)
    (out / "errors.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg">{marks}</svg>')
"""


@pytest.fixture
def on(cluster):
    """A command at the cluster's address, which must end well."""

    def call(name, *words):
        done = command(name, "--address", cluster.url, *words, env=cluster.environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return call


def test_no_kind_of_state_reaches_the_next_point(cluster):
    write_job(names := [name for name in LEAKS if name != "a generator"])
    points = [(1 << bit, n) for bit in range(len(names)) for n in (1, 2)]
    write("points.csv", "kind,n\n" + "\n".join(f"{kind},{n}" for kind, n in points))
    words = "job=leaky.py:f", "points=points.csv", "files=[late.py]"
    done = command("run", *words, f"executor.address={cluster.address}", env=cluster.environment)
    assert done.returncode == 0, done.stderr
    assert values() == alone(points)


def test_after_random_edits_a_run_gives_what_an_empty_store_gives(cluster):
    """The nodes read the data where it is, as from a shared disk, and declare nothing."""
    at = f"executor.address={cluster.address}"
    for _, right in histories(random.Random(4), 4):
        code = re.sub(r'"data/', f'"{Path.cwd()}/data/', Path("sim.py").read_text())
        write("sim.py", code), write("data/script.sh", f"cat {Path.cwd()}/data/child.txt")
        words = "run", "-m", "job=sim.py:f", "job.n=range(5)", "report=false", at
        done = command(*words, env=cluster.environment)
        assert done.returncode == 0, done.stderr
        assert values() == right[:5]


def test_training_is_killed_in_an_epoch_resumed_and_fetched(on, s3):
    write("training.py", TRAINING), Path("flags").mkdir()
    flags = Path("flags").absolute()
    words = "-m", "job=training.py:train", "job.rate=0.001,0.1", f"job.flags={flags}"
    words += f"ignore=[{flags}]", "name=model"
    on("submit", *words, "--detach")
    wait_for(lambda: len(list(flags.iterdir())) == 2)
    on("stop"), write("flags/go", ""), on("submit", *words), on("fetch")
    results, code = triptych.load("model"), {}
    assert [task["log"].split()[2] for task in rows(results, "tasks")] == ["3", "3"]
    best = results.best("loss", "min")
    exec(TRAINING, code)
    model, _ = pickle.loads(results.file(best, "model.pickle").read_bytes())
    assert best == 1 and code["loss"](model) == values("loss", "model")[-1]
    page = Path(results.path, "report.html").read_text()
    assert "loss against epoch" in page and re.search(r"lowest[^<]*rate=0\.1\b", page)
    on("submit", *words, f"out=s3://runs/files?{s3}")
    on("fetch", "--out", "from_s3")
    model, _ = pickle.loads(triptych.load("model", "from_s3").file(1, "model.pickle").read_bytes())
    assert code["loss"](model) == values("loss", "model")[-1]


def test_the_manuals_study_runs_and_an_edit_computes_only_what_it_reaches(on):
    manual = (ROOT / "docs/steps.md").read_text()
    code, steps = re.findall(r"^```(?:python|yaml)\n(.*?)^```", manual, re.M | re.S)
    code += FIGURE
    write("mine/experiment/study.yaml", steps + '  draw: {job: "study.py:draw", job.trials: check}')
    words = "experiment=study", "--config-dir", "mine", "name=s", "report=false"
    for old, new, expected in [
        ("", "", "prepare tune again check table draw"),
        ("rng.random(50)", "rng.random(25 + 25)+0", "prepare"),
        ("range(27)", "range(18)", "tune again check table draw"),
        ("- 3)}", "- 2)}", "check table draw"),
        ('r="2"', 'r="3"', "draw"),
    ]:
        write("study.py", code := code.replace(old, new))
        for out in (on("submit", *words), command("run", *words, "out=here").stdout):
            steps = re.findall(r"^(\w+) +s-.* computed", out, re.M)
            assert {*steps} == {*expected.split()}, out
    on("fetch")
    there, here = (triptych.load("s", out).step("draw") for out in ("results", "here"))
    assert there.file(0, "errors.svg").read_text() == here.file(0, "errors.svg").read_text()


def programs():
    """Each prints x plus the number in `offset.txt`, and waits at x=3 if `hang` exists."""
    write(
        "sim.c",
        "#include <stdio.h>\n#include <stdlib.h>\n"
        "int main(int n, char **w) { int o, x = atoi(w[1]);"
        'fscanf(fopen("offset.txt", "r"), "%d", &o); if (x == 3 && !access("hang", 0)) '
        '{ fclose(fopen("hanging/now", "w")); sleep(600); } printf("value = %d\\n", x + o); }',
    )
    subprocess.run(
        [
            require(shutil.which("cc"), "a C compiler"),
            "-w",
            "-include",
            "unistd.h",
            "-o",
            "sim",
            "sim.c",
        ],
        check=True,
    )
    write(
        "sim.sh",
        "[ $1 = 3 ] && [ -e hang ] && touch hanging/now && sleep 600\n"
        "echo value: $(($1 + $(cat offset.txt)))",
    )
    write(
        "sim.py",
        "import argparse, os, time\np = argparse.ArgumentParser()\n"
        "p.add_argument('--x', type=int)\n"
        "if (x := p.parse_args().x) == 3 and os.path.exists('hang'):\n"
        "    open('hanging/now', 'w'), time.sleep(600)\n"
        "print('value =', x + int(open('offset.txt').read()))",
    )
    return [["./sim", "{x}"], ["sh", "sim.sh", "{x}"], [sys.executable, "sim.py", "--x={x}"]]


def has_stored_the_first():
    """Lists of what was read reach the store earlier, so look for what the point printed."""
    segments = Path("results/.store").glob("calls/*/[!.]*")
    with contextlib.suppress(FileNotFoundError):
        return any(re.search(rb"value\W+11|rate is 1", path.read_bytes()) for path in segments)


def killed_at_the_third(words):
    """The flag has its own folder, as a new file beside a running script may recompute it."""
    write("hang", ""), Path("hanging").mkdir()
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as driver:
        wait_for(lambda: Path("hanging/now").exists() and has_stored_the_first())
        end(family(psutil.Process(driver.pid)))
    Path("hang").unlink(), shutil.rmtree("hanging")


@pytest.mark.parametrize("number", range(3), ids=["C", "shell", "argparse"])
def test_a_program_resumes_follows_an_edit_and_runs_on_the_nodes(on, number):
    words = "-m", "job.x=1,3", f"name=p{number}", "report=false", "--", *programs()[number]
    write("offset.txt", "10"), killed_at_the_third([*TRIPTYCH, "run", *words])
    for offset, tasks in ((10, 1), (20, 2)):
        write("offset.txt", str(offset))
        assert command("run", *words).returncode == 0
        assert (len(computed(triptych.load("latest"))), values()) == (
            tasks,
            [offset + 1, offset + 3],
        )
    on("submit", *words), on("fetch", "--out", "far")
    assert values(out="far") == [21, 23]


def test_a_hydra_app_resumes_and_runs_on_the_nodes(cluster):
    words = *write_app(), "rate=1,3", "hydra.launcher.report=false"
    killed_at_the_third(words)
    subprocess.run(words, check=True)
    assert (len(computed(triptych.load("r"))), values()) == (1, [20, 6])
    far = f"address={cluster.address}", "files=[offset.txt]", "out=far"
    more = [*(f"hydra.launcher.{each}" for each in far), "hydra.sweep.dir=swept"]
    subprocess.run([*words, *more], check=True, env=cluster.environment)
    assert values(out="far") == [20, 6] and Path("swept/1/model.txt").read_text() == "3"


def test_a_declared_folder_is_sent_whole_whatever_its_ignore_files_say(on):
    names = "data/a.txt", "data/venv/b.txt", "data/inner/c.txt", "data/.git/d.txt"
    for name in names:
        write(name, name)
    write("data/.gitignore", "*.txt"), write("data/inner/.rayignore", "*.txt")
    write("sim.py", f"def f(): return [open(name).read() for name in {names}]")
    on("submit", "job=sim.py:f", "files=[data]", "name=whole"), on("fetch")
    assert values(name="whole") == list(names)
