"""Where code comes from: Python itself, an installed library, or a file that can be edited."""

import contextlib
import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from ..base.lazy import PandasHider
from ..base.sources import PACKAGE
from .unwatched import unwatched

STANDARD_LIBRARY = f"{os.path.dirname(os.__file__)}/"
SITE = re.compile(r"(.*/(?:site|dist)-packages)/([^/]+)")
"""A folder of installed libraries, and the first name below it."""


def file_of(module: ModuleType | None) -> str | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None


def find_module(name: str) -> ModuleSpec | None:
    """What a fresh Python would import by this name. Nothing is run to find out."""
    parent, _, last = name.rpartition(".")
    folders = None
    if parent:
        above = find_module(parent)
        if not (folders := above.submodule_search_locations if above else None):
            return None
    finders = (each for each in sys.meta_path if not isinstance(each, PandasHider))
    try:
        return next(filter(None, (each.find_spec(name, folders) for each in finders)), None)
    except KeyError:  # a folder with no __init__.py, inside a package that is not imported
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [os.path.join(folder, last) for folder in folders or ()]
        return spec


@cache
def is_source(file: str) -> bool:
    """Whether a job's code in this file can change with no change of any version number."""
    if file.startswith(f"{PACKAGE}/"):
        return file.startswith(f"{PACKAGE}/jobs/")
    is_pythons = file.startswith((STANDARD_LIBRARY, "<")) and not SITE.match(file)
    return not is_pythons and file not in ("built-in", "frozen") and not libraries_of(file)


def is_jobs_code(code: CodeType, home: Mapping[str, Any]) -> bool:
    """Whether code with these globals is from a source file, a script or a notebook's cell."""
    file = code.co_filename
    if file[:1] != "<":  # a compiled module's code has a path from the machine that built it
        return is_source(file if file[:1] == "/" else home.get("__file__") or file)
    return file == "<dynamic-code>" or home.get("__name__") == "__main__"  # the first is a pickle's


def is_tracked(file: str) -> bool:
    """Whether a file is known by its content. Triptych's own are, like a job's."""
    return file.startswith(f"{PACKAGE}/") or is_source(file)


def libraries_of(file: str) -> tuple[str, ...]:
    """The installed libraries that hold this file's top package, wherever they were installed."""
    folder, top = os.path.split(os.path.abspath(file))
    while top:
        if _records_in(folder) and (owners := _owners(folder, top.partition(".")[0])):
            return owners
        folder, top = os.path.split(folder)
    return ()


def forget_installs() -> None:
    """Libraries may have been installed since this process last looked."""
    for function in (is_source, _records_in, _owners, _tops_in):
        function.cache_clear()


@cache
def _records_in(folder: str) -> dict[str, str]:
    """Each library's folder of metadata, by the library's name."""
    # Outside a site folder, an .egg-info belongs to a project that is being developed.
    ends = (".dist-info", ".egg-info") if SITE.match(f"{folder}/.") else ".dist-info"
    with unwatched, contextlib.suppress(OSError):
        return {
            re.sub(r"[_.]+", "-", name[: name.rindex(".")].partition("-")[0].lower()): name
            for name in os.listdir(folder)
            if name.endswith(ends)
        }
    return {}


@cache
def _owners(folder: str, top: str) -> tuple[str, ...]:
    records = _records_in(folder)
    # Most packages are named as their library is, which saves reading every record.
    likely = top.lower().replace("_", "-")
    if likely in records and top in (_tops_in(f"{folder}/{records[likely]}") or [top]):
        return (likely,)
    return tuple(sorted(n for n, own in records.items() if top in _tops_in(f"{folder}/{own}")))


@cache
def _tops_in(record: str) -> frozenset[str]:
    for name in ("RECORD", "top_level.txt"):
        with unwatched, contextlib.suppress(OSError), open(f"{record}/{name}", "rb") as file:
            return frozenset(map(os.fsdecode, set(re.findall(rb"\n([\w-]+)", b"\n" + file.read()))))
    return frozenset()
