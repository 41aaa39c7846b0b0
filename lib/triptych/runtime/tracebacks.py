"""Puts an exception from a job's code into words, or under the debugger."""

import os
import sys
from types import TracebackType

from .folders import PACKAGE

ON_A_CLUSTER = "TRIPTYCH_ON_A_CLUSTER"

_PLUMBING = ("<", PACKAGE, os.path.dirname(os.__file__))
_EXTRAS = {"ortools": "solvers", "pysat": "solvers"}
_SEND_A_FILE = (
    "Nodes share no disk with you: to send a file, name it in files=[...] and open it by a "
    "relative path, or take it through a key of type triptych.InputFile"
)
_SEND_A_LIBRARY = (
    "Name a library in libraries=[...] and submit with --install, or a module in files=[...]"
)


def describe(error: BaseException) -> str:
    """Return an exception in one line, with the innermost place in a job's code that it passed."""
    import traceback

    if getattr(type(error), "is_explained", False):
        return encodable(str(error))
    words = str(traceback.TracebackException(type(error), error, None))  # even if __str__ raises
    words = " ".join(words.split())
    if len(words) > 500:
        words = f"{words[:500]}… (the traceback has the rest)"
    text = f"{type(error).__name__}: {words}".removesuffix(": ")
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_PLUMBING) and "site-packages" not in frame.filename
    ]
    if frames and not isinstance(error, SyntaxError):
        text += f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})"
    return encodable(text)


def with_advice(error: BaseException) -> str:
    """Describe an error, and add how to get a library or to send a file that is missing."""
    text, is_on_a_cluster = describe(error), ON_A_CLUSTER in os.environ
    if isinstance(error, FileNotFoundError) and is_on_a_cluster:
        return f"{text}. {_SEND_A_FILE}"
    if not isinstance(error, ModuleNotFoundError):
        return text
    if extra := _extra_for(error):
        return f"this needs {error.name}. {how_to_install(extra)}"
    if is_on_a_cluster:
        return f"{text}. {_SEND_A_LIBRARY}"
    return f"{text}. Install it for {sys.executable}, or add libraries=[...] or python=..."


def how_to_install(extra: str) -> str:
    """Return the advice for one of Triptych's extras."""
    return f"Install Triptych again as 'triptych[{extra}]'"


def _extra_for(error: ModuleNotFoundError) -> str | None:
    """Return the extra that holds a missing module, if Triptych's own code imported that."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    is_ours = trace and str(trace.tb_frame.f_globals.get("__name__")).startswith("triptych.")
    return _EXTRAS.get(str(error.name).partition(".")[0]) if is_ours else None


def traceback_of(error: BaseException) -> str:
    """Return the whole traceback, from the first frame that is not Triptych's own."""
    import traceback

    trace = without_own_frames(error.__traceback__)
    report = traceback.TracebackException(type(error), error, trace, compact=True)
    importers = ("<frozen importlib", f"{PACKAGE}/runtime/facts/")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(importers)]
    return encodable("".join(report.format()))


def without_own_frames(trace: TracebackType | None) -> TracebackType | None:
    """Return a traceback from its first frame that is not Triptych's."""
    while trace and trace.tb_next and trace.tb_frame.f_code.co_filename.startswith(PACKAGE):
        trace = trace.tb_next
    return trace


def post_mortem(error: BaseException) -> None:
    """Print an error's traceback, and open the debugger where it was raised."""
    import pdb

    print(traceback_of(error), file=sys.stderr, flush=True)
    debugger = pdb.Pdb(nosigint=True, readrc=False)
    debugger.reset()
    debugger.interaction(None, error.__traceback__)


def encodable(text: str) -> str:
    """Escape the bytes that are not text, which a file's name can hold."""
    return text.encode(errors="backslashreplace").decode()
