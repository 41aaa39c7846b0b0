"""The facts about code: the user's modules, imports, libraries and programs."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from . import file_states, libraries
from .file_states import ABSENT
from .kinds import Fact, GivenFact, PathFact, Present, path_from
from .module_origins import SITE, is_source, is_tracked
from .outline import ANY_NAME, MAIN, TOP, Outline
from .sources import Source

INSTALLED = "installed"
PYTHON = re.compile(r"python[\d.]*t?")
"""The name of an interpreter's file."""

_EXISTS = "exists"
_READS_HEADINGS = frozenset(("__doc__", "__annotations__", "getdoc", "get_type_hints"))


class CodeFact(Fact):
    """A fact whose change is an edit of code."""

    @property
    def is_code(self) -> bool:
        """True, since the user can vouch for an edit of code with `--keep`."""
        return True


@dataclass(frozen=True)
class ModuleFact(CodeFact):
    """A module whose file can be edited. `digest` is the file's SHA-256."""

    kind = "module"
    path: str = ""
    parts: tuple[tuple[str, str], ...] = ()
    """The hash of each part that ran, and a mark for each function that was only named. With none,
    every byte counts."""
    place: str = ""
    """Its path from the working folder, which finds it in a copy of the project."""
    is_triptychs: bool = False
    saved_as: str = ""
    """For a script and its modules: the path at which a copy of the project must hold it."""

    @classmethod
    def of(cls, source: Source, ran: Iterable[str], names: set[str], folder: str) -> "ModuleFact":
        """Take the fact for the parts that ran. `names` are those that all running code used."""
        parts = source.outline.parts
        digests = dict.fromkeys(_named(source.outline, names), _EXISTS)
        if not _READS_HEADINGS.isdisjoint(names) and not source.is_triptychs:
            ran = [*ran, *(name for name in parts if ANY_NAME in names or name in names)]
        digests |= {name: part.digest for name, part in parts.items() if part.is_class}
        digests |= {name: parts[name].digest for name in ran if name in parts}
        place = "" if source.is_triptychs else path_from(folder, source.file)
        own = tuple(sorted(digests.items()))
        about = place, source.is_triptychs, source.saved_as
        return cls(source.module, source.outline.sha256, source.file, own, *about)

    def state(self, now: Present) -> str:
        """Return the SHA-256 of the module's file as it is now, or `ABSENT` or `INSTALLED`."""
        file = self.file_now(now)
        return file if file in (ABSENT, INSTALLED) else now.outline_of(self.name, file).sha256

    def change(self, now: Present) -> str | None:
        """Return what has changed, in words, or None if the parts that count are the same."""
        change = super().change(now)
        if not (change and self.parts and (outline := self.outline_now(now))):
            return change
        for name, digest in sorted(self.parts, key=lambda pair: pair[0] == TOP):
            part = outline.parts.get(name)
            if not (part and digest in (_EXISTS, part.digest)):
                return f"{name} in {change}" if name else change
        return None

    def new_function(self, now: Present, names: set[str]) -> str | None:
        """Return, in words, a function that has been added and that `names` could find, or None."""
        outline = self.outline_now(now)
        if outline and outline.sha256 != self.digest:
            for name in sorted(set(_named(outline, names)) - dict(self.parts).keys()):
                return f"{name} in {self.shown} is new"
        return None

    def names_used(self, now: Present) -> set[str]:
        """Return the names that the parts which ran use."""
        parts = outline.parts if (outline := self.outline_now(now)) else {}
        ran = (name for name, digest in self.parts if digest != _EXISTS and name in parts)
        return set().union(*(parts[name].names for name in ran))

    def renewed(self, now: Present) -> "ModuleFact":
        """Return a fact on all its parts, as it is not known which the edited code would run."""
        parts = outline.parts.items() if (outline := self.outline_now(now)) else ()
        every = tuple(sorted((name, part.digest) for name, part in parts))
        return replace(self, digest=self.state(now), parts=every)

    def joined_with(self, other: "ModuleFact") -> "ModuleFact":
        """Return one fact that holds only while both do."""
        parts = dict(self.parts)
        for name, digest in other.parts:
            parts[name] = max(digest, parts.get(name, ""), key=len)  # a hash says more than a mark
        return replace(
            self, parts=tuple(sorted(parts.items())) if self.parts and other.parts else ()
        )

    def file_now(self, now: Present) -> str:
        """Return the file that the module's name leads to now, or `ABSENT` or `INSTALLED`."""
        if self.name != MAIN and (file := now.file_of(self.name)) is not None:
            return file if file and is_tracked(file) else INSTALLED
        # A job can add a folder to sys.path as it runs, and then only the old path leads there.
        moved = os.path.normpath(f"{now.folder_of('')}/{self.place}")
        return next(filter(os.path.isfile, (moved, self.path)), ABSENT)

    def outline_now(self, now: Present) -> Outline | None:
        """Return the outline of the module's file as it is now, or None if absent or installed."""
        file = self.file_now(now)
        return None if file in (ABSENT, INSTALLED) else now.outline_of(self.name, file)

    @property
    def shown(self) -> str:
        """The module's path for messages, such as `models/fit.py`, or its name if it has none."""
        if not self.path:
            return self.name
        return self.saved_as or self.path_by_name

    @property
    def path_by_name(self) -> str:
        """The module's path from the folder that it was imported from."""
        depth = self.name.count(".") + 1 + os.path.basename(self.path).startswith("__init__.")
        return "/".join(self.path.split("/")[-depth:])


