"""Chooses the Python that a job's tasks run in, and starts it to see what it holds."""

import contextlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..base.errors import InputError, excerpt
from ..base.fingerprint import fingerprint
from ..programs.command import PYTHONS
from ..runtime.facts.code import which
from ..runtime.facts.kinds import CONTAINER
from ..runtime.messages import Python
from ..worker import bridge
from ..worker.other_python import Bridge
from . import environments
from .session import current

ANY = "*"
_ACTIVE = "the active environment"
_FORMS = "Give an interpreter, an environment's folder, a version like 3.12, or a command"


@dataclass
class Placement:
    """What decides a run's Pythons, beside the keys `python` and `libraries`."""

    home: str = ""
    """The folder that a relative `python=` starts from."""
    active: str = ""
    """The environment that was active, if it is not Triptych's own."""
    is_for_ray: bool = False
    """Whether a Ray cluster runs it, whose nodes have their own Python and libraries."""
    substitutes: dict[str, str] = field(default_factory=dict)
    """For a rerun: by its tag or by `ANY`, what takes a Python's place."""


@dataclass(eq=False)
class OtherPython:
    """A Python that is not the driver's, with a process of it that checks its facts."""

    spec: Python
    about: bridge.About
    bridge: Bridge


def active_environment() -> str:
    """Return the virtual or conda environment that is active, unless it is this one."""
    variables = current().environment
    prefix = variables.get("VIRTUAL_ENV") or variables.get("CONDA_PREFIX") or ""
    is_another = prefix and os.path.realpath(prefix) != os.path.realpath(sys.prefix)
    return prefix if is_another and os.path.exists(f"{prefix}/bin/python") else ""


def python_for(
    asked: str | None,
    placement: Placement,
    libraries: Sequence[str],
    follows_the_shell: bool = False,
    program: str = "",
) -> OtherPython | None:
    """Return the Python for some tasks, or None for the driver's own.

    With none `asked` for, a job that `follows_the_shell` gets the active environment, and a script
    gets the `program` that its command names.
    """
    if asked is not None:
        spec = _named(asked, placement.home)
    elif placement.is_for_ray:
        spec = None
    elif program and (found := _of_a_command(program, placement.home, must_start=bool(libraries))):
        spec = found
    else:
        prefix = placement.active if follows_the_shell else ""
        words = (f"{prefix}/bin/python",)
        spec = Python(f"{_ACTIVE} {prefix}", _ACTIVE, words, prefix) if prefix else None
    tag = spec.tag if spec else ""
    if other := next(filter(None, map(placement.substitutes.get, (tag, ANY))), None):
        spec = _named(other, "")
        is_alike = tag and tag.startswith(CONTAINER) == spec.tag.startswith(CONTAINER)
        return _started(spec._replace(tag=tag) if is_alike else spec)
    python = _started(spec) if spec else None
    return _with_libraries(python, libraries) if libraries and not placement.is_for_ray else python


def _named(text: str, home: str) -> Python:
    path = os.path.join(home or os.getcwd(), os.path.expanduser(text))
    if " " in text.strip() and not os.path.exists(path):
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise InputError(f"python={excerpt(text)}: {str(error).lower()}.") from None
        return Python(f"python={excerpt(text)}", CONTAINER + fingerprint(words)[:8], tuple(words))
    if not (text and (file := _interpreter(text, path))):
        raise InputError(f"there is no Python at python={excerpt(text)}. {_FORMS}.")
    prefix = os.path.dirname(os.path.dirname(file := os.path.abspath(file)))
    is_an_environment = any(Path(prefix, name).exists() for name in ("pyvenv.cfg", "conda-meta"))
    return Python(f"python={text}", text, (file,), prefix if is_an_environment else "")


def _interpreter(text: str, path: str) -> str | None:
    """Return the file that a path, a program's name, a conda environment or a version leads to."""
    variables = current().environment
    for file in filter(os.path.isfile, (f"{path}/bin/python", f"{path}/bin/python3", path)):
        if os.access(file, os.X_OK):
            return file
    if "/" in text:
        return None
    if re.fullmatch(r"3\.\d+(\.\d+)?t?", text):
        return environments.find_version(text)
    listed = []
    with contextlib.suppress(OSError):
        listed = Path.home().joinpath(".conda/environments.txt").read_text().splitlines()
    of_conda = (f"{each}/bin/python" for each in listed if os.path.basename(each) == text)
    return next(filter(os.path.exists, of_conda), None) or which(text, variables)


def _of_a_command(program: str, home: str, must_start: bool) -> Python | None:
    """Return the Python that a command names, or None if that is too old or will not start."""
    file = os.path.join(home, program) if "/" in program else program
    spec = Python(f"the command's {program}", "python" if program in PYTHONS else program, (file,))
    try:
        return _started(spec).spec
    except InputError:
        if must_start:
            raise
        return None


def _with_libraries(python: OtherPython | None, libraries: Sequence[str]) -> OtherPython | None:
    about = python.about if python else bridge.about()
    if not (lacking := environments.unmet(libraries, about.libraries)):
        return python
    if python and python.spec.tag.startswith(CONTAINER):
        raise InputError(
            f"{python.spec.name} lacks {lacking[0]}, and nothing is installed into a "
            "container. Add it to the image, or drop it from libraries."
        )
    folder = environments.on_top_of(about, libraries)
    name, tag = (python.spec.name, python.spec.tag) if python else (about.executable, "libraries")
    spec = Python(f"{name} with {', '.join(libraries)}", tag, (f"{folder}/bin/python",), folder)
    return _started(spec)


def _started(spec: Python) -> OtherPython:
    """Start a Python once in a session."""
    session = current()
    if spec not in session.pythons:
        process = Bridge(spec, session.environment, os.getcwd())
        session.at_the_end.callback(process.close)
        process.connect()
        session.pythons[spec] = OtherPython(spec, process.ask("about"), process)
    python: OtherPython = session.pythons[spec]
    return python
