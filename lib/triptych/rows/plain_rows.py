"""Checks rows of a few plain values, which need no library."""

from collections.abc import Iterable
from typing import Any

from ..runtime import live_rows

FEW_ROWS = 64
PLAIN = frozenset((float, int, bool, str, type(None)))


def relative_to_own_folder(text: str) -> str:
    """Strip the task's folder from the start of a path.

    The folder is gone when the task ends, and its files are found by their names.
    """
    return text.removeprefix(live_rows.own_folder)


def is_plain(row: dict[str, Any]) -> bool:
    """Return whether a row holds only None, bools, floats, ASCII text and ints below 2**53."""
    return all(
        type(value) in PLAIN
        and (type(value) is not int or abs(value) < 2**53)
        and (type(value) is not str or value.isascii())
        for value in row.values()
    )


def check_names(names: Iterable[str]) -> None:
    """Raise ValueError if a result is called `point` or `run`, which Triptych adds."""
    if found := {"point", "run"}.intersection(names):
        name = min(found)
        raise ValueError(f"a result cannot be called {name}, which Triptych adds. Rename it")
