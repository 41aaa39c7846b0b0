"""Defines a task as the driver tracks it, and the values that tasks share."""

import io
import pickle
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from ..base.fingerprint import Named
from ..definitions import run as public
from ..executors.interface import SharedBlock
from ..jobspec.arguments import ArgumentPickler
from ..runtime.messages import TaskFunction, TaskResult
from ..runtime.shared_values import pack_shared
from ..tracking.pickling import Pickler

Value = TypeVar("Value")


class TaskError(Exception):
    """The error that a plan gets when its task raised, or the task's workers kept dying."""

    def __init__(self, message: str, traceback: str) -> None:
        super().__init__(message)
        self.traceback = traceback


@dataclass(frozen=True, slots=True)
class Needs:
    """A plan's options for a task: its bytes and cores, and whether to store its result."""

    memory: int
    cores: int
    is_kept: bool


@dataclass(eq=False, slots=True)
class Task:
    """One call of a function, from its request to its result. A plan awaits it."""

    plan: Any
    """The `Plan` that asked for it."""
    function: TaskFunction
    args: tuple[Any, ...]
    key: bytes
    """Its name in the store; empty if its result is not kept."""
    needs: Needs
    packed: bytes = b""
    """The arguments, packed at once if it may have to run, since the plan can change them."""
    shared: tuple[Any, ...] = ()
    result: TaskResult | None = None
    value: Any = None
    cancelled: bool = False
    cached: bool = False
    losses: int = 0
    retries: int = 0
    """How often it has failed and gone again, as `retries=` allows."""
    attempts: int = 0
    earlier_keys: tuple[tuple[bytes, str], ...] = ()
    runs_alone: bool = False
    """It ran out of a GPU's memory beside other tasks."""
    listeners: list[Callable[["Task"], None]] = field(default_factory=list)

    def __await__(self) -> Generator["Task", None, None]:
        if self.result is None:
            yield self


@dataclass(eq=False)
class Shared(public.Shared[Value], Named):
    """A large value that many tasks read. It is computed only if one of them has to run."""

    key: bytes
    producer: Task
    requested: bool = False
    block: Any = None
    """The value, packed, once there is one."""
    traces: tuple[str, ...] = ()
    """What its producer read, which the tasks that take it depend on too."""

    def hashed_as(self) -> bytes:
        """Return the producer's key, which stands for the value in the keys of other tasks."""
        return self.key


def shared_block(value: Any, is_crossing: bool = False) -> SharedBlock:
    """Pack a value for many tasks. If it `is_crossing`, they run in another Python."""
    buffers: list[pickle.PickleBuffer] = []
    pickler = ArgumentPickler if is_crossing else Pickler
    pickler(file := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(value)
    return SharedBlock(uuid.uuid4().hex, pack_shared(file.getvalue(), buffers))


class TaskQueue(Protocol):
    """The queue to which a plan hands its tasks, which in practice is the scheduler."""

    def request(self, task: Task) -> None:
        """Answer a task from the store, or queue it."""

    def cancel(self, task: Task) -> None:
        """Cancel a task, unless it has finished."""

    def window(self, function: TaskFunction) -> tuple[int, int]:
        """Return how many of a stream's tasks may be under way, and how many ahead of the first."""

    def say(self, message: str) -> None:
        """Tell the user something, once for all points."""

    def warn(self, message: str) -> None:
        """Tell the user something that qualifies the results."""
