"""Large values that many tasks read. A machine keeps one copy, which its task processes map."""

import contextlib
import mmap
import os
import pickle
from collections.abc import Callable
from typing import Any

from .channel import scratch_prefix

_ALIGNMENT = 64
_MAPPED_FROM = 1 << 20
_KEPT = 4


def pack_shared(data: bytes, buffers: list[pickle.PickleBuffer]) -> bytearray:
    """Join a pickle and its out-of-band buffers into one block, with each array aligned."""
    pieces = [memoryview(data), *(buffer.raw() for buffer in buffers)]
    head = pickle.dumps([len(piece) for piece in pieces])
    block = bytearray(head)
    for piece in pieces:
        block += bytes(-len(block) % _ALIGNMENT)
        block += piece
    return block


class SharedValues:
    """The shared values that one template has at hand."""

    def __init__(self, token: str, fetch: Callable[[str], Any]) -> None:
        self._prefix, self._fetch = scratch_prefix(token), fetch
        self._blocks: dict[str, memoryview] = {}
        self._values: dict[str, Any] = {}

    def fetch(self, name: str) -> None:
        """Map or fetch a value's bytes, so that this process and its forks can `get` it."""
        self._blocks[name] = self._blocks.pop(name) if name in self._blocks else self._block(name)

    def get(self, name: str) -> Any:
        """Return a value that has been fetched. Its arrays are read-only."""
        if name not in self._values:
            self._values[name] = _unpack(self._blocks[name])
        return self._values[name]

    def trim(self) -> None:
        """Drop all but the few values that were fetched last, and delete the dropped files."""
        for name in list(self._blocks)[:-_KEPT]:
            del self._blocks[name]
            self._values.pop(name, None)
            with contextlib.suppress(OSError):
                os.unlink(self._prefix + name)

    def _block(self, name: str) -> memoryview:
        path = self._prefix + name
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        block, draft = self._fetch(name), f"{path}-{os.getpid()}"
        if len(block) >= _MAPPED_FROM:
            flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
            with contextlib.suppress(OSError), open(os.open(draft, flags, 0o600), "r+b") as file:
                file.write(block)
                file.flush()
                block = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                os.replace(draft, path)
        return memoryview(block).toreadonly()


def _unpack(block: memoryview) -> Any:
    lengths = pickle.loads(block)
    end, pieces = len(pickle.dumps(lengths)), []
    for length in lengths:
        start = end + -end % _ALIGNMENT
        pieces.append(block[start : (end := start + length)])
    return pickle.loads(pieces[0], buffers=pieces[1:])
