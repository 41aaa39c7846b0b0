"""Facts: each says how one thing stood when a result was computed from it.

A result is reused only while its facts hold. This is the "verifying traces" of Mokhov, Mitchell
and Peyton Jones, *Build Systems à la Carte* (2018). The facts about code are in `code.py`.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Protocol, TypeVar

from . import file_states, variables
from .file_states import ABSENT
from .outline import Outline

SETUP = "TRIPTYCH_SETUP"
"""In an environment: a hash of the shell lines that run before tasks, and may set any variable."""
HOME = "~"
"""As an anchor: the user's home folder."""
CONTAINER = "container-"
"""How the tag of a Python begins that may have files of its own."""
SCRIPT = re.compile(r".+\.(py|sh|bash|[rR]|jl|m|js|mjs|ts|rb|pl|lua|jar|awk|wls|sas|do)")

_KINDS: dict[str, type["Fact"]] = {}
_Path = TypeVar("_Path", bound="PathFact")


class Present(Protocol):
    """How things stand now, as far as a fact cannot look for itself."""

    salt: str
    attempt: str
    environment: Mapping[str, str]
    given: Mapping[str, str]

    def folder_of(self, anchor: str) -> str | None:
        """Return the folder of a module, of `$program`, of `~`, or with no name the working one."""

    def file_of(self, module: str) -> str | None:
        """Return the file that importing a module would load: "" if it has none, None if absent."""

    def outline_of(self, module: str, file: str) -> Outline:
        """Return the outline of a module's file."""

    def ignores(self, fact: "Fact") -> bool:
        """Return whether the user has said that a fact does not matter."""


