"""Counts a run's progress, and shows it in a terminal, in a notebook, or as lines on stderr."""

import contextlib
import html
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..base.text import printable, redact, say

_PLAIN_SECONDS = 5


@dataclass
class Status:
    """A run's progress so far: its counts of points and tasks, and what is under way."""

    SHOWN: ClassVar[int] = 6

    points: int
    finished: int = 0
    failed: int = 0
    computed_tasks: int = 0
    stored_tasks: int = 0
    is_last: bool = False
    is_abandoned: bool = False
    """It ended with nothing to resume."""
    under_way: float = 0.0
    """The running points' fractions done, summed."""
    active: list[tuple[str, str]] = field(default_factory=list)
    """The first running points' labels and notes."""
    slow: list[str] = field(default_factory=list)
    workers: str = ""
    """What the executor says of its workers, such as why they are pending."""

    @property
    def fraction(self) -> float:
        """Return the share of the points that is done, counting the running ones' progress."""
        return (self.finished + self.under_way) / self.points

    def counts(self) -> dict[str, int]:
        """Return the counts that other commands read from the run's status file."""
        tasks = self.computed_tasks + self.stored_tasks
        return {"points": self.points, "finished": self.finished, "tasks": tasks}


class Display:
    """Shows a run's progress. This base class shows nothing."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def say_once(self, message: str) -> None:
        """Show a message, unless this method has already shown the same one."""
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def update(self, status: Status) -> None:
        """Show the run's latest status."""

    def make_way(self) -> None:
        """Stop drawing, since a task is about to prompt."""

    def say(self, message: str) -> None:
        """Show a message to the user."""


@contextlib.contextmanager
def display_here() -> Iterator[Display]:
    """Yield the display that suits this process: a notebook's, a terminal's, or plain lines."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if hasattr(shell, "kernel"):
        yield NotebookBar()
    elif not sys.stderr.isatty():
        yield PlainLines()
    else:
        from rich.console import Console
        from rich.live import Live

        with Live(console=Console(stderr=True), transient=True, refresh_per_second=5) as live:
            yield LiveDisplay(live)


class PlainLines(Display):
    """A display that prints progress as lines on stderr, for when that is no terminal."""

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._next_line = self._started + _PLAIN_SECONDS
        self._has_slow = False

    def update(self, status: Status) -> None:
        """Print a line of counts every few seconds, when a task turns slow, and at the end."""
        is_newly_slow, self._has_slow = bool(status.slow) > self._has_slow, bool(status.slow)
        if time.monotonic() >= self._next_line or status.is_last or is_newly_slow:
            self._next_line = time.monotonic() + _PLAIN_SECONDS
            notes = [f"{label}: {note}" for label, note in status.active[:2] if note]
            say(" | ".join([_counts(status, self._started), *status.slow, *notes]))

    def say(self, message: str) -> None:
        """Print a message on stderr."""
        say(message)


class LiveDisplay(Display):
    """A display that redraws a progress bar in the terminal, using Rich."""

    def __init__(self, live: Any) -> None:
        super().__init__()
        self._live = live
        self._started = time.monotonic()

    def update(self, status: Status) -> None:
        """Redraw the bar, the counts, the slow tasks and the running points."""
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.text import Text

        points = [
            Text(printable(f"  {label}  {note}"), "dim", no_wrap=True, overflow="ellipsis")
            for label, note in status.active
        ]
        bar = Group(ProgressBar(1, status.fraction, width=50), Text())
        slow = [Text(printable(line), "yellow") for line in status.slow]
        self._live.update(Group(bar, Text(_counts(status, self._started)), *slow, *points))

    def say(self, message: str) -> None:
        """Print a message above the bar, with its secrets redacted."""
        self._live.console.print(printable(redact(message)), markup=False, highlight=False)

    def make_way(self) -> None:
        """Remove the bar and stop drawing, since a task is about to prompt."""
        self._live.stop()


class NotebookBar(PlainLines):
    """A display that shows an HTML progress bar in a notebook's cell."""

    _shown: Any = None

    def update(self, status: Status) -> None:
        """Show the bar and the counts, in place of those shown before."""
        lines = [_counts(status, self._started), *status.slow]
        bar = f'<progress value="{status.fraction:.3f}"></progress> '
        output = {"text/html": bar + "<br>".join(map(html.escape, lines)), "text/plain": lines[0]}
        if self._shown is None:
            display = sys.modules["IPython.display"].display
            self._shown = display(output, raw=True, display_id=True)
        else:
            self._shown.update(output, raw=True)


def _counts(status: Status, started: float) -> str:
    elapsed = time.monotonic() - started
    parts = [
        f"{status.finished:,}/{status.points:,} points",
        *([f"{status.failed:,} failed"] if status.failed else []),
        f"{status.computed_tasks:,} tasks computed",
        f"{status.stored_tasks:,} from the store",
        f"{_duration(elapsed)} spent",
    ]
    if 0 < status.fraction < 1:
        parts.append(f"about {_duration(elapsed * (1 / status.fraction - 1))} left")
    return "; ".join(filter(None, (", ".join(parts), status.workers)))


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
