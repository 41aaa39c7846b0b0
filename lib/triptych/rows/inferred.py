"""Rows of a table with no schema, such as whatever a bare function returns."""

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from os import PathLike, fspath
from typing import Any

import numpy as np
import pyarrow as pa

from ..runs import cells
from .plain import FEW_ROWS, check_names, is_plain, relative_to_own_folder

Rows = list[dict[str, Any]]
PLAIN_TYPES = {
    float: pa.float64(),
    int: pa.int64(),
    bool: pa.bool_(),
    str: pa.string(),
    type(None): pa.null(),
}


def as_rows(value: Any, is_final: bool = False) -> Rows | pa.Table:
    """A few rows of plain values stay dicts, which cost far less than a table each. Arrays are
    copied, unless the value `is_final`: nothing will write to them again."""
    tables, rows = [], Rows()
    for item in _items(value):
        if (table := _as_table(item)) is None:
            rows.append(_as_row(item, must_copy=not is_final))
        else:
            tables += [_from_rows(rows), table] if rows else [table]
            rows = []
    if not tables and len(rows) <= FEW_ROWS and all(map(is_plain, rows)):
        check_names({name for row in rows for name in row})
        return rows
    tables += [_from_rows(rows)] if rows else []
    table = pa.concat_tables(tables, promote_options="permissive").replace_schema_metadata()
    check_names(table.column_names)
    columns = [cells.converted(column, _widely_read(column.type)) for column in table.columns]
    return pa.table(columns, table.column_names)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, list | range | Iterator):
        return value
    is_rows = type(value) is tuple and value and all(map(_has_names, value))
    return value if is_rows else [] if value is None else [value]


def _has_names(item: Any) -> bool:
    return isinstance(item, Mapping) or dataclasses.is_dataclass(item)


def _library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _as_table(item: Any) -> pa.Table | None:
    if type(item) in PLAIN_TYPES or type(item) is dict:
        return None
    if _library_of(item) == "xarray" and item.sizes:
        dataset = item if hasattr(item, "data_vars") else item.to_dataset(name=item.name or "value")
        item = dataset.to_dataframe()
    if hasattr(item, "to_frame") and hasattr(item, "iloc") and any(item.index.names):
        item = item if _members(item) else _with_labels(item)
    if not hasattr(type(item), "columns"):
        return None
    if hasattr(item, "reset_index"):
        return _from_pandas(item)
    return pa.table(item) if hasattr(item, "__arrow_c_stream__") else None


def _with_labels(series: Any) -> Any:
    """As from `groupby`, whose result may have the name of the column that it grouped by."""
    name = "value" if series.name is None else str(series.name)
    return series.to_frame(f"{name}_result" if name in series.index.names else name)


def _from_pandas(frame: Any) -> pa.Table:
    """Its index is data unless it only numbers the rows."""
    has_labels = any(frame.index.names) or frame.index.inferred_type not in ("integer", "empty")
    is_repeated = set(frame.index.names) <= set(frame.columns)
    frame = frame.reset_index(drop=is_repeated or not has_labels)
    special = {
        name: cells.special_column([_cell(value, True) for value in frame[name]])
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


def _as_row(item: Any, must_copy: bool) -> dict[str, Any]:
    if type(item) is tuple:
        item = {f"value_{place}": value for place, value in enumerate(item)}
    members = _members(item)
    named = {"value": item} if members is None else members
    return {str(name): _cell(value, must_copy) for name, value in named.items()}


def _members(value: Any) -> Mapping[Any, Any] | None:
    """Of a value that is a record."""
    if type(value) is dict or type(value) in PLAIN_TYPES:
        return value if type(value) is dict else None
    members = None
    if isinstance(value, Mapping):
        members = value
    elif dataclasses.is_dataclass(value):
        members = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        members = value._asdict()
    elif hasattr(value, "iloc") and all(isinstance(name, str) for name in value.index):
        members = value.to_dict()  # a pandas Series whose index is words
    if _library_of(value) != "scipy" or hasattr(value, "toarray"):
        return members
    # SciPy's results also hold its working parts, such as operators and array namespaces.
    return {
        name: inner
        for name, inner in (getattr(value, "__dict__", {}) if members is None else members).items()
        if not name.startswith("_") and not callable(inner)
        if _library_of(inner) in ("builtins", "numpy", "scipy") and not _is_ragged(inner)
    }


def _is_ragged(value: Any) -> bool:
    is_a_tuple = type(value) is tuple and any(isinstance(each, np.ndarray) for each in value)
    return is_a_tuple or hasattr(value, "toarray")


def _cell(value: Any, must_copy: bool, is_inner: bool = False) -> Any:
    """A value inside a list or a dict has only Arrow's plain types to choose from."""
    if type(value) in PLAIN_TYPES:
        return relative_to_own_folder(value) if type(value) is str else value
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, complex | Fraction) and is_inner:
        return (
            str(value) if isinstance(value, Fraction) else {"real": value.real, "imag": value.imag}
        )
    if isinstance(value, np.generic | np.ndarray):
        return _array(value, must_copy, is_inner)
    if (members := _members(value)) is not None:
        return {str(name): _cell(inner, must_copy, True) for name, inner in members.items()}
    if hasattr(value, "detach"):  # torch, where NumPy has no type for bfloat16
        tensor = value.detach().cpu()
        value = (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    if hasattr(value, "__array__") and not hasattr(type(value), "columns"):
        return _array(np.asarray(value), must_copy, is_inner)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray):
        return [_cell(item, must_copy, True) for item in value]
    return relative_to_own_folder(fspath(value)) if isinstance(value, PathLike) else value


def _array(value: Any, must_copy: bool, is_inner: bool) -> Any:
    if isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray):
        value = np.asarray(value)
    is_whole = type(value) is np.ndarray and value.ndim > 0 and not value.dtype.hasobject
    if is_whole and cells.is_for_a_tensor(value):
        is_as_it_is = not is_inner
    else:
        is_as_it_is = value.dtype.kind in "mM" or (is_whole and value.ndim == 1)
    if not is_as_it_is:
        return _cell(value.tolist(), must_copy, is_inner)
    return value.copy() if must_copy else value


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
    if (special := cells.special_column(values)) is not None:
        return special
    if len(values) == 1 and type(values[0]) is np.ndarray and values[0].dtype.kind in "iuf":
        return pa.ListArray.from_arrays([0, len(values[0])], pa.array(values[0]))  # with no copy
    if len({getattr(value, "dtype", None) for value in values if value is not None}) > 1:
        values = [v.tolist() if isinstance(v, np.ndarray) else v for v in values]
    if {bool, float} <= set(map(type, values)):
        raise TypeError("some values are true or false, and some are numbers")
    return pa.array(values)


def _widely_read(kind: pa.DataType) -> pa.DataType:
    """One type for text, however a data frame held it."""
    if pa.types.is_dictionary(kind):
        return _widely_read(kind.value_type)
    if pa.types.is_struct(kind) and not kind.num_fields:
        raise TypeError("an empty dict cannot be a column. Give None in its place")
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind
