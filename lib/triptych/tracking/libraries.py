"""Installed libraries, known by their versions."""

import hashlib
import re
import sys
from functools import cache
from typing import Any

from ..base.version import VERSION
from .places import libraries_of
from .unwatched import unwatched

ALWAYS = ("python", "triptych")
"""Every result depends on these."""
REINSTALLABLE = "+files."
"""In the version of a library that came from a folder or from git."""
_first_seen: dict[str, str | None] = {}


@cache
def version_of(name: str) -> str | None:
    if name in ALWAYS:
        return "{}.{}".format(*sys.version_info) if name == "python" else VERSION
    if (found := distribution(name)) is None:
        return None
    version = "".join(_header(found, "Version")[:1])
    origin = found.read_text("direct_url.json") or ""
    if "dir_info" in origin or "vcs_info" in origin:  # it can be edited and keep its number
        files = [line for line in (found.read_text("RECORD") or "").split() if "-info/" not in line]
        version += REINSTALLABLE + hashlib.sha256("".join(files).encode()).hexdigest()[:8]
    return version


def running_version(name: str) -> str | None:
    """A library upgraded under a running Python goes on as the version that was imported."""
    installed = version_of(name)
    if name.replace("-", "_") not in sys.modules:
        return installed
    first = _first_seen.setdefault(name, installed)
    return installed if first == installed else f"{first}, still loaded"


def behind(file: str) -> list[str]:
    """The libraries that own an installed file, and all that they require."""
    found: dict[str, None] = {}
    waiting = list(libraries_of(file))
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop().lower())
        if name not in found and name != "triptych" and version_of(name):
            found[name] = None
            waiting += _required_by(name)
    return list(found)


def overlook_plugin_searches(metadata: Any) -> None:
    """Many libraries ask `importlib.metadata` for plug-ins. That must not make a result depend on
    every installed library and every folder on the path. A plug-in counts once it is imported."""
    finder, library = metadata.FastPath, metadata.Distribution
    finder.search = unwatched.calls(finder.search)
    library.entry_points = property(unwatched.calls(library.entry_points.fget))


def distribution(name: str) -> Any:
    from importlib import metadata

    return next(iter(metadata.distributions(name=name)), None)


@cache
def _required_by(name: str) -> list[str]:
    lines = _header(distribution(name), "Requires-Dist")
    needed = (line for line in lines if "extra" not in line.partition(";")[2])
    return [re.split(r"[^\w.-]", line)[0] for line in needed]


def _header(found: Any, field: str) -> list[str]:
    """`importlib.metadata` parses the whole description too, at up to 20 ms a library."""
    text = found.read_text("METADATA") or found.read_text("PKG-INFO") or ""
    return re.findall(rf"^{field}: *(\S.*)", text.partition("\n\n")[0], re.M)
