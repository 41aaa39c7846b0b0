"""Keeps what a task prints, logs and warns of, in a file that outlasts a crash."""

import contextlib
import ctypes
import faulthandler
import io
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

_KEPT_AT_EACH_END = 32_000


class Capture:
    """A template's log file.

    Descriptors 1 and 2 lead to it, so it holds the output of native code and other programs too.
    An inline task's descriptors lead to the terminal instead, and only its Python streams are
    copied to the log.
    """

    def __init__(self, file: int, terminal: Callable[..., Any] | None) -> None:
        """Set up the standard streams. `terminal`, if given, asks the driver to print or prompt."""
        self._file, self._flush_c = file, ctypes.CDLL(None).fflush
        self.pid = os.getpid()
        """The process whose main thread may talk to the driver."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # so that lines keep their order
                stream.reconfigure(line_buffering=True, errors="backslashreplace")
        if terminal:
            raw = io.FileIO(file, "w", closefd=False)
            copy = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
            for name in ("stdout", "stderr", "stdin"):
                setattr(sys, name, _TerminalStream(name, copy, terminal, self))
        faulthandler.enable(file, all_threads=False)

    def flush(self) -> None:
        """Flush Python's standard streams and C's buffered output."""
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            with contextlib.suppress(Exception):  # a task may have closed or replaced it
                stream.flush()  # type: ignore[union-attr]
        self._flush_c(None)

    def take(self) -> str | None:
        """Return the text logged since the last call, or None if there is none. Empty the log."""
        self.flush()
        if not os.lseek(self._file, 0, os.SEEK_END):
            return None
        text = last_words(self._file)
        os.ftruncate(self._file, 0)
        return text


def last_words(file: int) -> str:
    """Return a log file's text, or only its start and end if it is long."""

    def text(start: int, count: int) -> str:
        return str(os.pread(file, count, start), "utf-8", "backslashreplace")

    size = os.fstat(file).st_size
    if (left_out := size - 2 * _KEPT_AT_EACH_END) <= 0:
        return text(0, size)
    head, tail = (text(start, _KEPT_AT_EACH_END) for start in (0, size - _KEPT_AT_EACH_END))
    return f"{head}\n[{left_out:,} characters left out]\n{tail}"


class _TerminalStream:
    """A standard stream that has the driver print and prompt, in a terminal or a notebook alike."""

    def __init__(self, name: str, copy: Any, ask: Callable[..., Any], capture: Capture) -> None:
        self._name, self._copy, self._ask, self._capture = name, copy, ask, capture

    def write(self, text: str) -> int:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and os.getpid() == self._capture.pid:
            self._ask("write", self._name, text)
        else:
            os.write(1 if self._name == "stdout" else 2, text.encode(errors="backslashreplace"))
        return int(self._copy.write(text))

    def readline(self) -> str:
        line = self._ask("input")
        return "" if line is None else f"{line}\n"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._copy, name)
