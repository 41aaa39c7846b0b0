"""Checks the keys, and splits the game into pools: sets of regions that can meet."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from triptych.sdk import Array, Function, InputError, excerpt

from ..model.matches import team_size
from ..queueing.parties import Recipes, recipes
from ..queueing.world import MOST_WAITING, OWN, POLICIES, REGION, Setup
from ..ratings.specified import SCORES
from .log import LARGEST_PARTY, Log

MOST_HOURS, MOST_REGIONS = 10_000, 32
_MOST_TICKETS, _MOST_PASSES, _MOST_PLAYERS = 10**9, 10**9, 5_000_000
_PLAYERS_A_SEAT, _FEWEST_PLAYERS = 10, 1000
_LINGER = 600
"""Seconds that a run goes on after its log's last ticket."""


class Pool(NamedTuple):
    """A set of regions that can meet, which is simulated apart from the other pools."""

    number: int
    regions: list[int]
    """The regions' indices in `Game.regions`."""
    setup: Setup
    sources: Array
    reserve: int
    slots: int


class Game(NamedTuple):
    """A checked config in the form that tasks use: its regions, pools, queue and score."""

    regions: list[str]
    pools: list[Pool]
    queue: str | Function
    score: str | Function
    warmup: int
    starving: float
    tickets: float
    """About how many tickets a repeat has."""


def game_of(cfg: Any, log: Log | None) -> Game:
    """Return the game for a config and its log, if it has one.

    Raises InputError if the keys conflict, or if the simulation would be too large.
    """
    end = 3600.0 * (cfg.hours or 24)
    if log:
        if cfg.regions or cfg.parties or cfg.quiet != 100 or cfg.arrivals != 1:
            raise InputError(
                "job.log gives the tickets. Drop job.arrivals, quiet, regions and parties."
            )
        times = log.arrivals["time"]
        end = float(times[0] + 3600 * cfg.hours if cfg.hours else times[-1] + _LINGER)
        if end > 3600 * MOST_HOURS:
            raise InputError(
                f"job.log runs to hour {end / 3600:,.0f}, and the limit is {MOST_HOURS:,}. "
                "Check its times, or set job.hours."
            )
        names, shares = log.regions, np.bincount(log.arrivals["region"]).astype(float)
        parties, rate = (
            np.bincount(log.arrivals["party_size"]),
            len(times) / (times[-1] - times[0] + cfg.duration),
        )
        busiest = float((times.searchsorted(times + cfg.duration) - np.arange(len(times))).max())
    else:
        names, shares = (
            list(cfg.regions or ["all"]),
            np.array([*(cfg.regions or {"": 1}).values()], float),
        )
        parties, rate = np.array([0, *(cfg.parties or [1])], float), cfg.arrivals
        busiest = rate * min(cfg.duration, end) * 200 / (100 + cfg.quiet)
    if not (shares > 0).all() or not np.isfinite(shares).all() or len(names) > MOST_REGIONS:
        raise InputError(
            f"job.regions takes up to {MOST_REGIONS} regions, each with a share above 0."
        )
    if not parties.any() or len(parties := np.trim_zeros(parties, "b")) > LARGEST_PARTY + 1:
        raise InputError(
            f"job.parties takes up to {LARGEST_PARTY} shares, like [70,20,10], not all 0."
        )
    shares, parties, stays = (
        shares / shares.sum(),
        parties / parties.sum(),
        1 / (1 - cfg.again / 100),
    )
    seats = float(parties @ np.arange(len(parties))) * stays
    players = cfg.players or max(
        _FEWEST_PLAYERS, round(_PLAYERS_A_SEAT * rate * seats * min(cfg.duration, end))
    )
    tickets = (len(log.arrivals) if log else rate * end) * stays
    latency, opens = _distances(cfg, names)
    setup = _setup(cfg, end, parties, latency, opens)
    _check_size(tickets, end / setup.period, max(players, busiest * seats))
    sources = np.zeros(len(names), REGION)
    sources["players"], sources["peak"] = (
        np.maximum(1, (players * shares).round()),
        _peaks(cfg, names),
    )
    sources["rate"] = 0 if log else rate * shares
    pools = []
    for number, own in enumerate(_groups(np.isfinite(opens))):
        near, mine = np.ix_(own, own), sources[own]
        mine["first"] = mine["players"].cumsum() - mine["players"]
        nearest = np.argsort(np.where(np.eye(len(own)), -1, latency[near]), axis=1, kind="stable")
        at_once = math.ceil(2 * busiest * (1 if log else shares[own].sum()) * stays) + MOST_WAITING
        reserve = max(
            MOST_WAITING, math.ceil(at_once * seats / stays) - int(mine["players"].sum()) // 2
        )
        local = setup._replace(latency=latency[near], opens=opens[near], nearest=nearest)
        pools.append(
            Pool(number, own, local, mine, reserve + LARGEST_PARTY, at_once + 2 * cfg.lobby)
        )
    return Game(names, pools, cfg.queue, cfg.score, cfg.warmup, cfg.starving, tickets)


