"""Reads a history that has a row for each match of two sides."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triptych.sdk import Array, InputError, excerpt
from triptych.sdk.sheets import Column, Sheet, plain

from . import names
from .details import Details, details_of
from .entries import Entries, crossed, firsts
from .fixtures import Seats
from .headings import NO, OPPONENT, YES, is_among
from .layout_keys import NONE, Hints
from .layouts import ByMatch
from .scorelines import VOID, WALKOVER
from .winners import verdicts

_BYE = r"\W*bye\W*\d*\W*"
_JOINERS = ("/", "|", ";", "+", "&", " and ", ",")


def entries(sheet: Sheet, layout: ByMatch, hints: Hints) -> tuple[Entries, Seats, Details]:
    """Return the entries of the matches that were played, the fixtures' seats, and the details."""
    sides, notes = (layout.first, layout.second), list[str]()
    for name in (*layout.first, *layout.second):
        names.refuse_rounded(sheet, name)
    is_drawn = _flags(sheet, layout.drawn)
    found = verdicts(sheet, layout, hints)
    found = found._replace(lead=np.where(is_drawn, 0, found.lead))
    (lead, margin, totals, by, _), details = found, details_of(sheet, layout, found, hints)
    is_bare = np.all([sheet[name].matches("") for own in sides for name in own], axis=0)
    is_played = ~np.isnan(lead) & ~is_bare
    is_fixture = np.isnan(lead) & ~is_bare
    for name in (*layout.results, *layout.scores, *layout.status, *layout.extras.overtime):
        is_fixture &= ~sheet[name].matches(f"{VOID}|{WALKOVER}")
    for own in sides:
        is_fixture &= ~sheet[own[0]].matches(_BYE)
    _note_left_out(sheet, ~is_played & ~is_fixture, "that is void or has no sides", notes)
    for own in sides:
        is_blank = np.all([sheet[name].matches("") for name in own], axis=0)
        sheet.refuse(is_blank & is_played, own[0], "Fill it in, or delete the row")
        is_empty = np.all([sheet[name].matches(f"{names.NOBODY}|{_BYE}") for name in own], axis=0)
        _note_left_out(sheet, is_empty & is_played, f"with nobody under {excerpt(own[0])}", notes)
        is_played &= ~is_empty
    is_played &= ~_copies(sheet, layout, lead, is_played, notes)
    joiner = _joiner(sheet, layout, hints)
    row, side, players = _seats(sheet, sides, is_played, joiner, notes)
    if layout.ids and not joiner and len(layout.first) == 1:
        ids = Column.of(pc.if_else(side == 0, *(sheet[n].arrow().take(row) for n in layout.ids)))
        keys = "job.first={} job.second={}".format(*map(plain, layout.ids))
        notes += names.namesakes(sheet, players, ids, keys)
    may_have_edge = hints.advantage is not False and not layout.first_wins
    may_have_edge &= layout.markers[1] != "opponent"
    if hints.advantage and layout.first_wins:
        raise InputError("job.advantage=true, but the first side is the winner. Drop it.")
    venues = [name for name in layout.extras.venue if sheet[name].matches("neutral").any()]
    is_neutral = _flags(sheet, layout.neutral)
    for name in venues:
        is_neutral |= sheet[name].matches("neutral")
    is_at_home = ~is_neutral & may_have_edge
    has_edge = (side == 0) & is_at_home[row]
    is_fixture &= (
        ~_copies(sheet, layout, np.zeros(len(sheet)), is_fixture, []) if is_fixture.any() else False
    )
    rows, own_side, waiting = _seats(sheet, sides, is_fixture, joiner, [])
    fixtures = Seats(rows, rows, own_side, waiting, (own_side == 0) & is_at_home[rows])
    first, second = (" + ".join(map(excerpt, side)) for side in sides)
    reading = f"a row a match: {first} {'beat' if layout.first_wins else 'against'} {second}"
    reading += (f", with {joiner!r} between players" if joiner else "") + (f", {by}" if by else "")
    reading += "".join(f", neutral ground by {excerpt(name)}" for name in layout.neutral + venues)
    reading += "".join(f", whether it was played by {excerpt(name)}" for name in layout.status)
    reading += details.reading
    used = [*layout.first, *layout.second, *layout.results, *layout.neutral, *venues, *details.used]
    used += [name for name in layout.scores if layout.weights or excerpt(name) in by]
    match, sign = (np.cumsum(is_played, dtype=np.int32) - 1)[row], 2 * side - 1
    points = np.where(side, 0 * margin[row], margin[row])
    return (
        Entries(
            row,
            match,
            players,
            side,
            sign * lead[row],
            points,
            has_edge,
            reading,
            used + layout.drawn + layout.status + [n for n in layout.settling if excerpt(n) in by],
            notes,
            totals,
        ),
        fixtures,
        details,
    )


