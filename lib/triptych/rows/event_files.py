"""Reads the scalars in TensorBoard's event files.

A task's Python may have only a writer, such as tensorboardX, so this needs no library. A file is
a series of TFRecords, and each holds one `Event` in the wire format of Protocol Buffers.
"""

import struct
from collections.abc import Iterator
from typing import Any

Scalar = tuple[int, str, float]
"""A step, a tag and a value."""
_HEADER, _FOOTER = 12, 4
_STEP, _SUMMARY = 2, 5
_TAG, _SIMPLE_VALUE, _TENSOR = 1, 2, 8
_DTYPE, _SHAPE, _CONTENT = 1, 2, 4
_FLOATS = {1: ("<f", 5), 2: ("<d", 6)}
"""By a tensor's dtype: how its number is packed, and the field that may hold it."""


def scalars_in(data: bytes) -> tuple[list[Scalar], int]:
    """Return the scalars in some records, and the length of the records that are whole."""
    found, start = list[Scalar](), 0
    while start + _HEADER <= len(data):
        end = start + _HEADER + int.from_bytes(data[start : start + 8], "little")
        if end + _FOOTER > len(data):
            break
        event = dict(_fields(memoryview(data)[start + _HEADER : end]))
        for _, packed in _fields(event.get(_SUMMARY, b"")):
            value = dict(_fields(packed))
            if (number := _number_in(value)) is not None:
                tag = bytes(value.get(_TAG, b"")).decode(errors="replace")
                found.append((_signed(event.get(_STEP, 0)), tag, number))
        start = end + _FOOTER
    return found, start


def _number_in(value: dict[int, Any]) -> float | None:
    if _SIMPLE_VALUE in value:
        return float(struct.unpack("<f", value[_SIMPLE_VALUE])[0])
    tensor = dict(_fields(value.get(_TENSOR, b"")))
    if tensor.get(_DTYPE) not in _FLOATS or tensor.get(_SHAPE):
        return None
    form, field = _FLOATS[tensor[_DTYPE]]
    data = tensor.get(field) or tensor.get(_CONTENT, b"")
    return float(struct.unpack(form, data)[0]) if len(data) == struct.calcsize(form) else None


def _fields(data: Any) -> Iterator[tuple[int, Any]]:
    """Yield the number and the value of each field of a message: an int, or some bytes."""
    place = 0
    while place < len(data):
        key, place = _varint(data, place)
        if key & 7 == 0:
            value, place = _varint(data, place)
            yield key >> 3, value
            continue
        size, place = _varint(data, place) if key & 7 == 2 else (8 if key & 7 == 1 else 4, place)
        yield key >> 3, data[place : place + size]
        place += size


def _varint(data: Any, place: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[place] & 127) << shift
        place, shift = place + 1, shift + 7
        if data[place - 1] < 128:
            return value, place


def _signed(number: int) -> int:
    return number - 2**64 if number >= 2**63 else number
