"""Reads a player's place, word, time or points as a number, lower being better."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from triptych.sdk import Array, InputError, excerpt
from triptych.sdk.sheets import Column, Sheet, plain

from .entries import least
from .headings import OUTCOMES, PLACES, POINTS, is_among
from .layout_keys import Hints
from .layouts import ByPlayer

WON, DREW, LOST = (
    "w|win|won|winner|victory|true|yes",
    "d|t|draw|drawn|drew|tie|tied",
    "l|loss|lost|lose|loser|defeat|false|no",
)
_STOPPED = (
    r"D\.?N\.?[FSQC]\.?|DNPQ|DSQ|DQ|DISQ|NC|RET|WD|OCS|OTL|CUT|retired|disqualified|withdrawn"
    r"|withdrew|forfeit|not classified|did not (?:finish|start)"
)
_UNPLACED = rf"{_STOPPED}|R|D|E|W|F|N|EX|MC|PU|UR|AB|\\N|[-–—]+|NA|N/A|null|none|nan"  # noqa: RUF001
_TIME = (
    r"(?:(?:(?P<hours>\d+) ?[:h] ?)?(?P<minutes>\d+) ?(?:[:m']|min) ?)?"
    r"(?P<seconds>\d+(?:\.\d*)?) ?(?:s|sec|\")?"
)
_RANKS = ("place", "outcome", "time", "points")


class Result(NamedTuple):
    """One column read as results: a place, outcome, time or points, lower being better."""

    column: str
    kind: str
    values: Array
    """Infinite for the unplaced, who share last place."""


def readings(sheet: Sheet, layout: ByPlayer, hints: Hints) -> tuple[list[Result], list[Result]]:
    """Return the readable results of the most telling kind, and their witnesses.

    A witness is another column that should agree with a place. Times and points count as equally
    telling. If no column can be read, the first one's error is raised.
    """
    found, errors = [], []
    for column in (*layout.results, *layout.witnesses):
        try:
            found.append(_read(sheet, column, layout.player[0], hints))
        except InputError as error:
            errors.append(error)
            # A column with one slip in it is still the result, and may not be passed over.
            is_place = column in layout.results and is_among(column, PLACES)
            if is_place and sheet[column].matches(r"\d+").mean() > 0.5:
                others = [name for name in layout.results if name != column]
                more = f" Or go by {excerpt(others[0])}, with job.rank." if others else ""
                raise InputError(f"{error}{more}") from None
    if not found:
        raise errors[0]
    chosen = [each for each in found if each.column in layout.results] or found
    best = min(_RANKS.index(each.kind) for each in chosen)
    chosen = [each for each in chosen if _RANKS.index(each.kind) == best or best > 1]
    witnesses = [e for e in found if e.column in layout.witnesses and e.column != chosen[0].column]
    return [_with_progress(sheet, layout, each) for each in chosen], witnesses


def _with_progress(sheet: Sheet, layout: ByPlayer, result: Result) -> Result:
    """Return the result with those who stopped, or who did fewer laps, put behind the rest.

    A short time is no win for them.
    """
    values = result.values
    for name in layout.laps if result.kind == "time" else ():
        laps = np.nan_to_num(sheet.numbers(name, 0, 10**5))
        values = values - laps * (1 + values[np.isfinite(values)].max(initial=0))
    for name in layout.status if result.kind in ("time", "points") else ():
        values = np.where(sheet[name].matches(_STOPPED), np.inf, values)
    return result._replace(values=values)


def contradictions(
    sheet: Sheet, match: Array, result: Result, witnesses: list[Result]
) -> list[str]:
    """Return a note for each witness that orders some match against the chosen result."""
    notes = []
    for other in witnesses:
        order = np.lexsort((other.values, result.values, match))
        own = other.values[order]
        if (
            differs := (np.diff(match[order]) == 0)
            & (own[1:] < own[:-1])
            & np.isfinite(result.values[order][1:])
        ).any():
            key = "result" if other.kind == "outcome" else "rank"
            problem = (
                f"{excerpt(other.column)} disagrees with {excerpt(result.column)}, which is taken"
            )
            notes.append(
                sheet.remark(
                    order[1:][differs].min(),
                    f"{problem}. To go by it, add job.{key}={plain(other.column)}",
                )
            )
    return notes


def refuse_rivals(sheet: Sheet, match: Array, results: list[Result]) -> None:
    """Raise `InputError` if another result column orders a match differently from the first."""
    first = results[0]
    for other in results[1:]:
        order = np.lexsort((other.values, first.values, match))
        within = np.diff(match[order]) == 0
        one, two = (each.values[order] for each in (first, other))
        differs = within & (((one[1:] == one[:-1]) != (two[1:] == two[:-1])) | (two[1:] < two[:-1]))
        if differs.any():
            keys = [
                f"job.{'points' if each.kind == 'points' else 'rank'}={plain(each.column)}"
                for each in (first, other)
            ]
            raise sheet.error(
                order[1:][differs].min(),
                f"{excerpt(first.column)} and {excerpt(other.column)} put this match in different "
                f"orders. Choose, with {' or '.join(keys)}",
            )


def cautions(sheet: Sheet, match: Array, result: Result, hints: Hints) -> list[str]:
    """Return notes on the unplaced, and on a 0 that wins a match.

    Raise `InputError` if a column headed "result" was guessed to hold places, and does not.
    """
    notes, (column, kind, values) = [], result
    if len(unplaced := np.flatnonzero(np.isinf(values))):
        words = ", ".join(sheet[column].take(unplaced).values[:6].to_pylist())
        words = words if sheet[column].matches(_UNPLACED)[unplaced].all() else "by their status"
        notes.append(
            f"{sheet.file}: the unplaced ({words}) share last place: {len(unplaced):,} rows."
        )
    is_zero, best = values == 0, least(match, values)
    if is_zero.any() and kind in ("place", "time") and (kind == "time" or best.any()):
        problem = f"a {column} of 0 wins this match. If it means 'did not finish', write DNF"
        notes.append(sheet.remark(int(is_zero.argmax()), problem))
    if plain(column) == "result" and kind == "place" and not hints.rank:
        is_no_place = (best[match] != 1) | (
            np.isfinite(values) & (values > np.bincount(match)[match])
        )
        problem = (
            "That is no place. If lower is better add job.rank=result, or else job.points=result"
        )
        sheet.refuse(is_no_place, column, problem)
    return notes


def _read(sheet: Sheet, column: str, who: str, hints: Hints) -> Result:
    if is_among(column, OUTCOMES) or hints.result:
        # The winners are marked, or named on every row of their match.
        is_named = np.asarray(pc.equal(*(pc.utf8_lower(sheet[n].arrow()) for n in (column, who))))
        is_marked = sheet[column].matches(f"{WON}|x|1|\\*")
        if is_named.any() or (is_marked.any() and (is_marked | sheet[column].matches("")).all()):
            return Result(column, "outcome", 2.0 * ~(is_named if is_named.any() else is_marked))
    cells = sheet.filled(column)
    is_flag = (is_among(column, f"{OUTCOMES} result") and not hints.rank) or bool(hints.result)
    won, drew, lost = (
        cells.matches(f"{words}|{number}" if is_flag else words)
        for words, number in (
            (WON, r"1(?:[.,]0+)?"),
            (DREW, r"0?[.,]50*|1/2|½"),
            (LOST, r"0(?:[.,]0+)?"),
        )
    )
    if (
        (won | drew | lost).all()
        or is_among(column, OUTCOMES)
        or (hints.result and plain(column) != "result")
    ):
        sheet.refuse(~(won | drew | lost), column, "Write win, draw or loss")
        return Result(column, "outcome", drew + 2.0 * lost)
    is_unplaced = cells.matches(_UNPLACED)
    if hints.points or (is_among(column, POINTS) and not hints.rank):
        kind, values = "points", -amounts(sheet, column, is_unplaced)
    elif cells.matches(r".*\d[:hm'] ?\d.*|.*\ds").any() or not is_among(column, PLACES):
        kind, values = "time", _times(sheet, column, is_unplaced)
    else:
        bare = _blanked(cells, is_unplaced).replaced(r"^[T=#P]-? ?(\d)", r"\1")
        bare = bare.replaced(r"^(\d+)(?:st|nd|rd|th|er|e|=|T|[-–]\d+)$", r"\1")  # noqa: RUF001
        kind, values = "place", replace(sheet, columns={column: bare}).numbers(column, 0, 10**9)
    return Result(column, kind, np.where(is_unplaced, np.inf, values))


def amounts(sheet: Sheet, column: str, is_skipped: Array) -> Array:
    """Return a column of points or goals as numbers, with NaN for the skipped rows.

    1.500 is in doubt only where a comma or a point could group thousands.
    """
    cells = _blanked(sheet[column], is_skipped)
    for mark in (",", r"\."):
        if cells.matches(rf"-?\d{{1,3}}(?:{mark}\d{{3}}){{2,}}.*|.*\d{mark}\d{{3}}[.,]\d+").any():
            cells = cells.replaced(rf"{mark}(\d{{3}})", r"\1")
            break
    is_plain = not sheet.has_decimal_commas and not cells.matches(".*,.*").any()
    is_alike = bool(cells.matches(r"|-?\d{1,3}[.,]\d{3}").all())
    own = replace(
        sheet, columns={column: cells}, has_decimal_commas=sheet.has_decimal_commas or is_alike
    )
    return own.numbers(column, -(10**15), 10**15, small=is_plain or is_alike)


def _times(sheet: Sheet, column: str, is_unplaced: Array) -> Array:
    cells = sheet[column]
    if not cells.matches(r".*[:hms'+].*")[~is_unplaced].any():
        return amounts(sheet, column, is_unplaced)
    parts = cells.replaced(",", ".").figures(_TIME)
    seconds = 3600 * parts["hours"] + 60 * parts["minutes"] + parts["seconds"]
    sheet.refuse(np.isnan(seconds) & ~is_unplaced, column, "Write a whole time like 1:23.4, or DNF")
    return np.asarray(seconds.round(9))


def _blanked(cells: Column, is_blanked: Array) -> Column:
    if not is_blanked.any():
        return cells
    return Column.of(pc.if_else(is_blanked, "", cells.arrow()))
