"""The log of a run that has not ended, in `out/.running/.NAME`: its states, rows and failures.

The driver appends lines of JSON. A long curve's rows are split over two files, so that a reader
can draw it from the first alone.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..base.location import Location
from .file_names import RUNNING
from .manifest import Manifest

Row = dict[str, Any]
Event = dict[str, Any]
"""A `point` with new values of some of its fields, or with some `rows` of a `table`."""
_ABOUT, _MAIN, _REST = "about.json", "main", "rest"
_OWN = re.compile(r"\d{8}\.(main|rest|json)|about\.json|\w{64}\.picture")
_STRIDES = (256, 1), (1024, 11), (4096, 47), (16_384, 191), (65_536, 761), (10**18, 3037)
"""Up to each row number, which rows are in the main file. Primes keep labels that take turns."""


@dataclass
class Curve:
    """The rows that one point has given for one table, by their numbers."""

    attempt: int = 0
    """Rises when the rows start again, as after a retry."""
    rows: dict[int, Row] = field(default_factory=dict)


class LiveFolder:
    """The writing side of a run's live log."""

    def __init__(self, out: Location, name: str) -> None:
        self.out, self.path = out, f"{RUNNING}/.{name}"
        self._folder, self._count = out / RUNNING / f".{name}", 0

    def describe(self, about: Manifest) -> None:
        """Write the fields of the run's manifest that are known so far, such as its config."""
        (self._folder / _ABOUT).write(json.dumps(about).encode())

    def add(self, events: list[Event], curves: dict[tuple[int, str], Curve]) -> None:
        """Append the points' new fields, and new rows by point and table."""
        parts: dict[str, list[Event]] = {_REST: [], _MAIN: list(events)}
        for (point, table), curve in curves.items():
            own: dict[str, dict[int, Row]] = {_MAIN: {}, _REST: {}}
            last = max(curve.rows, default=0)
            for number, row in curve.rows.items():
                own[_MAIN if number == last or _is_main(number) else _REST][number] = row
            heading = {"point": point, "table": table, "attempt": curve.attempt}
            for part in (_MAIN, _REST) if own[_REST] else (_MAIN,):
                parts[part].append(heading | {"rows": own[part]})
        self._count += not self._folder.is_local  # an object store cannot append
        for part in (part for part, own in parts.items() if own):
            file, line = self._folder / f"{self._count:08}.{part}", f"{json.dumps(parts[part])}\n"
            if file.is_local:
                with Path(file.path).open("a") as stream:
                    stream.write(line)
            else:
                file.write(line.encode())

    def add_picture(self, sha256: str, data: bytes) -> str:
        """Save a small picture, and return its path from `out`."""
        (self._folder / f"{sha256}.picture").write(data)
        return f"{self.path}/{sha256}.picture"

    def clear(self) -> None:
        """Delete the log and its folder, as far as that is possible."""
        with contextlib.suppress(OSError):
            for name in filter(_OWN.fullmatch, self._folder.files()):
                (self._folder / name).delete_file()
            if self._folder.is_local:
                Path(self._folder.path).rmdir()


class LiveReader:
    """The reading side of a run's live log, which reads each line once."""

    def __init__(self, out: Location, name: str, most_bytes: float = float("inf")) -> None:
        """Prepare to read. Long curves are thinned once their further rows take `most_bytes`."""
        self.out, self._folder, self._most_bytes = out, out / RUNNING / f".{name}", most_bytes
        self.about: Manifest = {}
        self.points: dict[int, Event] = {}
        self.curves: dict[tuple[int, str], Curve] = {}
        self.changed: set[tuple[int, str]] = set()
        """The curves that have changed since the caller last emptied this."""
        self.is_thinned = False
        self._offsets: dict[str, int] = {}

    def sizes(self) -> dict[str, int]:
        """Return the size of each of the log's files. They change whenever the log does."""
        return {name: size for name, size in self._folder.files().items() if _OWN.fullmatch(name)}

    def catch_up(self) -> bool:
        """Read what is new, and return whether the run has described itself yet."""
        try:
            sizes = self.sizes()
            further = sum(size for name, size in sizes.items() if name.endswith(_REST))
            self.is_thinned = further > self._most_bytes
            wanted = (_MAIN,) if self.is_thinned else (_MAIN, _REST)
            for name in sorted(name for name in sizes if name.endswith(wanted)):
                for event in self._new_events(name, sizes[name]):
                    self._take(event)
            self.about = json.loads((self._folder / _ABOUT).read())
        except (OSError, ValueError):  # the run has ended, or has started again
            return False
        return True

    def _new_events(self, name: str, size: int) -> Iterator[Event]:
        if size > (offset := self._offsets.get(name, 0)):
            *lines, _ = (self._folder / name).read_range(offset, size - offset).split(b"\n")
            self._offsets[name] = offset + sum(map(len, lines)) + len(lines)
            yield from (event for line in lines for event in json.loads(line))

    def _take(self, event: Event) -> None:
        if "table" not in event:
            self.points.setdefault(event["point"], {}).update(event)
            return
        key = event["point"], event["table"]
        if key not in self.curves or event["attempt"] > self.curves[key].attempt:
            self.curves[key] = Curve(event["attempt"])
        if event["attempt"] == (curve := self.curves[key]).attempt:
            curve.rows.update(zip(map(int, event["rows"]), event["rows"].values(), strict=True))
            self.changed.add(key)


def _is_main(number: int) -> bool:
    for limit, stride in _STRIDES:
        if number < limit:
            return number % stride == 0
    return False
