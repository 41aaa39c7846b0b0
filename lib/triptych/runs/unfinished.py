"""Keeps the rows of a run that has not ended, in `out/.running/.NAME`.

The driver adds a small file of JSON now and then. A reader makes a temporary run folder of them.
"""

import contextlib
import json
import re
import tempfile
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.location import Location
from ..base.text import as_text
from .file_names import RUNNING
from .manifest import FORMAT_VERSION, Manifest, parameters_of, write_manifest
from .parquet import POINT, write_table
from .states import RunState

Entry = tuple[int, str, int, list[dict[str, Any]]]
"""A point, its state, the number of the first of these rows, and the rows."""
_ABOUT = "about.json"
_OWN = re.compile(r"\d{8}\.json|about\.json")


class LiveFolder:
    """The folder of an unfinished run's rows, which its driver writes and anyone can read."""

    def __init__(self, out: Location, name: str) -> None:
        self._folder = out / RUNNING / f".{name}"
        self._count = 0

    def describe(self, about: Manifest) -> None:
        """Write the fields of the run's manifest that are known so far, such as its config."""
        (self._folder / _ABOUT).write(json.dumps(about).encode())

    def add(self, entries: Iterable[Entry]) -> None:
        """Write points' states and new rows, as the next numbered file."""
        self._count += 1
        (self._folder / f"{self._count:08}.json").write(json.dumps([*entries]).encode())

    def clear(self) -> None:
        """Delete the rows, the description and the folder, as far as that is possible."""
        with contextlib.suppress(OSError):
            for name in filter(_OWN.fullmatch, self._folder.files()):
                (self._folder / name).delete_file()
            if self._folder.is_local:
                Path(self._folder.path).rmdir()

    def as_run(self) -> tempfile.TemporaryDirectory[str] | None:
        """Return a temporary folder that holds the run so far, under its name.

        Return None if it has no rows yet.
        """
        rows: dict[int, list[dict[str, Any]]] = {}
        states: dict[int, str] = {}
        try:
            for name in sorted(filter(_OWN.fullmatch, self._folder.files()))[:-1]:
                for point, state, start, own in json.loads((self._folder / name).read()):
                    rows.setdefault(point, [])[start:] = own
                    states[point] = state
            about = json.loads((self._folder / _ABOUT).read())
        except OSError:
            return None
        scratch = tempfile.TemporaryDirectory(prefix="triptych")
        Path(scratch.name, about["name"]).mkdir()
        _write_run(Path(scratch.name, about["name"]), about, rows, states)
        return scratch


def _write_run(
    folder: Path, about: Manifest, rows: dict[int, list[dict[str, Any]]], states: dict[int, str]
) -> None:
    points = [
        {"point": point, "state": states.get(point, "waiting"), "error": None}
        | {name.replace(".", "_"): value for name, value in own.items()}
        for point, own in enumerate(parameters_of(about))
    ]
    results = [{"point": point, **row} for point in sorted(rows) for row in rows[point]]
    tables: dict[str, dict[str, Any]] = {}
    for name, own in {"points": points, "results": results}.items():
        names = dict.fromkeys(["point", *(column for row in own for column in row)])
        table = pa.table({column: _column([row.get(column) for row in own]) for column in names})
        table = table.set_column(0, POINT, table["point"].cast(POINT.type))
        count = write_table(folder / name, table.schema, [table])
        tables[name] = {"rows": count, "files": {p.name: None for p in (folder / name).iterdir()}}
    now = datetime.now(timezone.utc).isoformat(timespec="microseconds")
    fields: Manifest = {"format_version": FORMAT_VERSION, "state": RunState.RUNNING, "created": now}
    done = sum(state == "done" for state in states.values())
    more: Manifest = {
        "tables": tables,
        "points_done": done,
        "versions": {},
        "seconds": 0,
        "search": None,
    }
    write_manifest(Location.parse(str(folder)), fields | about | more)


def _column(values: list[Any]) -> pa.Array:
    with contextlib.suppress(pa.ArrowException, OverflowError):
        if not any(isinstance(value, list | dict) for value in values):
            return pa.array(values)
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())
