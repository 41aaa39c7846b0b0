"""Lists what code may have read where nothing could watch it. The lists err wide on purpose."""

import contextlib
import glob
import os
import re
from collections.abc import Iterable, Mapping

from . import file_states, sources
from .kinds import HOME, Fact, NearbyFact, PathFact, PatternFact, UnknownFact
from .path_regions import is_system

_MOST_PATHS = 20_000
_WORDS = re.compile(r"""[^\s'"=,;()<>|]+""")
_GAP = re.compile(r"\{[^}]*\}|%[-\d.]*[sdfg]")
_SUFFIX = re.compile(r"\.[A-Za-z]\w{0,9}$")


def under(folders: Iterable[str], homes: Mapping[str, str], attempt: str) -> list[Fact]:
    """Return a fact on every file and folder in some folders, following links.

    If there are too many, return one `UnknownFact` instead.
    """
    found: dict[str, None] = {}
    waiting, entered = list(folders), set[str]()
    while waiting:
        found[path := waiting.pop()] = None
        if len(found) > _MOST_PATHS:
            reason = f"there are over {_MOST_PATHS:,} files that it may have read unwatched"
            return [UnknownFact(reason, attempt)]
        if os.path.isdir(path) and (real := os.path.realpath(path)) not in entered:
            entered.add(real)
            with contextlib.suppress(OSError):
                waiting += [
                    entry.path for entry in file_states.entries(path) if not _is_tooling(entry)
                ]
    return [NearbyFact.at(path, homes, False) for path in found]


def named_in(texts: Iterable[str], homes: Mapping[str, str], attempt: str) -> list[Fact]:
    """Return facts on the paths that some texts name, alone or inside a command or a query."""
    words = {word for text in texts for word in (text, *_WORDS.findall(text))}
    paths, facts = set[str](), list[Fact]()
    folders = [folder for anchor, folder in homes.items() if anchor != HOME]
    for word in (_GAP.sub("*", word) for word in words if "://" not in word and "\0" not in word):
        word = os.path.expanduser(f"*{word}" if _SUFFIX.fullmatch(word) else word)
        is_like_a_path = bool(_SUFFIX.search(word)) or "/" in word.strip("/*")
        for path in {os.path.normpath(os.path.join(home, word)) for home in folders}:
            if is_system(path) or any(f"{h}/".startswith(f"{path}/") for h in homes.values()):
                continue
            if "*" in word and is_like_a_path:
                facts.append(PatternFact.at(path, homes, False))
                paths.update(glob.glob(path, recursive=True))
            elif (
                os.path.exists(path) and word.strip("/") and not os.path.isdir(f"{path}/.locks")
            ) or (is_like_a_path and os.path.isdir(os.path.dirname(path))):
                paths.add(path)
    return facts + under(paths, homes, attempt)


def _is_tooling(entry: os.DirEntry[str]) -> bool:
    is_venv = entry.is_dir() and os.path.exists(f"{entry.path}/pyvenv.cfg")
    return is_venv or entry.name in (".git", "node_modules", ".cache")


class NearbyFiles:
    """Every file that a job could have read unseen, where the kernel is not watching."""

    def __init__(self, homes: dict[str, str], attempt: str) -> None:
        self._homes, self._attempt = homes, attempt
        self._stamps: dict[Fact, file_states.Stamp | None] = {}
        self._strings: set[str] = set()
        self._folders: set[str] = set()

    def facts(self, written: set[str], strings: set[str]) -> list[Fact]:
        """Return facts on the project's folders, and on the paths that some texts name."""
        own = [source.file for source in sources.loaded.values() if not source.is_triptychs]
        folders = {os.path.dirname(file) for file in own}
        if own or strings:
            folders.add(self._homes[""])
        new = under(folders - self._folders, self._homes, self._attempt)
        new += named_in(strings - self._strings, self._homes, self._attempt)
        self._folders |= folders
        self._strings |= strings
        self._stamps |= {f: file_states.stamp_of(f.name) for f in new if f not in self._stamps}
        known = {*own, *written}
        return [fact for fact in self._stamps if fact.name not in known]

    def first_change(self, written: set[str]) -> str | None:
        """Return the name of a file that has changed since its fact was taken, or None.

        The files in `written` are left out.
        """
        for fact, stamp in self._stamps.items():
            is_a_file = isinstance(fact, PathFact) and not os.path.isdir(fact.path)
            if is_a_file and fact.name not in written and file_states.stamp_of(fact.name) != stamp:
                return fact.shown
        return None
