"""Where a command finds out how its template would have it start Python."""

from collections.abc import Callable
from typing import IO, Any

start: Callable[[list[str], IO[bytes]], Any] | None = None
"""Given a command's words and its input, it returns the running script, or None if it cannot."""

is_for_this_python = False
"""Whether the command's first word stands for the Python that runs the task."""
