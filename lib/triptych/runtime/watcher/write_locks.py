"""Makes tasks that write the same path take turns, so that none reads back another's bytes.

A task holds each path that it writes until it ends. The holds are locks on single bytes of one
empty file, which the kernel releases when a process dies, and refuses where they would deadlock.
"""

import contextlib
import fcntl
import hashlib
import os

from ..facts.files import FileLog
from ..folders import temporary_folder

_MOST_HELD = 200
"""The kernel keeps locks in a list, so thousands would be slow."""


class WriteLocks:
    """One task process's holds on the paths that it writes."""

    def __init__(self, token: str, log: FileLog) -> None:
        self._token, self._log = token, log
        self._file: int | None = None
        self._held = 0
        log.before_writing = self._hold

    def release(self) -> None:
        """Release every path that is held, so that other tasks may write to them."""
        if self._held and self._file is not None:
            fcntl.lockf(self._file, fcntl.LOCK_UN)
        self._held = 0

    def _hold(self, path: str) -> None:
        if self._held >= _MOST_HELD or os.path.isdir(path):
            return
        self._held += 1
        byte = int.from_bytes(hashlib.sha256(os.fsencode(self._token + path)).digest()[:7], "big")
        with contextlib.suppress(OSError):
            if self._file is None:
                name = f"{temporary_folder()}/triptych-turns-{os.getuid()}"
                self._file = os.open(name, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            try:
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):
                if not os.path.isdir(path):
                    self._log.activity.waited_for.add(path)
                    fcntl.lockf(self._file, fcntl.LOCK_EX, 1, byte)
