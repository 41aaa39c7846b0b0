"""Writes a query's result as CSV, JSON or Parquet, a batch at a time."""

import csv
import io
import json
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..base.text import guard_cell

Batches = Iterator[pa.RecordBatch]


def write(batches: Batches, file: IO[bytes], suffix: str) -> None:
    """Write batches as Parquet or JSON if the suffix says so, and otherwise as CSV.

    The first batch gives only the schema, and its rows are not written.
    """
    if suffix == ".parquet":
        _write_parquet(batches, file)
        return
    text = io.TextIOWrapper(file, "utf-8", newline="")
    (write_json if suffix == ".json" else write_csv)(batches, text)
    text.detach()


def write_csv(batches: Batches, file: IO[str]) -> None:
    """Write batches as CSV, guarding text that a spreadsheet would run as a formula.

    The first batch gives only the header.
    """
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(guard_cell, next(batches).schema.names))
    for batch in batches:
        columns = [map(_csv_value, _values(column)) for column in batch.columns]
        writer.writerows(zip(*columns, strict=True))


def write_json(batches: Batches, file: IO[str]) -> None:
    """Write all batches but the first as a JSON array, with one row's object on each line."""
    next(batches)
    separator = "\n"
    file.write("[")
    for batch in batches:
        for row in rows_of(batch):
            file.write(separator + json.dumps(json_value(row), ensure_ascii=False, default=str))
            separator = ",\n"
    file.write("\n]\n")


def rows_of(batch: pa.RecordBatch | pa.Table) -> list[dict[str, Any]]:
    """Return a batch's rows as dicts of Python values."""
    columns = zip(*map(_values, batch.columns), strict=True)
    return [dict(zip(batch.schema.names, row, strict=True)) for row in columns]


def _values(column: Any) -> list[Any]:
    """Return a column as Python values.

    If Python has no room for one of its dates, like 'infinity', they are text as DuckDB writes it.
    """
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):
        from .duckdb_connection import connect

        with connect(may_read_files=False) as connection:
            connection.register("one", pa.table({"value": column}))
            return [text for (text,) in connection.sql("select value::text from one").fetchall()]


def _write_parquet(batches: Batches, file: IO[bytes]) -> None:
    with pq.ParquetWriter(
        file, next(batches).schema, compression="zstd", data_page_version="1.0"
    ) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _csv_value(value: Any) -> Any:
    return guard_cell(value) if isinstance(value, str) else value


def json_value(value: Any) -> Any:
    """Return a value that JSON can hold: decimals become numbers, and NaN and infinity None."""
    if isinstance(value, dict):
        return {name: json_value(item) for name, item in value.items()}
    if isinstance(value, list):
        return [json_value(item) for item in value]
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
