"""Watches a job's code from inside Python: its imports, the variables that it reads, and, where
the kernel is not watching, its files and connections."""

import contextlib
import importlib
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.machinery import PathFinder, SourceFileLoader
from types import CodeType, FrameType
from typing import Any

from . import sources
from .facts import EVERY_VARIABLE, is_incidental
from .files import Access, FileLog, whole_path
from .places import is_jobs_code, is_source, is_tracked
from .reach import Roots
from .unwatched import is_main_thread, unwatched

BOOTSTRAP: Any = importlib._bootstrap  # type: ignore[attr-defined,unused-ignore]
_MACHINERY = (
    *("numba", "llvmlite", "ray", "linecache", "coverage", "rich", "importlib", "_frozen"),
    *(f"triptych.{part}" for part in ("engine", "store", "tracking", "config", "rows", "exec")),
    *("triptych.definitions.inputs", "triptych.sdk.kernels", "triptych.base.errors"),
)
"""What these open on their own account is no input of the job's."""
_READ_FOR_THE_CALLER = (
    *("os", "posixpath", "pathlib", "collections", "_collections_abc", "string", "copy", "shutil"),
    *("omegaconf", "antlr4", "dotenv", "decouple", "environs", "pydantic", "pydantic_settings"),
)
"""A variable that these read counts as read by the code that called them."""


class Recorder:
    """All that one job's code has been seen to use in this process."""

    def __init__(self, files: FileLog | None) -> None:
        self.files = files
        self.roots = Roots()
        self.variables: set[str] = set()
        self.commands: set[str] = set()
        self.servers: set[str] = set()
        self.own_servers: list[Any] = []
        self.on_variable: Callable[[str], None] = lambda name: None
        self.has_loaded_a_library = False
        """Through ctypes, so that it stays in the process."""

    def note_variable(self, name: str) -> None:
        if name not in self.variables:
            self.variables.add(name)
            self.on_variable(name)


current: Recorder | None = None


class recording:
    """Adds what the block uses to a recorder."""

    def __init__(self, recorder: Recorder) -> None:
        self._own = recorder

    def __enter__(self) -> None:
        global current
        self._outer, current = current, self._own

    def __exit__(self, *_: object) -> None:
        global current
        current = self._outer


def import_module(name: str) -> Any:
    """Imports a module for the job. Unlike a computed import, it does not count it whole."""
    __import__(name)
    if current:
        current.roots.modules.add(name)
    return sys.modules[name]


def note_name(name: str) -> None:
    if current:
        current.roots.names.add(name.partition(".")[0])


@contextlib.contextmanager
def hooks() -> Iterator[None]:
    """Puts in what `recording` needs, and takes it out again."""
    _add_audit_hook()
    usual_find, usual_import = vars(PathFinder)["find_spec"], BOOTSTRAP._gcd_import
    usual_class = type(os.environ)

    def find_spec(kind: Any, name: str, *rest: Any, **named: Any) -> Any:
        if current and _is_called_by_the_job(("importlib", "_frozen_importlib")):
            current.roots.sought.add(name)
        with unwatched:
            return usual_find.__func__(kind, name, *rest, **named)

    def computed_import(*args: Any) -> Any:
        module = usual_import(*args)
        if current and sys._getframe(1).f_code.co_name == "import_module":
            is_editable = sources.source_of(name := module.__name__) is not None
            if is_editable or _is_called_by_the_job(("importlib",)):
                (current.roots.whole if is_editable else current.roots.modules).add(name)
        return module

    PathFinder.find_spec = classmethod(find_spec)  # type: ignore[method-assign,assignment]
    SourceFileLoader.get_code = _get_code  # type: ignore[method-assign,assignment]
    BOOTSTRAP._gcd_import, os.environ.__class__ = computed_import, _Environment
    try:
        yield
    finally:
        PathFinder.find_spec = usual_find  # type: ignore[method-assign]
        del SourceFileLoader.get_code
        BOOTSTRAP._gcd_import, os.environ.__class__ = usual_import, usual_class


def _get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
    file = str(loader.path)
    with unwatched:
        if not (current and is_source(file)):
            if current and is_tracked(file):
                sources.read(name, file)
            return super(SourceFileLoader, loader).get_code(name)
        if sys._getframe(2).f_code.co_name == "_load_unlocked":
            current.roots.modules.add(name)
            sources.imported.add(name)
            return sources.read(name, file).code
    # Loaded by its path, it is a file that the job reads like any other.
    _note(Access.READ, file)
    return sources.Source(name, file).code


