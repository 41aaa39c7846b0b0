"""The season job's tables."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triptych.sdk import Array

from .model.metrics import METRICS
from .model.season import Rules, Season, scores_of
from .ratings.specified import NEW_PLAYER
from .roster import Roster

_WHEN = dict.fromkeys(("season", "round"), pa.int32())
RATINGS = dict.fromkeys(("elo", "mu", "sigma"), pa.float64())
TABLES = {
    "season_players": pa.schema(
        {
            **dict.fromkeys(("season", "player"), pa.int32()),
            "name": pa.string(),
            "level": pa.int32(),
            "spicy_index": pa.int64(),
            **dict.fromkeys(("games", "wins", "losses"), pa.int32()),
            "win_rate": pa.float64(),
            "progression": pa.int64(),
            **RATINGS,
            **dict.fromkeys(("skill", "activity"), pa.float64()),
            **dict.fromkeys(("joined_at", "left_at"), pa.int32()),
            "in_queue": pa.bool_(),
        }
    ),
    "season_matches": pa.schema(
        {
            **_WHEN,
            "match": pa.int64(),
            "player": pa.int32(),
            **dict.fromkeys(("seat", "team", "rank", "gain"), pa.int16()),
        }
    ),
    "season_metrics": pa.schema(
        {
            **_WHEN,
            **dict.fromkeys(("players", "matches", "waiting"), pa.int64()),
            **dict.fromkeys(METRICS, pa.float64()),
        }
    ),
    "season_scores": pa.schema(
        {**_WHEN, "score": pa.string(), **dict.fromkeys(("correlation", "accuracy"), pa.float64())}
    ),
    "season_ratings": pa.schema(
        {
            **dict.fromkeys(("season", "player"), pa.int32()),
            "score": pa.string(),
            **dict.fromkeys(("rating", "deviation"), pa.float64()),
        }
    ),
    "season_progress": pa.schema(
        {**_WHEN, "player": pa.int32(), "games": pa.int32(), "spicy_index": pa.int64(), **RATINGS}
    ),
}


def standings(rules: Rules, roster: Roster | None, season: Season, part: slice) -> dict[str, Any]:
    """Return the columns of `season_players` for the players in `part`."""
    players, habits, everyone = season.players[part], season.habits, len(season.players)
    numbers = np.arange(everyone, dtype=np.int32)[part]
    levels, start = np.ones(len(players), np.int32), np.full(len(players), NEW_PLAYER["spicy"])
    if roster:
        listed = len(roster.names[part])
        levels[:listed], start[:listed] = roster.levels[part], roster.records["spicy"][part]
    games, wins, in_queue = players["games"], players["wins"], np.zeros(everyone, bool)
    in_queue[season.waiting] = True
    return {
        "season": season.number,
        "player": numbers,
        "name": _names(roster.names if roster else [], part, numbers),
        "level": levels,
        **scores_of(rules, players),
        "wins": wins,
        "losses": games - wins,
        "win_rate": pa.array(wins / np.maximum(games, 1), mask=games == 0),
        "progression": players["spicy"] - start,
        "skill": pa.array(players["skill"], from_pandas=True),
        "activity": habits.activity[part] if len(habits.activity) else 1.0,
        "joined_at": habits.joins[part],
        "left_at": pa.array(habits.leaves[part], mask=habits.leaves[part] > rules.rounds),
        "in_queue": in_queue[part],
    }


def _names(listed: list[str], part: slice, players: Array) -> Any:
    """Return the players' names: the roster's, and then generated ones.

    Generated names are numbered past any that the roster has from an earlier season.
    """
    own = pa.array(listed[part], pa.string())
    if len(own) == len(players):
        return own
    taken = [found for name in listed if (found := re.fullmatch(r"Player([0-9]{1,15})", name))]
    first = max([len(listed), *(int(found[1]) + 1 for found in taken)])
    numbers = pa.array(np.int64(first - len(listed)) + players[len(own) :]).cast(pa.string())
    return pa.concat_arrays([own, pc.binary_join_element_wise("Player", numbers, "")])
