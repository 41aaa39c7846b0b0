"""Starts a template under its watcher, and runs bundles in it. Every executor uses this."""

import contextlib
import fcntl
import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Mapping
from typing import Any

from ..runtime import live_rows
from ..runtime.capture import last_words
from ..runtime.channel import EXIT_STATUS, FLAG_BYTES, RUNNING, Channel, Descriptors, flags_in
from ..runtime.facts.kinds import HOME
from ..runtime.facts.module_origins import find_module, is_triptychs
from ..runtime.messages import (
    Bundle,
    Hello,
    Interpreter,
    JobSpec,
    Preload,
    Reply,
    RunContext,
    WorkerFailure,
)
from .failures import failure_from
from .libraries import after_import
from .store_writer import StoreWriter
from .task_news import TaskNews

_THREAD_COUNTS = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")),
    *("POLARS_MAX_THREADS", "VECLIB_MAXIMUM_THREADS"),
)
ONE_THREAD = dict.fromkeys(_THREAD_COUNTS, "1")
_START = (
    "import sys; sys.path[:] = sys.argv[6:]; from triptych.runtime.main import main; "
    "main(*map(int, sys.argv[1:6]))"
)
_EXIT_SECONDS = 5
"""How long to wait for the job's `atexit` functions."""
_JAX_TAKES = 0.75
"""The fraction of a GPU's memory, or of a task's share of it, that JAX takes at its first use."""
_ROWS_SECONDS = 0.2

Services = Mapping[str, Callable[..., Any]]
"""Functions, by name, that answer what a task asks for on the way, such as a shared value."""
Steps = Generator[list[live_rows.LiveRows], None, Reply | WorkerFailure]


def interpreter_here(environment: Mapping[str, str], own_path: list[str]) -> Interpreter:
    """Return this process's folder and import path, with an environment, for a template to use.

    `own_path` is `sys.path` as it was before the job's folders were put on it.
    """
    own, whole = ([os.path.abspath(folder) for folder in path] for path in (own_path, sys.path))
    # A script's folder comes first on the path, and may hold a `random.py` of its own.
    return Interpreter(os.getcwd(), dict(environment), [*own[1:], *own[:1]], whole)


class TemplateProcess:
    """A watcher process with its template below it, which runs one job's bundles."""

    def __init__(self, context: RunContext, job: JobSpec, preload: Preload) -> None:
        here = context.interpreter or interpreter_here(os.environ, sys.path)
        context, homes = (
            context._replace(interpreter=here),
            homes_of(job.module, here.folder, here.environment),
        )
        self._hello = Hello(context, job, homes, preload, StoreWriter, after_import)
        self._log, self._rows_file = _appended_file(), _appended_file()
        self._news = TaskNews(self._rows_file.fileno(), self._log.fileno())
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as flags, tempfile.TemporaryFile() as mailbox:
            flags.truncate(FLAG_BYTES)
            self._flags = flags_in(flags.fileno())
            files = theirs, flags, self._log, self._rows_file, mailbox
            descriptors = Descriptors(*(file.fileno() for file in files))
            printed = None if context.is_inline else self._log
            self._watcher = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, descriptors), *here.own_path],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                cwd=here.folder,
                env=_environment_for_tasks(context, here.environment),
                pass_fds=descriptors,
            )
        self._socket, self._channel = ours, Channel(ours)
        self._is_idle = self._has_begun = False

    @property
    def is_alive(self) -> bool:
        """Return whether the watcher is still running."""
        return self._watcher.poll() is None

    def run(self, bundle: Bundle, services: Services) -> Steps:
        """Run a bundle, and return its reply, or a failure if the process ends first.

        While it waits, it yields five times a second the rows that have come since.
        """
        self._is_idle = False
        self._news.start_bundle()
        try:
            if not self._has_begun:
                self._has_begun = True
                self._channel.receive()
                self._channel.send(self._hello)
                self._channel.receive()
            self._channel.send(tuple(bundle._replace(job=None)))  # type: ignore[arg-type]
            arrival, due = select.poll(), time.monotonic() + _ROWS_SECONDS
            arrival.register(self._socket, select.POLLIN)
            while True:
                if time.monotonic() > due:
                    yield [*self._news.rows(self._flags[RUNNING]), *self._news.logs()]
                    due = time.monotonic() + _ROWS_SECONDS
                if arrival.poll(1000 * _ROWS_SECONDS):
                    if isinstance(answer := self._channel.receive(), Reply):
                        self._is_idle = True
                        # The reply repeats the notes, as the driver drops a finished task's rows.
                        self._news.rows(-1)
                        return answer._replace(notes=(*answer.notes, *self._news.notes))
                    self._channel.send(services[answer[0]](*answer[1:]))
        except (EOFError, ConnectionError):
            status = self._watcher.wait()  # its own, which is 0 unless it could not start
            words = last_words(self._log.fileno())
            return failure_from(self._flags[EXIT_STATUS] or status, words, self._flags[RUNNING])

    def kill(self) -> None:
        """End the process, from any thread. A `run` that is under way returns a failure."""
        self._watcher.terminate()

    def close(self) -> None:
        """End the process and wait for it. An idle one first runs its job's `atexit` functions."""
        if self._is_idle:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._channel.send(None)
                self._socket.settimeout(_EXIT_SECONDS)
                self._socket.recv(1)
        self.kill()
        self._watcher.wait()
        self._channel.close()
        self._log.close()
        self._rows_file.close()


def to_the_end(
    steps: Steps, on_rows: Callable[[list[live_rows.LiveRows]], object] = lambda rows: None
) -> Reply | WorkerFailure:
    """Wait for a running bundle, passing its rows to `on_rows`, and return its answer."""
    try:
        while True:
            if rows := next(steps):
                on_rows(rows)
    except StopIteration as end:
        answer: Reply | WorkerFailure = end.value
        return answer


def _environment_for_tasks(context: RunContext, usual: dict[str, str]) -> dict[str, str]:
    """Return the tasks' environment. With one hash seed, sets have one order in every process."""
    own = dict.fromkeys(_THREAD_COUNTS, str(context.threads)) | {"PYTHONHASHSEED": "0"}
    if context.gpus is not None:
        own["CUDA_VISIBLE_DEVICES"] = ",".join(context.gpus)
    if context.gpu_share < 1:
        usual = {"XLA_PYTHON_CLIENT_MEM_FRACTION": f"{_JAX_TAKES * context.gpu_share:.3f}"} | usual
    return usual | own


def _appended_file() -> Any:
    """Return a temporary file in append mode.

    It is emptied between tasks, and the next write must then go to its start.
    """
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
    return file


def homes_of(module: str, folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the folders from which a job may name files: the working one, its own, and home."""
    homes = {"": folder}
    if module and (spec := find_module(module)) and spec.origin and not is_triptychs(spec.origin):
        homes[module] = os.path.dirname(spec.origin)
    if len(home := environment.get("HOME", "").rstrip("/")) > 1:
        homes[HOME] = home
    return homes
