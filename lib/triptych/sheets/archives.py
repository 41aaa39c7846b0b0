"""Unpacks compressed files and archives, within a limit on their size."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO, NamedTuple

import pyarrow as pa

from ..base.errors import InputError, amount_of_memory
from ..definitions.input_reader import MAX_INPUT_BYTES

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
_CODECS |= {b"BZh%d" % level: "bz2" for level in range(1, 10)}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError)
_DEEPEST = 4


class Member(NamedTuple):
    """An unpacked file: its name for messages, and its bytes."""

    name: str
    data: bytes


def members(file: str, data: bytes) -> list[Member]:
    """Return the files in an archive, in its order and without hidden ones.

    A plain file or a workbook is its own only member.
    """
    return list(_Unpacker(file).unpack(file, data, 0))


class _Unpacker:
    def __init__(self, file: str) -> None:
        self._file, self._room = file, MAX_INPUT_BYTES

    def unpack(self, name: str, data: bytes, depth: int) -> Iterator[Member]:
        """Yield the plain files within some data, unpacking nested archives too."""
        try:
            inner = self._inside(name, data)
        except (*_DAMAGE, zlib.error, pa.ArrowException) as error:
            raise InputError(f"cannot unpack {name} ({str(error)[:100]}). Save it again.") from None
        if inner is None:
            yield Member(name, data)
        elif depth == _DEEPEST:
            raise InputError(f"{self._file} holds archives within archives. Unpack it.")
        elif depth:  # its own bytes were counted, and now its content is
            self._room += len(data)
        for member in inner or ():
            yield from self.unpack(*member, depth + 1)

    def _inside(self, name: str, data: bytes) -> list[Member] | None:
        for codec in (codec for magic, codec in _CODECS.items() if data.startswith(magic)):
            with _decompressed(data, codec) as stream:
                return [Member(name, self._read(stream))]
        if data.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                self._claim(sum(entry.file_size for entry in archive.infolist()))
                if _WORKBOOK_PARTS & set(archive.namelist()):
                    return None
                files = (f for f in archive.infolist() if not f.is_dir() and _is_shown(f.filename))
                return [Member(f"{name}: {f.filename}", archive.read(f)) for f in files]
        if data[257:262] == b"ustar":
            with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                parts = (each for each in tar if each.isfile() and _is_shown(each.name))
                streams = ((each.name, tar.extractfile(each)) for each in parts)
                return [Member(f"{name}: {own}", self._read(s)) for own, s in streams if s]
        return None

    def _read(self, stream: IO[bytes]) -> bytes:
        whole = io.BytesIO()
        while piece := stream.read(1 << 22):
            self._claim(len(piece))
            whole.write(piece)
        return whole.getvalue()

    def _claim(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            limit = amount_of_memory(MAX_INPUT_BYTES)
            raise InputError(f"{self._file} unpacks to over {limit}. Split it.")


def _decompressed(data: bytes, codec: str) -> IO[bytes]:
    if codec == "xz":
        return lzma.open(io.BytesIO(data))
    stream: IO[bytes] = pa.CompressedInputStream(pa.BufferReader(data), codec)
    return stream


def _is_shown(name: str) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
