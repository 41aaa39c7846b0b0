"""Reads a history that has a row for each player in each match."""

from dataclasses import replace
from functools import reduce

import numpy as np

from triptych.sdk import Array, excerpt
from triptych.sdk.sheets import Column, Sheet, dates, plain

from . import names, results
from .entries import Entries, crossed, distinct_pairs, firsts, least
from .files import PART
from .fixtures import Seats
from .layout_keys import Hints
from .layouts import ByPlayer
from .results import Result

_MEANINGS = {
    "place": "lowest first",
    "time": "lowest first",
    "points": "highest first",
    "outcome": "won or lost",
}


def without_team_rows(sheet: Sheet, layout: ByPlayer) -> Sheet:
    """Return the sheet without the row, with no player, that some logs add for each team."""
    is_blank = sheet[layout.player[0]].matches("")
    if not (layout.team and is_blank.any()):
        return sheet
    team = _groups(sheet, [*layout.match, *layout.wider, *layout.date, *layout.team])
    blanks = np.bincount(team, is_blank)
    if (blanks != 1).any() or (np.bincount(team) < 2).any():
        return sheet
    remark = sheet.remark(is_blank.argmax(), "left out each team's own row, which has no player")
    return replace(sheet.take(np.flatnonzero(~is_blank)), remarks=[*sheet.remarks, remark])


def fixtures(sheet: Sheet, layout: ByPlayer) -> Seats:
    """Return the seats of the matches in which nobody has a result."""
    players = sheet[layout.player[0]]
    results = [name for name in layout.results if not sheet[name].matches(r"[^\d]{5,}").all()]
    is_blank = np.all([sheet[name].matches("|TBD|TBA") for name in results or layout.results], 0)
    match = np.zeros(len(sheet), np.int32)
    if is_blank.any():
        match = _groups(sheet, layout.match)
        if not layout.match or distinct_pairs(match, players.codes) < len(sheet):
            match = _groups(sheet, [*layout.match, *layout.wider, *layout.date, PART])
    rows = np.flatnonzero((np.bincount(match, ~is_blank) == 0)[match])
    teams = sheet[next(iter(layout.team), "")].take(rows)
    side = crossed(match[rows], np.where(teams.matches(names.NOBODY), -1 - rows, teams.codes))
    return Seats(rows, match[rows], side, players.take(rows), teams.matches("home|white"))


def _groups(sheet: Sheet, columns: list[str]) -> Array:
    return reduce(crossed, (sheet[name].codes for name in columns), np.zeros(len(sheet), np.int32))


def entries(sheet: Sheet, layout: ByPlayer, hints: Hints) -> Entries:
    """Return an entry for each row, with its match, player, team and result."""
    who, rows, notes = layout.player[0], np.arange(len(sheet), dtype=np.int32), list[str]()
    named = [sheet.filled(name, names.PLACEHOLDER) for name in layout.match]
    players = sheet.filled(who, names.NOBODY)
    if players.matches(r".+ vs\.? .+").all():
        raise sheet.error(0, f"{excerpt(who)} holds both sides of a match. Drop job.player")
    for name in (*layout.match, who):
        names.refuse_rounded(sheet, name)
    readings, witnesses = results.readings(sheet, layout, hints)
    match, naming = _matches(sheet, layout, hints, named, readings[0], notes)
    results.refuse_rivals(sheet, match, readings)
    result = readings[0]
    notes += results.cautions(sheet, match, result, hints)
    notes += results.contradictions(sheet, match, result, witnesses)
    team = _teams(sheet, layout.team, match, result.values, notes)
    for ids in layout.player[1:]:
        notes += names.namesakes(sheet, players, sheet[ids], f"job.player={plain(ids)}")
    reading = (
        f"a row a player: {f'matches by {_listed(naming)}' if naming else 'one match'}, players by "
        f"{excerpt(who)}, {f'teams by {_listed(layout.team)}, ' if layout.team else ''}"
        f"results by {excerpt(result.column)} ({_MEANINGS[result.kind]})"
    )
    has_size = np.isfinite(result.values) & (result.kind == "points")
    points = np.where(has_size, -result.values, np.nan)
    has_edge = sheet[next(iter(layout.team), "")].matches("home|white") & (
        hints.advantage is not False
    )
    used = [*naming, who, *layout.team, result.column, *layout.status, *layout.laps]
    return Entries(
        rows, match, players, team, result.values, points, has_edge, reading, used, notes
    )


def _listed(columns: list[str]) -> str:
    return " and ".join("file" if name == PART else excerpt(name) for name in columns)


