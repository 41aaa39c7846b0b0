"""The quick way from what a bare function returns to rows: a few plain values need no library."""

from collections.abc import Iterable, Iterator
from typing import Any

FEW_ROWS = 64
_PLAIN = frozenset((float, int, bool, str, type(None)))


own_folder = "\0"
"""The running task's, with a slash after it."""


def rows_of(value: Any) -> Any:
    row = {"value": value} if type(value) in _PLAIN and value is not None else value
    if type(row) is dict and all(type(name) is str for name in row) and is_plain(row):
        check_names(row)
        return [{k: relative_to_own_folder(v) if type(v) is str else v for k, v in row.items()}]
    from .inferred import as_rows

    return as_rows(value, is_final=not isinstance(value, Iterator))


def relative_to_own_folder(text: str) -> str:
    """The folder is gone when the task ends, and its files are found by their names."""
    return text.removeprefix(own_folder)


def is_plain(row: dict[str, Any]) -> bool:
    return all(
        type(value) in _PLAIN
        and (type(value) is not int or abs(value) < 2**53)
        and (type(value) is not str or value.isascii())
        for value in row.values()
    )


def check_names(names: Iterable[str]) -> None:
    for name in {"point", "run"}.intersection(names):
        raise ValueError(f"a result cannot be called {name}, which Triptych adds. Rename it")
