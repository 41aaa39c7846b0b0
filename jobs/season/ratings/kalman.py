"""A Kalman filter for each player's skill, in which every result is a noisy reading.

    two sides with scores   the margin, bent by an arcsinh so that a rout says little more
    two sides without       who won, through the logistic curve's slope
    a lobby                 each team's performance, as Elo-MMR finds it

Between matches a skill grows less sure. It rises over a player's first games, and rusts with time
idle. A newcomer starts near whoever they first meet, and each side learns its own advantage.
Skills are in log odds, and are shown on Elo's scale.
"""

import math
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .field import Field, new_field, performance, tabulate
from .matches import Forecasts, Matches, end_of_tie, largest, size_of
from .score import Score

SCALE = 400 / math.log(10)
STATE = np.dtype(
    [(name, "f8") for name in ("skill", "variance", "day", "games", "edge", "edge_variance")]
)
_EXACT = 2.0**30
"""Skills are summed as whole numbers, so that the finishing order cannot show in a sum."""


class Parameters(NamedTuple):
    """The Kalman filter's parameters. Those that measure skill are in log odds."""

    newcomer: float = 1.0
    """The deviation of a newcomer's skill."""
    start: float = 0.0
    company: float = 0.0
    """A newcomer's skill is `start`, plus this share of the mean of the match's old hands."""
    learning: float = 0.0
    apprenticeship: float = 10.0
    """What practice adds in all, and over about how many games."""
    drift: float = 0.04
    idle: float = 0.2
    """The deviations that a match and a year add."""
    rust: float = 0.0
    """What a year's break costs."""
    advantage: float = 0.0
    own_advantage: float = 0.1
    """The deviation of the advantage from one side to another."""
    margin: float = 1.5
    bend: float = 1.0
    win: float = 0.3
    """A reading is `win`, plus `margin` for each mean margin, bent from `bend` of those."""
    noise: float = 2.0
    """The noise in a reading, as a deviation."""
    luck: float = 1.0
    caution: float = 0.4
    """A forecast's doubt is `luck` squared, plus this share of the skills' variance."""


class Kalman(Score):
    """Ratings from a Kalman filter that follows each player's skill and own advantage."""

    usual = Parameters()
    steps = dict.fromkeys(("start", "company", "learning", "rust", "advantage", "win"), 0.5)

    def __init__(self, players: int, parameters: Parameters) -> None:
        new = (0, parameters.newcomer**2, np.nan, 0, 0, parameters.own_advantage**2)
        self._parameters, self._state = parameters, np.full(players, np.array(new, STATE))
        self._margins = np.zeros(2)
        """The sum of the winning margins so far, and their number."""

    def play(self, matches: Matches) -> Forecasts:
        """Forecast each match and then take its result as a reading. Return the forecasts."""
        forecasts = Forecasts.room_for(matches)
        _play(self._parameters, self._state, self._margins, matches, forecasts)
        return forecasts

    def ratings(self, players: Array) -> Array:
        """Return these players' skills on Elo's scale, where a skill of 0 is 1500."""
        return np.asarray(1500 + SCALE * self._state["skill"][players])

    def deviations(self, day: float) -> Array:
        """Return every player's deviation on a day, on Elo's scale and grown by time idle."""
        years = np.nan_to_num(day - self._state["day"]) / 365
        return np.asarray(
            SCALE * np.sqrt(self._state["variance"] + years * self._parameters.idle**2)
        )


