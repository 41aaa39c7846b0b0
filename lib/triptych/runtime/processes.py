"""Keeps a process's descendants from outliving it."""

import contextlib
import ctypes
import os
import signal
import sys
import time

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_ALL_CHILDREN = 0x40000000 if sys.platform == "linux" else 0
_libc = ctypes.CDLL(None)


def adopt_orphans() -> None:
    """Have descendants whose parents end become this process's children."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    """Have this process killed when its parent ends."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def die_at_ctrl_c(at_once: bool) -> None:
    """Have Ctrl-C end this process at once, or else raise KeyboardInterrupt as usual.

    If the signal is ignored or has a handler of its own, that stays.
    """
    if signal.getsignal(signal.SIGINT) in (signal.SIG_DFL, signal.default_int_handler):
        signal.signal(signal.SIGINT, signal.SIG_DFL if at_once else signal.default_int_handler)


def end_descendants(after: float = 0) -> None:
    """Wait some seconds for this process's descendants to end, and kill those that have not."""
    deadline = time.monotonic() + after
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG | _ALL_CHILDREN)[0]:
                continue
            for pid in children() if time.monotonic() >= deadline else ():
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)


def has_children() -> bool:
    """Return whether this process has a child that is still running."""
    try:
        return os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    except ChildProcessError:
        return False


def children() -> list[int]:
    """Return the ids of this process's children."""
    if not os.path.isdir("/proc/self"):
        with os.popen("ps -A -o pid= -o ppid=") as lines:
            return [int(pid) for pid, up in map(str.split, lines) if int(up) == os.getpid()]
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        _libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
