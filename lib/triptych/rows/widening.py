"""Finds one column type for the values of several points, and converts each point's to it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..runs import column_types
from ..runs.column_notes import (
    NO_NOTES,
    NULLABLE,
    Notes,
    categories_of,
    field_with,
    notes_of,
    packed,
)
from ..runs.frames import stored_categories, to_pandas

MISFITS = (pa.ArrowException, OverflowError, TypeError, ValueError)
"""What converting a column raises when a value would be altered."""


class Kind(NamedTuple):
    """A column's Arrow type, with its notes."""

    type: pa.DataType
    notes: Notes = NO_NOTES

    @classmethod
    def of(cls, field: pa.Field) -> "Kind":
        """Return a field's kind."""
        return cls(field.type, notes_of(field))

    def named(self, name: str) -> pa.Field:
        """Return a field of this kind."""
        return field_with(name, self.type, self.notes)

    def __str__(self) -> str:
        notes = self.notes
        if notes.is_ordered:
            return f"a category of {' < '.join(map(str, stored_categories(notes)[:6]))}"
        if notes.unit:
            return f"in {notes.unit.name}"
        return notes.dtype.replace(NULLABLE, "") or column_types.described(self.type)


def widened(one: Kind, other: Kind, columns: Iterable[tuple[Any, Kind]] = ()) -> Kind:
    """Return a kind that holds both kinds, and these columns of theirs, with no value altered.

    Raise TypeError if there is none.
    """
    wide = _widest(one, other)
    types = [wide.type]
    if column_types.is_number(wide.type):
        are_whole = pa.types.is_integer(one.type) and pa.types.is_integer(other.type)
        types.append(column_types.HUGE if are_whole else column_types.EXACT)
    for kind in (wide._replace(type=each) for each in types):
        try:
            for column, own in columns:
                conformed(column, own, kind)
        except MISFITS:
            continue
        return kind
    raise TypeError("no one type holds these values exactly")


def conformed(column: Any, own: Kind, wide: Kind) -> Any:
    """Convert a column to a kind that `widened` gave."""
    if own == wide:
        return column
    if own.notes.unit and wide.notes.unit and own.notes.unit != wide.notes.unit:
        return _in_another_unit(column, *own.notes.unit.factors_to(wide.notes.unit), wide.type)
    if pa.types.is_dictionary(wide.type):
        texts = column.cast(wide.type.value_type)
        return encoded(texts, wide.notes) if wide.notes.categories else texts.cast(wide.type)
    if pa.types.is_dictionary(own.type):
        column = column.cast(own.type.value_type)
    return column_types.converted(column, wide.type)


def encoded(texts: Any, notes: Notes) -> pa.Array:
    """Return texts as a dictionary column whose dictionary is all of the categories, in order."""
    categories = stored_categories(notes)
    codes = pc.index_in(texts, categories)
    whole = codes.combine_chunks() if isinstance(codes, pa.ChunkedArray) else codes
    return pa.DictionaryArray.from_arrays(whole, categories, ordered=notes.is_ordered)


def stacked(tables: list[pa.Table]) -> pa.Table:
    """Return tables one after another, with each column widened. A missing column is null."""
    kinds: dict[str, Kind] = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        own = [(t[name], Kind.of(t.field(name))) for t in tables if name in t.column_names]
        wide, *others = dict.fromkeys(kind for _, kind in own)
        for count, kind in enumerate(others, 1):
            try:
                wide = widened(wide, kind, own if count == len(others) else ())
            except TypeError:
                raise TypeError(
                    f"the result {name} is {kind} in one row, and {wide} in another. "
                    "A column has one type: give None for a missing value, or use two names"
                ) from None
        kinds[name] = wide
    schema = pa.schema([kind.named(name) for name, kind in kinds.items()])
    return pa.concat_tables([fitted(table, schema) for table in tables])


def fitted(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return a table with the columns of a schema that was widened for it."""
    if table.schema.equals(schema, check_metadata=True):
        return table
    names, absent = table.column_names, (pa.nulls(len(table)), Kind(pa.null()))
    columns = []
    for field in schema:
        name = field.name
        column, own = (table[name], Kind.of(table.field(name))) if name in names else absent
        columns.append(conformed(column, own, Kind.of(field)))
    return pa.Table.from_arrays(columns, schema=schema)


def _widest(one: Kind, other: Kind) -> Kind:
    if one == other or pa.types.is_null(one.type) or pa.types.is_null(other.type):
        return other if pa.types.is_null(one.type) else one
    ours, theirs = one.notes, other.notes
    if (ours.unit and ours.unit.base) != (theirs.unit and theirs.unit.base):
        raise TypeError("the units differ")
    if ours.is_ordered != theirs.is_ordered:
        raise TypeError("only one has an order")
    dtypes = {ours.dtype, theirs.dtype}
    if len(dtypes) > 1 and dtypes != {"", NULLABLE}:
        raise TypeError("the dtypes differ")
    notes = Notes(ours.unit, max(dtypes))
    if ours.categories and theirs.categories and one.type == other.type:
        return Kind(one.type, ours._replace(categories=_all_categories(ours, theirs)))
    if ours.is_ordered:
        raise TypeError("the categories differ in type")
    types = [k.type.value_type if pa.types.is_dictionary(k.type) else k.type for k in (one, other)]
    if ours.unit != theirs.unit:
        types = [_of_floats(each) for each in types]
    return Kind(column_types.widest(*types), notes)


def _all_categories(one: Notes, other: Notes) -> str:
    """Return two columns' categories as one packed table. Raise TypeError if orders conflict."""
    whole = stacked([categories_of(one), categories_of(other)])
    values = list(to_pandas(whole).iloc[:, 0])
    parts = values[: len(categories_of(one))], values[len(categories_of(one)) :]
    order = list(dict.fromkeys(values))
    if one.is_ordered:
        is_sorted = not isinstance(order[0], str) and all(part == sorted(part) for part in parts)
        order = sorted(order) if is_sorted else max(parts, key=len)
        if any([each for each in order if each in set(part)] != part for part in parts):
            raise TypeError("the categories differ in order")
    places = {value: place for place, value in enumerate(values)}
    return packed(whole.take([places[value] for value in order]))


def _of_floats(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind):
        return pa.list_(_of_floats(kind.value_type))
    if column_types.is_tensor(kind):
        return column_types.of_floats(kind)
    return kind if kind == column_types.COMPLEX else pa.float64()


def _in_another_unit(column: Any, scale: float, offset: float, kind: pa.DataType) -> pa.Array:
    values = [
        None if value is None else np.asarray(value) * 1.0 * scale + offset
        for value in column_types.as_python(column)
    ]
    if not column_types.is_tensor(kind):
        values = [None if value is None else value.tolist() for value in values]
    return column_types.column_of(values, kind)
