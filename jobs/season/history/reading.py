"""Turns a history's file into its matches, in the order of play."""

import re
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from triptych.sdk import Array, InputFile, excerpt
from triptych.sdk.kernels import kernel
from triptych.sdk.sheets import Sheet

from ..ratings.fitting import has_winners_first, training
from ..ratings.matches import Matches
from . import by_match, by_player, names
from .details import Details
from .entries import Entries, crossed, distinct_pairs, firsts, no_result
from .files import PART, table_in
from .fixtures import Fixtures, fixtures_of
from .layout_keys import Hints
from .layouts import ByPlayer, layout_of
from .order import timetable
from .reshaping import with_sides_apart

MAX_ENTRANTS = 200_000
NEWCOMERS = "in fixtures alone, so rated as new"
_FEW = 100


class History(NamedTuple):
    """A history as it was read: its players, matches and fixtures, and notes for the user."""

    names: pa.StringArray
    matches: Matches
    """The matches of two teams or more."""
    seconds: Array
    """Each match's time, in seconds from 1970. NaN where it is not known."""
    lone_matches: int
    notes: list[str]
    totals: Array
    """By match, both sides' scores together. NaN where it has no score line."""
    fixtures: Fixtures
    seasons: tuple[Array, Array] | None
    """A number for each match's season and each fixture's, where the file names them."""
    rows: Array
    """By match, its first row in the sheet, by which its details are found."""
    details: Details | None
    """None unless the file has a row for each match."""


def history_of(file: InputFile, hints: Hints, needs_days: bool) -> History:
    """Return a file's history from a cache, as a job's config may ask several times.

    Unless `job.advantage` is set, no side has an advantage if one column holds the winners.
    """
    values = (getattr(hints, field.name) for field in fields(Hints))
    return _read(file, tuple(tuple(v) if isinstance(v, list) else v for v in values), needs_days)


@lru_cache(maxsize=2)
def _read(file: InputFile, values: tuple[Any, ...], needs_days: bool) -> History:
    hints = Hints(**{field.name: value for field, value in zip(fields(Hints), values, strict=True)})
    history = read_history(file.name, file.data, hints, needs_days)
    _give_memory_back()
    # Only the first half may decide this, as it changes the forecasts of the second.
    if hints.advantage is None and has_winners_first(training(history.matches)):
        history.matches.edge[:] = history.fixtures.matches.edge[:] = False
        history.notes.append(
            f"{file.name}: one side's column holds the winners, so it has no advantage."
        )
    return history


def read_history(file: str, data: bytes, hints: Hints, needs_days: bool = False) -> History:
    """Return the history in a file's bytes, whatever its layout, or raise `InputError`."""
    sheet = table_in(file, data, hints)
    _give_memory_back()
    layout = layout_of(file, sheet.columns, hints)
    if isinstance(layout, ByPlayer):
        sheet = names.without_subtotals(sheet, layout.player[0], next(iter(layout.match), ""))
        sheet = names.without_totals(
            sheet, [*layout.match, layout.player[0], *layout.wider, *layout.date]
        )
        whole = sheet = by_player.without_team_rows(sheet, layout)
        if len((waiting := by_player.fixtures(sheet, layout)).row) == len(sheet):
            raise no_result(file)
        if len(waiting.row):
            sheet = sheet.take(np.delete(np.arange(len(sheet)), waiting.row))
        entries, when, season = by_player.entries(sheet, layout, hints), layout.date, []
        details = None
    else:
        if layout.first == layout.second:
            sheet, (first, second) = with_sides_apart(sheet, layout.first[0])
            layout = layout._replace(first=[first], second=[second])
        sheet = names.without_totals(sheet, [layout.first[0], layout.second[0], *layout.date])
        entries, waiting, details = by_match.entries(sheet, layout, hints)
        whole, when, season = sheet, layout.date + layout.clock, layout.season
    _check_matches(sheet, entries, isinstance(layout, ByPlayer))
    order, seconds, timing = timetable(sheet, entries, when, hints, needs_days)
    is_dated = not np.isnan(seconds).all() or bool((np.diff(order) < 0).any())
    by_date = is_dated and hints.order == "date"
    unused = [n for n in sheet.columns if n not in (*entries.used, *when[: 2 * is_dated], PART)]
    ignored = [name for name in (*unused, *sheet.ignored) if not re.fullmatch(r"column \d+", name)]
    line = (
        f"{file}: read as {sheet.form}, {entries.reading}, in the order of "
        f"{excerpt(when[0]) if by_date else 'the file'}."
        + (
            f" Ignored {', '.join(map(excerpt, ignored[:8]))}"
            f"{' and more' if len(ignored) > 8 else ''}."
            if ignored
            else ""
        )
        + " Keys such as job.encoding overrule this: see `triptych help`."
    )
    notes = [
        line,
        *sheet.remarks,
        *entries.notes,
        *names.doubts(sheet, entries.player, entries.row),
        *timing,
    ]
    _give_memory_back()
    matches, played = _arranged(entries, order, seconds[order])
    known, rows = entries.player.values, entries.row[firsts(entries.match)][order][played]
    fixtures = fixtures_of(whole, waiting, known, when, hints, matches.day.max(initial=0))
    if left_out := len(np.unique(waiting.match)) - fixtures.matches.total:
        notes.append(f"{file}: matches with no result and no known opponent: {left_out:,}.")
    if new := fixtures.names[len(known) :].to_pylist():
        some = ", ".join(map(excerpt, new[:5])) + (
            f" and {len(new) - 5:,} more" if len(new) > 5 else ""
        )
        notes.append(f"{file}: {NEWCOMERS}: {some}. Check the spelling.")
    totals = np.full(len(rows), np.nan) if entries.totals is None else entries.totals[rows]
    codes = sheet[season[0]].codes if season else None
    seasons = None if codes is None else (codes[rows], codes[fixtures.rows])
    lone = int((~played).sum())
    when_played = seconds[order][played]
    return History(
        known, matches, when_played, lone, notes, totals, fixtures, seasons, rows, details
    )


