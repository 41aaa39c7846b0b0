"""Where code comes from: Python itself, an installed library, Triptych, or the user's own file."""

import contextlib
import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from ..folders import PACKAGE
from .unwatched import unwatched

STANDARD_LIBRARY = f"{os.path.dirname(os.__file__)}/"
SITE = re.compile(r"(.*/(?:site|dist)-packages)/([^/]+)")
"""A folder of installed libraries, and the first name below it."""

# An editable install leaves the shipped jobs outside the package's folder.
_IS_EDITABLE = os.path.basename(os.path.dirname(PACKAGE)) == "lib"
_JOBS = f"{os.path.dirname(os.path.dirname(PACKAGE)) if _IS_EDITABLE else PACKAGE}/jobs/"


def file_of(module: ModuleType | None) -> str | None:
    """Return a module's file, without waking a module that loads itself on first use."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return file if isinstance(file, str) else None


def find_module(name: str) -> ModuleSpec | None:
    """Return what a fresh Python would import by this name. Nothing is run to find out."""
    parent, _, last = name.rpartition(".")
    folders = None
    if parent:
        above = find_module(parent)
        if not (folders := above.submodule_search_locations if above else None):
            return None
    try:
        return find_spec(name, folders)
    except KeyError:  # a folder with no __init__.py, inside a package that is not imported
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [os.path.join(folder, last) for folder in folders or ()]
        return spec


def find_spec(name: str, folders: Any, target: Any = None) -> ModuleSpec | None:
    """Return the first spec that Python's finders give for a module, or None.

    Triptych's own finders are passive: they find nothing themselves, and are not asked.
    """
    for finder in list(sys.meta_path):
        is_asked = hasattr(finder, "find_spec") and not hasattr(type(finder), "is_passive")
        if is_asked and (spec := finder.find_spec(name, folders, target)):
            return spec
    return None


def is_triptychs(file: str) -> bool:
    """Return whether a file is Triptych's own: of its library, or of a job that ships with it."""
    return file.startswith((f"{PACKAGE}/", _JOBS))


@cache
def is_source(file: str) -> bool:
    """Return whether a file holds a job's code, which can change with no new version number."""
    if is_triptychs(file):
        return file.startswith(_JOBS)
    return not is_standard(file) and not libraries_of(file)


def is_standard(file: str) -> bool:
    """Return whether a file is of Python's standard library, or is no file at all."""
    is_inside = file.startswith((STANDARD_LIBRARY, "<")) and not SITE.match(file)
    return is_inside or file in ("built-in", "frozen")


def is_jobs_code(code: CodeType, home: Mapping[str, Any]) -> bool:
    """Return whether code with these globals is from a source file, a script or a notebook."""
    file = code.co_filename
    if file[:1] != "<":  # a compiled module's code has a path from the machine that built it
        return is_source(file if file[:1] == "/" else home.get("__file__") or file)
    return file == "<dynamic-code>" or home.get("__name__") == "__main__"  # the first is a pickle's


def is_tracked(file: str) -> bool:
    """Return whether a file is known by its content. Triptych's own are, like a job's."""
    return is_triptychs(file) or is_source(file)


def libraries_of(file: str) -> tuple[tuple[str, str], ...]:
    """Return the installed libraries that hold a file, each with the folder it is installed in."""
    site = SITE.match(file)  # a library may carry copies of others inside itself
    folder, top = os.path.split(site[0] if site else os.path.abspath(file))
    while top:
        if records_in(folder) and (owners := _owners(folder, top.partition(".")[0])):
            return tuple((name, folder) for name in owners)
        folder, top = os.path.split(folder)
    return ()


def forget_installs() -> None:
    """Forget what was seen of libraries, since others may have been installed meanwhile."""
    for function in (is_source, records_in, _owners, _tops_in):
        function.cache_clear()


def canonical(library: str) -> str:
    """Return a library's name as package indexes spell it."""
    return re.sub(r"[-_.]+", "-", library.lower())


@cache
def records_in(folder: str) -> dict[str, str]:
    """Return the name of each library's folder of metadata, by the library's name."""
    # Outside a site folder, an .egg-info belongs to a project that is being developed.
    ends = (".dist-info", ".egg-info") if SITE.match(f"{folder}/.") else ".dist-info"
    with unwatched, contextlib.suppress(OSError):
        return {
            canonical(name[: name.rindex(".")].partition("-")[0]): name
            for name in os.listdir(folder)
            if name.endswith(ends)
        }
    return {}


@cache
def _owners(folder: str, top: str) -> tuple[str, ...]:
    records = records_in(folder)
    # Most packages are named as their library is, which saves reading every record.
    likely = canonical(top)
    if likely in records and top in (_tops_in(f"{folder}/{records[likely]}") or [top]):
        return (likely,)
    return tuple(sorted(n for n, own in records.items() if top in _tops_in(f"{folder}/{own}")))


@cache
def _tops_in(record: str) -> frozenset[str]:
    for name in ("RECORD", "top_level.txt"):
        with unwatched, contextlib.suppress(OSError), open(f"{record}/{name}", "rb") as file:
            return frozenset(map(os.fsdecode, set(re.findall(rb"\n([\w-]+)", b"\n" + file.read()))))
    return frozenset()
