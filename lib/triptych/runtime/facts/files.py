"""Turns the files that a task touches into facts.

It is told of each access just before it happens, by the kernel or by Python's audit hook, so it
sees a file as it was before the read or the write.
"""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ..folders import PACKAGE, cache_folder, user_caches
from . import states
from .journal import Journal
from .kinds import (
    HOME,
    CachedFileFact,
    Fact,
    FileFact,
    FolderFact,
    OutputFact,
    PathFact,
    ProbeFact,
    UpdatedFileFact,
)
from .places import SITE, STANDARD_LIBRARY, libraries_of
from .states import ABSENT, FOLDER, Stamp

_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/run/", "/var/run/", "/lib/", "/lib64/", "/usr/lib/"),
    *("/usr/lib64/", "/usr/share/locale", "/usr/share/fonts", "/var/cache/fontconfig"),
    *("/etc/ld.so.", "/etc/passwd", "/etc/group", "/etc/host", "/etc/resolv.conf", "/etc/gai.conf"),
    *("/etc/nsswitch.conf", "/etc/ssl/", "/etc/fonts/", "/etc/os-release", "/etc/locale"),
    *("/var/lib/sss/", "/var/cache/nscd/", "/var/db/nscd/", "/var/lib/samba/", "/etc/nvidia/"),
)
_LIBRARY = re.compile(r"(/usr)?/lib(64)?/(?!locale/|.*/gconv/|python3|.*libnss_)")
_USERS = ("/dev/shm/", "/run/media/", "/run/user/")
_NEVER = re.compile(
    r"/(__pycache__|\.store|\.locks|\.running|\.nv|\.triton|\.cupy|torchinductor_[^/]*)(/|$)"
    r"|\.__path_hook__$|^/dev/shm/sem\.|/lib(64)?/python3(\.\d+t?(/|$)|\d+\.zip)"
)
"""Triptych's own files, caches of compiled code, and any Python's standard library."""
_GPU = re.compile(r"^/dev/(nvidia|kfd)|/lib(cuda|amdhip64)\.so")
_PREFIXES = tuple({f"{sys.prefix}/", f"{sys.base_prefix}/"} - {"/usr/", "/usr/local/"})
CHANGED_AS_READ = "changed as it was read"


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
    """The process that made a call."""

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


