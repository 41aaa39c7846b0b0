"""Triptych's own folders outside `out`, and writing a file whole."""

import contextlib
import os

PACKAGE = os.path.dirname(os.path.dirname(__file__))
"""Triptych's own folder. It is unresolved, like the file names that it is compared with."""


def cache_folder() -> str:
    """Return the path of Triptych's cache folder, which is safe to delete.

    It holds compiled kernels, and outlines of source files.
    """
    return os.path.join(user_caches(), "triptych")


def user_caches() -> str:
    """Return the user's cache folder: `$XDG_CACHE_HOME`, or else `~/.cache`."""
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def write_whole(path: str, data: bytes) -> None:
    """Write a file atomically, so that readers see all of it or none. Make its folder if needed."""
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
    """Return `$TMPDIR` if that is a folder, or else `/tmp`."""
    return next(path for path in (os.environ.get("TMPDIR", ""), "/tmp") if os.path.isdir(path))
