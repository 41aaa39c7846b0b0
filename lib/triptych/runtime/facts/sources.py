"""The text of each editable module that this process has loaded, and which of its functions ran.

Such a module is compiled from the very bytes that are hashed. Python's own bytecode is checked by
the file's time in whole seconds, which misses a quick edit.
"""

import sys
from collections.abc import Iterable
from functools import cached_property
from types import CodeType

from . import file_states
from .calls import CallLog, functions_in
from .module_origins import file_of, is_source, is_tracked, is_triptychs
from .outline import TOP, Outline


class Source:
    """One version of a module's file."""

    def __init__(self, module: str, file: str, text: bytes) -> None:
        self.module, self.file, self.text = module, file, text
        self.saved_as = ""
        self.outline = Outline(module, file, self.text)
        self.is_followed = False
        """Whether it was imported from `code`, so that it is known which functions ran."""
        self.calls = CallLog(self._is_decorated)

    @property
    def is_triptychs(self) -> bool:
        """Whether it comes with Triptych, and is not the user's."""
        return is_triptychs(self.file)

    def has_changed(self) -> bool:
        """Return whether the file on disk differs from the text that was read."""
        return file_states.content(self.file) != self.outline.sha256

    @cached_property
    def code(self) -> CodeType:
        """The module, compiled. Calls of its functions are noticed."""
        code = compile(self.text, self.file, "exec", dont_inherit=True)
        for name, function in functions_in(code):
            self.calls.follow(name, function)
        return code

    def parts_that_ran(self) -> frozenset[str]:
        """Return the names of the parts that have run. Where that is not known, all have."""
        return self.calls.ran() | {TOP} if self.is_followed else frozenset(self.outline.parts)

    def _is_decorated(self, name: str) -> bool:
        return name in self.outline.parts and self.outline.parts[name].is_decorated


loaded: dict[str, Source] = {}
imported: set[str] = set()
"""The source modules that were imported for a job, and not by the calling program."""
by_file: dict[str, Source] = {}


def source_of(module: str) -> Source | None:
    """Return a module's source if it is editable and has been imported.

    One that was imported unwatched is taken to be as its file now is.
    """
    file, known = file_of(sys.modules.get(module)), loaded.get(module)
    if file and not (known and known.file == file) and module != "__main__" and is_tracked(file):
        try:
            return read(module, file)
        except OSError:
            return None
    return known


def read(module: str, file: str) -> Source:
    """Read a module once in a run, so that importing it afresh gives the same code."""
    if module not in loaded or loaded[module].file != file:
        with open(file, "rb") as stream:
            loaded[module] = by_file[file] = Source(module, file, stream.read())
    return loaded[module]


def forget(module: str) -> None:
    """Have a module's file read again when it is next needed."""
    by_file.pop(loaded.pop(module).file, None)


def with_their_imports(modules: Iterable[str]) -> tuple[list[Source], set[str]]:
    """Follow import statements from some modules, through those that have been loaded.

    Return the editable modules, and the names of the others that a job's own code imports.
    """
    found, others = dict[str, Source](), set[str]()
    waiting = [(name, True) for name in sorted(modules)]
    while waiting:
        name, is_by_the_job = waiting.pop()
        while name and name not in found:
            if source := source_of(name):
                found[name] = source
                waiting += [(each, is_source(source.file)) for each in source.outline.imports]
            elif is_by_the_job:
                others.add(name)
            name = name.rpartition(".")[0]
    return list(found.values()), others


def unload(modules: Iterable[str]) -> None:
    """Have the next import run these modules again."""
    for name in modules:
        package, _, own = name.rpartition(".")
        gone, above = sys.modules.pop(name, None), getattr(sys.modules.get(package), "__dict__", {})
        if gone is not None and above.get(own) is gone:
            del above[own]


def native_packages(modules: Iterable[str]) -> set[str]:
    """Return the top packages of the editable machine code, which cannot be imported twice."""
    files = ((name, file_of(sys.modules.get(name)) or ".py") for name in modules)
    return {n.partition(".")[0] for n, file in files if file.endswith(".so") and is_source(file)}
