"""Reads what a history says of each match beyond who won: its stage, figures and odds."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from triptych.sdk import Array, InputError, excerpt
from triptych.sdk.sheets import Column, Sheet, plain

from . import names
from .headings import NO, PLAY_OFF, YES
from .layout_keys import Hints
from .layouts import ByMatch
from .winners import Verdicts

_PAST_TIME = r"\d?ot\d?|so|a\.?e\.?t|overtime|extra time|shoot-?out|pens?|penalties"
_USUAL_TAKE = 0.9, 1.3
"""The chances that true odds imply add up to a little over 1."""


class Details(NamedTuple):
    """What a file with a row a match says of each. Arrays are by row, with the first side first."""

    lead: Array
    """1, 0 or -1 as the first side won, drew or lost. NaN if it has not been played."""
    shoot_out: Array
    """1 or -1 as the first side won or lost a shoot-out, and otherwise 0."""
    is_overtime: Array | None
    """None if the file does not say."""
    is_postponed: Array
    labels: Column
    """The stage and the round, like "Finals, Semifinals"."""
    groups: Column
    figures: dict[str, Array]
    """Both sides' figures, by the first side's heading. NaN where one is missing."""
    chances: Array | None
    """The bookmakers' chances of a win, a draw and a loss. NaN where odds are missing."""
    has_home: bool
    """Whether the headings call the first side the home side."""
    reading: str
    used: list[str]


def details_of(sheet: Sheet, layout: ByMatch, found: Verdicts, hints: Hints) -> Details:
    """Return the details of each row, from the extra columns whose cells fit their headings."""
    extras = layout.extras
    figures, prices = dict[str, Array](), list[list[str]]()
    used = [*extras.stage, *extras.group]
    for two in map(list, zip(extras.figures[::2], extras.figures[1::2], strict=True)):
        values = _numbers(sheet, two)
        if not hints.figures and _are_odds(values):
            prices.append(two)
        elif _is_figure(sheet, two, values):
            figures[two[0]] = values
            used += two
        elif hints.figures:
            raise InputError(
                f"job.figures: {excerpt(two[0])} and {excerpt(two[1])} hold no numbers."
            )
    threes = [extras.odds[at : at + 3] for at in range(0, len(extras.odds), 3)]
    has_draws = (found.lead == 0).mean() > 0.02  # then two odds are on a handicap
    odds, chances = _bookmaker(sheet, threes + ([] if hints.odds or has_draws else prices), hints)
    is_overtime, marking = _overtime(sheet, layout, found, hints)
    is_postponed = np.zeros(len(sheet), bool)
    for name in (*layout.results, *layout.scores, *layout.status, *extras.overtime):
        is_postponed |= sheet[name].matches(r".*\bpostponed\b.*|p|p ?- ?p|pp")
    parts = {"the stage": [*extras.stage, *extras.group], "overtime": marking, "odds": odds}
    reading = "".join(
        f", {what} by {', '.join(map(excerpt, own))}" for what, own in parts.items() if own
    )
    if figures:
        reading += f", other figures like {', '.join(map(excerpt, list(figures)[:3]))}"
    return Details(
        found.lead,
        _shoot_outs(sheet, layout, found),
        is_overtime,
        is_postponed,
        _joined(sheet, extras.stage),
        _joined(sheet, extras.group),
        figures,
        chances,
        layout.markers[0] in ("home", "h"),
        reading,
        [*used, *marking, *odds],
    )


def _numbers(sheet: Sheet, columns: list[str]) -> Array:
    return np.column_stack([sheet.numbers_in(sheet[name]) for name in columns])


def _is_figure(sheet: Sheet, two: list[str], values: Array) -> bool:
    """Return whether two columns hold numbers that differ, and little else."""
    is_filled, is_known = ~sheet[two[0]].matches(names.PLACEHOLDER), np.isfinite(values).all(1)
    return bool(is_known.sum() >= 0.9 * is_filled.sum() and np.diff(values[is_known]).any())


