"""Writes a run's tables, and completes its manifest."""

import contextlib
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.errors import RunError
from ..base.fingerprint import fingerprint
from ..base.location import Location
from ..base.overlap import overlapping
from ..base.text import as_text
from ..rows.output import FILES, pieces_of
from ..runs.manifest import FORMAT_VERSION, Manifest, parameters_of, sha256
from ..runs.names import ARTIFACT_FILES, ARTIFACTS
from ..runs.parquet import POINT, write_table
from ..runs.states import FINISHED, PointState, RunState
from ..runtime.facts.code import ModuleFact
from ..runtime.facts.kinds import Fact
from ..runtime.facts.libraries import version_of
from ..runtime.facts.traces import in_order
from ..runtime.tracebacks import encodable
from ..runtime.version import VERSION
from ..secrecy.tables import with_column_changed, without_secrets
from ..secrecy.vault import Vault, mapped
from . import artifacts
from .outcomes import PointResult
from .waves import Waves

TASKS = pa.schema(
    {
        "function": pa.string(),
        "seconds": pa.float64(),
        "host": pa.string(),
        "worker": pa.int64(),
        "cached": pa.bool_(),
        "log": pa.string(),
        "peak_memory": pa.int64(),
    }
)
_COLUMN_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


@dataclass(frozen=True)
class Computed:
    """A run's results, schemas and facts, as the engine hands them over for writing."""

    points: list[PointResult]
    schemas: Mapping[str, pa.Schema]
    facts: Mapping[str, set[Fact]]
    """The facts behind the results, by job."""
    seconds: float
    waves: Waves

    @property
    def state(self) -> RunState:
        """Return the run's state: failed if any point is, else partial if any is, else complete."""
        states = {point.state for point in self.points}
        if PointState.FAILED in states:
            return RunState.FAILED
        return RunState.PARTIAL if PointState.PARTIAL in states else RunState.COMPLETE

    @property
    def points_done(self) -> int:
        """Return how many points are done or were pruned."""
        return sum(point.state in FINISHED for point in self.points)

    @cached_property
    def all_facts(self) -> list[Fact]:
        """Return the facts of all the run's jobs.

        Tasks reach different parts of a module, and here each module has one fact for all.
        """
        others, modules = [], dict[tuple[str, ...], ModuleFact]()
        for fact in in_order(set[Fact]().union(*self.facts.values())):
            if isinstance(fact, ModuleFact):
                same = fact.name, fact.digest, fact.python, fact.place
                modules[same] = modules.get(same, fact).joined_with(fact)
            else:
                others.append(fact)
        return [*modules.values(), *others]


def write_run(
    folder: Path,
    about: Manifest,
    kinds: Mapping[str, set[Any] | None],
    computed: Computed,
    vault: Vault,
    environment: Mapping[str, str],
    store: Location,
) -> Manifest:
    """Write a run's tables and its tasks' files into a folder, and return its manifest.

    `about` is the config's part of the manifest, and `kinds` has each key's declared types.
    """
    outputs = [(index, point.output) for index, point in enumerate(computed.points)]
    rows = {"points": 0}
    for name, schema in computed.schemas.items():
        try:
            pieces = without_secrets(pieces_of(name, schema, outputs), schema, vault)
            rows[name] = write_table(folder / name, schema.insert(0, POINT), pieces)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise RunError(
                f"the rows of {name} do not fit one Parquet table ({error}). "
                "Give each column one type. What was computed is stored."
            ) from None
    for name, table in computed.waves.tables.items():
        rows[name] = write_table(folder / name, table.schema, [table])
    files = []
    if any(chunk.form == FILES for _, output in outputs for chunk in output.chunks):
        if found := rows.keys() & {ARTIFACTS, ARTIFACT_FILES}:
            name = min(found)
            raise RunError(
                f"a job whose tasks take a Folder cannot have a table {name}. Rename it."
            )
        files = artifacts.write_artifacts(folder, outputs, store, vault)
        listed = pa.Table.from_pylist(files, artifacts.SCHEMA)
        rows[ARTIFACT_FILES] = write_table(folder / ARTIFACT_FILES, listed.schema, [listed])
    facts = [fact.as_json() for fact in computed.all_facts]
    facts = mapped(facts, vault.scrub_distinctive) if vault.distinctive else facts
    about["search"] = mapped(about["search"], vault.scrub_distinctive)
    # A library or a program may print a variable that the job's own code never read.
    vault.learn_from_environment(environment)
    tasks = (
        with_column_changed(t, "log", vault.scrub_log) for t in pieces_of("tasks", TASKS, outputs)
    )
    rows["tasks"] = write_table(folder / "tasks", TASKS.insert(0, POINT), tasks)
    points = _points(about, kinds, computed.points)
    for column in ("error", "traceback"):
        points = with_column_changed(points, column, vault.scrub_log)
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
        **computed.waves.findings,
        "tables": {
            name: {"rows": count, "files": _checksums(home / name)} for name, count in rows.items()
        },
        "artifacts": {file["path"]: file["sha256"] for file in files},
        "kept": _kept(computed.points),
        "dependencies": facts,
    }


def _kept(points: list[PointResult]) -> list[dict[str, Any]]:
    """Return each edit that the user vouched for, with the points that were kept across it."""
    by_edit: dict[str, list[int]] = {}
    for index, point in enumerate(points):
        for edit in sorted(point.kept_across):
            by_edit.setdefault(edit, []).append(index)
    return [{"edit": edit, "points": own} for edit, own in by_edit.items()]


def _checksums(table: Location) -> dict[str, str]:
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
        columns[name if spelt in columns else spelt] = _column(values, declared.get(name))
    added = [ended.columns or {} for ended in results]
    for goal in about["search"]["goals"] if about["search"] else ():
        columns[goal] = pa.array([own.get(goal) for own in added], pa.float64())
    if any("trial" in own for own in added):
        columns["trial"] = pa.array([own.get("trial") for own in added], pa.int64())
        columns["confirms"] = pa.array([own.get("confirms", False) for own in added])
    columns["traceback"] = pa.array([ended.traceback for ended in results], pa.string())
    return pa.table(columns)


def _column(values: list[Any], kinds: set[Any] | None) -> pa.Array:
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
