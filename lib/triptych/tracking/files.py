"""Turns the files that a task touches into facts.

It is told of each access just before it happens, by the kernel or by Python's audit hook, so it
sees a file as it was before the read or the write.
"""

import contextlib
import glob
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from ..base.folders import cache_folder, user_caches
from ..base.sources import PACKAGE
from . import states
from .facts import (
    Fact,
    FileFact,
    FolderFact,
    OutputFact,
    PathFact,
    PatternFact,
    ProbeFact,
    UpdatedFileFact,
)
from .journal import Journal
from .places import SITE, STANDARD_LIBRARY, libraries_of
from .states import ABSENT, FOLDER, Stamp

_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/run/", "/var/run/", "/lib/", "/lib64/", "/usr/lib/"),
    *("/usr/lib64/", "/usr/share/locale", "/usr/share/fonts", "/var/cache/fontconfig"),
    *("/etc/ld.so.", "/etc/passwd", "/etc/group", "/etc/host", "/etc/resolv.conf", "/etc/gai.conf"),
    *("/etc/nsswitch.conf", "/etc/ssl/", "/etc/fonts/", "/etc/os-release", "/etc/locale"),
)
_LIBRARY = re.compile(r"(/usr)?/lib(64)?/(?!locale/|.*/gconv/|python3)")
_USERS = ("/dev/shm/", "/run/media/", "/run/user/")
_NEVER = ("/__pycache__/", "/.store/", "/.locks/", "/.running/", "/dev/shm/sem.")
_PYTHONS_LIBRARIES = f"{sys.base_prefix}/lib/"
CHANGED_AS_READ = "changed as it was read"


class Access(Enum):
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
        if flags & (os.O_DIRECTORY | getattr(os, "O_PATH", 0)):
            return Access.ENTER
        if flags & os.O_TRUNC or (flags & os.O_CREAT and flags & os.O_EXCL):
            return Access.WRITE
        if flags & os.O_RDWR:
            return Access.UPDATE
        if flags & os.O_WRONLY:
            return Access.APPEND if flags & os.O_APPEND else Access.WRITE
        return Access.READ


@dataclass
class Activity:
    """What a task did with files and servers."""

    inputs: list[PathFact] = field(default_factory=list)
    outputs: list[OutputFact] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    """Every path that it wrote or appended to, and every folder that a program of its listed."""
    installed: set[str] = field(default_factory=set)
    """Installed packages in which it opened something."""
    read_by_children: set[str] = field(default_factory=set)
    has_children: bool = False
    servers: set[str] = field(default_factory=set)
    unseen: set[str] = field(default_factory=set)
    """What could not be watched, in words."""
    waited_for: set[str] = field(default_factory=set)
    """Paths that another task was writing."""


