"""One job's stored records: segments that are written behind the scheduler and read ahead of it.

Each writer has its own file names, so there is no lock. Small segments are merged sixteen at a
time, like a log-structured merge tree's, which keeps the files few however long a run lasts.
"""

import contextlib
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.location import Location
from . import segments

_MERGED_AT_ONCE = 16
_SMALL_BYTES = 4 << 20
_BLOCK_BYTES = 1 << 20
_CACHE_BYTES = 64 << 20
_RECENT_KEYS = 20_000
_PLACE = np.dtype([("prefix", "u8"), ("batch", "u4"), ("offset", "u4"), ("length", "u4")])


@dataclass(eq=False)
class _Batch:
    """Records that were written together. A merge moves them, and they stay together."""

    place: tuple[str, int] | None = None
    """The file, and where in it they begin."""
    unwritten: bytearray | None = None


@dataclass(eq=False)
class _File:
    name: str
    size: int
    batches: list[_Batch]

    @property
    def tier(self) -> int:
        return int(self.name.split("-")[0])


class SegmentLog:
    """A log of values by key, kept as the segments in one folder. A key can have several."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._batches: list[_Batch] = []
        self._files: dict[str, _File] = {}
        self._places = np.zeros(0, _PLACE)
        self._prefixes = np.zeros(0, np.uint64)
        self._recent: dict[bytes, tuple[int, int, int]] = {}
        self._blocks: OrderedDict[tuple[str, int], bytes] = OrderedDict()
        self._cached_bytes = 0
        self._open: _Batch | None = None
        self._open_number = 0
        self._open_index: list[tuple[int, int]] = []
        self._is_listed = False

    @property
    def unwritten_bytes(self) -> int:
        """Return the size of the records that wait in the open segment."""
        return len(batch.unwritten or b"") if (batch := self._open) else 0

    def get(self, key: bytes) -> Iterator[bytes]:
        """Yield the undamaged values that have been put under a key."""
        if not self._is_listed:
            self._list()
        for batch, offset, length in self._places_of(key):
            try:
                data = self._read(self._batches[batch], offset, length)
            except OSError:
                self._forget(self._batches[batch])
                yield from self.get(key)
                return
            if (value := segments.value_in(data, key)) is not None:
                yield value

    def put(self, key: bytes, value: bytes) -> None:
        """Add a value under a key. It can be read at once, and is in memory until `write`."""
        if not self._is_listed:
            self._list()
        record = segments.record(key, value)
        with self._lock:
            if self._open is None:
                self._open, self._open_number = _Batch(None, bytearray()), len(self._batches)
                self._batches.append(self._open)
            assert self._open.unwritten is not None
            self._recent[key] = self._open_number, len(self._open.unwritten), len(record)
            self._open.unwritten += record
            self._open_index.append((segments.prefix_of(key), len(record)))
        if len(self._recent) >= max(_RECENT_KEYS, len(self._places) // 8):
            recent = [(segments.prefix_of(key), *place) for key, place in self._recent.items()]
            self._index([np.array(recent, _PLACE)])
            self._recent = {}

    def write(self) -> None:
        """Close the open segment, and write it."""
        with self._lock:
            batch, index, self._open, self._open_index = self._open, self._open_index, None, []
        if batch and batch.unwritten:
            head = segments.head(np.array(index, segments.ENTRY))
            file = self._new_file(0, head + batch.unwritten, [batch])
            batch.place, batch.unwritten = (file.name, len(head)), None
            self._files[file.name] = file

    def merge(self) -> None:
        """Merge one tier's small segments, if there are enough."""
        tiers: dict[int, list[_File]] = {}
        for file in list(self._files.values()):
            if file.size < _SMALL_BYTES:
                tiers.setdefault(file.tier, []).append(file)
        for tier, files in tiers.items():
            if len(files) >= _MERGED_AT_ONCE:
                self._merge(tier, files[:_MERGED_AT_ONCE])

    def _merge(self, tier: int, files: list[_File]) -> None:
        with ThreadPoolExecutor(_MERGED_AT_ONCE) as readers:
            contents = list(readers.map(self._whole, files))
        found = [(file, *content) for file, content in zip(files, contents, strict=True) if content]
        for file in files:
            self._files.pop(file.name, None)
        if not found:
            return
        head = segments.head(np.concatenate([index for _, index, _ in found]))
        batches = [batch for file, _, _ in found for batch in file.batches]
        merged = self._new_file(
            tier + 1, b"".join([head, *(body for _, _, body in found)]), batches
        )
        start = len(head)
        for file, _, body in found:
            for batch in file.batches:
                if batch.place:
                    batch.place = merged.name, start + batch.place[1] - (file.size - len(body))
            start += len(body)
        self._files[merged.name] = merged
        with ThreadPoolExecutor(_MERGED_AT_ONCE) as deleters:
            list(deleters.map(lambda each: (self._folder / each[0].name).delete_file(), found))

    def _whole(self, file: _File) -> tuple[Array, bytes] | None:
        with contextlib.suppress(OSError):
            data = (self._folder / file.name).read()
            index, body = segments.index_in(data), data[segments.head_length(data) :]
            if index is not None and len(data) == file.size and index["length"].sum() == len(body):
                return index, body
        return None

    def _new_file(self, tier: int, data: bytes, batches: list[_Batch]) -> _File:
        name = f"{tier}-{time.time_ns()}-{uuid.uuid4().hex[:12]}"
        # `clean` can take the folder away mid-write, which costs only a recomputation.
        with contextlib.suppress(FileNotFoundError):
            (self._folder / name).write(data)
        return _File(name, len(data), batches)

    def _list(self) -> None:
        self._is_listed = True
        try:
            sizes = self._folder.files()
        except OSError:
            return
        files = [
            _File(name, size, [])
            for name, size in sorted(sizes.items())
            if name[0].isdigit() and name not in self._files
        ]
        with ThreadPoolExecutor(_MERGED_AT_ONCE) as readers:
            indexes = list(readers.map(self._index_of, files))
        places = []
        for file, index in zip(files, indexes, strict=True):
            if index is not None:
                own = np.zeros(len(index), _PLACE)
                own["prefix"], own["length"] = index["prefix"], index["length"]
                own["batch"], own["offset"] = (
                    len(self._batches),
                    own["length"].cumsum() - own["length"],
                )
                file.batches.append(_Batch((file.name, 8 + index.nbytes)))
                self._batches += file.batches
                self._files[file.name] = file
                places.append(own)
        self._index(places)

    def _index_of(self, file: _File) -> Array | None:
        with contextlib.suppress(OSError):
            start = self._block(file.name, 0)
            if len(start) < (length := segments.head_length(start)) <= file.size:
                start = (self._folder / file.name).read_range(0, length)
            return segments.index_in(start)
        return None

    def _index(self, more: list[Array]) -> None:
        places = np.concatenate([self._places, *more])
        self._places = places[places["prefix"].argsort(kind="stable")]
        self._prefixes = self._places["prefix"].copy()

    def _places_of(self, key: bytes) -> list[tuple[int, int, int]]:
        found = [self._recent[key]] if key in self._recent else []
        if len(prefixes := self._prefixes):
            prefix = np.uint64(segments.prefix_of(key))
            position = int(prefixes.searchsorted(prefix))
            while position < len(prefixes) and prefixes[position] == prefix:
                found.append(self._places[position].item()[1:])
                position += 1
        return found

    def _read(self, batch: _Batch, offset: int, length: int) -> bytes:
        if (unwritten := batch.unwritten) is not None:
            return bytes(unwritten[offset : offset + length])
        if (place := batch.place) is None:
            return b""
        block, start = divmod(place[1] + offset, _BLOCK_BYTES)
        try:
            if start + length > _BLOCK_BYTES:
                return (self._folder / place[0]).read_range(place[1] + offset, length)
            return self._block(place[0], block)[start : start + length]
        except OSError:
            if batch.place == place:
                raise
            return self._read(batch, offset, length)  # it has just been merged

    def _block(self, name: str, number: int) -> bytes:
        """Return one block of a file, through a cache.

        Records are mostly asked for in the order that they were written.
        """
        if (block := self._blocks.get((name, number))) is None:
            block = (self._folder / name).read_range(number * _BLOCK_BYTES, _BLOCK_BYTES)
            with self._lock:
                self._blocks[name, number] = block
                self._cached_bytes += len(block)
                while self._cached_bytes > _CACHE_BYTES:
                    self._cached_bytes -= len(self._blocks.popitem(last=False)[1])
        return block

    def _forget(self, batch: _Batch) -> None:
        """Forget a batch's file, which is gone.

        If another driver merged it, listing the folder again finds the records.
        """
        file = self._files.pop(batch.place[0], None) if batch.place else None
        for each in file.batches if file else [batch]:
            each.place = None
        self._is_listed = False
