"""Installed libraries, known by their versions and by any edits to their files."""

import binascii
import contextlib
import hashlib
import os
import re
import sys
from functools import cache

from ..version import VERSION
from . import file_states
from .module_origins import SITE, canonical, libraries_of, records_in
from .unwatched import unwatched

REINSTALLABLE = "+files."
"""In the version of a library that came from a folder or from git."""
EDITED = "+edited."
_URL_SAFE = str.maketrans("+/", "-_", "=\n")
_first_seen: dict[str, str | None] = {}


def version_of(name: str, site: str = "") -> str | None:
    """Return a library's version in a folder, or else in this Python. None if it is missing."""
    if name == "python":
        return "{}.{}".format(*sys.version_info)
    if name == "triptych":
        return VERSION
    record = _record_of(name, site)
    return record and _version_in(record)


def installed() -> dict[str, str]:
    """Return the version of each of this Python's libraries."""
    found = {}
    for folder in map(os.path.abspath, reversed(sys.path)):
        records = {} if SITE.match(folder) else records_in(folder)
        for name, record in records.items():
            version = record.rpartition(".")[0].split("-")[1:2]  # reading each would take long
            found[name] = version[0] if version else _version_in(f"{folder}/{record}")
    return dict(sorted(found.items()))


def state_of(name: str, site: str = "") -> str | None:
    """Return a library's version, with a mark that stands for any edits to its files."""
    version, record = version_of(name, site), name != "triptych" and _record_of(name, site)
    return version + _edits_in(record) if version and record else version


def running_state(name: str) -> str | None:
    """Return the state of a library as it runs: one upgraded meanwhile goes on as it was."""
    installed = state_of(name)
    if name.replace("-", "_") not in sys.modules:
        return installed
    first = _first_seen.setdefault(name, installed)
    return installed if first == installed else f"{first}, still loaded"


def behind(file: str) -> list[str]:
    """Return the libraries that own an installed file, and all that they require."""
    found: dict[str, None] = {}
    waiting = [name for name, _ in libraries_of(file)]
    while waiting:
        name = canonical(waiting.pop())
        if name not in found and name != "triptych" and (record := _record_of(name, "")):
            found[name] = None
            waiting += _required_in(record)
    return list(found)


def forget_versions() -> None:
    """Forget what was seen of libraries, since they may have been upgraded or edited."""
    for function in (_version_in, _edits_in, _required_in):
        function.cache_clear()


def _record_of(name: str, site: str) -> str | None:
    """Return the folder of a library's metadata."""
    name = canonical(name)
    for folder in [site] if site else map(os.path.abspath, sys.path):
        # Ray and setuptools put their own copies of libraries on the path once they are imported.
        if (own := records_in(folder).get(name)) and not SITE.match(folder):
            return f"{folder}/{own}"
    return None


@cache
def _version_in(record: str) -> str:
    version = "".join(_header(record, "Version")[:1])
    origin = _text(f"{record}/direct_url.json")
    if "dir_info" in origin or "vcs_info" in origin:  # it can be edited and keep its number
        files = [line for line in _text(f"{record}/RECORD").split() if "-info/" not in line]
        version += REINSTALLABLE + hashlib.sha256("".join(files).encode()).hexdigest()[:8]
    return version


@cache
def _edits_in(record: str) -> str:
    return str(unwatched.call(_mark_of_edits, record))


def _mark_of_edits(record: str) -> str:
    """Return a mark for the files that are newer than the RECORD, and have lost their hash."""
    edits = []
    with contextlib.suppress(OSError):
        installed, site = os.stat(f"{record}/RECORD").st_mtime_ns, os.path.dirname(record)
        for name, wanted in re.findall(
            r"(?m)^([^.\n].*),sha256=([\w-]+)", _text(f"{record}/RECORD")
        ):
            with contextlib.suppress(OSError):
                if os.stat(f"{site}/{name}").st_mtime_ns > installed and not name.endswith(".pyc"):
                    now = file_states.sha256(f"{site}/{name}")
                    spelt = binascii.b2a_base64(bytes.fromhex(now)).decode().translate(_URL_SAFE)
                    if wanted not in (spelt, now):
                        edits.append(name + now)
    return EDITED + hashlib.sha256("".join(edits).encode()).hexdigest()[:8] if edits else ""


@cache
def _required_in(record: str) -> list[str]:
    lines = _header(record, "Requires-Dist")
    needed = (line for line in lines if "extra" not in line.partition(";")[2])
    return [re.split(r"[^\w.-]", line)[0] for line in needed]


def _header(record: str, field: str) -> list[str]:
    """Return the values of a field in a library's metadata.

    `importlib.metadata` would take up to 20 ms a library.
    """
    text = _text(f"{record}/METADATA") or _text(f"{record}/PKG-INFO") or _text(record)
    return re.findall(rf"^{field}: *(\S.*)", text.partition("\n\n")[0], re.M)


def _text(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""
