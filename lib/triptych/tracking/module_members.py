"""Hashes a module's members, to tell whether those in memory are what its file makes."""

import contextlib
import importlib
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any

from .code import CodeHash, plain_function


def survey(names: list[str]) -> dict[str, tuple[dict[str, str], dict[str, str]]]:
    """Return the hashes of each module's members and definitions, as its file alone makes them.

    It runs as a task.
    """
    modules = {name: importlib.import_module(name) for name in names}
    return {name: (member_hashes(each), definitions(each)) for name, each in modules.items()}


def member_hashes(module: ModuleType, into_files: bool = False) -> dict[str, str]:
    """Return the hash of each of a module's members, by name, less those that cannot be hashed."""
    hashes = {}
    for name, value in members_of(module).items():
        with contextlib.suppress(Exception):  # a value can be circular, or refuse to be read
            hashes[name] = CodeHash(into_files).of(value)
    return hashes


def members_of(module: ModuleType) -> dict[str, Any]:
    """Return a module's members by name, with its own classes' attributes as `Class.attribute`.

    Modules, and names that start with two underscores, are left out.
    """
    found = dict(vars(module))
    for name, value in list(found.items()):
        is_own_class = isinstance(value, type) and value.__module__ == module.__name__
        if is_own_class and not issubclass(value, Enum):
            found |= {f"{name}.{k}": v for k, v in vars(value).items() if k != "_abc_impl"}
    return {
        name: value
        for name, value in found.items()
        if "__" not in name[:2] and ".__" not in name and not isinstance(value, ModuleType)
    }


def definitions(module: ModuleType) -> dict[str, str]:
    """Return a hash of the code of each function and class that a module's file defines.

    One that was replaced by hand is left out.
    """
    return {
        name: CodeHash(into_files=False).of(codes)
        for name, value in list(vars(module).items())
        if (codes := _codes(value, str(module.__file__)))
    }


def _codes(value: Any, file: str) -> list[Any]:
    inner = list(vars(value).values()) if isinstance(value, type) else [value]
    functions = [each for each in map(plain_function, inner) if isinstance(each, FunctionType)]
    return [each.__code__ for each in functions if each.__code__.co_filename == file]
