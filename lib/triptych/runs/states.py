"""The states of points and runs, as tables and manifests spell them."""

from ..base.enums import StrEnum


class PointState(StrEnum):
    """How a point ended, as the `state` column of `points` gives it."""

    DONE = "done"
    PARTIAL = "partial"
    """It met its time limit. Its rows so far are kept."""
    PRUNED = "pruned"
    """A search stopped it early, as it trailed. Its rows so far are kept."""
    FAILED = "failed"
    """It has rows only in `points` and `tasks`."""


FINISHED = (PointState.DONE, PointState.PRUNED)


class RunState(StrEnum):
    """The state of a run, as its manifest or its status gives it."""

    COMPLETE = "complete"
    PARTIAL = "partial"
    """Some point is partial, and none failed."""
    FAILED = "failed"
    """Some point failed."""
    PUBLISHING = "publishing"
    """On an object store, while its files arrive."""
    RUNNING = "running"
    """It has no folder yet, and its driver is alive."""
    STOPPED = "stopped"
    """It has no folder yet, and the same command would resume it."""
