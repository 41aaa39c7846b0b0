"""Passes on the rows that a running task has yielded so far.

They go through a file, which the executor reads while it waits, so they arrive even if the task
then computes for an hour.
"""

import io
import os
import pickle
import time
from collections.abc import Iterator
from typing import Any

_SENT_AT_ONCE, _SECONDS_BETWEEN, _MOST_ROWS = 1000, 0.05, 100_000
"""After so many rows, the rest go in batches. Only the first of a very long curve are sent."""
_PLAIN = (float, int, bool, str, type(None))

LiveRows = tuple[int, int, list[dict[str, Any]]]
"""A task's place in its bundle, the number of the first of these rows, and the rows."""
NOTE = -1
"""Stands in place of the first row's number when the one row holds a `text` for the user."""
PRINTED = -2
"""Likewise, when the `text` is what the task has printed so far."""
METRICS = -3
"""Likewise, when the first row holds the `start` of the others, which the task has logged."""
NEW_LOG = -4
"""Likewise, when the one row holds the `path` of a log of metrics. It goes only to the worker."""

destination: tuple[int, int] | None = None
"""The file's descriptor, and the running task's place."""
own_folder = "\0"
"""The running task's folder, with a slash after it."""
notes: list[str] = []
"""What the running task has to tell the user."""


def on_unused_checkpoint(why: str, can_be_kept: bool = True) -> str:
    """Return the message for a checkpoint that has been set aside."""
    advice = " If that changes nothing, stop and add --keep." if can_be_kept else ""
    return f"A checkpoint is not used, as {why}.{advice} It is kept until `triptych clean`."


def say_at_once(text: str) -> None:
    """Tell the user something now, and not when the task ends."""
    if destination:
        send(destination[0], (destination[1], NOTE, [{"text": text}]))


def send(descriptor: int, rows: LiveRows) -> None:
    """Append some rows to the file that the executor reads."""
    os.write(descriptor, pickle.dumps(rows))


def passed_on(items: Iterator[Any]) -> Iterator[Any]:
    """Yield a task's items unchanged, and write the single values of each to the live rows file."""
    waiting, count, due = list[dict[str, Any]](), 0, 0.0
    for item in items:
        if destination and count < _MOST_ROWS and (row := single_values(item)):
            waiting.append(row)
            count += 1
            if count <= _SENT_AT_ONCE or time.monotonic() > due:
                send(destination[0], (destination[1], count - len(waiting), waiting))
                waiting, due = [], time.monotonic() + _SECONDS_BETWEEN
        yield item


class Reader:
    """Reads the live rows that a template's tasks append to a file."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._offset = descriptor, 0

    def take(self) -> list[LiveRows]:
        """Return the batches of rows that have been written in full since the last call."""
        data = os.pread(self._descriptor, 1 << 24, self._offset)
        stream, found, end = io.BytesIO(data), [], 0
        try:
            while end < len(data):
                found.append(pickle.load(stream))
                end = stream.tell()
        except (EOFError, pickle.UnpicklingError):  # the last is still being written
            pass
        self._offset += end
        return found

    def clear(self) -> None:
        """Empty the file and start again from its beginning. Call this only between bundles."""
        os.ftruncate(self._descriptor, 0)
        self._offset = 0


def single_values(item: Any) -> dict[str, Any]:
    """Return an item's members that are numbers, text, booleans or None, by name.

    An item that is no dict, named tuple or dataclass is a single member named `value`.
    """
    if hasattr(item, "_asdict") or hasattr(item, "__dataclass_fields__"):
        item = item._asdict() if hasattr(item, "_asdict") else getattr(item, "__dict__", {})
    members = item if isinstance(item, dict) else {"value": item}
    values = {
        str(name): value.item() if _is_a_bare_scalar(value) else value
        for name, value in members.items()
    }
    return {name: value for name, value in values.items() if type(value) in _PLAIN}


def _is_a_bare_scalar(value: Any) -> bool:
    """Return whether a value is a library's single number, with no unit that `item` would drop."""
    if getattr(value, "ndim", None) != 0 or hasattr(value, "units") or hasattr(value, "unit"):
        return False
    return getattr(getattr(value, "dtype", None), "kind", "") not in ("m", "M")
