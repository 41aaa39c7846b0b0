"""Plays out a season in progress, from its table so far and the fixtures that are left."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .block import Block, Rules
from .random_draws import GOALS, LOT, MATCH, bits, key_of, result, uniform

TIEBREAKS = ("points", "difference", "scored", "wins", "head_to_head")
POINTS, DIFFERENCE, SCORED, WINS, HEAD_TO_HEAD = range(5)
LINES = 128
"""For each result of a fixture, so many equally likely score lines."""
_A_POINT = 1 << 20
"""Between two teams, points come before goals."""


class League(NamedTuple):
    """A league's table so far, its remaining fixtures with their odds, and its tiebreaks."""

    table: Array
    """By team: points, difference, goals scored and wins."""
    between: Array
    """By team and opponent: points and difference, as one number."""
    sides: Array
    hurdles: Array
    """By fixture: what divides the first side's odds of winning, and of losing."""
    lines: Array
    """By fixture, result and draw of luck: both sides' goals. Empty if goals do not count."""
    order: Array
    """What ranks the teams, the most telling first."""
    next_fixture: Array
    """By team; -1 if it has none."""


@inner_kernel
def record(
    rules: Rules,
    table: Array,
    between: Array,
    team: int,
    other: int,
    lead: int,
    own: int,
    against: int,
) -> None:
    """Add one side's result of a match to the table and to the head-to-head records."""
    points = rules.win * (lead > 0) + rules.draw * (lead == 0)
    table[team, POINTS] += points
    table[team, DIFFERENCE] += own - against
    table[team, SCORED] += own
    table[team, WINS] += lead > 0
    between[team, other] += _A_POINT * points + own - against


@kernel
def record_all(rules: Rules, table: Array, between: Array, results: Array) -> None:
    """Add finished matches to the table and to the head-to-head records.

    Each result is both teams, 1 or 0 as the first won or drew, and both teams' goals.
    """
    for one, other, lead, own, against in results:
        record(rules, table, between, one, other, lead, own, against)
        record(rules, table, between, other, one, -lead, against, own)


@kernel
def play_league(rules: Rules, block: Block, league: League, stakes: Array) -> None:
    """Play the remaining fixtures in each of the block's repeats, and rank the teams.

    `stakes` counts the places by team and by the result of its next match: win, draw or loss.
    """
    teams, sides = len(league.table), league.sides
    keys, leads = np.empty((len(sides), 2), np.uint32), np.zeros(len(sides), np.int64)
    for at, (one, other) in enumerate(sides):
        keys[at, 0], keys[at, 1] = key_of(MATCH, one, other, at), key_of(GOALS, one, other, at)
    for lane in range(len(block.low)):
        low, high, strength = block.low[lane], block.high[lane], block.strength[:, lane]
        table, between = league.table.copy(), league.between.copy()
        for at in range(len(sides)):
            one, other, (win, loss) = sides[at, 0], sides[at, 1], league.hurdles[at]
            luck, own, against = uniform(bits(low, high, keys[at, 0])), 0, 0
            wins, loses = result(luck, strength[one], strength[other], win, loss)
            leads[at] = lead = 1 if wins else -int(loses)
            if len(league.lines):
                line = np.int64(bits(low, high, keys[at, 1])) * LINES >> 32
                own, against = league.lines[at, 1 - lead, line]
            record(rules, table, between, one, other, lead, own, against)
            record(rules, table, between, other, one, -lead, against, own)
        places, values = np.zeros(teams, np.int64), np.empty(teams, np.int64)
        for what in league.order:
            for team in range(teams):
                values[team] = table[team, what] if what != HEAD_TO_HEAD else 0
                for other in range(teams * (what == HEAD_TO_HEAD)):
                    values[team] += between[team, other] * (places[other] == places[team])
            places = _refined(places, values)
        for team in range(teams):
            values[team] = np.int64(bits(low, high, key_of(LOT, team, 0, 0))) * teams + team
        for team, place in enumerate(_refined(places, values)):
            block.places[team, lane] = place
            at = league.next_fixture[team]
            if at >= 0:
                stakes[team, 1 - leads[at] * (1 if sides[at, 0] == team else -1), place] += 1


@kernel
def _refined(places: Array, values: Array) -> Array:
    """Return the places with their ties broken by `values`, the highest first."""
    finer = places.copy()
    for team in range(len(places)):
        ahead = 0
        for other in range(len(places)):
            ahead += (places[other] == places[team]) & (values[other] > values[team])
        finer[team] += ahead
    return finer
