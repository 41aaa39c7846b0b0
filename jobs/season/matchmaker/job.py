"""The matchmaker's plan, which runs repeats, and regions that never mix, side by side.

Each goes a stride of about a million tickets at a time, with a checkpoint after each.
"""

from itertools import product
from typing import Any

import numpy as np

from triptych.sdk import Array, Job, Run

from ..queueing.world import ARRIVAL, MOST_WAITING
from .config import Config
from .game import Game, Pool
from .log import Log
from .metrics import Tally, rows_of
from .simulation import PIECES_A_STRIDE, ROWS_A_PIECE, Simulation, play_stride
from .tables import TABLES

_ABREAST, _PLAYERS_ABREAST = 64, 2_000_000
_BYTES_A_PLAYER, _BYTES_A_TASK = 500, 300_000_000


async def plan(cfg: Config, run: Run) -> None:
    """Play every pool of every repeat to its end, and emit the tickets, matches and metrics."""
    game, log = cfg.game(), cfg.logged()
    for note in _notes(cfg, game, log):
        run.warn(note)
    logs = [_part_of(log, pool) for pool in game.pools]
    wanted = list(product(range(cfg.repeats), range(len(game.pools))))
    stride = PIECES_A_STRIDE * ROWS_A_PIECE
    most = stride + (PIECES_A_STRIDE + 2) * (MOST_WAITING + 2 * cfg.lobby)
    players = max(int(pool.sources["players"].sum()) + pool.reserve for pool in game.pools)
    memory, is_short = _BYTES_A_TASK + _BYTES_A_PLAYER * players, game.tickets < 0.9 * stride
    abreast = len(wanted) if is_short else max(2, min(_ABREAST, _PLAYERS_ABREAST // players))

    def call(repeat: int, pool: int, simulation: Simulation | None) -> Any:
        first = simulation.read if simulation else 0
        return game, run.seed, repeat, pool, simulation, logs[pool][first : first + most]

    begun, under_way, tallies = run.restore() or (0, list[Any](), dict[int, Tally]())
    while under_way or begun < len(wanted):
        new = [(*each, None) for each in wanted[begun : begun + abreast - len(under_way)]]
        calls, done = (call(*each) for each in [*under_way, *new]), float(begun - len(under_way))
        begun, under_way = begun + len(new), []
        async for played in run.stream(play_stride, calls, memory=memory, keep=is_short):
            for table, rows in played.rows:
                run.emit(table, rows)
            tallies[played.repeat] = tallies.get(played.repeat, Tally.empty()).plus(played.tally)
            if played.lacked_players:
                run.warn(
                    "job.players are too few for these arrivals, so others stood in while "
                    "they were busy. Raise it, or drop it."
                )
            if played.simulation:
                under_way.append((played.repeat, played.pool, played.simulation))
            run.progress(done := done + played.share_done, len(wanted))
        if not is_short:
            run.checkpoint(
                (begun, under_way, tallies), final=begun == len(wanted) and not under_way
            )
    for repeat, tally in sorted(tallies.items()):
        run.emit("matchmaker_metrics", {"repeat": repeat, **rows_of(game, tally)})


def _notes(cfg: Config, game: Game, log: Log | None) -> list[str]:
    notes, table = [*log.notes] if log else [], cfg.latency or {}
    homes = {region.lower() for region in table if region.lower() in map(str.lower, table[region])}
    if table and (unknown := [name for name in game.regions if name.lower() not in homes]):
        notes.append(
            f"job.latency gives none at home for {', '.join(unknown)}, so that counts as 0 ms."
        )
    if log and (late := (log.arrivals["time"] >= game.pools[0].setup.end).sum()):
        notes.append(f"job.hours leaves out the log's last {late:,} tickets.")
    if log and cfg.again:
        notes.append(
            "job.again adds tickets to the log's, which may hold those who queued again already."
        )
    return notes


def _part_of(log: Log | None, pool: Pool) -> Array:
    if log is None:
        return np.zeros(0, ARRIVAL)
    own = log.arrivals[np.isin(log.arrivals["region"], pool.regions)]
    own["region"] = np.searchsorted(pool.regions, own["region"])
    return np.asarray(own)


JOB = Job("matchmaker", Config, TABLES, plan, isolation="shared")
