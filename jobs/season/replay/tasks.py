"""The replay job's task and tables: a score follows the history, and its rows are encoded there."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from triptych.sdk import Array, Function
from triptych.sdk.encoded import encoded

from ..ratings import replayed
from ..ratings.catalogue import name_of, unfitted
from ..ratings.fitting import fitted, scale_of, training
from ..ratings.judging import Marks, chances, marks
from ..ratings.matches import Forecasts, Matches
from ..tables import RATINGS

_NAMED = dict.fromkeys(("score", "player"), pa.string())
TABLES = {
    "replay_players": pa.schema(
        {
            "player": pa.string(),
            **dict.fromkeys(("games", "wins", "spicy_index"), pa.int64()),
            **RATINGS,
        }
    ),
    "replay_scores": pa.schema(
        {
            "score": pa.string(),
            "pair_accuracy": pa.float64(),
            **dict.fromkeys(("pairs", "matches", "lone_matches", "oversized_matches"), pa.int64()),
            **dict.fromkeys(("held_out_accuracy", "held_out_log_loss"), pa.float64()),
            **dict.fromkeys(("held_out_pairs", "held_out_duels"), pa.int64()),
            **dict.fromkeys(("accuracy_margin", "log_loss_margin"), pa.float64()),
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
}
_SEATS_A_PIECE = 250_000
Rows = list[tuple[str, Any]]


class Rated(NamedTuple):
    score: str
    accuracy: float | None
    pairs: int
    held_out: Marks


def rate(
    packed_names: Array, matches: Matches, score: str | Function | None, elo_k: float, fit: bool
) -> tuple[list[Rated], Rows]:
    """With no score, the first three, which alone use `elo_k` and are never fitted."""
    names = pa.ipc.read_record_batch(
        pa.py_buffer(packed_names), pa.schema({"player": pa.string()})
    )[0]
    rows: Rows = []
    if score is None:
        followed = _first_three(names, matches, elo_k, rows)
    else:
        followed = _another(len(names), matches, score, fit, rows)
    rated = []
    for name, forecasts, ratings, deviations in followed:
        final = {
            "rating": ratings.astype(float),
            "deviation": pa.array(deviations, from_pandas=True),
        }
        rows.append(
            (
                "replay_ratings",
                encoded(TABLES["replay_ratings"], {"score": name, "player": names, **final}),
            )
        )
        rows += _predictions(name, names, matches, forecasts)
        whole = marks(matches, forecasts)
        held_out = Marks(*(column[matches.total // 2 :].copy() for column in whole))
        rated.append(Rated(name, whole.accuracy, int(whole.pairs.sum()), held_out))
    return rated, rows


Followed = Iterator[tuple[str, Forecasts, Array, Array]]


def _first_three(names: pa.Array, matches: Matches, elo_k: float, rows: Rows) -> Followed:
    records, three = replayed.play(len(names), matches, elo_k)
    sigma, unknown = np.sqrt(records["variance"]), np.full(len(names), np.nan)
    columns = {name: records[name] for name in ("games", "wins", "elo", "mu")}
    columns |= {"player": names, "spicy_index": records["spicy"], "sigma": sigma}
    rows.append(("replay_players", encoded(TABLES["replay_players"], columns)))
    for name, forecasts in three._asdict().items():
        yield name, forecasts, records[name], sigma if name == "mu" else unknown


def _another(
    players: int, matches: Matches, score: str | Function, fit: bool, rows: Rows
) -> Followed:
    name, parameters = name_of(score), {}
    if fit and isinstance(score, str):
        follower, chosen = fitted(score, players, matches)
        parameters = chosen._asdict()
    else:
        follower = unfitted(score, players)
    forecasts = follower.play(matches)
    if fit and isinstance(score, Function):
        parameters = {"scale": (scale := scale_of(training(matches), forecasts))}
        forecasts.doubt[:] = scale**2 / 2
    found = [{"score": name, "parameter": own, "value": value} for own, value in parameters.items()]
    rows += [("replay_parameters", row) for row in found]
    ratings = follower.ratings(np.arange(players))
    yield name, forecasts, ratings, follower.deviations(matches.day.max(initial=0))


def _predictions(score: str, names: pa.Array, matches: Matches, forecasts: Forecasts) -> Rows:
    rows, chance = [], chances(matches, forecasts)
    for start in range(0, len(matches.player), _SEATS_A_PIECE):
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
        rows.append(("replay_predictions", encoded(TABLES["replay_predictions"], columns)))
    return rows


def _owners(starts: Array, first: int, end: int) -> Array:
    """For each item from `first` to `end`, the group that it is in."""
    low, high = np.searchsorted(starts, [first, end - 1], "right")
    sizes = np.diff(starts[low - 1 : high + 1].clip(first, end))
    return np.repeat(np.arange(low - 1, high, dtype=np.int32), sizes)
