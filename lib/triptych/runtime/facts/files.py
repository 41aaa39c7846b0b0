"""Turns the files that a task touches into facts.

It is told of each access just before it happens, by the kernel or by Python's audit hook, so it
sees a file as it was before the read or the write.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ..task_logs import LOG_NAME, logs_among
from . import file_states
from .accesses import Access, Activity, Actor
from .file_states import ABSENT, FOLDER, Stamp
from .journal import Journal
from .kinds import (
    CachedFileFact,
    Fact,
    FileFact,
    FolderFact,
    OutputFact,
    PathFact,
    ProbeFact,
    UpdatedFileFact,
)
from .module_origins import SITE, libraries_of
from .numbered_folders import is_among, numbered_logs
from .path_regions import Regions, is_installed_by_the_system, is_system

_GPU = re.compile(r"^/dev/(nvidia|kfd)|/lib(cuda|amdhip64)\.so")
CHANGED_AS_READ = "changed as it was read"


class FileLog:
    """The files that one task has touched so far."""

    def __init__(self, homes: Mapping[str, str], attempt_on_a_node: str = "") -> None:
        """Start an empty log.

        `homes` has the working folder under "", and the job's folder under its module's name.
        """
        self.homes, self.attempt_on_a_node = dict(homes), attempt_on_a_node
        self.activity = Activity()
        self.own_folders: tuple[str, ...] = ()
        """The running task's folders. What they hold is a result, and no fact."""
        self.journal: Journal | None = None
        self.before_writing: Callable[[str], None] = lambda path: None
        self.on_installed: Callable[[str], None] = lambda path: None
        """Called when another process reads a file of an installed library."""
        self.on_metric_log: Callable[[str], None] = lambda path: None
        self.has_made_links = False
        self._regions = Regions(self.homes)
        self._seen: dict[tuple[type[PathFact], str], PathFact] = {}
        self._listings: dict[str, list[str]] = {}
        self._stamps: dict[str, Stamp | None] = {}
        """The stamps of files before they were first read or written."""
        self._written: dict[str, bool] = {}
        """The paths written, and whether each was named from the working folder."""
        self._made: set[str] = set()

    def note(self, access: Access, path: str, is_relative: bool, by: Actor = Actor.TASK) -> bool:
        """Record an access to an absolute path, and return whether `take` has more to tell."""
        if access is Access.READ and ".so" in path and not is_system(path) and os.path.isfile(path):
            self.activity.machine_code.add(path)
        if site := SITE.match(path):
            return access is Access.READ and self._note_installed(site[0], path, by)
        if access in (Access.WRITE, Access.APPEND) and LOG_NAME.search(path):
            self.on_metric_log(path)
        if _GPU.search(path):
            self.activity.sought_a_gpu = True
            return True
        if (
            access is Access.READ
            and "/__pycache__/" in path
            and self._regions.is_own_bytecode(path)
        ):
            _drop_if_stale(path)
        if self._regions.is_no_fact(access, path, by):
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
        elif self._regions.is_cached(path):
            if access is Access.READ and os.path.isfile(path):
                self._add(CachedFileFact, path, is_relative)
        else:
            self._note_read(access, path, is_relative, by)
        return True

    def add(self, fact: Fact) -> None:
        """Record a fact that is about no file."""
        if self.journal and fact not in self.activity.others:
            self.journal.add(fact)
        self.activity.others.add(fact)

    def follow(self, folder: str | None) -> None:
        """Make a folder the task's own, and copy further facts to its journal. None ends both."""
        if self.journal:
            self.journal.close()
        self.journal = Journal(folder) if folder else None
        self.own_folders = (folder,) if folder else ()

    def adopt(self, folder: str) -> None:
        """Treat a further folder as the task's own."""
        self.own_folders += (folder,)

    def metric_logs(self) -> list[str]:
        """Return the logs of metrics that the task has written, or that its folders hold."""
        return logs_among(self.activity.written, self.own_folders)

    def take(self) -> Activity:
        """Return the task's activity since the last call, and start afresh."""
        activity, self.activity = self.activity, Activity()
        logs = numbered_logs(self._written, self._seen, self._listings)
        own_entries = self._entries_made()
        for (kind, path), fact in self._seen.items():
            if isinstance(fact, FolderFact) and (
                but := logs.get(path, set()) | own_entries.get(path, set())
            ):
                digest = file_states.hash_of_names(self._listings.get(path, ()), but)
                activity.inputs.append(replace(fact, digest=digest, but=tuple(sorted(but))))
            elif not is_among(path, logs):
                activity.inputs += self._as_input(kind, path, fact, activity.written)
        for path, is_relative in self._left_changed():
            is_scratch = path.startswith("/dev/shm/") or self._regions.is_hidden(path)
            if not (
                self._regions.is_cached(path)
                or is_among(path, logs)
                or (is_scratch and os.path.isdir(path))
            ):
                activity.outputs.append(OutputFact.at(path, self.homes, is_relative))
        self._seen, self._listings, self._stamps, self._written, self._made = {}, {}, {}, {}, set()
        return activity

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
        if access is Access.WRITE and not (
            self._regions.is_cached(path) or self._regions.is_hidden(path)
        ):
            self.before_writing(path)
        stamp = self._stamps.setdefault(path, file_states.stamp_of(path))
        if access is Access.UPDATE and stamp:
            if not self._regions.is_cached(path):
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
                    self._listings[path] = [entry.name for entry in file_states.entries(path)]
            names = self._listings.get(path)
            self._add(
                FolderFact,
                path,
                is_relative,
                None if names is None else file_states.hash_of_names(names),
            )
            if by is Actor.PROGRAM:  # a Python that does not report lists a folder to import
                self.activity.written.add(f"{path}/.")
        # Another Python that finds bytecode only asks for the date of the source.
        elif access is Access.READ or (by is not Actor.TASK and path.endswith(".py")):
            self._stamps.setdefault(path, file_states.stamp_of(path))
            if self._add(FileFact, path, is_relative).digest == FOLDER:
                self._note_links(path, is_relative)
        elif os.path.islink(path) or not self._regions.is_a_given_folder(path):
            self._add(ProbeFact, path, is_relative)
            if access is Access.ENTER:
                self._note_links(path, is_relative)

    def _note_links(self, path: str, is_relative: bool) -> None:
        """Add a fact on each link along a folder's path.

        Files in an open folder are reported by their real paths, which hides these links.
        """
        while len(path) > 1:
            if os.path.islink(path):
                self._add(ProbeFact, path, is_relative)
            path = os.path.dirname(path)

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

    def _as_input(
        self, kind: type[PathFact], path: str, fact: PathFact, written: set[str]
    ) -> Iterator[PathFact]:
        is_link = fact.digest.startswith("a link")
        if path in written and not is_link and (kind is not FolderFact or fact.digest == ABSENT):
            if kind is FileFact and fact.digest not in (ABSENT, FOLDER):
                yield UpdatedFileFact(**vars(fact))
        elif kind is FileFact:
            yield fact
            before, now = self._stamps.get(path), file_states.stamp_of(path)
            if before and now and before[:3] != now[:3] and len(fact.digest) > len(FOLDER):
                yield FileFact(fact.name, CHANGED_AS_READ, path, fact.anchors)
        elif is_link or kind is not ProbeFact or (FileFact, path) not in self._seen:
            yield fact

    def _left_changed(self) -> Iterator[tuple[str, bool]]:
        for path, is_relative in self._written.items():
            if file_states.stamp_of(path) != self._stamps[path]:
                yield path, is_relative
            if path in self._made and os.path.isdir(path) and not os.path.islink(path):
                with contextlib.suppress(OSError):  # it was perhaps renamed into place, full
                    for folder, _, names in os.walk(path):
                        inner = (f"{folder}/{name}" for name in names)
                        yield from ((p, is_relative) for p in inner if p not in self._written)


def _drop_if_stale(bytecode: str) -> None:
    """Delete bytecode that is older than its source. Python's own check misses a quick edit."""
    folder, name = bytecode.rsplit("/__pycache__/", 1)
    with contextlib.suppress(OSError):
        source = os.stat(f"{folder}/{name.partition('.')[0]}.py")
        if source.st_ctime_ns >= os.stat(bytecode).st_mtime_ns:
            os.unlink(bytecode)