def _implied(odds: Array) -> Array:
    """Return the chances that decimal or American odds imply. Odds of 1 or less give NaN."""
    known = odds[np.isfinite(odds) & (odds != 0)]
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(known) and np.mean(np.abs(known) >= 100) > 0.9 and (known < 0).any():
            odds = np.where(
                np.abs(odds) < 100, np.nan, 1 + np.where(odds > 0, odds / 100, -100 / odds)
            )
        return np.asarray(np.where(odds > 1, 1 / odds, np.nan))


def _are_odds(values: Array) -> bool:
    """Return whether two columns hold the odds on both sides, which no count does."""
    takes = _implied(values[np.isfinite(values).all(1)]).sum(1)
    is_usual = (_USUAL_TAKE[0] < takes) & (takes < _USUAL_TAKE[1])
    return bool(is_usual.sum() > 0.9 * len(takes) and (takes[is_usual] != 1).any())


def _bookmaker(
    sheet: Sheet, options: list[list[str]], hints: Hints
) -> tuple[list[str], Array | None]:
    """Return the columns and chances of the first bookmaker who priced about the most matches."""
    found = []
    for columns in options:
        implied = _implied(_numbers(sheet, columns))
        takes = implied.sum(1, keepdims=True)
        is_usual = (_USUAL_TAKE[0] < takes) & (takes < _USUAL_TAKE[1])
        if is_usual.sum() > 0.9 * np.isfinite(takes).sum():
            chances = np.where(is_usual, implied / takes, np.nan)
            if len(columns) == 2:
                chances = np.insert(chances, 1, 0 * chances[:, 0], axis=1)
            found.append((int(is_usual.sum()), columns, chances))
        elif hints.odds:
            raise InputError(
                f"job.odds: {', '.join(map(excerpt, columns))} are not the odds of one match's "
                "results. Give decimal odds, like 2.5, or American ones, like -150."
            )
    most = max((count for count, *_ in found), default=0)
    return next(
        ((own, chances) for count, own, chances in found if count >= 0.98 * most), ([], None)
    )


def _overtime(
    sheet: Sheet, layout: ByMatch, found: Verdicts, hints: Hints
) -> tuple[Array | None, list[str]]:
    """Return whether each match went past normal time, and the extra columns that say so."""
    is_overtime, used = (found.margin == 0) & (np.abs(found.lead) == 1), []
    for name in (*layout.extras.overtime, *layout.results, *layout.status):
        is_extra = name in layout.extras.overtime
        is_flag = is_extra and bool(hints.overtime or plain(name) in ("ot", "overtime"))
        marks = sheet[name].matches(rf".*\b(?:{_PAST_TIME})\b.*" + (f"|{YES}" if is_flag else ""))
        is_overtime |= marks
        if is_extra and (is_flag or marks.any()):
            used.append(name)
    return (is_overtime if used or hints.overtime or is_overtime.any() else None), used


def _shoot_outs(sheet: Sheet, layout: ByMatch, found: Verdicts) -> Array:
    """Return who won each shoot-out. One can follow a second leg that was not itself level."""
    winners = np.where(found.margin == 0, np.nan_to_num(found.lead), 0)
    for two in zip(layout.settling[::2], layout.settling[1::2], strict=True):
        first, second = _numbers(sheet, list(two)).T
        if "pen" in plain(two[0]) and (is_filled := first + second > 0).mean() < 0.5:
            winners = np.where(is_filled, np.sign(first - second), winners)
    return np.asarray(winners)


def _joined(sheet: Sheet, columns: list[str]) -> Column:
    parts = [_label(name, sheet[name]) for name in columns]
    if len(parts) < 2:
        return parts[0] if parts else Column.blank(len(sheet))
    cells = pc.binary_join_element_wise(*(own.arrow() for own in parts), ", ")
    return Column.of(cells).replaced(r"^[, ]+|[, ]+$")


def _label(heading: str, cells: Column) -> Column:
    """Return a column's cells as labels. One like `playoff` marks each row not blank or no."""
    if not re.fullmatch(PLAY_OFF, plain(heading)):
        return cells
    is_no, is_yes = cells.matches(f"{NO}|{names.PLACEHOLDER}|reg.*|"), cells.matches(YES)
    return Column.of(
        [
            "" if no else "play-offs" if yes else f"play-offs, {cell}"
            for cell, no, yes in zip(cells, is_no, is_yes, strict=True)
        ]
    )
