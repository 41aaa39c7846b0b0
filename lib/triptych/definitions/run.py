"""`Run`: everything that a job's plan can ask of the engine."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")
MAX_TASKS = 10_000_000
"""The most tasks that one point may have."""


class Shared(Generic[Value]):
    """A large value that many tasks read. Pass it as an argument, and the task gets the value."""


class Run(ABC):
    """One point's view of the run.

    A task is a function at the top of a module whose result depends on its arguments alone.
    `memory` is the bytes that it needs, and `keep=False` leaves its result out of the store.
    `cores` is how many it can use; it gets more than one only where others would stand idle.
    """

    seed: int
    seconds: float
    """The task seconds that this point has used, stored ones included."""

    @abstractmethod
    async def one(
        self,
        function: Callable[..., Value],
        *args: Any,
        memory: int = 0,
        keep: bool = True,
        cores: int = 1,
    ) -> Value:
        """Run one task, `function(*args)`, and return its result."""

    @abstractmethod
    def stream(
        self,
        function: Callable[..., Value],
        calls: Iterable[Any],
        *,
        split: Callable[[Value], Iterable[Any]] | None = None,
        memory: int = 0,
        keep: bool = True,
        cores: int = 1,
    ) -> AsyncIterator[Value]:
        """Run a task for each tuple of arguments, and yield the results in that order.

        `calls` is drawn lazily, and leaving the loop cancels the rest. `split` gives the further
        calls that a result asks for; their results follow their parent's.
        """

    @abstractmethod
    def shared(self, function: Callable[..., Value], *args: Any, memory: int = 0) -> Shared[Value]:
        """Return a reference to a task's result, to pass to other tasks.

        Each node gets one copy of the result.
        """

    @abstractmethod
    def emit(self, table: str, rows: Any) -> None:
        """Add rows: a dict for one, a list of dicts, a dict of columns, or an Arrow table."""

    @abstractmethod
    def progress(self, done: float, total: float, note: str = "") -> None:
        """Tell the progress display that this point has done `done` of `total`."""

    @abstractmethod
    def say(self, message: str) -> None:
        """Tell the user something, once for all points."""

    @abstractmethod
    def warn(self, message: str) -> None:
        """Tell the user something that qualifies the results, now and in the report's answer."""

    @abstractmethod
    def out_of_time(self, limit: float | None) -> bool:
        """Return whether the point has used `limit` task seconds; if so, it ends as `partial`."""

    @abstractmethod
    def checkpoint(self, state: Any, *, final: bool = False) -> None:
        """Save `state` and the rows so far in place of the last checkpoint.

        Nothing is saved unless a checkpoint is due or this is the `final` one.
        """

    @abstractmethod
    def restore(self) -> Any:
        """Return the last checkpoint's state and emit its rows again, or None if there is none."""
