"""An enum of texts, which Python has only from 3.11."""

from enum import Enum


class StrEnum(str, Enum):
    """An enum whose members are their own text, also when they are printed."""

    def __str__(self) -> str:
        return str(self.value)
