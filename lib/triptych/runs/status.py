"""Writes and reads a run's status file, which is in `out/.running` until the run has ended."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import filelock

from ..base.leases import lease
from ..base.location import Location, writing_to
from .file_names import LOCKS, RUNNING
from .heartbeats import is_beating
from .states import RunState

BEAT_SECONDS = 1

Progress = dict[str, Any]


def status_file(out: Location, name: str) -> Location:
    """Return the file in which a run's driver reports its progress."""
    return out / RUNNING / name


@contextlib.contextmanager
def beating(out: Location, name: str, progress: Callable[[], Progress]) -> Iterator[None]:
    """Rewrite a run's status file at regular intervals, from a thread, until the block ends.

    The file stays afterwards, marked as ended, until the run is published.
    """
    file, ended = status_file(out, name), threading.Event()

    def write() -> None:
        now = {"at": time.time(), "has_ended": ended.is_set()}
        file.write(json.dumps(progress() | now).encode())

    def repeat() -> None:
        is_last = False
        while not is_last:
            is_last = ended.wait(BEAT_SECONDS)
            with contextlib.suppress(OSError):
                write()

    with writing_to(out):
        write()
    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def read_status(out: Location, name: str) -> Progress | None:
    """Return a run's progress with its `state`, running or stopped, or None if it has none."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        status: Progress = json.loads(status_file(out, name).read())
        is_live = is_beating(status) and (not out.is_local or _is_locked(out, name))
        return status | {"state": RunState.RUNNING if is_live else RunState.STOPPED}
    return None


def unfinished_in(out: Location) -> dict[str, Progress]:
    """Return the progress of each running or stopped run in `out`, by name."""
    names = [] if out.is_file() else [n for n in (out / RUNNING).files() if n[0] != "."]
    return {name: status for name in sorted(names) if (status := read_status(out, name))}


def holds_token(out: Location, name: str, token: str) -> bool:
    """Return whether a run's status file bears this token. Raise OSError if it is missing."""
    return bool(json.loads(status_file(out, name).read())["token"] == token)


def in_words(name: str, status: Progress) -> str:
    """Return sentences that say how far an unfinished run has got, and how to resume it."""
    done = (
        f"{status['finished']:,} of {status['points']:,} points and {status['tasks']:,} tasks done"
    )
    if status["state"] == RunState.RUNNING:
        return (
            f"{name} is still running, with {done}. If it is stopped, the same command resumes it."
        )
    if "<typed>" in status["command"]:
        return f"{name} was stopped with {done}. To resume it, run its script or cell again."
    return (
        f"{name} was stopped with {done}. To resume it, run the same command: {status['command']}"
    )


def _is_locked(out: Location, name: str) -> bool:
    try:
        with lease((out / LOCKS / name).path, timeout=0.01):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return False
