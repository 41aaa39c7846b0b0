"""The matchmaker's tables."""

from typing import Any

import numpy as np
import pyarrow as pa

from triptych.sdk.encoded import encoded

from ..queueing.world import MATCHED, Rows
from .game import Game, Pool
from .metrics import COUNTS, MEANS, PERCENTILES

_OUTCOMES = ("matched", "gave_up", "waiting")
_MATCH_FIGURES = ("longest_wait", "skill_spread", "team_gap", "rating_spread", "latency")
TABLES = {
    "matchmaker_tickets": pa.schema(
        {
            "repeat": pa.int32(),
            "ticket": pa.int64(),
            "party_size": pa.int16(),
            "region": pa.string(),
            **dict.fromkeys(("arrived", "wait"), pa.float64()),
            "match": pa.int64(),
            "team": pa.int16(),
            "outcome": pa.string(),
            "visit": pa.int64(),
            "queued": pa.int32(),
            **dict.fromkeys(("skill", "rating", "latency"), pa.float32()),
            "logged_wait": pa.float64(),
        }
    ),
    "matchmaker_matches": pa.schema(
        {
            "repeat": pa.int32(),
            "match": pa.int64(),
            "started": pa.float64(),
            "server": pa.string(),
            **dict.fromkeys(("players", "teams"), pa.int16()),
            **dict.fromkeys(_MATCH_FIGURES, pa.float64()),
        }
    ),
    "matchmaker_metrics": pa.schema(
        {
            "repeat": pa.int32(),
            **dict.fromkeys(("split", "part"), pa.string()),
            **dict.fromkeys(COUNTS, pa.int64()),
            **dict.fromkeys((*PERCENTILES, *MEANS), pa.float64()),
        }
    ),
}


def encoded_rows(game: Game, pool: Pool, repeat: int, rows: Rows) -> list[tuple[str, Any]]:
    """Return a pool's tickets and matches as pairs of a table's name and its encoded rows.

    Pools run apart, so they take numbers in turn: of two pools, the first has the even ones.
    """
    tickets, matches = rows
    order, pools = np.argsort(tickets["ticket"]), len(game.pools)
    own = {name: tickets[name][order] for name in TABLES["matchmaker_tickets"].names[1:]}
    regions, is_left = pa.array([game.regions[n] for n in pool.regions]), own["outcome"] != MATCHED
    is_solo, is_logged = pool.setup.book.teams[0] == 1, not pool.sources["rate"].any()
    own |= {
        "ticket": own["ticket"] * pools + pool.number,
        "region": regions.take(own["region"]),
        "match": pa.array(own["match"] * pools + pool.number, mask=is_left),
        "team": pa.array(own["team"], mask=is_left | is_solo),
        "outcome": pa.array(_OUTCOMES).take(own["outcome"]),
        "visit": own["visit"] if is_logged else own["visit"] * pools + pool.number,
        "latency": pa.array(own["latency"], mask=is_left),
        "logged_wait": pa.array(own["logged_wait"], from_pandas=True),
    }
    played = {name: matches[name] for name in ("started", "players", "teams", *_MATCH_FIGURES)}
    played |= {
        "match": matches["match"] * pools + pool.number,
        "server": regions.take(matches["server"].copy()),
    }
    named = {"matchmaker_tickets": own, "matchmaker_matches": played}
    return [
        (name, encoded(TABLES[name], {"repeat": repeat, **columns}))
        for name, columns in named.items()
    ]
