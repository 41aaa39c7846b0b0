"""Short texts that say how a file or folder stands. Equal texts mean that nothing has changed."""

import contextlib
import glob
import hashlib
import os
import re
import stat
import time
from collections.abc import Callable, Collection, Iterable

ABSENT = "absent"
FOLDER = "a folder"
_HASHED_UP_TO = 10**9
"""A larger file is known by its size and its time of change."""
_SKETCHED_UP_TO = 10**6
_LITTER = re.compile(r"__pycache__|\.DS_Store|\.ipynb_checkpoints|\..+\.sw.|\.#.+")

Stamp = tuple[int, int, int, int]
known_digests: dict[str, tuple[Stamp, str]] = {}
"""Each file's stamp and hash, by path. A file is hashed again only when its stamp has changed."""


def stamp_of(path: str) -> Stamp | None:
    """Return a file's inode, size and two times of change, or None if it cannot be found.

    Any write changes this stamp, even one that puts the file's date back.
    """
    try:
        return _stamp(os.stat(path))
    except (OSError, ValueError):
        return None


def is_settled(stamp: Stamp) -> bool:
    """Return whether a stamp is old enough that any further write must change it.

    Disks keep times coarsely, so a very fresh file can change again under the same stamp.
    """
    changed = stamp[3]
    return time.time_ns() - changed > (5 * 10**7 if changed % 10**6 else 2 * 10**9)


def _or_absent(state: Callable[..., str]) -> Callable[..., str]:
    def guarded(path: str, *args: object) -> str:
        try:
            return state(path, *args)
        except (OSError, ValueError):
            return ABSENT

    return guarded


@_or_absent
def content(path: str) -> str:
    """Return a file's SHA-256, or its size and time if it is very large.

    A folder gives `FOLDER`, a missing path `ABSENT`, and a stream a state that never repeats.
    """
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if not stat.S_ISREG(status.st_mode):
        return f"a stream at {time.time_ns()}"  # reading a pipe would empty it
    if status.st_size > _HASHED_UP_TO:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    stamp, path = _stamp(status), os.path.abspath(path)
    if (known := known_digests.get(path)) and known[0] == stamp:
        return known[1]
    may_be_kept = is_settled(stamp)
    digest = sha256(path)
    if may_be_kept:
        known_digests[path] = stamp, digest
    return digest


def sha256(path: str) -> str:
    """Read a whole file, and return its SHA-256 in hexadecimal."""
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


@_or_absent
def listing(path: str, but: Collection[str] = ()) -> str:
    """Return a hash of the names in a folder, but for some that are given whole or as shapes."""
    return hash_of_names((entry.name for entry in entries(path)), but)


def hash_of_names(names: Iterable[str], but: Collection[str] = ()) -> str:
    """Return a hash of some names, but for some that are given whole or by their shapes."""
    kept = sorted(name for name in names if not but or {name, shape_of(name)}.isdisjoint(but))
    return hashlib.sha256(os.fsencode("/".join(kept))).hexdigest()


def shape_of(name: str) -> str:
    """Return a name with `#` for each number in it."""
    return re.sub(r"\d+", "#", name)


@_or_absent
def modules_among(folder: str, modules: Collection[str]) -> str:
    """Return the names of those modules that a folder holds, joined by spaces, or `ABSENT`."""
    with os.scandir(folder) as found:
        named = [(entry.name.partition(".")[0], entry) for entry in found]
    wanted = set(modules)
    return (
        " ".join(sorted({n for n, entry in named if n in wanted and _is_module(entry)})) or ABSENT
    )


def _is_module(entry: os.DirEntry[str]) -> bool:
    return entry.name.endswith((".py", ".so")) or os.path.exists(f"{entry.path}/__init__.py")


def is_program(path: str) -> bool:
    """Return whether a file is machine code, or a script that names its interpreter."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(4).startswith((b"\x7fELF", b"#!"))
    return False


def entries(path: str) -> list[os.DirEntry[str]]:
    """Return a folder's entries, less what editors and Python leave about and folders of runs."""
    with os.scandir(path) as found:
        return [
            entry
            for entry in found
            if not _LITTER.fullmatch(entry.name)
            and not (entry.is_dir() and os.path.isdir(f"{entry.path}/.locks"))
        ]


@_or_absent
def metadata(path: str) -> str:
    """Return what a program learns of a path without opening it, such as its size and time."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return f"a link to {os.readlink(path)}: {metadata(os.path.realpath(path, strict=True))}"
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if not stat.S_ISREG(status.st_mode):
        return "a device or socket"
    return f"{status.st_size} bytes at {status.st_mtime_ns}, mode {status.st_mode & 0o777:o}"


def undated(state: str) -> str:
    """Return a file's `metadata` less its time and permissions, which a copy does not keep."""
    return re.sub(
        r" at \d+, mode (\d+)$", lambda m: ", a program" if int(m[1], 8) & 0o100 else "", state
    )


@_or_absent
def sketch(path: str) -> str:
    """Return a cheap state for a path that was perhaps never read. Only small files are hashed."""
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        return listing(path)
    if stat.S_ISREG(status.st_mode) and status.st_size <= _SKETCHED_UP_TO:
        return content(path)
    return f"{status.st_size} bytes at {status.st_ctime_ns}"


def matches(pattern: str) -> str:
    """Return a hash of the names that match a pattern, or `ABSENT` if none does.

    Each name is taken from the part that holds the pattern's first wildcard.
    """
    fixed = os.path.dirname(re.split(r"[*?[]", pattern)[0])
    names = sorted(name[len(fixed) :] for name in glob.glob(pattern, recursive=True))
    return hashlib.sha256(os.fsencode("\0".join(names))).hexdigest() if names else ABSENT


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
