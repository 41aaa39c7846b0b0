"""Writes a table's folder: few files, large row groups, one explicit schema."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..base.errors import RunError
from ..base.thread_pool import overlapping
from .column_types import is_tensor

POINT = pa.field("point", pa.int32())
READS_MISSING_ARRAYS = int(pa.__version__.partition(".")[0]) >= 26
_GROUP_ROWS = 1 << 20
_GROUP_BYTES = 1 << 26
_GROUPS_PER_FILE = 64
_NO_POINT = (-2).to_bytes(4, "little", signed=True)


class Piece(NamedTuple):
    """A whole Parquet file of a table, but for the number in its `point` column.

    That column is an uncompressed dictionary of one value, so the number stands once in each row
    group, and can be written over with no decoding.
    """

    data: bytes | bytearray
    rows: int
    blanks: tuple[int, ...]
    schema: pa.Schema

    def of_point(self, point: int) -> "Piece":
        """Return a copy with the point's number filled in."""
        data = bytearray(self.data)
        for blank in self.blanks:
            data[blank : blank + 4] = point.to_bytes(4, "little")
        return self._replace(data=data)


def encode_piece(table: pa.Table) -> Piece:
    """Encode a table as a Parquet file in memory, with a `point` column to fill in later."""
    sink, whole = pa.BufferOutputStream(), with_point(table, -2)
    others = _leaves(table.schema)
    options = {
        "compression": dict.fromkeys(others, "zstd") | {"point": "none"},
        "write_statistics": others,
    }
    with _writer(sink, whole.schema, **options) as writer:
        writer.write_table(whole, row_group_size=_GROUP_ROWS)
    data = sink.getvalue().to_pybytes()
    groups = pq.read_metadata(pa.BufferReader(data))
    blanks = tuple(
        groups.row_group(number).column(0).data_page_offset - 4
        for number in range(groups.num_row_groups)
    )
    assert all(data[blank : blank + 4] == _NO_POINT for blank in blanks)
    return Piece(data, len(table), blanks, table.schema)


def with_point(table: pa.Table, point: int) -> pa.Table:
    """Return a table with a first column, `point`, that holds this number in every row."""
    return table.add_column(0, POINT, pa.array(np.full(len(table), point, np.int32)))


def write_table(folder: Path, schema: pa.Schema, pieces: Iterable[pa.Table | Piece]) -> int:
    """Write a table's Parquet files into a new folder, and return the number of rows.

    An empty table still gets a file, which carries its schema.
    """
    folder.mkdir()
    paths, rows = (folder / f"part-{number:05}.parquet" for number in count()), 0
    for is_encoded, alike in groupby(pieces, lambda piece: isinstance(piece, Piece)):
        if is_encoded:
            files = zip(alike, paths, strict=False)
            rows += sum(overlapping(lambda file: _write_file(file[1], schema, file[0]), files))
        else:
            for first in (groups := _row_groups(alike)):
                content = chain([first], islice(groups, _GROUPS_PER_FILE - 1))
                rows += _write_file(next(paths), schema, content)
    return rows or _write_file(folder / "part-00000.parquet", schema, iter(()))


def rewrite_table(folder: Path, change: Callable[[pa.Table], pa.Table]) -> int:
    """Pass a table's rows through a function, a row group at a time. Return how many are left."""
    rows = 0
    for path in sorted(folder.iterdir()):
        with pq.ParquetFile(old := path.rename(path.with_suffix(".old"))) as file:
            schema = change(file.schema_arrow.empty_table()).schema
            groups = (change(file.read_row_group(n)) for n in range(file.num_row_groups))
            rows += _write_file(path, schema, filter(len, groups))
        old.unlink()
    return rows


def _write_file(path: Path, schema: pa.Schema, content: Piece | Iterator[pa.Table]) -> int:
    rows = 0
    with path.open("wb") as file:
        if isinstance(content, Piece):
            file.write(content.data)
            rows = content.rows
        else:
            with _writer(file, schema, compression="zstd") as writer:
                for group in content:
                    if not READS_MISSING_ARRAYS:
                        _refuse_missing_arrays(group)
                    writer.write_table(group, row_group_size=len(group))
                    rows += len(group)
        file.flush()
        os.fsync(file.fileno())
    return rows


def _refuse_missing_arrays(table: pa.Table) -> None:
    """Refuse a table that this version of pyarrow would write, and then fail to read."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and (
            is_tensor(column.type) or pa.types.is_fixed_size_list(column.type)
        ):
            raise RunError(
                f"some rows have no array in {name}, which pyarrow {pa.__version__} cannot read "
                "back. Upgrade to pyarrow 26, or return an empty array. The results are stored."
            )


def _writer(file: object, schema: pa.Schema, **options: Any) -> pq.ParquetWriter:
    """Return a Parquet writer that uses only what every reader knows.

    fastparquet misreads delta encoding, and version 2 pages.
    """
    repeating = [f.name for f in schema if f.type == pa.string() or pa.types.is_dictionary(f.type)]
    return pq.ParquetWriter(
        file, schema, data_page_version="1.0", use_dictionary=["point", *repeating], **options
    )


def _leaves(schema: pa.Schema) -> list[str]:
    """Return Parquet's own names for the columns, which differ for nested ones."""
    sink = pa.BufferOutputStream()
    pq.write_metadata(schema, sink)
    return [column.path for column in pq.read_metadata(pa.BufferReader(sink.getvalue())).schema]


def _row_groups(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting, rows, size = [], 0, 0
    for piece in pieces:
        waiting.append(piece)
        rows += len(piece)
        size += piece.get_total_buffer_size()
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pa.concat_tables(waiting).unify_dictionaries()
            waiting, rows, size = [], 0, 0
        elif len(waiting) >= 1024:
            waiting = [pa.concat_tables(waiting).combine_chunks()]
    if rows:
        yield pa.concat_tables(waiting).unify_dictionaries()