class _Environment(os._Environ):  # type: ignore[type-arg]
    def __getitem__(self, name: str) -> Any:
        if current and _is_called_by_the_job(_READ_FOR_THE_CALLER):
            is_one_of_all = sys._getframe(1).f_code.co_name in ("__iter__", "copy")
            if not (is_incidental(name) and (is_one_of_all or EVERY_VARIABLE in current.variables)):
                current.note_variable(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[Any]:
        if current and _is_called_by_the_job(_READ_FOR_THE_CALLER):
            current.note_variable(EVERY_VARIABLE)
        return super().__iter__()


def _is_called_by_the_job(through: tuple[str, ...]) -> bool:
    frame: FrameType | None = sys._getframe(2)
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in through:
        frame = frame.f_back
    with unwatched:
        return frame is not None and _is_jobs(frame)


def _is_jobs(frame: FrameType) -> bool:
    return is_jobs_code(frame.f_code, frame.f_globals)


@cache
def _add_audit_hook() -> None:
    """Python cannot remove one, so outside `recording` it does nothing."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if current and event in _EVENTS and (current.files or event not in _FILE_EVENTS):
            _EVENTS[event](current, *args)

    sys.addaudithook(audit)


def _is_for_the_job() -> bool:
    """Whether the code that raised an audit event works for the job, and not for Triptych."""
    if unwatched.depth and is_main_thread():
        return False
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "audit":
        frame = frame.f_back
    frame = frame and frame.f_back
    while frame:
        if str(frame.f_globals.get("__name__")).startswith(_MACHINERY):
            return False
        if frame.f_code.co_name == "rmtree":
            return False
        if _is_jobs(frame):
            break
        frame = frame.f_back
    return True


def _seen(access: Access, *paths: Any) -> None:
    if _is_for_the_job():
        for path in paths:
            _note(access, path)


def _note(access: Access, given: Any, by_child: bool = False) -> None:
    if current and current.files and not isinstance(given, int):
        name, folder = os.fsdecode(given or "."), os.getcwd()
        is_relative = not os.path.isabs(name) and folder == current.files.homes[""]
        with unwatched:
            current.files.note(access, whole_path(folder, name), is_relative, by_child)


def _ran(recorder: Recorder, words: Any, folder: Any = None) -> None:
    """Python cannot see what another program opens, but the files in its command are known."""
    import shutil

    with contextlib.suppress(ValueError, OSError, TypeError):
        for text in map(os.fsdecode, words if isinstance(words, list | tuple) else [words]):
            recorder.commands.add(text)
            for word in {text, *shlex.split(text)} if recorder.files else ():
                with unwatched:
                    named = os.path.join(os.fsdecode(folder or ""), word), shutil.which(word)
                for path in filter(os.path.isfile, filter(None, named)):
                    _note(Access.READ, path, by_child=True)


def _loaded(recorder: Recorder, path: Any) -> None:
    recorder.has_loaded_a_library = True
    if recorder.files and path and os.path.isfile(path):
        _note(Access.READ, path)


def _opened_a_database(_: Recorder, path: Any) -> None:
    if os.path.isfile(path):
        _seen(Access.UPDATE, path)


def _connected(recorder: Recorder, _: Any, address: Any) -> None:
    own = []
    for server in recorder.own_servers:
        with contextlib.suppress(OSError):
            own.append(server.getsockname())
    if _is_for_the_job() and address is not None and address not in own:
        is_tuple = isinstance(address, tuple)
        recorder.servers.add("{}:{}".format(*address) if is_tuple else os.fsdecode(address))


def _unpickled(recorder: Recorder, module: str, name: str) -> None:
    if sources.source_of(module) or module not in sys.modules:
        recorder.roots.modules.add(module)
        note_name(name)


_FILE_EVENTS: dict[str, Callable[..., None]] = {
    "open": lambda _, path, mode, flags: _seen(Access.of_opening(flags), path),
    "os.listdir": lambda _, path: _seen(Access.LIST, path),
    "os.scandir": lambda _, path: _seen(Access.LIST, path),
    "os.mkdir": lambda _, path, *rest: _seen(Access.WRITE, path),
    "os.remove": lambda _, path, *rest: _seen(Access.WRITE, path),
    "os.rename": lambda _, old, new, *rest: _seen(Access.WRITE, old, new),
    "sqlite3.connect": _opened_a_database,
    "socket.bind": lambda recorder, server, _: recorder.own_servers.append(server),
    "socket.connect": _connected,
    "socket.sendto": _connected,
}
_EVENTS: dict[str, Callable[..., None]] = _FILE_EVENTS | {
    "os.system": _ran,
    "subprocess.Popen": lambda recorder, _, words, folder, __: _ran(recorder, words, folder),
    "ctypes.dlopen": _loaded,
    "pickle.find_class": _unpickled,
}
