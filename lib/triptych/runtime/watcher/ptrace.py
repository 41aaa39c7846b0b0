"""Traces a process and all its descendants, as `strace --seccomp-bpf` does.

A traced call waits while it is looked at, and no signal can make it fail meanwhile.
"""

import ctypes
import os
import signal
from typing import NamedTuple, Protocol

from . import seccomp

_CONTINUE, _GET_REGISTERS, _SEIZE, _LISTEN = 7, 0x4204, 0x4206, 0x4208
_OPTIONS = 0x02 | 0x04 | 0x08 | 0x10 | 0x80 | 0x100000
"""Follow fork, vfork, clone and exec; stop at the filter's word; kill all if the tracer dies."""
_SECCOMP_STOP, _GROUP_STOP = 7, 128
_STOPPING = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_ALL_CHILDREN = 0x40000000
_LAYOUTS = {"x86_64": (27, 15, (14, 13, 12, 7, 9, 8)), "aarch64": (34, 8, (0, 1, 2, 3, 4, 5))}
"""How many registers there are, and which hold a call's number and its arguments."""
_COUNT, _NUMBER, _ARGUMENTS = _LAYOUTS.get(os.uname().machine, (1, 0, ()))
_LONGEST_PATH = 4096

_libc = ctypes.CDLL(None, use_errno=True)
_word = ctypes.c_ulong
_registers, _text = (ctypes.c_uint64 * _COUNT)(), ctypes.create_string_buffer(_LONGEST_PATH)
_here, _there = (_word * 2)(), (_word * 2)()
if seccomp.IS_POSSIBLE:
    _libc.ptrace.argtypes = _word, _word, _word, _word
    _libc.process_vm_readv.argtypes = ctypes.c_int, *[_word] * 5


class Call(NamedTuple):
    """A system call that is about to be made."""

    thread: int
    name: str | None
    """None for a call of another architecture, such as a 32-bit program's."""
    args: list[int]


class Listener(Protocol):
    """The receiver of the traced processes' system calls and exits."""

    def on_call(self, call: Call) -> None:
        """Look at a call, which goes on when this returns."""

    def on_exit(self, thread: int) -> None:
        """Forget a thread or a process that has ended."""


def seize(pid: int) -> bool:
    """Begin to trace a child, and return whether the kernel allows that."""
    return seccomp.IS_POSSIBLE and not _libc.ptrace(_SEIZE, pid, 0, _OPTIONS)


def let_pass(child: int) -> bool:
    """Wait for a child's first filtered call, and return whether it can be read."""
    while os.WIFSTOPPED(status := os.waitpid(child, _ALL_CHILDREN)[1]):
        if status >> 16 != _SECCOMP_STOP:
            _libc.ptrace(_CONTINUE, child, 0, 0 if status >> 16 else os.WSTOPSIG(status))
            continue
        try:
            read(child, ctypes.addressof(_text), 1)  # a fork has it at the same address
        except OSError:
            os.kill(child, signal.SIGKILL)
            continue
        _libc.ptrace(_CONTINUE, child, 0, 0)
        return True
    return False


def trace(child: int, listener: Listener) -> int:
    """Keep every traced process going until one child ends, and return its exit status."""
    while True:
        thread, status = os.waitpid(-1, _ALL_CHILDREN if seccomp.IS_POSSIBLE else 0)
        if not os.WIFSTOPPED(status):
            if thread == child:
                return os.waitstatus_to_exitcode(status)
            listener.on_exit(thread)
            continue
        event, number = status >> 16, os.WSTOPSIG(status)
        if event == _SECCOMP_STOP and (call := _call_of(thread)):
            listener.on_call(call)
        if event == _GROUP_STOP and number in _STOPPING:  # it stays stopped, as after Ctrl-Z
            _libc.ptrace(_LISTEN, thread, 0, 0)
        else:
            _libc.ptrace(_CONTINUE, thread, 0, 0 if event else number)


def read(thread: int, address: int, length: int) -> bytes:
    """Return some of a traced process's memory, up to where it is no longer mapped."""
    _here[:], _there[:] = [ctypes.addressof(_text), length], [address, length]
    count = _libc.process_vm_readv(
        thread, ctypes.addressof(_here), 1, ctypes.addressof(_there), 1, 0
    )
    if count < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return bytes(memoryview(_text)[:count])


def read_text(thread: int, address: int) -> str:
    """Return a C string in a traced process's memory."""
    data = read(thread, address, 256)
    if b"\0" not in data:
        data = read(thread, address, _LONGEST_PATH)
    return os.fsdecode(data[: data.index(0)])


def _call_of(thread: int) -> Call | None:
    """Return the call that a thread is stopped at, or None if it has been killed meanwhile."""
    _here[:] = [ctypes.addressof(_registers), 8 * _COUNT]
    if _libc.ptrace(_GET_REGISTERS, thread, 1, ctypes.addressof(_here)):
        return None
    values = _registers[:]
    name = seccomp.NAMES.get(values[_NUMBER]) if _here[1] == 8 * _COUNT else None
    return Call(thread, name, [values[place] for place in _ARGUMENTS])
