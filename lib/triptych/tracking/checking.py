"""Compares facts with how things stand now."""

import os
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch

from . import sources
from .facts import Fact, PathFact, ServerFact, VariableFact
from .outline import Outline, outline_of
from .places import find_module

NETWORK = "network"


class Checker:
    """Looks at each thing once, so that a whole run is held against one state of the world."""

    def __init__(
        self,
        environment: Mapping[str, str],
        salt: str = "",
        attempt: str = "",
        ignored: Sequence[str] = (),
    ) -> None:
        """`ignored` holds paths, patterns, variables' names and the word `network`."""
        self.salt, self.attempt = salt, attempt
        self.environment = environment
        self._ignored = ignored
        self._ignored_paths = [os.path.abspath(os.path.expanduser(name)) for name in ignored]
        self._changes: dict[Fact, str | None] = {}
        self._by_path: dict[str, list[Fact]] = {}
        self._folders: dict[str, str | None] = {"": os.getcwd()}
        self._outlines: dict[str, Outline] = {}

    def change(self, fact: Fact) -> str | None:
        """What has changed, in words; None if the fact holds."""
        if fact not in self._changes:
            self._changes[fact] = None if self.ignores(fact) else fact.change(self)
            if isinstance(fact, PathFact):
                self._by_path.setdefault(fact.path, []).append(fact)
        return self._changes[fact]

    def look_again(self, written: Iterable[str]) -> bool:
        """Forgets how these paths stood. Returns whether any had been looked at."""
        paths = {each for path in written for each in (path, os.path.dirname(path))}
        facts = [fact for path in paths for fact in self._by_path.pop(path, ())]
        for fact in facts:
            self._changes.pop(fact, None)
        return bool(facts)

    def changes(self, facts: Iterable[Fact]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.change, facts))))

    def ignores(self, fact: Fact) -> bool:
        if not self._ignored:
            return False
        if isinstance(fact, PathFact):
            path = os.path.abspath(fact.subject[1])
            return any(fnmatch(path, p) or fnmatch(path, f"{p}/*") for p in self._ignored_paths)
        if isinstance(fact, VariableFact):
            return any(fnmatch(fact.name, name.removeprefix("$")) for name in self._ignored)
        return isinstance(fact, ServerFact) and NETWORK in self._ignored

    def folder_of(self, module: str) -> str | None:
        if module not in self._folders:
            spec = find_module(module)
            self._folders[module] = os.path.dirname(spec.origin) if spec and spec.origin else None
        return self._folders[module]

    def outline_of(self, module: str, file: str) -> Outline:
        """Of the text that this process has loaded, or else of the file."""
        if file not in self._outlines:
            source = sources.loaded.get(module)
            is_loaded = source is not None and source.file == file
            self._outlines[file] = (
                source.outline if source and is_loaded else outline_of(module, file)
            )
        return self._outlines[file]
