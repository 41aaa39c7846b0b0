"""Converts one column of a task's result to Arrow. A value is kept as it is, or refused."""

import datetime
import sys
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.units import Measure
from ..runs import column_types
from ..runs.column_notes import NULLABLE, Notes, notes_of, packed
from ..runs.frames import stored_categories
from ..runtime.portable_pickle import is_numpys
from .plain_rows import PLAIN
from .records import as_cell
from .widening import Kind, encoded, stacked

Column = tuple[Any, Kind]
_UNORDERED = pa.dictionary(pa.int32(), pa.string())
_COARSE = {"M": ("Y", "M", "W", "h", "m"), "m": ("W", "D", "h", "m")}
"""NumPy's units of dates and durations that Arrow lacks, and that seconds hold exactly."""


def from_cells(values: list[Any]) -> Column:
    """Convert the cells that `as_cell` made."""
    types = set(map(type, values)) - {type(None)}
    if Measure in types:
        return _from_measures(values)
    if (special := column_types.special_column(values)) is not None:
        return special, Kind(special.type)
    if len(types) == 1 and next(iter(types)).__name__ in ("Interval", "Period"):
        series = sys.modules["pandas"].Series(values)
        if series.dtype != object:
            return from_pandas(series)
    if {bool, float} <= types:
        raise TypeError("some values are true or false, and some are numbers")
    is_one_kind = types <= PLAIN and len(types) < 2
    column = pa.array(values) if is_one_kind else _from_objects(values)
    return from_arrow(pa.field("", column.type), column)


def from_pandas(series: Any) -> Column:
    """Convert a pandas Series, and note its dtype where Arrow's type does not imply it."""
    dtype, name = series.dtype, str(series.dtype)
    if name == "category":
        categories, kind = from_pandas(dtype.categories.to_series())
        listed = pa.Table.from_arrays([categories], schema=pa.schema([kind.named("")]))
        codes = series.cat.codes.to_numpy()
        return _categorical(pa.array(codes, pa.int32(), mask=codes < 0), listed, dtype.ordered)
    if name.startswith(("interval", "period")):
        column = pa.array(series)
        return column.storage, Kind(column.type.storage_type, Notes(dtype=name))
    if name.startswith("Sparse"):
        return from_pandas(series.sparse.to_dense())
    if name == "object" or dtype.kind == "c" or name.startswith("pint"):
        is_text = name == "object" and set(map(type, series)) == {str}
        missing = series.isna().tolist()
        cells = zip(series, missing, strict=True)
        if not is_text:
            return from_cells([None if is_gap else as_cell(v, True) for v, is_gap in cells])
    is_nullable = not isinstance(dtype, np.dtype) and dtype.kind in "iufb"
    column = pa.array(series, from_pandas=True)
    column, kind = from_arrow(pa.field("", column.type), column)
    return column, kind._replace(notes=Notes(dtype=NULLABLE)) if is_nullable else kind


def from_arrow(field: pa.Field, column: Any) -> Column:
    """Convert an Arrow column to the type that is stored. Text has one, however it was held."""
    kind = field.type
    if b"triptych" in (field.metadata or {}):
        return column, Kind(kind, notes_of(field))
    if pa.types.is_dictionary(kind):
        whole = pa.chunked_array(getattr(column, "chunks", [column]), kind).combine_chunks()
        categories, own = from_arrow(pa.field("", kind.value_type), whole.dictionary)
        listed = pa.Table.from_arrays([categories], schema=pa.schema([own.named("")]))
        return _categorical(whole.indices.cast(pa.int32()), listed, kind.ordered)
    if "struct<>" in str(kind):
        raise TypeError("an empty dict is in it, where None would do")
    if kind in (pa.large_string(), pa.string_view()):
        column = column.cast(pa.string())
    return column, Kind(column.type)


def _categorical(codes: pa.Array, categories: pa.Table, is_ordered: bool) -> Column:
    """Return a column of categories: a dictionary if they are stored as text, and else plain."""
    notes = Notes(categories=packed(categories), is_ordered=bool(is_ordered))
    stored = stored_categories(notes)
    if stored.type != pa.string():
        return stored.take(codes), Kind(stored.type, notes)
    if categories.field(0).type == pa.string() and not is_ordered:
        return pa.DictionaryArray.from_arrays(codes, stored), Kind(_UNORDERED)
    column = encoded(stored.take(codes), notes)
    return column, Kind(column.type, notes)


