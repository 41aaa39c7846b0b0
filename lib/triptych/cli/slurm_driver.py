"""The driver of `submit executor=slurm`. Shortly before its time ends it queues its successor,
and stops as at Ctrl-C. The successor resumes from the store."""

import os
import signal
import sys
import threading
from pathlib import Path

from ..base.errors import TriptychError
from ..base.location import Location
from ..base.text import say
from ..cluster.queue import State
from ..cluster.slurm_queue import SlurmQueue, about, ending_of, record_ending
from ..runs.status import unfinished_in
from .main import INTERRUPTED, main

_MARGIN_SECONDS = 300
_MOST_IDLE_TURNS = 20


def drive(folder: Path) -> int:
    """Run one turn of the submission in `folder`, and return the Slurm job's exit status.

    The status is 0 if the turn queued a successor, or if the submission had already ended.
    """
    if ending_of(folder):  # it was stopped just as this job was queued
        return 0
    queue, own, is_handed_over = SlurmQueue(os.environ), about(folder), threading.Event()
    turns = folder / "turns"
    # What an earlier turn computed must not be computed again.
    words = [word for word in own["words"] if word != "--force" or not turns.exists()]
    turns.touch()

    def hand_over() -> None:
        try:
            _check_progress(turns, own["folder"])
            queue.queue_driver(folder)
        except TriptychError as error:
            say(f"The driver's time is nearly up, and it is not queued again: {error}")
        else:
            say("The driver's time is nearly up. It has queued itself again.")
            is_handed_over.set()
        os.kill(os.getpid(), signal.SIGTERM)

    if (left := queue.slurm.seconds_left(os.environ["SLURM_JOB_ID"])) is not None:
        timer = threading.Timer(left - min(_MARGIN_SECONDS, left / 4), hand_over)
        timer.daemon = True
        timer.start()
    os.chdir(own["at"])
    status = main(words)
    if status != INTERRUPTED:
        record_ending(folder, State.FAILED if status else State.SUCCEEDED, status)
    return 0 if is_handed_over.is_set() else status


def _check_progress(turns: Path, run: str) -> None:
    """Note the number of finished tasks, and raise if it has stood still for too many turns.

    A task that outlasts the driver and saves no checkpoint would start afresh for ever.
    """
    place = Location.parse(run)
    running = unfinished_in(place.parent).items()
    # A study's steps are named after it.
    done = sum(
        status["tasks"] for name, status in running if f"{name}-".startswith(f"{place.name}-")
    )
    turns.write_text(counts := f"{turns.read_text()} {done}")
    if counts.split()[-_MOST_IDLE_TURNS:] == [str(done)] * _MOST_IDLE_TURNS:
        raise TriptychError(
            f"no task has finished in {_MOST_IDLE_TURNS} turns. Raise executor.time."
        )


if __name__ == "__main__":
    sys.exit(drive(Path(sys.argv[1])))
