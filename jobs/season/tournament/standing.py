"""Finds a history's current season: the table so far, and the odds of the fixtures left."""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt
from triptych.sdk.sheets import Column, dates

from ..formats.block import Rules
from ..formats.league import DIFFERENCE, LINES, POINTS, SCORED, TIEBREAKS, League, record_all
from ..formats.random_draws import MOST_ENTRANTS
from ..history.reading import History
from ..ratings.elo import RATE
from ..ratings.fitting import MOST_SEATS, fitted
from ..ratings.goals import paces, score_lines
from ..ratings.matches import Matches
from ..ratings.outcomes import Outcomes
from ..replay.forecasts import before_any
from .entrants import Entrants

_LONGEST_DAYS, _MOST_FIXTURES = 400, 20_000


class Season(NamedTuple):
    """The part of a history that makes one table."""

    played: Array
    """Which of the matches count."""
    fixtures: Matches
    teams: Array
    """The teams' numbers in the history."""
    names: list[str]
    notes: list[str]


class Standing(NamedTuple):
    """A season as it stands: its rated teams, their games so far, and the league to play."""

    entrants: Entrants
    games: Array
    league: League


def season_of(file: str, history: History, since: str | None) -> Season:
    """Return the history's current season, or raise `InputError` if it is not one league."""
    matches, fixtures = history.matches, history.fixtures
    if not fixtures.matches.total:
        raise InputError(f"{file} has no fixtures. Add the matches to come, with no result.")
    for own in (matches, fixtures.matches):
        if len(own.player) != 2 * own.total:
            raise InputError(f"{file}: a league's matches are of two sides, each with one name.")
    played, coming = _in_the_season(file, history, since)
    ahead = fixtures.matches.chosen(np.flatnonzero(coming))[0]
    pairs = np.r_[matches.player.reshape(-1, 2)[played], ahead.player.reshape(-1, 2)]
    teams = np.unique(pairs)
    sides = np.searchsorted(teams, pairs)
    if len(teams) > MOST_ENTRANTS or not 0 < ahead.total <= _MOST_FIXTURES:
        raise InputError(
            f"{file}: its season has {len(teams):,} teams and {ahead.total:,} fixtures. It may "
            f"have {MOST_ENTRANTS:,} teams and from 1 to {_MOST_FIXTURES:,} fixtures. Check "
            f"job.since."
        )
    names = fixtures.names.take(teams).to_pylist()
    if (apart := _first_apart(len(teams), sides.reshape(-1, 2))) is not None:
        raise InputError(
            f"{file}: {excerpt(names[0])} and {excerpt(names[apart])} are in different leagues. "
            "Keep one, with job.sql like \"job.sql=from file where division = 'A'\"."
        )
    notes = _uneven(file, names, np.bincount(sides.ravel()))
    if not (matches.place[1::2] == 0).any():
        notes.append(f"{file} has no draw so far, so none is played out.")
    return Season(played, ahead, teams, names, notes)


