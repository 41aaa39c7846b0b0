"""Lets other commands read a bare function's rows while its run goes on."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from ..runs.manifest import Manifest
from ..runs.unfinished import Entry, LiveFolder
from .outcomes import PointResult


class LiveWriter:
    """A writer that gathers the rows of running and ended points, and saves them in batches."""

    def __init__(self, folder: LiveFolder, describe: Callable[[], Manifest]) -> None:
        self._folder, self._describe = folder, describe
        self._entries: list[Entry] = []
        self._ended: list[tuple[int, PointResult]] = []
        self._started = time.monotonic()
        self._due, self._points_described = self._started + 1, 0
        folder.clear()

    def add(self, point: int, start: int, rows: list[dict[str, Any]]) -> None:
        """Queue rows that a running point has yielded, which begin at its row number `start`."""
        self._entries.append((point, "running", start, rows))

    def end(self, point: int, result: PointResult) -> None:
        """Queue the state and the results of a point that has ended."""
        self._ended.append((point, result))

    def write_if_due(self) -> None:
        """Write what is queued to the live folder, if enough time has passed since the last write.

        The longer a run has lasted, the less often it writes, which keeps the files few.
        """
        if (now := time.monotonic()) < self._due or not (self._entries or self._ended):
            return
        ended = [(p, r.state.value, 0, r.output.single_values("results")) for p, r in self._ended]
        entries, self._entries, self._ended = self._entries + ended, [], []
        with contextlib.suppress(OSError):
            if max(entry[0] for entry in entries) >= self._points_described:
                self._folder.describe(about := self._describe())
                self._points_described = len(about["config"]["points"])
            self._folder.add(entries)
        spent = time.monotonic() - now
        self._due = now + max(0.5, (now - self._started) / 200, min(5, 50 * spent), 3 * spent)

    def close(self) -> None:
        """Delete the live folder's files, at the end of the run."""
        self._folder.clear()
