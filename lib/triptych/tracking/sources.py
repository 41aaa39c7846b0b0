"""The text of each editable module that this process has loaded.

Such a module is compiled from the very bytes that are hashed. Python's own bytecode is checked by
the file's time in whole seconds, which misses a quick edit.
"""

import sys
from collections.abc import Iterable
from functools import cached_property
from types import CodeType

from . import states
from .outline import Outline
from .places import file_of, is_source, is_tracked


class Source:
    def __init__(self, module: str, file: str) -> None:
        self.file = file
        with open(file, "rb") as stream:
            self.text = stream.read()
        self.outline = Outline(module, file, self.text)

    def has_changed(self) -> bool:
        return states.content(self.file) != self.outline.sha256

    @cached_property
    def code(self) -> CodeType:
        return compile(self.text, self.file, "exec", dont_inherit=True)


loaded: dict[str, Source] = {}
imported: set[str] = set()
"""The source modules that were imported for a job, and not by the calling program."""


def source_of(module: str) -> Source | None:
    """None unless it is editable and has been imported. One that was imported unwatched is taken
    to be as its file now is."""
    file, known = file_of(sys.modules.get(module)), loaded.get(module)
    if file and not (known and known.file == file) and module != "__main__" and is_tracked(file):
        try:
            return read(module, file)
        except OSError:
            return None
    return known


def read(module: str, file: str) -> Source:
    """A module is read once in a run, so that importing it afresh gives the same code."""
    if module not in loaded or loaded[module].file != file:
        loaded[module] = Source(module, file)
    return loaded[module]


def unload(modules: Iterable[str]) -> None:
    """The next import runs them again."""
    for name in modules:
        package, _, own = name.rpartition(".")
        gone, above = sys.modules.pop(name, None), getattr(sys.modules.get(package), "__dict__", {})
        if gone is not None and above.get(own) is gone:
            del above[own]


def native_packages(modules: Iterable[str]) -> set[str]:
    """The top packages of those that are editable machine code, which cannot be imported twice."""
    files = ((name, file_of(sys.modules.get(name)) or ".py") for name in modules)
    return {n.partition(".")[0] for n, file in files if file.endswith(".so") and is_source(file)}
