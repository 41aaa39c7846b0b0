"""Fits values to a table's declared columns. A value is stored as given, or refused: never cut."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.errors import excerpt, suggest

Fit = Callable[[Any], Any]
_ARROW = pa.Array | pa.ChunkedArray
_MISFITS = (pa.ArrowException, OverflowError, ValueError, TypeError)


class Columns:
    """A table's declared schema, which checks and converts the rows that are given for it."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self._types = {field.name: field.type for field in schema}
        self._fits = [(field.name, _fit_for(field.type)) for field in schema]

    def row(self, given: Mapping[str, Any]) -> list[Any]:
        """Return one row as plain values in the schema's order. A column left out is null."""
        self._check_names(given)
        row = []
        for name, fit in self._fits:
            value = given.get(name)
            try:
                row.append(None if value is None else fit(value))
            except _MISFITS as error:
                raise self._misfit(name, error) from None
        return row

    def length(self, given: Mapping[str, Any]) -> int | None:
        """Return how many rows a dict of columns holds, or None if the dict is one row."""
        self._check_names(given)
        lengths = {n: len(v) for n, v in given.items() if _is_column(v, self._types[n])}
        if len(set(lengths.values())) > 1:
            sizes = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
            raise ValueError(f"the columns differ in length: {sizes}")
        return next(iter(lengths.values()), None)

    def table(self, given: Mapping[str, Any], start: int, stop: int) -> pa.Table:
        """Return rows `start` to `stop` of a dict of columns, as an Arrow table.

        A single value fills its whole column.
        """
        arrays = []
        for name, fit in self._fits:
            values, kind = given.get(name), self._types[name]
            try:
                if _is_column(values, kind):
                    arrays.append(_column(values, start, stop, kind, fit))
                else:
                    one = pa.scalar(None if values is None else fit(values), kind)
                    arrays.append(pa.repeat(one, stop - start))
            except _MISFITS as error:
                raise self._misfit(name, error) from None
        return pa.Table.from_arrays(arrays, schema=self.schema)

    def _check_names(self, given: Mapping[str, Any]) -> None:
        if not given.keys() <= self._types.keys():
            name = str(next(name for name in given if name not in self._types))
            raise KeyError(f"the table has no column {name}. {suggest(name, self._types)}")

    def _misfit(self, name: str, error: Exception) -> TypeError:
        return TypeError(f"column {name} holds {self._types[name]}: {error}")


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range | _ARROW) or getattr(value, "ndim", 0) > 0


def _is_column(value: Any, kind: pa.DataType) -> bool:
    """Return whether a value is a whole column: nested one deeper than the column's cells are."""
    if type(value) in _SCALARS or not _is_sequence(value):
        return False
    if isinstance(value, _ARROW):
        return _depth(value.type) >= _depth(kind) or pa.types.is_null(value.type)
    if pa.types.is_map(kind):
        return any(isinstance(item, Mapping) or _is_column(item, _PAIR) for item in value)
    if pa.types.is_struct(kind):
        return not isinstance(value, tuple)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return bool(value.ndim > _depth(kind))
    return not _is_list(kind) or any(_is_column(item, kind.value_type) for item in value)


_SCALARS = frozenset((int, float, str, bool, bytes, type(None)))
_PAIR = pa.list_(pa.null())


def _depth(kind: pa.DataType) -> int:
    return 1 + _depth(kind.value_type) if _is_list(kind) else 0


def _column(values: Any, start: int, stop: int, kind: pa.DataType, fit: Fit) -> Any:
    values = getattr(values, "iloc", values)[start:stop]
    if getattr(values, "ndim", 0) == 1 and values.dtype != object:
        # Arrow would share an array's memory, and the plan may write to it again.
        values = pa.array(values.copy())
    if not isinstance(values, _ARROW):
        return pa.array([None if value is None else fit(value) for value in values], kind)
    column = values.cast(kind)
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    if pa.types.is_boolean(kind) and is_number and not column.cast(values.type).equals(values):
        raise ValueError("it was given numbers other than 0 and 1")
    return column


@cache
def _fit_for(kind: pa.DataType) -> Fit:
    if pa.types.is_integer(kind):
        return _whole_numbers(np.iinfo(kind.to_pandas_dtype()))
    if _is_list(kind):
        return _lists(_fit_for(kind.value_type), getattr(kind, "list_size", None))
    if pa.types.is_struct(kind):
        inner, names = Columns(pa.schema(kind)), [field.name for field in kind]

        def fit_struct(value: Any) -> dict[str, Any]:
            given = value if isinstance(value, Mapping) else dict(zip(names, value, strict=True))
            return dict(zip(names, inner.row(given), strict=True))

        return fit_struct
    if pa.types.is_map(kind):
        key, items = _fit_for(kind.key_type), _lists(_fit_for(kind.item_type), None)
        return lambda value: [(key(k), *items([v])) for k, v in dict(value).items()]
    plain = {pa.float64(): float, pa.bool_(): bool, pa.binary(): bytes}.get(kind)
    is_text = pa.types.is_string(kind)

    def fit(value: Any) -> Any:
        if type(value) is plain or (is_text and type(value) is str and value.isascii()):
            return value
        if isinstance(value, pa.Scalar):
            return value.cast(kind).as_py()
        return pa.scalar(value[()] if isinstance(value, np.ndarray) else value, kind).as_py()

    return fit


def _whole_numbers(limits: Any) -> Fit:
    low, high = int(limits.min), int(limits.max)

    def fit(value: Any) -> int | None:
        if isinstance(value, pa.Scalar) and (value := value.as_py()) is None:
            return None
        number = value if type(value) is int else int(value)
        if not low <= number <= high or (number != value and not isinstance(value, str)):
            raise ValueError(f"{excerpt(value)} does not fit")
        return number

    return fit


def _lists(fit_item: Fit, size: int | None) -> Fit:
    def fit(value: Any) -> list[Any]:
        if not _is_sequence(value) or size not in (None, len(value)):
            raise ValueError(f"{excerpt(value)} is not such a list")
        items = value.tolist() if isinstance(value, np.ndarray | pa.Array) else value
        return [None if item is None else fit_item(item) for item in items]

    return fit
