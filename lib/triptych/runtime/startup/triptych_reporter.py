"""Tells the watcher what only Python knows: its imports, and the variables that it looks up.

A report is a system call on a path that cannot exist, which the watcher reads like any other. So
it works from any thread or fork, and does nothing where no one watches. This file runs in
whichever Python a task starts, from 3.8 on, so it stands alone.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

MARK = "/dev/null/triptych\t"
STARTED, SOUGHT, LISTING, AS_TEXT, VARIABLE, COPIED, REQUEST = "SsLTVCR"
"""The kinds of report: a Python has started; it seeks a module in a folder; the folder that it
lists next is listed for an import; it opens a source file as data; it looks a variable up; it
copies the environment; the task process has left a request for the watcher."""

_PASS_THROUGH = frozenset(
    (
        *("os", "posixpath", "pathlib", "collections", "_collections_abc", "string", "copy"),
        *("omegaconf", "antlr4", "dotenv", "decouple", "environs", "configparser"),
    )
)
"""A variable that these read counts as read by the code that called them."""
_IMPORTERS = (
    *("importlib", "_frozen_importlib", "pkg_resources", "pkgutil", "zipimport", "entrypoints"),
)
_READS_SOURCE = (*_IMPORTERS, "linecache", "tokenize", "runpy", "numba", "triptych.runtime")

_TEXTS: Any = os.environ
_BYTES: Any = os.environb
"""The two views of the environment. Each keeps the same dict in its private `_data`."""
_listeners: list[Callable[[str | None, FrameType], None]] = []
_copying: list[bytes] = []
"""The variables that a copy has yet to reach, last first. Those are no look-ups."""


def tell(*words: str) -> None:
    """Send the watcher one report."""
    try:  # noqa: SIM105  # importing contextlib would slow every Python's start
        os.access(MARK + "\t".join(words), os.F_OK)
    except ValueError:  # a name with a null in it
        pass


class _WatchedVariables(dict):  # type: ignore[type-arg]
    """Holds the variables behind `os.environ`, and notices look-ups. Python has no hook for it."""

    def __getitem__(self, name: bytes) -> Any:
        _note_reading(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[bytes]:
        _note_reading(None)
        return super().__iter__()


def _note_reading(name: bytes | None) -> None:
    if name is not None and _copying[-1:] == [name]:
        del _copying[-1:]
        return
    if name is None:
        _copying[:] = [*_TEXTS._data.keys()][::-1]
    frame = sys._getframe(2)
    while frame.f_back and str(frame.f_globals.get("__name__")).split(".")[0] in _PASS_THROUGH:
        frame = frame.f_back
    for listener in _listeners:
        listener(None if name is None else os.fsdecode(name), frame)


# torch.compile then calls it, where it would otherwise try to compile it, and fail.
_note_reading._dynamo_marked_constant = True  # type: ignore[attr-defined]


def watch_variables(listener: Callable[[str | None, FrameType], None]) -> Callable[[], None]:
    """Call a listener at each look-up of a variable, and return a function that stops this.

    The listener gets the name and the reader's frame. A name of None stands for a copy of them all.
    """
    usual = _TEXTS._data
    _TEXTS._data = _BYTES._data = own = _WatchedVariables(usual.items())
    _listeners.append(listener)

    def stop() -> None:
        usual.clear()
        usual.update(own.items())
        _TEXTS._data = _BYTES._data = usual
        _listeners.remove(listener)

    return stop


def is_for_an_import(frame: FrameType) -> bool:
    """Return whether a frame lists folders to find modules or plug-ins, and not data."""
    while frame.f_back and frame.f_globals.get("__name__") == "glob":
        frame = frame.f_back
    name = str(frame.f_globals.get("__name__"))
    is_for_the_caller = name == "pkgutil" or "resources" in name.partition(".")[2]
    return name.startswith(_IMPORTERS) and not is_for_the_caller


def opens_source_as_data(path: Any, frame: FrameType) -> bool:
    """Return whether a frame opens a Python file other than to run it or to quote a line."""
    is_source = isinstance(path, (str, os.PathLike)) and str(path).endswith(".py")
    return is_source and not str(frame.f_globals.get("__name__")).startswith(_READS_SOURCE)


def start() -> None:
    """Report this Python's imports and look-ups of variables to the watcher, until it ends."""
    told: set[tuple[str, ...]] = set()

    def tell_once(*words: str) -> None:
        if words not in told:
            told.add(words)
            tell(*words)

    class Reporter:
        """A finder that finds nothing, and only hears what is sought."""

        is_passive = True

        def find_spec(self, name: str, folders: Any = None, target: Any = None) -> None:
            for folder in sys.path if folders is None else folders:
                is_a_librarys = folders is not None and "-packages/" in str(folder)
                if isinstance(folder, str) and not is_a_librarys:
                    tell_once(SOUGHT, os.path.abspath(folder), name.rpartition(".")[2])

    def on_reading(name: str | None, frame: FrameType) -> None:
        file = frame.f_code.co_filename
        tell_once(*((COPIED, file) if name is None else (VARIABLE, name, file)))

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in ("os.listdir", "os.scandir") and is_for_an_import(sys._getframe(1)):
            tell(LISTING)
        elif event == "open" and opens_source_as_data(
            args[0], sys._getframe().f_back or sys._getframe()
        ):
            tell_once(AS_TEXT, os.path.abspath(args[0]))

    tell(STARTED)
    sys.meta_path.insert(0, Reporter())
    watch_variables(on_reading)
    sys.addaudithook(audit)
