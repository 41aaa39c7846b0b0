"""The user's own function, named in a config as `FILE.py:NAME` or `module:name`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..base.fingerprint import Named
from ..tracking.portable import Portable


@dataclass(frozen=True)
class Function(Named):
    name: str
    code: Portable = field(repr=False)

    def load(self) -> Callable[..., Any]:
        """Call this inside the task, which then depends on the function's file."""
        function: Callable[..., Any] = self.code.load()
        return function

    def hashed_as(self) -> list[str]:
        return [self.name, self.code.digest]
