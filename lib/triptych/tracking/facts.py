"""Facts: each says how one thing stood when a result was computed from it.

A result is reused only while its facts hold. This is the "verifying traces" of Mokhov, Mitchell
and Peyton Jones, *Build Systems à la Carte* (2018).
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Protocol, Self

from . import libraries, states
from .outline import Outline
from .places import find_module, is_tracked
from .states import ABSENT

INSTALLED = "installed"
EVERY_VARIABLE = "*"
"""As a variable's name: which variables exist."""
SETUP = "TRIPTYCH_SETUP"
"""In an environment: a hash of the shell lines that run before tasks, and may set any variable."""


class Present(Protocol):
    """How things stand now, as far as a fact cannot look for itself."""

    salt: str
    attempt: str
    environment: Mapping[str, str]

    def folder_of(self, module: str) -> str | None:
        """Where a module's file is. The empty name stands for the working folder."""

    def outline_of(self, module: str, file: str) -> Outline: ...


@dataclass(frozen=True)
class Fact:
    kind: ClassVar[str]
    name: str
    digest: str

    def state(self, now: Present) -> str:
        """What `digest` would be if the fact were taken now."""
        raise NotImplementedError

    def change(self, now: Present) -> str | None:
        """What has changed, in words; None if the fact holds."""
        if (state := self.state(now)) == self.digest:
            return None
        if ABSENT in (state, self.digest):
            return f"{self.shown} is {'gone' if state == ABSENT else 'new'}"
        return f"{self.shown} changed"

    @property
    def shown(self) -> str:
        return self.name

    @property
    def subject(self) -> tuple[str, str]:
        """The same for two facts about one thing, even if different nodes took them."""
        return self.kind, self.name

    def as_json(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if value}
        return {"kind": self.kind, **own, "shown": self.shown}

    @staticmethod
    def from_json(entry: dict[str, Any]) -> "Fact":
        kind = _KINDS[entry["kind"]]
        given = {each.name: entry[each.name] for each in fields(kind) if each.name in entry}
        pairs: dict[str, Any] = {
            k: tuple(map(tuple, v)) for k, v in given.items() if isinstance(v, list)
        }
        return kind(**given | pairs)


@dataclass(frozen=True)
class PathFact(Fact):
    """About a file or folder. Its name is relative if the job named it from the working folder."""

    path: str = ""
    """Where it was."""
    anchors: tuple[tuple[str, str], ...] = ()
    """Its path from the job's module and from the working folder (""). In a copy of the project,
    that is where the same code would look."""

    state_at: ClassVar[Callable[[str], str]]

    @classmethod
    def at(
        cls, path: str, homes: Mapping[str, str], is_relative: bool, digest: str | None = None
    ) -> Self:
        """`path` is absolute, and `homes` has the folder of each anchor."""
        digest = digest or cls.state_at(path)
        if is_relative:
            return cls(_path_from(homes[""], path), digest, path)
        anchors = tuple((name, _path_from(home, path)) for name, home in homes.items())
        return cls(path, digest, path, anchors)

    def state(self, now: Present) -> str:
        for place, is_needed in self.places(now):
            state = type(self).state_at(place)
            if state != self.digest and (is_needed or state != ABSENT):
                return state
        return self.digest

    def places(self, now: Present) -> Iterator[tuple[str, bool]]:
        """Where the code might look for it now, and whether it must be there."""
        has_moved = False
        for module, relative in self.anchors:
            home = now.folder_of(module)
            if home and (place := os.path.normpath(f"{home}/{relative}")) != self.name:
                is_inside = not relative.startswith("..")
                has_moved |= is_inside
                yield place, is_inside
        yield self.name, not has_moved

    @property
    def shown(self) -> str:
        return self.name.removeprefix(f"{os.getcwd()}/")

    @property
    def subject(self) -> tuple[str, str]:
        return self.kind, dict(self.anchors).get("", self.name)


class FileFact(PathFact):
    """A file that was read or run."""

    kind = "file"
    state_at = states.content


class UpdatedFileFact(FileFact):
    """A file that was read by a task which also opened it for writing."""


class FolderFact(PathFact):
    """A folder that was listed."""

    kind = "folder"
    state_at = states.listing


class ProbeFact(PathFact):
    """A path that was only asked about, or a link that was followed."""

    kind = "probe"
    state_at = states.metadata


class OutputFact(PathFact):
    """A file as a task left it."""

    kind = "output"
    state_at = states.content


class NearbyFact(PathFact):
    """A file or folder that may have been read where nothing could watch."""

    kind = "nearby"
    state_at = states.sketch


