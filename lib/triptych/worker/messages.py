"""What travels between the driver and a task process."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from ..tracking.portable import Portable
from ..tracking.traces import Link


class Interpreter(NamedTuple):
    """How to start a Python like the user's."""

    folder: str
    environment: dict[str, str]
    own_path: list[str]
    """Enough to import Triptych, with none of the job's folders before it."""
    path: list[str]


class RunContext(NamedTuple):
    """What is the same for all of a run's tasks."""

    token: str
    """Names this driver's run. A worker that finds it in the status file can write to `out`."""
    out: str = ""
    name: str = ""
    attempt: str = ""
    """Stays the same while an unfinished run is resumed."""
    salt: str = ""
    timeout: float | None = None
    watch: str = "kernel"
    ignore: tuple[str, ...] = ()
    force: bool = False
    is_inline: bool = False
    is_debugged: bool = False
    interpreter: Interpreter | None = None
    """None on a cluster, where each node has its own."""
    threads: int = 1
    gpus: tuple[str, ...] | None = None
    """Those that the task may see. None leaves the choice to the environment."""
    variables: dict[str, str] | None = None
    """The environment that a later run will compare with, if it is not the task's own."""


class JobSpec(NamedTuple):
    """What a task process needs to load a job."""

    name: str
    module: str = ""
    """Empty if the job has no file."""
    set_by_hand: Portable | None = None
    declared: str = ""
    """Names the state of its declared files."""


@dataclass(frozen=True, eq=False)
class TaskFunction:
    """By its module and name, or whole if it has no file."""

    module: str
    name: str
    code: Portable | None = None
    folder: tuple[str, int | None] | None = None
    """The name and position of its parameter of type `Folder`."""


class TaskCall(NamedTuple):
    function: int
    """Its place in the bundle's functions."""
    args: bytes
    shared: tuple[str, ...] = ()
    """The names of the shared values that fill the gaps in `args`."""
    key: bytes = b""
    """Its name in the store; empty if its result is not kept."""


class Bundle(NamedTuple):
    """Tasks of one job, which a task process runs in turn."""

    job: JobSpec
    functions: list[TaskFunction | str]
    """A large one is a shared value, of this name."""
    calls: list[tuple[Any, ...]]
    seconds: float = 1.0
    """After this long, the tasks that have not begun are handed back."""
    cores: int = 1
    known_traces: tuple[str, ...] = ()
    """Those that the driver need not be sent again."""


class Reply(NamedTuple):
    results: list[tuple[Any, ...]]
    """A `TaskResult` for each of the first calls, or for all."""
    links: dict[str, Link]
    lasting_trace: str = ""
    """What counts for every further task of this process."""
    written: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    """For the user, each to be said once."""
    is_last: bool = False
    """The process cannot be made fresh again, and has ended."""


class Cause(Enum):
    """Why a bundle got no reply."""

    TIMEOUT = auto()
    CRASH = auto()
    """Native code failed, as with a segmentation fault."""
    EXIT = auto()
    """The task ended its process, as with `os._exit`."""
    MEMORY = auto()
    """Ray's memory monitor killed it."""
    KILLED = auto()
    """Something else did, or its node was lost."""
    WORKER_ENDED = auto()
    """Its Slurm job met its time limit, or was pre-empted or cancelled."""
    UNFIT_NODE = auto()
    """It ran on a node whose results are not taken."""


class Loss(NamedTuple):
    cause: Cause
    words: str = ""
    """What the task printed last."""
    memory: int = 0
    detail: str = ""
    culprit: int | None = None
    """The place in the bundle of the task that was running, if that is known."""