class FileLog:
    """The files that one task has touched so far."""

    def __init__(self, homes: Mapping[str, str], attempt_on_a_node: str = "") -> None:
        """`homes` has the working folder under "", and the job's folder under its module's name."""
        self.homes, self.attempt_on_a_node = dict(homes), attempt_on_a_node
        self.activity = Activity()
        self.own_folders: tuple[str, ...] = ()
        """The running task's. What they hold is a result, and no fact."""
        self.journal: Journal | None = None
        self.before_writing: Callable[[str], None] = lambda path: None
        self.on_installed: Callable[[str], None] = lambda path: None
        """Called when another process reads a file of an installed library."""
        self.has_made_links = False
        projects = [f"{folder}/" for anchor, folder in homes.items() if anchor != HOME]
        self._projects = tuple(folder for folder in projects if folder != f"{homes.get(HOME)}/")
        self._ignored = (STANDARD_LIBRARY, f"{PACKAGE}/", f"{cache_folder()}/")
        self._caches, self._hidden = f"{user_caches()}/", f"{homes.get(HOME)}/."
        self._seen: dict[tuple[type[PathFact], str], PathFact] = {}
        self._listings: dict[str, list[str]] = {}
        self._stamps: dict[str, Stamp | None] = {}
        """Of files before they were first read or written."""
        self._written: dict[str, bool] = {}
        """Whether each was named from the working folder."""
        self._made: set[str] = set()

    def note(self, access: Access, path: str, is_relative: bool, by: Actor = Actor.TASK) -> bool:
        """Take in an access to an absolute path, and return whether `take` has more to tell."""
        if access is Access.READ and ".so" in path and not is_system(path) and os.path.isfile(path):
            self.activity.machine_code.add(path)
        if site := SITE.match(path):
            return access is Access.READ and self._note_installed(site[0], path, by)
        if _GPU.search(path):
            self.activity.sought_a_gpu = True
            return True
        if access is Access.READ and "/__pycache__/" in path and self._is_own_bytecode(path):
            _drop_if_stale(path)
        if self._is_no_fact(access, path, by):
            return False
        if f"{path}/".startswith(self.own_folders) or self._is_own_making(path, access):
            real = os.path.realpath(path) if self.has_made_links else path
            return real != path and self.note(access, real, False, by)
        if access in (Access.WRITE, Access.UPDATE):
            self._note_write(access, path, is_relative)
        elif access is Access.APPEND:
            self._add_written(path)
        elif libraries_of(path):
            self._note_installed(path, path, by)
        elif self._is_cached(path):
            if access is Access.READ and os.path.isfile(path):
                self._add(CachedFileFact, path, is_relative)
        else:
            self._note_read(access, path, is_relative, by)
        return True

    def add(self, fact: Fact) -> None:
        """Take in a fact that is about no file."""
        if self.journal and fact not in self.activity.others:
            self.journal.add(fact)
        self.activity.others.add(fact)

    def follow(self, folder: str | None) -> None:
        """From now on the task has this folder, and facts go into its journal too."""
        if self.journal:
            self.journal.close()
        self.journal = Journal(folder) if folder else None
        self.own_folders = (folder,) if folder else ()

    def adopt(self, folder: str) -> None:
        """Treat a further folder as the task's own."""
        self.own_folders += (folder,)

    def take(self) -> Activity:
        """Return all that has happened since the last call."""
        activity, self.activity = self.activity, Activity()
        logs, own_entries = self._numbered_logs(), self._entries_made()
        for (kind, path), fact in self._seen.items():
            if isinstance(fact, FolderFact) and (
                but := logs.get(path, set()) | own_entries.get(path, set())
            ):
                digest = states.hash_of_names(self._listings.get(path, ()), but)
                activity.inputs.append(replace(fact, digest=digest, but=tuple(sorted(but))))
            elif not _is_among(path, logs):
                activity.inputs += self._as_input(kind, path, fact, activity.written)
        for path, is_relative in self._left_changed():
            is_scratch = path.startswith("/dev/shm/") or self._is_hidden(path)
            if not (
                self._is_cached(path)
                or _is_among(path, logs)
                or (is_scratch and os.path.isdir(path))
            ):
                activity.outputs.append(OutputFact.at(path, self.homes, is_relative))
        self._seen, self._listings, self._stamps, self._written, self._made = {}, {}, {}, {}, set()
        return activity

    def _is_no_fact(self, access: Access, path: str, by: Actor) -> bool:
        if f"{path}/".startswith(self._ignored) or _NEVER.search(path):
            return True
        if is_system(path):
            return not (by is Actor.PROGRAM and access is Access.READ and _LIBRARY.match(path))
        if access in (Access.PROBE, Access.ENTER) or ".so" in path:
            is_above = any(
                prefix.startswith(f"{path.rstrip('/')}/") for prefix in (*_PREFIXES, PACKAGE)
            )
            return is_above or (path.startswith(_PREFIXES) and not self._holds_the_project(path))
        return False

    def _is_own_bytecode(self, path: str) -> bool:
        return not (path.startswith(self._ignored) or "/lib/python3" in path or libraries_of(path))

    def _holds_the_project(self, path: str) -> bool:
        """Return whether a path lies in a project which itself lies in Python's folder."""
        return any(path.startswith(own) and own.startswith(_PREFIXES) for own in self._projects)

    def _is_cached(self, path: str) -> bool:
        is_a_projects = any(
            path.startswith(p) and p.startswith(self._caches) for p in self._projects
        )
        return f"{path}/".startswith(self._caches) and not is_a_projects

    def _is_hidden(self, path: str) -> bool:
        """Return whether a path is where libraries keep their settings, such as `~/.config`."""
        return path.startswith(self._hidden) and not path.startswith(self._projects)

    def _note_installed(self, package: str, path: str, by: Actor) -> bool:
        if package.endswith("-info"):  # a search for plug-ins reads every library's metadata
            return False
        if by is not Actor.TASK:
            self.on_installed(package)
        elif not path.endswith((".pyc", ".py")):  # imports have facts of their own
            self.activity.installed.add(package)
        else:
            return False
        return True

    def _is_own_making(self, path: str, access: Access) -> bool:
        if access is Access.WRITE or not self._made:
            return False
        while len(path) > 1 and path not in self._made:
            path = path[: path.rindex("/")]
        return len(path) > 1 and access not in (Access.UPDATE, Access.APPEND)

    def _note_write(self, access: Access, path: str, is_relative: bool) -> None:
        if path in self._written:
            return
        if access is Access.WRITE and not (self._is_cached(path) or self._is_hidden(path)):
            self.before_writing(path)
        stamp = self._stamps.setdefault(path, states.stamp_of(path))
        if access is Access.UPDATE and stamp:
            if not self._is_cached(path):
                self._add(FileFact, path, is_relative)
        elif not os.path.isdir(path):
            self._made.add(path)
        self._written[path] = is_relative
        self._add_written(path)

    def _add_written(self, path: str) -> None:
        if self.journal and path not in self.activity.written:
            self.journal.add_written(path)
        self.activity.written.add(path)

    def _note_read(self, access: Access, path: str, is_relative: bool, by: Actor) -> None:
        if by is not Actor.TASK:
            self.activity.used_by.setdefault(by, set()).add(path)
        if access is Access.LIST:
            if (FolderFact, path) not in self._seen:
                with contextlib.suppress(OSError):
                    self._listings[path] = [entry.name for entry in states.entries(path)]
            names = self._listings.get(path)
            self._add(
                FolderFact,
                path,
                is_relative,
                None if names is None else states.hash_of_names(names),
            )
            if by is Actor.PROGRAM:  # a Python that does not report lists a folder to import
                self.activity.written.add(f"{path}/.")
        # Another Python that finds bytecode only asks for the date of the source.
        elif access is Access.READ or (by is not Actor.TASK and path.endswith(".py")):
            self._stamps.setdefault(path, states.stamp_of(path))
            if self._add(FileFact, path, is_relative).digest == FOLDER:
                self._note_links(path, is_relative)
        elif os.path.islink(path) or not self._is_a_given_folder(path):
            self._add(ProbeFact, path, is_relative)
            if access is Access.ENTER:
                self._note_links(path, is_relative)

    def _note_links(self, path: str, is_relative: bool) -> None:
        """Files in an open folder are reported by their real paths, which hides these links."""
        while len(path) > 1:
            if os.path.islink(path):
                self._add(ProbeFact, path, is_relative)
            path = os.path.dirname(path)

    def _is_a_given_folder(self, path: str) -> bool:
        """Return whether a path is above the project, or is a library's folder of settings."""
        is_above = any(
            f"{home}/".startswith(f"{path.rstrip('/')}/") for home in self.homes.values()
        )
        return is_above or (self._is_hidden(path) and os.path.isdir(path))

    def _add(
        self, kind: type[PathFact], path: str, is_relative: bool, digest: str | None = None
    ) -> PathFact:
        known = self._seen.get((kind, path))
        # An absolute name holds in fewer cases, so it is the one to keep.
        if known is None or (not is_relative and not known.anchors):
            known = kind.at(path, self.homes, is_relative, known.digest if known else digest)
            if self.attempt_on_a_node and is_installed_by_the_system(known):
                known = replace(known, attempt=self.attempt_on_a_node)
            self._seen[kind, path] = known
            if self.journal:
                self.journal.add(known)
        return known

    def _entries_made(self) -> dict[str, set[str]]:
        """Return, for each folder that the task listed, the folders that it then made there."""
        made: dict[str, set[str]] = {}
        for path in self._written:
            folder, name = os.path.split(path)
            if name not in self._listings.get(folder, [name]) and os.path.isdir(path):
                made.setdefault(folder, set()).add(name)
        return made

    def _numbered_logs(self) -> dict[str, set[str]]:
        """Return, by parent, the shapes of the folders that the task numbered by those it found.

        Such a folder, like `logs/version_3`, is a log. Its fellows count only if one was read in.
        """
        numbered = [path for path in self._written if "#" in next(_shapes_above(path))[1]]
        if not (numbered := [path for path in numbered if os.path.isdir(path)]):
            return {}
        read, probed = set[tuple[str, str]](), set[tuple[str, str]]()
        for (kind, path), fact in self._seen.items():
            if kind is FileFact and fact.digest not in (ABSENT, FOLDER):
                read.update(_shapes_above(path))
            elif kind is ProbeFact and path not in self._written:
                probed.add(next(_shapes_above(path)))
        logs: dict[str, set[str]] = {}
        for path in numbered:
            folder, shape = pair = next(_shapes_above(path))
            was_counted = (FolderFact, folder) in self._seen or pair in probed
            was_counted |= shape == "version_#"  # Lightning's first, for which it lists nothing
            is_new = os.path.basename(path) not in self._listings.get(folder, ())
            if was_counted and is_new and pair not in read:
                logs.setdefault(folder, set()).add(shape)
        return logs

    def _as_input(
        self, kind: type[PathFact], path: str, fact: PathFact, written: set[str]
    ) -> Iterator[PathFact]:
        is_link = fact.digest.startswith("a link")
        if path in written and not is_link and (kind is not FolderFact or fact.digest == ABSENT):
            if kind is FileFact and fact.digest not in (ABSENT, FOLDER):
                yield UpdatedFileFact(**vars(fact))
        elif kind is FileFact:
            yield fact
            before, now = self._stamps.get(path), states.stamp_of(path)
            if before and now and before[:3] != now[:3] and len(fact.digest) > len(FOLDER):
                yield FileFact(fact.name, CHANGED_AS_READ, path, fact.anchors)
        elif is_link or kind is not ProbeFact or (FileFact, path) not in self._seen:
            yield fact

    def _left_changed(self) -> Iterator[tuple[str, bool]]:
        for path, is_relative in self._written.items():
            if states.stamp_of(path) != self._stamps[path]:
                yield path, is_relative
            if path in self._made and os.path.isdir(path) and not os.path.islink(path):
                with contextlib.suppress(OSError):  # it was perhaps renamed into place, full
                    for folder, _, names in os.walk(path):
                        inner = (f"{folder}/{name}" for name in names)
                        yield from ((p, is_relative) for p in inner if p not in self._written)


