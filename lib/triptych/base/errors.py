"""The errors that reach users as one short message."""

from collections.abc import Iterable
from typing import Any

_NEAR = 0.75
_LISTED = 26


class TriptychError(Exception):
    """Something that the user can act on; the message says how."""

    exit_status = 1


class InputError(TriptychError):
    """Bad input. The message names the key, or the file and line, and the fix."""

    exit_status = 2
    is_explained = True
    """Its message is shown as it is, with no type or line."""


class MissingFileError(InputError):
    """A run folder lacks a file that its manifest lists."""


class RunError(TriptychError):
    """A run could not finish. What it computed is stored."""

    results: Any = None
    """The run, if it was written with some points failed."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or else lists the known words."""
    import difflib

    choices = sorted(known)
    # A shared prefix like `job.` would make any two keys look alike.
    ends = {choice.rpartition(".")[2].lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.rpartition(".")[2].lower(), ends, 1, _NEAR):
        return f"Did you mean {ends[near[0]]}?"
    listed = ", ".join(choices[:_LISTED]) + (" and more" if len(choices) > _LISTED else "")
    return f"Choose from: {listed}." if choices else "There are none."


def excerpt(value: object) -> str:
    """Return a user's value, quoted and cut to 40 characters, for a message."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def both_ends(output: str) -> str:
    """Return another program's output as one line for a message. The cause may be at either end."""
    words = output.split()
    return " ".join(words if len(words) <= 60 else [*words[:35], "…", *words[-25:]])


def amount_of_memory(size: float) -> str:
    """Return a number of bytes as text, in decimal GB or MB."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