class TypedFact(GivenFact, CodeFact):
    """A function that ran, and that was typed in a notebook or a script."""

    kind = "typed"


@dataclass(frozen=True)
class ImportFact(CodeFact):
    """The imports that led to Python's own modules or to libraries, and those that failed."""

    kind = "imports"
    found: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Iterable[str], missing: Iterable[str]) -> "ImportFact":
        """Take the fact for some modules' names."""
        return cls("imports", "", tuple(sorted(found)), tuple(sorted(missing)))

    def change(self, now: Present) -> str | None:
        """Return, in words, a module that a user's file hides or that has appeared, or None."""
        for name in self.found:
            if (file := now.file_of(name)) and is_source(file):
                return f"{os.path.relpath(file)} now takes the place of the module {name}"
        for name in self.missing:
            if (file := now.file_of(name)) and not _is_vendored(name, file):
                return f"the module {name} is new"
        return None

    def renewed(self, now: Present) -> Fact:
        """Return the fact without the modules that have since been hidden or have appeared."""
        found = (name for name in self.found if not is_source(now.file_of(name) or "<"))
        return self.of(found, (name for name in self.missing if not now.file_of(name)))


@dataclass(frozen=True)
class SearchFact(PathFact, CodeFact):
    """A folder in which another Python looked for modules, or that a task put on `sys.path`."""

    kind = "search"
    modules: tuple[str, ...] = ()

    @classmethod
    def of(cls, folder: str, modules: Iterable[str], homes: Mapping[str, str]) -> "SearchFact":
        """Take the fact for the modules that were sought in a folder."""
        fact = replace(cls.at(folder, homes, False, ABSENT), modules=tuple(sorted(modules)))
        return replace(fact, digest=fact.look_at(folder))

    def look_at(self, place: str) -> str:
        """Return the names of the sought modules that a folder holds, or `ABSENT` if none."""
        return file_states.modules_among(place, self.modules)

    def change(self, now: Present) -> str | None:
        """Return, in words, a module that has appeared in the folder or gone from it, or None."""
        if (state := self.state(now)) == self.digest:
            return None
        name = min((set(state.split()) ^ set(self.digest.split())) - {ABSENT}, default="")
        return f"the module {name} is {'new' if name in state.split() else 'gone'}"


@dataclass(frozen=True)
class LibraryFact(CodeFact):
    """An installed library. `digest` is its version."""

    kind = "library"
    site: str = ""
    """The folder that it is installed in, unless the tasks' own Python finds it."""
    program: str = ""
    """A program on PATH, from whose installation `site` is named."""

    @classmethod
    def of(cls, name: str) -> "LibraryFact":
        """Take the fact for a library of this Python."""
        return cls(name, libraries.running_state(name) or ABSENT)

    def state(self, now: Present) -> str:
        """Return the library's installed version with a mark for any edits, or `ABSENT`."""
        home = now.folder_of(f"${self.program}") if self.program else ""
        return (
            libraries.state_of(self.name, self.site and os.path.join(home or "", self.site))
            or ABSENT
        )

    def change(self, now: Present) -> str | None:
        """Return what has changed, in words that give both versions, or None if the fact holds."""
        change = super().change(now)
        if change and change.endswith(" changed"):
            return f"{change} from {self.digest} to {self.state(now)}"
        return change

    @property
    def subject(self) -> tuple[str, str]:
        """The kind, name and folder, so that two installs of one library are told apart."""
        return self.kind, self.name + self.site


@dataclass(frozen=True)
class ProgramFact(CodeFact):
    """A program that was found on PATH."""

    kind = "program"
    attempt: str = ""
    """Set for a cluster node's system program, which the driver's machine need not share."""

    @staticmethod
    def state_at(path: str | None) -> str:
        """Return a program's state. A Python is known by its version, wherever it lies."""
        name = os.path.basename(os.path.realpath(path or ""))
        if path and PYTHON.fullmatch(name) and "." in name:
            return name
        return file_states.content(path) if path else ABSENT

    def state(self, now: Present) -> str:
        """Return the state of the program that PATH leads to now.

        A node's system program is taken to be unchanged while its run is being resumed.
        """
        if self.attempt and self.attempt == now.attempt:
            return self.digest
        return self.state_at(which(self.name, now.environment))

    @property
    def shown(self) -> str:
        """The program's name in messages, such as `the program gcc`."""
        return f"the program {self.name}"


def which(name: str, environment: Mapping[str, str]) -> str | None:
    """Return the program of this name on an environment's PATH."""
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    paths = (os.path.abspath(os.path.join(folder, name)) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def _named(outline: Outline, names: set[str]) -> list[str]:
    """Return the functions whose mere presence matters to code that uses some names."""
    free = (name for name, part in outline.parts.items() if part.is_free)
    return [name for name in free if ANY_NAME in names or name in names]


def _is_vendored(name: str, file: str) -> bool:
    """Return whether a module is a copy inside a library, like those that Ray puts on the path."""
    site = SITE.match(file)
    return bool(site and site[2].partition(".")[0] != name.partition(".")[0])
