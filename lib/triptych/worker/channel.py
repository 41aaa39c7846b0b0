"""How the driver, a watcher and a task process talk to one another."""

import mmap
import pickle
import socket
from typing import Any

from ..base.folders import temporary_folder

UNWATCHED, HAS_NEWS, RUNNING, EXIT_STATUS = range(4)
"""The flags. The task process is doing Triptych's own work; the watcher has seen something; the
place in its bundle of the running task; how the task process ended, as `subprocess` gives it."""
FLAG_BYTES = 32


def flags_in(descriptor: int) -> Any:
    """Whole numbers that the three processes share, which cost no system call to read or set."""
    return memoryview(mmap.mmap(descriptor, FLAG_BYTES)).cast("q")


def scratch_prefix(token: str) -> str:
    """Of a run's temporary files on this machine. Each watcher deletes them as it ends."""
    return f"{temporary_folder()}/triptych-{token}-"


class Channel:
    """Pickles over a socket. Large values stream through it with no copy."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self._reader, self._writer = end.makefile("rb"), end.makefile("wb")

    def send(self, message: Any) -> None:
        pickle.dump(message, self._writer, 5)
        self._writer.flush()

    def receive(self) -> Any:
        try:
            return pickle.load(self._reader)
        except pickle.UnpicklingError:  # the sender died in mid-message
            raise EOFError from None

    def ask(self, *message: Any) -> Any:
        self.send(message)
        return self.receive()

    def close(self) -> None:
        for part in (self._reader, self._writer, self.socket):
            try:
                part.close()
            except OSError:
                continue
