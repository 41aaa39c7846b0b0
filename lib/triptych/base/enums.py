"""An enum of texts, which Python has only from 3.11."""

from enum import Enum


class StrEnum(str, Enum):
    """A member is its text, also when it is printed."""

    def __str__(self) -> str:
        return str(self.value)
