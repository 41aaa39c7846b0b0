"""Has Linux report each system call that names a file or a server, through seccomp's notifications.

The filter is inherited by every thread and child, and needs no privilege. A reported call waits
until the listener answers, and is then carried out as usual. It needs Linux 5.5.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
import sys
from typing import NamedTuple

_X86_64 = {
    **{"open": 2, "stat": 4, "lstat": 6, "access": 21, "connect": 42, "sendto": 44, "bind": 49},
    **{"execve": 59, "truncate": 76, "getdents": 78, "chdir": 80, "rename": 82, "mkdir": 83},
    **{"rmdir": 84, "creat": 85, "link": 86, "unlink": 87, "symlink": 88, "readlink": 89},
    **{"getdents64": 217, "openat": 257, "mkdirat": 258, "fstatat": 262, "unlinkat": 263},
    **{"renameat": 264, "linkat": 265, "symlinkat": 266, "readlinkat": 267, "faccessat": 269},
    **{"renameat2": 316, "execveat": 322, "statx": 332, "openat2": 437, "faccessat2": 439},
}
_ARM_64 = {
    **{"mkdirat": 34, "unlinkat": 35, "symlinkat": 36, "linkat": 37, "renameat": 38},
    **{"truncate": 45, "faccessat": 48, "chdir": 49, "openat": 56, "getdents64": 61},
    **{"readlinkat": 78, "fstatat": 79, "bind": 200, "connect": 203, "sendto": 206, "execve": 221},
    **{"renameat2": 276, "execveat": 281, "statx": 291, "openat2": 437, "faccessat2": 439},
}
_MACHINES = {"x86_64": (0xC000003E, 317, _X86_64), "aarch64": (0xC00000B7, 277, _ARM_64)}
"""Each one's mark in a report, the number of `seccomp`, and those of the calls to report."""
_ARCH, _SECCOMP, _NUMBERS = _MACHINES.get(os.uname().machine, (0, 0, {}))
_NAMES = {number: name for name, number in _NUMBERS.items()}
_IO_URING_SETUP = 425
_ALLOW, _REPORT, _UNSUPPORTED = 0x7FFF0000, 0x7FC00000, 0x50000 | errno.ENOSYS
_LOAD, _IF_EQUAL, _IF_SET, _RETURN = 0x20, 0x15, 0x45, 0x06
_AT_EMPTY_PATH = 0x1000
_NEW_LISTENER, _WAIT_KILLABLE = 8, 32
_RECEIVE, _ANSWER, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_REPORTED = struct.Struct("=QIIiIQ6Q")
_CONTINUE = struct.Struct("=QqiI")


class Call(NamedTuple):
    ticket: int
    thread: int
    name: str | None
    """None for a call of another architecture, such as a 32-bit program's."""
    args: list[int]


def install() -> int | None:
    """Filters this thread, and returns the listener's descriptor. None if the kernel will not."""
    release = tuple(int(part) for part in os.uname().release.split(".")[:2] if part.isdigit())
    if sys.platform != "linux" or not _ARCH or release < (5, 5):
        return None
    libc, word = ctypes.CDLL(None), ctypes.c_ulong
    steps = ctypes.create_string_buffer(program := _program())
    header = ctypes.create_string_buffer(
        struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    )
    libc.prctl(38, word(1), word(0), word(0), word(0))  # PR_SET_NO_NEW_PRIVS
    for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):
        if (listener := libc.syscall(word(_SECCOMP), word(1), word(flags), header)) >= 0:
            return int(listener)
    return None


class Listener:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        with contextlib.suppress(OSError):  # from Linux 6.6, the two processes can share a core
            fcntl.ioctl(descriptor, _SET_FLAGS, 1)

    def receive(self) -> Call | None:
        """None if the caller was interrupted meanwhile."""
        try:
            fcntl.ioctl(self.descriptor, _RECEIVE, report := bytearray(_REPORTED.size))
        except OSError:
            return None
        ticket, thread, _, number, arch, _, *args = _REPORTED.unpack(report)
        return Call(ticket, thread, _NAMES.get(number) if arch == _ARCH else None, args)

    def release(self, call: Call) -> None:
        try:
            fcntl.ioctl(self.descriptor, _ANSWER, _CONTINUE.pack(call.ticket, 0, 0, 1))
        except OSError:  # the caller has been killed
            return


def _program() -> bytes:
    """Classic BPF. Each step is an operation, two jumps and a number."""
    report, allow = (_RETURN, 0, 0, _REPORT), (_RETURN, 0, 0, _ALLOW)
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _ARCH), report, (_LOAD, 0, 0, 0)]
    # Files opened through io_uring would go unseen. Libraries do without it where it is missing.
    steps += [(_IF_EQUAL, 0, 1, _IO_URING_SETUP), (_RETURN, 0, 0, _UNSUPPORTED)]
    # These name nothing when they ask about an open file, or send on a connected socket.
    skips = {
        "fstatat": (3, _IF_SET, _AT_EMPTY_PATH),
        "statx": (2, _IF_SET, _AT_EMPTY_PATH),
        "sendto": (5, _IF_EQUAL, 0),
    }
    for name, number in _NUMBERS.items():
        own = [report]
        if name in skips:
            argument, test, value = skips[name]
            own = [(_LOAD, 0, 0, 16 + 8 * argument), (test, 0, 1, value), allow, report]
        steps += [(_IF_EQUAL, 0, len(own), number), *own]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, allow])
