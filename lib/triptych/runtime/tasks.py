"""Runs one task: in a fork of the template, or in the template where tasks may share it."""

import atexit
import contextlib
import faulthandler
import gc
import io
import os
import pickle
import socket
import sys
import threading
import warnings
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from . import clock, seeding, unseeded
from .capture import Capture
from .facts import sources
from .facts.unwatched import unwatched
from .loading import JobLoader
from .memory import PeakMemory
from .messages import Hello, StoreWriter, TaskCall, TaskFunction, TaskResult
from .observer import Observer
from .shared_values import SharedValues
from .task_folder import TaskFolder
from .tracebacks import post_mortem, traceback_of, with_advice

_DEFINITIONS = ModuleType, FunctionType, type


class TaskRunner:
    """Calls a job's functions, and makes a result of whatever happens."""

    def __init__(
        self,
        hello: Hello,
        loader: JobLoader,
        observer: Observer,
        capture: Capture,
        shared: SharedValues,
        store_writer: StoreWriter,
        log_file: int,
    ) -> None:
        self._context, self._job, self._loader = hello.context, hello.job, loader
        self._observer, self._capture, self._shared = observer, capture, shared
        self._store_writer, self._log_file = store_writer, log_file
        self._memory = PeakMemory()
        self._place = socket.gethostname(), os.getpid()
        self.open_files: list[Any] = []
        """The files that the job's top level has opened."""

    def run(
        self,
        wanted: TaskFunction,
        call: TaskCall,
        ends: bool,
        is_vouched_for: bool,
        is_probed: bool,
    ) -> TaskResult:
        """Run a task. Its errors come back as values, so that only lost tasks are tried again.

        If the process `ends` with it, it ends as a script does. If it `is_probed`, which is slow,
        draws with no seed are noticed.
        """
        pid, timeout, args = os.getpid(), self._context.timeout, None
        payload, folder, files, error, trace = b"", None, None, None, ""
        unseeded_states, is_stopped, before = dict[str, Any](), False, dict[str, Any]()
        started = clock.working_seconds()
        try:
            function = self._loader.loaded(wanted) or self.load(wanted)
            before = _globals() if ends else {}
            args, named = self._arguments(call), dict[str, Any]()
            if wanted.folder:
                with unwatched:
                    folder = TaskFolder(
                        self._context, self._job, call, self._observer, self._store_writer
                    )
                    args, named = _with_folder(args, wanted.folder, folder.path)
            if not wanted.is_wrapped:
                unseeded_states = self._start_generators(is_vouched_for, is_probed)
            if timeout:
                faulthandler.dump_traceback_later(timeout, exit=True, file=self._log_file)
            started = clock.working_seconds()
            # Where tasks share a process, each shows its own warnings though another gave the same.
            with contextlib.nullcontext() if ends else warnings.catch_warnings():
                value = function(*args, **named)
            _exit_unless_in(pid)
            payload = self._store_writer.pack(value, bool(call.key))
            del value
        except BaseException as failure:
            _exit_unless_in(pid, failure)
            is_stopped = isinstance(failure, KeyboardInterrupt)
            error, trace = self._describe(failure)
        seconds = clock.working_seconds() - started
        if ends:
            self.end_as_a_script(before)
        if timeout:
            faulthandler.cancel_dump_traceback_later()
        with unwatched:
            try:
                files = folder.collect() if folder and error is None else None
            except (OSError, ValueError) as failure:
                payload, (error, trace) = b"", self._describe(failure)
            is_unseeded = is_probed and unseeded.drew_unseeded(
                unseeded_states, self._observer.names_used()
            )
            traces = self._observer.after_task(args, is_vouched_for)
            if folder:
                folder.close(has_finished=error is None, has_failed=not is_stopped)
        seeding.active_seed = None
        log, peak = self._capture.take(), None if ends else self._memory.take()
        return TaskResult(
            payload, error, trace, seconds, *self._place, log, is_unseeded, peak, files, traces
        )

    def load(self, wanted: TaskFunction) -> Callable[..., Any]:
        """Load a task's function. What that uses counts for every task of this process."""
        function = self._loader.load(wanted)
        with unwatched:
            self._observer.after_loading()
        return function

    def failure(self, error: BaseException) -> TaskResult:
        """Return the result of a task whose function could not be loaded."""
        words, trace = self._describe(error)
        with unwatched:
            traces = self._observer.after_task((), True)
        return TaskResult(b"", words, trace, 0.0, *self._place, self._capture.take(), traces=traces)

    def flush(self) -> None:
        """Flush the job's open files and the log, which a fork would otherwise write again."""
        for file in self.open_files:
            with contextlib.suppress(Exception):
                file.flush()
        self._capture.flush()

    def _describe(self, error: BaseException) -> tuple[str, str]:
        with unwatched:
            words, trace = with_advice(error), traceback_of(error)
            if self._context.is_debugged:
                post_mortem(error)
        return words, trace

    def _arguments(self, call: TaskCall) -> Any:
        args, gaps = pickle.loads(call.args)
        for place, name in zip(gaps, call.shared, strict=True):
            args[place] = self._shared.get(name)
        return args

    def _start_generators(self, is_vouched_for: bool, is_probed: bool) -> dict[str, Any]:
        """Leave the generators as the job's top level did. Return the unseeded ones, if probed."""
        with unwatched:
            if not is_vouched_for:
                seeding.unseed()
            seeding.restore(seeded := self._loader.generators)
            every = seeding.states() if is_probed else {}
        return {name: state for name, state in every.items() if name not in seeded}

    def end_as_a_script(self, before: dict[str, dict[str, Any]]) -> None:
        """Join threads, run `atexit`, and close files. Modules are not torn down, which is slow."""
        run_exit_functions()
        _drop_new_globals(before)
        gc.collect()
        objects = gc.get_objects()
        kinds = {kind for kind in set(map(type, objects)) if io.IOBase.__base__ in kind.__mro__}
        files = [each for each in objects if type(each) in kinds] if kinds else []
        # A wrapper must be closed before the file that it writes to.
        for file in sorted(files, key=_depth_of_wrapper):
            with contextlib.suppress(Exception):
                if file.writable() and not _is_kept_open(file):
                    file.close()
        self.flush()


