"""Handles Ctrl-C and SIGTERM.

A job's bare `except:`, or a fork, can swallow the exception, so the signal also sets a flag, which
the engine checks before it trusts anything.
"""

import contextlib
import signal
import threading
from collections.abc import Iterator

_was_signalled = False
_holds = 0


def check() -> None:
    """Raise KeyboardInterrupt if a signal has arrived, even one whose exception was swallowed."""
    if _was_signalled:
        raise KeyboardInterrupt


@contextlib.contextmanager
def handled(*numbers: int) -> Iterator[None]:
    """Make these signals set the flag and raise KeyboardInterrupt while the block runs.

    It does nothing outside the main thread, or if the first signal is already handled here.
    """
    global _was_signalled
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(numbers[0]) is _on_signal:
        yield
        return
    before = {number: signal.signal(number, _on_signal) for number in numbers}
    try:
        yield
    except BaseException:
        check()  # Numba and DuckDB each turn an interrupt into an error of their own
        raise
    finally:
        _was_signalled = False
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def held() -> Iterator[None]:
    """Keep a signal from cutting the block short, as tidying needs. It still sets the flag."""
    global _holds
    _holds += 1
    try:
        yield
    finally:
        _holds -= 1


def _on_signal(*_: object) -> None:
    global _was_signalled
    _was_signalled = True
    if not _holds:
        raise KeyboardInterrupt