def _check_size(tickets: float, passes: float, players: float) -> None:
    for count, limit, what, fix in (
        (tickets, _MOST_TICKETS, "tickets", "Lower job.arrivals or job.hours"),
        (passes, _MOST_PASSES, "passes over the queue", "Raise job.period"),
        (
            players,
            _MOST_PLAYERS,
            "players",
            "Set job.players, or lower job.arrivals or job.duration",
        ),
    ):
        if count > limit:
            raise InputError(f"that makes {count:,.0f} {what}, and the limit is {limit:,}. {fix}.")


def _setup(cfg: Any, end: float, parties: Array, latency: Array, opens: Array) -> Setup:
    book = _book(
        cfg.mode, cfg.lobby, cfg.min_lobby or cfg.lobby, tuple(np.flatnonzero(parties).tolist())
    )
    cumulative = np.cumsum(parties)
    cumulative[-1] = 1
    return Setup(
        policy=OWN if isinstance(cfg.queue, Function) else POLICIES.index(cfg.queue),
        period=float(cfg.period or (20 if cfg.queue == "batch" else 1)),
        window=float(cfg.window),
        widening=cfg.widening,
        lobby=cfg.lobby,
        smallest=int(book.players.min()),
        short_after=float(cfg.short_after),
        capacity=cfg.capacity or 2**40,
        duration=cfg.duration,
        patience=float(cfg.patience or math.inf),
        again=cfg.again / 100,
        luck=cfg.luck,
        elo_k=cfg.elo_k,
        score=(*SCORES, cfg.score).index(cfg.score),
        end=float(end),
        swing=(100 - cfg.quiet) / (100 + cfg.quiet),
        parties=cumulative,
        book=book,
        latency=latency,
        opens=opens,
        nearest=np.zeros((0, 0), np.int64),
    )


@lru_cache(maxsize=16)
def _book(mode: str, lobby: int, smallest: int, sizes: tuple[int, ...]) -> Recipes:
    size = team_size(mode, lobby)
    if smallest > lobby:
        raise InputError(f"job.min_lobby={smallest} is above job.lobby={lobby}. Lower it.")
    if mode == "teams":
        shapes = [(2, each) for each in range(size, 0, -1)]
    elif mode == "solo":
        shapes = [(1, players) for players in range(lobby, 1, -1)]
    else:
        shapes = [(teams, size) for teams in range(lobby // size, 1, -1)]
    book = recipes(
        list(sizes), [(teams, each) for teams, each in shapes if teams * each >= smallest]
    )
    for party in sizes:
        if not book.most[party]:
            raise InputError(
                f"a party of {party} can never play in job.mode={mode} job.lobby={lobby}, "
                f"with parties of {', '.join(map(str, sizes))}. Change those, or the parties."
            )
    return book


def _place(names: list[str], name: str, key: str) -> int:
    for place in (n for n, own in enumerate(names) if own.lower() == name.lower()):
        return place
    raise InputError(
        f"job.{key} names {excerpt(name)}, and the regions are {', '.join(names)}. Spell it as one."
    )


def _peaks(cfg: Any, names: list[str]) -> Array:
    peaks = np.full(len(names), float(cfg.peak))
    for name, hours in (cfg.ahead or {}).items():
        if not abs(hours) <= 24:
            raise InputError(f"job.ahead of {name} must be from -24 to 24.")
        peaks[_place(names, name, "ahead")] -= hours
    return peaks


def _distances(cfg: Any, names: list[str]) -> tuple[Array, Array]:
    """Return, by region and server, the latency and the wait after which it is put up with.

    A latency that is given one way holds both ways. Regions with none between them never mix.
    """
    given = np.full((len(names), len(names)), np.nan)
    for region, servers in (cfg.latency or {}).items():
        for server, milliseconds in servers.items():
            if not 0 <= milliseconds < math.inf:
                raise InputError(f"job.latency from {region} to {server} must be at least 0.")
            given[_place(names, region, "latency"), _place(names, server, "latency")] = milliseconds
    latency = np.where(np.isnan(given), given.T, given)
    np.fill_diagonal(latency, np.nan_to_num(latency.diagonal()))
    latency = np.where(np.isnan(latency), np.inf, latency)
    with np.errstate(divide="ignore", invalid="ignore"):
        opens = np.where(latency <= cfg.max_latency, 0, (latency - cfg.max_latency) / cfg.relaxing)
    np.fill_diagonal(opens, 0)
    return latency, opens


def _groups(can_meet: Array) -> list[list[int]]:
    joined = can_meet | can_meet.T
    for between in range(len(joined)):
        joined |= np.outer(joined[between], joined[between])
    return [
        list(own) for own in dict.fromkeys(tuple(np.flatnonzero(row).tolist()) for row in joined)
    ]
