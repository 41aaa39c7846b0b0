"""The watcher's main program: it starts a template, traces it, and ends all that it started.

It never waits for a task, which may open a file at any moment. It ends its descendants even if
the driver is killed.
"""

import contextlib
import os
import select
import signal
import socket
import sys
import threading
from typing import Any, NoReturn

from . import live_rows, processes, template
from .channel import EXIT_STATUS, RUNNING, Channel, Descriptors, Mailbox, flags_in, scratch_prefix
from .watcher import ptrace, seccomp
from .watcher.syscalls import CallReader


def main(*numbers: int) -> NoReturn:
    """Serve the driver until it closes its channel. The arguments are `Descriptors`."""
    descriptors = Descriptors(*numbers)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    driver, flags = Channel(socket.socket(fileno=descriptors.driver)), flags_in(descriptors.flags)
    processes.die_at_ctrl_c(True)
    hello = driver.ask()
    processes.adopt_orphans()
    flags[EXIT_STATUS] = -signal.SIGKILL
    try:
        child = _start_template(hello, driver, flags, descriptors)
        for number in (signal.SIGINT, signal.SIGTSTP):  # these are for the tasks
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        threading.Thread(target=_end_with, args=[descriptors.driver], daemon=True).start()
        reader = CallReader(hello.context, hello.homes, child, flags, Mailbox(descriptors.mailbox))
        reader.log.on_metric_log = lambda path: live_rows.send(
            descriptors.rows, (flags[RUNNING], live_rows.NEW_LOG, [{"path": path}])
        )
        flags[EXIT_STATUS] = ptrace.trace(child, reader)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        processes.end_descendants()
        _delete_scratch_files(hello.context.token)
        os._exit(0)


def _start_template(hello: Any, driver: Channel, flags: Any, descriptors: Descriptors) -> int:
    """Fork the template, traced if the kernel allows, and return its process's id."""
    for wants_tracing in (hello.context.watch == "kernel", False):
        here, there = socket.socketpair()
        if not (child := os.fork()):
            here.close()
            processes.die_with_parent()
            is_traced = there.recv(1) == b"y"
            if is_traced and not seccomp.install():
                os._exit(1)
            there.send(b".")
            there.close()
            template.serve(hello, driver, flags, descriptors, is_traced)
        there.close()
        with here:
            is_traced = wants_tracing and ptrace.seize(child)
            here.send(b"y" if is_traced else b"n")
            if (not is_traced or ptrace.let_pass(child)) and here.recv(1):
                break
    return child


def _end_with(driver: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    hang_up = select.poll()
    hang_up.register(driver, select.POLLHUP)
    hang_up.poll()
    os.kill(os.getpid(), signal.SIGTERM)


def _delete_scratch_files(token: str) -> None:
    folder, prefix = os.path.split(scratch_prefix(token))
    for name in (name for name in os.listdir(folder) if name.startswith(prefix)):
        with contextlib.suppress(OSError):
            os.unlink(f"{folder}/{name}")
