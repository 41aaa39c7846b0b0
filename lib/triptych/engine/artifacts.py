"""Puts the files that tasks left into the run folder, and lists them in a table."""

import contextlib
import hashlib
import io
import os
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.errors import RunError
from ..base.location import Location
from ..rows.output import Output
from ..runs.manifest import sha256
from ..runs.names import ARTIFACTS
from ..runs.parquet import POINT
from ..runtime.messages import LeftFile
from ..secrecy.vault import Vault
from ..store.files import FILES, is_intact

SCHEMA = pa.schema(
    [
        POINT,
        ("name", pa.string()),
        ("size", pa.int64()),
        ("sha256", pa.string()),
        ("path", pa.string()),
    ]
)
_SEARCHED_UP_TO = 2 * 10**8
"""Bytes. A task may save its config, with a secret in it, as a file or inside a model."""


def write_artifacts(
    folder: Path, outputs: Iterable[tuple[int, Output]], store: Location, vault: Vault
) -> list[dict[str, Any]]:
    """Put the tasks' files in the run folder, and return the rows of the table that lists them.

    Each file is a copy, so that altering it cannot harm the store. Equal files in the run are hard
    links to one another.
    """
    rows, first_of, made = [], dict[tuple[str, bool], str](), set[str]()
    for point, output in outputs:
        for place, file in _placed(point, [*output.files()]):
            file, target = _without_secrets(file, store, vault), f"{folder}/{place}"
            if (above := target.rpartition("/")[0]) not in made:
                made.add(above)
                os.makedirs(above, exist_ok=True)
            first = first_of.setdefault((file.sha256, file.is_program), target)
            if first == target or not _linked(first, target):
                _copy(file, store, target)
            row = point, file.name, file.size, file.sha256, place
            rows.append(dict(zip(SCHEMA.names, row, strict=True)))
    return rows


def _placed(point: int, of_tasks: list[tuple[LeftFile, ...]]) -> Iterator[tuple[str, LeftFile]]:
    """Yield each file of a point's tasks, after its path in the run folder.

    A point's tasks share its folder. If two use one name, each task gets a numbered folder.
    """
    tops = Counter(t for own in of_tasks for t in {file.name.partition("/")[0] for file in own})
    is_crowded = any(count > 1 for count in tops.values())
    for number, own in enumerate(of_tasks):
        above = f"{ARTIFACTS}/{point}/{number}" if is_crowded else f"{ARTIFACTS}/{point}"
        yield from ((f"{above}/{file.name}", file) for file in own)


def _without_secrets(file: LeftFile, store: Location, vault: Vault) -> LeftFile:
    if vault.distinctive and file.size <= _SEARCHED_UP_TO:
        with contextlib.suppress(OSError):
            data = (store / FILES / file.sha256).read() if file.data is None else file.data
            if (new := _scrubbed(data, vault)) != data:
                vault.altered[file.name] = None
                digest = hashlib.sha256(new).hexdigest()
                return file._replace(size=len(new), sha256=digest, data=new)
    return file


def _scrubbed(data: bytes, vault: Vault) -> bytes:
    """Return a file's bytes with the secrets taken out.

    A zip, such as torch saves, is written again, since its members have checksums.
    """
    if data.startswith(b"PK\x03\x04"):
        with (
            contextlib.suppress(zipfile.BadZipFile, RuntimeError),
            zipfile.ZipFile(io.BytesIO(data)) as old,
        ):
            small = [each for each in old.infolist() if each.file_size <= _SEARCHED_UP_TO]
            if all((own := old.read(each)) == vault.blank_out(own) for each in small):
                return data
            with zipfile.ZipFile(whole := io.BytesIO(), "w") as new:
                for each in old.infolist():
                    new.writestr(each, vault.blank_out(old.read(each)))
            return whole.getvalue()
    if (blanked := vault.blank_out(data)) == data or b"\0" in data:
        return blanked
    try:
        return vault.scrub_distinctive(data.decode()).encode()
    except UnicodeError:
        return blanked


def _linked(first: str, target: str) -> bool:
    try:
        os.link(first, target)
    except OSError:  # this disk has no hard links, or the file has too many
        return False
    return True


def _copy(file: LeftFile, store: Location, target: str) -> None:
    mode = 0o777 if file.is_program else 0o666
    descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    with open(descriptor, "wb") as copy:
        copy.write(file.data or b"")
    if file.data is not None:
        return
    stored, copied = store / FILES / file.sha256, Location.parse(target)
    with contextlib.suppress(FileNotFoundError):
        stored.copy_to(copied)
        if is_intact(stored.path, file.size) if stored.is_local else sha256(copied) == file.sha256:
            return
    stored.delete_file()
    raise RunError(
        f"the stored copy of {file.name} is gone or damaged. Run the same command again."
    )
