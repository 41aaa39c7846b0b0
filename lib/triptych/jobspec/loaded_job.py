"""Defines a job as the driver holds it, with the facts on the code that it has used there."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ..definitions.job import Job
from ..definitions.keys import keys_of
from ..programs.command import Command
from ..runtime.facts import fallback_inputs, libraries, sources, variables
from ..runtime.facts.code import ImportFact, LibraryFact, ModuleFact
from ..runtime.facts.kinds import Fact, ServerFact, VariableFact
from ..runtime.facts.module_origins import file_of
from ..runtime.facts.outline import TOP
from ..runtime.facts.recorder import Recorder
from ..runtime.facts.sources import Source
from ..runtime.messages import JobSpec
from ..tracking.code import CodeHash, is_interactive
from ..tracking.module_members import member_hashes
from ..tracking.portable import Portable, call, set_members
from .pythons import OtherPython
from .session import current

_READS_IN_C = re.compile(
    r"(read|scan|open)_\w+|\w*(File|Dataset)|dataset|memory_map|connect|sql|fromfile|imread"
)


@dataclass(eq=False)
class LoadedJob:
    """A job as the driver holds it."""

    job: Job
    module: str
    """`module`, or `module:function`."""
    importable: str
    """The module that a task process imports; empty if the job has no file."""
    recorder: Recorder
    """What its code has used in the driver: as it loaded, in its configs and in its plans."""
    code: dict[str, Portable]
    """What no file holds: the job itself if it was typed, and members that were set by hand."""
    task: Portable | None = None
    """The code of a bare function's task."""
    is_shared: bool = False
    """Whether the job or the user has vouched that its tasks may share a process."""
    guests: tuple[Portable, ...] = ()
    """The functions in its keys."""
    declared: list[Fact] = field(default_factory=list)
    """The files that count for every task, whether or not it opens them."""
    declared_as: list[str] = field(default_factory=list)
    """A result from before these were declared may rest on other content, and is not reused."""
    named: list[Fact] = field(default_factory=list)
    """The files that its keys and its plan name. They count for the run, and not for its tasks."""
    command: Command | None = None
    runs_python: bool = False
    """Whether its command's first word stands for the Python that its tasks run in."""
    script: str = ""
    """The Python file that its command runs, if that may start warm."""
    pythons: dict[str | None, OtherPython | None] = field(default_factory=dict)
    """Where its tasks run, by the value of the key `python`. None is the driver's own."""
    described: list[Fact] = field(default_factory=list)
    """The facts on its code, if another Python imported that in the driver's place."""
    _read: set[Fact] = field(default_factory=set)
    _code_facts: tuple[Any, list[Fact]] | None = None
    _imported: tuple[Any, list[Source], set[str]] | None = None

    @property
    def is_function(self) -> bool:
        """Whether it is named as `module:function`, and not as a module with a `JOB`."""
        return ":" in self.module

    @property
    def typed(self) -> str:
        """The hashes of its code that no file holds, joined; empty if there is none."""
        return "".join(each.digest for each in self.code.values())

    @property
    def folder(self) -> Path:
        """The folder of its module's file, or the working folder if it has no file."""
        files = (
            f.path for f in self.described if type(f) is ModuleFact and f.name == self.importable
        )
        return Path(next(files, file_of(sys.modules.get(self.importable))) or "a").absolute().parent

    @property
    def spec(self) -> JobSpec:
        """What a template needs in order to import this job and set it up for tasks."""
        before, after = self.code.get(prelude_for(self.module)), self.code.get(by_hand(self.module))
        return JobSpec(
            self.job.name,
            self.importable,
            (partial(call, before),) if before else (),
            (partial(set_members, after),) if after else (),
            is_shared=self.is_shared,
            guests=self.guests,
            runs_python=self.runs_python,
            script=self.script,
        )

    @property
    def is_triptychs(self) -> bool:
        """Whether it is one of the jobs that ship with Triptych."""
        return bool((source := sources.source_of(self.importable)) and source.is_triptychs)

    @property
    def can_be_loaded_afresh(self) -> bool:
        """Whether it can be imported again, as the caller had imported none of its own modules."""
        return current().modules.isdisjoint(source.module for source in self.own_sources())

    def keys_in_words(self) -> str:
        """Return its keys and their defaults, as text by which two loadings can be compared."""
        keys = keys_of(self.job.config).items()
        return repr([(name, each.shown_default, each.choices) for name, each in keys])

    def own_sources(self) -> list[Source]:
        """Return the user's modules that it has imported in the driver."""
        return [source for source in self._imports()[0] if not source.is_triptychs]

    def strings(self) -> set[str]:
        """Return the text constants of the user's code."""
        return self.recorder.strings.union(*(each.outline.strings for each in self.own_sources()))

    def code_facts(self) -> list[Fact]:
        """Return the facts on its code, as far as that has run in the driver."""
        recorder, (modules, others) = self.recorder, self._imports()
        ran = {source: source.parts_that_ran() for source in modules}
        if self.is_function:  # only its keys' classes run here, and its tasks report the rest
            ran |= {
                s: frozenset(n for n in ran[s] if "." in n) | {TOP}
                for s in ran
                if not s.is_followed
            }
        state = ran, len(others), len(recorder.found), len(recorder.missing)
        if self._code_facts is None or self._code_facts[0] != state:
            files = filter(None, (file_of(sys.modules.get(name)) for name in others))
            names = {"python", "triptych"}.union(*map(libraries.behind, files))
            facts: list[Fact] = [
                *recorder.module_facts(ran, os.getcwd()),
                *map(LibraryFact.of, names),
                *self.described,
            ]
            if not self.is_function:  # a function's own task reports these
                facts.append(ImportFact.of(recorder.found, recorder.missing))
            self._code_facts = state, facts
        return self._code_facts[1]

    def facts(self, environment: Mapping[str, str], salt: str, attempt: str) -> set[Fact]:
        """Return the facts on all that its code has used in the driver."""
        recorder, files = self.recorder, self.recorder.files
        if files:
            self._read.update((activity := files.take()).inputs, activity.outputs)
        names = (name for name in recorder.variables if not variables.is_set_for_tasks(name))
        looked_up = (VariableFact.of(name, environment, salt, os.getcwd()) for name in names)
        servers = (ServerFact(name, attempt) for name in recorder.servers)
        return {*self.code_facts(), *self._read, *looked_up, *servers}

    def perhaps_read(self, environment: Mapping[str, str]) -> list[Fact]:
        """Return facts on all that its plan could have read, if that calls a reader written in C.

        A plan runs in the driver, where only Python watches.
        """
        own, files = self.own_sources(), self.recorder.files
        parts = (
            each.outline.parts.get(name) for each in own for name in each.parts_that_ran() - {TOP}
        )
        names = self.recorder.names.union(*(part.names for part in parts if part))
        if self.is_function or not files or not any(map(_READS_IN_C.fullmatch, names)):
            return []
        folders = {files.homes[""], *(os.path.dirname(each.file) for each in own)}
        values = (environment.get(name, "") for name in self.recorder.variables & self.strings())
        facts = fallback_inputs.under(folders, files.homes, "never") + fallback_inputs.named_in(
            values, files.homes, "never"
        )
        return [fact for fact in facts if fact.name not in {each.file for each in own}]

    def state_of_plan(self) -> dict[str, str]:
        """Return a hash of each of the user's own objects that its plan can reach."""
        state = (
            {"its plan": CodeHash(into_files=False).of(self.job.plan)}
            if is_interactive(self.job.plan)
            else {}
        )
        for name in (each.module for each in self.own_sources() if each.module in sys.modules):
            hashes = member_hashes(sys.modules[name], into_files=True)
            state |= {f"{name}.{member}": digest for member, digest in hashes.items()}
        return state

    def _imports(self) -> tuple[list[Source], set[str]]:
        state = len(self.recorder.modules), len(sys.modules)
        if self._imported is None or self._imported[0] != state:
            self._imported = state, *sources.with_their_imports(self.recorder.modules)
        return self._imported[1:]


def prelude_for(target: str) -> str:
    """Return the name, in a request's code, of what the calling script had imported and set."""
    return f"{target} after"


def by_hand(target: str) -> str:
    """Return the name, in a request's code, of the members that were set by hand for a job."""
    return f"{target} by hand"
