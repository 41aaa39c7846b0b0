"""Gathers, beside a running task, what it has yielded, printed and logged."""

import contextlib
import os
import time
from collections.abc import Iterator

from ..rows.metric_logs import MetricLogs
from ..runtime import live_rows, task_logs
from ..runtime.capture import last_words
from ..runtime.live_rows import LiveRows

_SECONDS_BETWEEN = 0.6


class TaskNews:
    """Reads the files through which a template's tasks show how far they are."""

    def __init__(self, rows_file: int, log_file: int) -> None:
        self._rows, self._log_file = live_rows.Reader(rows_file), log_file
        self.notes: list[str] = []
        """What this bundle's tasks had to tell the user."""
        self._follow(-1)

    def _follow(self, place: int) -> None:
        self._place, self._printed, self._sent, self._due = place, 0, 0, 0.0
        self._metrics, self._paths, self._sizes = MetricLogs(), set[str](), list[int]()

    def start_bundle(self) -> None:
        """Forget the last bundle."""
        self._rows.clear()
        self.notes = []
        self._follow(-1)

    def rows(self, place: int) -> list[LiveRows]:
        """Return the rows and notes that have come, while the task at `place` runs."""
        if place != self._place:
            self._follow(place)
        taken = self._rows.take()
        self.notes += [rows[0]["text"] for _, start, rows in taken if start == live_rows.NOTE]
        new = (rows for own, start, rows in taken if (own, start) == (place, live_rows.NEW_LOG))
        self._paths.update(rows[0]["path"] for rows in new)
        return [each for each in taken if each[1] != live_rows.NEW_LOG]

    def logs(self) -> Iterator[LiveRows]:
        """Yield what the running task has printed and logged, if that has grown and is due."""
        if (now := time.monotonic()) < self._due:
            return
        if (size := os.fstat(self._log_file).st_size) not in (0, self._printed):
            self._printed = size
            yield self._place, live_rows.PRINTED, [{"text": last_words(self._log_file)}]
        with contextlib.suppress(OSError, ValueError):  # a file is half written
            paths = task_logs.logs_among(self._paths, ())
            if (sizes := [*map(os.path.getsize, paths)]) != self._sizes:
                rows = self._metrics.rows([task_logs.Log(path, False) for path in paths])
                start = max(0, min(self._sent, len(rows)) - 1)  # the last row may have grown
                self._sizes, self._sent = sizes, len(rows)
                if rows:
                    yield self._place, live_rows.METRICS, [{"start": start}, *rows[start:]]
        self._due = now + max(_SECONDS_BETWEEN, 50 * (time.monotonic() - now))
