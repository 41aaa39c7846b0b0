"""Imports the user's own code, as a config names it: `FILE.py:NAME` or `module:name`."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ..base.errors import InputError, suggest
from ..runtime.facts.module_origins import file_of, find_module
from ..runtime.facts.recording import import_module
from ..runtime.tracebacks import with_advice
from .portable import named

TYPED = "<typed>"
"""In place of a module, for a function that has no file."""


def import_from(folder: str) -> None:
    """Put a folder first on `sys.path`, until the command or call ends."""
    if sys.path[:1] != [folder]:
        sys.path.insert(0, folder)


def resolve(target: str, config_dir: Path | None) -> tuple[str, list[str]]:
    """Return a target as `module` or `module:function`, and the folders to import it from."""
    folders = [str(config_dir)] if config_dir else []
    place, colon, function = target.rpartition(":")
    if not colon and target.endswith(".py"):
        place, function = target, ""
    if place.endswith(".py"):
        module, own = _module_in(place, config_dir)
        return f"{module}:{function}".rstrip(":"), [*own, *folders]
    if place == TYPED or target.startswith("triptych."):
        return target, folders
    for folder in reversed(folders):
        import_from(folder)
    top = (place or target).partition(".")[0]
    if not find_module(top) and PathFinder.find_spec(top, [str(Path.cwd())]):
        import_from(str(Path.cwd()))
        folders.append(str(Path.cwd()))
    parent, _, last = target.rpartition(".")
    is_hydras = not colon and parent and target not in sys.modules and not find_module(target)
    return f"{parent}:{last}" if is_hydras and find_module(parent) else target, folders


def _module_in(file: str, config_dir: Path | None) -> tuple[str, list[str]]:
    path = Path(file).expanduser()
    path = (config_dir / path if config_dir and not path.exists() else path).resolve()
    if not path.is_file():
        near = suggest(path.stem, (each.stem for each in path.parent.glob("*.py")))
        hint = near.replace("?", ".py?") if "?" in near else f"Give its path from {Path.cwd()}."
        raise InputError(f"there is no file {file}. {hint}")
    if "." in path.stem:
        raise InputError(f"Python cannot import {file}, with that dot in its name. Rename it.")
    parts, root = [path.stem], path.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        parts, root = [root.name, *parts], root.parent
    return ".".join(parts), list(dict.fromkeys([str(root), str(path.parent)]))


def import_own(module: str, folders: Sequence[str]) -> Any:
    """Import a user's module, with its folders first on the path.

    Raise InputError if it does not exist, or has the name of another module that is loaded.
    """
    for folder in reversed(folders):
        import_from(folder)
    top = module.partition(".")[0]
    own = PathFinder.find_spec(top, list(folders)) if top != "triptych" else None
    if own and own.origin and top in sys.modules and file_of(sys.modules[top]) != own.origin:
        raise InputError(f"{own.origin} has the name of another Python module. Rename it.")
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"_target_: {module} names no Python module. "
            f"Put {module.replace('.', '/')}.py in the --config-dir folder."
        ) from None


def member(module: Any, name: str) -> Any:
    """Return a module's member by its name, which may have dots, or None if there is none."""
    if hasattr(module, name.partition(".")[0]):
        with contextlib.suppress(AttributeError):
            return named(module.__name__, name)
    return None


def own_names(module: Any) -> list[str]:
    """Return the names of the members that a module defines itself, and does not import."""
    members = vars(module).items()
    return [name for name, each in members if getattr(each, "__module__", 0) == module.__name__]


def function_in(module: Any, name: str) -> Any:
    """Return a module's function, or refuse a name that is none."""
    if not callable(found := member(module, name)):
        raise no_function(module, name)
    return found


def no_function(module: Any, name: str) -> InputError:
    """Return the error for a function that a module lacks, which suggests a near name."""
    file = file_of(module) or module.__name__
    return InputError(f"{file} has no function {name}. {suggest(name, own_names(module))}")


@contextlib.contextmanager
def explained(target: str, what: str = "job") -> Iterator[None]:
    """Turn an error or an exit while a target is loaded into an InputError that names it."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the {what} in {target}: {with_advice(error)}") from None
