"""The tournament job's tables, and how its counts become their rows."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from triptych.sdk import Array

from ..competition.design import Design
from ..competition.schedule import Game
from ..competition.scoring import HALVES
from ..formats import block
from ..formats.table import BITS, LEVEL, MARKS, SCORED, Table
from .tasks import Counts, Setup, slot_rows

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_CHANCE = {"probability": _REAL, "error": _REAL}
_ROUND = {"step": _WHOLE, "stage": _TEXT, "round": _TEXT}
_FIGURES = ("best_wins", "best_wins_error", "correlation", "correlation_error")
TABLES = {
    "tournament_odds": pa.schema({"player": _TEXT, "place": _WHOLE, **_CHANCE}),
    "tournament_players": pa.schema(
        {
            "player": _TEXT,
            **dict.fromkeys(("rating", "deviation", "expected_place"), _REAL),
            **{"played": _WHOLE, "points": _REAL, "difference": _WHOLE, "group": _TEXT},
        }
    ),
    "tournament_formats": pa.schema(
        {
            "entrants": _WHOLE,
            **dict.fromkeys((*_FIGURES, "matches", "rounds", "dead_matches"), _REAL),
        }
    ),
    "tournament_stakes": pa.schema(
        {
            **dict.fromkeys(("player", "opponent", "result"), _TEXT),
            **{"repeats": _WHOLE, "place": _WHOLE, **_CHANCE},
        }
    ),
    "tournament_matches": pa.schema(
        {"round": _WHOLE, **dict.fromkeys(("first", "second", "winner"), _TEXT)}
    ),
    "tournament_rounds": pa.schema({"player": _TEXT, **_ROUND, **_CHANCE}),
    "tournament_bracket": pa.schema({**_ROUND, "slot": _WHOLE, "player": _TEXT, **_CHANCE}),
}
Rows = Iterator[tuple[str, dict[str, Any]]]


def of_odds(design: Design, setup: Setup, counts: Counts, repeats: int) -> Rows:
    """Yield the columns of each table that holds entrants' chances."""
    names, players = pa.array(setup.names), len(setup.names)
    yield "tournament_odds", _places(names, counts.places, repeats)
    own = {"player": names, "rating": setup.ratings, "deviation": setup.deviations}
    own["expected_place"] = 1 + counts.places @ np.arange(players) / repeats
    yield "tournament_players", own | _so_far(design, setup)
    yield from _stakes(design, names, counts.stakes)
    rows = slot_rows(setup.steps)
    for number, step in enumerate(setup.steps):
        slots = counts.slots[rows[number] : rows[number + 1]]
        about = {"step": number + 1, "stage": step.stage_name, "round": step.name}
        yield "tournament_rounds", about | {"player": names} | _chances(slots.sum(0), repeats)
        if step.round >= 0 and len(slots) == step.slots:
            slot, player = np.nonzero(slots)
            who = {"slot": slot + 1, "player": names.take(player)}
            yield "tournament_bracket", about | who | _chances(slots[slot, player], repeats)
    for number, (prize, top) in enumerate(design.competition.prizes.items(), len(setup.steps) + 1):
        about = {"step": number, "stage": "prizes", "round": prize, "player": names}
        yield "tournament_rounds", about | _chances(counts.places[:, :top].sum(1), repeats)


def figures(counts: Counts, repeats: int, counts_dead: bool) -> dict[str, float | None]:
    """Return the row that says how well a format finds the strongest, and at what cost."""
    sums, means = counts.sums, counts.sums / repeats
    variance = max(0.0, means[block.ITS_SQUARE] - means[block.CORRELATION] ** 2)
    return {
        "entrants": len(counts.places),
        "best_wins": means[block.BEST_WINS],
        "best_wins_error": float(_chances(sums[block.BEST_WINS], repeats)["error"]),
        "correlation": means[block.CORRELATION] / block.UNIT,
        "correlation_error": math.sqrt(variance / (repeats - 1)) / block.UNIT
        if repeats > 1
        else None,
        "matches": means[block.MATCHES],
        "rounds": means[block.ROUNDS],
        "dead_matches": means[block.DEAD] if counts_dead else None,
    }


