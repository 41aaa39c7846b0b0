"""Defines what the dispatcher needs of any executor."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import InputError, amount_of_memory
from ..base.resources import Resources
from ..runtime.live_rows import LiveRows
from ..runtime.messages import Bundle, Reply, RunContext, WorkerFailure

GRACE_SECONDS = 2
"""An abandoned task gets this long to end, since stopping it costs its process."""


Deliver = Callable[[str, int, Any, bool], None]
"""Takes a piece of a file for the store: its place there, its offset, its bytes, if it ends."""


class Sender(NamedTuple):
    """The run that sends a bundle: its context, its way to store files, and its demand."""

    context: RunContext
    deliver: Deliver
    demand: Resources


@dataclass(eq=False)
class SharedBlock:
    """A value that several bundles read, packed once."""

    name: str
    data: bytearray


@dataclass(eq=False)
class Submission:
    """A bundle that has been handed to an executor."""

    sender: Sender
    bundle: Bundle
    shared: Mapping[str, SharedBlock]
    label: str
    """The name of its first task, for messages."""
    demand: Resources
    declared_memory: int = 0
    """What its tasks asked for. The demand is more if one was seen to use more."""
    rows: deque[LiveRows] = field(default_factory=deque)
    """What its tasks have yielded so far. The executor adds, and the dispatcher takes."""

    @property
    def services(self) -> dict[str, Callable[..., Any]]:
        """Return the callbacks by which a local task gets shared values and stores files."""
        return {"shared": lambda name: self.shared[name].data, "deliver": self.sender.deliver}


@dataclass(frozen=True)
class Shipment:
    """The code to send to a cluster's nodes, and the modules and libraries that they must have."""

    stage: Callable[[Path], dict[str, Any]]
    """Copies the code into an empty folder, and gives the `runtime_env` that sends it."""
    modules: list[str]
    libraries: list[str]


Answer = tuple[Submission, Reply | WorkerFailure]


def too_large(
    submission: Submission, offered: float, fix: str = "Choose a smaller size, or a larger machine"
) -> InputError:
    """Return the error for a bundle that needs more than the largest node's `offered` bytes."""
    return InputError(
        f"{submission.label} needs {amount_of_memory(submission.demand.memory)}, and the largest "
        f"node offers {amount_of_memory(offered)}. {fix}."
    )


class Executor:
    """Runs bundles in task processes."""

    workers = 1
    capacity = 1
    """How many bundles to keep submitted."""
    cores_of_a_node = 1
    can_grow = False
    note = ""
    """A line about the workers, for the progress display."""

    def check(self) -> None:
        """Refuse a demand that cannot be met, if that is known without starting anything."""

    def start(self) -> None:
        """Start the workers, unless they have been started.

        It is called before each bundle, so that nothing starts where everything is stored.
        """

    def submit(self, submission: Submission) -> None:
        """Accept a bundle to run. Its answer comes from a later `wait`."""
        raise NotImplementedError

    def wait(self, seconds: float) -> list[Answer]:
        """Return the bundles that have ended, once there is one or after about `seconds`."""
        raise NotImplementedError

    def abandon(self, submission: Submission) -> None:
        """Give up on a bundle that nobody needs any more. `wait` still reports its end."""

    def show_demand(self, bundles: Mapping[Resources, int]) -> None:
        """Hear how many bundles of each demand could run at once, if there were the workers."""

    def close(self) -> None:
        """End whatever was started."""
