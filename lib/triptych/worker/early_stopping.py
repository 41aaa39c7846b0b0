"""Stops a search's trial when its curve misses a bar."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..runtime import live_rows
from ..runtime.facts.unwatched import unwatched

Row = dict[str, Any]
_SECONDS_BETWEEN = 0.2
_STOP = signal.SIGVTALRM
"""Training libraries catch SIGINT and SIGTERM, and none uses this."""


class _Pruned(BaseException):
    """Raised inside a task whose logs have missed a bar."""


@dataclass
class Limits:
    """The bars that a search's trial must meet at certain steps, or be stopped early."""

    step: str
    column: str
    sign: int
    """1 if lower is better."""
    bars: dict[float, float]
    """By step: the highest value, times `sign`, that may go on."""
    is_for_logs: bool = False
    """Whether the curve is one that the task logs, and not one that it yields."""
    is_met: bool = False

    def cut(self, items: Iterator[Any]) -> Iterator[Any]:
        """Yield a trial's items, up to the first that misses its bar, which sets `is_met`."""
        for item in items:
            yield item
            if self._misses(live_rows.single_values(item)):
                self.is_met = True
                getattr(items, "close", list)()
                return

    @contextlib.contextmanager
    def watching(self, logged: Callable[[], list[Row]]) -> Iterator[None]:
        """End a block soon after its logs miss a bar.

        How soon depends on timing, so the caller cuts the logs at that bar with `cut`.
        """
        has_ended, main = threading.Event(), threading.get_ident()

        def watch() -> None:
            pause = _SECONDS_BETWEEN
            while not has_ended.wait(pause):
                started = time.monotonic()
                with contextlib.suppress(ValueError, OSError), unwatched:  # a file is half written
                    if any(map(self._misses, logged()[:-1])):  # the last row may yet grow
                        signal.pthread_kill(main, _STOP)
                        return
                pause = max(_SECONDS_BETWEEN, 20 * (time.monotonic() - started))

        def stop(*_: object) -> None:
            if not has_ended.is_set():
                self.is_met = True
                raise _Pruned

        usual, watcher = signal.signal(_STOP, stop), threading.Thread(target=watch, daemon=True)
        try:
            try:
                watcher.start()
                yield
            finally:
                has_ended.set()
        except BaseException:
            if not self.is_met:  # the task may have made another error of it
                raise
        finally:
            has_ended.set()
            watcher.join()
            signal.signal(_STOP, usual)

    def _misses(self, row: Row) -> bool:
        bar, value = self.bars.get(row.get(self.step, -1e300)), row.get(self.column)
        return bar is not None and value is not None and not self.sign * value <= bar
