"""Makes the rows of a table with no schema, such as from whatever a bare function returns."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from .columns import from_arrow, from_cells, from_pandas
from .plain_rows import FEW_ROWS, check_names, is_plain
from .records import records_of
from .row_index import with_its_index
from .widening import MISFITS, Kind, stacked

Rows = list[dict[str, Any]]
PLAIN_TYPES = {
    float: pa.float64(),
    int: pa.int64(),
    bool: pa.bool_(),
    str: pa.string(),
    type(None): pa.null(),
}


def as_rows(value: Any, is_final: bool = False) -> Rows | pa.Table:
    """Convert a value to rows: a list of dicts, or an Arrow table.

    A few rows of plain values stay dicts, which cost far less than a table each. Arrays are
    copied, unless the value `is_final`: nothing will write to them again.
    """
    tables, rows, index = [], Rows(), None
    for record in records_of(value, must_copy=not is_final):
        if type(record) is dict:
            rows.append(record)
            continue
        tables += [_from_rows(rows)] if rows else []
        table, index = _from_frame(record)
        tables.append(table)
        rows = []
    if not tables and len(rows) <= FEW_ROWS and all(map(is_plain, rows)):
        check_names({name for row in rows for name in row})
        return rows
    tables += [_from_rows(rows)] if rows else []
    table = tables[0] if len(tables) == 1 else stacked(tables)
    check_names(table.column_names)
    return with_its_index(table, index) if len(tables) == 1 and index is not None else table


def _from_frame(frame: Any) -> tuple[pa.Table, Any]:
    """Return a data frame as a table, and its index if that is only of unnamed whole numbers."""
    if not hasattr(frame, "reset_index"):
        table = pa.table(frame)
        return _table(
            from_arrow, [(f.name, (f, table[n])) for n, f in enumerate(table.schema)]
        ), None
    has_labels = any(frame.index.names) or frame.index.inferred_type not in ("integer", "empty")
    is_repeated = set(frame.index.names) <= set(frame.columns)
    index = None if has_labels else frame.index.to_numpy()
    frame = frame.reset_index(drop=is_repeated or not has_labels)
    if not frame.columns.is_unique:
        raise TypeError("two columns of the frame have one name. Rename one")
    return _table(from_pandas, [(_name(name), (own,)) for name, own in frame.items()]), index


def _name(label: Any) -> str:
    return str(tuple(map(str, label)) if isinstance(label, tuple) else label)


def _from_rows(rows: Rows) -> pa.Table:
    names = dict.fromkeys(name for row in rows for name in row)
    return _table(from_cells, [(name, ([row.get(name) for row in rows],)) for name in names])


def _table(convert: Callable[..., tuple[Any, Kind]], columns: list[tuple[str, Any]]) -> pa.Table:
    arrays, fields = [], []
    for name, arguments in columns:
        try:
            array, kind = convert(*arguments)
        except MISFITS as error:
            raise TypeError(
                f"the result {name} cannot be a column ({error}). "
                "Give it one type: a number, text, an array, or a list or dict of those"
            ) from None
        arrays.append(array)
        fields.append(kind.named(name))
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))