def run_exit_functions() -> None:
    """Join threads and run `atexit` functions, as Python does first as it ends.

    Python has no public way to ask for that.
    """
    with contextlib.suppress(Exception):
        threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()


def _globals() -> dict[str, dict[str, Any]]:
    own = (name for name, source in sources.loaded.items() if not source.is_triptychs)
    return {
        name: dict(getattr(sys.modules.get(name), "__dict__", {}))
        for name in own
        if name in sys.modules
    }


def _drop_new_globals(before: dict[str, dict[str, Any]]) -> None:
    """Let go of what a task has put in the user's modules, which may have work to finish."""
    for name, namespace in _globals().items():
        for member, value in namespace.items():
            is_new = name in before and before[name].get(member, namespace) is not value
            # As in Python's own teardown, finalizers still find the modules that they need.
            if is_new and not (member.startswith("__") or isinstance(value, _DEFINITIONS)):
                vars(sys.modules[name])[member] = None


def _depth_of_wrapper(file: Any) -> int:
    """Return how near to the disk a file object is: text, then such as gzip, buffers, the file."""
    if isinstance(file, io.BufferedWriter | io.BufferedRandom | io.FileIO):
        return 3 if isinstance(file, io.FileIO) else 2
    return 0 if isinstance(file, io.TextIOWrapper) else 1


def _is_kept_open(file: Any) -> bool:
    """Return whether a file is a standard stream or a socket, as the template's channel is."""
    if isinstance(getattr(file, "raw", file), socket.SocketIO):
        return True
    with contextlib.suppress(OSError, ValueError):
        if file.fileno() <= 2:
            file.flush()
            return True
    return False


def _exit_unless_in(pid: int, failure: BaseException | None = None) -> None:
    """End a child that the task has forked, and that has come back here."""
    if os.getpid() != pid:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        code = failure.code if isinstance(failure, SystemExit) else int(failure is not None)
        os._exit(code if isinstance(code, int) else int(code is not None))


def _with_folder(
    args: Any, parameter: tuple[str, int | None], path: str
) -> tuple[Any, dict[str, Any]]:
    from pathlib import Path

    name, place = parameter
    if place is None or place > len(args):
        return args, {name: Path(path)}
    return [*args[:place], Path(path), *args[place:]], {}
