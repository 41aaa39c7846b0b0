"""The task process: it loads one job, and runs bundles of its tasks until it is told to end."""

import atexit
import faulthandler
import os
import pickle
import socket
import sys
import threading
import time
import traceback
import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any, NoReturn

from ..base import clock
from ..base.away import with_advice
from ..base.cores import granted_cores
from ..base.errors import post_mortem, traceback_of
from ..rows import plain
from ..store.packing import pack
from ..tracking.recording import hooks, recording
from ..tracking.unwatched import unwatched
from . import live
from .capture import Capture
from .channel import RUNNING, Channel
from .isolation import IsolatedJob
from .memory import PeakMemory
from .messages import Bundle, JobSpec, Reply, RunContext, TaskCall, TaskFunction
from .observer import Observer
from .outlet import Outlet
from .shared import SharedValues
from .unseeded import Probe

if TYPE_CHECKING:
    from .folders import TaskFolder

_REPLY_BYTES = 16 << 20


def serve(
    context: RunContext,
    job: JobSpec,
    homes: dict[str, str],
    driver: Channel,
    watcher: Channel | None,
    flags: Any,
    files: tuple[int, int],
) -> NoReturn:
    try:
        assert context.interpreter
        capture = Capture(files[0], driver if context.is_inline else None)
        observer = Observer(context, homes, watcher, flags)
        sys.path[:], sys.argv = context.interpreter.path, [job.name]
        with hooks(), recording(observer.recorder):
            runner = _Runner(context, job, driver, observer, capture, flags, files)
            message = driver.ask()
            while message:
                driver.send(runner.run(Bundle(*message)))
                message = driver.receive()
        vars(threading)["_shutdown"]()
        atexit._run_exitfuncs()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