def _matches(
    sheet: Sheet,
    layout: ByPlayer,
    hints: Hints,
    named: list[Column],
    result: Result,
    notes: list[str],
) -> tuple[Array, list[str]]:
    """Return each row's match, and the columns that tell the matches apart.

    A season, a round or a date is among those columns if the rows show it.
    """
    players, naming = sheet[layout.player[0]].codes, list(layout.match)
    match = np.zeros(len(sheet), np.int32)
    for name, cells in zip(naming, named, strict=True):
        codes = _one_spelling(sheet, name, cells, match, players, result, notes)
        match = crossed(match, codes) if match.any() else codes
    wider = ([PART] if PART in sheet.columns else []) + layout.wider + layout.date
    for name in (name for name in wider if name not in naming and not hints.match):
        if np.array_equal(sheet[name].codes[firsts(match)][match], sheet[name].codes):
            continue
        cells = names.folded(sheet[name])
        if name in layout.date and not np.isnan(when := dates(sheet[name]).dmy).any():
            cells = Column(cells.values, np.unique(when, return_inverse=True)[1])
        finer = crossed(match, cells.codes)
        is_gappy = (
            layout.match and sheet[name].matches(names.PLACEHOLDER)[_is_split(match, finer)].any()
        )
        if not is_gappy and _parts_are_matches(match, finer, players, result):
            if not layout.match:
                sheet.filled(name, names.PLACEHOLDER)
            match = finer
            naming.append(name)
    return match, naming


def _one_spelling(
    sheet: Sheet,
    name: str,
    cells: Column,
    match: Array,
    players: Array,
    result: Result,
    notes: list[str],
) -> Array:
    """Return codes for a column that names matches, with alike spellings merged.

    2 and 2.0 are one match. So are Final and final, unless each is a whole match.
    """
    exact = cells.replaced(r"^(\d+)[.,]0+$", r"\1")
    loose = names.folded(exact)
    if len(loose.values) < len(exact.values):
        coarse, fine = crossed(match, loose.codes), crossed(match, exact.codes)
        if _parts_are_matches(coarse, fine, players, result):
            alike = names.spellings(exact, loose)
            notes.append(f"{sheet.file}: these count as different matches: {alike}.")
            loose = exact
    if alike := names.spellings(cells, loose):
        notes.append(f"{sheet.file}: each of these counts as one {name}: {alike}.")
    return loose.codes


def _is_split(coarse: Array, fine: Array) -> Array:
    """Return, by row, whether its `coarse` group has several parts in `fine`."""
    return np.asarray((np.bincount(coarse[firsts(fine)]) > 1)[coarse])


def _parts_are_matches(coarse: Array, fine: Array, players: Array, result: Result) -> bool:
    """Return whether the parts into which `fine` splits the `coarse` groups are matches.

    They are if a player is in several parts of a group, or if most parts have a winner and someone
    to beat. A year of birth or a finishing time splits a match too, but not like that.
    """
    if fine.max() == coarse.max():
        return False
    if distinct_pairs(fine, players) > distinct_pairs(coarse, players):
        return True
    group, sizes = coarse[starts := firsts(fine)], np.bincount(fine)
    is_part = _is_split(coarse, fine)[starts]
    is_whole = sizes > 1
    if result.kind in ("place", "outcome"):
        best = least(fine, result.values)
        is_whole &= (best == least(coarse, result.values)[group]) & (
            best < -least(fine, -result.values)
        )
    groups = len(np.unique(group[is_part]))
    return bool((is_whole & is_part).sum() - groups > (is_part.sum() - groups) / 2)


def _teams(
    sheet: Sheet, columns: list[str], match: Array, result: Array, notes: list[str]
) -> Array:
    """Return a code for each row's team. Whoever has no team plays alone."""
    alone = -1 - np.arange(len(sheet), dtype=np.int32)
    if not columns:
        return alone
    cells = sheet[name := columns[0]]
    names.refuse_rounded(sheet, name)
    is_alone, is_doubtful = cells.matches(names.NOBODY), cells.matches(names.MAYBE_NOBODY)
    team = cells.codes
    leader = firsts(sides := crossed(match, team))[sides]
    if (is_doubtful & (result != result[leader])).any():
        is_alone = is_alone | is_doubtful
    problem = "That may be a team, or none. Rename the team, or leave the cell empty"
    sheet.refuse(is_doubtful & ~is_alone & (leader != -1 - alone), name, problem)
    if (is_filler := is_alone & ~cells.matches("")).any():
        row = int(is_filler.argmax())
        notes.append(sheet.remark(row, f"whoever has the team {excerpt(cells[row])} plays alone"))
    loose = names.folded(cells)
    if crossed(match, loose.codes).max() < sides.max():
        team = loose.codes
        notes.append(f"{sheet.file}: each of these is one team: {names.spellings(cells, loose)}.")
        leader = firsts(sides := crossed(match, team))[sides]
    if (faulty := np.flatnonzero((result != result[leader]) & ~is_alone)).size:
        row = int(faulty[0])
        raise sheet.error(
            row,
            f"this team has another rank on {sheet.place(leader[row])}. "
            "Give a team one result, or add job.team=none to rate its players apart",
        )
    return np.where(is_alone, alone, team)
