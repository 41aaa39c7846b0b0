"""Imports a job: a module with a `JOB`, or a bare function."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..definitions.job import Job
from ..programs.command import Command
from ..runtime.facts import sources
from ..runtime.facts.files import FileLog
from ..runtime.facts.module_origins import file_of, find_module, is_source
from ..runtime.facts.recorder import Recorder
from ..runtime.facts.recording import recording
from ..tracking.code import is_interactive, is_interactive_module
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
from ..tracking.pickling import has_a_file, portable
from ..tracking.portable import Portable, set_members
from ..worker.client import homes_of
from ..worker.libraries import after_import
from ..worker.remote_signature import Reference
from ..worker.signatures import name_of, signature_of
from . import notebook_reload
from .functions import function_job
from .loaded_job import LoadedJob, by_hand, prelude_for
from .pythons import OtherPython
from .session import current, session
from .signature_cache import signature_in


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


def load_afresh(loaded: LoadedJob) -> LoadedJob:
    """Unload the user's modules, and return the job as a new import of them makes it."""
    sources.unload([source.module for source in loaded.own_sources()])
    with recording(loaded.recorder), _as_if_run_alone():
        return _load(loaded.module, [], loaded.code, loaded.recorder)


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
