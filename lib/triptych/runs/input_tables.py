"""Reads a finished run's table as another job's input: `RUN:TABLE`, or the table's folder."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..base.errors import InputError, amount_of_memory, suggest
from ..base.location import Location
from .file_names import MANIFEST
from .lookup import load, runs_in
from .manifest import changed_files, read_manifest
from .results import Results
from .states import RunState

_MOST_SUGGESTED = 10_000


class Source(NamedTuple):
    """The run and table that an input came from, with the checksums of the table's files."""

    run: str
    table: str
    version: int
    identity: str
    created: str
    files: dict[str, str | None]

    @classmethod
    def of(cls, run: Results, table: str) -> "Source":
        """Describe one table of a run, from the run's manifest."""
        about = run.manifest
        files = about["tables"][table]["files"]
        return cls(run.path, table, run.version, about["identity"], about["created"], files)


def table_named(name: str, out: str, usual: str | None = None) -> tuple[Results, str] | None:
    """Return the run and the table that a name stands for, or None if it is of no such form.

    A run's own name stands for its `usual` table.
    """
    run, _, table = name.rpartition(":")
    if os.path.isfile(name):  # noqa: PTH113
        return None
    if run and table.isidentifier():
        results = load(run, out)
    elif (folder := Location.parse(name)).name and (folder.parent / MANIFEST).exists():
        results, table = Results(folder.parent), folder.name
    elif usual and (found := _run_named(name, out)):
        results, table = found[0], usual
    else:
        return None
    if table not in results:
        raise InputError(f"{results.name} has no table {table}. {suggest(table, results)}")
    return results, table


def table_holding(value: str, out: str, columns: Sequence[str]) -> tuple[Results, str]:
    """Return the oldest complete run and its table that have a word in one of the `TABLE.COLUMN`s.

    The oldest is taken so that the answer stays the same as more runs are made.
    """
    searched = []
    for folder, manifest in runs_in(Location.parse(out)):
        for table, column in (own.split(".") for own in columns):
            if manifest["state"] == RunState.COMPLETE and table in (run := Results(folder)):
                values = run[table].to_table([column])[column]
                if values.index(value).as_py() >= 0:
                    return run, table
                searched.append(values[:_MOST_SUGGESTED])
    known = {word for values in searched for word in values.drop_null().to_pylist()}
    advice = suggest(value, known) if known else ""
    raise InputError(
        f"there is no file or run {value}, and no run in {out} has found it. {advice}".strip()
    )


def _run_named(name: str, out: str) -> list[Results]:
    with contextlib.suppress(InputError):
        return [load(name, out)]
    return []


def table_as_parquet(run: Results, table: str, most_bytes: int) -> bytes:
    """Return a table as the bytes of one Parquet file, with each row's parameters joined.

    Raise InputError if the run is not complete, or the files are altered or exceed `most_bytes`.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    if run.manifest["state"] != RunState.COMPLETE:
        raise InputError(f"{run.name} is {run.manifest['state']}. Finish it first.")
    if changed := changed_files(run.location, run.manifest, (table, "points")):
        path = run.location / changed[0]
        raise InputError(f"{path} is not what its run wrote. Run that again.")
    if (size := sum((run.location / table).files().values())) > most_bytes:
        raise InputError(
            f"{table} of {run.name} holds {amount_of_memory(size)}, and the limit is "
            f"{amount_of_memory(most_bytes)}. Write a part of it with `triptych query -o`."
        )
    sink = pa.BufferOutputStream()
    pq.write_table(run.joined(table), sink, compression="zstd")
    return bytes(sink.getvalue())


def changed_sources(run: Results) -> Iterator[str]:
    """Yield a phrase for each table that a run took as an input, and that has changed since."""
    for source in (run.manifest.get("sources") or {}).values():
        with contextlib.suppress(InputError, OSError):
            now = read_manifest(Location.parse(source["run"]))["tables"].get(source["table"], {})
            if now.get("files") != source["files"]:
                yield f"its input, {source['table']} of {source['run']}, has changed since"
