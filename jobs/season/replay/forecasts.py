"""A score's forecasts: of the fixtures, and of the held-out matches, by which it is judged."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from triptych.sdk import Array

from ..ratings.elo import RATE
from ..ratings.goals import score_lines
from ..ratings.matches import Forecasts, Matches
from ..ratings.outcomes import Outcomes, lobby_chances, ranked_probability_scores

_FLOATS = ("p_first", "p_draw", "p_second", "first_score", "second_score")
TABLES = {
    "replay_forecasts": pa.schema(
        {
            "fixture": pa.int32(),
            "date": pa.timestamp("ms"),
            **dict.fromkeys(("first", "second", "score"), pa.string()),
            **dict.fromkeys(_FLOATS, pa.float64()),
            "likeliest": pa.string(),
            "p_likeliest": pa.float64(),
        }
    ),
    "replay_calibration": pa.schema(
        {
            **dict.fromkeys(("score", "outcome"), pa.string()),
            **dict.fromkeys(("forecast", "observed"), pa.float64()),
            "count": pa.int64(),
        }
    ),
    "replay_strengths": pa.schema(
        {
            **dict.fromkeys(("player", "score"), pa.string()),
            **dict.fromkeys(("rating", "deviation"), pa.float64()),
        }
    ),
}
_BINS, _MOST_LINES, _HIGHEST_PACE = 20, 20_000, math.log(500)


class Outlook(NamedTuple):
    """What one score says of the future."""

    outcomes: Outcomes
    """The model of wins, draws and losses, as fitted on the whole history."""
    forecasts: Forecasts
    """The forecasts of the fixtures."""
    ratings: Array
    deviations: Array
    """By player, on Elo's scale."""


def before_any(fixtures: Matches, follower: Any, play: Callable[[Any, Matches], Any]) -> list[Any]:
    """Return forecasts of each fixture as things stand, before any of them is played.

    Playing teaches a score, so copies of it play them, in batches where nobody comes twice. `play`
    gives a `Forecasts` for each of its scores.
    """
    found: list[Forecasts] = []
    for batch in _batches(fixtures):
        own, teams, seats = fixtures.chosen(batch)
        said = play(copy.deepcopy(follower), own)
        found = found or [Forecasts.room_for(fixtures) for _ in said]
        for whole, part in zip(found, said, strict=True):
            whole.rating[seats], whole.strength[teams], whole.doubt[teams] = part
    return found


class Judgement(NamedTuple):
    """How a score's chances of a win, a draw and a loss fared."""

    chances: Array
    """By team. NaN unless its match has two sides."""
    errors: Array
    """By held-out match: its ranked probability score, or NaN likewise."""
    calibration: list[dict[str, Any]]

    @property
    def rps(self) -> float | None:
        """Return the mean error, or None if no held-out match has two sides."""
        known = self.errors[~np.isnan(self.errors)]
        return float(known.mean()) if len(known) else None


def judged(score: str, matches: Matches, forecasts: Forecasts, pace: Array) -> Judgement:
    """Turn a score's forecasts into three chances, as fitted on the first half, and judge them."""
    half, duels = matches.total // 2, np.flatnonzero(np.diff(matches.teams) == 2)
    by_team, errors = np.full((len(matches.place), 3), np.nan), np.full(matches.total, np.nan)
    if not len(duels):
        return Judgement(by_team, errors[half:], [])
    first, is_held_out = matches.teams[duels], duels >= half
    outcomes, drew = Outcomes.fitted(matches, forecasts, pace, half), matches.place[first + 1] == 0
    chances = outcomes.chances(forecasts.log_odds(first, first + 1), pace[duels])
    by_team[first], by_team[first + 1] = chances, chances[:, ::-1]
    errors[duels] = ranked_probability_scores(chances, drew)
    return Judgement(
        by_team, errors[half:], calibration(score, chances[is_held_out], drew[is_held_out])
    )


