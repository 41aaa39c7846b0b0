"""All that one job's code has been seen to use in this process, as Python's hooks report it."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import FrameType
from typing import Any

from . import sources
from .accesses import Access, Actor
from .calls import CallLog, Place
from .code import ModuleFact
from .files import FileLog
from .module_origins import is_source, is_tracked
from .outline import ANY_NAME
from .path_regions import whole_path

AroundLibrary = Callable[[ModuleSpec, FrameType], AbstractContextManager[None]]


class Recorder:
    """The modules, variables and programs that a job has used."""

    def __init__(self, files: FileLog | None, runs_tasks: bool = False) -> None:
        """Start an empty record. `files` is None if the kernel watches files, or none matter."""
        self.files, self.runs_tasks = files, runs_tasks
        self.modules: set[str] = set()
        """The modules that the job was loaded from, and the editable ones that it has imported."""
        self.names: set[str] = set()
        self.strings: set[str] = set()
        """The names and the constants of code that has no outline, such as a notebook's."""
        self.typed: dict[Place, str] = {}
        """The name of each function that has no file, and that counts only if it runs."""
        self.typed_calls = CallLog()
        self.found: dict[str, str] = {}
        """The file of each top-level module that is Python's own or a library's."""
        self.missing: set[str] = set()
        self.path: list[str] | None = None
        """`sys.path` once the job had loaded."""
        self.searched: set[str] = set()
        self.variables: set[str] = set()
        self.copiers: set[str] = set()
        """The files of the code that has copied the environment."""
        self.has_shared_its_environment = False
        """Whether a copy of it was made other than as a library was imported."""
        self.commands: set[str] = set()
        self.servers: set[str] = set()
        self.own_servers: list[Any] = []
        self.read_as_text: set[str] = set()
        """The source files that were opened other than to import them."""
        self.temporary: set[str] = set()
        self.has_forked = self.is_importing_a_library = False

        self.on_variable: Callable[[str], None] = lambda name: None
        self.on_setting: Callable[[str, str | None], None] = lambda name, value: None
        """Called when the job's own code sets a variable."""
        self.on_temporary_file: Callable[[], None] = lambda: None
        self.around_own_import: Callable[[str], AbstractContextManager[None]] = _nothing
        self.around_library_import: AroundLibrary = _nothing

    def seen(self) -> dict[str, Any]:
        """Return all that it has gathered, for `take_in` in another process."""
        return {
            name: value for name, value in vars(self).items() if type(value) in (set, dict, bool)
        }

    def take_in(self, seen: dict[str, Any]) -> None:
        """Add what a fork of this process has gathered."""
        for name, value in seen.items():
            vars(self)[name] |= value

    def note_search(self, name: str, folders: Any, spec: ModuleSpec | None) -> None:
        """Record where an import looked and what it found. `spec` is None if it found nothing."""
        if folders is None:
            self.searched.update(folder for folder in sys.path if isinstance(folder, str))
        if spec is None:
            if folders is None or any(is_source(f"{folder}/__init__.py") for folder in folders):
                self.missing.add(name)
        elif spec.has_location and not is_tracked(str(spec.origin)):
            self.found.setdefault(name.partition(".")[0], str(spec.origin))

    @contextlib.contextmanager
    def library_import(self, spec: ModuleSpec, importer: FrameType) -> Iterator[None]:
        """Mark the import of a library, with all the imports that it makes in turn."""
        self.is_importing_a_library = True
        try:
            with self.around_library_import(spec, importer):
                yield
        finally:
            self.is_importing_a_library = False

    def note_variable(self, name: str) -> None:
        """Record a variable that was looked up by name."""
        self.variables.add(name)
        self.on_variable(name)

    def note_copy(self, file: str) -> None:
        """Record that the code in a file copied the environment. Look-ups in a copy are unseen."""
        self.copiers.add(file)
        self.has_shared_its_environment |= not self.is_importing_a_library

    def note_file(self, access: Access, given: Any, by: Actor = Actor.TASK) -> None:
        """Pass an access to a path, as the job spelt it, to the log of files if there is one."""
        if self.files:
            name, folder = os.fsdecode(given or "."), os.getcwd()
            is_relative = not os.path.isabs(name) and folder == self.files.homes[""]
            self.files.note(access, whole_path(folder, name), is_relative, by)

    def module_facts(
        self, ran: dict[sources.Source, frozenset[str]], folder: str
    ) -> list[ModuleFact]:
        """Return the facts on some modules, given the parts of each that ran."""
        used = {
            source: set().union(*(_names(source, part) for part in ran[source])) for source in ran
        }
        by_users = self.names.union(*(used[source] for source in ran if not source.is_triptychs))
        # Triptych's own look-ups are not of the functions that a module defines.
        by_all = by_users.union(*used.values()) - {ANY_NAME}
        return [
            ModuleFact.of(source, parts, by_all if source.is_triptychs else by_users, folder)
            for source, parts in ran.items()
        ]


def _names(source: sources.Source, part: str) -> frozenset[str]:
    own = source.outline.parts.get(part)
    return own.names if own else frozenset()


def _nothing(*_: Any) -> AbstractContextManager[None]:
    return contextlib.nullcontext()