def _note_left_out(sheet: Sheet, is_left_out: Array, why: str, notes: list[str]) -> None:
    if count := is_left_out.sum():
        more = f", and {count - 1:,} more" if count > 1 else ""
        notes.append(sheet.remark(int(is_left_out.argmax()), f"left out a match {why}{more}"))


def _copies(
    sheet: Sheet, layout: ByMatch, lead: Array, is_played: Array, notes: list[str]
) -> Array:
    """Return, by row, whether it only repeats a match from the other side.

    A list of players and opponents often has each match twice, once from each side. Other rows that
    come again may be real rematches, and are only pointed out.
    """
    is_copy, rows = np.zeros(len(sheet), bool), np.flatnonzero(is_played)
    if len(layout.first) > 1 or not (layout.date or is_among(layout.second[0], OPPONENT)):
        return is_copy
    one, other = Column.joined([sheet[layout.first[0]], sheet[layout.second[0]]]).codes.reshape(
        2, -1
    )[:, rows]
    when = 3 * sheet[next(iter(layout.date), "")].codes[rows]
    if not is_among(layout.second[0], OPPONENT):
        half = len(rows) // 2
        if half > 1 and all(
            np.array_equal(own[:half], own[half:]) for own in (one, other, when, lead[rows])
        ):
            notes.append(
                f"{sheet.file}: its second half repeats its first. If that is a copy, delete it."
            )
        return is_copy
    is_low = one < other
    outcome = when + np.where(is_low, lead[rows], -lead[rows]).astype(int) + 1
    match = crossed(crossed(np.minimum(one, other), np.maximum(one, other)), outcome)
    low, high = np.bincount(match, is_low), np.bincount(match, ~is_low)
    if np.minimum(low, high).sum() > len(rows) / 4:
        keeps_low = np.where(low == high, is_low[firsts(match)], low > high)
        is_copy[rows] = is_low != keeps_low[match]
        _note_left_out(sheet, is_copy, "that its other side lists too", notes)
    return is_copy


def _flags(sheet: Sheet, columns: list[str]) -> Array:
    cells = sheet[name := next(iter(columns), "")]
    is_yes, is_no = cells.matches(f"{YES}|neutral"), cells.matches(f"{NO}|home|{names.PLACEHOLDER}")
    sheet.refuse(~is_yes & ~is_no, name, "Write true or false")
    return is_yes


def _joiner(sheet: Sheet, layout: ByMatch, hints: Hints) -> str:
    """Return the text that stands between a side's players in one cell, or "" if none does.

    Trinidad & Tobago is one side. Partners show by changing, or by a plural heading.
    """
    if hints.joiner:
        return "" if hints.joiner == NONE else {"comma": ","}.get(hints.joiner, hints.joiner)
    if len(layout.first) > 1:
        return ""
    cells = Column.of(pa.chunked_array([sheet[s[0]].values for s in (layout.first, layout.second)]))
    is_plural = bool(re.search("players|winners|names", plain(layout.first[0])))
    for joiner in _JOINERS:
        is_joined = np.asarray(pc.match_substring(cells.values, joiner))
        members = pc.split_pattern(cells.values.filter(is_joined), joiner).flatten()
        seats = Column.of(members).tidy()
        change_partners = len(seats.values) < len(seats)
        if is_plural and is_joined.any():
            return joiner
        # "Alder, Ana" and "Alder, Bo" are two people, where a comma is all there is to go by.
        if joiner != "," and is_joined.mean() > 0.5 and change_partners:
            return joiner
    return ""


def _seats(
    sheet: Sheet,
    sides: tuple[list[str], list[str]],
    is_played: Array,
    joiner: str,
    notes: list[str],
) -> tuple[Array, Array, Column]:
    """Return each player's row, side and name, in the order that the file has them."""
    played, rows, numbers, texts = np.flatnonzero(is_played).astype(np.int32), [], [], []
    for number, side in enumerate(sides):
        for name in side:
            cells, own = sheet[name].take(played), played
            if joiner:
                lists = pc.split_pattern(cells.replaced(r"^\[|\]$").arrow(), joiner)
                cells = Column.of(lists.flatten()).tidy().replaced(r"""^['"](.*)['"]$""", r"\1")
                own = played[np.asarray(pc.list_parent_indices(lists))]
            is_seated = ~cells.matches(names.NOBODY)
            if len(is_filler := np.flatnonzero(~is_seated & ~cells.matches(""))):
                shown = excerpt(cells[is_filler[0]])
                notes.append(
                    sheet.remark(own[is_filler[0]], f"{shown} is no player, so its side is short")
                )
            rows.append(own[is_seated])
            numbers.append(np.full(is_seated.sum(), number, np.int8))
            texts.append(cells.take(np.flatnonzero(is_seated)))
    order = np.argsort(row := np.concatenate(rows), kind="stable")
    return (
        row[order],
        np.concatenate(numbers)[order],
        Column.joined(texts).take(order),
    )
