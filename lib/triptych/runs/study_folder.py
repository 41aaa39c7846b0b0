"""Writes a study's own folder: a run with no points, whose table `steps` lists its steps' runs."""

from datetime import datetime, timezone
from typing import Any

from ..base.enums import StrEnum
from ..base.errors import InputError
from ..base.location import Location
from .manifest import FORMAT_VERSION, Manifest, changed_files, sha256, version_of, write_manifest
from .publish import check_replaceable, draft_of, existing_manifest
from .states import RunState


class StepState(StrEnum):
    """How a step of a study ended."""

    COMPLETE = "complete"
    PARTIAL = "partial"
    """Some point met its time limit."""
    FAILED = "failed"
    STOPPED = "stopped"
    """It did not run, because a step that it needs did not finish."""


def check_place(folder: Location) -> Manifest | None:
    """Return the manifest of the study in a folder, or None. Refuse any other content."""
    if (previous := existing_manifest(folder)) and "steps" not in previous:
        raise InputError(f"{folder} holds a run that is no study. Choose another name=.")
    return previous


def write_study(folder: Location, command: str, steps: list[dict[str, Any]]) -> None:
    """Write a study's folder, unless it says the same already.

    Each step has its `step`, `run`, `state`, `needs`, `points`, `version`, `created` and `error`.
    """
    previous = check_place(folder)
    altered = changed_files(folder, previous) if previous else []
    if previous and previous["steps"] == steps and not altered:
        return
    if previous:
        check_replaceable(folder, "its steps changed")
    import pyarrow as pa

    from .parquet import POINT, write_table

    states = {step["state"] for step in steps}
    state = RunState.COMPLETE if states == {StepState.COMPLETE} else RunState.PARTIAL
    state = RunState.FAILED if StepState.FAILED in states else state
    texts = [(name, pa.string()) for name in ("job", "state", "error")]
    tables = {
        "steps": pa.Table.from_pylist([{"point": None, **step} for step in steps], _schema()),
        "points": pa.schema([POINT, *texts]).empty_table(),
        "tasks": pa.schema([POINT]).empty_table(),
    }
    with draft_of(folder) as draft:
        home, listed = Location.parse(str(draft)), {}
        for name, table in tables.items():
            rows = write_table(draft / name, table.schema, [table])
            listed[name] = {
                "rows": rows,
                "files": {f: sha256(home / name / f) for f in (home / name).files()},
            }
        manifest: Manifest = {
            "format_version": FORMAT_VERSION,
            "name": folder.name,
            "state": state,
            "identity": "a study",
            "command": command,
            "points_done": 0,
            "seconds": 0,
            "created": datetime.now(timezone.utc).isoformat(timespec="microseconds"),
            "steps": steps,
            "config": {"common": {}, "points": []},
            "jobs": {},
            "inputs": {},
            "versions": {},
            "tables": listed,
            "version": version_of(previous) + bool(altered) if previous else 1,
        }
        write_manifest(home, manifest)


def _schema() -> Any:
    import pyarrow as pa

    kinds = {"point": pa.int32(), "step": pa.string(), "run": pa.string(), "state": pa.string()}
    more = {"needs": pa.list_(pa.string()), "points": pa.int64(), "version": pa.int64()}
    return pa.schema(kinds | more | {"error": pa.string()})
