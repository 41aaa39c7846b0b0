"""Triptych's own folders outside `out`, and writing a file whole."""

import contextlib
import os

PACKAGE = os.path.dirname(os.path.dirname(__file__))
"""Triptych's own folder. It is unresolved, like the file names that it is compared with."""


def cache_folder() -> str:
    """Safe to delete. It holds compiled kernels, and outlines of source files."""
    return os.path.join(user_caches(), "triptych")


def user_caches() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def write_whole(path: str, data: bytes) -> None:
    """Readers see all of it or none."""
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(16).hex()}.tmp")
    try:
        if not os.path.isdir(os.path.dirname(path)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(draft, "wb") as file:
            file.write(data)
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def temporary_folder() -> str:
    return next(path for path in (os.environ.get("TMPDIR", ""), "/tmp") if os.path.isdir(path))
