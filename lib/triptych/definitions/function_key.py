"""The user's own function, named in a config as `FILE.py:NAME` or `module:name`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..base.fingerprint import Named
from ..tracking.portable import Portable


@dataclass(frozen=True)
class Function(Named):
    """A user's function that a key names, packed so that it can travel to tasks."""

    name: str
    code: Portable = field(repr=False)

    def load(self) -> Callable[..., Any]:
        """Return the function.

        Call this inside the task, which then depends on the function's file.
        """
        function: Callable[..., Any] = self.code.load()
        return function

    def hashed_as(self) -> list[str]:
        """Return the name and the code's hash, which stand for the function in a fingerprint."""
        return [self.name, self.code.digest]
