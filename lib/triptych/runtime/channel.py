"""How the driver, a watcher, a template and its tasks talk to one another."""

import mmap
import os
import pickle
import socket
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from .folders import temporary_folder
from .startup import triptych_reporter as reporter

UNWATCHED, HAS_NEWS, RUNNING, EXIT_STATUS, TASK = range(5)
"""The flags: the process that is doing Triptych's own work; whether the watcher has seen something;
the running task's place in its bundle; how the template ended; and the running task's process."""
FLAG_BYTES = 40


class Descriptors(NamedTuple):
    """The file descriptors that a watcher is started with."""

    driver: int
    flags: int
    log: int
    rows: int
    mailbox: int


def flags_in(descriptor: int) -> Any:
    """Map a file as the flags: whole numbers that the driver, watcher and template share.

    Reading or setting one costs no system call.
    """
    return memoryview(mmap.mmap(descriptor, FLAG_BYTES)).cast("q")


def scratch_prefix(token: str) -> str:
    """Return how the paths of a run's temporary files on this machine begin.

    Each watcher deletes those files as it ends.
    """
    return f"{temporary_folder()}/triptych-{token}-"


class Channel:
    """A two-way connection that sends pickles. Large values stream through it with no copy."""

    def __init__(self, end: socket.socket) -> None:
        self._parts: list[Any] = [end.makefile("rb"), end.makefile("wb"), end]
        self._reader, self._writer, _ = self._parts

    @classmethod
    def over(cls, incoming: int, outgoing: int) -> "Channel":
        """Return a channel over two descriptors, which may be pipes."""
        channel = cls.__new__(cls)
        channel._parts = [os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb")]
        channel._reader, channel._writer = channel._parts
        return channel

    @property
    def descriptor(self) -> int:
        """The file descriptor at which messages arrive."""
        return int(self._reader.fileno())

    def read_line(self) -> bytes:
        """Read and return one line of raw bytes, rather than a pickled message."""
        return bytes(self._reader.readline())

    def send(self, message: Any) -> None:
        """Pickle a message and send it at once."""
        pickle.dump(message, self._writer, 5)
        self._writer.flush()

    def receive(self) -> Any:
        """Wait for the next message and return it. Raise EOFError if the sender has gone."""
        try:
            return pickle.load(self._reader)
        except pickle.UnpicklingError:  # the sender died in mid-message
            raise EOFError from None

    def ask(self, *message: Any) -> Any:
        """Send the arguments as one tuple, and return the answer."""
        self.send(message)
        return self.receive()

    def close(self) -> None:
        """Close both directions, ignoring errors from the system."""
        for part in self._parts:
            try:
                part.close()
            except OSError:
                continue


class Mailbox:
    """A file through which a traced process asks its watcher something.

    The process is stopped while the watcher answers, so neither can wait for the other.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unlock()
        os.register_at_fork(after_in_child=self._unlock)

    def _unlock(self) -> None:
        self._lock = threading.RLock()

    def ask(self, *request: Any) -> Any:
        """Leave a request, and return the watcher's answer or raise its error."""
        with self._lock:
            self._put(request)
            reporter.tell(reporter.REQUEST)
            answer = self._get()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def answer(self, carry_out: Callable[..., Any]) -> None:
        """Call `carry_out` on the waiting request, and leave its result or error as the answer."""
        try:
            self._put(carry_out(*self._get()))
        except Exception as error:
            self._put(error)

    def _put(self, message: Any) -> None:
        with open(self._descriptor, "r+b", closefd=False) as file:
            file.seek(0)
            pickle.dump(message, file, 5)

    def _get(self) -> Any:
        with open(self._descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return pickle.load(file)
