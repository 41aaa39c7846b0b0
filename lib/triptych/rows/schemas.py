"""Infers the schema of a table that has none declared, across its points."""

import pyarrow as pa

from ..runs.column_types import described, widest
from .output import Shape


class Inferred:
    """A schema that widens to hold each point's rows.

    Whole numbers widen to floats, and a column that a point lacks is null there.
    """

    def __init__(self) -> None:
        self._types: dict[str, tuple[pa.DataType, int]] = {}
        self._taken: set[Shape] = set()

    @property
    def schema(self) -> pa.Schema:
        """Return the schema so far, with the columns in the order that they were first seen."""
        return pa.schema([(name, kind) for name, (kind, _) in self._types.items()])

    def take(self, shapes: list[Shape], point: int) -> str | None:
        """Widen the schema for one point's rows, or say why they clash with it."""
        if not (new := [shape for shape in shapes if shape not in self._taken]):
            return None
        types = dict(self._types)
        for name, kind in (column for shape in new for column in shape):
            known, first = types.get(name, (kind, point))
            try:
                wide = widest(known, kind)
            except TypeError:
                return (
                    f"the result {name} is {described(kind)} here, and {described(known)} in "
                    f"point {first}. A column has one type: give None for a missing value, or "
                    "use two names. What was computed is stored"
                )
            types[name] = wide, point if pa.types.is_null(known) else first
        self._types = types
        self._taken.update(new)
        return None
