"""The errors that reach users as one short message."""

import os
import sys
from collections.abc import Iterable
from typing import Any

_NEAR = 0.75
_LISTED = 26
_PLUMBING = ("<", os.path.dirname(os.path.dirname(__file__)), os.path.dirname(os.__file__))


class TriptychError(Exception):
    """Something that the user can act on; the message says how."""

    exit_status = 1


class InputError(TriptychError):
    """Bad input. The message names the key, or the file and line, and the fix."""

    exit_status = 2


class MissingFileError(InputError):
    """A run folder lacks a file that its manifest lists."""


class RunError(TriptychError):
    """A run could not finish. What it computed is stored."""

    results: Any = None
    """The run, if it was written with some points failed."""


def post_mortem(error: BaseException) -> None:
    import pdb

    print(traceback_of(error), file=sys.stderr, flush=True)
    debugger = pdb.Pdb(nosigint=True, readrc=False)
    debugger.reset()
    debugger.interaction(None, error.__traceback__)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers a near known word, or else the known words."""
    import difflib

    choices = sorted(known)
    # A shared prefix like `job.` would make any two keys look alike.
    ends = {choice.rpartition(".")[2].lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.rpartition(".")[2].lower(), ends, 1, _NEAR):
        return f"Did you mean {ends[near[0]]}?"
    listed = ", ".join(choices[:_LISTED]) + " and more" * (len(choices) > _LISTED)
    return f"Choose from: {listed}." if choices else "There are none."


def excerpt(value: object) -> str:
    """A user's value, quoted and short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def amount_of_memory(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def describe(error: BaseException) -> str:
    """An exception in one line, with the innermost place in a job's own code that it passed."""
    import traceback

    if isinstance(error, InputError):
        return encodable(str(error))
    words = str(traceback.TracebackException(type(error), error, None))  # even if __str__ raises
    words = " ".join(words.split())
    cut = "… (the traceback has the rest)" * (len(words) > 500)
    text = f"{type(error).__name__}: {words[:500]}{cut}".removesuffix(": ")
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_PLUMBING) and "site-packages" not in frame.filename
    ]
    if frames and not isinstance(error, SyntaxError):
        text += f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})"
    return encodable(text)


def traceback_of(error: BaseException) -> str:
    """The whole traceback, from the first frame that is not Triptych's own."""
    import traceback

    trace = error.__traceback__
    while trace and trace.tb_next and trace.tb_frame.f_code.co_filename.startswith(_PLUMBING[1]):
        trace = trace.tb_next
    return encodable("".join(traceback.format_exception(type(error), error, trace)))


def encodable(text: str) -> str:
    """A file's name can hold bytes that are not text."""
    return text.encode(errors="backslashreplace").decode()
