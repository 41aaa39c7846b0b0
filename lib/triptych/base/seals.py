"""Tells a page or file that Triptych wrote, and nobody has edited, from one of the user's own.

Only the first kind may be replaced or deleted unasked.
"""

import contextlib
import hashlib
from pathlib import Path

from ..runtime.folders import cache_folder, write_whole
from .location import Location

_SEAL = b"\n<!-- Written by Triptych. SHA-256 of all above: %s -->\n"


def sealed(data: bytes, name: str) -> bytes:
    """Return the bytes to write to the file `name`, so that `is_ours` will recognise it.

    A page carries its own hash. That of any other file is noted in the cache.
    """
    if name.endswith(".html"):
        return data + _SEAL % _hash(data)
    with contextlib.suppress(OSError):
        write_whole(str(_note_for(data)), b"")
    return data


def is_ours(file: Location) -> bool:
    """Return whether Triptych wrote this file and nobody has edited it. A link is never ours.

    A report that has no seal at all also counts as ours.
    """
    if not file.is_file() or (file.is_local and Path(file.path).is_symlink()):
        return False
    data = file.read()
    body = data[: -len(_SEAL % _hash(b""))]
    is_an_older_report = b'<main class="report">' in data and _SEAL[:25] not in data
    return (
        data[len(body) :] == _SEAL % _hash(body) or is_an_older_report or _note_for(data).exists()
    )


def free_name(file: Location) -> Location:
    """Return the file, or if the user has something there, a name like `view-2.html` beside it."""
    stem, dot, suffix = file.name.partition(".")
    place, number = file, 1
    while (place.exists() or Path(place.path).is_symlink()) and not is_ours(place):
        number += 1
        place = file.parent / f"{stem}-{number}{dot}{suffix}"
    return place


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _note_for(data: bytes) -> Path:
    return Path(cache_folder(), "written", _hash(data).decode())
