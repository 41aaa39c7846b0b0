"""The matchmaker's task, which advances one pool of one repeat by about a million tickets."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from triptych.sdk import Array, Function, InputError
from triptych.sdk.draws import branch, root
from triptych.sdk.kernels import kernel

from ..model import season
from ..model.matches import Game as Rounds
from ..model.queues import Policy
from ..queueing import events
from ..queueing.user_queue import OwnQueue
from ..queueing.world import MATCH, MOST_WAITING, TICKET, People, Rows, World, new_world
from ..ratings.catalogue import name_of
from ..ratings.matches import Matches
from ..ratings.score import Score
from ..ratings.specified import SCORES
from .game import Game, Pool
from .metrics import Tally, tally_of
from .tables import encoded_rows

ROWS_A_PIECE, PIECES_A_STRIDE = 250_000, 4
_ARRIVALS, _LOGGED = 1 << 20, 1 << 21
"""What a repeat's draws are for. Those of its players are a season's."""


@dataclass
class Simulation:
    """The state of one pool in one repeat, which is carried from stride to stride."""

    world: World
    follower: Score | None
    notes: dict[Any, Any] = field(default_factory=dict)
    read: int = 0
    """How many arrivals of the pool's part of a log have been read."""


class Stride(NamedTuple):
    """The result of one task: its encoded rows, its tally, and the state to carry on from."""

    repeat: int
    pool: int
    simulation: Simulation | None
    """The state to carry on from, or None once the simulation is over."""
    rows: list[tuple[str, Any]]
    tally: Tally
    share_done: float
    lacked_players: bool = False
    """Whether others often stood in for a region's own."""


def play_stride(
    game: Game, seed: int, repeat: int, number: int, simulation: Simulation | None, log: Array
) -> Stride:
    """Advance pool `number` by one stride, starting afresh if `simulation` is None.

    `log` is the pool's next arrivals: all that are left, or more than a stride can take. Raises
    InputError if the queue overflows.
    """
    pool = game.pools[number]
    simulation = simulation or begin(game, pool, seed, repeat)
    world, names, log = simulation.world, [game.regions[own] for own in pool.regions], log.copy()
    _key_log(seed, repeat, log)
    own = None
    if isinstance(game.queue, Function):
        own = OwnQueue(game.queue, pool.setup, names, simulation.notes, (len(game.pools), number))
    room, clock = ROWS_A_PIECE + MOST_WAITING + 2 * pool.setup.lobby, world.clock[0]
    rows, pieces, tally = Rows(np.empty(room, TICKET), np.empty(room, MATCH)), [], Tally.empty()
    for _ in range(PIECES_A_STRIDE):
        while (status := events.advance(pool.setup, world, log, rows)) > events.ROWS_FULL:
            if status == events.CROWDED:
                raise _crowded(world)
            if own and status == events.TO_ASK:
                own.match_up(world, rows)
            elif simulation.follower:
                _rate(world, simulation.follower, game.warmup)
        filled = Rows(rows.tickets[: clock["ticket_rows"]], rows.matches[: clock["match_rows"]])
        pieces += encoded_rows(game, pool, repeat, filled)
        tally = tally.plus(tally_of(game, pool, filled.tickets))
        clock["ticket_rows"] = clock["match_rows"] = 0
        if status == events.OVER:
            return Stride(
                repeat,
                number,
                None,
                pieces,
                tally,
                1,
                bool(clock["borrowed"] > clock["tickets"] / 100),
            )
    simulation.read, clock["read"] = simulation.read + int(clock["read"]), 0
    return Stride(repeat, number, simulation, pieces, tally, float(clock["now"]) / pool.setup.end)


def begin(game: Game, pool: Pool, seed: int, repeat: int) -> Simulation:
    """Return a pool's simulation at time 0.

    The players come from a season of random lobbies, which gives them their first ratings.
    """
    setup, sources, score = pool.setup, pool.sources.copy(), name_of(game.score)
    regulars, teams = int(sources["players"].sum()), int(setup.book.teams[0])
    shape, added = (
        (setup.lobby, setup.lobby // teams if teams > 1 else 1),
        (game.score,) if score not in SCORES else (),
    )
    crowd = season.Crowd(regulars + pool.reserve, None, np.zeros(0, np.uint32), False, 0, 0)
    rounds = Rounds(*shape, -1, True, setup.luck, score in ("elo", "mu"), bool(added), setup.elo_k)
    policy = Policy("fifo", score, *shape, None, 0, 0)
    rules = season.Rules(
        seed, crowd, policy, rounds, game.warmup + 1, game.warmup + 1, False, added
    )
    warm = season.begin(rules, repeat * len(game.regions) + pool.regions[0])
    season.play_rounds(rules, warm, game.warmup)
    region = np.repeat(np.arange(len(sources)), sources["players"])
    by_skill = np.lexsort((warm.players["skill"][:regulars], region)).astype(np.int32)
    ratings, reserve = (
        warm.ratings(score, np.arange(crowd.size)),
        np.arange(regulars, crowd.size, dtype=np.int32),
    )
    people = People(
        warm.players, ratings.astype(float), np.zeros(crowd.size, bool), by_skill, reserve
    )
    sources["key"] = [_arrivals_key(seed, repeat, own) for own in pool.regions]
    world = new_world(setup, people, sources, pool.slots)
    world.upcoming["time"] = np.where(sources["rate"] > 0, 0, np.inf)
    events.open_doors(setup, world)
    return Simulation(world, warm.followers.get(score))


@kernel
def _arrivals_key(seed: int, repeat: int, region: int) -> np.uint64:
    return branch(branch(branch(root(seed), repeat), _ARRIVALS), region)


@kernel
def _key_log(seed: int, repeat: int, log: Array) -> None:
    for arrival in log:
        arrival.key = branch(branch(branch(root(seed), repeat), _LOGGED), arrival.visit)


def _rate(world: World, follower: Score, warmup: int) -> None:
    """Show the match that has just been decided to `follower`, and note the new ratings.

    The match's day is counted on from the days of the warm-up.
    """
    clock, result = world.clock[0], world.scratch.result
    teams, day = int(clock["teams"]), np.full(1, warmup + clock["now"] / 86_400)
    seats = result.starts[: teams + 1].astype(np.int32)
    players, places = result.members[: seats[-1]].astype(np.int32), np.arange(teams, dtype=np.int32)
    ends, unknown = np.array([0, teams], np.int32), (np.zeros(teams, bool), np.full(teams, np.nan))
    follower.play(Matches(ends, seats, players, places, *unknown, day))
    world.scratch.fresh[: len(players)], clock["is_rated"] = follower.ratings(players), True


def _crowded(world: World) -> InputError:
    clock = world.clock[0]
    return InputError(
        f"at hour {clock['now'] / 3600:,.1f}, {clock['waiting']:,} tickets wait, and there "
        f"is no room "
        "for more: this queue cannot keep up. Set job.patience, raise job.capacity, or "
        "widen its rules."
    )
