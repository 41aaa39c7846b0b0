"""Compares facts with how things stand now."""

import os
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch

from . import sources
from .code import ModuleFact, which
from .kinds import HOME, Fact, KeptFact, PathFact, ServerFact, VariableFact
from .module_origins import find_module
from .outline import ANY_NAME, MAIN, Outline, outline_of

NETWORK = "network"


class Checker:
    """Checks whether facts still hold.

    It looks at each thing once, so that a whole run is held against one state of the world.
    """

    def __init__(
        self,
        environment: Mapping[str, str],
        salt: str = "",
        attempt: str = "",
        ignored: Sequence[str] = (),
        given: Mapping[str, str] | None = None,
        typed_names: Iterable[str] = (),
    ) -> None:
        """Prepare to check facts against an environment.

        `ignored` holds paths, patterns, variables' names and the word `network`. `given` has the
        state of each `GivenFact`, and `typed_names` the names that are used by code with no file.
        """
        self.salt, self.attempt = salt, attempt
        self.environment, self.given = environment, given or {}
        self._ignored, self._typed_names = ignored, set(typed_names)
        self._ignored_paths = [os.path.abspath(os.path.expanduser(name)) for name in ignored]
        self._changes: dict[Fact, str | None] = {}
        self._by_path: dict[str, list[Fact]] = {}
        self._folders: dict[str, str | None] = {"": os.getcwd(), HOME: environment.get("HOME")}
        self._files: dict[str, str | None] = {}
        self._outlines: dict[tuple[str, str], Outline] = {}

    def change(self, fact: Fact) -> str | None:
        """Return what has changed, in words, or None if the fact holds."""
        if fact not in self._changes:
            self._changes[fact] = None if self.ignores(fact) else fact.change(self)
            if isinstance(fact, PathFact):
                self._by_path.setdefault(fact.path, []).append(fact)
        return self._changes[fact]

    def changes(self, facts: Iterable[Fact]) -> list[str]:
        """Return what has changed among facts that were taken together."""
        facts = list(facts)
        found = list(dict.fromkeys(filter(None, map(self.change, facts))))
        return found or self._new_functions([f for f in facts if isinstance(f, ModuleFact)])

    def renewed(self, fact: Fact) -> Fact:
        """Return a fact as it stands now."""
        return fact.renewed(self)

    def vouched_for(self, facts: Iterable[Fact], edit: str = "") -> list[Fact] | None:
        """Return facts as they stand after an edit of code, with a record of it.

        Return None if anything other than code has changed.
        """
        facts = list(facts)
        if any(self.change(fact) and not fact.is_code for fact in facts):
            return None
        edits = [*filter(None, [edit]), *self.changes(facts)]
        if not edits:
            return facts
        edited = (f for f in facts if self.change(f) or isinstance(f, ModuleFact))
        renewed = {fact: fact.renewed(self) for fact in edited}
        return [*(renewed.get(fact, fact) for fact in facts), *(KeptFact(e, "") for e in edits)]

    def look_again(self, written: Iterable[str]) -> bool:
        """Forget how these paths stood, and return whether any had been looked at."""
        paths = {each for path in written for each in (path, os.path.dirname(path))}
        facts = [fact for path in paths for fact in self._by_path.pop(path, ())]
        for fact in facts:
            self._changes.pop(fact, None)
        return bool(facts)

    def ignores(self, fact: Fact) -> bool:
        """Return whether the user has said that a fact does not matter."""
        if not self._ignored:
            return False
        if isinstance(fact, PathFact):
            path = os.path.abspath(fact.subject[1])
            return any(fnmatch(path, p) or fnmatch(path, f"{p}/*") for p in self._ignored_paths)
        if isinstance(fact, VariableFact):
            return any(fnmatch(fact.name, name.removeprefix("$")) for name in self._ignored)
        return isinstance(fact, ServerFact) and NETWORK in self._ignored

    def folder_of(self, anchor: str) -> str | None:
        """Return the folder of a module, of `$program`, of `~`, or with no name the working one."""
        if anchor not in self._folders:
            if anchor.startswith("$"):
                file = os.path.dirname(which(anchor[1:], self.environment) or "")
            else:
                file = self.file_of(anchor) or ""
            self._folders[anchor] = os.path.dirname(file) or None
        return self._folders[anchor]

    def file_of(self, module: str) -> str | None:
        """Return the file that importing a module would load: "" if it has none, None if absent."""
        if module not in self._files:
            spec = find_module(module)
            self._files[module] = (spec.origin or "") if spec else None
        return self._files[module]

    def outline_of(self, module: str, file: str) -> Outline:
        """Return the outline of the text that this process has loaded, or else of the file."""
        if (module, file) not in self._outlines:
            source = sources.by_file.get(file)
            is_loaded = source and (source.module == MAIN) == (module == MAIN)
            own = source.outline if source and is_loaded else outline_of(module, file)
            self._outlines[module, file] = own
        return self._outlines[module, file]

    def _new_functions(self, modules: list[ModuleFact]) -> list[str]:
        """Return, in words, the functions added to some modules that could change a result.

        A new function matters if code that ran could find it, as when it hides a built-in.
        """
        edited = [fact for fact in modules if fact.parts and fact.state(self) != fact.digest]
        if not edited:
            return []
        used = {fact: fact.names_used(self) for fact in modules}
        by_users = self._typed_names.union(*(used[f] for f in modules if not f.is_triptychs))
        by_all = by_users.union(*used.values()) - {ANY_NAME}
        new = (
            fact.new_function(self, by_all if fact.is_triptychs else by_users) for fact in edited
        )
        return list(filter(None, new))
