"""Loads each of a request's jobs, and places its tasks in a Python."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..jobspec.loaded_job import LoadedJob
from ..jobspec.loading import describe_job, load_job
from ..jobspec.points import PYTHON, TARGET
from ..jobspec.pythons import OtherPython, Placement, python_for
from ..jobspec.session import current
from ..programs.command import PYTHONS
from ..runtime.facts.code import PYTHON as PYTHON_PROGRAM
from ..runtime.facts.kinds import CONTAINER
from ..runtime.facts.module_origins import SITE, is_source
from ..tracking.portable import Portable
from .request import Request

_OF_A_TOOL = ("uv-receipt.toml", "pipx_metadata.json")
"""In an environment that holds Triptych alone, and that nobody has chosen for their own code."""


def job_of(request: Request, point: Mapping[str, Any]) -> LoadedJob:
    """Return the job of one of a request's points."""
    about = request.folders, request.code, request.placement, request.settings
    return load_in(point.get(PYTHON), point[TARGET], *about)


def load_in(
    asked: Any,
    target: str,
    folders: Sequence[str],
    code: Mapping[str, Portable],
    placement: Placement,
    settings: Mapping[str, Any],
) -> LoadedJob:
    """Load a job. A file's function is imported only by the Python that is to run it."""
    module, _, function = target.partition(":")
    if function and target not in code and module not in current().modules:
        python = python_for(_text(asked), placement, _libraries(settings), follows_the_shell=True)
        if python:
            return describe_job(target, folders, code, _with_folders(python, folders))
    return load_job(target, folders, code)


def place(loaded: LoadedJob, request: Request) -> None:
    """Settle which Python runs a job's tasks, for each value of `python` that its points have."""
    own = (point for point in request.points if point[TARGET] == loaded.module)
    points = {_text(point.get(PYTHON)): point for point in own}
    libraries = [*_libraries(request.settings), *loaded.job.libraries]
    is_from_a_file = loaded.is_function and loaded.module not in request.code
    words = loaded.command.words if loaded.command else ("",)
    script = _script_in(words)
    # Set-up lines may make `python` another one on Slurm's nodes than it is here.
    may_start_warm = script and not request.settings.get("executor.setup")
    program = words[0] if _is_a_python(words[0]) and (libraries or may_start_warm) else ""
    loaded.pythons = {}
    for asked, point in points.items():
        follows_the_shell = is_from_a_file or bool(loaded.command and libraries)
        python = python_for(asked, request.placement, libraries, follows_the_shell, program)
        if python and loaded.command:
            _check_it_is_used(words[0], python, is_its_own=bool(program) and asked is None)
        elif python:
            python = _with_folders(python, request.folders)
        if python:
            _check_it_can_run(loaded, python)
            _check_keys(loaded, job_of(request, point), python)
        loaded.pythons[asked] = python
    loaded.runs_python = words[0] in PYTHONS or (bool(program) and [*points] == [None])
    if loaded.runs_python and all(loaded.pythons.values()):
        loaded.script = "" if request.settings.get("search.prune") else script


def where_it_runs(loaded: LoadedJob, placement: Placement) -> Iterator[str]:
    """Yield, in words, each Python that runs a job's tasks, unless it is the obvious one."""
    for python in loaded.pythons.values():
        if python:
            yield f"Tasks run in Python {python.about.version}, from {python.spec.name}."
        elif not (loaded.is_triptychs or loaded.command or placement.is_for_ray):
            if placement.active:
                yield f"A job with a plan runs in Triptych's own Python, not in {placement.active}."
            elif any(Path(sys.prefix, name).exists() for name in _OF_A_TOOL):
                yield "No environment is active, so tasks run in Triptych's own Python."


def _script_in(words: Sequence[str]) -> str:
    """Return the Python file that a command runs, if it is just `python [-u] FILE ARGUMENTS`."""
    program, *rest = words
    file = next((word for word in rest if word != "-u"), "")
    is_plain = file.endswith(".py") and not file.startswith("-") and "{" not in program + file
    return file if is_plain and _is_a_python(program) else ""


def _is_a_python(program: str) -> bool:
    return bool(PYTHON_PROGRAM.fullmatch(os.path.basename(program)))


def _check_it_is_used(program: str, python: OtherPython, is_its_own: bool) -> None:
    """Refuse a command that would run another Python than the one which its points are to get."""
    spec = python.spec
    if is_its_own or program in PYTHONS or spec.tag.startswith(CONTAINER):
        return
    runner = program
    with contextlib.suppress(OSError, IndexError):
        path = f"{spec.prefix}/bin{os.pathsep}{current().environment.get('PATH', '')}"
        with open(shutil.which(program, path=path) or "", "rb") as file:
            if file.read(2) == b"#!":
                runner = os.fsdecode(file.readline().split()[0])
    is_another = _is_a_python(runner) and not (spec.prefix and runner.startswith(f"{spec.prefix}/"))
    # An interpreter that is no environment is not put on PATH, where a program would look for it.
    if is_another or not spec.prefix:
        raise InputError(
            f"{program} would not run in {spec.name}. Begin the command with the word `python`, "
            "like -- python train.py"
        )


def _text(asked: Any) -> str | None:
    return None if asked is None else str(asked)


def _libraries(settings: Mapping[str, Any]) -> list[str]:
    given = settings.get("libraries") or []
    return [given] if isinstance(given, str) else list(map(str, given))


def _with_folders(python: OtherPython, folders: Sequence[str]) -> OtherPython:
    """Return a Python that imports from a job's folders, and from those of a calling script."""
    session = current()
    of_the_caller = [
        path
        for path in map(os.path.abspath, () if session.is_a_command else session.path)
        if os.path.isdir(path) and is_source(f"{path}/__init__.py") and not SITE.match(f"{path}/.")
    ]
    own = tuple(dict.fromkeys([*folders, *of_the_caller]))
    return replace(python, spec=python.spec._replace(folders=own))


def _check_it_can_run(loaded: LoadedJob, python: OtherPython) -> None:
    """Refuse code that has no file, unless this Python can take the driver's bytecode."""
    is_alike = python.about.version.startswith("{}.{}.".format(*sys.version_info))
    is_interactive = loaded.task and b"cloudpickle" in loaded.task.data
    if (is_interactive or not (loaded.importable or loaded.is_function)) and not (
        is_alike and "cloudpickle" in python.about.libraries
    ):
        raise InputError(
            f"{loaded.job.name} was typed in a notebook or a script, so {python.spec.name} "
            "cannot run it. Move it into a file of its own, and import it from there."
        )


def _check_keys(loaded: LoadedJob, there: LoadedJob, python: OtherPython) -> None:
    if there.keys_in_words() != loaded.keys_in_words():
        raise InputError(
            f"{loaded.job.name} has other parameters or defaults in {python.spec.name}. "
            "Give it the same ones in every Python."
        )
