import random
import shutil
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np
from openskill.models import PlackettLuce

from tests.benchmarks.measure import (
    Figure,
    inline,
    seconds,
    usage,
)
from triptych.jobs.season.ratings.specified import (
    NEW_PLAYER,
    PLAYER,
    Result,
    sum_teams,
    update_plackett_luce,
)

SIZES = {"10⁴": 10**4, "10⁶": 10**6}


def lobbies(players, count):
    rounds = [
        np.random.default_rng(n).permutation(players)[: players // 12 * 12]
        for n in range(count * 12 // players + 2)
    ]
    return np.concatenate(rounds).reshape(-1, 12)[:count].astype(np.uint32)


def openskill_rate(players):
    model, matches = PlackettLuce(), lobbies(players, 10_000).tolist()
    ratings = [model.rating() for _ in range(players)]

    def update():
        for lobby in matches:
            for player, (rating,) in zip(
                lobby, model.rate([[ratings[p]] for p in lobby]), strict=True
            ):
                ratings[player] = rating

    return len(matches) / seconds(update, 3)


@numba.njit
def update_all(players, matches, result):
    for lobby in matches:
        for seat in range(12):
            result.members[seat] = lobby[seat]
        sum_teams(players, result, len(lobby))
        update_plackett_luce(players, result, len(lobby))


@dataclass(slots=True)
class Player:
    spicy: int = 1000
    games: int = 0
    wins: int = 0
    losses: int = 0


def plain_python_rate(count):
    players, rounds = [Player() for _ in range(count)], 10**6 // count

    def play():
        for _ in range(rounds):
            random.shuffle(players)
            queue = deque(players)
            while len(queue) >= 2:
                lobby = [queue.popleft() for _ in range(min(12, len(queue)))]
                random.shuffle(lobby)
                for place, player in enumerate(lobby):
                    player.spicy += (len(lobby) - place - 1) * (100 // (len(lobby) - 1))
                    player.games += 1
                    player.wins += place == 0
                    player.losses += place > 0

    return rounds * count / 12 / seconds(play, 3)


def season_rate(players, *keys):
    """A whole run of the default 100 rounds, publishing included; small seasons are repeated."""
    seasons = max(1, 1_000_000 // players)
    inline("job=season", *keys)
    spent = seconds(
        lambda: inline("job=season", f"job.players={players}", f"job.seasons={seasons}", *keys)
    )
    return seasons * 100 * players / 12 / spent


def versus(name, rate, peer, target):
    return Figure(
        name, rate / peer, "x", target, detail=f"{rate / 1e6:.2f} M matches/s against {peer:,.0f}"
    )


def rated():
    for name, players in SIZES.items():
        peer, matches = openskill_rate(players), lobbies(players, 500_000)
        records, result = np.full(players, NEW_PLAYER, PLAYER), Result.room_for(12)
        result.starts[:] = result.places[:] = np.arange(13)
        rate = len(matches) / seconds(lambda own=(records, matches, result): update_all(*own), 4)
        yield versus(f"rating update, {name} players, over openskill", rate, peer, 100)
        rate = season_rate(players, "job.queue=rating", "job.outcome=skill")
        yield versus(
            f"rated season, {name} players, over openskill's update",
            rate,
            peer,
            25 if players < 10**6 else 15,
        )


def specified():
    for name, players in SIZES.items():
        yield versus(
            f"specified season, {name} players, over plain Python",
            season_rate(players),
            plain_python_rate(players),
            40,
        )


def memory():
    for rounds in (10, 100):
        used = usage(
            "run", "job=season", "job.players=1e6", "job.history=true", f"job.rounds={rounds}"
        )
        name = f"10⁶ players with history, {rounds} rounds, largest process"
        yield Figure(name, used.largest_gb, "GB", at_most=2, detail=f"{used.seconds:.0f} s")
        if rounds == 100:
            spent, (page,) = usage("report").seconds, Path().glob("results/*/report.html")
            yield Figure(
                "… its report", page.stat().st_size / 1e6, "MB", at_most=15, detail=f"{spent:.1f} s"
            )
        shutil.rmtree("results")


BENCHMARKS = (rated, specified, memory)