def _uneven(file: str, names: list[str], counts: Array) -> list[str]:
    """Return a note if teams have unequal numbers of matches, which is likely to be a slip.

    Raise `InputError` if a team has under half of the usual number.
    """
    usual = int(np.sort(counts)[len(counts) // 2])
    if 2 * counts.min() < usual:
        raise InputError(
            f"{file}: {excerpt(names[counts.argmin()])} is in {counts.min()} of the season's "
            f"matches, and most teams in {usual}. Spell each team one way, or delete those rows."
        )
    odd = [f"{excerpt(names[at])} {counts[at]}" for at in np.flatnonzero(counts != usual)[:6]]
    advice = "Check for a match that is missing, void or listed twice."
    return (
        [f"{file}: most teams play {usual} matches, but {', '.join(odd)}. {advice}"] if odd else []
    )


def standing_of(
    matches: Matches,
    totals: Array,
    season: Season,
    rules: Rules,
    tiebreaks: list[str],
    adjustments: dict[str, int],
) -> Standing:
    """Return the season's table so far, its teams' ratings and each fixture's odds.

    Ratings are the Kalman score's. It follows the whole history, and its parameters are fitted on
    the latest `MOST_SEATS` seats.
    """
    players = int(max(matches.player.max(), season.teams.max())) + 1
    last = matches.between(max(0, matches.total - MOST_SEATS // 2), matches.total)
    score, parameters = fitted("kalman", players, last)
    forecasts, (pace, pace_ahead) = (
        score.play(matches),
        paces(players, matches, totals, season.fixtures),
    )
    (ahead,) = before_any(season.fixtures, score, lambda own, some: [own.play(some)])
    outcomes, first = (
        Outcomes.fitted(matches, forecasts, pace, matches.total),
        season.fixtures.teams[:-1],
    )
    log_odds, unit = ahead.log_odds(first, first + 1), outcomes.scale / parameters.luck
    deviations = unit * score.deviations(matches.day[-1])[season.teams]
    sides = np.searchsorted(season.teams, season.fixtures.player).reshape(-1, 2)
    # The fitted chances allow for doubt already. Given the true strengths, they are steeper.
    steeper = np.sqrt(1 + math.pi / 8 * np.square(RATE * deviations[sides]).sum(1))
    lead, width = steeper * outcomes.scale * log_odds, steeper * outcomes.widths(pace_ahead)
    hurdles = np.exp(np.column_stack([width - lead, width + lead]).clip(-30, 30)).astype(np.float32)
    order = np.array([POINTS, *map(TIEBREAKS.index, tiebreaks)])
    lines = np.zeros((0, 3, LINES, 2), np.int16)
    if order[1:].any() and not np.isnan(pace_ahead).any():
        chances = outcomes.chances(log_odds, pace_ahead).clip(1e-9)
        lines = np.array([*map(_equally_likely, pace_ahead, chances)], np.int16)
    table, between, games = _so_far(matches, totals, season, rules)
    for name, points in adjustments.items():
        table[season.names.index(name), POINTS] += points
    is_in = (sides[None, :, :] == np.arange(len(table))[:, None, None]).any(2)
    next_fixture = np.where(is_in.any(1), is_in.argmax(1), -1)
    ratings = score.ratings(season.teams)
    entrants = Entrants(season.names, 1500 + unit * (ratings - ratings.mean()), deviations, [])
    return Standing(
        entrants, games, League(table, between, sides, hurdles, lines, order, next_fixture)
    )


def needs_goals(tiebreaks: list[str]) -> bool:
    """Return whether any of the tiebreaks is goal difference or goals scored."""
    return bool({*tiebreaks} & {TIEBREAKS[DIFFERENCE], TIEBREAKS[SCORED]})


def _so_far(
    matches: Matches, totals: Array, season: Season, rules: Rules
) -> tuple[Array, Array, Array]:
    count = len(season.teams)
    sides = np.searchsorted(season.teams, matches.player.reshape(-1, 2)[season.played])
    margin = np.abs(matches.points[::2] - matches.points[1::2])
    goals = np.nan_to_num(np.column_stack([totals + margin, totals - margin]) / 2)[season.played]
    results = np.column_stack([sides, matches.place[1::2][season.played], goals]).astype(np.int64)
    table, between = np.zeros((count, 4), np.int64), np.zeros((count, count), np.int64)
    record_all(rules, table, between, results)
    return table, between, np.bincount(sides.ravel(), minlength=count)


def _equally_likely(pace: float, chances: Array) -> Array:
    """Return equally likely score lines for a win, a draw and a loss: quantiles by margin."""
    lines, found = score_lines(min(pace, math.log(500)), chances), []
    own, against = np.indices(lines.shape).reshape(2, -1)
    by_margin = np.argsort(own - against, kind="stable")
    for sign in (1, 0, -1):
        cells = by_margin[np.sign(own - against)[by_margin] == sign]
        sums = np.cumsum(lines.ravel()[cells])
        chosen = cells[np.searchsorted(sums, (np.arange(LINES) + 0.5) / LINES * sums[-1])]
        found.append(np.column_stack([own[chosen], against[chosen]]))
    return np.array(found)


def _in_the_season(file: str, history: History, since: str | None) -> tuple[Array, Array]:
    """Return masks of the season's matches and fixtures. Earlier ones only teach ratings."""
    before, after = history.seconds, history.fixtures.seconds
    if since:
        start, other = (each[0] for each in dates(Column.of([since])))
        if start != other:
            raise InputError(
                f"job.since={excerpt(since)} is no clear date. Write it like 2026-08-01."
            )
        if np.isnan(before).all():
            raise InputError(f"job.since needs dates, and {file} has none that can be read.")
        return np.fmax.accumulate(before) >= start, ~(after < start)
    if history.seasons:
        played, coming = history.seasons
        current = played[-1] if played[-1] in coming else coming[-1]
        return played == current, coming == current
    known = np.r_[before, after][~np.isnan(np.r_[before, after])]
    if len(known) and np.ptp(known) > _LONGEST_DAYS * 86_400:
        raise InputError(
            f"{file} covers more than one year. Say when this season began, like "
            "job.since=2026-08-01. Earlier matches then count for the ratings alone."
        )
    return np.ones(len(before), bool), np.ones(len(after), bool)


def _first_apart(teams: int, sides: Array) -> int | None:
    """Return a team that no chain of matches links with the first, or None if all are linked."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, parts = connected_components(
        coo_array((np.ones(len(sides)), sides.T), (teams, teams)), False
    )
    return int(parts.argmax()) if parts.any() else None
