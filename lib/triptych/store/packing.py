"""Packs a task's result as bytes. A large one is cut into parts, so that nobody holds it twice."""

import contextlib
import hashlib
import io
import pickle
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from ..runtime import portable_pickle

_COMPRESS_FROM = 4096
_RAW = b"r"
PART_BYTES = 32 << 20
PARTS = "parts"
"""The store's folder for the parts of large results."""


class Parts(NamedTuple):
    """A large result that is stored in several files, with its unpacked size in bytes."""

    pieces: list[str]
    """The names of files in the store."""
    size: int


Save = Callable[[bytes], str]


def name_of(part: bytes) -> str:
    """Return the name under which a part is stored: the first 40 digits of its SHA-256."""
    return hashlib.sha256(part).hexdigest()[:40]


def pack(value: Any, save: Save | None) -> bytes | Parts:
    """Return a value as it travels. With `save`, a large one is stored in parts."""
    sink = _Sink(save)
    try:
        (portable_pickle.Pickler if portable_pickle.is_needed else pickle.Pickler)(sink, 5).dump(
            value
        )
    except (pickle.PicklingError, AttributeError):  # its class was typed in a notebook
        from ..tracking.pickling import CrossingPickler, Pickler

        sink = _Sink(save)
        (CrossingPickler if portable_pickle.is_needed else Pickler)(sink, protocol=5).dump(value)
    return sink.finish()


def unpack(payload: bytes | Parts, load: Callable[[str], bytes] | None = None) -> Any:
    """Return the value that `pack` packed. One in parts needs `load`, to read each by name."""
    if isinstance(payload, bytes):
        return pickle.loads(_expanded(payload) if payload[:1] in (b"z", _RAW) else payload)
    assert load
    parts = map(load, payload.pieces)
    with contextlib.closing(io.BufferedReader(_Source(map(_expanded, parts)))) as file:
        return pickle.load(file)


def size_of(payload: bytes | Parts) -> int:
    """Return the size in bytes of a packed value's pickle, once it is uncompressed."""
    if isinstance(payload, Parts):
        return payload.size
    return int.from_bytes(payload[1:9], "little") if payload[:1] == b"z" else len(payload)


@cache
def _zstd() -> Any:
    import pyarrow as pa

    return pa.Codec("zstd", 1)


def _compressed(data: bytes) -> bytes:
    if portable_pickle.is_needed:  # this Python may lack Arrow, and zlib is slower than a disk
        return _RAW + data
    return b"z" + len(data).to_bytes(8, "little") + bytes(_zstd().compress(data, asbytes=True))


def _expanded(data: Any) -> memoryview:
    if data[:1] == _RAW:
        return memoryview(data)[1:]
    return memoryview(_zstd().decompress(memoryview(data)[9:], size_of(data))).cast("B")


class _Sink:
    def __init__(self, save: Save | None) -> None:
        self._save = save
        self._waiting: list[Any] = []
        self._size = 0
        self._parts: list[str] = []

    def write(self, data: Any) -> None:
        rest = data.raw() if isinstance(data, pickle.PickleBuffer) else memoryview(data)
        while self._save and len(rest) >= (room := PART_BYTES - self._size % PART_BYTES):
            self._parts.append(self._save(_compressed(b"".join([*self._waiting, rest[:room]]))))
            self._waiting, self._size, rest = [], self._size + room, rest[room:]
        self._waiting.append(rest)
        self._size += len(rest)

    def finish(self) -> bytes | Parts:
        data = b"".join(self._waiting)
        if self._save and self._parts:
            return Parts([*self._parts, self._save(_compressed(data))], self._size)
        return _compressed(data) if self._save and len(data) >= _COMPRESS_FROM else data


class _Source(io.RawIOBase):
    def __init__(self, parts: Iterator[memoryview]) -> None:
        self._parts = parts
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or next(self._parts, self._rest)
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