class FileLog:
    def __init__(self, homes: Mapping[str, str]) -> None:
        """`homes` has the working folder under "", and the job's folder under its module's name."""
        self.homes = dict(homes)
        self.activity = Activity()
        self.own_folders: tuple[str, ...] = ()
        """The running task's. What they hold is a result, and no fact."""
        self._journal: Journal | None = None
        self.before_writing: Callable[[str], None] = lambda path: None
        self._ignored = (STANDARD_LIBRARY, f"{PACKAGE}/", f"{cache_folder()}/")
        self._caches = f"{user_caches()}/"
        self._seen: dict[tuple[type[PathFact], str], PathFact] = {}
        self._stamps: dict[str, Stamp | None] = {}
        """Of files before they were first read or written."""
        self._written: dict[str, bool] = {}
        """Whether each was named from the working folder."""
        self._made: set[str] = set()

    def note(self, access: Access, path: str, is_relative: bool, by_child: bool = False) -> bool:
        """`path` is absolute. Returns whether `take` now has anything to tell."""
        if site := SITE.match(path):
            if access is Access.READ and (by_child or not path.endswith((".pyc", ".py"))):
                is_new = site[0] not in self.activity.installed
                self.activity.installed.add(site[0])
                return is_new
            return False
        if path.startswith(self._ignored) or f"{path}/".startswith(self.own_folders):
            return False
        is_a_programs_library = by_child and access is Access.READ and _LIBRARY.match(path)
        if is_system(path) and not is_a_programs_library:
            return False
        if path.startswith(_PYTHONS_LIBRARIES) and ".so" in path:
            return False
        if any(part in f"{path}/" for part in _NEVER) or self._is_own_making(path, access):
            return False
        if access in (Access.WRITE, Access.UPDATE):
            self._note_write(access, path, is_relative)
        elif access is Access.APPEND:
            self._add_written(path)
        elif libraries_of(path):
            self.activity.installed.add(path)
        else:
            self._note_read(access, path, is_relative, by_child)
        return True

    def note_modules(self, folder: str) -> bool:
        """A child Python has looked there for modules, so no other file in it matters."""
        for pattern in ("*.py", "*.so", "*/__init__.py"):
            self._add(PatternFact, f"{glob.escape(folder)}/{pattern}", False)
        return True

    def follow(self, folder: str | None) -> None:
        """From now on the task has this folder, and facts go into its journal too."""
        if self._journal:
            self._journal.close()
        self._journal = Journal(folder) if folder else None
        self.own_folders = (folder,) if folder else ()

    def adopt(self, folder: str) -> None:
        self.own_folders += (folder,)

    def note_server(self, fact: Fact) -> None:
        if self._journal and fact.name not in self.activity.servers:
            self._journal.add(fact)
        self.activity.servers.add(fact.name)

    def take(self) -> Activity:
        """All since the last call."""
        activity, self.activity = self.activity, Activity()
        for (kind, path), fact in self._seen.items():
            activity.inputs += self._as_input(kind, path, fact, activity.written)
        for path, is_relative in self._left_changed():
            is_scratch = path.startswith("/dev/shm/") and os.path.isdir(path)  # as joblib leaves
            if not (path.startswith(self._caches) or is_scratch):
                activity.outputs.append(OutputFact.at(path, self.homes, is_relative))
        self._seen, self._stamps, self._written, self._made = {}, {}, {}, set()
        return activity

    def _is_own_making(self, path: str, access: Access) -> bool:
        if access is Access.WRITE or not self._made:
            return False
        while len(path) > 1 and path not in self._made:
            path = path[: path.rindex("/")]
        return len(path) > 1 and access not in (Access.UPDATE, Access.APPEND)

    def _note_write(self, access: Access, path: str, is_relative: bool) -> None:
        if path in self._written:
            return
        if access is Access.WRITE and not path.startswith(self._caches):
            self.before_writing(path)
        stamp = self._stamps.setdefault(path, states.stamp_of(path))
        if access is Access.UPDATE and stamp:
            self._add(FileFact, path, is_relative)
        elif not os.path.isdir(path):
            self._made.add(path)
        self._written[path] = is_relative
        self._add_written(path)

    def _add_written(self, path: str) -> None:
        if self._journal and path not in self.activity.written:
            self._journal.add_written(path)
        self.activity.written.add(path)

    def _note_read(self, access: Access, path: str, is_relative: bool, by_child: bool) -> None:
        if access is Access.LIST:
            self._add(FolderFact, path, is_relative)
            if by_child:  # a child Python lists the project's folder for every import
                self.activity.written.add(f"{path}/.")
        # A child Python that finds bytecode only asks for the date of the source.
        elif access is Access.READ or (by_child and path.endswith(".py")):
            self._stamps.setdefault(path, states.stamp_of(path))
            if self._add(FileFact, path, is_relative).digest == FOLDER:
                self._note_links(path, is_relative)
            elif by_child and not is_system(path):
                self.activity.read_by_children.add(path)
        elif os.path.islink(path) or not self._is_above_a_home(path):
            self._add(ProbeFact, path, is_relative)
            if access is Access.ENTER:
                self._note_links(path, is_relative)

    def _note_links(self, path: str, is_relative: bool) -> None:
        """Files in an open folder are reported by their real paths, which hides these links."""
        while len(path) > 1:
            if os.path.islink(path):
                self._add(ProbeFact, path, is_relative)
            path = os.path.dirname(path)

    def _is_above_a_home(self, path: str) -> bool:
        return any(f"{home}/".startswith(f"{path.rstrip('/')}/") for home in self.homes.values())

    def _add(self, kind: type[PathFact], path: str, is_relative: bool) -> PathFact:
        known = self._seen.get((kind, path))
        # An absolute name holds in fewer cases, so it is the one to keep.
        if known is None or (not is_relative and not known.anchors):
            digest = known.digest if known else None
            known = self._seen[kind, path] = kind.at(path, self.homes, is_relative, digest)
            if self._journal:
                self._journal.add(known)
        return known

    def _as_input(
        self, kind: type[PathFact], path: str, fact: PathFact, written: set[str]
    ) -> Iterator[PathFact]:
        is_link = fact.digest.startswith("a link")
        if path in written and kind is not FolderFact and not is_link:
            if kind is FileFact and fact.digest not in (ABSENT, FOLDER):
                yield UpdatedFileFact(**vars(fact))
        elif kind is FileFact:
            yield fact
            before, now = self._stamps.get(path), states.stamp_of(path)
            if before and now and before[:3] != now[:3] and len(fact.digest) > len(FOLDER):
                yield FileFact(fact.name, CHANGED_AS_READ, path, fact.anchors)
        elif is_link or kind is FolderFact or (FileFact, path) not in self._seen:
            yield fact

    def _left_changed(self) -> Iterator[tuple[str, bool]]:
        for path, is_relative in self._written.items():
            if states.stamp_of(path) != self._stamps[path]:
                yield path, is_relative
            if path in self._made and os.path.isdir(path):  # perhaps renamed into place, full
                with contextlib.suppress(OSError):
                    for folder, _, names in os.walk(path):
                        inner = (f"{folder}/{name}" for name in names)
                        yield from ((p, is_relative) for p in inner if p not in self._written)


def is_system(path: str) -> bool:
    """Whether it describes the machine, and not the job's data."""
    return f"{path}/".startswith(_SYSTEM) and not path.startswith(_USERS)


def whole_path(folder: str, name: str) -> str:
    """The path that the kernel takes `name` to be. After a link, `..` is not a step back."""
    path = os.path.join(folder, name)
    if ".." in path.split("/"):
        above, _, last = path.rpartition("/..")
        path = os.path.realpath(f"{above}/..") + last
    return os.path.normpath(path)
