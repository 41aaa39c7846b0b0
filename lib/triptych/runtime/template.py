"""The template: a Python that has imported a job, and that forks a process for each task.

A fork forgets everything when it ends, in Python, in C and on the GPU, so no task can touch
another. The template runs a task itself only if that is vouched for, or proved to change nothing.
"""

import contextlib
import os
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple, NoReturn

from . import forking, live_rows, portable_pickle, processes, purity, startup, warm_start
from .capture import Capture
from .channel import RUNNING, Channel, Descriptors, Mailbox
from .cores import granted_cores
from .facts import calls
from .facts.recording import hooks, recording
from .facts.traces import Link
from .facts.unwatched import unwatched
from .fork_hazards import Hazards
from .loading import JobLoader, name_of, own_function
from .messages import (
    Bundle,
    Death,
    Hello,
    LibraryImport,
    Preload,
    Reply,
    TaskCall,
    TaskFunction,
    TaskResult,
)
from .observer import Observer
from .shared_values import SharedValues
from .tasks import TaskRunner, run_exit_functions

_REPLY_BYTES = 16 << 20
_NOT_TRACED = (
    "The kernel will not watch the tasks' files here, as they cannot be traced. So every file in "
    "the project, and every path that the code names, counts as an input."
)


class _Outcome(NamedTuple):
    """What a fork hands back."""

    result: TaskResult
    links: dict[str, Link]
    written: set[str]
    notes: list[str]
    late_imports: list[tuple[str, str]]
    import_seconds: float


class _Restart(Exception):
    """Raised when this template cannot go on. Its first argument says what the next may hold."""


def serve(
    hello: Hello, driver: Channel, flags: Any, files: Descriptors, is_traced: bool
) -> NoReturn:
    """Run bundles until the driver says to end, or until another template must take over."""
    try:
        assert hello.context.interpreter
        watcher = Mailbox(files.mailbox) if is_traced else None
        observer = Observer(hello.context, hello.homes, watcher, flags)
        sys.path[:], sys.argv = hello.context.interpreter.path, [hello.job.name]
        portable_pickle.is_needed = bool(hello.context.python)
        warm_start.is_for_this_python = portable_pickle.is_needed and hello.job.runs_python
        if is_traced:
            _have_children_report()
        elif hello.context.watch == "kernel":
            observer.notes.append(_NOT_TRACED)
        with hooks(), recording(observer.recorder):
            with unwatched:
                template = _Template(hello, forking.Uplink(driver), observer, flags, files)
                if hello.job.script and is_traced:
                    template.start_scripts_warm(hello.context.token)
            message = driver.ask()
            while message:
                driver.send(reply := template.run(Bundle(*message)))
                message = None if reply.successor else driver.receive()
        if not template.has_forked:  # or else each task has run them
            run_exit_functions()
        os._exit(0)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _have_children_report() -> None:
    """Put the reporter on PYTHONPATH, and on `sys.path`, from which some libraries make theirs."""
    (folder,) = startup.__path__
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (folder, os.environ.get("PYTHONPATH"))))
    sys.path.insert(1, folder)


