"""Puts the files that tasks left into the run folder, and lists them in a table."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.errors import RunError
from ..base.location import Location
from ..rows.output import Output
from ..runs.file_names import ARTIFACTS
from ..runs.manifest import sha256
from ..runs.parquet import POINT
from ..runtime.messages import LeftFile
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


def write_artifacts(
    folder: Path, outputs: Iterable[tuple[int, Output]], store: Location
) -> list[dict[str, Any]]:
    """Put the tasks' files in the run folder, and return the rows of the table that lists them.

    Each file is a copy, so that altering it cannot harm the store. Equal files in the run are hard
    links to one another.
    """
    rows, first_of, made = [], dict[tuple[str, bool], str](), set[str]()
    for point, output in outputs:
        for place, file in _placed(point, [*output.files()]):
            target = f"{folder}/{place}"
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