def is_system(path: str) -> bool:
    """Return whether a path describes the machine, and not the job's data."""
    return f"{path}/".startswith(_SYSTEM) and not path.startswith(_USERS)


def is_installed_by_the_system(fact: PathFact) -> bool:
    """Return whether a fact is about a system's program or file, which may differ between nodes."""
    return fact.path.startswith(("/usr/", "/bin/", "/sbin/", "/lib", "/etc/")) and (
        fact.subject[1].startswith("..")
    )


def whole_path(folder: str, name: str) -> str:
    """Return the path that the kernel takes `name` to be. After a link, `..` is no step back."""
    path = os.path.join(folder, name)
    if ".." in path.split("/"):
        above, _, last = path.rpartition("/..")
        path = os.path.realpath(f"{above}/..") + last
    return os.path.normpath(path)


def _shapes_above(path: str) -> Iterator[tuple[str, str]]:
    """Yield each folder above a path, with the shape of the name that leads on from it."""
    while len(path) > 1:
        path, name = os.path.split(path)
        yield path, states.shape_of(name)
    yield "", ""


def _is_among(path: str, logs: dict[str, set[str]]) -> bool:
    return bool(logs) and any(shape in logs.get(own, ()) for own, shape in _shapes_above(path))


def _drop_if_stale(bytecode: str) -> None:
    """Delete bytecode that is older than its source. Python's own check misses a quick edit."""
    folder, name = bytecode.rsplit("/__pycache__/", 1)
    with contextlib.suppress(OSError):
        source = os.stat(f"{folder}/{name.partition('.')[0]}.py")
        if source.st_ctime_ns >= os.stat(bytecode).st_mtime_ns:
            os.unlink(bytecode)
