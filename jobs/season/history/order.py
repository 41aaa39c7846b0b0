"""Works out when each match was played, and so in what order."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, excerpt
from triptych.sdk.sheets import Sheet, dates, plain, time_of_day

from . import names
from .entries import Entries, firsts, least
from .layout_keys import Hints


class Timetable(NamedTuple):
    """The order and the times of a history's matches, with notes on how they were found."""

    order: Array
    """The matches, as they are to be played."""
    seconds: Array
    """Each match's time, in seconds from 1970. NaN where it is not known."""
    notes: list[str]


def timetable(
    sheet: Sheet, entries: Entries, columns: list[str], hints: Hints, needs_days: bool
) -> Timetable:
    """Return the matches' order and times, or raise `InputError` if dates leave it in doubt.

    `columns` are the date's and perhaps the time of day's. With `needs_days`, a date that can be
    read two ways is refused even if the order would be the same.
    """
    rows = entries.row[firsts(entries.match)]
    undated = Timetable(np.arange(len(rows)), np.full(len(rows), np.nan), [])
    if not (columns and len(rows)) or sheet[name := columns[0]].matches(names.PLACEHOLDER).all():
        return undated
    clock = np.nan_to_num(time_of_day(sheet[columns[1]])) if columns[1:] else 0
    both = dates(sheet[name])._asdict()
    readings = [
        least(entries.match, (both[d] + clock)[entries.row])
        for d in both
        if hints.dates in (d, None)
    ]
    fewest = min(np.isnan(each).sum() for each in readings)
    if fewest == len(rows) and not hints.date:
        if plain(name) == "time":  # a race's, or a time of day alone
            return undated
        problem = f"{name} is {excerpt(sheet[name][rows[0]])}, which is no date like 2024-03-31"
        return undated._replace(
            notes=[sheet.remark(rows[0], f"{problem}, so the file's order holds")]
        )
    seconds, *others = (each for each in readings if np.isnan(each).sum() == fewest)
    is_kept = hints.order == "file"
    for other in (each for each in others if not np.array_equal(each, seconds, equal_nan=True)):
        if needs_days or not (is_kept or np.array_equal(_by_date(seconds), _by_date(other))):
            match = int((np.nan_to_num(other) != np.nan_to_num(seconds)).argmax())
            spelt = " or ".join(_in_words(each[match]) for each in (seconds, other))
            raise sheet.error(
                rows[match],
                f"{excerpt(sheet[name][rows[match]])} may be {spelt}. Add job.dates=dmy if the day "
                "comes first, or job.dates=mdy if the month does",
            )
    order, notes = _by_date(seconds), []
    is_changed = not np.array_equal(order, np.arange(len(rows)))
    if fewest:
        row = rows[np.isnan(seconds).argmax()]
        problem = f"{name} is {excerpt(sheet[name][row])}"
        if is_changed and not is_kept:
            fix = "Write a date like 2024-03-31, or keep the file's order with job.order=file"
            raise sheet.error(row, f"{problem}. {fix}")
        notes.append(
            sheet.remark(row, f"{problem}. Matches with no date ({fewest:,}) keep their places")
        )
    if is_changed and not is_kept:
        notes.append(
            f"{sheet.file} is not in date order, so it is played by {excerpt(name)}. "
            "job.order=file keeps the file's order."
        )
    is_sure = all(np.array_equal(each, seconds, equal_nan=True) for each in others)
    order = np.arange(len(rows)) if is_kept else order
    return Timetable(order, seconds if is_sure else undated.seconds, notes)


def _by_date(seconds: Array) -> Array:
    """Return the matches in order of date. A match with no date follows the one above it."""
    above = np.maximum.accumulate(np.where(np.isnan(seconds), 0, np.arange(len(seconds))))
    return np.argsort(np.nan_to_num(seconds[above], nan=-np.inf), kind="stable")


def _in_words(seconds: float) -> str:
    return "no date" if np.isnan(seconds) else f"{np.datetime64(int(seconds), 's').item():%d %B %Y}"
