"""Runs a designer's own queue, or own match function, in a season's rounds."""

import math
from typing import Any, NamedTuple

import numpy as np

from triptych.sdk import Array, Function, InputError, excerpt

from .matches import Game, Lobbies, teams_of
from .queues import Policy
from .tickets import Asker, Pool, Ticket, named

_EVERYWHERE = {"all": 0.0}


class Player(NamedTuple):
    """A player, as a designer's match function sees one."""

    id: int
    skill: float
    games: int


def call_up(
    policy: Policy, queue: Array, ratings: Array, waited: Array, now: int, notes: dict[Any, Any]
) -> tuple[Array, Array]:
    """Return the players whom a designer's queue seats, lobby after lobby, and those who stay.

    `ratings` and `waited` are in the queue's order. Raises InputError for an illegal match.
    """
    assert isinstance(policy.queue, Function)
    size, asker = policy.team_size, Asker(policy.queue, "round")
    if len(queue) < 2 * size:
        return queue[:0], queue
    pool = Pool(now, policy.lobby, size, 2 * size, policy.capacity or len(queue), notes)
    standard = (ratings - ratings.mean()) / (ratings.std() or 1)
    columns = zip(queue.tolist(), standard.tolist(), waited.tolist(), strict=True)
    waiting = [
        Ticket(n, 1, rating, "all", now - wait, pool, _EVERYWHERE) for n, rating, wait in columns
    ]
    whole, short = list[Ticket](), list[Ticket]()
    for tickets, teams in asker.ask(waiting, pool):
        if teams:
            raise asker.illegal(
                "a season draws the teams, by job.teams. Return each match as one list"
            )
        if len(tickets) % size or not 2 * size <= len(tickets) <= policy.lobby:
            problem = f"two or more teams of {size}, and at most {policy.lobby} players"
            raise asker.illegal(f"{named(tickets)} are {len(tickets)}, and a match takes {problem}")
        if short and len(tickets) < policy.lobby:
            raise asker.illegal(f"{named(tickets)} are a second short match, and a round has one")
        (whole if len(tickets) == policy.lobby else short).extend(tickets)
    lineup = np.array([ticket.id for ticket in whole + short], np.uint32)
    return lineup, queue[~np.isin(queue, lineup)]


def results(function: Function, game: Game, lobbies: Lobbies, players: Array) -> Array:
    """Play each lobby with a designer's match function. Return the scores, for `Lobbies.given`."""
    play, lineup, size = function.load(), teams_of(game, lobbies, players), game.team_size
    columns = (lineup, players["skill"][lineup], players["games"][lineup])
    seated, given = (
        list(map(Player, *(column.tolist() for column in columns))),
        np.zeros(len(lineup)),
    )
    for start in range(0, len(seated), game.lobby):
        lobby = seated[start : start + game.lobby]
        teams = [lobby[first : first + size] for first in range(0, len(lobby), size)]
        answer = play(teams, np.random.default_rng([int(lobbies.keys[1]), start]))
        try:
            scores = [float(score) for score in answer]
        except (TypeError, ValueError):
            scores = []
        if len(scores) != len(teams) or any(map(math.isnan, scores)):
            raise InputError(
                f"job.match={function.name} returned {excerpt(answer)}. "
                f"Return a number for each of the {len(teams)} teams; the highest wins."
            )
        given[start : start + len(teams)] = scores
    return given