@dataclass(frozen=True)
class Fact:
    """A record of how one thing stood when a result was computed from it.

    A subclass with a `kind` of its own can be read back from JSON.
    """

    kind: ClassVar[str]
    name: str
    digest: str
    python: str = field(default="", kw_only=True)
    """The tag of the Python that took it and must check it, unless that is the driver's."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def state(self, now: Present) -> str:
        """Return what `digest` would be if the fact were taken now."""
        raise NotImplementedError

    def change(self, now: Present) -> str | None:
        """Return what has changed, in words, or None if the fact holds."""
        if (state := self.state(now)) == self.digest:
            return None
        if ABSENT in (state, self.digest):
            return f"{self.shown} is {'gone' if state == ABSENT else 'new'}"
        return f"{self.shown} changed"

    def renewed(self, now: Present) -> "Fact":
        """Return the same fact as it stands now."""
        return replace(self, digest=self.state(now))

    @property
    def is_code(self) -> bool:
        """Whether the fact is about code, so that the user can vouch for a change with `--keep`."""
        return False

    @property
    def is_contained(self) -> bool:
        """Whether it was taken in a container, where a path may lead elsewhere."""
        return self.python.startswith(CONTAINER)

    @property
    def shown(self) -> str:
        """The name by which messages call the thing."""
        return self.name

    @property
    def subject(self) -> tuple[str, str]:
        """A key that is the same for two facts about one thing, even from different nodes."""
        return self.kind, self.name

    def as_json(self) -> dict[str, Any]:
        """Return its entry in a manifest."""
        own = {name: value for name, value in vars(self).items() if value}
        return {"kind": self.kind, **own, "shown": self.shown}

    @staticmethod
    def from_json(entry: dict[str, Any]) -> "Fact":
        """Return the fact that an entry in a manifest stands for."""
        kind = _KINDS[entry["kind"]]
        given = {f.name: _frozen(entry[f.name]) for f in fields(kind) if f.name in entry}
        return kind(**{"digest": "", **given})


@dataclass(frozen=True)
class PathFact(Fact):
    """A fact about a file or folder.

    Its name is relative if the job named it from the working folder.
    """

    path: str = ""
    """Where it was."""
    anchors: tuple[tuple[str, str], ...] = ()
    """Its path from the job's module and from the working folder (""), or from the home folder.
    In a copy of the project, that is where the same code would look."""
    attempt: str = ""
    """Set for a cluster node's system file, which the driver's machine need not share."""
    state_at: ClassVar[Callable[[str], str]]

    @classmethod
    def at(
        cls: type[_Path],
        path: str,
        homes: Mapping[str, str],
        is_relative: bool,
        digest: str | None = None,
    ) -> _Path:
        """Take the fact about an absolute path. `homes` has the folder of each anchor."""
        digest = digest or cls.state_at(path)
        if is_relative:
            return cls(path_from(homes[""], path), digest, path)
        anchors = {name: path_from(home, path) for name, home in homes.items()}
        outside = {name for name, relative in anchors.items() if relative.startswith("..")}
        if HOME in outside or anchors.keys() - outside - {HOME}:
            anchors.pop(HOME, None)
        return cls(path, digest, path, tuple(anchors.items()))

    def look_at(self, place: str) -> str:
        """Return the state of whatever is at a place."""
        return type(self).state_at(place)

    def state(self, now: Present) -> str:
        """Return the first state that differs at a place where the code might look, or `digest`.

        A node's system file is taken to be unchanged while its run is being resumed.
        """
        if self.attempt and self.attempt == now.attempt:
            return self.digest
        for place, is_needed in self.places(now):
            state = self.look_at(place)
            if state != self.digest and (is_needed or state != ABSENT):
                return state
        return self.digest

    def places(self, now: Present) -> Iterator[tuple[str, bool]]:
        """Yield where the code might look for it now, and whether it must be there."""
        has_moved = False
        for anchor, relative in self.anchors:
            home = now.folder_of(anchor)
            if home and (place := os.path.normpath(f"{home}/{relative}")) != self.name:
                is_inside = os.path.lexists(place) if anchor == HOME else relative[:2] != ".."
                has_moved |= is_inside
                yield place, is_inside
        yield os.path.join(now.folder_of("") or "", self.name), not has_moved

    @property
    def shown(self) -> str:
        """The path in messages, which is relative if it lies in the working folder."""
        return self.name.removeprefix(f"{os.getcwd()}/")

    @property
    def subject(self) -> tuple[str, str]:
        """The kind and the path from the working folder, which is the same on every node."""
        return self.kind, dict(self.anchors).get("", self.name)


class FileFact(PathFact):
    """A file that was read or run."""

    kind = "file"
    state_at = file_states.content

    @property
    def is_code(self) -> bool:
        """Whether the file is a script or a program, so that `--keep` can vouch for an edit."""
        return bool(SCRIPT.fullmatch(self.name)) or file_states.is_program(self.path)


class UpdatedFileFact(FileFact):
    """A file that was read by a task which also opened it for writing."""


class CachedFileFact(PathFact):
    """A file that was read in the user's cache folder. It may go, but not hold something else."""

    kind = "cached"
    state_at = file_states.content

    def places(self, now: Present) -> Iterator[tuple[str, bool]]:
        """Yield where the code might look for the file now. It need not be at any of them."""
        return ((place, False) for place, _ in super().places(now))


@dataclass(frozen=True)
class FolderFact(PathFact):
    """A folder that was listed."""

    kind = "folder"
    state_at = file_states.listing
    but: tuple[str, ...] = ()
    """The folders that the task then made in it, with `#` for a number that it counted to."""

    def look_at(self, place: str) -> str:
        """Return a hash of the names in a folder, leaving out those that match `but`."""
        return file_states.listing(place, self.but)


class ProbeFact(PathFact):
    """A path that was only asked about, or a link that was followed."""

    kind = "probe"
    state_at = file_states.metadata

    def look_at(self, place: str) -> str:
        """Return a path's metadata, with its time and permissions only if the fact has them."""
        state = file_states.metadata(place)
        return (
            state if self.digest != file_states.undated(self.digest) else file_states.undated(state)
        )


class OutputFact(PathFact):
    """A file as a task left it."""

    kind = "output"
    state_at = file_states.content


class NearbyFact(PathFact):
    """A file or folder that may have been read where nothing could watch."""

    kind = "nearby"
    state_at = file_states.sketch


