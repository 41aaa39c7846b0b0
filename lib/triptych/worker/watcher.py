"""The watcher: a small parent of each task process.

It hears from the kernel which files the task touches, reports how the task process ended, and ends
all that the task started, even if the driver is killed. It is a process of its own because a task
may make a system call while it holds Python's lock.
"""

import array  # noqa: F401  # from Python 3.14 `send_fds` would import it under the filter, and hang
import contextlib
import ctypes
import os
import pickle
import select
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from ..tracking.files import FileLog
from . import process, seccomp
from .channel import EXIT_STATUS, HAS_NEWS, UNWATCHED, Channel, flags_in, scratch_prefix
from .messages import RunContext
from .syscalls import CallReader
from .turns import Turns

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main(to_driver: int, flags_file: int, log_file: int, rows_file: int) -> NoReturn:
    """The arguments are descriptors."""
    for descriptor in (to_driver, flags_file, log_file, rows_file):
        os.set_inheritable(descriptor, False)
    driver, flags = Channel(socket.socket(fileno=to_driver)), flags_in(flags_file)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    context, job, homes = driver.ask()
    here, there = socket.socketpair()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    if not (child := os.fork()):
        here.close()
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        listener = seccomp.install() if there.recv(1) == b"y" else None
        is_watched = listener is not None
        socket.send_fds(there, [b"."], [listener or 0] * is_watched)
        if is_watched:
            os.close(listener or 0)
        watcher = Channel(there) if is_watched else None
        process.serve(context, job, homes, driver, watcher, flags, (log_file, rows_file))
    there.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    flags[EXIT_STATUS] = -signal.SIGKILL
    try:
        _watch(child, context, FileLog(homes), Channel(here), to_driver, flags)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _end_descendants()
        _delete_scratch_files(context.token)
        os._exit(0)


def _watch(
    child: int, context: RunContext, log: FileLog, task: Channel, driver: int, flags: list[int]
) -> None:
    """Until the task process or the driver has gone."""
    reader, listener = None, None
    with contextlib.suppress(OSError):
        reader = CallReader(log, child, context.attempt) if context.watch == "kernel" else None
    task.socket.send(b"y" if reader else b"n")
    signals, to_signals = os.pipe()
    os.set_blocking(to_signals, False)
    signal.set_wakeup_fd(to_signals, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    os.write(to_signals, b".")
    events, turns = select.poll(), Turns(context.token, log)
    events.register(signals, select.POLLIN)
    events.register(driver, select.POLLHUP)
    for descriptor in socket.recv_fds(task.socket, 1, 1)[1]:
        listener = seccomp.Listener(descriptor)
        events.register(descriptor, select.POLLIN)
        events.register(task.socket, select.POLLIN)
    while True:
        for descriptor, event in events.poll():
            if descriptor == driver:
                return
            if descriptor == signals:
                os.read(signals, 4096)
                if (status := _reap(child)) is not None:
                    flags[EXIT_STATUS] = status
                    return
            elif event != select.POLLIN:
                events.unregister(descriptor)
            elif listener and reader and descriptor == listener.descriptor:
                if call := listener.receive():
                    if not (flags[UNWATCHED] and call.thread == child) and reader.note(call):
                        flags[HAS_NEWS] = True
                    listener.release(call)
            else:
                with contextlib.suppress(EOFError, OSError):
                    method, *args = task.receive()
                    if method == "take":
                        flags[HAS_NEWS] = False
                    answer = (
                        _attempt(method, args) if callable(method) else getattr(log, method)(*args)
                    )
                    if method == "take":  # only now has what the task wrote been hashed
                        turns.release()
                    task.send(pickle.dumps(answer, 5))  # unpickling it may open files


def _attempt(function: Callable[..., Any], args: list[Any]) -> Any:
    try:
        return function(*args)
    except OSError as error:
        return error


def _reap(child: int) -> int | None:
    """The child's exit status, if it has ended. Orphans of its own come here too."""
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return os.waitstatus_to_exitcode(ended[1])
    return None


def _end_descendants() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                import psutil

                for descendant in psutil.Process().children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        descendant.kill()
                os.waitpid(-1, 0)


def _delete_scratch_files(token: str) -> None:
    folder, prefix = os.path.split(scratch_prefix(token))
    for name in (name for name in os.listdir(folder) if name.startswith(prefix)):
        with contextlib.suppress(OSError):
            os.unlink(f"{folder}/{name}")


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
