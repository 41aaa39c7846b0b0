"""Keeps what a task prints, logs and warns of, in a file that outlasts a crash."""

import builtins
import ctypes
import faulthandler
import io
import logging
import os
import sys
import threading
from typing import Any

from .channel import Channel

_KEPT_AT_EACH_END = 32_000


class Capture:
    """Descriptors 1 and 2 lead to the file already, which takes in native code and other programs.
    An inline task's are the terminal's, and only its Python streams are copied to the file."""

    def __init__(self, file: int, terminal: Channel | None) -> None:
        self._file, self._flush_c = file, ctypes.CDLL(None).fflush
        raw = io.FileIO(file if terminal else 2, "w", closefd=False)
        own: Any = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
        self._streams = own, own, sys.stdin
        if terminal:
            relay = _Relay(terminal)
            out, err = (_Stream(name, own, relay) for name in ("stdout", "stderr"))
            self._streams = out, err, _Stream("stdin", own, relay)
            builtins.input = relay.input
        self.restore_streams()
        faulthandler.enable(file, all_threads=False)
        handler = logging.StreamHandler(self._streams[1])
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logging.root.addHandler(handler)
        logging.root.setLevel(logging.INFO)

    def restore_streams(self) -> None:
        sys.stdout, sys.stderr, sys.stdin = self._streams

    def take(self) -> str | None:
        """What has come since the last call."""
        self._flush_c(None)
        if not os.lseek(self._file, 0, os.SEEK_END):
            return None
        text = last_words(self._file)
        os.ftruncate(self._file, 0)
        return text


def last_words(file: int) -> str:
    """A log file's text, or both its ends if it is long."""

    def text(start: int, count: int) -> str:
        return str(os.pread(file, count, start), "utf-8", "backslashreplace")

    size = os.fstat(file).st_size
    if (left_out := size - 2 * _KEPT_AT_EACH_END) <= 0:
        return text(0, size)
    head, tail = (text(start, _KEPT_AT_EACH_END) for start in (0, size - _KEPT_AT_EACH_END))
    return f"{head}\n[{left_out:,} characters left out]\n{tail}"


class _Relay:
    """Has the driver print and prompt, which works in a terminal and in a notebook alike."""

    def __init__(self, driver: Channel) -> None:
        self._driver, self._pid = driver, os.getpid()

    def write(self, stream: str, text: str) -> None:
        if os.getpid() != self._pid or threading.current_thread() is not threading.main_thread():
            os.write(1 if stream == "stdout" else 2, text.encode(errors="backslashreplace"))
        else:
            self._driver.ask("write", stream, text)

    def input(self, prompt: object = "") -> str:
        if (line := self._driver.ask("input", str(prompt))) is None:
            raise EOFError
        return str(line)


class _Stream:
    def __init__(self, name: str, copy: Any, relay: _Relay) -> None:
        self._name, self._copy, self._relay = name, copy, relay

    def write(self, text: str) -> int:
        self._relay.write(self._name, text)
        return int(self._copy.write(text))

    def readline(self) -> str:
        try:
            return f"{self._relay.input()}\n"
        except EOFError:
            return ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._copy, name)
