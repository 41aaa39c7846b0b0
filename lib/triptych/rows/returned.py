"""Turns what a bare function returns into rows. A few plain values need no library."""

import sys
from collections.abc import Iterator
from typing import Any

from ..base.units import Measure
from ..runtime import portable_pickle
from .plain_rows import PLAIN, check_names, is_plain, relative_to_own_folder


def rows_of(value: Any) -> Any:
    """Return a function's result as a list of dicts or an Arrow table.

    In another Python it is a list of rows and data frames, of which the driver makes the table.
    """
    row = {"value": value} if type(value) in PLAIN and value is not None else value
    if type(row) is dict and all(type(name) is str for name in row) and is_plain(row):
        check_names(row)
        return [{k: relative_to_own_folder(v) if type(v) is str else v for k, v in row.items()}]
    if portable_pickle.is_needed:  # this Python may lack Arrow, so the driver makes the table
        from .records import records_of

        return [_sendable(each) for each in records_of(value, isinstance(value, Iterator))]
    from .inferred import as_rows

    return as_rows(value, is_final=not isinstance(value, Iterator))


def _sendable(record: Any) -> Any:
    """Return a row or a frame, unless it holds something that the driver could not make again."""
    if hasattr(record, "reset_index"):
        cells = {str(n): [*each] for n, each in record.items() if each.dtype == object}
    elif type(record) is dict:
        cells = record
    else:
        is_known = type(record).__module__.startswith(("polars", "pyarrow"))
        return record if is_known else __import__("pyarrow").table(record)
    for name, cell in cells.items():
        if kind := _strange_type(cell):
            raise TypeError(
                f"the result {name} cannot be a column, as it holds a {kind.__name__}. "
                "Give it one type: a number, text, an array, or a list or dict of those"
            )
    return record


def _strange_type(cell: Any) -> type | None:
    if type(cell) in PLAIN:
        return None
    if type(cell) is Measure:
        return _strange_type(cell.magnitude)
    if type(cell) in (list, tuple, dict):
        return next(
            filter(None, map(_strange_type, cell.values() if type(cell) is dict else cell)), None
        )
    library = type(cell).__module__.partition(".")[0]
    return (
        None if library in ("numpy", "pandas") or library in sys.stdlib_module_names else type(cell)
    )
