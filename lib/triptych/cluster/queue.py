"""Defines what `status`, `logs`, `stop` and `fetch` need of a place where runs are submitted."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ..base.enums import StrEnum
from ..base.errors import InputError
from ..base.text import redact

POLL_SECONDS = 0.5


class State(StrEnum):
    """The state of a submitted run, in the same words for Ray and for Slurm."""

    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"


class Submitted(NamedTuple):
    """A run that has been submitted to a cluster, as it stood when it was looked up."""

    id: str
    run: str
    folder: str
    state: State
    started: float
    exit_status: int | None = None
    cause: str = ""
    """The cluster's own words for its state."""

    @property
    def has_ended(self) -> bool:
        """Return whether the submission has succeeded, failed or been stopped."""
        return self.state not in (State.PENDING, State.RUNNING)


class Queue:
    """A place where runs are submitted. Ray and Slurm each have a subclass."""

    name: str
    flags: list[str]
    """The flags that choose this queue on the command line."""

    def submissions(self) -> list[Submitted]:
        """Return the runs that have been submitted here, oldest first."""
        raise NotImplementedError

    def stop(self, job: Submitted) -> None:
        """Stop a submitted run."""
        raise NotImplementedError

    def _log_of(self, job: Submitted) -> str:
        raise NotImplementedError

    def _has_ended(self, job: Submitted) -> bool:
        raise NotImplementedError

    def find(self, name: str | None) -> Submitted:
        """Return the newest submission with this id or run name; for None or "latest", of any.

        Raise InputError if there is none.
        """
        for job in reversed(self.submissions()):
            if name in (None, "latest", job.id, job.run):
                return job
        listing = " ".join(["triptych status", *self.flags])
        raise InputError(f"{self.name} has no submission {name or 'yet'}. `{listing}` lists them.")

    def log(self, job: Submitted, follow: bool) -> Iterator[str]:
        """Yield a run's log, with secrets redacted. With `follow`, go on until the run ends."""
        seen = 0
        while True:
            ended = not follow or self._has_ended(job)
            text = self._log_of(job)
            whole = len(text) if ended else text.rfind("\n") + 1
            yield redact(text[seen:whole])
            seen = max(seen, whole)
            if ended:
                return
            time.sleep(POLL_SECONDS)
