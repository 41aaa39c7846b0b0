"""The interface between a template and the wrapper of a user's program."""

from collections.abc import Callable
from typing import IO, Any

start: Callable[[list[str], IO[bytes]], Any] | None = None
"""Given a command's words and its input, it returns the running script, or None if it cannot."""

is_for_this_python = False
"""Whether the command's first word stands for the Python that runs the task."""


class Wrapper:
    """A function of Triptych's that runs a user's program."""

    def warm_up(self) -> None:
        """Do once, in the template, what every task would otherwise do."""

    def needs_a_fork(self) -> bool:
        """Return whether any of the user's code runs in the caller's process."""
        return True
