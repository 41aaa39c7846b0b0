"""Finds a job: a module with a `JOB`, or a bare function."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..definitions.job import Job
from ..definitions.keys import keys_of
from ..programs.command import Command
from ..runtime.facts import fallback_inputs, libraries, sources, variables
from ..runtime.facts.code import ImportFact, LibraryFact, ModuleFact
from ..runtime.facts.files import FileLog
from ..runtime.facts.kinds import Fact, ServerFact, VariableFact
from ..runtime.facts.outline import TOP
from ..runtime.facts.places import file_of, find_module, is_source
from ..runtime.facts.recorder import Recorder
from ..runtime.facts.recording import recording
from ..runtime.facts.sources import Source
from ..runtime.messages import JobSpec
from ..tracking.code import CodeHash, is_interactive, is_interactive_module
from ..tracking.importing import (
    TYPED,
    explained,
    import_from,
    import_own,
    member,
    no_function,
    own_names,
    resolve,
)
from ..tracking.members import member_hashes
from ..tracking.pickling import has_a_file, portable
from ..tracking.portable import Portable, call, set_members
from ..worker.client import homes_of
from ..worker.describing import Reference
from ..worker.libraries import after_import
from ..worker.signatures import name_of, signature_of
from . import notebook_reload
from .functions import function_job
from .pythons import OtherPython
from .session import current, session
from .signature_cache import signature_in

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

    def afresh(self) -> "LoadedJob":
        """Unload the user's modules, and return the job as a new import of them makes it."""
        sources.unload([source.module for source in self.own_sources()])
        with recording(self.recorder), _as_if_run_alone():
            return _load(self.module, [], self.code, self.recorder)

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


def target_of(function: Any) -> tuple[str, dict[str, Portable]]:
    """Return the target by which `load_job` finds a function, and the code to give with it.

    The code holds the packed function if no file does, and is otherwise empty.
    """
    if has_a_file(function):
        return f"{function.__module__}:{function.__qualname__}", {}
    target = f"{TYPED}:{name_of(function)}"
    return target, {target: portable(function, name_of(function))}


def load_job(target: str, folders: Sequence[str], code: Mapping[str, Portable]) -> LoadedJob:
    """Load a job in the driver, once for each command or call, and record what its code uses.

    `target` must be resolved already.
    """
    jobs = current().jobs
    if target not in jobs:
        for folder in reversed(folders):
            import_from(folder)
        module, typed = target.partition(":")[0], code.get(target)
        with explained(target):
            notebook_reload.refresh([*typed.modules, *typed.imports] if typed else [module])
            homes = homes_of("" if typed else module, os.getcwd(), current().environment)
            recorder = Recorder(FileLog(homes))
            recorder.around_library_import = _importing_a_library
            after_import(runs_tasks=False)
            with recording(recorder), _as_if_run_alone():
                jobs[target] = _load(target, folders, code, recorder)
    loaded: LoadedJob = jobs[target]
    return loaded


def describe_job(
    target: str, folders: Sequence[str], code: Mapping[str, Portable], python: OtherPython
) -> LoadedJob:
    """Return a function's job, as the Python that is to run it describes it."""
    session, (module, _, name) = current(), target.partition(":")
    if (known := f"{target} in {python.spec.tag} {python.about.prefix}") not in session.jobs:
        for folder in reversed(folders):
            import_from(folder)
        signature, facts = signature_in(python, target)
        job, task = function_job(Reference(module, name), signature)
        recorder = Recorder(FileLog(homes_of(module, os.getcwd(), session.environment)))
        session.jobs[known] = loaded = LoadedJob(
            job, target, module, recorder, _own(target, code), task
        )
        loaded.described = facts
    described: LoadedJob = session.jobs[known]
    return described


def _own(target: str, sent: Mapping[str, Portable]) -> dict[str, Portable]:
    names = target, by_hand(target), prelude_for(target)
    return {name: sent[name] for name in names if name in sent}


def _load(
    target: str, folders: Sequence[str], sent: Mapping[str, Portable], recorder: Recorder
) -> LoadedJob:
    module, _, function = target.partition(":")
    code = _own(target, sent)
    if target in code:
        module, found = "", code[target].load()
    else:
        found = _member(import_own(module, folders), function or "JOB")
        if is_interactive_module(module) or file_of(sys.modules[module]) is None:
            module = ""
        if not module and not isinstance(found, Job):
            code[target] = portable(found, function)
    if isinstance(found, Job) and target not in code and (is_interactive(found.plan) or not module):
        # The plan runs from a copy, which leaves the caller's own globals alone.
        with contextlib.suppress(InputError):
            code[target] = portable(found, f"job {found.name}")
            found = replace(found, plan=code[target].load().plan)
        if target not in code:
            code[target] = Portable(os.urandom(16).hex(), b"", ())
    job, task = (
        (found, None) if isinstance(found, Job) else function_job(found, signature_of(found))
    )
    if by_hand(target) in code:
        set_members(code[by_hand(target)])
    for name in code[prelude_for(target)].imports if prelude_for(target) in code else ():
        spec = find_module(name)
        if spec and spec.has_location and is_source(str(spec.origin)):
            recorder.modules.add(sources.read(name, str(spec.origin)).module)
    loaded = LoadedJob(job, target, module, recorder, code, task)
    loaded.command = found if isinstance(found, Command) else None
    if isinstance(found, Job):
        recorder.modules |= {job.plan.__module__, job.config.__module__} - {"__main__"}
        notebook_reload.forget_cached_calls(source.module for source in loaded.own_sources())
    return loaded


@contextlib.contextmanager
def _importing_a_library(*_: Any) -> Iterator[None]:
    yield
    after_import(runs_tasks=False)


@contextlib.contextmanager
def _as_if_run_alone() -> Iterator[None]:
    """Hide the command line's arguments in a block, and restore the working folder after it.

    A module may parse its arguments or change the working folder as it is imported.
    """
    arguments, folder = sys.argv, os.getcwd()
    sys.argv = sys.argv[:1]
    try:
        yield
    finally:
        sys.argv = arguments
        os.chdir(folder)


def view_of(target: str, config_dir: str | Path | None) -> Any:
    """Return the `VIEW` of a job's module, or None if it has none or the job is a function."""
    with session(), recording(Recorder(None)), _as_if_run_alone():
        module, folders = resolve(target, Path(config_dir) if config_dir else None)
        with explained(module, "view"):
            return None if ":" in module else getattr(import_own(module, folders), "VIEW", None)


def view_facts(loaded: LoadedJob, config_dir: str | None) -> dict[str, bool]:
    """Return whether a job has a view, and whether that view has checks.

    A view that does not load may have checks, so it counts as having them.
    """
    if loaded.is_function or not loaded.importable:
        return {"view": False, "checks": False}
    from ..views.view import View

    try:
        view = view_of(loaded.module, config_dir)
    except InputError:
        return {"view": True, "checks": True}
    checks = getattr(view, "verify", View.verify) is not View.verify
    return {"view": view is not None, "checks": checks}


def _member(module: Any, name: str) -> Any:
    found = member(module, name)
    if isinstance(found, Job) or (callable(found) and name != "JOB"):
        return found
    if name != "JOB":
        raise no_function(module, name)
    file, own = file_of(module) or module.__name__, own_names(module)
    example = f", or name a function, like job={Path(file).name}:{own[-1]}" if own else ""
    raise InputError(f"{file} defines no job. Add JOB = triptych.Job(...) to it{example}.")
