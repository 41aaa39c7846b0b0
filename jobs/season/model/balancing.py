"""Splits a lobby into equal teams, with the least gap between the strongest and the weakest.

Players are alone here. The matchmaker's `lobbies.balance` keeps parties whole, and so breaks ties
in another way.
"""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

EXACT_UP_TO = 20
"""The most players to split exactly. The problem is NP-hard, so more are improved by swaps."""
_NOTHING = 1e-9


@kernel
def fairest(values: Array, teams: int) -> Array:
    """Return each player's team in the fairest split found, for values from the highest down.

    A snake draft stands unless it is beaten, and for teams of two it never is.
    """
    team, sums = np.empty(len(values), np.int64), np.zeros(teams)
    for player in range(len(values)):
        turn, pick = divmod(player, teams)
        team[player] = teams - 1 - pick if turn % 2 else pick
        sums[team[player]] += values[player]
    if len(values) > max(EXACT_UP_TO, 2 * teams):
        for _ in range(len(values)):
            if not _swap(values, team, sums):
                break
    elif len(values) > 2 * teams:
        _search(values, teams, team, sums.max() - sums.min())
    return team


@kernel
def _search(values: Array, teams: int, best: Array, gap: float) -> None:
    """Overwrite `best` with the fairest split, if its gap is below `gap`, by branch and bound.

    Teams are alike, so a player opens only the first empty one.
    """
    count, size = len(values), len(values) // teams
    before = np.zeros(count + 1)
    before[1:] = np.cumsum(values)
    team, sums, seated = np.full(count, -1), np.zeros(teams), np.zeros(teams, np.int64)
    player = 0
    while player >= 0:
        own = team[player]
        if own >= 0:
            sums[own], seated[own] = sums[own] - values[player], seated[own] - 1
        own = teams if own >= 0 and not seated[own] else own + 1
        while own < teams and seated[own] == size:
            own += 1
        if own == teams:
            team[player], player = -1, player - 1
            continue
        team[player], sums[own], seated[own] = own, sums[own] + values[player], seated[own] + 1
        # Each team ends between its sum with the weakest of those left, and with the strongest.
        top = bottom = before[count] / teams
        for other in range(teams):
            room = size - seated[other]
            top = max(top, sums[other] + before[count] - before[count - room])
            bottom = min(bottom, sums[other] + before[player + 1 + room] - before[player + 1])
        if top - bottom < gap - _NOTHING:
            if player == count - 1:
                gap, best[:] = top - bottom, team
            else:
                player += 1


@inner_kernel
def _swap(values: Array, team: Array, sums: Array) -> bool:
    """Make the swap between the strongest team and the weakest that brings them closest.

    Return False if no swap brings them closer.
    """
    high = low = 0
    for own in range(len(sums)):
        high, low = own if sums[own] > sums[high] else high, own if sums[own] < sums[low] else low
    gap = sums[high] - sums[low]
    least, giver, taker = gap - _NOTHING, -1, -1
    for one in range(len(values)):
        for other in range(one + 1, len(values) * (team[one] == high)):
            left = abs(gap - 2 * (values[one] - values[other]))
            if team[other] == low and left < least:
                least, giver, taker = left, one, other
    if giver >= 0:
        moved = values[giver] - values[taker]
        sums[high], sums[low] = sums[high] - moved, sums[low] + moved
        team[giver], team[taker] = low, high
    return giver >= 0


@kernel
def seat_fairly(values: Array, ranked: Array, teams: int, start: int, drawn: Array) -> None:
    """Fill `drawn` with a lobby's seats in balanced teams, with teammates side by side.

    `ranked` has the seats from the highest value down, and `start` is added to each.
    """
    next_seat = np.arange(teams) * (len(ranked) // teams)
    for player, own in enumerate(fairest(values[ranked], teams)):
        drawn[next_seat[own]] = start + ranked[player]
        next_seat[own] += 1
