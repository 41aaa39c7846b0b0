import shutil
from pathlib import Path

import pytest

import triptych
from tests.support import rows

STORED = Path(__file__).with_name("format_1")
FACTS = {
    "grid": ("grid_optima", "min_white", 7),
    "life": ("life_runs", "rule", "3D5..7/6"),
    "invariants": ("life_objects", "kind", "still"),
    "season": ("season_players", "games", 2),
    "replay": ("replay_players", "spicy_index", 1100),
}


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
        "load",
        "Results",
        "Job",
        "key",
        "InputFile",
        "Run",
        "TriptychError",
        "InputError",
        "RunError",
    }
    assert set(triptych.__all__) == names | {"__version__"}
    assert all(callable(getattr(triptych, name)) for name in names)
