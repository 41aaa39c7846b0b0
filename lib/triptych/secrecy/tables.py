"""Takes secrets out of a table's text as it is written."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .vault import Vault, mapped


def without_secrets(pieces: Iterable[Any], schema: pa.Schema, vault: Vault) -> Iterator[Any]:
    """Yield each piece of a table, with markers in place of the vault's distinctive secrets.

    `pieces` are Arrow tables, or hold whole Parquet files in `.data`. A piece that is changed
    comes back as an Arrow table, and its column is noted in `vault.altered`.
    """
    texts = [f.name for f in schema if "string" in str(f.type) or "binary" in str(f.type)]
    needles = [value.encode(errors="ignore") for value in vault.distinctive]
    for piece in pieces:
        if texts and needles:
            is_a_file = not isinstance(piece, pa.Table)
            table = pq.ParquetFile(pa.BufferReader(piece.data)).read() if is_a_file else piece
            for name in (name for name in texts if _holds_any(table[name], needles)):
                piece = table = with_column_changed(table, name, vault.scrub_distinctive)
                vault.altered[f"the column {name}"] = None
        yield piece


def with_column_changed(table: pa.Table, name: str, change: Callable[[str], str]) -> pa.Table:
    """Return the table with `change` applied to every text in one column, at any depth."""
    if (column := table[name]).null_count == len(column):
        return table
    changed = pa.array(mapped(column.to_pylist(), change), column.type)
    return table.set_column(table.column_names.index(name), table.field(name), changed)


def _holds_any(column: pa.ChunkedArray, needles: list[bytes]) -> bool:
    buffers = (buffer for chunk in column.chunks for buffer in chunk.buffers() if buffer)
    return any(needle in data for data in map(bytes, buffers) for needle in needles)
