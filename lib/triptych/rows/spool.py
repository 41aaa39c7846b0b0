"""Emitted rows wait on disk until the run folder is written, so the driver holds no table.

All points append to one unnamed file, which vanishes with the process.
"""

import tempfile
from typing import Any, NamedTuple

from ..base.location import Location, writing_to

_TAIL_BYTES = 1 << 20


class Chunk(NamedTuple):
    """The place of some data in the spool, in bytes, with its table and how it is encoded."""

    table: str
    form: str
    offset: int
    length: int


class Spool:
    """A temporary file that is only appended to, and whose last bytes are buffered in memory."""

    def __init__(self, out: Location, scratch: bool = False) -> None:
        """Open the file beside the results, where there must be room.

        If it is `scratch`, or `out` is a URL, it goes in the temporary folder instead.
        """
        self._out = out
        self._file = tempfile.TemporaryFile(  # noqa: SIM115
            dir=out.path if out.is_local and not scratch else None, prefix=".spool", buffering=0
        )
        self._written = 0
        self._tail = bytearray()

    def append(self, table: str, form: str, data: Any) -> Chunk:
        """Add bytes at the end, and return the chunk by which to read them back."""
        chunk = Chunk(table, form, self._written + len(self._tail), len(data))
        if len(self._tail) + len(data) < _TAIL_BYTES:
            self._tail += memoryview(data)
            return chunk
        with writing_to(self._out):
            self._file.seek(self._written)
            for rest in (memoryview(bytes(self._tail)), memoryview(data)):
                while rest:
                    rest = rest[self._file.write(rest) :]
        self._written, self._tail = chunk.offset + chunk.length, bytearray()
        return chunk

    def read(self, chunk: Chunk) -> bytes:
        """Return a chunk's bytes, from the buffer or the file."""
        if (start := chunk.offset - self._written) >= 0:
            return bytes(self._tail[start : start + chunk.length])
        self._file.seek(chunk.offset)
        return self._file.read(chunk.length)

    def close(self) -> None:
        """Close the file, which deletes it."""
        self._file.close()
