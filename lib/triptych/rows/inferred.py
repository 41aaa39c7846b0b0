"""Makes the rows of a table with no schema, such as from whatever a bare function returns."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..runs import column_types
from .plain_rows import FEW_ROWS, check_names, is_plain
from .records import as_cell, records_of

Rows = list[dict[str, Any]]
PLAIN_TYPES = {
    float: pa.float64(),
    int: pa.int64(),
    bool: pa.bool_(),
    str: pa.string(),
    type(None): pa.null(),
}


def as_rows(value: Any, is_final: bool = False) -> Rows | pa.Table:
    """Convert a value to rows: a list of dicts, or an Arrow table.

    A few rows of plain values stay dicts, which cost far less than a table each. Arrays are
    copied, unless the value `is_final`: nothing will write to them again.
    """
    tables, rows = [], Rows()
    for record in records_of(value, must_copy=not is_final):
        if type(record) is dict:
            rows.append(record)
        else:
            table = _from_pandas(record) if hasattr(record, "reset_index") else pa.table(record)
            tables += [_from_rows(rows), table] if rows else [table]
            rows = []
    if not tables and len(rows) <= FEW_ROWS and all(map(is_plain, rows)):
        check_names({name for row in rows for name in row})
        return rows
    tables += [_from_rows(rows)] if rows else []
    table = pa.concat_tables(tables, promote_options="permissive").replace_schema_metadata()
    check_names(table.column_names)
    columns = [
        column_types.converted(column, _widely_read(column.type)) for column in table.columns
    ]
    return pa.table(columns, table.column_names)


def _from_pandas(frame: Any) -> pa.Table:
    """Convert a pandas frame to Arrow. Its index is kept, unless it only numbers the rows."""
    has_labels = any(frame.index.names) or frame.index.inferred_type not in ("integer", "empty")
    is_repeated = set(frame.index.names) <= set(frame.columns)
    frame = frame.reset_index(drop=is_repeated or not has_labels)
    special = {
        name: column_types.special_column([as_cell(value, True) for value in frame[name]])
        for name, kind in frame.dtypes.items()
        if kind.kind == "c" or kind == np.dtype(object)
    }
    special = {name: column for name, column in special.items() if column is not None}
    table = pa.Table.from_pandas(frame.drop(columns=[*special]), preserve_index=False)
    for name, column in special.items():
        place = [*frame.columns].index(name)
        table = (
            table.add_column(place, str(name), column)
            if table.num_columns
            else pa.table({str(name): column})
        )
    return table


def _from_rows(rows: Rows) -> pa.Table:
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        try:
            columns[name] = _column(values)
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise TypeError(
                f"the result {name} cannot be a column ({error}). "
                "Give it one type: a number, text, an array, or a list or dict of those"
            ) from None
    return pa.table(columns)


def _column(values: list[Any]) -> pa.Array:
    if (special := column_types.special_column(values)) is not None:
        return special
    if len(values) == 1 and type(values[0]) is np.ndarray and values[0].dtype.kind in "iuf":
        return pa.ListArray.from_arrays([0, len(values[0])], pa.array(values[0]))  # with no copy
    if len({getattr(value, "dtype", None) for value in values if value is not None}) > 1:
        values = [v.tolist() if isinstance(v, np.ndarray) else v for v in values]
    if {bool, float} <= set(map(type, values)):
        raise TypeError("some values are true or false, and some are numbers")
    return pa.array(values)


def _widely_read(kind: pa.DataType) -> pa.DataType:
    """Return the type to store a column as. Text has one type, however a data frame held it."""
    if pa.types.is_dictionary(kind):
        return _widely_read(kind.value_type)
    if pa.types.is_struct(kind) and not kind.num_fields:
        raise TypeError("an empty dict cannot be a column. Give None in its place")
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind
