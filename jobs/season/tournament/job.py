"""Plays a tournament, or the rest of a season, many times, split by batch of repeats."""

import math

import numpy as np
import pyarrow as pa

from triptych.sdk import MAX_TASKS, Array, Function, Job, Run

from ..formats import block
from ..formats.league import DIFFERENCE, POINTS, League
from .config import Config
from .standing import standing_of
from .tasks import Counts, Setup, first_repeat, play_repeats

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_ODDS = {"place": _WHOLE, "probability": _REAL, "error": _REAL}
_FIGURES = ("best_wins", "best_wins_error", "correlation", "correlation_error")
TABLES = {
    "tournament_odds": pa.schema({"player": _TEXT, **_ODDS}),
    "tournament_players": pa.schema(
        {
            "player": _TEXT,
            **dict.fromkeys(("rating", "deviation", "expected_place"), _REAL),
            **dict.fromkeys(("played", "points", "difference"), _WHOLE),
        }
    ),
    "tournament_formats": pa.schema(
        {
            "entrants": _WHOLE,
            **dict.fromkeys((*_FIGURES, "matches", "rounds", "dead_matches"), _REAL),
        }
    ),
    "tournament_stakes": pa.schema(
        {**dict.fromkeys(("player", "opponent", "result"), _TEXT), "repeats": _WHOLE, **_ODDS}
    ),
    "tournament_matches": pa.schema(
        {"round": _WHOLE, **dict.fromkeys(("first", "second", "winner"), _TEXT)}
    ),
}
_NANOSECONDS_A_TASK = 1e8


async def plan(cfg: Config, run: Run) -> None:
    """Play the repeats in batches, and emit the odds and a format's figures or the stakes."""
    so_far: dict[str, Array | None] = dict.fromkeys(("played", "points", "difference"))
    if cfg.file:
        history, season = cfg.season()
        rules, notes = cfg.rules(len(season.names)), history.notes + season.notes
        asked = season, rules, cfg.tiebreaks or [], cfg.points_added()
        entrants, games, league = await run.one(
            standing_of, history.matches, history.totals, *asked
        )
        setup = Setup(league, rules, entrants, run.seed)
        so_far |= {"played": games, "points": league.table[:, POINTS]}
        so_far["difference"] = (
            None if np.isnan(history.totals).all() else league.table[:, DIFFERENCE]
        )
    else:
        entrants = cfg.field(run.seed)
        setup = Setup(cfg.format, cfg.rules(len(entrants.names)), entrants, run.seed)
        notes = entrants.notes
    for note in notes:
        run.warn(note)
    counts, names = await _play(cfg, run, setup), pa.array(entrants.names)
    run.emit("tournament_odds", _odds(names, counts.places, cfg.repeats))
    expected = 1 + counts.places @ np.arange(len(names)) / cfg.repeats
    own = {"rating": entrants.ratings, "deviation": entrants.deviations, "expected_place": expected}
    run.emit("tournament_players", {"player": names, **own, **so_far})
    if isinstance(setup.format, League):
        _emit_stakes(run, names, setup.format, counts.stakes)
        return
    run.emit("tournament_formats", _figures(cfg, counts.sums) | {"entrants": len(names)})
    if cfg.format != "lobbies":
        turn, first, second, lead = (await run.one(first_repeat, setup)).T
        winner = names.take(pa.array(np.where(lead > 0, first, second), mask=lead == 0))
        sides = {"first": names.take(first), "second": names.take(second), "winner": winner}
        run.emit("tournament_matches", {"round": turn + 1, **sides})


async def _play(cfg: Config, run: Run, setup: Setup) -> Counts:
    usual = max(int(_NANOSECONDS_A_TASK / _cost(setup)), block.LANES, cfg.repeats // MAX_TASKS + 1)
    batch, whole, done = cfg.batch or usual, None, 0
    calls = ((setup, at, min(batch, cfg.repeats - at)) for at in range(0, cfg.repeats, batch))
    async for counts in run.stream(play_repeats, calls):
        whole = Counts(*map(np.add, whole, counts)) if whole else counts
        run.progress(done := min(cfg.repeats, done + batch), cfg.repeats, f"{done:,} repeats")
    assert whole
    return whole


def _cost(setup: Setup) -> float:
    """Return the rough time that one repeat takes, in nanoseconds."""
    players, rules = len(setup.entrants.names), setup.rules
    if isinstance(setup.format, League):
        return 10 * len(setup.format.sides) + 5 * players**2
    if isinstance(setup.format, Function):
        return 20_000 * players
    each = {
        "round_robin": rules.legs * players,
        "swiss": 100 * rules.rounds,
        "lobbies": 50 * rules.rounds,
    }
    return players * (each.get(setup.format, 200) + players + 30)


def _odds(names: pa.Array, counts: Array, repeats: int) -> dict[str, Array]:
    """Return the columns of each entrant's odds, for every place that anyone took.

    Four made-up repeats keep the standard error of a rare place above 0 (Agresti and Coull).
    """
    player, place = np.nonzero(np.broadcast_to(counts.any(0), counts.shape))
    own = counts[player, place]
    odds = {"probability": own / repeats, "error": _error(own, repeats)}
    return {"player": names.take(player), "place": place + 1, **odds}


def _error(count: Array, repeats: int) -> Array:
    share = (count + 2) / (repeats + 4)
    return np.asarray(np.sqrt(share * (1 - share) / (repeats + 4)))


def _figures(cfg: Config, sums: Array) -> dict[str, float | None]:
    means = sums / cfg.repeats
    variance = max(0.0, means[block.ITS_SQUARE] - means[block.CORRELATION] ** 2)
    error = math.sqrt(variance / (cfg.repeats - 1)) / block.UNIT if cfg.repeats > 1 else None
    return {
        "best_wins": means[block.BEST_WINS],
        "best_wins_error": float(_error(sums[block.BEST_WINS], cfg.repeats)),
        "correlation": means[block.CORRELATION] / block.UNIT,
        "correlation_error": error,
        "matches": means[block.MATCHES],
        "rounds": means[block.ROUNDS],
        "dead_matches": None if isinstance(cfg.format, Function) else means[block.DEAD],
    }


def _emit_stakes(run: Run, names: pa.Array, league: League, stakes: Array) -> None:
    for team, fixture in enumerate(league.next_fixture):
        opponent = names[int(league.sides[fixture].sum() - team)].as_py() if fixture >= 0 else None
        for result, counts in zip(("win", "draw", "loss"), stakes[team], strict=True):
            if repeats := int(counts.sum()):
                about = {"opponent": opponent, "result": result, "repeats": repeats}
                odds = _odds(names[team : team + 1], counts[None], repeats)
                run.emit("tournament_stakes", odds | about)


JOB = Job("tournament", Config, TABLES, plan, isolation="shared")
