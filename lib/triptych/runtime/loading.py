"""Imports a job and its libraries, in a template or in a task's own process."""

import contextlib
import dis
import importlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import FrameType, FunctionType
from typing import Any

from . import seeding, warm_start
from .facts import sources
from .facts.module_origins import file_of, find_module, is_jobs_code, is_source, is_tracked
from .facts.recorder import Recorder
from .facts.recording import import_module
from .facts.unwatched import unwatched
from .fork_hazards import Hazards
from .messages import Hello, LibraryImport, TaskFunction

_PARTS_OF_AN_IMPORT = ("IMPORT_", "LOAD_CONST", "LOAD_SMALL_INT", "STORE_FAST", "STORE_DEREF")
_BOOKKEEPING = ("RESUME", "POP_TOP", "SWAP", "NOP", "MAKE_CELL", "COPY_FREE", "RETURN_GENERATOR")


class JobLoader:
    """Loads one job's functions, and follows the imports of libraries."""

    def __init__(self, hello: Hello, recorder: Recorder) -> None:
        self._job, self._after_import, self._recorder = hello.job, hello.after_import, recorder
        self._functions: dict[Any, Callable[..., Any]] = {}
        self.generators: dict[str, Any] = {}
        """The states of the global generators that the job's top level seeded or drew from."""
        self.hazards: Hazards | None = None
        self.libraries: list[LibraryImport] = []
        """The libraries that were imported as the job loaded."""
        self.late_imports: list[tuple[str, str]] = []
        """What libraries have imported in the running task, each with the importer's package."""
        self.import_seconds = 0.0
        self.script_folder: list[str] = []
        """What Python puts before the usual `sys.path` for a script."""
        self.on_loading: Callable[[], None] = lambda: None
        self.on_import: Callable[[], None] = lambda: None
        self.on_setting: Callable[[str], None] = lambda name: None
        self._variables: dict[str, str | None] = {}
        """The variables that the job's own code has set."""
        self._is_loading = False
        recorder.around_library_import = self._library_import
        recorder.around_own_import = self._own_import
        recorder.on_setting, recorder.on_temporary_file = self._note_setting, self._note_temporary

    def loaded(self, wanted: TaskFunction) -> Callable[..., Any] | None:
        """Return a task's function, or None if it has yet to be loaded."""
        return self._functions.get(name_of(wanted))

    def load(self, wanted: TaskFunction) -> Callable[..., Any]:
        """Import the job if need be, and return a task's function."""
        with self._loading():
            if not self._functions:
                self._import_the_job()
            if wanted.code:
                function: Callable[..., Any] = wanted.code.load()
            else:
                function = getattr(import_module(wanted.module), wanted.name)
            _publish_typed_names(own := own_function(wanted, function))
            _do_leading_imports(own)
            if isinstance(own, warm_start.Wrapper):
                own.warm_up()
        self._functions[name_of(wanted)] = function
        return function

    def load_guests(self) -> list[Any]:
        """Return the functions in the job's keys."""
        with self._loading():
            return [code.load() for code in self._job.guests]

    def import_libraries(self, libraries: tuple[LibraryImport, ...]) -> None:
        """Import libraries ahead of the tasks, each under the variables that the job had set."""
        for name, file, variables in libraries:
            usual = {variable: os.environ.get(variable) for variable in variables}
            _set_variables(variables)
            with contextlib.suppress(Exception):  # the task will meet the error for itself
                with unwatched:
                    spec = find_module(name)
                if file is None or (spec and spec.origin == file):
                    importlib.import_module(name)
            _set_variables(usual)
        self.late_imports.clear()

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        self._is_loading = True
        try:
            with seeding.loading(self.generators):
                seeding.restore(self.generators)
                yield
        finally:
            self._is_loading = False
            self._recorder.path = list(sys.path)

    def _import_the_job(self) -> None:
        for action in self._job.before:
            action()
        if self._job.module:
            module = import_module(self._job.module)
            sys.argv = [file_of(module) or sys.argv[0]]
            getattr(module, "JOB", None)
        for action in (*self._job.after, self.on_loading):
            action()

    def settle(self) -> None:
        """Treat the variables as they stand as those that every task starts with."""
        self._variables = {}

    @contextlib.contextmanager
    def _library_import(self, spec: ModuleSpec, importer: FrameType) -> Iterator[None]:
        started = time.perf_counter()
        with unwatched:
            is_by_the_job = is_jobs_code(importer.f_code, importer.f_globals)
        with self.hazards.importing_a_library() if self.hazards else contextlib.nullcontext():
            with seeding.importing_a_library(spec.name):
                yield
            self._after_import()
        if self._is_loading:
            self.libraries.append(LibraryImport(spec.name, spec.origin, dict(self._variables)))
            return
        self.import_seconds += time.perf_counter() - started
        has_its_own_path = sys.path != [*self.script_folder, *(self._recorder.path or ())]
        if not (is_by_the_job or self._variables or has_its_own_path):
            package = str(importer.f_globals.get("__name__")).partition(".")[0]
            self.late_imports.append((spec.name, package))
        self.on_import()

    @contextlib.contextmanager
    def _own_import(self, name: str) -> Iterator[None]:
        with unwatched:
            self._make_way_for(sources.loaded.get(name))
        if not self._is_loading:
            self.on_import()
        yield

    def _make_way_for(self, source: sources.Source | None) -> None:
        """Unload each module of Python's or a library's that would hide a user's file.

        Triptych may have imported such a module already, and `source` must find the user's.
        """
        imports = source.outline.imports if source and not source.is_triptychs else ()
        for name in {dotted.partition(".")[0] for dotted in imports}:
            if (file := file_of(sys.modules.get(name))) and not is_tracked(file):
                spec = find_module(name)
                if spec and spec.has_location and is_source(str(spec.origin)):
                    del sys.modules[name]
                else:
                    self._recorder.found.setdefault(name, file)

    def _note_setting(self, name: str, value: str | None) -> None:
        self._variables[name] = value
        self.on_setting(name)

    def _note_temporary(self) -> None:
        if self.hazards and not self._recorder.is_importing_a_library and not unwatched.is_inside:
            self.hazards.note_temporary_file()


def name_of(function: TaskFunction) -> Any:
    """Return the key that identifies a task's function: its hash, or its module and name."""
    return function.code.digest if function.code else (function.module, function.name)


def own_function(wanted: TaskFunction, function: Any) -> Any:
    """Return the job's own function, inside any wrapper of Triptych's."""
    return function.args[0] if wanted.is_wrapped else function


def _publish_typed_names(function: Any) -> None:
    """Put a script's functions and classes in `__main__`, where a pool's pickles look for them."""
    home = getattr(function, "__globals__", {})
    if home.get("__name__") == "__main__":
        own = {name: value for name, value in home.items() if not name.startswith("__")}
        vars(sys.modules["__main__"]).update(own)


def _do_leading_imports(function: Any) -> None:
    """Import the libraries with which a function begins, as each of its calls would."""
    for step in dis.get_instructions(function) if type(function) is FunctionType else ():
        if not step.opname.startswith((*_PARTS_OF_AN_IMPORT, *_BOOKKEEPING)):
            return
        if step.opname == "IMPORT_NAME":
            with unwatched:
                spec = step.argval and find_module(step.argval.partition(".")[0])
                if not spec or not spec.origin or is_source(spec.origin):
                    return
            try:
                importlib.import_module(step.argval)
            except Exception:  # the task will meet the error for itself
                return


def _set_variables(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
