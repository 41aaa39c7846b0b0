"""Runs `python script.py` in a fork of the task, with the script's leading imports already done.

The fork stands in for the task while the script runs, and then hands back what it has seen. The
task reads its output as it would any program's.
"""

import ast
import atexit
import builtins
import contextlib
import faulthandler
import os
import pickle
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from typing import IO, Any, NoReturn

from . import processes, seeding
from .channel import scratch_prefix
from .facts import sources
from .facts.file_states import modules_among
from .facts.module_origins import find_module, is_source
from .facts.outline import MAIN
from .facts.unwatched import unwatched
from .loading import JobLoader
from .observer import Observer
from .tracebacks import without_own_frames

_LEAVES_AT_ONCE = re.compile(rb"\b_exit\b|\bos\.exec")
"""Such a script would end before it had handed anything back."""


class ScriptRunner:
    """Starts one script warm: in a fork that has already imported the script's libraries."""

    def __init__(
        self,
        script: str,
        token: str,
        loader: JobLoader,
        observer: Observer,
        end: Callable[..., None],
    ) -> None:
        """Prepare to run a script. `end` is called after it, to do what Python does as it exits."""
        self._script, self._token, self._end = script, token, end
        self._loader, self._observer = loader, observer
        self._file = os.path.join(os.getcwd(), script)
        self._folder = os.path.dirname(os.path.realpath(script))

    def import_ahead(self) -> None:
        """Import the libraries with which the script begins, up to where other code may run."""
        self._become_main()
        with contextlib.suppress(Exception, SystemExit):  # the script will meet it for itself
            with unwatched:
                statements = list(self._leading_imports(self._file, set()))
            for statement in filter(None, statements[: [*statements, None].index(None)]):
                exec(statement, {"__name__": MAIN})

    def start(self, words: list[str], given: IO[bytes]) -> "WarmProcess | None":
        """Start the script on a standard input, or return None if it needs a new Python."""
        with unwatched:
            try:
                with open(self._file, "rb") as file:
                    text = file.read()
            except OSError:
                return None
            # A module beside the script comes first, even for the libraries that are loaded.
            sought = {*sys.modules, *self._observer.recorder.missing} - {MAIN}
            if _LEAVES_AT_ONCE.search(text) or modules_among(self._folder, sought) != "absent":
                return None
            name = f"{scratch_prefix(self._token)}{os.getpid()}"
            notes = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
            os.unlink(name)
        self._observer.note_search(self._folder, sought)
        (out, to_out), (err, to_err) = os.pipe(), os.pipe()
        sys.stdout.flush()
        with warnings.catch_warnings():  # of the idle threads that libraries start
            warnings.simplefilter("ignore")
            pid = os.fork()
        if not pid:
            os.close(out)
            os.close(err)
            self._live_and_end(words, (os.dup(given.fileno()), to_out, to_err), notes)
        atexit._clear()  # the script runs them
        os.close(to_out)
        os.close(to_err)
        task, self._observer.pid = self._observer.pid, pid
        return WarmProcess(pid, out, err, lambda: self._take_back(task, notes))

    def _leading_imports(self, file: str, entered: set[str]) -> Iterator[str | None]:
        """Yield a file's imports of libraries in order, and None where other code may run."""
        entered.add(file)
        with open(file, "rb") as source:
            body = ast.parse(source.read()).body
        for node in body:
            if isinstance(node, ast.Import):
                imports = [(each.name, ast.unparse(ast.Import([each]))) for each in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imports = [(node.module or "", ast.unparse(node))]
            else:
                imports = []
                if not _only_defines(node):
                    yield None
            for name, statement in imports:
                own = f"{self._folder}/{name}.py"
                if os.path.isfile(own):
                    yield from () if own in entered else self._leading_imports(own, entered)
                else:
                    yield statement if self._is_a_library(name.partition(".")[0]) else None

    def _is_a_library(self, name: str) -> bool:
        spec = find_module(name) if modules_among(self._folder, [name]) == "absent" else None
        return bool(spec and spec.origin and not is_source(spec.origin))

    def _become_main(self) -> None:
        """Empty `__main__` in place, since libraries hold on to it, and fill it as Python would."""
        main = vars(sys.modules[MAIN])
        main.clear()
        main |= dict.fromkeys(("__doc__", "__package__", "__spec__", "__cached__"))
        main |= {"__name__": MAIN, "__file__": self._file, "__builtins__": builtins}
        main |= {"__loader__": SourceFileLoader(MAIN, self._file), "__annotations__": {}}
        sys.argv[:] = [self._script]

    def _live_and_end(self, words: list[str], streams: tuple[int, ...], notes: int) -> NoReturn:
        status, pid = 1, os.getpid()
        try:
            self._observer.stand_in()
            os.setsid()
            processes.die_with_parent()
            _take_streams(streams, is_buffered="-u" not in words[1 : words.index(self._script)])
            with unwatched:
                seeding.unseed()
            self._become_main()
            sys.argv[:], sys.orig_argv = words[words.index(self._script) :], words
            sys.path.insert(0, self._folder)
            self._loader.script_folder = [self._folder]
            status = self._run()
            if os.getpid() == pid:  # and not a fork of the script's own
                with os.fdopen(notes, "wb") as file:
                    pickle.dump((self._observer.hand_over(), self._loader.late_imports), file)
        finally:
            if status < 0:
                signal.signal(-status, signal.SIG_DFL)
                signal.raise_signal(-status)
            os._exit(status)

    def _run(self) -> int:
        """Run the script to its end, and return its exit status."""
        status, main = 0, vars(sys.modules[MAIN])
        before = {MAIN: dict(main)}
        try:
            with unwatched:
                source = sources.read(MAIN, os.path.abspath(self._file))
                source.is_followed, code = True, source.code
                self._observer.note_imports()
            exec(code, main)
        except SystemExit as stop:
            if isinstance(stop.code, int | None):
                status = (stop.code or 0) & 0xFF
            else:
                print(stop.code, file=sys.stderr)
                status = 1
        except BaseException as error:
            trace = without_own_frames(error.__traceback__)
            if trace and trace.tb_frame.f_globals is not main:  # it did not compile
                trace = None
            sys.excepthook(type(error), error.with_traceback(trace), trace)
            status = -signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
        self._end({name: {} for name in sources.imported} | before)
        return status

    def _take_back(self, task: int, notes: int) -> None:
        self._observer.pid = task
        with os.fdopen(notes, "rb") as file:
            file.seek(0)
            try:
                seen, self._loader.late_imports = pickle.load(file)
            except (EOFError, pickle.UnpicklingError):
                seen = None
        self._observer.take_back(seen, self._folder)


class WarmProcess:
    """A running script, with those members of `subprocess.Popen` that a command's reader needs."""

    def __init__(self, pid: int, out: int, err: int, on_end: Callable[[], None]) -> None:
        self.pid, self._on_end = pid, on_end
        self.stdout, self.stderr = os.fdopen(out, "rb"), os.fdopen(err, "rb")
        self._status: int | None = None

    def wait(self) -> int:
        """Wait for the script to end, and return its exit status."""
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            self._on_end()
        return self._status

    def __enter__(self) -> "WarmProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stdout.close()
        self.stderr.close()
        self.wait()


def _only_defines(node: ast.stmt) -> bool:
    """Return whether a statement cannot change what a later import does."""
    if isinstance(node, ast.ClassDef):
        return all(map(_only_defines, node.body))
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Pass):
        return True
    if isinstance(node, ast.AnnAssign):
        return isinstance(node.target, ast.Name) and (not node.value or _is_literal(node.value))
    if isinstance(node, ast.Assign):
        return all(isinstance(each, ast.Name) for each in node.targets) and _is_literal(node.value)
    return isinstance(node, ast.Expr) and _is_literal(node.value)


def _is_literal(value: ast.expr) -> bool:
    return not any(isinstance(each, ast.Name) for each in ast.walk(value))


def _take_streams(descriptors: tuple[int, ...], is_buffered: bool) -> None:
    """Give Python's own standard streams new descriptors. Libraries hold on to those objects."""
    faulthandler.disable()
    streams: Any = sys.__stdin__, sys.__stdout__, sys.__stderr__
    sys.stdin, sys.stdout, sys.stderr = streams
    streams[1].reconfigure(line_buffering=not is_buffered, errors=streams[0].errors)
    if not is_buffered:
        streams[1].reconfigure(write_through=True)
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
