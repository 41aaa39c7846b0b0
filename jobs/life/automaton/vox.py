"""Reads and writes MagicaVoxel's `.vox` files.

A file is made of chunks, each with a name, two lengths and content. `XYZI` lists the voxels.
"""

import struct

import numpy as np

from triptych.sdk import Array, InputError

_MAGIC = b"VOX "
_CHUNK = struct.Struct("<4sII")
_LARGEST = 256
_BLUE = 155
"""The index of a blue in the usual palette."""


def is_vox(name: str, data: bytes) -> bool:
    """Return whether a file is a `.vox`, by its first bytes or its suffix."""
    return data.startswith(_MAGIC) or name.lower().endswith(".vox")


def read_vox(name: str, data: bytes) -> Array:
    """Return the cells of a `.vox` file with one model. A voxel of any colour is a live cell."""
    if not data.startswith(_MAGIC):
        raise InputError(f"{name} is not MagicaVoxel's kind of .vox. Export it as that.")
    models, at = [], 8
    try:
        while at < len(data):
            kind, length, below = _CHUNK.unpack_from(data, at)
            at += _CHUNK.size
            if at + length + below > len(data):
                raise ValueError
            if kind == b"XYZI":
                (count,) = struct.unpack_from("<I", data, at)
                models.append(np.frombuffer(data[at + 4 : at + length], np.uint8, 4 * count))
            at += length
    except (struct.error, ValueError):
        raise InputError(f"{name} is cut short or damaged. Save it again.") from None
    if len(models) != 1:
        raise InputError(f"{name} holds {len(models)} models. Save exactly one, or merge them.")
    return np.unique(models[0].reshape(-1, 4)[:, :3], axis=0).astype(np.int16)


def write_vox(cells: Array) -> bytes:
    """Return a `.vox` file of these cells. Raise InputError if they are over 256 across."""
    own = cells - cells.min(axis=0) if len(cells) else cells
    sides = own.max(axis=0, initial=0) + 1
    if sides.max() > _LARGEST:
        raise InputError(
            f"this is {sides.max()} cells across, and .vox holds {_LARGEST}. Write .rle3 instead."
        )
    voxels = np.column_stack([own, np.full(len(own), _BLUE)]).astype(np.uint8).tobytes()
    model = _chunk(b"SIZE", struct.pack("<3I", *sides))
    model += _chunk(b"XYZI", struct.pack("<I", len(own)) + voxels)
    return _MAGIC + struct.pack("<I", 150) + _chunk(b"MAIN", b"", model)


def _chunk(kind: bytes, content: bytes, below: bytes = b"") -> bytes:
    return _CHUNK.pack(kind, len(content), len(below)) + content + below
