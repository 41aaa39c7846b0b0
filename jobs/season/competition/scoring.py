"""Turns results into a table's marks, and ratings into score lines."""

import math

import numpy as np

from triptych.sdk import Array

from ..formats.games import Odds
from ..formats.table import mark_of
from ..ratings.elo import RATE
from ..ratings.goals import score_lines
from .rules import TableRules

HALVES = 2
"""A table counts points in halves."""
LINES = 128
"""For each result of a game, so many equally likely score lines."""
_A_LEVEL, _WIDEST_GAP, _HIGHEST_PACE = 0.25, 12, math.log(500)


def odds_of(ratings: Array, draws: float, home: float, pace: float | None) -> Odds:
    """Return the odds for ratings and a home advantage on Elo's scale.

    `pace` is the log of a side's usual score. If it is None, every score is 0.
    """
    drawing, levels = (
        (1 + draws) / (1 - draws),
        (RATE * ratings / _A_LEVEL).round().astype(np.int64),
    )
    home_level, lines = round(RATE * home / _A_LEVEL), no_lines()
    if pace is not None:
        widest = min(_WIDEST_GAP, int(np.ptp(levels)) + abs(home_level))
        leads = _A_LEVEL * np.arange(-widest, widest + 1)
        won, lost = (1 / (1 + drawing * np.exp(-own)) for own in (leads, -leads))
        lines = lines_of(np.full(len(leads), pace), np.column_stack([won, 1 - won - lost, lost]))
    return Odds(np.float32(drawing), np.float32(math.exp(RATE * home)), levels, home_level, lines)


def no_lines(sets: int = 1) -> Array:
    """Return sets of score lines in which nobody scores."""
    return np.zeros((sets, 3, 1, 2), np.int16)


def lines_of(paces: Array, chances: Array) -> Array:
    """Return equally likely score lines, by game and by win, draw and loss: quantiles by margin."""
    found = np.zeros((len(paces), 3, LINES, 2), np.int16)
    for game, pace in enumerate(paces):
        lines = score_lines(min(pace, _HIGHEST_PACE), chances[game].clip(1e-9))
        own, against = np.indices(lines.shape).reshape(2, -1)
        by_margin = np.argsort(own - against, kind="stable")
        for result, sign in enumerate((1, 0, -1)):
            cells = by_margin[np.sign(own - against)[by_margin] == sign]
            sums = np.cumsum(lines.ravel()[cells])
            chosen = cells[np.searchsorted(sums, (np.arange(LINES) + 0.5) / LINES * sums[-1])]
            found[game, result] = np.column_stack([own[chosen], against[chosen]])
    return found


def marks_of(
    rules: TableRules, lead: Array, goals: Array, is_overtime: Array, figures: dict[str, Array]
) -> Array:
    """Return both sides' marks for some games. The last axis of goals and figures is the side."""
    points, leads = rules.points, np.stack([lead, -lead], -1)
    own, against, is_late = goals, goals[..., ::-1], is_overtime[..., None]
    win, loss = (
        np.where(is_late, usual if late is None else late, usual)
        for usual, late in ((points.win, points.overtime_win), (points.loss, points.overtime_loss))
    )
    gained = np.where(leads > 0, win, np.where(leads < 0, loss, points.draw)).astype(float)
    for bonus in rules.bonuses:
        is_earned = (figures[bonus.figure] if bonus.figure else own) >= (bonus.scored or 0)
        if bonus.won_by:
            is_earned &= own - against >= bonus.won_by
        if bonus.lost_by:
            is_earned &= (leads < 0) & (against - own <= bonus.lost_by)
        gained = gained + bonus.points * is_earned
    return mark_of(HALVES * gained, own, against)


def marks_of_lines(rules: TableRules, lines: Array, overtime: float) -> Array:
    """Return the marks for every score line. A share of the wins, the closest, go to overtime."""
    if rules.points.go_by_overtime:
        lines = np.broadcast_to(lines, (len(lines), 3, LINES, 2))
    lead = np.broadcast_to(np.array([[1], [0], [-1]]), lines.shape[:3])
    is_close = (np.arange(lines.shape[2]) + 0.5) / LINES < overtime
    is_overtime = np.broadcast_to([is_close, 0 * is_close, is_close[::-1]], lines.shape[:3])
    return np.ascontiguousarray(marks_of(rules, lead, lines.astype(np.int64), is_overtime > 0, {}))