def calibration(score: str, chances: Array, drew: Array) -> list[dict[str, Any]]:
    """Return rows of `replay_calibration`, for matches whose first team won or drew."""
    wins = np.r_[chances[:, 0], chances[:, 2]], np.r_[~drew, np.zeros_like(drew)]
    rows = [*_calibration(score, "win", *wins)]
    if chances[:, 1].any():
        rows += _calibration(score, "draw", chances[:, 1], drew)
    return rows


def outlook_of(
    matches: Matches,
    forecasts: Forecasts,
    pace: Array,
    ahead: Forecasts,
    final: tuple[Array, Array],
) -> Outlook:
    """Return a score's outlook, with its `final` ratings and deviations on Elo's scale."""
    outcomes = Outcomes.fitted(matches, forecasts, pace, matches.total)
    has_duels = (np.diff(matches.teams) == 2).mean() > 0.5
    # So that Elo's formula gives a match between two players the chances that were fitted.
    doubt = 2 * float(np.mean(forecasts.doubt[-1000:]))
    unit = (outcomes.scale if has_duels else outcomes.lobby_scale) / math.sqrt(doubt) / RATE
    ratings, deviations = final
    return Outlook(outcomes, ahead, 1500 + unit * (ratings - ratings.mean()), unit * deviations)


def fixture_rows(
    fixtures: Matches, names: pa.Array, seconds: Array, pace: Array, outlook: Outlook
) -> Iterator[dict[str, Any]]:
    """Yield rows of `replay_forecasts`: one for a duel, and one for each side of a lobby."""
    outcomes, forecasts, players = outlook.outcomes, outlook.forecasts, names.take(fixtures.player)
    members, first = players.to_pylist(), fixtures.teams[:-1]
    sides = [
        " + ".join(members[a:b]) for a, b in zip(fixtures.seats, fixtures.seats[1:], strict=False)
    ]
    chances = outcomes.chances(forecasts.log_odds(first, first + 1), pace)
    in_lobbies = lobby_chances(fixtures, forecasts, outcomes.lobby_scale)
    for number, (team, end) in enumerate(zip(first, fixtures.teams[1:], strict=True)):
        when = None if np.isnan(seconds[number]) else round(1000 * seconds[number])
        row = dict.fromkeys(TABLES["replay_forecasts"].names) | {"fixture": number, "date": when}
        if end - team > 2:
            yield from (
                row | {"first": sides[t], "p_first": in_lobbies[t]} for t in range(team, end)
            )
            continue
        row |= dict(zip(_FLOATS, chances[number], strict=False))
        if pace[number] < _HIGHEST_PACE and number < _MOST_LINES:
            row |= _likely_scores(score_lines(pace[number], chances[number]))
        yield row | {"first": sides[team], "second": sides[team + 1]}


def _likely_scores(lines: Array) -> dict[str, Any]:
    goals = np.arange(len(lines))
    return {
        "first_score": lines.sum(1) @ goals,
        "second_score": lines.sum(0) @ goals,
        "likeliest": "{}-{}".format(*divmod(int(lines.argmax()), len(lines))),
        "p_likeliest": lines.max(),
    }


def _calibration(score: str, outcome: str, said: Array, came: Array) -> Iterator[dict[str, Any]]:
    bins = (said * _BINS).astype(int).clip(0, _BINS - 1)
    sums = zip(np.bincount(bins), np.bincount(bins, said), np.bincount(bins, came), strict=True)
    for count, forecast, observed in (each for each in sums if each[0]):
        means = {"forecast": forecast / count, "observed": observed / count}
        yield {"score": score, "outcome": outcome, "count": count, **means}


def _batches(fixtures: Matches) -> list[Array]:
    last, batches = dict[int, int](), list[list[int]]()
    ends, players = fixtures.seats[fixtures.teams].tolist(), fixtures.player.tolist()
    for match in range(fixtures.total):
        own = players[ends[match] : ends[match + 1]]
        batch = 1 + max(last.get(player, -1) for player in own)
        last |= dict.fromkeys(own, batch)
        if batch == len(batches):
            batches.append([])
        batches[batch].append(match)
    return [np.array(batch, int) for batch in batches or [[]]]
