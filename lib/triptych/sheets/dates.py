"""Reads dates and times as people spell them."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .column import Column

_DAY = 86_400
_CLOCK = r"\d{1,2}[:h]\d\d.*"
_TIME = (
    r"(?P<hours>\d{1,2})[:h](?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?:[ap]\.?m\.?)? ?"
    r"(?:z|utc|gmt)? ?(?:\+(?P<east>\d\d?)(?::?(?P<east_minutes>\d\d))?"
    r"|-(?P<west>\d\d?)(?::?(?P<west_minutes>\d\d))?)?"
)
_TO_PLAIN = {
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *": "",
    r"(\d)(?:st|nd|rd|th)\b": r"\1",
    r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r"\1",
    r"[-/., 年月日]+": "-",
    r"-$": "",
}
_SURE = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%d-%y", "%Y-%m", "%b-%Y")
_DOUBTFUL = {"dmy": ("%d-%m-%Y", "%d-%m-%y"), "mdy": ("%m-%d-%Y", "%m-%d-%y")}
_COUNTS = ((1e4, 1e5, _DAY, -25_569 * _DAY), (1e8, 1e11, 1, 0), (1e11, 1e14, 1e-3, 0))
"""A spreadsheet's days, and Unix's seconds and milliseconds: the range, the unit and the zero."""


class Dates(NamedTuple):
    """Each row's date, read with the day first and with the month first.

    Both are seconds from 1970 in UTC, and NaN where a cell is no date.
    """

    dmy: Array
    mdy: Array


def dates(cells: Column) -> Dates:
    """Return the date and time in each cell, under both orders of day and month.

    A zone is given as an offset, and a time without one is taken as it stands.
    """
    if len(cells) > len(cells.values):
        distinct = dates(Column(cells.values, np.arange(len(cells.values))))
        return Dates(distinct.dmy[cells.codes], distinct.mdy[cells.codes])
    if (counted := _counted(cells)) is not None:
        return Dates(counted, counted)
    days = cells.replaced(f"(?:T|,? +(?:at +)?){_CLOCK}$")
    for pattern, replacement in _TO_PLAIN.items():
        days = days.replaced(pattern, replacement)
    days = days.replaced(r"^(\d{4})(\d\d)(\d\d)(?:-0+)?$", r"\1-\2-\3").replaced(
        r"^(\d{4})$", r"\1-01"
    )
    times = cells.replaced(f"^.*?(?:(?:T| )({_CLOCK}))?$", r"\1")
    offsets = np.where(times.matches(""), 0, time_of_day(times))
    return Dates(*(_parsed(days, (*_SURE, *own)) + offsets for own in _DOUBTFUL.values()))


def time_of_day(cells: Column) -> Array:
    """Return each cell's seconds from midnight, less its zone's offset, or NaN if no time."""
    parts = cells.replaced(r"(\d),(\d)", r"\1.\2").figures(_TIME)
    hours = np.where(cells.matches(r".*[ap]\.?m\b.*"), parts["hours"] % 12, parts["hours"])
    hours = hours + 12 * cells.matches(r".*p\.?m\b.*") - parts["east"] + parts["west"]
    minutes = parts["minutes"] - parts["east_minutes"] + parts["west_minutes"]
    return np.asarray(3600 * hours + 60 * minutes + parts["seconds"])


def _counted(cells: Column) -> Array | None:
    numbers = cells.replaced(",", ".").figures(r"(?P<n>\d{5,14}(?:\.\d+)?)")["n"]
    if np.isnan(numbers).mean() > 0.5:
        return None
    if 1.8e13 < np.nanmedian(numbers) < 2.2e13:  # yyyymmddhhmmss
        return dates(cells.replaced(r"^(\d{8})(\d\d)(\d\d)(\d\d)$", r"\1 \2:\3:\4")).dmy
    for low, high, unit, zero in _COUNTS:
        if low <= np.nanmedian(numbers) < high:
            return np.where((low / 10 <= numbers) & (numbers < high), numbers * unit + zero, np.nan)
    return None


def _parsed(days: Column, formats: tuple[str, ...]) -> Array:
    import pandas as pd

    texts, seconds = days.values.to_numpy(zero_copy_only=False), np.full(len(days.values), np.nan)
    for form in formats:
        if (is_left := np.isnan(seconds)).any():
            found = pd.to_datetime(texts[is_left], format=form, errors="coerce").to_numpy()
            seconds[is_left] = (found - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return np.asarray(seconds[days.codes])
