"""Keeps a user's own `@njit(cache=True)` from giving an old answer, with Numba left as it is.

Numba looks only at a function's own file, so it misses an edit to a helper in another. An audit
hook hears when it opens a function's index, and first deletes one that was made for other code.
"""

import contextlib
import fcntl
import functools
import os
import sys
from types import FrameType, FunctionType
from typing import IO, Any

from ..base.fingerprint import fingerprint
from ..runtime import clock
from ..runtime.facts import calls, recording, sources
from ..runtime.facts.libraries import behind, running_state
from ..runtime.facts.module_origins import file_of, is_source
from ..runtime.facts.unwatched import unwatched
from ..runtime.folders import cache_folder
from .code import CodeHash

_locks: list[IO[str]] = []
"""Each is held while Numba reads or writes one index, or two workers could swap their code."""
_sought: dict[str, str] = {}
"""By index: the hash under which code was last looked for. Compiling can change a global."""


def digest_of(value: Any) -> str:
    """Return a hash of all the code and the globals that Numba would compile into a function."""
    hasher = CodeHash(into_files=True)
    code = hasher.of(value)
    # Machine code from the cache stands for all of these, though none of them runs.
    for function in hasher.functions:
        calls.note_reading(*calls.place_of(function.__code__))
    for module in hasher.whole_modules & sources.loaded.keys():
        sources.loaded[module].calls.note_all()
    files = filter(None, (file_of(sys.modules.get(module)) for module in hasher.modules))
    return fingerprint([code, sorted({each for file in files for each in _releases(file)})])


@functools.cache
def watch_numba() -> None:
    """Check each index that a job opens, and leave compiling out of a task's time and facts."""
    from numba.core import event

    class Compiling(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            _unlock()
            clock.pause()
            unwatched.__enter__()

        def on_end(self, _: object) -> None:
            unwatched.__exit__()
            clock.resume()
            _unlock()

    event.register("numba:compiler_lock", Compiling())
    sys.addaudithook(_audit)


@functools.cache
def use_own_folder() -> None:
    """Keep the tasks' machine code apart from what plain Python caches, which nothing checks."""
    config = sys.modules["numba"].config
    config.CACHE_DIR = os.path.join(config.CACHE_DIR or cache_folder(), "numba")


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "open" and type(args[0]) is str and args[0].endswith(".nbi") and recording.current:
        with unwatched:
            _check_index(args[0], sys._getframe(1))


def _check_index(index: str, frame: FrameType) -> None:
    callers = [frame]
    while (above := callers[-1].f_back) and above.f_globals is frame.f_globals:
        callers.append(above)
    function = _cached_function(index, callers)
    if not (function and is_source(function.__code__.co_filename)):
        return
    if callers[-1].f_code.co_name != "save_overload" or index not in _sought:
        _sought[index] = digest_of(function)
    _unlock()
    try:
        note = open(f"{index}.made-for", "a+")  # noqa: SIM115
    except FileNotFoundError:  # the cache was deleted meanwhile
        return
    _locks.append(note)
    with contextlib.suppress(OSError):  # this disk has no locks
        fcntl.flock(note, fcntl.LOCK_EX)
    note.seek(0)
    if note.read() != _sought[index]:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(index)
        note.truncate(0)
        print(_sought[index], end="", file=note, flush=True)


def _cached_function(index: str, callers: list[FrameType]) -> FunctionType | None:
    """Return the function whose index some of Numba's methods are opening."""
    for caller in callers:
        for value in getattr(caller.f_locals.get("self"), "__dict__", {}).values():
            if type(value) is FunctionType:
                name = f".{value.__qualname__}-".replace("<", "").replace(">", "")
                return value if name in os.path.basename(index) else None
    return None


def _unlock() -> None:
    while _locks:
        _locks.pop().close()


@functools.cache
def _releases(file: str) -> list[str]:
    return [f"{name} {running_state(name)}" for name in behind(file)]