def _from_measures(values: list[Any]) -> Column:
    """Convert quantities, all to the unit of the first."""
    if any(type(value) is not Measure for value in values if value is not None):
        raise TypeError("only some values have a unit")
    units = list(dict.fromkeys(value.unit for value in values if value is not None))
    if len({unit.base for unit in units}) > 1:
        raise TypeError(f"it mixes {' with '.join(unit.name for unit in units[:3])}")
    tables, places = [], []
    for unit in units:
        own = [n for n, value in enumerate(values) if (value.unit if value else units[0]) == unit]
        column, kind = from_cells([values[n] and values[n].magnitude for n in own])
        field = kind._replace(notes=Notes(unit)).named("")
        tables.append(pa.Table.from_arrays([column], schema=pa.schema([field])))
        places += own
    whole = stacked(tables).take(np.argsort(places))
    return whole[0], Kind.of(whole.field(0))


def _from_objects(values: list[Any]) -> pa.Array:
    """Convert values whose types Arrow would mix or cut without a word, such as times."""
    if len(values) == 1 and type(values[0]) is np.ndarray and values[0].dtype.kind in "iuf":
        return pa.ListArray.from_arrays([0, len(values[0])], pa.array(values[0]))  # with no copy
    values = [_in_arrows_units(value) for value in values]
    if len({getattr(value, "dtype", None) for value in values if value is not None}) > 1:
        values = [_as_objects(value) for value in values]
    leaves: dict[tuple[str, ...], list[Any]] = {}
    for path, leaf in _leaves(values):
        leaves.setdefault(path, []).append(leaf)
    for own in leaves.values():
        _check_alike(own)
    column = pa.array(values)
    if any(_has_nanoseconds(leaf) for own in leaves.values() for leaf in own):
        column = pa.array(values, _in_nanoseconds(column.type))
    return column


def _in_arrows_units(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64 | np.ndarray) and value.dtype.kind in "mM":
        if np.datetime_data(value.dtype)[0] in _COARSE[value.dtype.kind]:
            value = value.astype(f"{value.dtype.kind}8[s]")
        if not value.ndim:
            return None if np.isnat(value) else value[()]
    return value


def _as_objects(value: Any) -> Any:
    """Return NumPy's values as Python's, so that Arrow can mix them. Times keep their precision."""
    if not is_numpys(value, "ndarray", "generic"):
        return value
    if value.dtype.kind not in "mM" or np.datetime_data(value.dtype)[0] != "ns":
        return value.tolist()
    import pandas as pd

    kind = pd.Timestamp if value.dtype.kind == "M" else pd.Timedelta
    return kind(value) if not value.ndim else [_as_objects(_in_arrows_units(v)) for v in value]


def _leaves(values: Iterable[Any], path: tuple[str, ...] = ()) -> Iterator[Any]:
    """Yield the values at any depth, each with the keys that lead to it. Numbers come as 0."""
    for value in values:
        if type(value) is dict:
            for name, inner in value.items():
                yield from _leaves([inner], (*path, name))
        elif type(value) is list:
            are_numbers = value and set(map(type, value)) <= {int, float}
            yield from _leaves([0] if are_numbers else value, path)
        elif value is not None and type(value) is not np.ndarray:
            yield path, value


def _check_alike(leaves: list[Any]) -> None:
    """Raise TypeError if Arrow would alter some of these values to put them in one column."""
    if len(sorts := sorted(set(map(_sort_of, leaves)))) > 1:
        raise TypeError(f"it mixes {' with '.join(sorts)}")
    if any(isinstance(leaf, datetime.time) and leaf.tzinfo for leaf in leaves):
        raise TypeError("a time of day cannot keep its zone without a date")


def _sort_of(leaf: Any) -> str:
    if isinstance(leaf, datetime.datetime):
        return "times that have a zone" if leaf.tzinfo else "times that have no zone"
    for kind, name in ((datetime.timedelta, "durations"), (str, "text"), (bytearray, "bytes")):
        if isinstance(leaf, kind):
            return name
    return "numbers" if type(leaf) in (int, float, Decimal) else type(leaf).__name__


def _has_nanoseconds(leaf: Any) -> bool:
    return bool(getattr(leaf, "nanosecond", 0) or getattr(leaf, "nanoseconds", 0))


def _in_nanoseconds(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind):
        return pa.list_(_in_nanoseconds(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct({field.name: _in_nanoseconds(field.type) for field in kind})
    if pa.types.is_timestamp(kind):
        return pa.timestamp("ns", kind.tz)
    return pa.duration("ns") if pa.types.is_duration(kind) else kind
