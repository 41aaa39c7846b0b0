"""Gives a competition's design its strengths and odds: from ratings, or as fitted to a history."""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from ..formats.bracket import Bracket
from ..formats.stages import Format, Plan, Stage
from ..formats.table import Table
from ..ratings.elo import RATE
from ..ratings.fitting import MOST_SEATS, fitted
from ..ratings.goals import paces
from ..ratings.kalman import SCALE
from ..ratings.matches import Matches
from ..ratings.outcomes import Outcomes
from ..replay.forecasts import before_any
from .design import Built, Design, kernel_rules
from .rules import BracketRules, TableRules
from .scoring import lines_of, marks_of_lines, no_lines, odds_of
from .tables import for_the_future, uses_goals


class Strengths(NamedTuple):
    """How strong the entrants are, and how their games go. Ratings are on Elo's scale."""

    ratings: Array
    deviations: Array
    draws: float
    home: float
    pace: float
    """The log of a side's usual score."""
    hurdles: Array | None = None
    lines: Array | None = None
    """Like `hurdles`, these are by fixture of the first table, if they were fitted."""


def fitted_strengths(
    matches: Matches, totals: Array, teams: Array, sides: Array, edges: Array, has_goals: bool
) -> Strengths:
    """Return the strengths of some `teams` of a history, with the odds of the fixtures `sides`.

    Ratings are the Kalman score's. It follows the whole history, and its parameters are fitted on
    the latest `MOST_SEATS` seats. The pace is NaN if the history has no scores.
    """
    players = int(max(matches.player.max(), teams.max())) + 1
    last = matches.between(max(0, matches.total - MOST_SEATS // 2), matches.total)
    score, parameters = fitted("kalman", players, last)
    match, side = np.divmod(np.arange(sides.size), 2)
    who = teams[sides.ravel()], np.column_stack([edges > 0, edges < 0]).ravel()
    days = np.full(len(sides), matches.day.max())
    fixtures = Matches.of(match, side, side, *who, np.full(sides.size, np.nan), days)
    forecasts, (pace, pace_ahead) = score.play(matches), paces(players, matches, totals, fixtures)
    (ahead,) = before_any(fixtures, score, lambda own, some: [own.play(some)])
    outcomes, first = Outcomes.fitted(matches, forecasts, pace, matches.total), fixtures.teams[:-1]
    log_odds, unit = ahead.log_odds(first, first + 1), outcomes.scale / parameters.luck
    deviations = unit * score.deviations(matches.day[-1])[teams]
    # The fitted chances allow for doubt already. Given the true strengths, they are steeper.
    steeper = np.sqrt(1 + math.pi / 8 * np.square(RATE * deviations[sides]).sum(1))
    lead, width = steeper * outcomes.scale * log_odds, steeper * outcomes.widths(pace_ahead)
    hurdles = np.exp(np.column_stack([width - lead, width + lead]).clip(-30, 30)).astype(np.float32)
    lines, scores = no_lines(len(sides)), totals[~np.isnan(totals)][-1000:]
    if has_goals and not np.isnan(pace_ahead).any():
        lines = lines_of(pace_ahead, outcomes.chances(log_odds, pace_ahead))
    ratings = score.ratings(teams)
    return Strengths(
        1500 + unit * (ratings - ratings.mean()),
        deviations,
        math.tanh(outcomes.width / 2),
        unit * SCALE * parameters.advantage,
        math.log((scores.sum() + 1) / (2 * len(scores))) if len(scores) else math.nan,
        hurdles,
        lines,
    )


def plan_of(design: Design, strengths: Strengths, advance: int, is_logged: bool = False) -> Plan:
    """Return a design's stages with their odds.

    If `advance` is not 0, the first table counts its dead games. A plain league is given to its own
    quick kernel, unless its games are to be logged.
    """
    hurdles, fitted_lines = strengths.hurdles, strengths.lines
    is_fitted = hurdles is not None
    pace = (
        strengths.pace if math.isfinite(strengths.pace) else math.log(design.competition.goals / 2)
    )
    modelled = design.built[is_fitted and isinstance(design.built[0].stage.play, Table) :]
    has_goals = any(map(_has_goals, modelled))
    odds = odds_of(strengths.ratings, strengths.draws, strengths.home, pace if has_goals else None)
    stages = []
    for number, (stage, rules, games) in enumerate(design.built):
        play = stage.play
        if isinstance(play, Table) and isinstance(rules, TableRules):
            lines = odds.lines
            if not number and hurdles is not None and fitted_lines is not None and len(hurdles):
                fixtures = play.fixtures._replace(hurdles=hurdles)
                play, lines = play._replace(fixtures=fixtures), fitted_lines
            future = for_the_future(rules, design.schedule, games)
            marks = marks_of_lines(future, lines, design.overtime)
            play = play._replace(marks=marks, top=0 if number else advance)
            if not (is_logged or is_fitted or games) and _is_plain(design, stage, rules, strengths):
                own = kernel_rules(rules.points, rules.legs, 1, 1, True)
                play = Format("round_robin", own, np.zeros((0, 1, 3), np.int64))
        if isinstance(play, Format):
            play = play._replace(rules=play.rules._replace(drawing=odds.drawing))
        stages.append(stage._replace(play=play))
    factors = np.exp(RATE * (strengths.ratings - strengths.ratings.mean())).astype(np.float32)
    return Plan(design.lineup.seeds, stages, odds, factors if is_fitted else None)


def _has_goals(built: Built) -> bool:
    if isinstance(built.rules, BracketRules) and isinstance(built.stage.play, Bracket):
        return any(own.legs > 1 for own in built.stage.play.rounds)
    return isinstance(built.rules, TableRules) and uses_goals(built.rules)


def _is_plain(design: Design, stage: Stage, rules: TableRules, strengths: Strengths) -> bool:
    """Return whether a competition is one round robin in which only wins and draws count."""
    extras = (
        rules.tiebreaks,
        rules.bonuses,
        rules.pots,
        rules.points.loss,
        rules.points.go_by_overtime,
    )
    is_fresh = isinstance(stage.play, Table) and len(np.unique(stage.play.totals[0])) == 1
    is_one = len(design.built) == 1 and rules.kind == "league" and rules.complete
    return is_one and is_fresh and not any(extras) and (rules.neutral or not strengths.home)
