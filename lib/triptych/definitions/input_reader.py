"""Reads users' input files, each only once, so that its hash and its content always agree."""

import contextlib
import glob
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..base.errors import InputError, amount_of_memory
from ..base.location import reason
from ..runs.input_tables import Source, table_as_parquet, table_holding, table_named
from ..runs.originals import original_of
from ..tracking.importing import explained, function_in, import_own, resolve
from ..tracking.pickling import portable
from .function_key import Function
from .input_file import InputFile

MAX_INPUT_BYTES = 10**9
_LONGEST_NAME = 100
"""A longer word is not sought in runs, since the system may refuse to look for such a file."""


class InputFiles:
    """The files that one sweep names, by the names that its configs gave."""

    def __init__(
        self, config_dir: Path | None, shipped: Mapping[str, str], out: str = "results"
    ) -> None:
        self._config_dir = config_dir
        self._shipped = shipped
        self._out = out
        self.inherited_secrets: dict[str, str] = {}
        """The secrets in the tables and files that were taken from other runs, by name."""
        self._texts_seen: set[str] = set()
        self.opened: dict[str, InputFile] = {}
        self.places: dict[str, Path] = {}
        """The path of each file that was opened, by its name."""
        self.declared: dict[str, Path] = {}
        """Files and folders that a task will open by itself."""
        self.paths: dict[str, Path] = {}
        """The values of keys that are paths."""
        self.sources: dict[str, Source] = {}
        self.functions: dict[str, str] = {}
        """The functions that keys name, each as `module:name`."""

    def open(
        self, name: str, many: bool = False, table: str | None = None, found_in: Sequence[str] = ()
    ) -> InputFile:
        """Return the file of this name, reading it only the first time.

        With `many`, a folder or a glob comes as a zip of its files. With a `table`, a run's name
        stands for that table of the run. So does a value in one of the columns `found_in`.
        """
        if name not in self.opened:
            found = None if name in self._shipped else table_named(name, self._out, table)
            is_a_word = found_in and name.isidentifier() and len(name) < _LONGEST_NAME
            if not found and is_a_word and not self._path_of(name, many).exists():
                found = table_holding(name, self._out, found_in)
            if found:
                self.sources[name] = Source.of(*found)
                original, secrets = original_of(found[0])
                self.inherited_secrets |= secrets
                data = table_as_parquet(original, found[1], MAX_INPUT_BYTES)
            else:
                data = self._read(name, many)
            digest = hashlib.sha256(data).hexdigest()
            self.opened[name] = InputFile(name, digest, data, self.sources.get(name))
        return self.opened[name]

    def function(self, name: str) -> Function:
        """Import the function that a key names as `FILE.py:NAME` or `module:name`, and pack it."""
        target, folders = resolve(self._shipped.get(name, name), self._config_dir)
        module, _, own = target.partition(":")
        with explained(name, "function"):
            home = import_own(module, folders)
        found = function_in(home, own)
        self.functions[name] = target
        return Function(name, portable(found, own))

    def path(self, name: str) -> Path:
        """Return the path that a key names, and note it as declared if it exists."""
        path = Path(self._shipped.get(name, name)).expanduser()
        self.note_if_a_table(name)
        self.paths[name] = path
        if os.path.exists(path):  # noqa: PTH110
            self.declared[name] = path
        return path

    def note_if_a_table(self, text: str) -> None:
        """Note a text as a declared input if it is the folder of a run's table.

        Such a folder will be opened, perhaps where no hook sees it.
        """
        if "/" in text and "://" not in text and text not in self._texts_seen:
            self._texts_seen.add(text)
            with contextlib.suppress(InputError, OSError, ValueError):
                if os.path.isdir(text) and (found := table_named(text, self._out)):  # noqa: PTH112
                    self.sources[text], self.declared[text] = Source.of(*found), Path(text)

    def _path_of(self, name: str, many: bool) -> Path:
        """Return where a name leads: from the working folder, or else from that of the configs."""
        path = Path(self._shipped.get(name, name)).expanduser()
        is_here = path.exists() or (many and self._gather(path))
        return self._config_dir / path if self._config_dir and not is_here else path

    def _read(self, name: str, many: bool) -> bytes:
        try:
            path = self._path_of(name, many)
            files = [path] if path.is_file() else self._gather(path) if many else []
            if not files:
                raise InputError(f"there is no file {name}. Give its path from {Path.cwd()}.")
            if (size := sum(file.stat().st_size for file in files)) > MAX_INPUT_BYTES:
                raise InputError(
                    f"{name} holds {amount_of_memory(size)}, and the limit is "
                    f"{amount_of_memory(MAX_INPUT_BYTES)}. Split it, or save it as Parquet."
                )
            self.places[name] = path
            return path.read_bytes() if path.is_file() else _zipped(files)
        except OSError as error:
            raise InputError(f"cannot read {name}: {reason(error)}.") from None

    def _gather(self, path: Path) -> list[Path]:
        """Return the files of a folder or a glob, sorted as people number them, with 10 after 9.

        The runs in `out` are left out, unless the path is itself inside `out`.
        """
        files = files_matching(path)
        if not path.resolve().is_relative_to(out := Path(self._out).resolve()):
            files = [file for file in files if not file.resolve().is_relative_to(out)]
        return sorted(files, key=_with_numbers_padded)


def files_matching(path: Path) -> list[Path]:
    """Return the files that are in a folder, at any depth, or that match a glob."""
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    return list(filter(Path.is_file, map(Path, glob.glob(pattern, recursive=True))))  # noqa: PTH207


def _with_numbers_padded(path: Path) -> tuple[str, Path]:
    return re.sub(r"\d+", lambda number: number[0].zfill(30), str(path).lower()), path


def _zipped(files: list[Path]) -> bytes:
    """Return a zip of some files.

    The same files give the same bytes, wherever they are and whenever they were saved.
    """
    whole, top = io.BytesIO(), os.path.commonpath([file.parent for file in files])
    with zipfile.ZipFile(whole, "w") as archive:
        for file in files:
            archive.writestr(zipfile.ZipInfo(file.relative_to(top).as_posix()), file.read_bytes())
    return whole.getvalue()