class PatternFact(PathFact):
    """The names that match a pattern such as `data/*.csv`."""

    kind = "pattern"
    state_at = states.matches


@dataclass(frozen=True)
class ModuleFact(Fact):
    """A module whose file can be edited. `digest` is the file's SHA-256."""

    kind = "module"
    path: str = ""
    parts: tuple[tuple[str, str], ...] = ()
    """The hash of each part that counts, from `Outline.parts`. With none, every byte counts."""

    def state(self, now: Present) -> str:
        file = self.file_now()
        return file if file in (ABSENT, INSTALLED) else now.outline_of(self.name, file).sha256

    def change(self, now: Present) -> str | None:
        if (change := super().change(now)) and self.parts and change.endswith(" changed"):
            if (file := self.file_now()) == INSTALLED:
                return change
            part = now.outline_of(self.name, file).first_difference(dict(self.parts))
            return None if part is None else f"{part} in {change}" if part else change
        return change

    def joined_with(self, other: "ModuleFact") -> "ModuleFact":
        """One fact that holds only while both do."""
        parts = dict(self.parts)
        for name, digest in other.parts:
            parts[name] = max(digest, parts.get(name, ""), key=len)  # a hash says more than a word
        both = tuple(sorted(parts.items())) if self.parts and other.parts else ()
        return ModuleFact(self.name, self.digest, self.path, both)

    def file_now(self) -> str:
        # A job can add a folder to sys.path as it runs, and then only the old path leads there.
        if (spec := find_module(self.name)) is None:
            return self.path if os.path.isfile(self.path) else ABSENT
        return spec.origin if spec.origin and is_tracked(spec.origin) else INSTALLED

    @property
    def shown(self) -> str:
        if not self.path:
            return self.name
        depth = self.name.count(".") + 1 + os.path.basename(self.path).startswith("__init__.")
        return "/".join(self.path.split("/")[-depth:])


class LibraryFact(Fact):
    """An installed library. `digest` is its version."""

    kind = "library"

    @classmethod
    def of(cls, name: str) -> Self:
        return cls(name, libraries.running_version(name) or ABSENT)

    def state(self, now: Present) -> str:
        return libraries.version_of(self.name) or ABSENT

    def change(self, now: Present) -> str | None:
        change = super().change(now)
        if change and change.endswith(" changed"):
            return f"{change} from {self.digest} to {self.state(now)}"
        return change


class VariableFact(Fact):
    """An environment variable. Only a salted hash of its value is kept, as it may be a secret."""

    kind = "variable"

    @classmethod
    def of(cls, name: str, environment: Mapping[str, str], salt: str) -> Self:
        names = sorted(each for each in environment if not is_incidental(each))
        value = "=".join(names) if name == EVERY_VARIABLE else environment.get(name)
        if setup := environment.get(SETUP):
            value = f"{value} after {setup}"
        if value is None:
            return cls(name, ABSENT)
        return cls(name, hashlib.sha256(os.fsencode(f"{salt}{name}={value}")).hexdigest()[:20])

    def state(self, now: Present) -> str:
        return self.of(self.name, now.environment, now.salt).digest

    @property
    def shown(self) -> str:
        return "the environment" if self.name == EVERY_VARIABLE else f"${self.name}"


class UnknownFact(Fact):
    """Something that cannot be checked later. It holds only while its run is being resumed."""

    kind = "unknown"

    def state(self, now: Present) -> str:
        return now.attempt

    def change(self, now: Present) -> str | None:
        return None if self.digest == now.attempt else self.shown


class ServerFact(UnknownFact):
    """A connection to a server, which may answer differently next time."""

    kind = "server"

    @property
    def shown(self) -> str:
        return f"it connected to {self.name}"


_KINDS: dict[str, type[Fact]] = {
    each.kind: each
    for each in (
        *(FileFact, FolderFact, ProbeFact, OutputFact, NearbyFact, PatternFact),
        *(ModuleFact, LibraryFact, VariableFact, UnknownFact, ServerFact),
    )
}
_INCIDENTAL = (
    *("_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "STY", "TMUX", "TERM"),
    *("SSH_", "XDG_SESSION", "DBUS_", "ITERM_", "VSCODE_", "JPY_", "SLURM_", "RAY_", "TRIPTYCH_"),
)


def is_incidental(variable: str) -> bool:
    """Whether it differs from one terminal or batch job to the next, by nobody's choice."""
    return variable.startswith(_INCIDENTAL)


def _path_from(home: str, path: str) -> str:
    return path[len(home) + 1 :] if path.startswith(f"{home}/") else os.path.relpath(path, home)
