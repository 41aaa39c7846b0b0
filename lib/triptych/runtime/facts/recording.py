"""Watches a job's code from inside Python: its imports, and the variables that it looks up.

The hooks are a finder in `sys.meta_path` and an audit hook. Where the kernel is not watching, the
audit hook also hears of files and connections: see `auditing.py`.
"""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ..folders import PACKAGE
from ..startup import triptych_reporter as reporter
from . import auditing, calls, sources, variables
from .accesses import Access
from .module_origins import find_spec, is_jobs_code, is_source, is_tracked
from .outline import ANY_NAME
from .recorder import Recorder
from .unwatched import unwatched

_READERS_OF_CODE = f"{PACKAGE}/runtime/", f"{PACKAGE}/tracking/"

current: Recorder | None = None


class recording:
    """A context manager that adds what its block uses to a recorder. It needs `hooks`."""

    def __init__(self, recorder: Recorder) -> None:
        self._own = recorder

    def __enter__(self) -> None:
        global current
        self._outer, current = current, self._own

    def __exit__(self, *_: object) -> None:
        global current
        current = self._outer


def import_module(name: str) -> Any:
    """Import and return a module, and record that the job was loaded from it."""
    __import__(name)
    if current:
        current.modules.add(name)
    return sys.modules[name]


@contextlib.contextmanager
def hooks() -> Iterator[None]:
    """Install the import finder, audit hook and watch on variables that `recording` needs.

    After the block only the audit hook stays, as Python cannot remove one.
    """
    _add_audit_hook()
    sys.meta_path.insert(0, finder := _Finder())
    stop_watching = reporter.watch_variables(_note_variable)
    try:
        yield
    finally:
        stop_watching()
        with contextlib.suppress(ValueError):
            sys.meta_path.remove(finder)


class _Finder:
    """Hears of each import, and leaves the finding to the other finders."""

    is_passive = True

    def find_spec(self, name: str, folders: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (recorder := current):
            return None
        is_an_import = sys._getframe(1).f_code.co_name == "_find_spec" and (
            sys._getframe(2).f_code.co_name == "_find_and_load_unlocked"
        )
        with unwatched:
            spec = find_spec(name, folders, target)
            recorder.note_search(name, folders, spec)
            if spec and is_an_import and hasattr(spec.loader, "exec_module"):
                _prepare(spec, recorder)
        return spec


def _prepare(spec: ModuleSpec, recorder: Recorder) -> None:
    """Have an import run a job's module from its hashed text, and tell of a library's."""
    file = str(spec.origin) if spec.has_location else "<"
    run: Any = spec.loader.exec_module  # type: ignore[union-attr]
    if is_tracked(file) and os.path.isfile(file) and not _hides_another(spec, recorder):
        source = sources.read(spec.name, file)
        recorder.modules.add(spec.name)
        if is_source(file):
            sources.imported.add(spec.name)
            if type(spec.loader) is SourceFileLoader:
                run, source.is_followed = _runner_of(source), True
    if is_source(file):
        spec.loader = _Loader(spec, run, lambda: recorder.around_own_import(spec.name))  # type: ignore[assignment]
    elif not recorder.is_importing_a_library:
        importer = _importer()
        spec.loader = _Loader(spec, run, lambda: recorder.library_import(spec, importer))  # type: ignore[assignment]


def _hides_another(spec: ModuleSpec, recorder: Recorder) -> bool:
    """Return whether a task's own `sys.path` led to a file that the name would not lead to later.

    Such a module is known by its path, like any file that is read.
    """
    if recorder.path is None or "." in spec.name or sys.path == recorder.path:
        return False
    usual = PathFinder.find_spec(spec.name, recorder.path)
    return usual is not None and usual.origin != spec.origin


def _runner_of(source: sources.Source) -> Callable[[ModuleType], None]:
    def run(module: ModuleType) -> None:
        with unwatched:
            code = source.code
        exec(code, vars(module))

    return run


class _Loader:
    """Stands in for a module's loader for one import, and then gives the module the real one."""

    def __init__(
        self,
        spec: ModuleSpec,
        run: Callable[[ModuleType], None],
        around: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._spec, self._real, self._run, self._around = spec, spec.loader, run, around

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = self._real
        if getattr(module, "__loader__", None) is self:
            module.__loader__ = self._real
        with self._around():
            self._run(module)


def _importer() -> FrameType:
    """Return the frame of the code that is importing something."""
    frame = sys._getframe(3)
    while frame.f_back and "importlib" in str(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return frame


def _note_variable(name: str | None, reader: FrameType) -> None:
    if not (recorder := current) or name in recorder.variables or unwatched.is_inside:
        return
    with unwatched:
        is_own = is_jobs_code(reader.f_code, reader.f_globals)
        if name is None:
            recorder.note_copy(reader.f_code.co_filename)
        elif is_own or not variables.is_incidental(name):
            recorder.note_variable(name)


@cache
def _add_audit_hook() -> None:
    """Add the audit hook, once. It cannot be removed, so outside `recording` it does nothing."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in events and current:
            events[event](current, *args)

    events: dict[str, Callable[..., None]] = auditing.EVENTS | {
        "exec": _executed,
        "function.__new__": _made_a_function,
        "object.__getattr__": _read_an_attribute,
        "code.__new__": _copied_code,
    }
    sys.addaudithook(audit)


def _executed(recorder: Recorder, code: Any) -> None:
    """Count a source file byte for byte if it is run other than by an import, as by `runpy`."""
    file = code.co_filename if isinstance(code, CodeType) else "<"
    if file[:1] == "<" or _is_raised_by_triptych():
        return
    with unwatched:
        if not (is_source(file) and os.path.isfile(file)):
            return
        recorder.names.add(ANY_NAME)
        recorder.read_as_text.add(os.path.abspath(file))
        recorder.note_file(Access.READ, file)
    with contextlib.suppress(OSError):  # for the kernel to see, as only its bytecode was read
        os.close(os.open(file, os.O_RDONLY))


def _made_a_function(recorder: Recorder, code: CodeType) -> None:
    """Follow the calls of a function typed in a notebook, as it is rebuilt from its pickle."""
    if name := recorder.typed.get(calls.place_of(code)):
        recorder.typed_calls.follow(name, code)


def _read_an_attribute(recorder: Recorder, holder: Any, name: str) -> None:
    """Count a function as run when its code is read.

    Numba, TorchScript and cloudpickle read a function, and never run it.
    """
    if type(holder) is FunctionType and calls.files and not _is_raised_by_triptych():
        is_light = sys._getframe(2).f_code.co_name.startswith(("_signature", "_has_code_flag"))
        # The driver reads signatures to find keys, and a run is checked against those anyway.
        if recorder.runs_tasks or not is_light:
            calls.note_reading(*calls.place_of(holder.__code__), only_its_signature=is_light)


def _copied_code(_: Recorder, __: Any, file: str, name: str, *rest: Any) -> None:
    """Count a function as run when its code is copied, as `torch.compile` runs a rewritten copy."""
    if file in calls.files and not _is_raised_by_triptych():
        calls.note_reading(file, name, None)


def _is_raised_by_triptych() -> bool:
    """Return whether Triptych's own code raised the audit event that the caller is handling."""
    return sys._getframe(3).f_code.co_filename.startswith(_READERS_OF_CODE)
