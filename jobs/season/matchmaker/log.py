"""Reads a designer's own log of tickets from a spreadsheet."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, excerpt
from triptych.sdk.sheets import Dialect, Sheet, dates, read_sheet, time_of_day

from ..history import names
from ..queueing.world import ARRIVAL

LARGEST_PARTY = 16
_DAY = 86_400
_NAMES = {
    "arrived": (
        *("arrival", "arrival time", "arrived at", "time", "timestamp", "datetime", "t", "seconds"),
        *("created", "created at", "queued at", "enqueued at", "joined at", "start time", "start"),
    ),
    "date": ("day",),
    "party_size": ("party", "size", "players", "group size"),
    "region": ("zone", "location", "home region"),
    "wait": (
        "waited",
        "wait time",
        "wait seconds",
        "wait s",
        "wait sec",
        "queue time",
        "real wait",
    ),
    "wait_ms": ("wait time ms", "queue time ms"),
    "skill": ("rating", "mmr", "elo", "mu"),
}


class Log(NamedTuple):
    """A log's arrivals, the names of its regions, and notes on how it was read."""

    arrivals: Array
    """ARRIVAL records in order of time. A visit is a row's number in the file, from 0."""
    regions: list[str]
    notes: list[str]


def read_log(file: str, data: bytes, encoding: str | None, order: str | None) -> Log:
    """Read a log of tickets from a file's bytes. Raises InputError for a bad cell.

    `order` is "dmy" or "mdy" for the dates, or None to guess.
    """
    sheet = read_sheet(file, data, _NAMES, [], Dialect(encoding))
    if not {"arrived", "date"} & {*sheet.columns}:
        read_sheet(file, data, _NAMES, ["arrived"], Dialect(encoding))
    sheet = names.without_totals(sheet, list(sheet.columns)[:1])
    arrivals, (seconds, clock) = np.zeros(len(sheet), ARRIVAL), _seconds(sheet, order)
    arrivals["time"], arrivals["visit"] = seconds, np.arange(len(sheet))
    if "party_size" in sheet.columns:
        sheet.filled("party_size")
    arrivals["party_size"] = np.nan_to_num(
        sheet.numbers("party_size", 1, LARGEST_PARTY, whole=True), nan=1
    )
    arrivals["wait"] = (
        _amounts(sheet, "wait_ms") / 1000 if "wait_ms" in sheet.columns else _waits(sheet)
    )
    regions = ["all"]
    if "region" in sheet.columns:  # NA is North America
        cells = sheet.filled("region", names.NOBODY)
        arrivals["region"] = codes = names.folded(cells).codes
        regions = [cells[row] for row in np.unique(codes, return_index=True)[1]]
    arrivals["quantile"] = _quantiles(_amounts(sheet, "skill", low=-(10**9)), arrivals["region"])
    line = f"{file}: read as {sheet.form}, {len(sheet):,} tickets, with {clock}."
    return Log(arrivals[np.argsort(seconds, kind="stable")], regions, [line, *sheet.notes(_NAMES)])


def _seconds(sheet: Sheet, order: str | None) -> tuple[Array, str]:
    """Return each row's time in seconds from the start, and a phrase that says what that is."""
    name = "arrived" if "arrived" in sheet.columns else "date"
    cells, problem = (
        sheet.filled(name),
        "Write seconds from the start, or a time like 2024-03-31 20:15:00",
    )
    numbers = sheet.numbers_in(cells.replaced(r"^(\d+),(\d\d?)$", r"\1.\2"))
    if np.isnan(numbers).mean() < 0.5 and np.nanmedian(numbers) < 1e8:
        sheet.refuse(~(numbers >= 0) | (numbers >= 1e8), name, problem)
        return numbers, "times in seconds"
    seconds = time_of_day(cells)
    if np.isnan(seconds).mean() > 0.5:
        seconds = _dated(sheet, name, order)
    elif "date" in sheet.columns:
        seconds = seconds + _dated(sheet, "date", order)
    elif (np.diff(seconds) < -_DAY / 2).any():
        row = int((np.diff(seconds) < -_DAY / 2).argmax()) + 1
        raise sheet.error(
            row, f"{excerpt(cells[row])} may be on the next day. Add a column of dates"
        )
    sheet.refuse(np.isnan(seconds), name, problem)
    zone = (
        ", in UTC" if cells.matches(r".*:\d\d.*(?:[+-]\d\d(?::?\d\d)?|Z)|[\d.]{9,}").any() else ""
    )
    return seconds - seconds.min() // _DAY * _DAY, f"times from the first day's midnight{zone}"


def _dated(sheet: Sheet, name: str, order: str | None) -> Array:
    both = dates(sheet[name])
    if order is None and np.isnan(both.dmy).sum() == np.isnan(both.mdy).sum():
        since = [np.nan_to_num(each - np.nanmin(np.r_[each, np.inf])) for each in both]
        problem = "Add job.dates=dmy if the day comes first, or job.dates=mdy if the month does"
        sheet.refuse(since[0] != since[1], name, problem)
    return both._asdict()[order] if order else min(both, key=lambda each: np.isnan(each).sum())


def _waits(sheet: Sheet) -> Array:
    if not (cells := sheet["wait"]).matches(r".*:.*").any():
        return _amounts(sheet, "wait")
    parts = cells.replaced(",", ".").figures(r"(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>\d\d(?:\.\d+)?)")
    seconds = 3600 * parts["h"] + 60 * parts["m"] + parts["s"]
    sheet.refuse(
        np.isnan(seconds) & ~cells.matches(names.PLACEHOLDER), "wait", "Write it like 1:05"
    )
    return np.asarray(seconds)


def _amounts(sheet: Sheet, name: str, low: float = 0) -> Array:
    """Return a column's numbers, with NaN for a placeholder. Any below `low` is refused."""
    numbers = sheet.numbers_in(sheet[name])
    is_wrong = ~((numbers >= low) & np.isfinite(numbers)) & ~sheet[name].matches(names.PLACEHOLDER)
    sheet.refuse(
        is_wrong, name, f"Write a number{' from 0' if low == 0 else ''}, or leave it empty"
    )
    return numbers


def _quantiles(skills: Array, regions: Array) -> Array:
    """Return each skill's quantile within its region, or NaN where the skill is unknown.

    Equal skills share the middle of their places.
    """
    found = np.full(len(skills), np.nan)
    for region in np.unique(regions[is_known := ~np.isnan(skills)]):
        own = skills[rows := np.flatnonzero(is_known & (regions == region))]
        ordered = np.sort(own)
        found[rows] = (
            (ordered.searchsorted(own) + ordered.searchsorted(own, "right")) / 2 / len(own)
        )
    return found
