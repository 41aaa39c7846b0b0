"""The facts about a task's surroundings: its libraries, its variables and what it was given."""

import os
import sys
from collections.abc import Iterable

from .facts import fallback_inputs, sources, variables
from .facts.accesses import Activity, Actor
from .facts.code import ImportFact, LibraryFact, ModuleFact, SearchFact
from .facts.file_states import ABSENT
from .facts.kinds import SCRIPT, EnvironmentFact, Fact, GivenFact, ServerFact, VariableFact
from .facts.libraries import state_of
from .facts.module_origins import is_source, is_standard, libraries_of
from .facts.recorder import Recorder
from .messages import GPUS, ISOLATION, VISIBLE_GPU, RunContext

_MOST_FILES_SEARCHED = 200
"""How many of the files that one task read are searched for the names of variables."""


class Surroundings:
    """Turns what a recorder has gathered into facts, each of which is given once."""

    def __init__(self, context: RunContext, homes: dict[str, str], recorder: Recorder) -> None:
        self._context, self._homes, self._recorder = context, homes, recorder
        self.environment = context.variables or dict(os.environ)
        self._first_path = set(context.interpreter.path if context.interpreter else sys.path)
        self._taken: dict[str, set[str]] = {}
        self._size = -1

    def has_news(self) -> bool:
        """Return whether the recorder has gathered anything since `take` was last called."""
        return self._size != self._measure()

    def take(self, activity: Activity) -> list[Fact]:
        """Return the facts that are new, with those that follow from a task's activity."""
        recorder, is_first = self._recorder, self._size < 0
        facts = [*activity.others, *self._imports(), *self._libraries(activity)]
        facts += [ServerFact(name, self._context.attempt) for name in recorder.servers]
        facts += self._variables(activity, is_first)
        given = self._context.given or {}
        names = [ISOLATION] if is_first else []
        if is_first and given.get(VISIBLE_GPU) == "none":
            names.append(GPUS)
        # A GPU that nobody asked for matters only to a task that looks for one.
        if activity.sought_a_gpu or recorder.files or (is_first and given.get(GPUS) == "some"):
            names.append(VISIBLE_GPU)
        facts += [GivenFact(name, given[name]) for name in names if name in given]
        recorder.commands, recorder.servers = set(), set()
        self._size = self._measure()
        return facts

    def variable_facts(self, names: Iterable[str]) -> list[Fact]:
        """Return the facts on some variables, but for those that Triptych sets for tasks."""
        own = (name for name in names if not variables.is_set_for_tasks(name))
        salt, home = self._context.salt, self._homes[""]
        return [VariableFact.of(name, self.environment, salt, home) for name in own]

    def own_variables(self) -> set[str]:
        """Return the variables that were read, and that the user's own code names."""
        return self._recorder.variables & self.strings()

    def strings(self) -> set[str]:
        """Return the text constants of the user's own code."""
        own = (source for source in sources.loaded.values() if not source.is_triptychs)
        return self._recorder.strings.union(*(source.outline.strings for source in own))

    def _measure(self) -> int:
        own = self._recorder
        sets = own.found, own.missing, own.variables, own.copiers, own.commands, sources.loaded
        return sum(map(len, sets)) + own.has_shared_its_environment

    def _new(self, kind: str, names: Iterable[str]) -> set[str]:
        """Return those of some names that have not been taken before."""
        taken = self._taken.setdefault(kind, set())
        new = set(names) - taken
        taken |= new
        return new

    def _imports(self) -> list[Fact]:
        recorder, facts = self._recorder, list[Fact]()
        found, missing = self._new("found", recorder.found), self._new("missing", recorder.missing)
        modules = [sources.loaded[name] for name in self._new("modules", sources.loaded)]
        if found or missing:
            facts.append(ImportFact.of(found, missing))
        sought = {*found, *missing, *(source.module for source in modules)}
        for folder in map(os.path.abspath, recorder.searched - self._first_path) if sought else ():
            if is_source(f"{folder}/__init__.py"):
                facts.append(
                    SearchFact.of(folder, (n for n in sought if "." not in n), self._homes)
                )
        # It is not known which functions of these ran, so all count.
        for source in (source for source in modules if not source.is_followed):
            facts.append(ModuleFact.of(source, source.outline.parts, set(), self._homes[""]))
        return facts

    def _libraries(self, activity: Activity) -> list[Fact]:
        facts: list[Fact] = [LibraryFact.of(name) for name in self._new("", ("python", "triptych"))]
        for path in self._new("packages", [*self._recorder.found.values(), *activity.installed]):
            owners = () if is_standard(path) else libraries_of(path)
            for name, folder in (each for each in owners if each[0] != "triptych"):
                site = "" if folder in self._first_path else folder
                facts.append(LibraryFact(name, state_of(name, folder) or ABSENT, site))
            is_pythons = (
                path.endswith((".pth", "-info", "__pycache__", ".py")) or "__editable__" in path
            )
            if not (owners or is_pythons) and path in activity.installed:
                facts += fallback_inputs.under([path], self._homes, self._context.attempt)
        return facts

    def _variables(self, activity: Activity, is_first: bool) -> list[Fact]:
        """Return the facts on the variables that were read, or may have been.

        Other programs get a copy of the environment, so what they look up has to be inferred.
        """
        recorder = self._recorder
        names = self._new("variables", recorder.variables) | set(variables.OF_PYTHON * is_first)
        readers = activity.machine_code | recorder.copiers
        by_programs = activity.used_by.get(Actor.PROGRAM, set())
        by_children = by_programs | activity.used_by.get(Actor.PYTHON, set())
        if recorder.commands or by_children or recorder.has_shared_its_environment:
            read = [fact.path for fact in activity.inputs if fact.kind == "file"]
            texts = [*recorder.commands, *self.strings()]
            named = variables.named_in(texts, read[:_MOST_FILES_SEARCHED])
            named.update(text for text in recorder.strings if text.isupper())
            names.update(
                name for name in named if name.isidentifier() and not variables.is_incidental(name)
            )
            readers.update(s.file for s in sources.loaded.values() if not s.is_triptychs)
            readers.update(path for path in by_children if SCRIPT.fullmatch(path))
        activity.sought_a_gpu |= any(name.endswith("_VISIBLE_DEVICES") for name in names)
        facts = self.variable_facts(names)
        own = (path for path in readers if path[:1] == "/" and not is_standard(path))
        if new := self._new("readers", own):
            here = f"{self._homes['']}/"
            named_from_here = (path.removeprefix(here) if is_source(path) else path for path in new)
            salt = self._context.salt
            facts.append(EnvironmentFact.of(named_from_here, self.environment, salt, here[:-1]))
        return facts