@kernel
def _play(
    own: Parameters, state: Array, margins: Array, matches: Matches, forecasts: Forecasts
) -> None:
    field, variances = new_field(largest(matches)), np.empty(largest(matches))
    for match in range(len(matches.day)):
        first, end = matches.teams[match], matches.teams[match + 1]
        _age(
            own,
            state,
            matches.player[matches.seats[first] : matches.seats[end]],
            matches.day[match],
        )
        for team in range(first, end):
            skill, variance, size = 0.0, 0.0, size_of(matches, team)
            for seat in range(matches.seats[team], matches.seats[team + 1]):
                player = state[matches.player[seat]]
                forecasts.rating[seat] = 1500 + SCALE * player.skill
                skill += player.skill + matches.edge[team] * (own.advantage + player.edge)
                variance += player.variance + matches.edge[team] * player.edge_variance
            field.centre[team - first], variances[team - first] = skill / size, variance / size**2
            forecasts.strength[team] = 1500 + SCALE * skill / size
            forecasts.doubt[team] = SCALE**2 * (own.luck**2 / 2 + own.caution * variance / size**2)
        if end - first == 2:
            surprise, weight = _duel(
                own,
                margins,
                matches,
                first,
                field.centre[0] - field.centre[1],
                variances[0] + variances[1],
            )
            _learn(state, matches, first, surprise, weight)
            _learn(state, matches, first + 1, -surprise, weight)
        else:
            _lobby(own, state, matches, first, end, field, variances)


@inner_kernel
def _age(own: Parameters, state: Array, players: Array, day: float) -> None:
    total = old_hands = 0
    for number in players:
        player = state[number]
        if player.games:
            years = (day - player.day) / 365
            practice = math.exp(-(player.games - 1) / own.apprenticeship) / own.apprenticeship
            player.skill += own.learning * practice - own.rust * math.log2(1 + years)
            player.variance += own.drift**2 + years * own.idle**2
            total, old_hands = total + int(player.skill * _EXACT), old_hands + 1
    for number in players:
        player = state[number]
        if not player.games:
            player.skill = own.start + own.company * total / _EXACT / max(old_hands, 1)
        player.games, player.day = player.games + 1, day


@inner_kernel
def _duel(
    own: Parameters, margins: Array, matches: Matches, first: int, lead: float, variance: float
) -> tuple[float, float]:
    """Return the surprise and weight of a duel's reading, each over its whole variance."""
    won, margin = (
        matches.place[first + 1] > 0,
        abs(matches.points[first] - matches.points[first + 1]),
    )
    if np.isnan(margin):
        chance = 1 / (1 + math.exp(-lead / math.sqrt(1 + math.pi / 8 * variance)))
        slope = chance * (1 - chance)
        return ((1 + won) / 2 - chance) / (1 + variance * slope), slope / (1 + variance * slope)
    margins[0], margins[1] = margins[0] + margin, margins[1] + (margin > 0)
    usual = margins[0] / margins[1] if margin else 1.0
    reading = own.win * won + own.margin * own.bend * math.asinh(margin / usual / own.bend)
    weight = 1 / (variance + own.noise**2)
    return (reading - lead) * weight, weight


@inner_kernel
def _lobby(
    own: Parameters,
    state: Array,
    matches: Matches,
    first: int,
    end: int,
    field: Field,
    variances: Array,
) -> None:
    count, noise = end - first, own.noise**2 / 2
    for team in range(count):
        field.rate[team], field.weight[team] = math.pi / math.sqrt(3 * (variances[team] + noise)), 1
    tabulate(field, count)
    after, level, bend = first, field.centre[0], 2 * own.bend
    for team in range(first, end):
        if team == after:
            after = end_of_tie(matches, team, end)
            level = performance(field, count, end - (team + after) / 2, level, 0, 0)
        weight = 1 / (variances[team - first] + noise)
        surprise = bend * math.asinh((level - field.centre[team - first]) / bend)
        _learn(state, matches, team, own.margin / 1.5 * surprise * weight, weight)


@inner_kernel
def _learn(state: Array, matches: Matches, team: int, surprise: float, weight: float) -> None:
    size = size_of(matches, team)
    for seat in range(matches.seats[team], matches.seats[team + 1]):
        player = state[matches.player[seat]]
        share, edge_share = player.variance / size, matches.edge[team] * player.edge_variance / size
        player.skill, player.edge = (
            player.skill + share * surprise,
            player.edge + edge_share * surprise,
        )
        player.variance -= share**2 * weight
        player.edge_variance -= edge_share**2 * weight
