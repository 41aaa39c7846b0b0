"""Measures the most memory that each task has held."""

import contextlib
import os
import resource
import sys

_UNIT = 1 if sys.platform == "darwin" else 1024

last_program: resource.struct_rusage | None = None
"""What a command's program used. The system's own figure for children covers earlier ones too."""


class PeakMemory:
    """A meter of the peak memory of successive tasks in one process.

    Linux can reset a process's peak. Elsewhere a task's figure covers the earlier tasks too.
    """

    def __init__(self) -> None:
        self._resetter: int | None = None
        with contextlib.suppress(OSError):
            self._resetter = os.open("/proc/self/clear_refs", os.O_WRONLY)
        self._children = resource.getrusage(resource.RUSAGE_CHILDREN)

    def take(self) -> int:
        """Return the peak bytes held by this process or its largest child since the last call."""
        global last_program
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _UNIT
        before, self._children = self._children, resource.getrusage(resource.RUSAGE_CHILDREN)
        usage, last_program = last_program or self._children, None
        children = 0 if before == self._children else usage.ru_maxrss * _UNIT
        if self._resetter is not None:
            with contextlib.suppress(OSError):
                os.write(self._resetter, b"5")
        return max(own, children)
