"""Makes the board's pages from the reports' parts, and again only when their runs change."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..analysis.compare import comparison
from ..analysis.page import Page, Section
from ..analysis.report import caveats_of, point_report, report, summary
from ..analysis.view_loader import Views
from ..base.errors import InputError
from ..base.fingerprint import fingerprint
from ..base.location import Location
from ..runs.file_names import MANIFEST, RUNNING
from ..runs.manifest import listed_files
from ..runs.results import Results
from ..runs.states import RunState
from ..runs.status import Progress, in_words, read_status
from ..runs.unfinished import UnfinishedRun
from ..runtime.tracebacks import encodable
from ..views.blocks import Answer

_KEPT, _UNTHINNED_BYTES = 16, 2 * 10**6
_IDLE_FACTOR, _LONGEST_PAUSE = 20, 15
"""A running run's page rests this many times as long as it took to make, or so many seconds."""


@dataclass
class Rendered:
    """A page's HTML, with a stamp that changes when it does."""

    html: str
    stamp: str
    state: Any
    rests_until: float


class RunPages:
    """The pages and files of the runs in `out`."""

    def __init__(self, out: Location, views: Views) -> None:
        self._out, self._views = out, views
        self._pages: dict[Any, Rendered] = {}
        self._locks: dict[Any, threading.RLock] = {}
        self._unfinished: dict[tuple[str, str], UnfinishedRun] = {}
        self._copies: dict[str, list[Results]] = {}
        """The last few copies of each unfinished run, which last as long as they are held."""
        self._answers: dict[Any, str] = {}

    def of_run(self, name: str, point: int | None) -> Rendered:
        """Return the page of a run, or of one of its points."""
        status = self._status(name)
        with self._locks.setdefault(name, threading.RLock()):
            sizes = status and self._live(name, status).log.sizes()
            stamp = self._written_at(name), status and in_words(name, status), sizes
            state = status and (status["state"], status["token"], bool(sizes))
            return self._rendered(
                (name, point), stamp, state, lambda: self._page(name, point, status)
            )

    def of_comparison(self, names: list[str]) -> Rendered:
        """Return the page that compares some finished runs."""
        if len(names) < 2:
            raise InputError("tick two runs or more to compare them.")
        stamp = [self._written_at(name) for name in names]
        with self._locks.setdefault(key := ("compare", *names), threading.RLock()):
            return self._rendered(
                key, stamp, None, lambda: comparison([*map(self._open, names)], self._views)
            )

    def answer(self, name: str) -> str:
        """Return the first answer of a finished run."""
        if (key := (name, self._written_at(name))) not in self._answers:
            run = self._open(name)
            blocks, caveats = summary(run, self._views, 1), list(caveats_of(run))
            answers = (b.text for b in blocks if isinstance(b, Answer) and b not in caveats)
            self._answers[key] = next(answers, "")
        return self._answers[key]

    def file(self, name: str, path: str) -> Location:
        """Return a file that a run's task left, or raise InputError."""
        runs = self._copies.get(name, [])[::-1] if self._status(name) else [self._open(name)]
        for run in (run for run in runs if path in run.manifest.get("artifacts", ())):
            return run.location / path
        raise InputError(f"{name} has no file {path}.")

    def _rendered(self, key: Any, stamp: Any, state: Any, make: Callable[[], Page]) -> Rendered:
        known, stamp, started = self._pages.get(key), fingerprint(repr(stamp)), time.monotonic()
        is_resting = known and state and known.state == state and started < known.rests_until
        if known and (known.stamp == stamp or is_resting):
            return known
        work = time.thread_time()
        html = encodable(make().html(is_served=True))
        # The first time is spent on imports and on old rows, and says little about the next.
        pause = min(_IDLE_FACTOR * (time.thread_time() - work), _LONGEST_PAUSE) if known else 0
        self._pages.pop(key, None)
        self._pages[key] = rendered = Rendered(html, stamp, state, started + pause)
        _trim(self._pages)
        return rendered

    def _page(self, name: str, point: int | None, status: Progress | None) -> Page:
        run = self._live(name, status).open(status) if status else self._open(name)
        if status and run:
            self._copies[name] = [*self._copies.pop(name, [])[-1:], run]
            _trim(self._copies)
        if run is None:
            assert status
            return Page(
                name, status["state"], [Section("Progress", [Answer(in_words(name, status))])]
            )
        return report(run, self._views) if point is None else point_report(run, self._views, point)

    def _folder(self, name: str) -> Location:
        if not name or name.startswith(".") or "/" in name or "\0" in name:
            raise InputError("there is no such run.")
        return self._out / name

    def _status(self, name: str) -> Progress | None:
        """Return a run's progress, unless it has ended, or was stopped after an earlier one had."""
        has_ended = (self._folder(name) / MANIFEST).exists()
        if not (self._out / RUNNING / f".{name}").is_inside(self._out):
            return None
        status = read_status(self._out, name)
        return None if status and status["state"] == RunState.STOPPED and has_ended else status

    def _live(self, name: str, status: Progress) -> UnfinishedRun:
        if (key := (name, status["token"])) not in self._unfinished:
            self._unfinished[key] = UnfinishedRun(self._out, name, _UNTHINNED_BYTES)
            _trim(self._unfinished)
        return self._unfinished[key]

    def _written_at(self, name: str) -> Any:
        return self._out.system.get_file_info((self._folder(name) / MANIFEST).path).mtime_ns

    def _open(self, name: str) -> Results:
        """Open a finished run, or raise InputError if any part of it lies outside `out`."""
        folder = self._folder(name)
        if not (folder / MANIFEST).is_file():
            raise InputError(f"there is no finished run {name} in {self._out}.")
        run = Results(folder) if (folder / MANIFEST).is_inside(self._out) else None
        if run is None or not all(
            (folder / p).is_inside(self._out) for p in listed_files(run.manifest)
        ):
            raise InputError(f"{name} leads outside {self._out}, so the board does not show it.")
        for step in run.manifest.get("steps", ()):
            if (self._folder(step["run"]) / MANIFEST).exists() and step["run"] != name:
                self._open(step["run"])
        return run


def _trim(recent: dict[Any, Any]) -> None:
    for key in list(recent)[:-_KEPT]:
        recent.pop(key, None)
