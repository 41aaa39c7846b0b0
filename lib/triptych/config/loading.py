"""Finds a job: a module with a `JOB`, or a bare function."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..definitions.job import Job
from ..tracking import sources
from ..tracking.code import is_typed, is_typed_module
from ..tracking.facts import Fact, LibraryFact, ServerFact, VariableFact
from ..tracking.files import FileLog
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
from ..tracking.libraries import ALWAYS
from ..tracking.pickling import has_a_file, portable
from ..tracking.places import file_of
from ..tracking.portable import Portable, set_members
from ..tracking.reach import Reach
from ..tracking.recording import Recorder, note_name, recording
from ..worker.client import homes_of
from ..worker.messages import JobSpec
from ..worker.snapshot import Snapshot
from . import live
from .functions import function_job, name_of
from .session import current, session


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
    declared: list[Fact] = field(default_factory=list)
    """The files that count for every task, whether or not it opens them."""
    declared_as: list[str] = field(default_factory=list)
    """A result from before these were declared may rest on other content, and is not reused."""
    named: list[Fact] = field(default_factory=list)
    """The files that its keys and its plan name. They count for the run, and not for its tasks."""
    _read: set[Fact] = field(default_factory=set)
    _reach: tuple[int, list[Fact]] | None = None

    @property
    def is_function(self) -> bool:
        return ":" in self.module

    @property
    def typed(self) -> str:
        return "".join(each.digest for each in self.code.values())

    @property
    def folder(self) -> Path:
        return Path(file_of(sys.modules.get(self.importable)) or "a").absolute().parent

    @property
    def spec(self) -> JobSpec:
        return JobSpec(self.job.name, self.importable, self.code.get(by_hand(self.module)))

    @property
    def can_be_loaded_afresh(self) -> bool:
        return current().modules.isdisjoint(self._own_modules())

    def code_facts(self) -> list[Fact]:
        roots = self.recorder.roots
        if self._reach is None or self._reach[0] != len(roots):
            self._reach = len(roots), [*Reach(roots).facts(), *map(LibraryFact.of, ALWAYS)]
        return self._reach[1]

    def facts(self, environment: Mapping[str, str], salt: str, attempt: str) -> set[Fact]:
        """Of all that its code has used in the driver."""
        recorder, files = self.recorder, self.recorder.files
        if files:
            self._read.update((activity := files.take()).inputs, activity.outputs)
        variables = (VariableFact.of(name, environment, salt) for name in recorder.variables)
        servers = (ServerFact(name, attempt) for name in recorder.servers)
        return {*self.code_facts(), *self._read, *variables, *servers}

    def snapshot(self) -> Snapshot:
        """Of the user's own objects that its plan can reach."""
        modules = [(name, sys.modules.get(name)) for name in self._own_modules()]
        plan = [("its plan", self.job.plan)] * is_typed(self.job.plan)
        return Snapshot([*modules, *plan], is_strict=False)

    def afresh(self) -> "LoadedJob":
        sources.unload(self._own_modules())
        with recording(self.recorder), _as_if_run_alone():
            return _load(self.module, [], self.code, self.recorder)

    def _own_modules(self) -> list[str]:
        modules = Reach(self.recorder.roots).modules
        return [name for name in modules if not name.startswith("triptych")]


def by_hand(target: str) -> str:
    """The name, in a request's code, of the members that were set by hand for a job."""
    return f"{target} by hand"


def target_of(function: Any) -> tuple[str, dict[str, Portable]]:
    """The name by which `load_job` finds a function, and the function if no name will do."""
    if has_a_file(function):
        return f"{function.__module__}:{function.__qualname__}", {}
    target = f"{TYPED}:{name_of(function)}"
    return target, {target: portable(function, name_of(function))}


def load_job(target: str, folders: Sequence[str], code: Mapping[str, Portable]) -> LoadedJob:
    """`target` is resolved. A job is loaded once for each command or call."""
    jobs = current().jobs
    if target not in jobs:
        for folder in reversed(folders):
            import_from(folder)
        module, typed = target.partition(":")[0], code.get(target)
        with explained(target):
            live.refresh([*typed.modules, *typed.imports] if typed else [module])
            recorder = Recorder(FileLog(homes_of("" if typed else module, os.getcwd())))
            with recording(recorder), _as_if_run_alone():
                jobs[target] = _load(target, folders, code, recorder)
    loaded: LoadedJob = jobs[target]
    return loaded


def _load(
    target: str, folders: Sequence[str], sent: Mapping[str, Portable], recorder: Recorder
) -> LoadedJob:
    module, _, function = target.partition(":")
    code = {name: sent[name] for name in (target, by_hand(target)) if name in sent}
    if target in code:
        module, found = "", code[target].load()
    else:
        found = _member(import_own(module, folders), function or "JOB")
        note_name(function or "JOB")
        if is_typed_module(module) or file_of(sys.modules[module]) is None:
            module = ""
        if not module and not isinstance(found, Job):
            code[target] = portable(found, function)
    if isinstance(found, Job) and target not in code and (is_typed(found.plan) or not module):
        # The plan runs from a copy, which leaves the caller's own globals alone.
        with contextlib.suppress(InputError):
            code[target] = portable(found, f"job {found.name}")
            found = replace(found, plan=code[target].load().plan)
        if target not in code:
            code[target] = Portable(os.urandom(16).hex(), b"", ())
    job = found if isinstance(found, Job) else function_job(found)
    if by_hand(target) in code:
        set_members(code[by_hand(target)].load())
    if isinstance(found, Job):
        recorder.roots.modules |= {job.plan.__module__, job.config.__module__} - {"__main__"}
        live.forget_cached_calls(Reach(recorder.roots).modules)
    return LoadedJob(job, target, module, recorder, code)


@contextlib.contextmanager
def _as_if_run_alone() -> Iterator[None]:
    """A module may parse its arguments or change the working folder as it is imported."""
    arguments, sys.argv = sys.argv, sys.argv[:1]
    try:
        with contextlib.chdir(os.getcwd()):
            yield
    finally:
        sys.argv = arguments


def view_of(target: str, config_dir: str | Path | None) -> Any:
    """The job's own view, or None."""
    with session(), recording(Recorder(None)), _as_if_run_alone():
        module, folders = resolve(target, Path(config_dir) if config_dir else None)
        with explained(module, "view"):
            return None if ":" in module else getattr(import_own(module, folders), "VIEW", None)


def view_facts(loaded: LoadedJob, config_dir: str | None) -> dict[str, bool]:
    """Whether a job has a view, and checks. A view that does not load may have some."""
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