def _give_memory_back() -> None:
    """Release the freed memory that Arrow's allocator keeps, and the system's, for NumPy."""
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()


def _check_matches(sheet: Sheet, entries: Entries, is_by_player: bool) -> None:
    if distinct_pairs(entries.match, entries.player.codes) < len(entries.match):
        seats = crossed(entries.match, entries.player.codes)
        first = firsts(seats)[seats]
        at = (first != np.arange(len(seats))).argmax()
        problem = f"{excerpt(entries.player[at])} is in this match"
        if not is_by_player:
            raise sheet.error(entries.row[at], f"{problem} twice. Correct the row, or delete it")
        raise sheet.error(
            entries.row[at],
            f"{problem} already, on {sheet.place(entries.row[first[at]])}. Delete one of the rows, "
            "or give the columns that name a match, like 'job.match=[season,round]'",
        )
    if (faulty := np.flatnonzero(np.bincount(entries.match)[entries.match] > MAX_ENTRANTS)).size:
        at = int(faulty[0])
        problem = f"this match has over {MAX_ENTRANTS:,} players. Check the match column"
        raise sheet.error(entries.row[at], problem)


def _arranged(entries: Entries, order: Array, seconds: Array) -> tuple[Matches, Array]:
    """Return the matches in the order of play, and a mask of those that were kept.

    A match is kept if it has more than one team.
    """
    turn = np.empty(len(order), np.int32)
    turn[order] = np.arange(len(order))
    match, keys = turn[entries.match], (entries.player.codes, entries.team, entries.result)
    seats, ends = np.argsort(match, kind="stable").astype(np.int32), np.bincount(match).cumsum()
    starts = np.r_[0, ends][:-1]
    for large in np.flatnonzero(ends - starts > _FEW):
        own = seats[starts[large] : ends[large]]
        own[:] = own[np.lexsort([key[own] for key in keys])]
    _finish_sorting(
        seats, ends, *(np.require(key, kind, "W") for key, kind in zip(keys, "iid", strict=True))
    )
    is_played = entries.team[seats[starts]] != entries.team[seats[ends - 1]]
    seats = seats if is_played.all() else seats[is_played[match[seats]]]
    days = np.nan_to_num(np.fmax.accumulate(seconds - np.nanmin(np.r_[seconds, np.inf]))) / 86_400
    if np.isnan(seconds).all():
        days = _turns_as_days(match)
    who = entries.player.codes[seats], entries.has_edge[seats], entries.points[seats]
    return Matches.of(
        match[seats], entries.team[seats], entries.result[seats], *who, days[is_played]
    ), is_played


@kernel
def _finish_sorting(seats: Array, ends: Array, player: Array, team: Array, result: Array) -> None:
    """Sort each match's seats in place by result, team and player.

    For small matches, insertion beats one large sort.
    """
    start = 0
    for end in ends:
        for at in range(start + 1, end):
            seat, to = seats[at], at
            while to > start:
                other = seats[to - 1]
                if (result[other], team[other], player[other]) < (
                    result[seat],
                    team[seat],
                    player[seat],
                ):
                    break
                seats[to], to = other, to - 1
            seats[to] = seat
        start = end


def _turns_as_days(match: Array) -> Array:
    """Return a day for each match of an undated history: one passes every hundred entries."""
    sizes = np.bincount(match)
    return np.asarray((np.cumsum(sizes) - sizes) / 100)
