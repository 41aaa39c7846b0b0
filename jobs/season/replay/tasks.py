"""The replay job's task and tables: a score follows the history, and its rows are encoded there."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from triptych.sdk import Array, Function
from triptych.sdk.encoded import encoded
from triptych.sdk.threads import side_by_side

from ..ratings import replayed
from ..ratings.blend import blended
from ..ratings.catalogue import name_of, unfitted
from ..ratings.fitting import fitted, scale_of, training
from ..ratings.forecast_metrics import Marks, chances, marks
from ..ratings.goals import paces
from ..ratings.matches import Forecasts, Matches
from ..tables import RATINGS
from . import forecasts as future

_NAMED = dict.fromkeys(("score", "player"), pa.string())
_CHANCES = "p_win", "p_draw", "p_loss"
TABLES = {
    "replay_players": pa.schema(
        {
            "player": pa.string(),
            **dict.fromkeys(("games", "wins", "spicy_index"), pa.int64()),
            **RATINGS,
            **dict.fromkeys(("draws", "losses"), pa.int64()),
        }
    ),
    "replay_scores": pa.schema(
        {
            "score": pa.string(),
            "pair_accuracy": pa.float64(),
            **dict.fromkeys(("pairs", "matches", "lone_matches", "oversized_matches"), pa.int64()),
            **dict.fromkeys(("held_out_accuracy", "held_out_log_loss"), pa.float64()),
            **dict.fromkeys(("held_out_pairs", "held_out_duels"), pa.int64()),
            **dict.fromkeys(("accuracy_margin", "log_loss_margin", "rps"), pa.float64()),
            "priced_matches": pa.int64(),
            **dict.fromkeys(("rps_gap", "rps_gap_margin"), pa.float64()),
        }
    ),
    "replay_predictions": pa.schema(
        {
            "score": pa.string(),
            "match": pa.int32(),
            "player": pa.string(),
            "rank": pa.int32(),
            **dict.fromkeys(("rating", "win_probability"), pa.float64()),
            "held_out": pa.bool_(),
            **dict.fromkeys(_CHANCES, pa.float64()),
        }
    ),
    "replay_ratings": pa.schema({**_NAMED, **dict.fromkeys(("rating", "deviation"), pa.float64())}),
    "replay_parameters": pa.schema(
        {"score": pa.string(), "parameter": pa.string(), "value": pa.float64()}
    ),
    "replay_matches": pa.schema(
        {
            "match": pa.int32(),
            "date": pa.timestamp("ms"),
            "teams": pa.int32(),
            "players": pa.int32(),
        }
    ),
    **future.TABLES,
}
_SEATS_A_PIECE = 250_000
Rows = list[tuple[str, Any]]


class Rated(NamedTuple):
    """How well one score predicted the history, and what it says of the future."""

    score: str
    accuracy: float | None
    pairs: int
    held_out: Marks
    rps: float | None
    outlook: future.Outlook | None
    errors: Array | None
    """By held-out match. Like `outlook`, it is None for a score that gives no chances."""


class Given(NamedTuple):
    """A history, as a task takes it."""

    packed_names: Array
    """The names of those who have played, as the bytes of an Arrow batch."""
    players: int
    """The number of players, with those who are only in fixtures."""
    matches: Matches
    totals: Array
    fixtures: Matches
    figures: dict[str, Array]
    """By match: the first team's figure less the second's."""


class Followed(NamedTuple):
    """One score after following the history: its forecasts, and its final ratings."""

    score: str
    forecasts: Forecasts
    ratings: Array
    deviations: Array
    ahead: Forecasts
    """The forecasts of the fixtures."""


def rate(
    given: Given, score: str | Function | None, elo_k: float, fit: bool
) -> tuple[list[Rated], Rows, Array]:
    """Follow the history with a score; return its judgement, rows and each fixture's pace.

    With no score, the first three are followed: the spicy index, Elo and Plackett-Luce. They alone
    use `elo_k`, and are never fitted.
    """
    schema, matches = pa.schema({"player": pa.string()}), given.matches
    names = pa.ipc.read_record_batch(pa.py_buffer(given.packed_names), schema)[0]
    pace, pace_ahead = paces(given.players, matches, given.totals, given.fixtures)
    rows, rated = Rows(), []
    for name, forecasts, ratings, deviations, ahead in (
        _another(given, score, fit, rows) if score else _first_three(given, names, elo_k, rows)
    ):
        final = {
            "rating": ratings[: len(names)].astype(float),
            "deviation": pa.array(deviations[: len(names)], from_pandas=True),
        }
        final |= {"score": name, "player": names}
        rows.append(("replay_ratings", encoded(TABLES["replay_ratings"], final)))
        whole, rps, outlook, errors, three = marks(matches, forecasts), None, None, None, None
        held_out = Marks(*(column[matches.total // 2 :].copy() for column in whole))
        if not np.isnan(forecasts.doubt).any():
            judged = future.judged(name, matches, forecasts, pace)
            rps, errors, three = judged.rps, judged.errors, judged.chances
            rows += [("replay_calibration", row) for row in judged.calibration]
            outlook = future.outlook_of(matches, forecasts, pace, ahead, (ratings, deviations))
        rows += _predictions(name, names, matches, forecasts, three)
        pairs = int(whole.pairs.sum())
        rated.append(Rated(name, whole.accuracy, pairs, held_out, rps, outlook, errors))
    return rated, rows, pace_ahead


def _first_three(given: Given, names: pa.Array, elo_k: float, rows: Rows) -> Iterator[Followed]:
    play = partial(replayed.play, elo_k=elo_k)
    three = play(records := replayed.new_records(given.players), given.matches)
    ahead = future.before_any(given.fixtures, records, play)
    sigma, unknown = np.sqrt(records["variance"]), np.full(given.players, np.nan)
    draws = _draws(given)
    columns = {name: records[name] for name in ("games", "elo", "mu")}
    columns |= {"wins": records["wins"] - draws, "losses": records["games"] - records["wins"]}
    columns |= {"draws": draws, "spicy_index": records["spicy"], "sigma": sigma}
    columns = {name: values[: len(names)] for name, values in columns.items()} | {"player": names}
    rows.append(("replay_players", encoded(TABLES["replay_players"], columns)))
    for (name, forecasts), own in zip(three._asdict().items(), ahead, strict=True):
        yield Followed(name, forecasts, records[name], sigma if name == "mu" else unknown, own)


def _draws(given: Given) -> Array:
    """Return, by player, the number of matches in which it shared first place."""
    matches = given.matches
    is_shared = (matches.place[matches.teams[:-1] + 1] == 0).repeat(np.diff(matches.teams))
    drew = (is_shared & (matches.place == 0)).repeat(np.diff(matches.seats))
    return np.bincount(matches.player[drew], minlength=given.players)


def _another(given: Given, score: str | Function, fit: bool, rows: Rows) -> Iterator[Followed]:
    name, players, matches, parameters = name_of(score), given.players, given.matches, {}
    if fit and isinstance(score, str):
        follower, chosen = fitted(score, players, training(matches))
        parameters = chosen._asdict()
    else:
        follower = unfitted(score, players)
    forecasts = follower.play(matches)
    (ahead,) = future.before_any(given.fixtures, follower, lambda own, some: [own.play(some)])
    if fit and isinstance(score, Function):
        parameters = {"scale": (scale := scale_of(training(matches), forecasts))}
        forecasts.doubt[:] = ahead.doubt[:] = scale**2 / 2
    rows += _parameters(name, parameters)
    ratings = follower.ratings(np.arange(players))
    deviations = follower.deviations(matches.day.max(initial=0))
    yield Followed(name, forecasts, ratings, deviations, ahead)
    if fit and score == "kalman":
        said, known = (forecasts, ahead, ratings), training(matches).total
        if blend := blended(given.figures, matches, given.fixtures, said, known):
            rows += _parameters("blend", blend.weights)
            # Its own doubt is not tracked, so it has the Kalman score's, in log odds like itself.
            deviations = deviations / parameters["luck"]
            yield Followed("blend", blend.forecasts, blend.ratings, deviations, blend.ahead)


def _parameters(score: str, values: dict[str, float]) -> Rows:
    rows = ({"score": score, "parameter": name, "value": value} for name, value in values.items())
    return [("replay_parameters", row) for row in rows]


def _predictions(
    score: str, names: pa.Array, matches: Matches, forecasts: Forecasts, three: Array | None
) -> Rows:
    chance = chances(matches, forecasts)

    def piece(start: int) -> tuple[str, Any]:
        seats = slice(start, start + _SEATS_A_PIECE)
        team = _owners(matches.seats, start, start + len(matches.player[seats]))
        match = _owners(matches.teams, team[0], team[-1] + 1)[team - team[0]]
        columns = {
            "score": score,
            "match": match,
            "player": names.take(matches.player[seats]),
            "rank": matches.place[team] + 1,
            "rating": forecasts.rating[seats],
            "win_probability": pa.array(chance[team], from_pandas=True),
            "held_out": match >= matches.total // 2,
        }
        for at, name in enumerate(_CHANCES):
            columns[name] = None if three is None else pa.array(three[team, at], from_pandas=True)
        return "replay_predictions", encoded(TABLES["replay_predictions"], columns)

    return side_by_side(partial(piece, at) for at in range(0, len(matches.player), _SEATS_A_PIECE))


def _owners(starts: Array, first: int, end: int) -> Array:
    """Return the group of each item from `first` up to `end`, given where the groups start."""
    low, high = np.searchsorted(starts, [first, end - 1], "right")
    sizes = np.diff(starts[low - 1 : high + 1].clip(first, end))
    return np.repeat(np.arange(low - 1, high, dtype=np.int32), sizes)
