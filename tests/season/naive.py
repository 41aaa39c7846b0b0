"""A season with Python objects, a real queue and a real heap. It shares only the random draws."""

import functools
import heapq
import itertools
import math
import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np
from openskill.models import PlackettLuce

from triptych.jobs.season.model import players as purposes
from triptych.sdk.draws import below, branch, fraction, root

MODEL = PlackettLuce()


@dataclass(eq=False)
class Player:
    number: int
    skill: float
    activity: float
    joins: int
    leaves: float
    spicy: int = 1000
    games: int = 0
    wins: int = 0
    elo: float = 1500
    mu: float = 25
    sigma: float = 25 / 3
    waited: int = 0


def key(seed, *path):
    own = np.uint64(root(seed))
    for counter in path:
        own = np.uint64(branch(own, counter))
    return own


def shuffled(items, *path):
    items = list(items)
    for last in range(len(items) - 1, 0, -1):
        other = below(key(*path, last), last + 1)
        items[last], items[other] = items[other], items[last]
    return items


def new_player(cfg, seed, number):
    def draw(purpose, index):
        return fraction(key(seed, 0, purpose, index))

    radius = math.sqrt(-2 * math.log(draw(purposes.SKILL, 2 * number)))
    skill = radius * math.cos(2 * math.pi * draw(purposes.SKILL, 2 * number + 1))
    activity = 0.1 + 0.9 * draw(purposes.ACTIVITY, number) if cfg.activity == "uneven" else 1
    joins = 1 if number < cfg.players else 2 + (number - cfg.players) // cfg.newcomers
    stay = (
        math.ceil(math.log(draw(purposes.STAY, number), 1 - cfg.leavers / 100))
        if cfg.leavers
        else math.inf
    )
    return Player(number, skill, activity, joins, joins + stay)


def lobbies(cfg, queue):
    sizes, left = [], len(queue)
    while left >= 2 * cfg.team_size and len(sizes) != cfg.capacity:
        sizes.append(min(cfg.lobby, left - left % cfg.team_size))
        left -= sizes[-1]
    score = {player: float(np.float32(getattr(player, cfg.score))) for player in queue}
    if cfg.queue == "window":
        return windows(cfg, list(queue), score, sizes)
    if cfg.queue == "priority":
        heap = [(-player.spicy, arrival, player) for arrival, player in enumerate(queue)]
        heapq.heapify(heap)
        return [[heapq.heappop(heap)[2] for _ in range(size)] for size in sizes]
    line = deque(queue)
    if cfg.queue == "rating":
        line = deque(sorted(list(queue)[: sum(sizes)], key=lambda player: -score[player]))
    return [[line.popleft() for _ in range(size)] for size in sizes]


def windows(cfg, queue, score, sizes):
    found, free = [], sorted(queue, key=lambda player: -score[player])
    for anchor in queue:
        if anchor in free and len(found) < len(sizes):
            reach = (cfg.window + cfg.widening * anchor.waited) * statistics.pstdev(score.values())
            at = free.index(anchor)
            outwards = [*reversed(free[: at + 1]), *free[at + 1 :]]
            gaps = {player: abs(score[player] - score[anchor]) for player in outwards}
            near = sorted((p for p in outwards if gaps[p] <= reach), key=gaps.get)[
                : sizes[len(found)]
            ]
            if len(near) == sizes[len(found)]:
                found.append(near)
                free = [player for player in free if player not in near]
    return found


@functools.cache
def splits(teams, size):
    """Every way to give each player a team, with the teams opened in order."""
    found = [[]]
    for _ in range(teams * size):
        found = [
            [*own, team]
            for own in found
            for team in range(min(teams, len({*own}) + 1))
            if own.count(team) < size
        ]
    return np.array(found)


def fairest(values, teams):
    """A snake draft, or the first split that is fairer."""
    snake = [(teams - 1 - n % teams) if n // teams % 2 else n % teams for n in range(len(values))]
    every = np.vstack([snake, splits(teams, len(values) // teams)])
    gaps = np.ptp([(every == team) @ np.array(values) for team in range(teams)], axis=0)
    return every[np.argmax(gaps < gaps.min() + 1e-9)].tolist()


def teams_of(cfg, lobby, *path):
    size, count = cfg.team_size, len(lobby) // cfg.team_size
    if size > 1 and cfg.teams == "balanced":
        ranked = sorted(lobby, key=lambda player: -getattr(player, cfg.score))
        own = fairest([getattr(player, cfg.score) for player in ranked], count)
        return [[p for p, t in zip(ranked, own, strict=True) if t == team] for team in range(count)]
    lobby = shuffled(lobby, *path) if size > 1 else lobby
    return [lobby[t * size : (t + 1) * size] for t in range(count)]


def rate(teams):
    """Teams in finishing order, with no ties."""
    ratings = MODEL.rate([[MODEL.rating(p.mu, p.sigma) for p in team] for team in teams])
    elos = [statistics.fmean(player.elo for player in team) for team in teams]
    for place, (team, own) in enumerate(zip(teams, ratings, strict=True)):
        expected = sum(1 / (1 + 10 ** ((other - elos[place]) / 400)) for other in elos) - 0.5
        for player, rating in zip(team, own, strict=True):
            player.mu, player.sigma = rating.mu, rating.sigma
            player.elo += 32 * (len(teams) - 1 - place - expected) / (len(teams) - 1)


def season(cfg, seed):
    """The players at the end, the history's rows, and every wait."""
    everyone = [
        new_player(cfg, seed, n) for n in range(cfg.players + cfg.newcomers * (cfg.rounds - 1))
    ]
    queue, history, waits, matches = deque(), [], [], itertools.count()
    for now in range(1, cfg.rounds + 1):
        queue = deque(player for player in queue if now < player.leaves)
        arrivals = [
            p
            for p in everyone
            if p.joins <= now < p.leaves
            and p not in queue
            and fraction(key(seed, 0, purposes.ARRIVAL, now, p.number)) < p.activity
        ]
        queue.extend(shuffled(arrivals, seed, 0, purposes.QUEUE, now))

        def performance(team, now=now):
            draws = [fraction(key(seed, 0, purposes.LUCK, now, player.number)) for player in team]
            return sum(
                p.skill - cfg.luck * math.log(-math.log(u))
                for p, u in zip(team, draws, strict=True)
            )

        for index, lobby in enumerate(lobbies(cfg, queue)):
            teams, match = teams_of(cfg, lobby, seed, 0, purposes.TEAMS, now, index), next(matches)
            order = shuffled(teams, seed, 0, purposes.RESULT, now, index)
            if cfg.outcome == "skill":
                order = sorted(teams, key=performance, reverse=True)
            rate(order)
            for seat, player in enumerate(lobby):
                team = next(team for team in teams if player in team)
                place = order.index(team)
                gain = (len(teams) - place - 1) * (100 // (len(teams) - 1))
                player.spicy, player.games = player.spicy + gain, player.games + 1
                player.wins += place == 0
                history.append(
                    (now, match, player.number, seat, teams.index(team), place + 1, gain)
                )
                waits.append(player.waited)
                player.waited = 0
                queue.remove(player)
        for player in queue:
            player.waited += 1
    return everyone, history, waits + [player.waited for player in queue]
