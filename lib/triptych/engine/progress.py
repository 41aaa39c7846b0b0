"""What the scheduler tells the display."""

from dataclasses import dataclass, field
from typing import ClassVar


@dataclass
class Status:
    SHOWN: ClassVar[int] = 6

    points: int
    finished: int = 0
    failed: int = 0
    computed_tasks: int = 0
    stored_tasks: int = 0
    is_last: bool = False
    is_abandoned: bool = False
    """It ended with nothing to resume."""
    under_way: float = 0.0
    """The running points' fractions done, summed."""
    active: list[tuple[str, str]] = field(default_factory=list)
    """The first running points' labels and notes."""
    slow: list[str] = field(default_factory=list)
    workers: str = ""
    """What the executor says of them, such as why they are pending."""

    @property
    def fraction(self) -> float:
        return (self.finished + self.under_way) / self.points


class Display:
    """Shows a run's progress. This base class shows nothing."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def update(self, status: Status) -> None:
        pass

    def make_way(self) -> None:
        """Stops drawing, since a task is about to prompt."""

    def say(self, message: str) -> None:
        pass
