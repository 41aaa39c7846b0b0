"""The files that tasks leave in their folders. Each is stored once, under its SHA-256."""

import os
from typing import NamedTuple

FILES, WORK = "files", "work"
"""In the store: those files, and the folders of tasks that have not finished."""
_UNTOUCHED_NS = 10**18
"""The time that every stored file is given. Any later write changes it."""


class LeftFile(NamedTuple):
    name: str
    """Its path inside the task's folder."""
    size: int
    sha256: str
    is_program: bool
    data: bytes | None
    """A small file travels inside its task's result, and is not stored apart."""


def is_intact(path: str, size: int) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (size, _UNTOUCHED_NS)


def move_in(draft: str, path: str) -> None:
    """`draft` is on the store's own disk."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.utime(draft, ns=(_UNTOUCHED_NS, _UNTOUCHED_NS))
    os.replace(draft, path)
