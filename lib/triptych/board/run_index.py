"""Keeps the list of the runs in `out` current, reading only the manifests that have changed."""

import contextlib
import threading
import time
from typing import Any

from ..analysis.outdated import changes_since
from ..analysis.run_list import Entry, telling_keys
from ..base.errors import InputError
from ..base.location import Location
from ..runs.differences import summed_up
from ..runs.file_names import LABELS, MANIFEST
from ..runs.labels import Labels
from ..runs.manifest import read_manifest
from ..runs.status import unfinished_in

Row = dict[str, Any]
_SECONDS_BETWEEN, _IDLE_FACTOR = 2, 50
"""Every run is checked against the project this often, or less if that takes long."""


class RunIndex:
    """The rows of the board's list."""

    def __init__(self, out: Location) -> None:
        self._out, self._lock = out, threading.Lock()
        self._entries: dict[str, tuple[Any, Entry]] = {}
        """Each run, after the times at which its manifest and labels were written."""
        self._rows: dict[str, Row] = {}
        self._due = 0.0

    def rows(self, may_recheck: bool = True) -> list[Row]:
        """Return a row for each run: those under way first, and then the newest."""
        with self._lock:
            started = time.monotonic()
            is_due = not self._due or (may_recheck and started > self._due)
            self._refresh(is_due)
            if is_due:
                spent = time.monotonic() - started
                self._due = started + max(_SECONDS_BETWEEN, _IDLE_FACTOR * spent)
            going = {}
            for name, status in unfinished_in(self._out).items():
                usual = {"name": name, "keys": "", "tags": [], "outdated": "", "created": ""}
                going[name] = self._rows.get(name, usual) | {
                    "state": status["state"],
                    "jobs": ", ".join(status["jobs"]),
                    "points": status["points"],
                    "progress": f"{status['finished']:,} of {status['points']:,} points are done.",
                }
            return [*going.values(), *(row for n, row in self._rows.items() if n not in going)]

    def _refresh(self, rereads_all: bool) -> None:
        folders = [each for each in self._out.folders() if not each.name.startswith(".")]
        paths = [f"{each.path}/{name}" for each in folders for name in (MANIFEST, LABELS)]
        times = [info.mtime_ns for info in self._out.system.get_file_info(paths)]
        found = {}
        for folder, stamp in zip(folders, zip(times[::2], times[1::2], strict=True), strict=True):
            known = self._entries.get(folder.name)
            if known and known[0] == stamp and not rereads_all:
                found[folder.name] = known
            elif stamp[0] and (entry := self._read(folder)):
                found[folder.name] = stamp, entry
        if rereads_all or found != self._entries:
            self._entries = found
            self._rows = _rows_of([entry for _, entry in found.values()])

    def _read(self, folder: Location) -> Entry | None:
        with contextlib.suppress(InputError, OSError):
            if (folder / MANIFEST).is_inside(self._out):
                changes = changes_since(folder, manifest := read_manifest(folder))
                manifest.pop("dependencies", None)
                return Entry(folder, manifest, Labels.of(folder), changes)
        return None


def _rows_of(entries: list[Entry]) -> dict[str, Row]:
    changes = {entry.folder.name: entry.changes for entry in entries}
    entries = sorted(entries, key=lambda entry: entry.manifest["created"], reverse=True)
    rows = {}
    for entry, keys in zip(entries, telling_keys(entries), strict=True):
        manifest, steps = entry.manifest, entry.manifest.get("steps", ())
        own = [*entry.changes, *(each for step in steps for each in changes.get(step["run"], ()))]
        rows[entry.folder.name] = {
            "name": entry.folder.name,
            "state": manifest["state"],
            "jobs": "a study" if steps else ", ".join(manifest["jobs"]),
            "points": len(manifest["config"]["points"]),
            "created": manifest["created"],
            "keys": keys,
            "tags": entry.labels.tags,
            "outdated": summed_up(dict.fromkeys(own), 1),
        }
    return rows
