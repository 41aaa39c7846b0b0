"""What a task does to a path, who does it, and the sum of that for one task."""

import os
from dataclasses import dataclass, field
from enum import Enum, auto

from .kinds import Fact, OutputFact, PathFact


class Access(Enum):
    """What a call does to a path."""

    PROBE = auto()
    """Asking whether it exists, how large it is, or where it leads."""
    ENTER = auto()
    """Opening a folder, or making it the working one."""
    LIST = auto()
    READ = auto()
    UPDATE = auto()
    """Opening it both to read and to write."""
    WRITE = auto()
    """Making, emptying, replacing or deleting it."""
    APPEND = auto()

    @staticmethod
    def of_opening(flags: int) -> "Access":
        """Return what opening a path with these flags does."""
        if flags & (os.O_DIRECTORY | getattr(os, "O_PATH", 0)):
            return Access.ENTER
        if flags & os.O_TRUNC or (flags & os.O_CREAT and flags & os.O_EXCL):
            return Access.WRITE
        if flags & os.O_RDWR:
            return Access.UPDATE
        if flags & os.O_WRONLY:
            return Access.APPEND if flags & os.O_APPEND else Access.WRITE
        return Access.READ


class Actor(Enum):
    """The kind of process that made a call: the task's own, another Python, or a program."""

    TASK = auto()
    PYTHON = auto()
    """A fork of the task, or a Python that it started and that reports what it imports."""
    PROGRAM = auto()


@dataclass
class Activity:
    """What a task did with files, servers and other programs."""

    inputs: list[PathFact] = field(default_factory=list)
    outputs: list[OutputFact] = field(default_factory=list)
    others: set[Fact] = field(default_factory=set)
    """The facts that are about no file of its own, such as those of the programs that it ran."""
    written: set[str] = field(default_factory=set)
    """Every path that it wrote or appended to, and every folder that a program of its listed."""
    installed: set[str] = field(default_factory=set)
    """Installed packages in which the task's own process opened something."""
    machine_code: set[str] = field(default_factory=set)
    """The programs and shared libraries that it loaded."""
    used_by: dict[Actor, set[str]] = field(default_factory=dict)
    """The paths that its other processes read or asked about."""
    sought_a_gpu: bool = False
    waited_for: set[str] = field(default_factory=set)
    """Paths that another task was writing."""
