"""What `status`, `logs`, `stop` and `fetch` need of a place where runs are submitted."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ..base.enums import StrEnum
from ..base.errors import InputError
from ..base.text import redact

POLL_SECONDS = 0.5


class State(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"


class Submitted(NamedTuple):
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
        return self.state not in (State.PENDING, State.RUNNING)


class Queue:
    name: str
    flags: list[str]
    """Those that choose it on the command line."""

    def submissions(self) -> list[Submitted]:
        """Oldest first."""
        raise NotImplementedError

    def stop(self, job: Submitted) -> None:
        raise NotImplementedError

    def _log_of(self, job: Submitted) -> str:
        raise NotImplementedError

    def _has_ended(self, job: Submitted) -> bool:
        raise NotImplementedError

    def find(self, name: str | None) -> Submitted:
        for job in reversed(self.submissions()):
            if name in (None, "latest", job.id, job.run):
                return job
        listing = " ".join(["triptych status", *self.flags])
        raise InputError(f"{self.name} has no submission {name or 'yet'}. `{listing}` lists them.")

    def log(self, job: Submitted, follow: bool) -> Iterator[str]:
        """The log's text as it grows."""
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