class _Runner:
    def __init__(
        self,
        context: RunContext,
        job: JobSpec,
        driver: Channel,
        observer: Observer,
        capture: Capture,
        flags: Any,
        files: tuple[int, int],
    ) -> None:
        self._context, self._observer, self._capture = context, observer, capture
        self._flags, (self._log_file, self._rows_file) = flags, files
        self._outlet = Outlet(context, driver)
        self._job = IsolatedJob(job, observer.recorder, observer.note_imports)
        self._shared = SharedValues(context.token, lambda name: driver.ask("shared", name))
        self._memory = PeakMemory()
        self._calls: Counter[str] = Counter()
        self._place = socket.gethostname(), os.getpid()
        warnings.showwarning = _show_warning

    def run(self, bundle: Bundle) -> Reply:
        """Errors come back as values, so that only a lost process's tasks are tried again."""
        observer, job = self._observer, self._job
        results, size = list[tuple[Any, ...]](), 0
        granted_cores.set(bundle.cores)
        deadline = time.monotonic() + bundle.seconds
        for place, call in enumerate(bundle.calls):
            self._flags[RUNNING], live.destination = place, (self._rows_file, place)
            if result := self._run_task(bundle, TaskCall(*call)):
                results.append(result)
                size += len(result[0]) + sum(len(file.data or b"") for file in result[-2] or ())
            if time.monotonic() > deadline or size > _REPLY_BYTES or job.needs_a_new_process:
                break
        with unwatched:
            self._shared.trim()
            if further := observer.changed_meanwhile():
                results = [(*result[:-1], result[-1] + further) for result in results]
        links, notes = (
            observer.take_links(bundle.known_traces),
            tuple({*observer.notes, *live.notes}),
        )
        written = frozenset(observer.take_written())
        observer.notes.clear()
        live.notes.clear()
        return Reply(results, links, observer.trace, written, notes, job.needs_a_new_process)

    def _run_task(self, bundle: Bundle, call: TaskCall) -> tuple[Any, ...] | None:
        """None if the task must go to a new process."""
        job, timeout, args = self._job, self._context.timeout, None
        wanted, is_loaded = bundle.functions[call.function], False
        payload: Any = b""
        folder, files, named = None, None, dict[str, Any]()
        error, trace, is_unseeded, kept = None, "", False, -1
        started = clock.working_seconds()
        try:
            if isinstance(wanted, str):
                with unwatched:
                    wanted = self._shared.get(wanted)
            assert isinstance(wanted, TaskFunction)
            function = job.function(wanted) or self._load(wanted)
            is_loaded, kept = True, job.caches.fills + job.imports
            args = self._arguments(call)
            if wanted.folder:
                folder = self._open_folder(bundle.job, call.key)
                args, named = _with_folder(args, wanted.folder, folder.path)
            self._calls[wanted.name] = count = self._calls[wanted.name] + 1
            job.begin_task()
            job.probe = Probe() if count.bit_count() == 1 else None
            if timeout:
                faulthandler.dump_traceback_later(timeout, exit=True, file=self._log_file)
            started = clock.working_seconds()
            with warnings.catch_warnings():  # each task's own, though an earlier one gave the same
                value = function(*args, **named)
            is_unseeded = job.probe is not None and job.probe.found_unseeded_draws()
            payload = pack(value, self._outlet.save_part if call.key else None)
            del value
            if folder:
                with unwatched:
                    files = folder.collect()
        except BaseException as failure:
            payload = b""
            with unwatched:
                error, trace = with_advice(failure), traceback_of(failure)
                if self._context.is_debugged:
                    post_mortem(failure)
        if timeout:
            faulthandler.cancel_dump_traceback_later()
        if os.getpid() != self._place[1]:  # a child that the task forked has come back here
            os._exit(0)
        seconds = clock.working_seconds() - started
        if not is_loaded and job.has_started_afresh:  # some modules refuse to run twice
            job.needs_a_new_process = True
            return None
        job.needs_a_new_process |= not is_loaded
        with unwatched:
            traces = self._observer.after_task(args, kept != job.caches.fills + job.imports)
            self._capture.restore_streams()
            if folder:
                folder.close(has_finished=error is None)
            if is_loaded:
                self._tidy(wanted)
        log, peak = self._capture.take(), self._memory.take()
        job.needs_a_new_process |= self._memory.is_spoilt
        return payload, error, trace, seconds, *self._place, log, is_unseeded, peak, files, traces

    def _load(self, wanted: TaskFunction) -> Any:
        function = self._job.load(wanted)
        self._shared.forget_values()
        with unwatched:
            self._observer.after_loading()
        return function

    def _open_folder(self, job: JobSpec, key: bytes) -> "TaskFolder":
        with unwatched:
            from .folders import TaskFolder

            own = key or os.urandom(20)
            folder = TaskFolder(self._context, job.declared, own, self._observer, self._outlet)
        plain.own_folder = f"{folder.path}/"
        return folder

    def _arguments(self, call: TaskCall) -> Any:
        args, gaps = pickle.loads(call.args)
        for place, name in zip(gaps, call.shared, strict=True):
            with unwatched:
                args[place] = self._shared.get(name)
        self._job.watch_typed_classes()
        return args

    def _tidy(self, function: Any) -> None:
        try:
            change = self._job.end_task()
        except Exception:  # the task has left the process in no state to go on
            self._job.needs_a_new_process = True
            return
        if change:
            self._observer.notes.append(
                f"{function.name} may change {change.removeprefix('__main__.')}, so the job is "
                "loaded afresh for the next task. To keep something between tasks, use "
                "functools.cache."
            )


def _with_folder(
    args: Any, parameter: tuple[str, int | None], path: str
) -> tuple[Any, dict[str, Any]]:
    with unwatched:
        from pathlib import Path
    name, place = parameter
    if place is None or place > len(args):
        return args, {name: Path(path)}
    return [*args[:place], Path(path), *args[place:]], {}


def _show_warning(*about: Any, **_: Any) -> None:
    with unwatched:  # it reads the line from the source file
        text = warnings.formatwarning(*about[:4])
    sys.stderr.write(text)
