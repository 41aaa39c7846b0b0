"""Fork Knight seasons. However the work is cut up, the tables come out the same.

    short seasons   |--0--|--1--|--2--|...    a task each, which the store keeps
    long seasons    |-----|-----|-----|       a stride of rounds at a time, a few seasons abreast,
                    |-----|-----|-----|       with a checkpoint after each stride

Within a task, a round's matches are played in batches on as many cores as stand idle.
"""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from triptych.sdk import Job, Run

from .config import SeasonConfig
from .model.season import Season
from .rounds_task import Stride, play_stride
from .tables import TABLES

_GAMES_A_TASK = {True: 24_000_000, False: 100_000_000}
"""The games in one task, with history and without. A round counts as at least 1,000 games."""
_SLOWER_BY = 20
"""How many times slower a season is with further scores, or the designer's own functions."""
_PLAYERS_ABREAST, _MOST_ABREAST = 4_000_000, 16
_PLAYERS_A_CORE = 50_000
"""With fewer players a core, handing a batch to another core costs what it saves."""
_BYTES_A_PLAYER, _BYTES_A_GAME_KEPT = 400, 40


async def plan(cfg: SeasonConfig, run: Run) -> None:
    """Play every season, in one task or in strides, and emit the rows in season order."""
    rules, roster = cfg.rules(run.seed), cfg.listed()
    for note in roster.notes if roster else ():
        run.warn(note)
    games = _GAMES_A_TASK[cfg.history] // (_SLOWER_BY if cfg.has_extras else 1)
    stride = min(cfg.rounds, max(1, games // max(rules.everyone, 1000)))
    room = _BYTES_A_PLAYER * (1 + len(rules.scores)) + _BYTES_A_GAME_KEPT * stride * cfg.history
    memory = rules.everyone * room
    cores = 1 + rules.everyone // (cfg.batch * cfg.lobby if cfg.batch else _PLAYERS_A_CORE)

    def play(seasons: Iterable[Season | int]) -> AsyncIterator[Stride]:
        calls = ((rules, roster, season, stride, cfg.batch) for season in seasons)
        return run.stream(play_stride, calls, memory=memory, cores=cores, keep=stride == cfg.rounds)

    if stride == cfg.rounds:
        async for whole in play(range(cfg.seasons)):
            _emit(cfg, run, whole)
        return
    # Rows go out season by season, so only the first of those abreast can emit as it goes.
    abreast = 1 if cfg.history else min(_MOST_ABREAST, max(1, _PLAYERS_ABREAST // rules.everyone))
    finished, under_way, held_back = run.restore() or (0, [], [])
    while finished < cfg.seasons:
        seasons: Iterable[Any] = under_way or range(finished, min(finished + abreast, cfg.seasons))
        first, *others = strides = [each async for each in play(seasons)]
        _emit(cfg, run, first)
        held_back += [each._replace(season=None) for each in others]
        under_way = [each.season for each in strides if each.season]
        if not under_way:
            for each in sorted(held_back, key=lambda each: each.number):
                _emit(cfg, run, each)
            finished, held_back = finished + len(strides), []
        run.checkpoint((finished, under_way, held_back), final=finished == cfg.seasons)


def _emit(cfg: SeasonConfig, run: Run, played: Stride) -> None:
    for table, rows in played.rows:
        run.emit(table, rows)
    note = f"season {played.number}, round {played.round:,}"
    run.progress(played.number * cfg.rounds + played.round, cfg.seasons * cfg.rounds, note)


JOB = Job("season", SeasonConfig, TABLES, plan, isolation="shared")
