"""Stores the files that tasks leave in their folders: each once, under its SHA-256."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

FILES = "files"
"""The store's folder for the files that tasks leave."""
_UNTOUCHED_NS = 10**18
"""The time that every stored file is given. Any later write changes it."""


class CarriedFiles(NamedTuple):
    """A file or folder of an earlier step, on its way to a node that cannot see it."""

    name: str
    contents: dict[str, bytes]
    """The bytes of each file, by a path that begins with `name`."""

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[Any]:
        """Yield the path of a temporary copy, which is deleted when the block ends."""
        from pathlib import Path
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="triptych") as home:
            for name, data in self.contents.items():
                Path(home, name).parent.mkdir(parents=True, exist_ok=True)
                Path(home, name).write_bytes(data)
            yield Path(home, self.name)


def is_intact(path: str, size: int) -> bool:
    """Return whether a stored file exists, has this size, and has not been written to since."""
    try:
        status = os.stat(path)
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (size, _UNTOUCHED_NS)


def move_in(draft: str, path: str) -> None:
    """Move a file into the store, and give it the time that marks it as untouched.

    `draft` must be on the store's own disk.
    """
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.utime(draft, ns=(_UNTOUCHED_NS, _UNTOUCHED_NS))
    os.replace(draft, path)
