"""Defines a run's status, and the display to which the scheduler reports it."""

from dataclasses import dataclass, field
from typing import ClassVar


@dataclass
class Status:
    """A run's progress so far: its counts of points and tasks, and what is under way."""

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
    """What the executor says of its workers, such as why they are pending."""

    @property
    def fraction(self) -> float:
        """Return the share of the points that is done, counting the running ones' progress."""
        return (self.finished + self.under_way) / self.points


class Display:
    """Shows a run's progress. This base class shows nothing."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def say_once(self, message: str) -> None:
        """Show a message, unless this method has already shown the same one."""
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def update(self, status: Status) -> None:
        """Show the run's latest status."""
        pass

    def make_way(self) -> None:
        """Stop drawing, since a task is about to prompt."""

    def say(self, message: str) -> None:
        """Show a message to the user."""
        pass
