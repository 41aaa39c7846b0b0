"""Works out who won a match of two sides, and by how much."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from triptych.sdk import Array, excerpt
from triptych.sdk.sheets import Sheet, plain

from . import names, scorelines
from .layouts import ByMatch
from .results import DREW, LOST, WON, amounts

_UNPLAYED = f"{names.PLACEHOLDER}|{scorelines.UNPLAYED}|p"


class Verdicts(NamedTuple):
    """Who won each row's match, and by how much. NaN stands for what is not known."""

    lead: Array
    """1, 0 or -1 as the first side won, drew or lost."""
    margin: Array
    total: Array
    """Both sides' scores together."""
    said_by: str
    """The columns, in words."""


def verdicts(sheet: Sheet, layout: ByMatch, is_named: bool) -> Verdicts:
    """Return each row's verdict from its scores and results, which must agree on the winner.

    `is_named` says that keys named the sides, and so put them in order.
    """
    sources = []
    for two in zip(layout.scores[::2], layout.scores[1::2], strict=True):
        first, second = _scores(sheet, two)
        sources.append(
            Verdicts(np.sign(first - second), first - second, first + second, _both(two))
        )
    stated = {name: _stated(sheet, name, layout, False, is_named) for name in layout.results}
    if stated and not (sources or layout.first_wins):
        # Only the most telling column must be readable throughout.
        main = min(stated, key=lambda name: np.isnan(stated[name].lead).sum())
        _stated(sheet, main, layout, True, is_named)
    sources += [each for each in stated.values() if not np.isnan(each.lead).all()]
    lead, margin, total = np.full((3, len(sheet)), np.nan)
    for at, (own_lead, own_margin, own_total, words) in enumerate(sources):
        if not layout.first_wins and (faulty := np.flatnonzero(lead * own_lead < 0)).size:
            row = int(faulty[0])
            earlier = next(each.said_by for each in sources[:at] if each.lead[row] == lead[row])
            raise sheet.error(
                row,
                f"{earlier} and {words} give different winners. Correct one, or choose with "
                "job.result, or job.first_score and job.second_score",
            )
        # A level score may have been settled, as by a shoot-out.
        lead = np.where(np.isnan(lead) | (np.abs(own_lead) == 1), own_lead, lead)
        total = np.where(np.isnan(margin), own_total, total)
        margin = np.where(np.isnan(margin), own_margin, margin)
    said = ", ".join([*(each.said_by for each in sources), *_settle(sheet, layout, lead)])
    if layout.first_wins:
        lead = np.where((margin == 0) & ("tie" in plain(layout.first[0])), 0.0, 1.0)
    for name in layout.status:
        lead[sheet[name].matches(scorelines.UNPLAYED)] = np.nan
    margin = np.where(margin * lead < 0, np.nan, margin)
    is_a_count = (total >= np.abs(margin)) & (total % 1 == 0) & (margin % 1 == 0)
    said = f"{'margins' if layout.first_wins else 'results'} by {said}" if said else ""
    return Verdicts(lead, margin, np.where(is_a_count, total, np.nan), said)


def _scores(sheet: Sheet, two: tuple[str, str]) -> tuple[Array, Array]:
    is_blank = [sheet[name].matches(_UNPLAYED) for name in two]
    for name, own, other in zip(two, is_blank, is_blank[::-1], strict=True):
        sheet.refuse(own & ~other, name, "Give both sides a score, or neither")
    return amounts(sheet, two[0], is_blank[0]), amounts(sheet, two[1], is_blank[1])


def _both(two: tuple[str, str]) -> str:
    return " and ".join(map(excerpt, two))


def _settle(sheet: Sheet, layout: ByMatch, lead: Array) -> list[str]:
    """Decide level matches in `lead` by extra time, then a shoot-out; return the columns used.

    Columns that are filled for other matches too count something else, such as fouls.
    """
    is_level, used = lead == 0, []
    for two in zip(layout.settling[::2], layout.settling[1::2], strict=True):
        first, second = (sheet.numbers_in(sheet[name]) for name in two)
        if (is_filled := first + second > 0).any() and is_level[is_filled].mean() > 0.5:
            is_decided = is_filled & (lead == 0)
            lead[is_decided] = np.sign(first - second)[is_decided]
            used.append(f"then {_both(two)}")
    return used


