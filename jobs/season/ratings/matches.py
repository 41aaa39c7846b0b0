"""Matches as flat arrays, and what a score said before each."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel


class Matches(NamedTuple):
    """Match m has the teams `teams[m] : teams[m + 1]`, in finishing order, and team t has the
    seats `seats[t] : seats[t + 1]`."""

    teams: Array
    seats: Array
    player: Array
    """By seat."""
    place: Array
    """By team, from 0. Tied teams share the best of their places."""
    edge: Array
    """By team: whether it is at home, or moves first."""
    points: Array
    """By team; NaN where the result has no size."""
    day: Array
    """By match. It never falls."""

    @classmethod
    def of(
        cls,
        match: Array,
        team: Array,
        result: Array,
        player: Array,
        edge: Array,
        points: Array,
        day: Array,
    ) -> "Matches":
        """From columns by seat, sorted by match, result and team."""
        seats = np.flatnonzero(_changes(match) | _changes(team))
        opens = _changes(match[seats])
        numbers, teams = np.arange(len(seats), dtype=np.int32), np.flatnonzero(opens)
        tie = np.maximum.accumulate(numbers * (opens | _changes(result[seats])))
        place = tie - np.maximum.accumulate(numbers * opens)
        teams, ends = (
            np.r_[s, end].astype(np.int32) for s, end in ((teams, len(seats)), (seats, len(match)))
        )
        return cls(
            teams,
            ends,
            player.astype(np.int32),
            place,
            edge[seats],
            points[seats],
            day.astype(float),
        )

    @property
    def total(self) -> int:
        return len(self.day)

    def between(self, start: int, stop: int) -> "Matches":
        first, end = self.teams[start], self.teams[stop]
        seats = self.seats[first : end + 1]
        place, edge, points = (own[first:end] for own in (self.place, self.edge, self.points))
        teams, player = self.teams[start : stop + 1] - first, self.player[seats[0] : seats[-1]]
        return Matches(teams, seats - seats[0], player, place, edge, points, self.day[start:stop])

    def chosen(self, matches: Array) -> tuple["Matches", Array, Array]:
        """Those with these numbers, and where their teams and their seats are among all."""
        team_starts, teams = _spans(self.teams, matches)
        seat_starts, seats = _spans(self.seats, teams)
        place, edge, points = (own[teams] for own in (self.place, self.edge, self.points))
        own = team_starts, seat_starts, self.player[seats], place, edge, points, self.day[matches]
        return Matches(*own), teams, seats


def _spans(starts: Array, groups: Array) -> tuple[Array, Array]:
    """The groups' starts when they are put end to end, and their items."""
    sizes = np.diff(starts)[groups]
    own = np.r_[0, np.cumsum(sizes)].astype(np.int32)
    return own, np.arange(own[-1]) + np.repeat(starts[groups] - own[:-1], sizes)


def _changes(values: Array) -> Array:
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes


class Forecasts(NamedTuple):
    """Team a beats team b, if either wins, with the chance

    logistic((strength[a] - strength[b]) / sqrt(doubt[a] + doubt[b]))
    """

    rating: Array
    """By seat."""
    strength: Array
    doubt: Array
    """By team; NaN for a score that gives no chances."""

    @classmethod
    def room_for(cls, matches: Matches) -> "Forecasts":
        teams = len(matches.place)
        return cls(np.empty(len(matches.player)), np.empty(teams), np.full(teams, np.nan))

    def log_odds(self, team: Array, other: Array) -> Array:
        lead = self.strength[team] - self.strength[other]
        return np.asarray(lead / np.sqrt(self.doubt[team] + self.doubt[other]))


@inner_kernel
def mean_rating(matches: Matches, forecasts: Forecasts, team: int) -> float:
    total = 0.0
    for seat in range(matches.seats[team], matches.seats[team + 1]):
        total += forecasts.rating[seat]
    return total / size_of(matches, team)


@inner_kernel
def size_of(matches: Matches, team: int) -> int:
    return int(matches.seats[team + 1] - matches.seats[team])


@inner_kernel
def end_of_tie(matches: Matches, team: int, end: int) -> int:
    """The first team after this one to have a worse place, or `end`."""
    after = team + 1
    while after < end and matches.place[after] == matches.place[team]:
        after += 1
    return after


@inner_kernel
def largest(matches: Matches) -> int:
    most = 2
    for match in range(len(matches.day)):
        most = max(most, matches.teams[match + 1] - matches.teams[match])
    return most
