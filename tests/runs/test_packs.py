"""`triptych pack`, and reruns of studies and packs."""

import json
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.support import command, function, write

pytestmark = pytest.mark.slow
SECRET = "hf_9sKd83Jd0aLq72Mx"
STEPS = """
import pathlib, time
import pandas as pd, triptych

def make(rng, out: triptych.Folder, n=1):
    (out / "model.txt").write_text(str(n))
    return {"x": n * int(open("data/scale.txt").read()) + rng.random()}

def draw(made: pd.DataFrame, models: pathlib.Path, out: triptych.Folder):
    text = f"%PDF-1.4\\n/CreationDate (D:{time.time_ns()})\\n{made.x.sum()}"
    (out / "figure.pdf").write_text(text)
    return len(list(models.iterdir()))
"""
STUDY = """
steps:
  make: {job: "steps.py:make", job.n: [1, 2]}
  draw: {job: "steps.py:draw", job.made: make, job.models: make}
"""


def test_a_packed_study_reruns_as_another_user_in_an_empty_folder():
    write("project/steps.py", STEPS), write("project/data/scale.txt", "3")
    write("project/experiment/s.yaml", STUDY)
    assert command("run", "experiment=s", "--config-dir", ".", cwd="project").returncode == 0
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        assert "1 further file" in command("pack", "s", "-o", f"{home}/s.zip", cwd="project").stdout
        shutil.rmtree("project")
        (empty := Path(home, "empty")).mkdir()
        other = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        environment = {"HOME": home, "PATH": os.defpath}
        done = command("rerun", "../s.zip", cwd=empty, env=environment, **other)
        assert "The study s is reproduced, in all 2 steps" in done.stdout, done.stderr
        assert "only in the dates" in done.stdout and not any(empty.iterdir())


def test_a_pack_lists_what_it_lacks_and_a_rerun_says_what_is_missing(cli, sweep):
    files = {".env": f"TOKEN={SECRET}", "notes.txt": f"see {SECRET}", "big.txt": "x" * 1_100_000}
    for name, text in (files | {"edited.txt": "a", "fine.txt": "b"}).items():
        write(name, text)
    names = [*files, "edited.txt", "fine.txt"]
    body = f"for name in {names}:\n    with suppress(OSError): open(name).read()"
    sweep(function(f"{body}\nreturn 1", "from contextlib import suppress"), "name=r")
    write("edited.txt", "c")
    assert cli("pack", "r", "--max-mb", "1").status == 0
    with zipfile.ZipFile("r.zip") as archive:
        contents = json.loads(archive.read("triptych-pack.json"))
        assert not any(SECRET.encode() in archive.read(name) for name in archive.namelist())
    assert contents["files"] == ["fine.txt"] and contents["left_out"].keys() == {
        *files,
        "edited.txt",
    }
    Path("big.txt").unlink()
    for name in ("r", "r.zip"):
        said = command("rerun", name).stdout
        assert "big.txt is missing" in said and "are the same" not in said
    write("bad.zip", "words")
    assert "is damaged" in cli("rerun", "bad.zip").err
