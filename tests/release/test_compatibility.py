import base64
import pickle
import shlex
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import triptych
from tests.support import result_tables, rows, write
from triptych.api import prepare
from triptych.config import request_file
from triptych.definitions.key_types import PythonObject

STORED = Path(__file__).with_name("format_1")
HISTORY = "match,player,rank\n1,A,1\n1,B,2\n"
FACTS = {
    "grid": ("grid_optima", "min_white", 7),
    "life": ("life_runs", "rule", "3D5..7/6"),
    "invariants": ("life_objects", "kind", "still"),
    "season": ("season_players", "games", 2),
    "replay": ("replay_players", "spicy_index", 1100),
}


@pytest.mark.slow
@pytest.mark.parametrize("job", FACTS)
def test_a_run_in_format_1_opens_whole(cli, job):
    results = triptych.load(shutil.copytree(STORED / job, job))
    table, column, value = FACTS[job]
    assert results.manifest["format_version"] == 1 and rows(results, table)[0][column] == value
    for name, entry in results.manifest["tables"].items():
        assert len(results[name].to_table()) == entry["rows"]
    for words in (["show"], ["verify"], ["report"], ["compare", job], ["query", job]):
        assert cli(*words, job).status == 0


def test_the_public_names():
    names = {
        "run",
        "sweep",
        "load",
        "Results",
        "Job",
        "key",
        "InputFile",
        "Run",
        "Folder",
        "TriptychError",
        "InputError",
        "RunError",
    }
    assert set(triptych.__all__) == names | {"__version__"}
    assert all(callable(getattr(triptych, name)) for name in names)


@pytest.mark.slow
@pytest.mark.parametrize("job", FACTS)
def test_a_released_runs_own_command_runs_again_over_its_folder(cli, job):
    old = triptych.load(shutil.copytree(STORED / job, f"results/{job}"))
    tables, identity = result_tables(old), old.manifest["identity"]
    write("history.csv", HISTORY)
    words = shlex.split(old.manifest["command"])[1:]
    assert prepare(words[1:], False, None).identity == identity
    assert cli(*words).status == 0
    assert triptych.load(job).manifest["identity"] == identity
    assert result_tables(triptych.load(f"{job}@1")) == tables
    today = result_tables(triptych.load(job))
    assert {
        name: today[name].select(table.column_names) for name, table in tables.items()
    } == tables
    assert "complete already" in cli(*words).err


@pytest.mark.slow
def test_an_older_run_says_what_it_cannot_show_and_its_points_are_still_checked(cli):
    shutil.copytree(STORED / "grid", "results/old")
    assert "no checksum for points" in cli("verify", "old").out
    file = "results/old/points/part-00000.parquet"
    table = pq.read_table(file)
    pq.write_table(table.set_column(table.column_names.index("job_n"), "job_n", [[6]]), file)
    assert cli("verify", "old").status == cli("compare", "old", "old").status == 1


def test_a_run_with_no_saved_code_is_not_rerun(cli):
    status, _, err = cli("rerun", STORED / "grid")
    assert status == 2 and "holds no saved code" in err


WITH_SOURCE = {
    run.name: run
    for release in ("a49c8b9", "0fa70f8")
    for run in sorted(Path(__file__).with_name(f"format_1_{release}").iterdir())
}


@pytest.mark.parametrize("name", WITH_SOURCE)
def test_a_run_with_saved_source_opens_whole(cli, name):
    shutil.copytree(WITH_SOURCE[name].parent, "results")
    results = triptych.load(name)
    for table, entry in results.manifest["tables"].items():
        assert len(results[table].to_table()) == entry["rows"]
    for words in (["show"], ["history"], ["query"]):
        assert cli(*words, name).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", [*WITH_SOURCE, "versions@1"])
def test_a_run_with_saved_source_verifies_and_is_reproduced(cli, name):
    shutil.copytree(WITH_SOURCE[name.partition("@")[0]].parent, "results")
    for command in ("verify", "report"):
        status, out, err = cli(command, name)
        assert status == 0, out + err
    if name == "study":  # it is run again by its steps
        return
    status, out, err = cli("rerun", name, "executor=inline")
    if name == "hydra_app":  # Hydra's own record names the folder that it ran in
        assert "differ, in artifact_files." in err and "note.txt" not in out
    else:
        assert status == 0 and "is reproduced" in out, out + err


def test_a_stored_request_may_name_a_class_as_it_was():
    now = PythonObject.of(range(3))
    pickled = pickle.dumps(now, 2).replace(b"key_types\nPythonObject", b"key_types\nGiven")
    fields = request_file._encoded(now, None)["@PythonObject"]
    for stored in ({"@pickle": base64.b64encode(pickled).decode()}, {"@Given": fields}):
        assert request_file._decoded(stored, None).code.load() == range(3)
    assert b"Given" in pickled