class _Template:
    def __init__(
        self,
        hello: Hello,
        uplink: forking.Uplink,
        observer: Observer,
        flags: Any,
        files: Descriptors,
    ) -> None:
        self._job, self._preload, self._uplink = hello.job, hello.preload, uplink
        self._observer, self._flags, self._rows_file = observer, flags, files.rows
        self._capture = Capture(files.log, uplink.ask if hello.context.is_inline else None)
        self._loader = JobLoader(hello, observer.recorder)
        self._loader.on_import = observer.note_imports
        self._shared = SharedValues(hello.context.token, lambda name: uplink.ask("shared", name))
        store_writer = hello.make_store_writer(hello.context, uplink.ask)
        parts = self._loader, observer, self._capture, self._shared, store_writer
        self._runner = TaskRunner(hello, *parts, files.log)
        self._is_vouched_for = hello.job.is_shared and not hello.job.guests
        self._hazards = Hazards() if forking.CAN_FORK and not self._is_vouched_for else None
        self._loader.hazards = self._hazards
        self._proofs: dict[Any, list[FunctionType] | None] = {}
        self._calls: Counter[str] = Counter()
        self._to_import = list(hello.preload.libraries)
        self._read_by_imports: set[str] = set()
        """The variables that libraries looked up as they were imported ahead of the tasks."""
        self._starting_seconds = 0.0
        self._has_shared = self._starts_programs = self.has_forked = False
        processes.adopt_orphans()

    def start_scripts_warm(self, token: str) -> None:
        """Have the job's command run its script in a fork."""
        from .scripts import ScriptRunner

        parts = self._loader, self._observer, self._runner.end_as_a_script
        runner = ScriptRunner(self._job.script, token, *parts)
        warm_start.start = runner.start
        if self._preload.holds_the_job:
            self._loader.on_loading = runner.import_ahead

    def run(self, bundle: Bundle) -> Reply:
        """Run a bundle's tasks in turn, until its time is up or a task's process dies."""
        observer, results, size = self._observer, list[TaskResult](), 0
        granted_cores.set(bundle.cores)
        deadline = time.monotonic() + bundle.seconds
        death = successor = None
        try:
            for outcome in self._outcomes(bundle):
                if isinstance(outcome, Death):
                    death = outcome
                    break
                results.append(outcome)
                size += len(outcome.payload) + sum(len(f.data or b"") for f in outcome.files or ())
                if time.monotonic() > deadline or size > _REPLY_BYTES:
                    break
        except _Restart as restart:
            successor = restart.args[0]
            results += restart.args[1:]
        with unwatched:
            self._shared.trim()
            further = observer.changed_meanwhile()
        plain = [(*result[:-1], result.traces + further) for result in results]
        links, notes = (
            observer.take_links(bundle.known_traces),
            tuple({*observer.notes, *live_rows.notes}),
        )
        written, starting = frozenset(observer.written), self._starting_seconds
        observer.written, observer.notes, live_rows.notes, self._starting_seconds = (
            set(),
            [],
            [],
            0.0,
        )
        return Reply(plain, links, written, notes, death, starting, successor)

    def _outcomes(self, bundle: Bundle) -> Iterator[TaskResult | Death]:
        if not bundle.calls and self._preload.holds_the_job:  # it is only asked to get ready
            self._load(self._with_its_values(bundle.functions[0], TaskCall(0, b"")))
        for place, call in enumerate(map(TaskCall._make, bundle.calls)):
            self._flags[RUNNING], live_rows.destination = place, (self._rows_file, place)
            wanted = self._with_its_values(bundle.functions[call.function], call)
            self._calls[wanted.name] = count = self._calls[wanted.name] + 1
            is_probed = count.bit_count() == 1
            if self._preload.holds_the_job and not self._loader.loaded(wanted):
                self._load(wanted)
            proof = self._proofs.get(name_of(wanted))
            if self._is_vouched_for:
                yield self._runner.run(wanted, call, False, True, is_probed)
            elif proof is not None and not call.shared and purity.has_plain_arguments(call.args):
                self._has_shared = True
                for function in proof:
                    calls.rewind(function)
                result = self._runner.run(wanted, call, False, False, is_probed)
                if self._starts_programs:
                    forking.end_strays()
                    with unwatched:
                        self._observer.discard()
                yield result
            elif forking.CAN_FORK:
                yield self._fork(wanted, call, is_probed)
            else:
                raise _Restart(
                    self._preload, self._runner.run(wanted, call, True, False, is_probed)
                )

    def _with_its_values(self, wanted: TaskFunction | str, call: TaskCall) -> TaskFunction:
        if isinstance(wanted, TaskFunction) and not call.shared:
            return wanted
        with unwatched:
            for name in [*call.shared, wanted] if isinstance(wanted, str) else call.shared:
                self._shared.fetch(name)
            function: TaskFunction = self._shared.get(wanted) if isinstance(wanted, str) else wanted
        return function

    def _load(self, wanted: TaskFunction) -> None:
        """Load a task's function, and settle whether its tasks share this process."""
        processes.die_at_ctrl_c(False)
        try:
            function = self._runner.load(wanted)
            if self._job.is_shared and not self._is_vouched_for and not self.has_forked:
                guests = self._loader.load_guests()
                with unwatched:
                    self._is_vouched_for = all(purity.prove(each) is not None for each in guests)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # half of its top level may have run
            raise _Restart(self._preload, self._runner.failure(error)) from None
        self._loader.settle()
        own, may_share = own_function(wanted, function), self._preload.may_share
        if self._is_vouched_for:
            self._loader.hazards = None
        elif may_share and isinstance(own, warm_start.Wrapper) and not own.needs_a_fork():
            self._proofs[name_of(wanted)], self._starts_programs = [], True
        elif may_share and not (wanted.folder or self.has_forked):
            with unwatched:
                proof = purity.prove(own)
                # What ran as the job loaded counts for every task, and so does the task's function.
                self._proofs[name_of(wanted)] = proof and [
                    f for f in proof[1:] if not calls.has_run(f)
                ]
        if self._is_vouched_for or self._proofs.get(name_of(wanted)) is not None:
            processes.die_at_ctrl_c(True)  # a task that catches it must give nothing
        if not self._is_vouched_for and (reason := self._first_hazard()):
            self._observer.notes.append(
                f"The top level of {self._job.name} {reason}, so each task imports it anew. "
                "To import it once, move that into the function."
            )
            libraries = () if warm_start.start else tuple(self._loader.libraries)
            raise _Restart(self._preload._replace(holds_the_job=False, libraries=libraries))

    def _first_hazard(self) -> str | None:
        with unwatched:
            return self._hazards.first() if self._hazards else None

    def _fork(self, wanted: TaskFunction, call: TaskCall, is_probed: bool) -> TaskResult | Death:
        if self._has_shared:  # those tasks may have started threads
            raise _Restart(self._preload._replace(may_share=False))
        if self._to_import:
            self._import_ahead()
        assert self._hazards
        self._runner.open_files, self.has_forked = self._hazards.open_files, True
        self._runner.flush()
        for descriptor, offset in self._hazards.offsets.items():
            with contextlib.suppress(OSError):
                os.lseek(descriptor, offset, os.SEEK_SET)
        started = time.perf_counter()
        ended = forking.in_a_fork(lambda: self._as_a_fork(wanted, call, is_probed), self._uplink)
        with unwatched:
            self._observer.discard()
            if not isinstance(ended.value, _Outcome):
                self._observer.ask_files("follow", None)
        if isinstance(ended.value, Preload):
            raise _Restart(ended.value)
        if ended.value is None:
            return Death(ended.status, self._capture.take() or "")
        outcome: _Outcome = ended.value
        result, links, written, notes, late_imports, import_seconds = outcome
        self._observer.adopt(links, written, notes)
        if self._preload.learns_imports:
            own = (name for name, importer in late_imports if importer in sys.modules)
            self._to_import += [LibraryImport(name, None, {}) for name in own]
        self._starting_seconds += time.perf_counter() - started - result.seconds + import_seconds
        return result._replace(peak_memory=ended.peak_memory)

    def _import_ahead(self) -> None:
        """Import once what each task would import again."""
        libraries, self._to_import = tuple(self._to_import), []
        before = set(self._observer.recorder.variables)
        self._loader.import_libraries(libraries)
        self._runner.flush()
        with unwatched:
            self._observer.after_loading()
        if self.has_forked:
            self._read_by_imports |= self._observer.recorder.variables - before
        if self._first_hazard():
            fewer: dict[str, Any] = (
                {"learns_imports": False} if self.has_forked else {"libraries": ()}
            )
            raise _Restart(self._preload._replace(**fewer))

    def _as_a_fork(self, wanted: TaskFunction, call: TaskCall, is_probed: bool) -> _Outcome:
        observer, loader = self._observer, self._loader
        observer.stand_in()
        self._capture.pid = observer.pid
        observer.links, observer.written, observer.notes, live_rows.notes = {}, set(), [], []
        loader.hazards, loader.late_imports, loader.import_seconds = None, [], 0.0
        loader.on_setting = self._start_again_if_read
        processes.die_at_ctrl_c(False)
        result = self._runner.run(wanted, call, True, False, is_probed)
        with unwatched:
            result = result._replace(traces=result.traces + observer.changed_meanwhile())
        notes = [*observer.notes, *live_rows.notes]
        return _Outcome(
            result,
            observer.links,
            observer.written,
            notes,
            loader.late_imports,
            loader.import_seconds,
        )

    def _start_again_if_read(self, variable: str) -> None:
        """Ask for a new template if a task sets a variable too late for a library.

        That is so if the library read the variable as it was imported ahead of the task.
        """
        if variable in self._read_by_imports and os.getpid() == self._observer.pid:
            forking.leave(self._uplink, self._preload._replace(learns_imports=False))
