"""Turns a table of results back into a data frame, with the values that the tasks gave."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.units import Unit
from .column_notes import NULLABLE, Notes, categories_of, field_with, notes_of, pandas_dtype
from .column_types import COMPLEX, EXACT, HUGE, as_python, is_tensor


def to_pandas(table: pa.Table) -> Any:
    """Convert a table to a pandas frame. Its `attrs["units"]` names the columns' units, if any."""
    import pandas as pd

    table = table.replace_schema_metadata()
    pairs = zip(table.schema, table.columns, strict=True)
    special = {f.name: own for f, column in pairs if (own := _restored(f, column)) is not None}
    frame = table.drop_columns([*special]).to_pandas() if special else table.to_pandas()
    for name, values in special.items():
        column = pd.Series(values, dtype=values.dtype)
        frame.insert(table.column_names.index(name), name, column)
    if units := {f.name: unit.name for f in table.schema if (unit := notes_of(f).unit)}:
        frame.attrs["units"] = units
    return frame


def with_enums(table: pa.Table) -> pa.Table:
    """Return a table whose ordered categories of text Polars will take for its `Enum`."""
    fields = []
    for field in table.schema:
        if names := ordered_names(field):
            listed = "".join(f"{len(name.encode())};{name}" for name in names)
            field = field.with_metadata({**field.metadata, b"_PL_ENUM_VALUES2": listed})
        fields.append(field)
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields))


def ordered_names(field: pa.Field) -> list[str]:
    """Return the texts of a column's ordered categories. Any other column has none."""
    notes = notes_of(field)
    is_text = pa.types.is_dictionary(field.type) and notes.is_ordered
    return list(stored_categories(notes).to_pylist()) if is_text else []


def stored_categories(notes: Notes) -> pa.Array:
    """Return a column's categories as its cells hold them: an interval as text, like "(0, 5]"."""
    table = categories_of(notes)
    if notes_of(table.field(0)).dtype:
        return pa.array([str(each) for each in to_pandas(table).iloc[:, 0]], pa.string())
    return table[0].combine_chunks()


def quantities(values: Any, unit: Unit) -> Any:
    """Return a number or an array as pint's quantity, or None if pint cannot make it here."""
    if unit.library == "pint":
        with contextlib.suppress(ImportError, AttributeError):  # the latter is an unknown unit
            return __import__("pint").Quantity(values, unit.name)
    return None


def _restored(field: pa.Field, column: pa.ChunkedArray) -> Any:
    """Return a column as an array for pandas, or None if Arrow's own conversion is right."""
    import pandas as pd

    notes, kind = notes_of(field), field.type
    if notes.unit and quantities(0, notes.unit) is not None:
        own = (np.array(v) if isinstance(v, list) else v for v in as_python(column))
        return _objects([v if v is None else quantities(v, notes.unit) for v in own])
    if notes.categories:
        stored = stored_categories(notes)
        codes = pc.index_in(column.cast(stored.type), stored).fill_null(-1).to_numpy()
        categories = pd.Index(to_pandas(categories_of(notes)).iloc[:, 0]).rename(None)
        return pd.Categorical.from_codes(codes, categories, notes.is_ordered)
    if _floats_would_round(column):
        field = field_with(field.name, kind, Notes(dtype=NULLABLE))
    if dtype := pandas_dtype(field):
        return pd.api.types.pandas_dtype(dtype).__from_arrow__(column)
    if kind == COMPLEX and not column.null_count:
        return np.array(as_python(column), complex)
    is_special = is_tensor(kind) or kind in (EXACT, COMPLEX, HUGE)
    return _objects(as_python(column)) if is_special else None


def _floats_would_round(column: pa.ChunkedArray) -> bool:
    """Return whether a column has gaps, for which pandas would use floats, and a huge integer."""
    if not (pa.types.is_integer(column.type) and 0 < column.null_count < len(column)):
        return False
    return bool(max(map(abs, pc.min_max(column).as_py().values())) > 2**53)


def _objects(values: list[Any]) -> Any:
    return np.fromiter(values, object, len(values))
