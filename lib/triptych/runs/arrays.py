"""Converts a run's results to NumPy arrays, or to an xarray Dataset."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..base.errors import InputError
from . import column_types
from .column_notes import notes_of
from .curves import Layout
from .frames import quantities
from .ranking import hashable, swept_keys


def stacked(rows: pa.Table, column: str, points: Sequence[int]) -> Array:
    """Return a column as one array, whose first dimension is the points.

    Where each point has several rows, those are the second dimension.
    """
    own, counts = np.unique(rows["point"].to_numpy(), return_counts=True)
    if lacking := sorted(set(points) - set(own.tolist())):
        raise InputError(f"point {lacking[0]} has no {column}, so the points cannot be stacked.")
    if len(set(counts.tolist())) > 1:
        raise InputError(f"the points differ in their number of rows. Use frame() for {column}.")
    values = _values(rows[column], column)
    if counts.max(initial=1) > 1:
        values = values.reshape(len(own), -1, *values.shape[1:])
    unit = notes_of(rows.field(column)).unit
    with_its_unit: Array | None = quantities(values, unit) if unit else None
    return values if with_its_unit is None else with_its_unit


def as_dataset(
    rows: pa.Table, parameters: Sequence[Mapping[str, Any]], points: Sequence[int], layout: Layout
) -> Any:
    """Return rows as an xarray Dataset. A setting that was not run, or failed, is NaN."""
    try:
        import xarray
    except ImportError:
        raise InputError("to_xarray needs xarray. Install it with `pip install xarray`.") from None
    own, of_rows = [parameters[point] for point in points], rows["point"].to_pylist()
    keys = swept_keys(own) + (["seed"] if len({each["seed"] for each in own}) > 1 else [])
    names = {key.removeprefix("job."): key for key in keys}
    levels = {n: list(dict.fromkeys(hashable(p.get(k)) for p in own)) for n, k in names.items()}
    places = {n: [hashable(parameters[p].get(k)) for p in of_rows] for n, k in names.items()}
    places |= {name: rows[name].to_pylist() for name in layout.coordinates}
    if len(set(zip(of_rows, *places.values(), strict=True))) < len(rows):
        counters: dict[Any, Iterator[int]] = defaultdict(itertools.count)
        told_by = zip(of_rows, *places.values(), strict=True)
        places["row"] = [next(counters[each]) for each in told_by]
    levels |= {name: list(dict.fromkeys(v)) for name, v in places.items() if name not in levels}
    index = tuple(_positions(places[name], levels[name]) for name in levels)
    shape = tuple(map(len, levels.values()))
    if np.prod(shape, dtype=float) > max(10**7, 100 * len(rows)):
        raise InputError("the points are too far from a grid for to_xarray. Use frame().")
    variables = {}
    for name in (name for name in rows.column_names[1:] if name not in levels):
        values = _values(rows[name], name)
        if len(values) == np.prod(shape):
            grid = np.empty(shape + values.shape[1:], values.dtype)
        else:
            kind = np.result_type(values, np.float32) if values.dtype.kind in "biufc" else object
            grid = np.full(shape + values.shape[1:], np.nan, kind)
        grid[index] = values if index else values[0]
        unit = notes_of(rows.field(name)).unit
        dimensions = [*levels, *(f"{name}_{n}" for n in range(values.ndim - 1))]
        variables[name] = dimensions, grid, {"units": unit.name} if unit else {}
    return xarray.Dataset(variables, levels)


def _positions(values: list[Any], levels: list[Any]) -> list[int]:
    number = {level: place for place, level in enumerate(levels)}
    return [number[value] for value in values]


def _values(column: pa.ChunkedArray, name: str) -> Array:
    """Return a column as one array, whose first dimension is the rows."""
    kind = column.type
    if column_types.is_tensor(kind) or pa.types.is_list(kind):
        arrays: list[Any] = (
            column_types.as_python(column)
            if column_types.is_tensor(kind)
            else [*map(_listed, column)]
        )
        if len({None if each is None else each.shape for each in arrays}) > 1:
            raise InputError(f"the arrays of {name} differ in shape. Take each from frame().")
        return np.stack(arrays) if arrays else np.zeros(0)
    if kind in (column_types.COMPLEX, column_types.EXACT, column_types.HUGE):
        return np.array(column_types.as_python(column))
    if pa.types.is_dictionary(kind):
        column = column.cast(kind.value_type)
    values: Array = column.to_numpy()
    return values


def _listed(cell: Any) -> Array | None:
    if not cell.is_valid:
        return None
    is_nested = pa.types.is_list(cell.type.value_type)
    return np.array(cell.as_py()) if is_nested else cell.values.to_numpy(zero_copy_only=False)
