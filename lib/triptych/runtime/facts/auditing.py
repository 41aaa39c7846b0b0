"""What Python's audit events say of a job's files, programs and connections.

Files are taken from here only where the kernel is not watching: in the driver, and on some systems.
"""

import contextlib
import os
import shlex
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..folders import PACKAGE, cache_folder
from ..startup import triptych_reporter as reporter
from . import calls
from .accesses import Access, Actor
from .module_origins import is_jobs_code
from .recorder import Recorder
from .unwatched import unwatched

_MACHINERY = (
    *("numba", "llvmlite", "ray", "coverage", "rich", "importlib", "_frozen"),
    *(f"triptych.{part}" for part in ("engine", "store", "tracking", "config", "rows", "exec")),
    *("triptych.definitions.input_reader", "triptych.sdk.kernels", "triptych.runtime.facts"),
)
"""What these open on their own account is no input of the job's."""


def _caller() -> FrameType:
    """Return the frame that raised the audit event."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "audit":
        frame = frame.f_back
    return frame.f_back or frame


def _is_for_the_job() -> bool:
    """Return whether the code that raised an audit event works for the job."""
    if unwatched.is_inside:
        return False
    frame: FrameType | None = _caller()
    with unwatched:
        while frame and not is_jobs_code(frame.f_code, frame.f_globals):
            name = str(frame.f_globals.get("__name__"))
            if name.startswith(_MACHINERY) or frame.f_code.co_name == "rmtree":
                return False
            frame = frame.f_back
    return True


def _seen(recorder: Recorder, access: Access, *paths: Any, by: Actor = Actor.TASK) -> None:
    if recorder.files and _is_for_the_job():
        with unwatched:
            for path in paths:
                if not isinstance(path, int):
                    recorder.note_file(access, path, by)


def _opened(recorder: Recorder, path: Any, _: Any, flags: int) -> None:
    name = str(path)
    if name.endswith(".py") and not unwatched.is_inside:
        if reporter.opens_source_as_data(path, _caller()):
            recorder.read_as_text.add(os.path.abspath(name))
        elif name in calls.files:
            return
    if recorder.files and name.endswith(".pyc") and not unwatched.is_inside:
        with unwatched:  # it may be older than its source
            recorder.note_file(Access.of_opening(flags), path)
    _seen(recorder, Access.of_opening(flags), path)


def _listed(recorder: Recorder, path: Any) -> None:
    if recorder.files:
        _seen(recorder, Access.LIST, path)
    elif reporter.is_for_an_import(_caller()):
        reporter.tell(reporter.LISTING)


def _ran(recorder: Recorder, words: Any, folder: Any = None) -> None:
    """Record a command, and count the files that it names as read.

    Python cannot see what another program opens, but the files in its command are known.
    """
    with contextlib.suppress(ValueError, OSError, TypeError):
        for text in map(os.fsdecode, words if isinstance(words, list | tuple) else [words]):
            recorder.commands.add(text)
            for word in {text, *_words_in(text)} if recorder.files else ():
                with unwatched:
                    import shutil

                    named = os.path.join(os.fsdecode(folder or ""), word), shutil.which(word)
                _seen(
                    recorder,
                    Access.READ,
                    *filter(os.path.isfile, filter(None, named)),
                    by=Actor.PROGRAM,
                )


def _words_in(text: str) -> list[str]:
    """Return the words that a shell would see, or none if no shell could read the text."""
    try:
        return shlex.split(text)
    except ValueError:  # a lone quote, as in it's.csv
        return []


def _opened_by_name(access: Access) -> Callable[[Recorder, Any], None]:
    def handle(recorder: Recorder, path: Any) -> None:
        if recorder.files and path and os.path.isfile(path):
            _seen(recorder, access, path)

    return handle


def _bound(recorder: Recorder, server: Any, _: Any) -> None:
    if recorder.files:
        recorder.own_servers.append(server)


def _connected(recorder: Recorder, _: Any, address: Any) -> None:
    own = []
    for server in recorder.own_servers:
        with contextlib.suppress(OSError):
            own.append(server.getsockname())
    if recorder.files and _is_for_the_job() and address is not None and address not in own:
        is_tuple = isinstance(address, tuple)
        recorder.servers.add("{}:{}".format(*address) if is_tuple else os.fsdecode(address))


def _set_a_variable(recorder: Recorder, name: Any, value: Any = None) -> None:
    frame = _caller()
    while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
        frame = frame.f_back
    with unwatched:
        is_own = is_jobs_code(frame.f_code, frame.f_globals)
    if is_own:
        recorder.on_setting(os.fsdecode(name), None if value is None else os.fsdecode(value))


def _made_a_temporary_file(recorder: Recorder, path: Any) -> None:
    with unwatched:
        if (path := os.path.abspath(os.fsdecode(path))).startswith(f"{cache_folder()}/"):
            return  # Numba tries whether it can write there
    recorder.temporary.add(path)
    recorder.on_temporary_file()


def _forked(recorder: Recorder) -> None:
    """Record a fork by code other than Triptych's, as it does not tell which functions it runs."""
    recorder.has_forked |= not _caller().f_code.co_filename.startswith(f"{PACKAGE}/")


EVENTS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "os.mkdir": lambda recorder, path, *rest: _seen(recorder, Access.WRITE, path),
    "os.remove": lambda recorder, path, *rest: _seen(recorder, Access.WRITE, path),
    "os.rename": lambda recorder, old, new, *rest: _seen(recorder, Access.WRITE, old, new),
    "sqlite3.connect": _opened_by_name(Access.UPDATE),
    "ctypes.dlopen": _opened_by_name(Access.READ),
    "socket.bind": _bound,
    "socket.connect": _connected,
    "socket.sendto": _connected,
    "os.system": _ran,
    "subprocess.Popen": lambda recorder, _, words, folder, __: _ran(recorder, words, folder),
    "os.putenv": _set_a_variable,
    "os.unsetenv": _set_a_variable,
    "os.fork": _forked,
    "os.forkpty": _forked,
    "tempfile.mkdtemp": _made_a_temporary_file,
    "tempfile.mkstemp": _made_a_temporary_file,
}
