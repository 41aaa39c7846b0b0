"""Keeps in a column's metadata what its Arrow type cannot say: a unit, categories, a dtype."""

import base64
import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from ..base.units import Unit

_KEY = b"triptych"
NULLABLE = "nullable"


class Notes(NamedTuple):
    """The metadata of one column of results."""

    unit: Unit | None = None
    dtype: str = ""
    """`NULLABLE`, or the name of a pandas dtype of intervals or periods."""
    categories: str = ""
    """A table of the categories, packed. Arrow itself keeps those of unordered text."""
    is_ordered: bool = False
    as_index: str = ""
    """Set in a frame's unnamed index, until the run knows whether that counts steps."""


NO_NOTES = Notes()


def notes_of(field: pa.Field) -> Notes:
    """Return a column's notes, which most columns lack."""
    text = (field.metadata or {}).get(_KEY)
    return _parsed(text) if text else NO_NOTES


def field_with(name: str, kind: pa.DataType, notes: Notes) -> pa.Field:
    """Return a field that holds some notes. Its unit is also under `unit`, for other programs."""
    if notes == NO_NOTES:
        return pa.field(name, kind)
    own = json.dumps({key: value for key, value in notes._asdict().items() if value})
    unit = {b"unit": notes.unit.name} if notes.unit else {}
    return pa.field(name, kind, metadata={_KEY: own, **unit})


def packed(categories: pa.Table) -> str:
    """Return a table of categories as text, for `Notes.categories`."""
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), categories.schema) as writer:
        writer.write_table(categories.combine_chunks())
    return base64.b64encode(sink.getvalue()).decode()


def categories_of(notes: Notes) -> pa.Table:
    """Return a column's categories, in order, as a table of one column."""
    return pa.ipc.open_stream(base64.b64decode(notes.categories)).read_all()


def pandas_dtype(field: pa.Field) -> str:
    """Return the name of the pandas dtype that a column had, if Arrow's type does not imply it."""
    dtype, kind = notes_of(field).dtype, str(field.type)
    if dtype != NULLABLE:
        return dtype
    if pa.types.is_integer(field.type):
        return kind.replace("u", "U").replace("i", "I")
    return {"bool": "boolean", "float": "Float32", "double": "Float64"}.get(kind, "")


def schema_for_pandas(fields: Iterable[pa.Field]) -> pa.Schema:
    """Return a schema with the metadata by which `pandas.read_parquet` restores the dtypes."""
    schema, usual = pa.schema(fields), {"pandas_type": "object", "metadata": None}
    columns = [
        {"name": field.name, "field_name": field.name, "numpy_type": dtype, **usual}
        for field in schema
        if (dtype := pandas_dtype(field))
    ]
    about = {"index_columns": [], "column_indexes": [], "columns": columns}
    return schema.with_metadata({"pandas": json.dumps(about)}) if columns else schema


def with_unit(name: str, field: pa.Field) -> str:
    """Return a column's heading, like "length [meter]" if it has a unit."""
    unit = notes_of(field).unit
    return f"{name} [{unit.name}]" if unit else name


@lru_cache(maxsize=1024)
def _parsed(text: bytes) -> Notes:
    own: dict[str, Any] = json.loads(text)
    if "unit" in own:
        own["unit"] = Unit(*own["unit"])
    return Notes(**own)
