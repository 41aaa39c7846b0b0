"""A folder or file, on this machine or behind any pyarrow.fs URL."""

import contextlib
import os
import posixpath
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit

import pyarrow as pa
from pyarrow import fs

from ..runtime.folders import write_whole
from .errors import InputError, RunError
from .text import redact

_SPARE = ".triptych-spare"


@dataclass(frozen=True)
class Location:
    """A path on a pyarrow file system, with the name under which the user sees it."""

    system: fs.FileSystem
    path: str
    shown: str
    """How to name it to the user: as they gave it, less any credentials."""

    @classmethod
    def parse(cls, text: str) -> "Location":
        """Return the location of a local path or a URL. Raise InputError for an unusable URL."""
        if "://" not in text:
            path = Path(text).expanduser()
            whole = path.resolve() if path.name in ("", "..") else path.absolute()
            return cls(fs.LocalFileSystem(), str(whole), str(path))
        try:
            system, inside = fs.FileSystem.from_uri(_with_single_uploads(text))
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                redact(
                    f"cannot open {text} ({error}). Give a folder or a URL like s3://bucket/runs."
                )
            ) from None
        return cls(system, inside.rstrip("/"), redact(text))

    def __truediv__(self, name: str) -> "Location":
        if "://" in self.shown:
            url = urlsplit(self.shown)
            shown = urlunsplit(url._replace(path=f"{url.path.rstrip('/')}/{name}"))
        else:
            shown = posixpath.join(self.shown, name)
        return Location(self.system, f"{self.path}/{name}", shown)

    def __str__(self) -> str:
        return self.shown

    @property
    def name(self) -> str:
        """Return the last part of the path."""
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        """Return the folder that holds this location."""
        if "://" in self.shown:
            url = urlsplit(self.shown)
            shown = urlunsplit(url._replace(path=posixpath.dirname(url.path.rstrip("/"))))
        else:
            shown = posixpath.dirname(self.shown) or "."
        return Location(self.system, posixpath.dirname(self.path), shown)

    @property
    def is_local(self) -> bool:
        """Return whether this is on the machine's own file system, so that `open` works."""
        return isinstance(self.system, fs.LocalFileSystem)

    def is_inside(self, folder: "Location") -> bool:
        """Return whether this lies within a folder, once links and `..` are followed."""
        real = os.path.realpath if self.is_local else posixpath.normpath
        return real(self.path).startswith(f"{real(folder.path).rstrip('/')}/")

    def exists(self) -> bool:
        """Return whether there is a file or a folder here."""
        return bool(self.system.get_file_info(self.path).type != fs.FileType.NotFound)

    def is_file(self) -> bool:
        """Return whether there is a file here, and not a folder or nothing."""
        return bool(self.system.get_file_info(self.path).is_file)

    def folders(self) -> list["Location"]:
        """Return the folders directly inside, sorted by name. A missing folder has none."""
        found = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return [self / name for name in sorted(e.base_name for e in found if not e.is_file)]

    def files(self) -> dict[str, int]:
        """Return the size in bytes of every file at any depth below, by its relative path."""
        below = fs.FileSelector(self.path, recursive=True, allow_not_found=True)
        return {
            posixpath.relpath(f"/{entry.path}", f"/{self.path}"): entry.size
            for entry in self.system.get_file_info(below)
            if entry.is_file and not entry.path.endswith(_SPARE)
        }

    def read(self) -> bytes:
        """Return the file's bytes, from its spare copy if an unfinished write left it empty."""
        if self.is_local:
            return Path(self.path).read_bytes()
        if (data := self._download(self)) or self._uploads_whole:
            return data
        try:
            return self._download(self._spare)
        except FileNotFoundError:  # the write has ended meanwhile
            return self._download(self)

    def read_range(self, offset: int, length: int) -> bytes:
        """Return `length` bytes from `offset`, or fewer at the end of the file."""
        with self.system.open_input_file(self.path) as file:
            return bytes(file.read_at(max(0, min(length, file.size() - offset)), offset))

    def write(self, data: bytes) -> None:
        """Write the file so that readers see all of it or none."""
        if self.is_local:
            write_whole(self.path, data)
        elif self._uploads_whole:
            self._upload(self, data)
        else:
            self._upload(self._spare, data)
            self._upload(self, data)
            self._spare.delete_file()

    @property
    def _uploads_whole(self) -> bool:
        return bool(self.system.type_name in ("s3", "gcs"))

    @property
    def _spare(self) -> "Location":
        """Return where a second copy of the file is kept during a write.

        Azure empties a file, then fills it. Meanwhile, or after a kill, the copy has it all.
        """
        return self.parent / f".{self.name}{_SPARE}"

    def _upload(self, target: "Location", data: bytes) -> None:
        with self.system.open_output_stream(target.path, compression=None) as stream:
            stream.write(data)

    def _download(self, source: "Location") -> bytes:
        with self.system.open_input_stream(source.path, compression=None) as stream:
            return bytes(stream.read())

    def copy_to(self, target: "Location") -> None:
        """Copy this file to `target`, on any file system. Missing local folders are made."""
        if target.is_local:
            Path(target.path).parent.mkdir(parents=True, exist_ok=True)
        if self.is_local and target.is_local:  # inside the kernel, which is several times quicker
            shutil.copyfile(self.path, target.path)
            return
        fs.copy_files(
            self.path,
            target.path,
            source_filesystem=self.system,
            destination_filesystem=target.system,
        )

    def delete_file(self) -> None:
        """Delete the file, if it exists."""
        with contextlib.suppress(FileNotFoundError):
            self.system.delete_file(self.path)


def _with_single_uploads(url: str) -> str:
    """Return an S3 URL with the option that writes a small file in one request.

    Left alone, Arrow makes three requests to write even the smallest file to S3.
    """
    if not url.startswith("s3://") or "allow_delayed_open" in url:
        return url
    return f"{url}{'&' if '?' in url else '?'}allow_delayed_open=true"


def reason(error: OSError) -> str:
    """Return the operating system's words for a failure, without Python's or Arrow's wrapping."""
    return os.strerror(error.errno) if error.errno else redact(str(error))


@contextlib.contextmanager
def writing_to(out: Location) -> Iterator[None]:
    """Turn a failed write into the error that stops the whole run."""
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot write to {out}: {reason(error)}. Make room or allow writing, "
            "then run the same command to carry on."
        ) from None
