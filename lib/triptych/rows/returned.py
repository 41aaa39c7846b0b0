"""The quick way from what a bare function returns to rows: a few plain values need no library."""

from collections.abc import Iterator
from typing import Any

from .plain import PLAIN, check_names, is_plain, relative_to_own_folder


def rows_of(value: Any) -> Any:
    row = {"value": value} if type(value) in PLAIN and value is not None else value
    if type(row) is dict and all(type(name) is str for name in row) and is_plain(row):
        check_names(row)
        return [{k: relative_to_own_folder(v) if type(v) is str else v for k, v in row.items()}]
    from .inferred import as_rows

    return as_rows(value, is_final=not isinstance(value, Iterator))
