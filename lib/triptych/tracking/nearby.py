"""What code may have read where nothing could watch it. These lists err wide on purpose."""

import contextlib
import functools
import glob
import os
import re
from collections.abc import Iterable, Mapping

from . import states
from .facts import Fact, NearbyFact, PatternFact, UnknownFact
from .files import is_system

_MOST_PATHS = 20_000
_WORDS = re.compile(r"""[^\s'"=,;()<>|]+""")
_GAP = re.compile(r"\{[^}]*\}|%[-\d.]*[sdfg]")
_SUFFIX = re.compile(r"\.[A-Za-z]\w{0,9}$")
_VARIABLE = re.compile(
    rb"\$\{?([A-Za-z_]\w*)|(?i:env\w*)\W{1,8}(?:get\W+)?([A-Za-z_]\w*)|\0([A-Z][A-Z0-9_]*)(?=\0)"
)
_SCANNED_BYTES = 1 << 20


def under(folders: Iterable[str], homes: Mapping[str, str], attempt: str) -> list[Fact]:
    """Every file and folder in these folders, through links too."""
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
                waiting += [entry.path for entry in states.entries(path) if not _is_tooling(entry)]
    return [NearbyFact.at(path, homes, False) for path in found]


def named_in(texts: Iterable[str], homes: Mapping[str, str], attempt: str) -> list[Fact]:
    """The paths that some constants or arguments name, alone or inside a command or a query."""
    words = {word for text in texts for word in (text, *_WORDS.findall(text))}
    paths, facts = set[str](), list[Fact]()
    for word in (_GAP.sub("*", word) for word in words if "://" not in word and "\0" not in word):
        word = os.path.expanduser(f"*{word}" if _SUFFIX.fullmatch(word) else word)
        is_like_a_path = bool(_SUFFIX.search(word)) or "/" in word.strip("/*")
        for path in {os.path.normpath(os.path.join(home, word)) for home in homes.values()}:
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


def variables_named(commands: Iterable[str], files: Iterable[str]) -> set[str]:
    """Environment variables that another program may read, going by its command and its files."""
    found = {name for command in commands for name in _variables_in(os.fsencode(command))}
    return found.union(*(_variables_of(path, states.stamp_of(path)) for path in files))


@functools.lru_cache(maxsize=1024)
def _variables_of(path: str, _stamp: object) -> set[str]:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        text = file.read(_SCANNED_BYTES)
        if text.startswith(b"\x7fELF") or b"\0" not in text:
            return _variables_in(text)
    return set()


def _variables_in(text: bytes) -> set[str]:
    return {b"".join(groups).decode() for groups in _VARIABLE.findall(text)}


def _is_tooling(entry: os.DirEntry[str]) -> bool:
    is_venv = entry.is_dir() and os.path.exists(f"{entry.path}/pyvenv.cfg")
    return is_venv or entry.name in (".git", "node_modules", ".cache")
