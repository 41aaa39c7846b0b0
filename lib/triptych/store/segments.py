"""A segment: a file of many stored records, behind a small index.

    count | count x (first 8 bytes of the key, length) | CRC of all that | records
    record = CRC | key | value

A record has its own checksum, so damage costs only the records that it touches.
"""

import zlib

import numpy as np

from ..base.arrays import Array

KEY_BYTES = 20
ENTRY = np.dtype([("prefix", "<u8"), ("length", "<u4")])


def record(key: bytes, value: bytes) -> bytes:
    """Return the bytes of a record: its CRC, its key and its value."""
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(4, "little") + key + value


def value_in(data: bytes, key: bytes) -> bytes | None:
    """Return a record's value, or None if the record is damaged or has another key."""
    is_whole = data[:4] == zlib.crc32(memoryview(data)[4:]).to_bytes(4, "little")
    return data[4 + KEY_BYTES :] if is_whole and data[4 : 4 + KEY_BYTES] == key else None


def prefix_of(key: bytes) -> int:
    """Return a key's first 8 bytes as a number, which is what an index holds of it."""
    return int.from_bytes(key[:8], "little")


def head(index: Array) -> bytes:
    """Return the bytes that begin a segment: the count, the index and their CRC."""
    data = len(index).to_bytes(4, "little") + index.tobytes()
    return data + zlib.crc32(data).to_bytes(4, "little")


def head_length(start: bytes) -> int:
    """Return the length in bytes of a segment's head, from its first four bytes."""
    return 8 + ENTRY.itemsize * int.from_bytes(start[:4], "little")


def index_in(start: bytes) -> Array | None:
    """Return the index at the start of a segment, or None if the head is damaged."""
    end = head_length(start)
    if start[end - 4 : end] != zlib.crc32(start[: end - 4]).to_bytes(4, "little"):
        return None
    return np.frombuffer(start[4 : end - 4], ENTRY)
