"""A table's first rows, fit to show. An array stands as its type and shape, and is never read."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..runs import column_types, query_output
from ..runs.column_notes import notes_of, with_unit
from ..runs.frames import to_pandas
from ..runs.results import Results
from .blocks import Estimate, told_apart

_SHOWN_VALUES = 1000
"""The most values that the cells of a column may hold on average, if it is to be shown."""


def first_rows(run: Results, table: str, points: list[int], top: int) -> tuple[list[Any], int]:
    """Return the first `top` rows of some points, fit to show, and how many rows they have."""
    schema, wanted = run.schema(table), set(points)
    large = _large_columns(run, table) | {f.name for f in schema if column_types.is_tensor(f.type)}
    is_whole = len(wanted) == len(run.parameters)
    rows: list[dict[str, Any]] = []
    for batch in run.reader(table)([name for name in schema.names if name not in large]):
        places = [n for n, point in enumerate(batch["point"].to_pylist()) if point in wanted]
        if places := places[: top - len(rows)]:
            span = batch.slice(places[0], places[-1] + 1 - places[0])
            rows += [row for row in _rows(span) if row["point"] in wanted]
        if len(rows) >= top:
            break
    count = run.manifest["tables"][table]["rows"]
    if not is_whole:
        own = (batch["point"].to_numpy() for batch in run.reader(table)(["point"]))
        count = sum(int(np.isin(each, points).sum()) for each in own)
    stand_ins = {name: f"<{column_types.described(schema.field(name).type)}>" for name in large}
    rows = [{name: stand_ins.get(name) or row[name] for name in schema.names} for row in rows]
    for name in (f.name for f in schema if pa.types.is_floating(f.type)):
        values = told_apart([Estimate(row[name], None) for row in rows])
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    headings = {field.name: with_unit(field.name, field) for field in schema}
    return [{headings[name]: value for name, value in row.items()} for row in rows], count


def _rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    rows = query_output.rows_of(batch)
    for field in (
        f
        for f in batch.schema
        if f.type in (column_types.COMPLEX, column_types.EXACT, column_types.HUGE)
    ):
        for row, value in zip(rows, column_types.as_python(batch[field.name]), strict=True):
            is_long = isinstance(value, int) and value.bit_length() > 400
            row[field.name] = f"about 2^{value.bit_length() - 1}" if is_long else value
    for field in (f for f in batch.schema if notes_of(f).dtype.startswith(("period", "interval"))):
        values = to_pandas(pa.table(batch).select([field.name]))[field.name].dropna()
        for place, value in values.items():
            rows[place][field.name] = str(value)
    return rows


def _large_columns(run: Results, table: str) -> set[str]:
    found = set()
    for file in run.parquet_files(table):
        for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
            for leaf in map(group.column, range(group.num_columns)):
                is_long = leaf.num_values > _SHOWN_VALUES * group.num_rows
                if is_long or leaf.total_uncompressed_size > 10**6 * group.num_rows:
                    found.add(leaf.path_in_schema.partition(".list.")[0])
    return found.intersection(run.schema(table).names)
