"""Makes a temporary run folder of a run that has not ended, from its live log."""

import contextlib
import tempfile
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.location import Location
from ..base.text import as_text, in_natural_order
from ..runtime.tracebacks import encodable
from .file_names import ARTIFACT_FILES, ARTIFACTS, PICTURES
from .live_log import LiveReader, Row
from .manifest import FORMAT_VERSION, Manifest, parameters_of, write_manifest
from .parquet import POINT, write_table
from .results import Results
from .states import FINISHED, RunState
from .status import Progress, in_words

_MOST_PICTURES, _PICTURE_BYTES = 300, 10**7
_TEXTS = ("state", "error", "traceback", "latest", "function", "log", "name", "path")


class UnfinishedRun:
    """A run that is under way or was stopped, which can be opened again and again as it grows."""

    def __init__(self, out: Location, name: str, most_bytes: float = float("inf")) -> None:
        self.log, self._name = LiveReader(out, name, most_bytes), name
        self._tables: dict[tuple[int, str], pa.Table] = {}

    def open(self, status: Progress) -> Results | None:
        """Return the run so far, or None if it has yet to describe itself."""
        if not self.log.catch_up():
            return None
        scratch = tempfile.TemporaryDirectory(prefix="triptych")
        (folder := Path(scratch.name, self._name)).mkdir()
        about, events = self.log.about, self.log.points
        usual = {"state": "waiting", "error": None, "traceback": None, "latest": None}
        points: list[Row] = [
            {"point": point, **{k: events.get(point, usual).get(k, v) for k, v in usual.items()}}
            | {name.replace(".", "_"): value for name, value in own.items()}
            for point, own in enumerate(parameters_of(about))
        ]
        for row in points if status["state"] == RunState.STOPPED else ():
            row["state"] = row["state"].replace("running", "stopped")
        logs = [
            {"point": point, "function": own.get("function"), "log": own["log"]}
            for point, own in sorted(events.items())
            if own.get("log")
        ]
        tables = {"points": _table(points), "tasks": _table(logs, "function", "log")}
        tables |= self._results(len(points))
        if files := list(self._copy_pictures(folder, len(points))):
            tables[ARTIFACT_FILES] = _table(files)
        listed: dict[str, dict[str, Any]] = {}
        for name, table in tables.items():
            count = write_table(folder / name, table.schema, [table])
            listed[name] = {
                "rows": count,
                "files": {p.name: None for p in (folder / name).iterdir()},
            }
        jobs = {
            name: job | {"tables": [table for table in job["tables"] if table in tables]}
            for name, job in about["jobs"].items()
        }
        fields: Manifest = {
            "format_version": FORMAT_VERSION,
            "state": RunState.RUNNING,
            "created": datetime.now(timezone.utc).isoformat(timespec="microseconds"),
            "tables": listed,
            "jobs": jobs,
            "artifacts": {file["path"]: "" for file in files},
            "points_done": sum(row["state"] in FINISHED for row in points),
            "versions": {},
            "seconds": 0,
            "search": None,
            "precision": None,
            "progress": {
                "state": status["state"],
                "words": in_words(self._name, status),
                "is_thinned": self.log.is_thinned,
            },
        }
        write_manifest(home := Location.parse(str(folder)), about | fields)
        results = Results(home)
        results.scratch = scratch
        return results

    def _results(self, points: int) -> dict[str, pa.Table]:
        for key in self.log.changed:
            self._tables[key] = _table(self._rows(key))
        self.log.changed.clear()
        found = {}
        for name in dict.fromkeys(["results", *(table for _, table in self._tables)]):
            keys = sorted(key for key in self._tables if key[1] == name and key[0] < points)
            parts = [_table([]), *(self._tables[key] for key in keys)]
            try:
                found[name] = pa.concat_tables(parts, promote_options="permissive").combine_chunks()
            except pa.ArrowException:
                found[name] = _table([row for key in keys for row in self._rows(key)])
        return found

    def _rows(self, key: tuple[int, str]) -> list[Row]:
        rows = self.log.curves[key].rows
        return [rows[number] | {"point": key[0]} for number in sorted(rows)]

    def _copy_pictures(self, folder: Path, points: int) -> Iterator[Row]:
        """Copy each point's last few pictures into a run folder, and yield a row for each."""
        listed = {p: self._pictures_of(own) for p, own in self.log.points.items() if p < points}
        listed = {point: own for point, own in sorted(listed.items()) if own}
        share = max(1, _MOST_PICTURES // max(len(listed), 1))
        for point, own in list(listed.items())[:_MOST_PICTURES]:
            for name in sorted(own, key=in_natural_order)[-share:]:
                path, source = f"{ARTIFACTS}/{point}/{name}", self.log.out / own[name]
                with contextlib.suppress(OSError):  # its task has ended meanwhile
                    size = source.system.get_file_info(source.path).size or 0
                    is_inside = source.is_inside(self.log.out) and ".." not in path.split("/")
                    if is_inside and 0 < size <= _PICTURE_BYTES:
                        source.copy_to(Location.parse(str(folder / path)))
                        yield {"point": point, "name": name, "size": size, "path": path}

    def _pictures_of(self, point: Row) -> dict[str, str]:
        """Return the path from `out` of each of a point's pictures, by its name."""
        if not (folder := point.get("folder")):
            return dict(point.get("pictures", {}))
        with contextlib.suppress(OSError):
            names = (self.log.out / folder).files()
            return {name: f"{folder}/{name}" for name in names if name.lower().endswith(PICTURES)}
        return {}


def _table(rows: list[Row], *texts: str) -> pa.Table:
    names = dict.fromkeys(["point", *texts, *(name for row in rows for name in row)])
    columns = {name: _column(name, [row.get(name) for row in rows]) for name in names}
    return pa.table(columns | {"point": columns["point"].cast(POINT.type)})


def _column(name: str, values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    with contextlib.suppress(pa.ArrowException, OverflowError, UnicodeError):
        if not kinds & {list, dict} and (kinds or name not in _TEXTS):
            return pa.array(values)
    texts = (v if v is None else encodable(as_text(v)) for v in values)
    return pa.array(texts, pa.string())
