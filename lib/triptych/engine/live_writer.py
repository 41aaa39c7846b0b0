"""Lets other commands read a run's rows, logs and failures while it goes on."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator

from ..base.text import in_natural_order
from ..runs.file_names import LOGGED, PICTURES, STORE
from ..runs.live_log import Curve, Event, LiveFolder, Row
from ..runs.manifest import Manifest
from ..runs.states import PointState
from ..runtime.task_folder import WORK
from ..store.files import FILES
from .outcomes import PointResult
from .task import Task

_LOG_TAIL, _PICTURES_A_POINT = 8000, 20


class LiveWriter:
    """A writer that gathers the news of running and ended points, and saves it in batches."""

    def __init__(
        self, folder: LiveFolder, describe: Callable[[], Manifest], scrub: Callable[[str], str]
    ) -> None:
        """Start an empty log. `scrub` takes the secrets out of a text."""
        self._folder, self._describe, self._scrub = folder, describe, scrub
        self._events: dict[int, Event] = {}
        self._curves: dict[tuple[int, str], Curve] = {}
        self._attempts: dict[tuple[int, str], int] = {}
        self._running: dict[int, str] = {}
        self._ended: list[tuple[int, PointResult, bool]] = []
        self._started = time.monotonic()
        self._due, self._points_described = self._started + 1, 0
        folder.clear()

    def note_running(self, task: Task) -> None:
        """Note that a task is with a worker, with where its folder is and how far its point is."""
        point, note = task.plan.point.index, task.plan.note
        if self._running.get(point) != note:
            self._running[point] = note
            folder = f"{STORE}/{WORK}/{task.key.hex()}" if task.function.folder else None
            own = {"function": task.function.name, "folder": folder, "latest": note}
            self._set(point, state="running", **own)

    def add(self, point: int, table: str, start: int, rows: list[Row]) -> None:
        """Queue some of a point's rows, which begin at its row number `start`."""
        key = point, table
        if not start or key not in self._curves:
            self._attempts[key] = self._attempts.get(key, 0) + (not start)
            self._curves[key] = Curve(self._attempts[key])
        self._curves[key].rows.update(enumerate(rows, start))

    def note_log(self, point: int, function: str, text: str) -> None:
        """Queue the end of what a point's task has printed."""
        self._set(point, function=function, log=text)

    def end(self, point: int, result: PointResult, has_rows: bool) -> None:
        """Queue the state of a point that has ended and, if it `has_rows`, its results."""
        self._running.pop(point, None)
        self._ended.append((point, result, has_rows))

    def write_if_due(self) -> None:
        """Write what is queued to the live folder, if enough time has passed since the last write.

        On an object store each write is a new file, so a long run writes ever less often there.
        """
        if (now := time.monotonic()) < self._due:
            return
        for ended in self._ended:
            self._add_ended(*ended)
        events, curves = list(self._events.values()), self._curves
        self._events, self._curves, self._ended = {}, {}, []
        if not (events or curves):
            return
        self._scrub_all(events, curves)
        points = (*(event["point"] for event in events), *(point for point, _ in curves))
        with contextlib.suppress(OSError):
            if max(points) >= self._points_described:
                self._folder.describe(about := self._describe())
                self._points_described = len(about["config"]["points"])
            self._folder.add(events, curves)
        spent = time.monotonic() - now
        least = 0.3 if self._folder.out.is_local else max(1, (now - self._started) / 200)
        self._due = now + max(least, min(5, 50 * spent), 3 * spent)

    def _set(self, point: int, **fields: object) -> None:
        self._events.setdefault(point, {"point": point}).update(fields)

    def _add_ended(self, point: int, result: PointResult, has_rows: bool) -> None:
        self._set(point, state=result.state.value, folder=None)
        if result.error:
            self._set(point, error=result.error, traceback=result.traceback)
        if pictures := dict(self._pictures(result)):
            self._set(point, pictures=pictures)
        for table in ("results", LOGGED) if has_rows else ():
            rows = result.output.single_values(table)
            if rows or (result.state is PointState.FAILED and (point, table) in self._attempts):
                self.add(point, table, 0, rows)

    def _pictures(self, result: PointResult) -> Iterator[tuple[str, str]]:
        """Yield the name, and the path from `out`, of each of a point's last few pictures."""
        files = (file for own in result.output.files() for file in own)
        pictures = [file for file in files if file.name.lower().endswith(PICTURES)]
        for file in sorted(pictures, key=lambda f: in_natural_order(f.name))[-_PICTURES_A_POINT:]:
            with contextlib.suppress(OSError):
                stored = f"{STORE}/{FILES}/{file.sha256}"
                yield (
                    file.name,
                    self._folder.add_picture(file.sha256, file.data) if file.data else stored,
                )

    def _scrub_all(self, events: list[Event], curves: dict[tuple[int, str], Curve]) -> None:
        for event in events:
            for name in event.keys() & {"log", "error", "traceback", "latest"}:
                event[name] = event[name] and self._scrub(event[name])
            if len(event.get("log", "")) > _LOG_TAIL:
                event["log"] = (
                    f"[The start is left out until the run ends]\n{event['log'][-_LOG_TAIL:]}"
                )
        scrub = functools.cache(self._scrub)  # a label is in many rows
        for row in (row for curve in curves.values() for row in curve.rows.values()):
            if str in map(type, row.values()):
                row.update({k: scrub(v) for k, v in row.items() if type(v) is str})
