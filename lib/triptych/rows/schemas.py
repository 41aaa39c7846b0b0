"""Infers the schema of a table that has none declared, across its points."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ..runs.column_notes import NO_NOTES, schema_for_pandas
from .output import Output, Shape
from .row_index import STEP, counts_steps
from .widening import Kind, widened


class Inferred:
    """A schema that widens to hold each point's rows.

    Whole numbers widen to floats, and a column that a point lacks is null there.
    """

    def __init__(self, table: str) -> None:
        self._table = table
        self._kinds: dict[str, tuple[Kind, int]] = {}
        self._outputs: list[Output] = []
        self._plain: set[Shape] = set()
        """The shapes that fit the schema, whatever their values."""
        self._indices: Counter[str] = Counter()
        self._keeps_the_index: bool | None = None

    def schema(self) -> pa.Schema:
        """Return the schema so far, with the columns in the order that they were first seen.

        The first points with an unnamed index settle whether it is kept.
        """
        if self._keeps_the_index is None and self._indices:
            self._keeps_the_index = counts_steps(self._indices)
        kinds = {name: kind for name, (kind, _) in self._kinds.items()}
        if self._keeps_the_index:
            kinds = {STEP: Kind(pa.int64())} | kinds
        return schema_for_pandas(kind.named(name) for name, kind in kinds.items())

    def take(self, output: Output, point: int) -> str | None:
        """Widen the schema for one point's rows, or say why they clash with it."""
        shapes = [shape for table, shape in output.shapes if table == self._table]
        if not output.has_columns(self._table) and self._plain.issuperset(shapes):
            return None
        kinds = dict(self._kinds)
        for name, kind in (column for shape in shapes for column in shape):
            if kind.notes.as_index:
                self._indices[kind.notes.as_index] += 1
                continue
            known, first = kinds.get(name, (kind, point))
            try:
                wide = kind if kind == known else self._widened(name, known, kind, output)
            except TypeError:
                return (
                    f"the result {name} is {kind} here, and {known} in point {first}. A column "
                    "has one type: give None for a missing value, or use two names. What was "
                    "computed is stored"
                )
            kinds[name] = wide, point if pa.types.is_null(known.type) else first
        self._kinds = kinds
        if output.has_columns(self._table):
            self._outputs.append(output)
        else:
            self._plain.update(shapes)
        return None

    def _widened(self, name: str, known: Kind, kind: Kind, output: Output) -> Kind:
        """Return a column's new kind, having tried it on the values that it might alter."""
        wide = widened(known, kind)
        if pa.types.is_null(known.type) or pa.types.is_null(kind.type):
            return wide
        if wide.type == known.type == kind.type and wide.notes != NO_NOTES:
            return wide
        own = _Columns([output], self._table, name)
        if wide == known == widened(known, kind, own):
            return wide
        return widened(known, kind, _Columns([*self._outputs, output], self._table, name))


class _Columns:
    """One column of several points, which is read from the spool each time that it is needed."""

    def __init__(self, outputs: list[Output], table: str, name: str) -> None:
        self._outputs, self._table, self._name = outputs, table, name

    def __iter__(self) -> Iterator[tuple[Any, Kind]]:
        for table in (each for output in self._outputs for each in output.tables(self._table)):
            if self._name in table.column_names:
                yield table[self._name], Kind.of(table.field(self._name))
