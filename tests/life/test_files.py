from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import public_data, rows
from triptych import InputError
from triptych.jobs.life.automaton.patterns import read_pattern
from triptych.jobs.life.automaton.vox import read_vox, write_vox


def populations(run, file):
    results = run("job=life", f"job.pattern={file}", "job.steps=4", "job.series=true")
    return [row["population"] for row in rows(results, "life_series")]


@pytest.mark.parametrize("name", ["flat.cells", "flat.vox"])
def test_other_programs_files_run_as_their_clean_twin(run, name):
    found = populations(run, public_data(f"cases/{name}"))
    assert found == populations(run, public_data("cases/clean/flat.txt")) and found[::4] == [8, 18]


def test_plaintext_has_short_and_empty_rows():
    cells = read_pattern("a.cells", "!Name: x\r\n!\r\n.O\r\n\r\nO.*\r\n").cells
    assert cells.tolist() == [[0, 2, 0], [1, 0, 0], [2, 2, 0]]
    with pytest.raises(InputError, match="line 2: 'x' is no cell"):
        read_pattern("a.cells", "!\n.OxO")


def test_a_damaged_vox_is_refused():
    whole = write_vox(np.array([[1, 2, 3], [4, 2, 3]]))
    assert read_vox("a", whole).tolist() == [[0, 0, 0], [3, 0, 0]]
    for data in (*(whole[:end] for end in range(len(whole))), whole + whole[20:]):
        with pytest.raises(InputError):
            read_vox("a", data)


@pytest.mark.slow
def test_export_goes_by_the_suffix(run, cli):
    name = run("job=life", "job.rule=4555", "job.soups=1").name
    for file in ("a", "a.rle", "a.txt", "a.vox", "a.PNG", "a.gif"):
        with_steps = cli("export", name, "--soup", "0", "--steps", "5", "-o", file)
        if file != "a.gif":
            assert "--steps is for a .gif" in with_steps.err and not Path(file).exists()
            assert cli("export", name, "--soup", "0", "-o", file).status == 0
    assert len({Path(file).read_text() for file in ("a", "a.rle", "a.txt")}) == 1
    assert populations(run, "a.vox")[0] == populations(run, "a.rle")[0] == 518
    assert (Image.open("a.PNG").format, Image.open("a.gif").n_frames) == ("PNG", 6)
    assert (np.asarray(Image.open("a.PNG"))[..., 2] > 120).mean() > 0.1
    refused = cli("export", name, "--soup", "0", "-o", "a.jpg")
    assert refused.status == 2 and ".gif" in refused.err and not Path("a.jpg").exists()
    large = run("job=life", "job.size=101", "job.soups=1", "job.steps=0").name
    assert "Golly opens up to 100" in cli("export", large, "--soup", "0", "-o", "b.rle3").err


def test_an_open_worlds_gif_shows_nothing_that_walls_would_change(run, cli):
    keys = ("job.rule=3D/1F", "job.boundary=open", "job.size=4", "job.region=100", "job.soups=1")
    name = run("job=life", *keys).name
    told = cli("export", name, "--soup", "0", "-o", "a.gif")
    assert told.status == 0 and "ends at step 19" in told.err
    assert Image.open("a.gif").n_frames == 20
    assert not cli("export", name, "--soup", "0", "--steps", "19", "-o", "b.gif").err.count("ends")
    assert "has walls" in cli("view", name, "--soup", "0", "-o", "a.html").err


def test_export_says_when_the_run_had_no_such_soup_or_rule(run, cli):
    name = run("job=life", "job.rule=4555", "job.soups=2", "job.keep_final=true").name
    assert "Warning" not in cli("export", name, "--soup", "1", "--rule", "4555").err
    assert "ran soups 0 to 1" in cli("export", name, "--soup", "2").err
    later = run("job=life", "job.rule=4555", "job.soups=2", "job.first_soup=500").name
    assert "Warning" not in cli("export", later, "--soup", "501").err
    assert "ran soups 500 to 501" in cli("export", later, "--soup", "0").err
    assert "did not run 3D5..7/6" in cli("export", name, "--soup", "1", "--rule", "5766").err
    assert "0 under 3D5..7/6" in cli("export", name, "--final", "0", "--rule", "5766").err
