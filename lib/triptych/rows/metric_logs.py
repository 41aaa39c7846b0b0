"""Makes curves of the metrics that a task logs for TensorBoard, or in Lightning's metrics.csv."""

import csv
import os
import re
from collections import Counter
from typing import Any

from ..runtime import task_logs
from .event_files import Scalar, scalars_in

Row = dict[str, Any]
Curves = dict[str, dict[int, float]]
"""Values by tag and step."""
_VERSION = re.compile(r"/version_\d+(?=/|$)")
_TAKEN = ("point", "run", "step")


class MetricLogs:
    """A reader of one task's logs, which can read them again as they grow."""

    def __init__(self) -> None:
        self._events: dict[str, tuple[list[Scalar], int]] = {}
        """Each event file's scalars so far, and how many of its bytes they came from."""

    def rows(self, paths: list[task_logs.Log]) -> list[Row]:
        """Return a row for each step in some logs, with a column for each tag."""
        tables = self._by_folder([log for log in paths if log.path.endswith(".csv")])
        events = self._by_folder([log for log in paths if not log.path.endswith(".csv")])
        # Lightning can log the same to both, and its table has more digits.
        rows: dict[int, Row] = {}
        for name, curve in (_named(events) | _named(tables)).items():
            for step, value in curve.items():
                is_a_count = name == "epoch" and value.is_integer()
                rows.setdefault(step, {"step": step})[name] = int(value) if is_a_count else value
        return [rows[step] for step in sorted(rows)]

    def _by_folder(self, logs: list[task_logs.Log]) -> dict[str, Curves]:
        """Return the curves in each folder. A later file replaces the steps from its first on.

        After a restart Lightning numbers a new folder, which continues those of earlier tries.
        """
        homes = {}
        for log in logs[::-1]:
            if not log.is_from_an_earlier_try:
                homes[_VERSION.sub("", os.path.dirname(log.path))] = os.path.dirname(log.path)
        found: dict[str, Curves] = {}
        for path, is_from_an_earlier_try in logs:
            folder = os.path.dirname(path)
            if is_from_an_earlier_try:
                folder = homes.get(unnumbered := _VERSION.sub("", folder), unnumbered)
            known = found.setdefault(folder, {})
            for tag, curve in self._curves_in(path).items():
                first = min(curve)
                known[tag] = {s: v for s, v in known.get(tag, {}).items() if s < first} | curve
        return found

    def _curves_in(self, path: str) -> Curves:
        try:
            scalars = _table_in(path) if path.endswith(".csv") else self._events_in(path)
        except FileNotFoundError:
            return {}
        except (ValueError, IndexError, TypeError, csv.Error) as error:
            raise ValueError(f"cannot read the metrics in {path}: {error}") from None
        curves: Curves = {}
        for step, tag, value in scalars:
            if (tag, value) != ("hp_metric", -1):  # Lightning's stand-in for no value
                curves.setdefault(f"{tag}_" if tag in _TAKEN else tag, {})[step] = value
        return curves

    def _events_in(self, path: str) -> list[Scalar]:
        known, offset = self._events.get(path, ([], 0))
        with open(path, "rb") as file:
            file.seek(offset)
            new, length = scalars_in(file.read())
        self._events[path] = known + new, offset + length
        return known + new


def _table_in(path: str) -> list[Scalar]:
    """Return the numbers in the whole lines of a metrics.csv."""
    with open(path, newline="") as file:
        lines = [line for line in file if line.endswith("\n")]
    return [
        (int(float(row["step"])), name, number)
        for row in csv.DictReader(lines)
        if row.get("step")
        for name, cell in row.items()
        if name != "step" and (number := _number(cell)) is not None
    ]


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except (ValueError, TypeError):
        return None


def _named(folders: dict[str, Curves]) -> Curves:
    """Return all curves by tag. One that several folders have gets its folder's name first."""
    counts = Counter(tag for curves in folders.values() for tag in curves)
    top = os.path.commonpath(list(folders)) if folders else ""
    versions = sorted({found for folder in folders for found in _VERSION.findall(folder)}, key=_n)
    named = {}
    for folder, curves in folders.items():
        # The numbers of versions depend on the other tasks, so they are counted afresh.
        place = _VERSION.sub(lambda v: f"/version_{versions.index(v[0])}", folder[len(top) :])
        for tag, curve in curves.items():
            named[f"{place}/{tag}".lstrip("/") if counts[tag] > 1 else tag] = curve
    return named


def _n(version: str) -> int:
    return int(version.rpartition("_")[2])