def games(players: list[str], log: Array) -> dict[str, Any]:
    """Return the columns of one repeat's games."""
    names, (turn, first, second, lead) = pa.array(players), log.T
    winner = names.take(pa.array(np.where(lead > 0, first, second), mask=lead == 0))
    return {
        "round": turn + 1,
        "first": names.take(first),
        "second": names.take(second),
        "winner": winner,
    }


def _chances(count: Array, repeats: int) -> dict[str, Array]:
    """Return chances with their standard errors.

    Four made-up repeats keep a rare event's error above 0 (Agresti and Coull).
    """
    share = (count + 2) / (repeats + 4)
    return {"probability": count / repeats, "error": np.sqrt(share * (1 - share) / (repeats + 4))}


def _places(names: pa.Array, counts: Array, repeats: int) -> dict[str, Any]:
    """Return the columns of each entrant's odds, for every place that anyone took."""
    player, place = np.nonzero(np.broadcast_to(counts.any(0), counts.shape))
    return {
        "player": names.take(player),
        "place": place + 1,
        **_chances(counts[player, place], repeats),
    }


def _first_table(design: Design) -> tuple[Table, Array] | None:
    """Return the first stage and who is in each seat, if it is a table and that is known."""
    table, feed, _ = design.built[0].stage
    if isinstance(table, Table) and table.is_fixed:
        return table, design.lineup.seeds[feed.rows]
    return None


def _so_far(design: Design, setup: Setup) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(("played", "points", "difference", "group"))
    if not (first := _first_table(design)):
        return found
    (table, entrants), names = first, design.lineup.names
    seats = pa.array([*map({e: seat for seat, e in enumerate(entrants)}.get, range(len(names)))])
    if len(table.starts) > 2:
        letters = (
            chr(ord("A") + n) if n < 26 else str(n + 1) for n in range(len(table.starts) - 1)
        )
        drawn = pa.array(np.repeat([*letters], np.diff(table.starts))).take(seats)
        found["group"] = pa.array(design.lineup.groups) if all(design.lineup.groups) else drawn
    if setup.is_under_way:
        marks, played = _marks_so_far(design, table, entrants)
        sides = [name for game in played for name in (game.first, game.second)]
        found["played"] = [*map(Counter(sides).__getitem__, names)]
        found["points"] = pa.array((marks >> 2 * BITS) / HALVES).take(seats)
        if not played or any(game.goals for game in played):
            found["difference"] = pa.array((marks >> BITS & SCORED) - (LEVEL >> BITS)).take(seats)
    return found


def _marks_so_far(design: Design, first: Table, entrants: Array) -> tuple[Array, list[Game]]:
    """Return each seat's marks and the results behind them, with any table that carries them on."""
    marks, games = np.zeros(len(design.lineup.names), np.int64), list(design.built[0].games)
    marks[entrants] = first.totals[MARKS]
    for (table, feed, carries), _, own in design.built[1:]:
        if carries and own and isinstance(table, Table):
            marks[feed.pins[:, 1]] += table.totals[MARKS] - LEVEL
            games += own
    return marks[entrants], [game for game in games if game.lead is not None]


def _stakes(design: Design, names: pa.Array, stakes: Array) -> Rows:
    if not (len(stakes) and (first := _first_table(design))):
        return
    table, entrants = first
    for seat in np.argsort(entrants):
        team, fixture = entrants[seat], table.next_fixtures[seat]
        for result, counts in zip(("win", "draw", "loss"), stakes[team], strict=True):
            if fixture >= 0 and (repeats := int(counts.sum())):
                opponent = names[entrants[table.fixtures.sides[fixture].sum() - seat]].as_py()
                about = {"opponent": opponent, "result": result, "repeats": repeats}
                yield (
                    "tournament_stakes",
                    _places(names[team : team + 1], counts[None], repeats) | about,
                )
