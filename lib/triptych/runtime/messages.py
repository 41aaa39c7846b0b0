"""The messages that travel between the driver and a template."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from .facts.traces import Link

GPUS, VISIBLE_GPU, ISOLATION = "resources.gpus", "the GPU", "isolation"
"""The names of what a run gives its tasks."""


class Code(Protocol):
    """A value that no file holds, such as a function that was typed in a notebook."""

    @property
    def digest(self) -> str:
        """A hash of the value."""

    def load(self) -> Any:
        """Return the value."""


class StoreWriter(Protocol):
    """The means by which a task's results get into the store."""

    @property
    def store_folder(self) -> str | None:
        """The store's folder if it is on a disk shared with the driver, else None."""

    def live_tokens(self) -> set[str]:
        """Return the tokens of the runs that are going on in the same `out`."""

    def pack(self, value: Any, is_kept: bool) -> Any:
        """Return a task's value, packed for sending. `is_kept` says whether it will be stored."""

    def save_file(self, path: str, size: int, sha256: str, may_move: bool) -> None:
        """Store a file that a task has left."""


class Interpreter(NamedTuple):
    """How to start a Python like the user's."""

    folder: str
    environment: dict[str, str]
    own_path: list[str]
    """Enough to import Triptych, with none of the job's folders before it."""
    path: list[str]


class Python(NamedTuple):
    """Another Python than the driver's, in which a job's tasks run."""

    name: str
    """Its name in messages."""
    tag: str
    """Marks the facts that only this Python can check."""
    words: tuple[str, ...]
    """The command that starts it."""
    prefix: str = ""
    """The environment to activate first."""
    folders: tuple[str, ...] = ()
    """The folders that the job is imported from."""
    variables: dict[str, str] | None = None
    """Takes the place of `RunContext.variables`."""


class RunContext(NamedTuple):
    """The settings that are the same for all of a run's tasks."""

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
    """The GPUs that the task may see. None leaves the choice to the environment."""
    gpu_share: float = 1.0
    variables: dict[str, str] | None = None
    """The environment that a later run will compare with, if it is not the task's own."""
    is_on_a_node: bool = False
    """Whether tasks may run on other machines than the driver's."""
    given: dict[str, str] | None = None
    """The state of each `GivenFact`."""
    keeps_edits: bool = False
    """Whether the user has vouched for any edit of code, with `--keep`."""
    python: str = ""
    """In another Python than the driver's, its tag."""
    retries: int = 0


class JobSpec(NamedTuple):
    """What a template needs to load a job."""

    name: str
    module: str = ""
    """Empty if the job has no file."""
    before: tuple[Callable[[], None], ...] = ()
    after: tuple[Callable[[], None], ...] = ()
    """These are called before and after the import, to set what a script or a notebook had set."""
    declared: str = ""
    """Names the state of its declared files."""
    is_shared: bool = False
    """Whether its tasks are vouched for, and so may run in one process."""
    guests: tuple[Code, ...] = ()
    """The functions in its keys, for which the job cannot vouch."""
    python: Python | None = None
    runs_python: bool = False
    """Whether its command's first word stands for `python`."""
    script: str = ""
    """The Python script that its command runs, if that may start warm."""


class LibraryImport(NamedTuple):
    """An import of a library, and the variables that the job had set by then."""

    name: str
    file: str | None
    variables: dict[str, str | None]


class Preload(NamedTuple):
    """What a template may hold, as far as earlier templates of the job have found."""

    holds_the_job: bool = True
    libraries: tuple[LibraryImport, ...] = ()
    """Imported in the job's place, if each task must import the job for itself."""
    learns_imports: bool = True
    """Whether it may import what libraries imported late in its tasks."""
    may_share: bool = True
    """Whether it may itself run the tasks that are proved to change nothing."""


class Hello(NamedTuple):
    """The first message to a watcher."""

    context: RunContext
    job: JobSpec
    homes: dict[str, str]
    preload: Preload
    make_store_writer: Callable[[RunContext, Callable[..., Any]], StoreWriter]
    """Makes the store_writer, given the context and a function that asks the driver."""
    after_import: Callable[[], None]
    """Called whenever a library has been imported."""


@dataclass(frozen=True, eq=False)
class TaskFunction:
    """A task's function: by its module and name, or whole if it has no file."""

    module: str
    name: str
    code: Code | None = None
    folder: tuple[str, int | None] | None = None
    """The name and position of its parameter of type `Folder`."""
    is_wrapped: bool = False
    """Whether it is a `partial` that seeds the generators and calls its first argument."""


class TaskCall(NamedTuple):
    """One task in a bundle."""

    function: int
    """Its place in the bundle's functions."""
    args: bytes
    shared: tuple[str, ...] = ()
    """The names of the shared values that fill the gaps in `args`."""
    key: bytes = b""
    """Its name in the store; empty if its result is not kept."""
    earlier_keys: tuple[tuple[bytes, str], ...] = ()
    """The names that it had before some edits, each with the edit in words."""


class Bundle(NamedTuple):
    """Tasks of one job, which a template runs in turn."""

    job: JobSpec
    functions: list[TaskFunction | str]
    """The tasks' functions. A large one is given as the name of a shared value."""
    calls: list[tuple[Any, ...]]
    seconds: float = 1.0
    """After this long, the tasks that have not begun are handed back."""
    cores: int = 1
    known_traces: tuple[str, ...] = ()
    """The names of the traces that the driver need not be sent again."""


class LeftFile(NamedTuple):
    """A file that a task left in its folder."""

    name: str
    """Its path inside the task's folder."""
    size: int
    sha256: str
    is_program: bool
    data: bytes | None
    """A small file travels inside its task's result, and is not stored apart."""


class TaskResult(NamedTuple):
    """A task's result, as it travels and as it is stored."""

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


class Death(NamedTuple):
    """How a task's process ended before it gave a result."""

    status: int
    """The exit status, as `subprocess` gives it."""
    last_words: str


class Reply(NamedTuple):
    """A template's answer to a bundle."""

    results: list[tuple[Any, ...]]
    """A `TaskResult` for each of the first calls, or for all."""
    links: dict[str, Link]
    written: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    """Messages for the user, each to be said once."""
    death: Death | None = None
    """How the task after the last result died, if it did."""
    starting_seconds: float = 0.0
    """The time spent starting and ending the tasks' processes, imports and compiling included."""
    successor: Preload | None = None
    """If the template has ended: what the next one may hold."""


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
    """Something else killed it, or its node was lost."""
    WORKER_ENDED = auto()
    """Its Slurm job met its time limit, or was pre-empted or cancelled."""
    UNFIT_NODE = auto()
    """It ran on a node whose results are not taken."""


class WorkerFailure(NamedTuple):
    """An executor's report that a bundle got no reply, with the cause and what else is known."""

    cause: Cause
    words: str = ""
    """What the task printed last."""
    memory: int = 0
    detail: str = ""
    culprit: int | None = None
    """The place in the bundle of the task that was running, if that is known."""
