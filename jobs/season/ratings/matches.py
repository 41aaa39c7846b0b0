"""Holds matches, and what a score forecast before each, as flat arrays."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel


class Matches(NamedTuple):
    """A run of matches as flat arrays, which kernels can read.

    Match m has the teams `teams[m] : teams[m + 1]`, in finishing order, and team t has the seats
    `seats[t] : seats[t + 1]`.
    """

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
        """Build matches from columns by seat, sorted by match, result and team.

        Only `day` is by match.
        """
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
        """Return the number of matches."""
        return len(self.day)

    def between(self, start: int, stop: int) -> "Matches":
        """Return the matches from `start` up to `stop`, with teams and seats numbered from 0."""
        first, end = self.teams[start], self.teams[stop]
        seats = self.seats[first : end + 1]
        place, edge, points = (own[first:end] for own in (self.place, self.edge, self.points))
        teams, player = self.teams[start : stop + 1] - first, self.player[seats[0] : seats[-1]]
        return Matches(teams, seats - seats[0], player, place, edge, points, self.day[start:stop])

    def chosen(self, matches: Array) -> tuple["Matches", Array, Array]:
        """Return the matches with these numbers, and the indices of their teams and seats here."""
        team_starts, teams = _spans(self.teams, matches)
        seat_starts, seats = _spans(self.seats, teams)
        place, edge, points = (own[teams] for own in (self.place, self.edge, self.points))
        own = team_starts, seat_starts, self.player[seats], place, edge, points, self.day[matches]
        return Matches(*own), teams, seats


def _spans(starts: Array, groups: Array) -> tuple[Array, Array]:
    """Return where the groups start when they are put end to end, and their items' indices."""
    sizes = np.diff(starts)[groups]
    own = np.r_[0, np.cumsum(sizes)].astype(np.int32)
    return own, np.arange(own[-1]) + np.repeat(starts[groups] - own[:-1], sizes)


def _changes(values: Array) -> Array:
    changes = np.ones(len(values), bool)
    changes[1:] = values[1:] != values[:-1]
    return changes


class Forecasts(NamedTuple):
    """What a score said of each seat and team before its match.

    Team a beats team b, if either wins, with the chance

        logistic((strength[a] - strength[b]) / sqrt(doubt[a] + doubt[b]))
    """

    rating: Array
    """By seat."""
    strength: Array
    doubt: Array
    """By team; NaN for a score that gives no chances."""

    @classmethod
    def room_for(cls, matches: Matches) -> "Forecasts":
        """Return unfilled forecasts for these matches, with every doubt NaN."""
        teams = len(matches.place)
        return cls(np.empty(len(matches.player)), np.empty(teams), np.full(teams, np.nan))

    def log_odds(self, team: Array, other: Array) -> Array:
        """Return the log odds that each `team` beats its `other`, if either wins."""
        lead = self.strength[team] - self.strength[other]
        return np.asarray(lead / np.sqrt(self.doubt[team] + self.doubt[other]))


@inner_kernel
def mean_rating(matches: Matches, forecasts: Forecasts, team: int) -> float:
    """Return the mean of a team's ratings before its match, from `forecasts.rating`."""
    total = 0.0
    for seat in range(matches.seats[team], matches.seats[team + 1]):
        total += forecasts.rating[seat]
    return total / size_of(matches, team)


@inner_kernel
def size_of(matches: Matches, team: int) -> int:
    """Return the number of players in a team."""
    return int(matches.seats[team + 1] - matches.seats[team])


@inner_kernel
def end_of_tie(matches: Matches, team: int, end: int) -> int:
    """Return the first team after this one to have a worse place, or `end`."""
    after = team + 1
    while after < end and matches.place[after] == matches.place[team]:
        after += 1
    return after


@inner_kernel
def largest(matches: Matches) -> int:
    """Return the most teams in any one match, and at least 2."""
    most = 2
    for match in range(len(matches.day)):
        most = max(most, matches.teams[match + 1] - matches.teams[match])
    return most
