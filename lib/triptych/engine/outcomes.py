"""Records how a point ended."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..rows.output import Output
from ..runs.states import PointState


@dataclass(slots=True)
class PointResult:
    """A point's final state and rows, with its error if it failed."""

    state: PointState
    output: Output
    error: str | None = None
    traceback: str | None = None
    columns: dict[str, Any] | None = None
    """What a search adds to its row of the table `points`."""
    is_unstored: bool = False
    """In a dry run: it stopped at a task that would be computed."""
    kept_across: Collection[str] = ()
    """The edits of code that the user vouched for."""

    def fail(self, error: str, traceback: str | None = None) -> None:
        """Mark the point as failed, and drop all its rows but those of the table `tasks`."""
        self.state, self.error, self.traceback = PointState.FAILED, error, traceback
        self.output.keep_only("tasks")
