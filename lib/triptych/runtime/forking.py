"""Runs a function in a fork of the template, and passes on what it asks of the driver."""

import atexit
import contextlib
import os
import select
import socket
import sys
import traceback
import warnings
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any, NamedTuple

from . import processes
from .channel import Channel

CAN_FORK = sys.platform == "linux"
"""On macOS, the system's libraries crash in a fork."""
_POLL_MILLISECONDS = 100
_STRAYS_SECONDS = 1
"""The time for what a task leaves running, like multiprocessing's tracker, to tidy up and end."""


class Uplink:
    """A process's channel to the driver.

    A fork's goes through the template, so that the fork's death cuts no message short.
    """

    def __init__(self, driver: Channel) -> None:
        self.channel = driver

    def ask(self, *message: Any) -> Any:
        """Ask the driver for one of its services, and return the answer."""
        return self.channel.ask(*message)


class Ended(NamedTuple):
    """How a fork ended: its function's value, its exit status and its peak memory in bytes."""

    value: Any
    """What its function returned; None if it died first."""
    status: int
    peak_memory: int


class _NativeClosure:
    """Equals any function that a Rust or C++ library has made, by which `atexit` can drop those.

    One that was registered before a fork may join its library's thread, which the fork lacks, and
    so wait for ever. Polars 2.0 does. The template runs them as it ends.
    """

    def __eq__(self, other: object) -> bool:
        owner = other.__self__ if isinstance(other, BuiltinFunctionType) else None
        return type(owner).__name__ == "PyCapsule"


def in_a_fork(action: Callable[[], Any], uplink: Uplink) -> Ended:
    """Call a function in a fork, and wait until that and all that it started have ended."""
    here, there = socket.socketpair()
    with warnings.catch_warnings():  # of the idle threads that libraries start
        warnings.simplefilter("ignore")
        pid = os.fork()
    if not pid:
        here.close()
        atexit.unregister(_NativeClosure())  # type: ignore[arg-type]
        uplink.channel.close()
        uplink.channel = Channel(there)
        _live_and_end(action, uplink)
    there.close()
    with contextlib.closing(Channel(here)) as fork:
        value = _serve(fork, pid, uplink)
    _, status, usage = os.wait4(pid, 0)
    end_strays()
    return Ended(value, os.waitstatus_to_exitcode(status), 1024 * usage.ru_maxrss)


def end_strays() -> None:
    """End the processes that a task has left running."""
    processes.end_descendants(_STRAYS_SECONDS)


def leave(uplink: Uplink, value: Any) -> None:
    """End a fork at once, as if its function had returned a value."""
    uplink.channel.send((None, value))
    os._exit(0)


def _live_and_end(action: Callable[[], Any], uplink: Uplink) -> None:
    try:
        processes.die_with_parent()
        leave(uplink, action())
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _serve(fork: Channel, pid: int, uplink: Uplink) -> Any:
    """Pass on a fork's requests, and return its final value, or None if it dies without one."""
    arrival = select.poll()
    arrival.register(fork.descriptor, select.POLLIN)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            # A child of the fork can hold its end of the channel open after it has died.
            has_ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if arrival.poll(0 if has_ended else _POLL_MILLISECONDS):
                if (message := fork.receive())[0] is None:
                    return message[1]
                fork.send(uplink.ask(*message))
            elif has_ended:
                break
    return None
