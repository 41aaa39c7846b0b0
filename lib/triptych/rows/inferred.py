"""Rows of a table with no schema, such as whatever a bare function returns."""

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike, fspath
from typing import Any

import numpy as np
import pyarrow as pa

from .returned import FEW_ROWS, check_names, is_plain

Rows = list[dict[str, Any]]
PLAIN_TYPES = {
    float: pa.float64(),
    int: pa.int64(),
    bool: pa.bool_(),
    str: pa.string(),
    type(None): pa.null(),
}


def as_rows(value: Any) -> Rows | pa.Table:
    """A few rows of plain values stay dicts, which cost far less than a table each."""
    tables, rows = [], Rows()
    for item in _items(value):
        if (table := _as_table(item)) is None:
            rows.append(_as_row(item))
        else:
            tables += [_from_rows(rows), table] if rows else [table]
            rows = []
    if not tables and len(rows) <= FEW_ROWS and all(map(is_plain, rows)):
        check_names({name for row in rows for name in row})
        return rows
    tables += [_from_rows(rows)] if rows else []
    table = pa.concat_tables(tables, promote_options="permissive").replace_schema_metadata()
    check_names(table.column_names)
    return table.cast(pa.schema([(field.name, _widely_read(field.type)) for field in table.schema]))


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, list | range | Iterator):
        return value
    is_rows = type(value) is tuple and value and all(map(_has_names, value))
    return value if is_rows else [] if value is None else [value]


def _has_names(item: Any) -> bool:
    return isinstance(item, Mapping) or dataclasses.is_dataclass(item)


def _as_table(item: Any) -> pa.Table | None:
    if type(item) in PLAIN_TYPES or type(item) is dict or not hasattr(item, "columns"):
        return None
    if hasattr(item, "reset_index"):  # pandas, whose index is data only if it has a name
        named = item.reset_index(drop=not any(item.index.names))
        return pa.Table.from_pandas(named, preserve_index=False)
    return pa.table(item) if hasattr(item, "__arrow_c_stream__") else None


def _as_row(item: Any) -> dict[str, Any]:
    if type(item) is tuple:
        item = {f"value_{place}": value for place, value in enumerate(item)}
    cell = _cell(item)
    return cell if isinstance(cell, dict) else {"value": cell}


def _cell(value: Any) -> Any:
    if type(value) in PLAIN_TYPES:
        return value
    if isinstance(value, Mapping):
        return {str(name): _cell(inner) for name, inner in value.items()}
    if dataclasses.is_dataclass(value):
        return {f.name: _cell(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, np.generic | np.ndarray):
        is_as_it_is = value.dtype.kind in "mM" or (type(value) is np.ndarray and value.ndim == 1)
        return value.copy() if is_as_it_is and not value.dtype.hasobject else _cell(value.tolist())
    if hasattr(value, "_asdict"):
        return _cell(value._asdict())
    if hasattr(value, "iloc"):  # a pandas Series: a record if its index is words
        is_record = all(isinstance(name, str) for name in value.index)
        return _cell(value.to_dict() if is_record else value.to_numpy())
    if isinstance(value, list | tuple | range):
        return [_cell(item) for item in value]
    return fspath(value) if isinstance(value, PathLike) else value


def _from_rows(rows: Rows) -> pa.Table:
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        try:
            if len({getattr(value, "dtype", None) for value in values if value is not None}) > 1:
                values = [v.tolist() if isinstance(v, np.ndarray) else v for v in values]
            if {bool, float} <= set(map(type, values)):
                raise TypeError("some values are true or false, and some are numbers")
            columns[name] = pa.array(values)
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise TypeError(
                f"the result {name} cannot be a column ({error}). "
                "Give it one type: a number, text, or a list or dict of those"
            ) from None
    return pa.table(columns)


def _widely_read(kind: pa.DataType) -> pa.DataType:
    """One type for text, however a data frame held it."""
    if pa.types.is_dictionary(kind):
        return _widely_read(kind.value_type)
    if pa.types.is_struct(kind) and not kind.num_fields:
        raise TypeError("an empty dict cannot be a column. Give None in its place")
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind
