"""Marks Triptych's own work inside a task process, which must not count as the task's."""

import sys
from collections.abc import Callable
from typing import Any


class Unwatched:
    """A block of Triptych's own work, whose files are no part of any result."""

    def __init__(self) -> None:
        self.depth = 0
        self.tell: Callable[[bool], None] = lambda is_inside: None

    def __enter__(self) -> None:
        if is_main_thread():
            self.depth += 1
            self.tell(True)

    def __exit__(self, *_: object) -> None:
        if is_main_thread():
            self.depth -= 1
            self.tell(self.depth > 0)

    def calls(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            with self:
                return function(*args)

        return call


unwatched = Unwatched()


def is_main_thread() -> bool:
    threading = sys.modules.get("threading")
    return threading is None or threading.current_thread() is threading.main_thread()