class PatternFact(PathFact):
    """The names that match a pattern such as `data/*.csv`."""

    kind = "pattern"
    state_at = file_states.matches


@dataclass(frozen=True)
class VariableFact(Fact):
    """An environment variable. Only a salted hash of its value is kept, as it may be a secret."""

    kind = "variable"
    home: str = ""
    """The working folder, if the value names it. In a copy of the project it may name the copy."""

    @classmethod
    def of(
        cls, name: str, environment: Mapping[str, str], salt: str, home: str = ""
    ) -> "VariableFact":
        """Take the fact about one variable."""
        value = environment.get(name)
        home = home if value and variables.names_the_folder(value, home) else ""
        if setup := environment.get(SETUP):
            value = f"{value} after {setup}"
        return cls(name, ABSENT if value is None else variables.hashed(name, value, salt), home)

    def state(self, now: Present) -> str:
        """Return the salted hash of the variable's value as it is now, or `ABSENT`."""
        environment = variables.moved(now.environment, now.folder_of("") or "", self.home)
        return self.of(self.name, environment, now.salt).digest

    @property
    def shown(self) -> str:
        """The variable's name in messages, as `$NAME`."""
        return f"${self.name}"


@dataclass(frozen=True)
class EnvironmentFact(Fact):
    """The environment, as it reached code whose look-ups cannot be seen, such as machine code.

    A variable that differs now counts only if its name is in one of that code's files.
    """

    kind = "environment"
    readers: tuple[str, ...] = ()
    home: str = ""
    """The working folder, if a value names it."""

    @classmethod
    def of(
        cls, readers: Iterable[str], environment: Mapping[str, str], salt: str, home: str
    ) -> Fact:
        """Take the fact for some files of code."""
        own = tuple(sorted(set(map(variables.as_reader, readers))))
        values = (value for name, value in environment.items() if variables.can_matter(name))
        home = home if any(variables.names_the_folder(value, home) for value in values) else ""
        return cls("the environment", variables.hashes_of(environment, salt), own, home)

    def state(self, now: Present) -> str:
        """Return `NAME=HASH` for each variable that can matter, as the environment is now."""
        environment = variables.moved(now.environment, now.folder_of("") or "", self.home)
        return variables.hashes_of(environment, now.salt)

    def change(self, now: Present) -> str | None:
        """Return, in words, a changed variable that one of the readers names, or None."""
        differing = set(self.digest.split()) ^ set(self.state(now).split())
        for name in sorted({entry.partition("=")[0] for entry in differing}):
            if not now.ignores(VariableFact(name, "")) and any(
                variables.is_mentioned(name, reader) for reader in self.readers
            ):
                return f"${name} changed"
        return None


class GivenFact(Fact):
    """Something that the run gave its tasks, such as a GPU."""

    kind = "given"

    def state(self, now: Present) -> str:
        """Return what the present run gives its tasks under this name, or `ABSENT`."""
        return now.given.get(self.name, ABSENT)


class UnknownFact(Fact):
    """Something that cannot be checked later. It holds only while its run is being resumed."""

    kind = "unknown"

    def state(self, now: Present) -> str:
        """Return the present attempt, which equals `digest` only while the same run is resumed."""
        return now.attempt

    def change(self, now: Present) -> str | None:
        """Return why the fact cannot be checked, or None while its run is being resumed."""
        return None if self.digest == now.attempt else self.shown


class ServerFact(UnknownFact):
    """A connection to a server, which may answer differently next time."""

    kind = "server"

    @property
    def shown(self) -> str:
        """The reason that messages give for running again, which names the server."""
        return f"it connected to {self.name}"


class KeptFact(Fact):
    """An edit that the user vouched for with `--keep`. This fact always holds."""

    kind = "kept"

    def state(self, now: Present) -> str:
        """Return the fact's own digest, so that it never counts as changed."""
        return self.digest


def path_from(home: str, path: str) -> str:
    """Return the relative path from a folder to an absolute path."""
    return path[len(home) + 1 :] if path.startswith(f"{home}/") else os.path.relpath(path, home)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
