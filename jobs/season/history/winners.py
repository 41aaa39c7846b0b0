"""Works out who won a match of two sides, and by how much."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from triptych.sdk import Array, excerpt
from triptych.sdk.sheets import Sheet, plain

from . import names, scorelines
from .layout_keys import Hints
from .layouts import ByMatch
from .results import DREW, LOST, WON, amounts

_UNPLAYED = f"{names.PLACEHOLDER}|{scorelines.UNPLAYED}|{scorelines.WALKOVER}|p"
_MOST_AGAINST_THE_WINNER = 0.1
"""A winner may be behind when its opponent retires, but no more often than this."""


class Verdicts(NamedTuple):
    """Who won each row's match, and by how much. NaN stands for what is not known."""

    lead: Array
    """1, 0 or -1 as the first side won, drew or lost."""
    margin: Array
    total: Array
    """Both sides' scores together."""
    said_by: str
    """The columns, in words."""
    keys: str = ""
    """The keys that would go by those columns alone."""


def verdicts(sheet: Sheet, layout: ByMatch, hints: Hints) -> Verdicts:
    """Return each row's verdict from its scores and results, which must agree on the winner."""
    sources, is_named = _by_scores(sheet, layout, hints), bool(hints.first)
    results = [name for name in layout.results if not _is_a_margin(sheet, name, sources)]
    stated = {name: _stated(sheet, name, layout, False, is_named) for name in results}
    if stated and not (sources or layout.first_wins):
        # Only the most telling column must be readable throughout.
        main = min(stated, key=lambda name: np.isnan(stated[name].lead).sum())
        _stated(sheet, main, layout, True, is_named)
    sources += [each for each in stated.values() if not np.isnan(each.lead).all()]
    lead, margin, total = np.full((3, len(sheet)), np.nan)
    for at, (own_lead, own_margin, own_total, words, keys) in enumerate(sources):
        if not layout.first_wins and (faulty := np.flatnonzero(lead * own_lead < 0)).size:
            row = int(faulty[0])
            earlier = next(each for each in sources[:at] if each.lead[row] == lead[row])
            raise sheet.error(
                row,
                f"{earlier.said_by} and {words} give different winners. Correct one, or add "
                f"{earlier.keys}, or else {keys}",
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


def _by_scores(sheet: Sheet, layout: ByMatch, hints: Hints) -> list[Verdicts]:
    """Return the verdicts of each pair of columns that holds a score."""
    pairs, found = list(zip(layout.scores[::2], layout.scores[1::2], strict=True)), []
    if layout.weights:
        first, second = np.tensordot(
            layout.weights, [_scores(sheet, two, False) for two in pairs], 1
        )
        sums = [
            "+".join(f"{w:g}*{plain(name)}" for w, name in zip(layout.weights, side, strict=True))
            for side in zip(*pairs, strict=True)
        ]
        return [_verdicts_of(first, second, (sums[0], sums[1]))]
    for two in pairs:
        own = _verdicts_of(*_scores(sheet, two, layout.first_wins), two)
        against = (own.lead < 0).sum() / max(1, (~np.isnan(own.lead)).sum())
        if hints.first_score or not layout.first_wins or against <= _MOST_AGAINST_THE_WINNER:
            found.append(own)
    if found and not (hints.first_score or layout.first_wins or layout.results):
        _refuse_other_final_figures(sheet, layout, found[0])
    return found


def _verdicts_of(first: Array, second: Array, two: tuple[str, str]) -> Verdicts:
    columns = (name if "*" in name else plain(name) for name in two)
    keys = "job.first_score={} job.second_score={}".format(*columns)
    return Verdicts(np.sign(first - second), first - second, first + second, _both(two), keys)


def _scores(sheet: Sheet, two: tuple[str, str], is_winner_known: bool) -> tuple[Array, Array]:
    is_blank = [sheet[name].matches(_UNPLAYED) for name in two]
    if is_winner_known:
        is_blank = [is_blank[0] | is_blank[1]] * 2
    for name, own, other in zip(two, is_blank, is_blank[::-1], strict=True):
        sheet.refuse(own & ~other, name, "Give both sides a score, or neither")
    return amounts(sheet, two[0], is_blank[0]), amounts(sheet, two[1], is_blank[1])


def _refuse_other_final_figures(sheet: Sheet, layout: ByMatch, score: Verdicts) -> None:
    """Raise `InputError` if another pair is called final too, and could change who won."""
    figures = layout.extras.figures
    for two in zip(figures[::2], figures[1::2], strict=True):
        if all("final" in plain(name) for name in (two[0], layout.scores[0])):
            other = _verdicts_of(
                sheet.numbers_in(sheet[two[0]]), sheet.numbers_in(sheet[two[1]]), two
            )
            if (differs := (np.abs(other.lead) == 1) & (np.abs(other.lead - score.lead) > 0)).any():
                raise sheet.error(
                    int(differs.argmax()),
                    f"{other.said_by} could be part of the score. If not, add {score.keys}. If "
                    f"so, give each side's sum, like job.first_score=3*{plain(layout.scores[0])}+"
                    f"{plain(two[0])}",
                )


def _is_a_margin(sheet: Sheet, name: str, scores: list[Verdicts]) -> bool:
    """Return whether a column of results only holds the first side's score less the second's."""
    return bool(scores) and np.array_equal(sheet.numbers_in(sheet[name]), scores[0].margin, True)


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
    is_read = ~np.isnan(by_name) | cells.matches("draw|tie|tied|drawn")
    if is_read[~is_unplayed].sum() > 0.9 * (~is_unplayed).sum():
        lead = np.where(np.isnan(by_name), np.where(lead == 0, 0, np.nan), by_name)
    else:
        lead = np.where(np.isnan(lead), by_name, lead)
        if is_needed and plain(name).startswith("win") and cells.matches("0|1|").all():
            problem = "1 may be the first side or the second. Write 1 and 2, or the winner's name"
            sheet.refuse(cells.matches("0"), name, problem)
    if is_needed:
        problem = "Write a score like 2-1, the winner's name, or draw"
        sheet.refuse(np.isnan(lead) & ~is_unplayed, name, problem)
    return Verdicts(lead, margin, total, excerpt(name), f"job.result={plain(name)}")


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
