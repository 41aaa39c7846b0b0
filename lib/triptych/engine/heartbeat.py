"""Keeps a run's status file up to date, so that other commands can say how far it has got."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from typing import Any

from ..base.location import Location, writing_to
from ..runs.status import BEAT_SECONDS, status_file
from .progress import Status


@contextlib.contextmanager
def beating(out: Location, name: str, about: dict[str, Any], status: Status) -> Iterator[None]:
    """Rewrite a run's status file at regular intervals, from a thread, until the block ends.

    The file stays afterwards, marked as ended, until the run is published.
    """
    file, ended = status_file(out, name), threading.Event()

    def write() -> None:
        counts = {"points": status.points, "finished": status.finished}
        tasks = status.computed_tasks + status.stored_tasks
        now = {"tasks": tasks, "at": time.time(), "has_ended": ended.is_set()}
        file.write(json.dumps(about | counts | now).encode())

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
