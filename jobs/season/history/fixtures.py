"""The matches of a history that have no result yet."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triptych.sdk import Array
from triptych.sdk.sheets import Column, Sheet, dates, time_of_day

from ..ratings.matches import Matches
from . import names
from .entries import crossed, firsts
from .layout_keys import Hints

_TO_BE_DECIDED = (
    r"[1-4][A-Z]+(?:/[A-Z])*|(?:W|L|RU) ?\d+|n\.n\.|to be (?:announced|decided|determined)"
    r"|(?:winners?|losers?|runners?.?up|1st|2nd|3rd|best)\b.*\b(?:\d+|[A-Z]|[A-Z]{2}\d+)"
)
"""A side that is named by how it will qualify, like 2B, W73 or Winner Match 49."""


class Seats(NamedTuple):
    """The fixtures as read, by seat, with a match's seats in the order of their sides."""

    row: Array
    match: Array
    side: Array
    player: Column
    has_edge: Array


class Fixtures(NamedTuple):
    """The matches still to be played, with their players' names and their dates."""

    matches: Matches
    """The fixtures, in the order of play. Each has its sides as the file lists them."""
    names: pa.StringArray
    """The history's players, and then those who have yet to play."""
    seconds: Array
    rows: Array
    """By match, its first row in the sheet."""
    undecided_rows: Array
    """The rows of the matches that were left out, as a side is not known yet."""

    def chosen(self, matches: Array) -> "Fixtures":
        """Return only the fixtures with these numbers."""
        own = self.matches.chosen(matches)[0]
        return self._replace(matches=own, seconds=self.seconds[matches], rows=self.rows[matches])


def fixtures_of(
    sheet: Sheet, seats: Seats, known: pa.StringArray, when: list[str], hints: Hints, day: float
) -> Fixtures:
    """Return the fixtures in the order of play, without those whose sides are not known.

    All are set on the last `day` that was played, so they are forecast as things stand.
    """
    is_new = ~np.asarray(pc.is_in(seats.player.values, known))
    # A side such as TBD is not known yet, and nobody plays themselves.
    is_unknown = is_new[seats.player.codes] & seats.player.matches(names.PLACEHOLDER)
    is_once = is_new & (np.bincount(seats.player.codes, minlength=len(is_new)) == 1)
    is_unknown |= is_once[seats.player.codes] & seats.player.matches(_TO_BE_DECIDED)
    places = crossed(seats.match, seats.player.codes)
    is_again = firsts(places)[places] != np.arange(len(places))
    sides = np.bincount(seats.match[firsts(crossed(seats.match, seats.side))])
    is_dropped = np.isin(seats.match, seats.match[is_unknown | is_again]) | (sides[seats.match] < 2)
    kept = np.flatnonzero(~is_dropped)
    match = crossed(seats.match[kept], 0 * kept)
    rows = seats.row[kept][firsts(match)]
    seconds = _seconds(sheet, when, hints)[rows] if len(rows) else np.zeros(0)
    is_dated = hints.order == "date" and not np.isnan(seconds).all()
    order = np.argsort(seconds, kind="stable") if is_dated else np.arange(len(rows))
    match, side = np.argsort(order)[match], seats.side[kept]
    players = seats.player.take(kept)
    everyone = Column.of(pa.concat_arrays([known, players.values]))
    codes, by = everyone.codes[len(known) :][players.codes], np.lexsort((side, match))
    own = codes[by], seats.has_edge[kept][by], np.full(len(by), np.nan), np.full(len(rows), day)
    matches = Matches.of(match[by], side[by], side[by], *own)
    return Fixtures(matches, everyone.values, seconds[order], rows[order], seats.row[is_dropped])


def _seconds(sheet: Sheet, columns: list[str], hints: Hints) -> Array:
    """Return each row's time in seconds from 1970, or all NaN if day and month could swap."""
    both = dates(sheet[next(iter(columns), "")])._asdict()
    readings = [seconds for name, seconds in both.items() if hints.dates in (name, None)]
    fewest = min(np.isnan(each).sum() for each in readings)
    best, *others = (each for each in readings if np.isnan(each).sum() == fewest)
    if not all(np.array_equal(best, other, equal_nan=True) for other in others):
        return np.full(len(sheet), np.nan)
    return np.asarray(best + (np.nan_to_num(time_of_day(sheet[columns[1]])) if columns[1:] else 0))