def _stated(sheet: Sheet, name: str, layout: ByMatch, is_needed: bool, is_named: bool) -> Verdicts:
    """Read a column that gives the score, the winner's name, or a word or number for a side."""
    cells = sheet[name].replaced("^(?:1/2|½)$", "0.5")
    lead, margin, total, is_time = _scorelines(sheet, name, layout, is_named)
    if layout.first_wins:
        return Verdicts(lead, margin, total, excerpt(name))
    for sign, words in _words(sheet, name, layout).items():
        lead = np.where(cells.matches(words), sign, lead)
    winners = pc.utf8_lower(sheet[name].arrow())
    by_name = np.full(len(sheet), np.nan)
    for sign, side in ((1, layout.first), (-1, layout.second)):
        for column in side:
            by_name[np.asarray(pc.equal(winners, pc.utf8_lower(sheet[column].arrow())))] = sign
    # NA is a winner only in a column of names, and if it has another result too.
    is_unsure = cells.matches(names.PLACEHOLDER)
    is_of_names = not np.isnan(by_name[~is_unsure]).all()
    sides = (sheet[side[0]].matches(names.MAYBE_NOBODY) for side in (layout.first, layout.second))
    has_lost = (np.logical_or(*sides) & ~is_unsure).any()
    by_name[cells.matches(names.NOBODY) | (is_unsure & (not (is_of_names and has_lost)))] = np.nan
    is_unplayed = cells.matches(_UNPLAYED) | is_time
    # Sides called A or 1 could pass for the words, so a column is of names only if it mostly is.
    if (~np.isnan(by_name) | is_unplayed | cells.matches("draw|tie|tied|drawn")).mean() > 0.9:
        lead = np.where(np.isnan(by_name), np.where(lead == 0, 0, np.nan), by_name)
    else:
        lead = np.where(np.isnan(lead), by_name, lead)
        if is_needed and plain(name).startswith("win") and cells.matches("0|1|").all():
            problem = "1 may be the first side or the second. Write 1 and 2, or the winner's name"
            sheet.refuse(cells.matches("0"), name, problem)
    if is_needed:
        problem = "Write a score like 2-1, the winner's name, or draw"
        sheet.refuse(np.isnan(lead) & ~is_unplayed, name, problem)
    return Verdicts(lead, margin, total, excerpt(name))


def _words(sheet: Sheet, name: str, layout: ByMatch) -> dict[int, str]:
    def number(digits: str) -> str:
        return rf"{digits}(?:[.,]0+)?"

    def side(marker: str, heading: str) -> str:
        initial = (
            f"|{marker[0]}" if marker in ("home", "away", "black", "visitor", "red", "blue") else ""
        )
        initial += {"r": "|red", "b": "|blue"}[marker] if layout.markers == ("r", "b") else ""
        own = re.escape(heading).replace(r"\ ", " ")
        named = rf"(?:team|player|side|model|p)?[ _]?{marker}(?:[ _]team)?"
        return rf"(?:{named}{initial}|{own})(?:[ _]w[io]ns?)?"

    first, second = map(side, layout.markers, (layout.first[0], layout.second[0]))
    # With a 2 or a -1 in the column, 0 is a draw. Otherwise the number is the first side's score.
    zero_draws = sheet[name].matches(f"{number('2')}|{number('-1')}").any()
    return {
        1: f"{first}|{WON}|w/l|{number('1')}",
        -1: f"{second}|{LOST}|l/w|{number('2')}|{number('-1')}"
        + (f"|{number('0')}" if not zero_draws else ""),
        0: rf"(?:{DREW})(?: \(.*\))?|x|=|d/d|0?[.,]50*" + (f"|{number('0')}" if zero_draws else ""),
    }


def _scorelines(
    sheet: Sheet, name: str, layout: ByMatch, is_named: bool
) -> tuple[Array, Array, Array, Array]:
    """Return each row's lead, margin and total, and whether it holds a starting time instead."""
    cells = sheet[name].replaced("1/2|½", "0.5")
    each = np.array([*map(scorelines.read, cells.values.to_pylist())], float)
    lead, margin, total = each[cells.codes].T
    has_dashes = (~np.isnan(lead) & ~cells.matches(".*:.*")).any()
    is_time = cells.matches(r"\d\d?:\d\d" if has_dashes else r"\d\d?:0\d")
    is_void = is_time | cells.matches(scorelines.UNPLAYED)
    lead[is_void] = margin[is_void] = np.nan
    if cells.matches(r"1 ?\D ?0|0 ?\D ?1|0.5 ?\D ?0.5|\D*").all():
        margin[:] = np.nan  # chess
    first, second, own = map(list(sheet.columns).index, (layout.first[0], layout.second[0], name))
    if second < first and not (is_named or layout.first_wins or layout.markers[0] == "white"):
        if second < own < first:
            return -lead, -margin, total, is_time
        keys = f"job.first={plain(layout.second[0])} job.second={plain(layout.first[0])}"
        problem = f"Whose score is first? Add {keys}, or the other way round"
        sheet.refuse(np.abs(lead) == 1, name, problem)
    return lead, margin, total, is_time
