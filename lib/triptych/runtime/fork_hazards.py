"""Finds what a job's top level has left that a fork would lose, or that all forks would share.

What a library leaves as it is imported does not count, unless it is a GPU or a Python thread.
"""

import contextlib
import fcntl
import gc
import io
import os
import random
import signal
import stat
import struct
import sys
import threading
from collections.abc import Iterator
from typing import Any

from . import processes
from .facts.unwatched import unwatched

_GPUS = ("/dev/nvidia", "/dev/kfd", "/dev/dri/")
_STACK_BYTES = 2048
_OWN_SEEDS_BELOW = 2**64
"""NumPy takes 128 bits from the system when it is given no seed."""


class Hazards:
    """Finds what forks could not safely inherit, among all that has appeared since it was made.

    What importing a library leaves is excused.
    """

    def __init__(self) -> None:
        self._harmless = _threads_and_files()
        self._found: str | None = None
        self.open_files: list[Any] = []
        """The top level's file objects, which must be flushed."""
        self.offsets: dict[int, int] = {}
        """By descriptor, the offset of each file that it has open to read. Forks share these."""
        gc.freeze()

    @contextlib.contextmanager
    def importing_a_library(self) -> Iterator[None]:
        """Treat the threads, open files and objects that the block leaves as harmless."""
        with unwatched:
            self._look_at_new_objects()
            before = _threads_and_files()
        try:
            yield
        finally:
            with unwatched:
                self._harmless |= _threads_and_files() - before
            gc.freeze()

    def note_temporary_file(self) -> None:
        """Record that the top level has made a temporary file, which the first task may delete."""
        self._found = "makes a temporary file"

    def first(self) -> str | None:
        """Return the first hazard of the top level in words, such as "starts threads", or None."""
        self._look_at_new_objects()
        gc.freeze()  # so that no fork copies memory only to look for cycles in it
        new = _threads_and_files() - self._harmless
        if any(
            isinstance(each, tuple) and each[1].startswith(_GPUS) for each in new | self._harmless
        ):
            return "uses a GPU"
        threads = (each for each in new if isinstance(each, int))
        if threading.active_count() > 1 or not all(map(_is_arrows, threads)):
            return "starts threads"
        if processes.has_children():
            return "starts a process"
        for descriptor, name in (each for each in new if isinstance(each, tuple)):
            if not self._can_be_inherited(descriptor):
                return f"keeps {os.path.basename(name)} open"
        if any(" rw-s " in line for line in _maps() if " /dev/zero" in line or "/dev/shm/" in line):
            return "shares memory"
        if signal.getitimer(signal.ITIMER_REAL)[0] or signal.getsignal(signal.SIGCHLD):
            return "sets a timer or waits for signals"
        self._harmless |= new
        return self._found

    def _can_be_inherited(self, descriptor: int) -> bool:
        flags, mode = fcntl.fcntl(descriptor, fcntl.F_GETFL), os.fstat(descriptor).st_mode
        if stat.S_ISCHR(mode) or (flags & os.O_ACCMODE == os.O_WRONLY and flags & os.O_APPEND):
            return True
        if stat.S_ISREG(mode) and flags & os.O_ACCMODE == os.O_RDONLY:
            self.offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
            return True
        return False

    def _look_at_new_objects(self) -> None:
        """Note the files and random generators that the top level has made.

        Its objects are those that the garbage collector has not frozen.
        """
        sequence = getattr(sys.modules.get("numpy.random"), "SeedSequence", None)
        objects = gc.get_objects()
        kinds = set(map(type, objects))
        files = {kind for kind in kinds if io.IOBase.__base__ in kind.__mro__}
        wanted = files | (kinds & {random.Random, sequence})
        for value in [each for each in objects if type(each) in wanted] if wanted else ():
            if type(value) in files:
                self.open_files.append(value)
            elif type(value) is random.Random or _has_no_seed(value):
                self._found = self._found or "makes a random generator that may have no seed"


def _has_no_seed(sequence: Any) -> bool:
    return isinstance(sequence.entropy, int) and sequence.entropy >= _OWN_SEEDS_BELOW


def _threads_and_files() -> set[int | tuple[int, str]]:
    """Return the ids of this process's threads, and its descriptors with what they lead to."""
    found: set[int | tuple[int, str]] = set(map(int, os.listdir("/proc/self/task")))
    for descriptor in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # the listing's own has been closed
            found.add((int(descriptor), os.readlink(f"/proc/self/fd/{descriptor}")))
    return found


def _is_arrows(thread: int) -> bool:
    """Return whether a thread idles in Arrow's pool, which Arrow starts afresh in a fork."""
    spans = [
        line.split()[0].split("-")
        for line in _maps()
        if " r-xp " in line and "/libarrow.so" in line
    ]
    try:
        with (
            open(f"/proc/self/task/{thread}/syscall") as call,
            open("/proc/self/mem", "rb") as memory,
        ):
            stack = os.pread(memory.fileno(), _STACK_BYTES, int(call.read().split()[-2], 16))
    except FileNotFoundError:  # it has ended
        return True
    except (OSError, IndexError, ValueError):  # it is running
        return False
    words = struct.unpack_from(f"{len(stack) // 8}Q", stack)
    return any(int(low, 16) <= word < int(high, 16) for word in words for low, high in spans)


def _maps() -> list[str]:
    with open("/proc/self/maps", errors="surrogateescape") as lines:
        return list(lines)
