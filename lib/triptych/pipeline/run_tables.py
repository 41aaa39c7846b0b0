"""Writes a run's tables, and completes its manifest."""

import contextlib
import platform
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.errors import RunError
from ..base.fingerprint import fingerprint
from ..base.location import Location
from ..base.text import as_text
from ..base.thread_pool import overlapping
from ..engine.outcomes import Computed, PointResult
from ..rows.output import FILES, pieces_of
from ..runs.file_names import ARTIFACT_FILES, ARTIFACTS, LOGGED
from ..runs.manifest import FORMAT_VERSION, Manifest, parameters_of, sha256
from ..runs.parquet import POINT, write_table
from ..runtime.facts.code import ModuleFact
from ..runtime.facts.libraries import version_of
from ..runtime.tracebacks import encodable
from ..runtime.version import VERSION
from . import artifacts

TASKS = pa.schema(
    {
        "function": pa.string(),
        "seconds": pa.float64(),
        "host": pa.string(),
        "worker": pa.int64(),
        "cached": pa.bool_(),
        "log": pa.string(),
        "peak_memory": pa.int64(),
        "attempts": pa.int32(),
    }
)
_COLUMN_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def write_run(
    folder: Path,
    about: Manifest,
    kinds: Mapping[str, set[Any] | None],
    computed: Computed,
    store: Location,
) -> Manifest:
    """Write a run's tables and its tasks' files into a folder, and return its manifest.

    `about` is the config's part of the manifest, and `kinds` has each key's declared types.
    """
    outputs = [(index, point.output) for index, point in enumerate(computed.points)]
    rows = {"points": 0}
    schemas = {n: own for n, own in computed.schemas.items() if own.names or n != LOGGED}
    for job in about["jobs"].values():
        job["tables"] = [name for name in job["tables"] if name in schemas]
    for name, schema in schemas.items():
        try:
            pieces = pieces_of(name, schema, outputs)
            rows[name] = write_table(folder / name, schema.insert(0, POINT), pieces)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise RunError(
                f"the rows of {name} do not fit one Parquet table ({error}). "
                "Give each column one type. What was computed is stored."
            ) from None
    for name, table in computed.tables.items():
        rows[name] = write_table(folder / name, table.schema, [table])
    files = []
    if any(chunk.form == FILES for _, output in outputs for chunk in output.chunks):
        if found := rows.keys() & {ARTIFACTS, ARTIFACT_FILES}:
            name = min(found)
            raise RunError(
                f"a job whose tasks take a Folder cannot have a table {name}. Rename it."
            )
        files = artifacts.write_artifacts(folder, outputs, store)
        listed = pa.Table.from_pylist(files, artifacts.SCHEMA)
        rows[ARTIFACT_FILES] = write_table(folder / ARTIFACT_FILES, listed.schema, [listed])
    tasks = pieces_of("tasks", TASKS, outputs)
    rows["tasks"] = write_table(folder / "tasks", TASKS.insert(0, POINT), tasks)
    points = _points(about, kinds, computed.points)
    rows["points"] = write_table(folder / "points", points.schema, [points])
    home = Location.parse(str(folder))
    for name, job in about["jobs"].items():
        code = sorted({(f.name, f.digest) for f in computed.facts[name] if type(f) is ModuleFact})
        job["source"] = fingerprint((code, job["typed"] or ""))
    return {
        "format_version": FORMAT_VERSION,
        "state": computed.state.value,
        "points_done": computed.points_done,
        "created": datetime.now(timezone.utc).isoformat(timespec="microseconds"),
        "seconds": round(computed.seconds, 3),
        "versions": _versions(),
        **about,
        **computed.findings,
        "tables": {
            name: {"rows": count, "files": checksums_of(home / name)}
            for name, count in rows.items()
        },
        "artifacts": {file["path"]: file["sha256"] for file in files},
        "kept": _kept(computed.points),
        "dependencies": [fact.as_json() for fact in computed.all_facts],
    }


def _kept(points: list[PointResult]) -> list[dict[str, Any]]:
    """Return each edit that the user vouched for, with the points that were kept across it."""
    by_edit: dict[str, list[int]] = {}
    for index, point in enumerate(points):
        for edit in sorted(point.kept_across):
            by_edit.setdefault(edit, []).append(index)
    return [{"edit": edit, "points": own} for edit, own in by_edit.items()]


def checksums_of(table: Location) -> dict[str, str]:
    """Return the SHA-256 of each file in a table's folder, by its name."""
    names = sorted(table.files())
    return dict(zip(names, overlapping(lambda name: sha256(table / name), names), strict=True))


def _points(
    about: Manifest, declared: Mapping[str, set[Any] | None], results: list[PointResult]
) -> pa.Table:
    columns = {
        "point": pa.array(range(len(results)), POINT.type),
        "state": pa.array([ended.state.value for ended in results]),
        "error": pa.array([ended.error for ended in results], pa.string()),
    }
    parameters = parameters_of(about)
    for name in declared:
        values = [own.get(name) for own in parameters]
        spelt = name.replace(".", "_")
        columns[name if spelt in columns else spelt] = key_column(values, declared.get(name))
    added = [ended.columns or {} for ended in results]
    for goal in about["search"]["goals"] if about["search"] else ():
        columns[goal] = pa.array([own.get(goal) for own in added], pa.float64())
    if any("trial" in own for own in added):
        columns["trial"] = pa.array([own.get("trial") for own in added], pa.int64())
        columns["confirms"] = pa.array([own.get("confirms", False) for own in added])
    columns["traceback"] = pa.array([ended.traceback for ended in results], pa.string())
    return pa.table(columns)


def key_column(values: list[Any], kinds: set[Any] | None) -> pa.Array:
    """Return a key's values as a column: of the one type that they have, or else as text."""
    if kinds is None:
        kinds = set(map(type, values)) - {type(None)}
        kinds = {float} if kinds == {int, float} else kinds
    if len(kinds) == 1 and (kind := _COLUMN_TYPES.get(next(iter(kinds)))):
        with contextlib.suppress(pa.ArrowException, OverflowError):
            return pa.array(values, kind)
    return pa.array([None if v is None else encodable(as_text(v)) for v in values], pa.string())


def _versions() -> dict[str, str]:
    libraries = {name: version_of(name) or "" for name in ("numpy", "numba", "pyarrow", "ray")}
    return {"triptych": VERSION, "python": platform.python_version(), **libraries}
