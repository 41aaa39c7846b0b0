"""A clock that stops while Numba compiles, so that a cold cache does not eat a time limit."""

import time

_paused_seconds = 0.0
_paused_at: list[float] = []


def pause() -> None:
    """Stop the clock until the matching `resume`. Pauses may be nested."""
    _paused_at.append(time.perf_counter())


def resume() -> None:
    """End the latest pause. The clock goes on once the outermost has ended."""
    global _paused_seconds
    since = _paused_at.pop()
    if not _paused_at:
        _paused_seconds += time.perf_counter() - since


def working_seconds() -> float:
    """Return the clock's reading, less the pauses that have ended. Only differences matter."""
    return time.perf_counter() - _paused_seconds
