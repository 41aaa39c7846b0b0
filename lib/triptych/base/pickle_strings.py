"""Reads and rewrites the text inside a pickle, without running any of it."""

import contextlib
import pickletools
from collections.abc import Callable

_TEXT = ("SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8")
_BYTES = ("SHORT_BINBYTES", "BINBYTES")


def strings_in(data: bytes) -> list[str]:
    """Return a pickle's strings in order, with one that is used again repeated.

    An empty string marks where anything else follows a string.
    """
    found, memo, last = list[str](), list[str | None](), None
    with contextlib.suppress(ValueError):
        for step, value, _ in pickletools.genops(data):
            if step.name == "MEMOIZE":
                memo.append(last)
                continue
            last = value if step.name in _TEXT else None
            if step.name in ("BINGET", "LONG_BINGET") and isinstance(value, int):
                last = memo[value] if value < len(memo) else None
            if step.name != "FRAME":
                found.append(last or "")
    return [text for text, before in zip(found, ["", *found], strict=False) if text or before]


def with_strings_replaced(data: bytes, replace: Callable[[str], str]) -> bytes:
    """Return the pickle with `replace` applied to each string and each ASCII bytes value."""
    steps = list(pickletools.genops(data))
    ends = [start for _, _, start in steps[1:]]
    pieces = []
    for (step, value, start), end in zip(steps, [*ends, len(data)], strict=True):
        old = value if step.name in _TEXT else None
        if step.name in _BYTES and isinstance(value, bytes) and value.isascii():
            old = value.decode()
        if old is not None and (new := replace(old)) != old:
            text = new.encode(errors="surrogatepass")
            pieces += [b"X" if step.name in _TEXT else b"B", len(text).to_bytes(4, "little"), text]
        elif step.name != "FRAME":  # frames are optional, and their lengths would now be wrong
            pieces.append(data[start:end])
    return b"".join(pieces)
