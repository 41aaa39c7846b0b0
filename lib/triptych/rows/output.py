"""Keeps one point's rows, in the order that it emitted them.

A small Arrow table costs a hundred times what a pickled row does, so rows are spooled as they
come, and become columns only when those of many points are read back together.
"""

import io
import pickle
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from ..base.errors import suggest
from ..runs.column_types import column_of
from ..runs.file_names import ARTIFACT_FILES
from ..runs.parquet import POINT, Piece, with_point
from .declared import Columns
from .inferred import PLAIN_TYPES, as_rows
from .spool import Chunk, Spool
from .widening import Kind, fitted

ROWS, ARROW, PARQUET, FILES = "rows", "arrow", "parquet", "files"
_FLUSH_BYTES = 1 << 20
_FLUSH_TABLES = 256
_SLICE_BYTES = 1 << 25
_BATCH_BYTES = 1 << 21
_LZ4 = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_PLAIN_KINDS = {name: Kind(kind) for name, kind in PLAIN_TYPES.items()}

Shape = tuple[tuple[str, Kind], ...]


class Output:
    """One point's rows for every table, which are buffered and then written to the spool."""

    __slots__ = "_columns", "_rows", "_tables", "chunks", "shapes", "spool"

    def __init__(self, spool: Spool, columns: Mapping[str, Columns | None]) -> None:
        self.spool = spool
        self.chunks: list[Chunk] = []
        self.shapes: dict[tuple[str, Shape], None] = {}
        """The columns and types seen in the tables that have no schema."""
        self._columns = columns
        self._rows: dict[str, bytearray] = {}
        self._tables: dict[str, tuple[list[pa.Table], int]] = {}

    def add(self, name: str, rows: Any) -> None:
        """Add rows to a table, checking them against its schema if it has one.

        Raise KeyError if the job has no such table.
        """
        if name not in self._columns:
            raise KeyError(f"the job has no table {name}. {suggest(name, self._columns)}")
        if (columns := self._columns[name]) is None:
            self._add_inferred(name, as_rows(rows))
        elif type(rows) is dict or isinstance(rows, Mapping):
            self._add_dict(name, columns, rows)
        elif isinstance(rows, Piece):
            if rows.schema != columns.schema:
                raise TypeError(f"these rows were encoded with another schema than {name}'s")
            self._write(name)
            self.chunks.append(self.spool.append(name, PARQUET, pickle.dumps(rows, 5)))
        elif hasattr(rows, "__arrow_c_stream__"):
            table = pa.table(rows)
            self._add_dict(name, columns, dict(zip(table.column_names, table.columns, strict=True)))
        else:
            for row in rows:
                self.add_row(name, columns.row(row))

    def add_row(self, name: str, row: Any) -> None:
        """Add one row that is already known to fit its table."""
        if name in self._tables:
            self._write(name)
        waiting = self._rows.get(name) or self._rows.setdefault(name, bytearray())
        waiting += pickle.dumps(row, 5)
        if len(waiting) >= _FLUSH_BYTES:
            self._write(name)

    def add_files(self, files: tuple[Any, ...]) -> None:
        """Record the files that one task left in its folder."""
        self.chunks.append(self.spool.append(ARTIFACT_FILES, FILES, pickle.dumps(files, 5)))

    def files(self) -> Iterator[Any]:
        """Yield, for each task that had a folder, the files that it left there."""
        return (pickle.loads(self.spool.read(each)) for each in self.chunks if each.form == FILES)

    def single_values(self, name: str) -> list[dict[str, Any]]:
        """Return an inferred table's spooled rows, with only their numbers and text.

        A very large chunk of rows is left out.
        """
        rows: list[dict[str, Any]] = []
        for chunk in (c for c in self.chunks if c.table == name and c.length < _SLICE_BYTES // 8):
            data = self.spool.read(chunk)
            if chunk.form == ROWS:
                rows += _unpickled(data)
            else:
                table = pa.ipc.open_stream(data).read_all()
                rows += table.select(
                    [f.name for f in table.schema if _is_single(f.type) and not f.metadata]
                ).to_pylist()
        return rows

    def has_columns(self, name: str) -> bool:
        """Return whether some of a table's rows were spooled as Arrow's columns."""
        return any(chunk.form == ARROW and chunk.table == name for chunk in self.chunks)

    def tables(self, name: str) -> Iterator[pa.Table]:
        """Yield those of a table's rows that were spooled as Arrow's columns."""
        for chunk in self.chunks:
            if chunk.form == ARROW and chunk.table == name:
                yield pa.ipc.open_stream(self.spool.read(chunk)).read_all()

    def flush(self) -> None:
        """Write all buffered rows to the spool."""
        for name in [*self._rows, *self._tables]:
            self._write(name)

    def keep_only(self, name: str) -> None:
        """Discard the rows of every table but this one."""
        self._write(name)
        self._rows, self._tables, self.shapes = {}, {}, {}
        self.chunks = [chunk for chunk in self.chunks if chunk.table == name]

    def without(self, name: str) -> "Output":
        """Return a copy that shares the spooled rows, except for those of this table."""
        copy = Output(self.spool, self._columns)
        copy.chunks, copy.shapes = [each for each in self.chunks if each.table != name], self.shapes
        return copy

    def _add_dict(self, name: str, columns: Columns, given: Mapping[str, Any]) -> None:
        if (length := columns.length(given)) is None:
            self.add_row(name, columns.row(given))
            return
        size = sum(getattr(values, "nbytes", 0) for values in given.values()) + 32 * length
        step = max(1, length * _SLICE_BYTES // max(size, 1))
        for start in range(0, length, step):
            self._add_table(name, columns.table(given, start, min(length, start + step)))

    def _add_inferred(self, name: str, rows: Any) -> None:
        if isinstance(rows, list):
            for row in rows:
                self.shapes[name, tuple((k, _PLAIN_KINDS[type(v)]) for k, v in row.items())] = None
                self.add_row(name, row)
            return
        self.shapes[name, tuple((field.name, Kind.of(field)) for field in rows.schema)] = None
        step = max(1, len(rows) * _SLICE_BYTES // max(rows.nbytes, 1))
        for start in range(0, len(rows), step):
            self._add_table(name, rows.slice(start, step))
            self._write(name)

    def _add_table(self, name: str, table: pa.Table) -> None:
        if name in self._rows:
            self._write(name)
        waiting, size = self._tables.get(name, ([], 0))
        waiting.append(table)
        self._tables[name] = waiting, (size := size + table.get_total_buffer_size())
        if size >= _FLUSH_BYTES or len(waiting) >= _FLUSH_TABLES:
            self._write(name)

    def _write(self, name: str) -> None:
        if rows := self._rows.pop(name, None):
            self.chunks.append(self.spool.append(name, ROWS, rows))
        elif name in self._tables:
            table, sink = pa.concat_tables(self._tables.pop(name)[0]), pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema, options=_LZ4) as writer:
                writer.write_table(table.combine_chunks())
            self.chunks.append(self.spool.append(name, ARROW, sink.getvalue()))


def pieces_of(
    name: str, schema: pa.Schema, outputs: Iterable[tuple[int, Output]]
) -> Iterator[pa.Table | Piece]:
    """Yield one table's rows from many points, in pieces that have the `point` column."""
    rows, points, size = list[Any](), list[int](), 0
    for point, output in outputs:
        for chunk in output.chunks:
            if chunk.table != name or chunk.form == FILES:
                continue
            data = output.spool.read(chunk)
            if chunk.form == ROWS:
                rows += _unpickled(data)
                size += len(data)
                points += [point] * (len(rows) - len(points))
            if rows and (chunk.form != ROWS or size >= _BATCH_BYTES):
                yield _from_rows(rows, points, schema)
                rows, points, size = [], [], 0
            if chunk.form == ARROW:
                yield with_point(fitted(pa.ipc.open_stream(data).read_all(), schema), point)
            elif chunk.form == PARQUET:
                yield pickle.loads(data).of_point(point)
    if rows:
        yield _from_rows(rows, points, schema)


def _unpickled(data: bytes) -> Iterator[Any]:
    file = io.BytesIO(data)
    while file.tell() < len(data):
        yield pickle.load(file)


def _is_single(kind: pa.DataType) -> bool:
    return kind in PLAIN_TYPES.values() or pa.types.is_integer(kind) or kind == pa.float32()


def _from_rows(rows: list[Any], points: list[int], schema: pa.Schema) -> pa.Table:
    if isinstance(rows[0], dict):
        columns: Any = [[row.get(name) for row in rows] for name in schema.names]
    else:
        columns = zip(*rows, strict=True)
    arrays = [column_of(values, kind) for values, kind in zip(columns, schema.types, strict=True)]
    return pa.Table.from_arrays(
        [pa.array(points, POINT.type), *arrays], schema=schema.insert(0, POINT)
    )
