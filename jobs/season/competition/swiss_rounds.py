"""Lays a file's games out as the first rounds of a Swiss tournament."""

import numpy as np

from triptych.sdk import Array, InputError, excerpt

from ..formats.swiss import UNPLAYED
from .schedule import Game


def given_rounds(games: list[Game], seats: dict[str, int], rounds: int) -> tuple[Array, list[Game]]:
    """Return the rounds as `play_swiss` takes them, and the games that come after them.

    Raise `InputError` if a round is listed only in part.
    """
    boards, found, rest = len(seats) // 2, list[list[tuple[int, int, int]]](), list[Game]()
    for game in sorted(games, key=lambda game: (game.seconds, game.row)):
        is_full = len(found) == rounds and len(found[-1]) == boards
        if is_full or game.is_knockout or not {game.first, game.second} <= seats.keys():
            rest.append(game)
            continue
        if not found or len(found[-1]) == boards:
            found.append([])
        lead = UNPLAYED if game.lead is None else game.lead
        found[-1].append((seats[game.first], seats[game.second], lead))
    for number, own in enumerate(found, 1):
        resting = {*seats.values()} - {seat for board in own for seat in board[:2]}
        if len(resting) != len(seats) % 2:
            name = next(name for name, seat in seats.items() if seat in resting)
            raise InputError(
                f"{excerpt(name)} has no game in round {number}. List each round whole and in "
                "order, with no result for a game that is still to come."
            )
        own += [(seat, seat, 1) for seat in resting]
    if 0 < len(found) < rounds and 2 * rounds > len(seats) + len(seats) % 2:
        raise InputError(
            f"{len(seats)} entrants may run out of opponents in {rounds} rounds. List them all."
        )
    return np.array(found, np.int64).reshape(len(found), (len(seats) + 1) // 2, 3), rest
