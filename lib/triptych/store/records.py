"""A task's result, as it travels and as it is stored."""

from typing import Any, NamedTuple

from .files import LeftFile


class TaskResult(NamedTuple):
    payload: Any
    """The packed value; empty after an error."""
    error: str | None = None
    traceback: str = ""
    seconds: float = 0.0
    host: str = ""
    worker: int = 0
    log: str | None = None
    is_unseeded: bool = False
    """It drew random numbers that nobody had seeded."""
    peak_memory: int | None = None
    files: tuple[LeftFile, ...] | None = None
    """What it left in its folder; None if it has none."""
    traces: tuple[str, ...] = ()
    """The names of the lists of facts that it rests on."""
