"""Has Linux stop a traced process at each system call that names a file or a server.

The filter is inherited by every thread and child, and needs no privilege. It works from Linux 3.8.
"""

import ctypes
import errno
import os
import struct
import sys

_X86_64 = {
    **{"open": 2, "stat": 4, "lstat": 6, "access": 21, "connect": 42, "sendto": 44, "bind": 49},
    **{"execve": 59, "truncate": 76, "getdents": 78, "chdir": 80, "rename": 82, "mkdir": 83},
    **{"rmdir": 84, "creat": 85, "link": 86, "unlink": 87, "symlink": 88, "readlink": 89},
    **{"getdents64": 217, "openat": 257, "mkdirat": 258, "fstatat": 262, "unlinkat": 263},
    **{"renameat": 264, "linkat": 265, "symlinkat": 266, "readlinkat": 267, "faccessat": 269},
    **{"renameat2": 316, "execveat": 322, "statx": 332, "openat2": 437, "faccessat2": 439},
    **{"chroot": 161, "mount": 165, "setns": 308, "move_mount": 429},
}
_ARM_64 = {
    **{"mkdirat": 34, "unlinkat": 35, "symlinkat": 36, "linkat": 37, "renameat": 38},
    **{"truncate": 45, "faccessat": 48, "chdir": 49, "openat": 56, "getdents64": 61},
    **{"readlinkat": 78, "fstatat": 79, "bind": 200, "connect": 203, "sendto": 206, "execve": 221},
    **{"renameat2": 276, "execveat": 281, "statx": 291, "openat2": 437, "faccessat2": 439},
    **{"mount": 40, "chroot": 51, "setns": 268, "move_mount": 429},
}
_MACHINES = {"x86_64": (0xC000003E, _X86_64), "aarch64": (0xC00000B7, _ARM_64)}
"""Each one's mark in a filter, and the numbers of the calls to stop at."""
_ARCH, _NUMBERS = _MACHINES.get(os.uname().machine, (0, {}))
NAMES = {number: name for name, number in _NUMBERS.items()}
IS_POSSIBLE = sys.platform == "linux" and bool(_ARCH)

_IO_URING_SETUP = 425
_ALLOW, _TRACE, _UNSUPPORTED = 0x7FFF0000, 0x7FF00000, 0x50000 | errno.ENOSYS
_LOAD, _IF_EQUAL, _IF_SET, _RETURN = 0x20, 0x15, 0x45, 0x06
_AT_EMPTY_PATH = 0x1000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2


def install() -> bool:
    """Install the filter in this thread, which must be traced already. Return whether it works."""
    libc, word = ctypes.CDLL(None), ctypes.c_ulong
    steps = ctypes.create_string_buffer(program := _program())
    header = ctypes.create_string_buffer(
        struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    )
    libc.prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0))
    if libc.prctl(_PR_SET_SECCOMP, word(_MODE_FILTER), header, word(0), word(0)):
        return False
    return os.path.exists("/")  # some sandboxes take the filter, and then fail the calls


def _program() -> bytes:
    """Return the filter in classic BPF. Each step is an operation, two jumps and a number."""
    report, allow = (_RETURN, 0, 0, _TRACE), (_RETURN, 0, 0, _ALLOW)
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
