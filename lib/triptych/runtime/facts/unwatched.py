"""Marks Triptych's own work in a template or a task, which must not count as the task's."""

import threading
from collections.abc import Callable
from typing import Any


class Unwatched:
    """A context manager that marks Triptych's own work, whose files are no part of any result."""

    def __init__(self) -> None:
        self._depths: dict[int, int] = {}
        """How many blocks each thread is inside."""
        self.tell: Callable[[bool], None] = lambda is_inside: None
        """Lets the watcher know, for the main thread."""
        self.call: Callable[..., Any] = lambda function, *args: function(*args)
        """Calls a function that touches many files, where the kernel need not report each."""

    def __enter__(self) -> None:
        self._move(1)

    def __exit__(self, *_: object) -> None:
        self._move(-1)

    @property
    def is_inside(self) -> bool:
        """Whether the calling thread is inside an unwatched block."""
        return self._depths.get(threading.get_ident(), 0) > 0

    def _move(self, step: int) -> None:
        thread = threading.get_ident()
        self._depths[thread] = depth = self._depths.get(thread, 0) + step
        if thread == threading.main_thread().ident:
            self.tell(depth > 0)


unwatched = Unwatched()
