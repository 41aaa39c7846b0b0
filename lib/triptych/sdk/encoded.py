"""Rows that a task encodes as Parquet where it computes them, so that the driver only copies."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ..rows.declared import Columns
from ..runs.parquet import Piece, encode_piece

_WORTH_A_FILE = 200_000


def encoded(schema: pa.Schema, columns: Mapping[str, Any]) -> Piece | pa.Table:
    """Return a dict of columns made ready for `run.emit`.

    Many rows are encoded as a Parquet file of the table, and fewer stay an Arrow table.
    """
    fitting = Columns(schema)
    length = fitting.length(columns)
    table = fitting.table(columns, 0, 1 if length is None else length)
    return encode_piece(table) if len(table) >= _WORTH_A_FILE else table
