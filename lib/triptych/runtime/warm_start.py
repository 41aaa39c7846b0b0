"""Where a command finds out whether its template can start its script warm."""

from collections.abc import Callable
from typing import IO, Any

start: Callable[[list[str], IO[bytes]], Any] | None = None
"""Given a command's words and its input, it returns the running script, or None if it cannot."""
