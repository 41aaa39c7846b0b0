"""Puts an exception from a job's code into words, or under the debugger."""

import os
import sys

from .folders import PACKAGE

ON_A_CLUSTER = "TRIPTYCH_ON_A_CLUSTER"

_PLUMBING = ("<", PACKAGE, os.path.dirname(os.__file__))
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
    """Describe an error. On a cluster, add how to send a file or a library that is missing."""
    text = describe(error)
    if ON_A_CLUSTER not in os.environ:
        return text
    if isinstance(error, ModuleNotFoundError):
        return f"{text}. {_SEND_A_LIBRARY}"
    return f"{text}. {_SEND_A_FILE}" if isinstance(error, FileNotFoundError) else text


def traceback_of(error: BaseException) -> str:
    """Return the whole traceback, from the first frame that is not Triptych's own."""
    import traceback

    trace = error.__traceback__
    while trace and trace.tb_next and trace.tb_frame.f_code.co_filename.startswith(PACKAGE):
        trace = trace.tb_next
    report = traceback.TracebackException(type(error), error, trace, compact=True)
    importers = ("<frozen importlib", f"{PACKAGE}/runtime/facts/")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(importers)]
    return encodable("".join(report.format()))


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
