"""Which environment variables can matter, and which of them some code could have read."""

import contextlib
import functools
import hashlib
import mmap
import os
import re
import sys
from collections.abc import Iterable, Mapping

from . import file_states
from .module_origins import SITE

OF_PYTHON = ("PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONUTF8", "PYTHONINTMAXSTRDIGITS", "TZ")
"""Python reads these as it starts, before anything can watch."""

_INCIDENTAL = re.compile(
    # The terminal
    r"_.*|(OLD)?PWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|TMUX.*|TERM.*|.*COLOR.*|DISPLAY|WAYLAND_.*"
    r"|(SSH|XDG|DBUS|ITERM|VSCODE|JPY|JUPYTER|PYCHARM|PYDEVD|PYTEST|TTY)_.*|PS[1-4]|PAGER|EDITOR"
    # The user and the host
    r"|HOME|USER(NAME)?|LOGNAME|MAIL|SHELL|HOST(NAME)?|LANG(UAGE)?|LC_.*|TMP(DIR)?|TEMP|CI"
    r"|.*_(PROXY|proxy)|.*_CACHE(_DIR|_HOME|_PATH)?|(KMP|SSL|SUDO)_.*|.*_CA_BUNDLE"
    # Where programs lie. What these lead to has facts of its own.
    r"|(LD_LIBRARY_|MAN|PYTHON)?PATH|PYTHON(HOME|USERBASE|UNBUFFERED|DONTWRITEBYTECODE)"
    r"|VIRTUAL_ENV.*|(CONDA|UV|PIP|PYENV)(_.*)?"
    # The scheduler's job
    r"|(SLURM|SLURMD|SBATCH|SRUN|PMIX?|RAY|TRIPTYCH)_.*"
)
_SET_FOR_TASKS = re.compile(
    r"PYTHONHASHSEED|.*_THREADS|.*_VISIBLE_DEVICES|XLA_PYTHON_CLIENT_MEM_FRACTION|CUPY_SEED"
)
_IN_TEXT = re.compile(
    rb"\$\{?([A-Za-z_]\w*)|(?i:env\w*)\W{1,8}(?:get\W+)?([A-Za-z_]\w*)|%\((\w+)\)s"
)
_SCANNED_BYTES = 1 << 20


def is_incidental(name: str) -> bool:
    """Return whether a variable describes the terminal, the user, the host or the batch job.

    Such a variable counts only when the user's own code reads it.
    """
    return bool(_INCIDENTAL.fullmatch(name))


def is_set_for_tasks(name: str) -> bool:
    """Return whether Triptych sets a variable, to say how many threads or which GPUs to use."""
    return bool(_SET_FOR_TASKS.fullmatch(name))


def can_matter(name: str) -> bool:
    """Return whether a variable counts when a library or another program reads it."""
    return not (is_incidental(name) or is_set_for_tasks(name))


def hashed(name: str, value: str, salt: str) -> str:
    """Return a salted hash of a variable's value, which may be a secret."""
    return hashlib.sha256(os.fsencode(f"{salt}{name}={value}")).hexdigest()[:20]


def hashes_of(environment: Mapping[str, str], salt: str) -> str:
    """Return `NAME=HASH` for each variable that can matter."""
    names = sorted(name for name in environment if name.isidentifier() and can_matter(name))
    return " ".join(f"{name}={hashed(name, environment[name], salt)[:10]}" for name in names)


def names_the_folder(value: str, folder: str) -> bool:
    """Return whether a value is the path of a folder, or of something in it."""
    return bool(folder) and f"{value}/".startswith(f"{folder}/")


def moved(environment: Mapping[str, str], here: str, there: str) -> Mapping[str, str]:
    """Return an environment in which the paths that lead `here` lead `there`, if that is given."""
    if not there:
        return environment
    return {
        name: there + value.removeprefix(here) if names_the_folder(value, here) else value
        for name, value in environment.items()
    }


def named_in(commands: Iterable[str], files: Iterable[str]) -> set[str]:
    """Return the variables that some commands and text files refer to, as in `$NAME`."""
    found = set[str]()
    for command in commands:
        found |= _names_in(os.fsencode(command))
        found.update(re.findall(r"\b[A-Z][A-Z0-9_]+\b", command[:200]) if "env" in command else ())
    return found.union(*(_names_in_file(path, file_states.stamp_of(path)) for path in files))


def as_reader(path: str) -> str:
    """Return a name for a file of code that finds it wherever its library is installed."""
    site = SITE.match(path)
    return path[len(site[1]) + 1 :] if site else path


def is_mentioned(name: str, reader: str) -> bool:
    """Return whether a file of code holds a variable's name, as it must to look that up."""
    places = [reader] if os.path.isabs(reader) else [f"{f}/{reader}" for f in (".", *sys.path)]
    for path in filter(os.path.isfile, places):
        with (
            contextlib.suppress(OSError, ValueError),
            open(path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            is_text = b"\0" not in data[:1024]
            if len(name) <= 2 and SITE.match(path):  # a library holds every short name by chance
                return is_text and bool(re.search(os.fsencode(f"['\"]{name}['\"]"), data))
            return _is_in_text(name, data[:]) if is_text else _is_in_machine_code(name, data)
    return False


def _is_in_text(name: str, text: bytes) -> bool:
    """Look for the name in any case, or for its start, as in `"RATE_" + kind`."""
    starts = [name[: gap.end()] for gap in re.finditer("_", name)]
    pattern = "|".join(map(re.escape, [name, *starts]))
    return bool(re.search(os.fsencode(rf"(?i)(?<!\w)({pattern})(?!\w)"), text))


def _is_in_machine_code(name: str, data: mmap.mmap) -> bool:
    """Look for the name as a C string, or as the start of one, as in `"RATE_%d"`."""
    starts = [f"{name[: gap.end()]}%" for gap in re.finditer("_", name)]
    for wanted in map(os.fsencode, [f"{name}\0", *starts]):
        place = -1
        while (place := data.find(wanted, place + 1)) > 0:
            if not (before := data[place - 1 : place]).isalnum() and before not in b"_ ":
                return True
    return False


@functools.lru_cache(maxsize=1024)
def _names_in_file(path: str, _stamp: object) -> set[str]:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                text = file.read(_SCANNED_BYTES)
            return set() if b"\0" in text else _names_in(text)
    return set()


def _names_in(text: bytes) -> set[str]:
    found = _IN_TEXT.findall(text)
    # ConfigParser, which spells a variable `%(name)s`, ignores its case.
    return {b"".join(groups).decode() for groups in found} | {g[2].decode().upper() for g in found}
