"""Tallies waits and fairness, for all tickets and by skill, party size, region and hour.

Tallies add up across strides and pools. A wait is counted in a bucket, the first bits of its
single-precision float, so a percentile is at most 0.4% below the true one, and needs no list of ten
million waits.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from ..queueing.world import MATCHED
from .game import MOST_REGIONS, Game, Pool
from .log import LARGEST_PARTY

COUNTS = ("tickets", "matched", "gave_up", "waiting", "starved")
MEANS = ("wait_mean", "skill_spread", "team_gap", "latency")
PERCENTILES = {"wait_median": 50, "wait_p95": 95, "wait_p99": 99}
BANDS = ("lowest 10%", "low", "middle", "high", "highest 10%")
_EDGES = np.array([NormalDist().inv_cdf(share) for share in (0.1, 1 / 3, 2 / 3, 0.9)])
_SKILL = 1
_PARTY = _SKILL + len(BANDS)
_REGION = _PARTY + LARGEST_PARTY + 1
_HOUR = _REGION + MOST_REGIONS
"""Where each split's groups start. Group 0 is all tickets."""
_DROPPED, _KEPT = 15, 16


class Tally(NamedTuple):
    """Sums and a histogram of waits, for each group of some tickets."""

    sums: Array
    """A row for each group, with the totals for COUNTS and then for MEANS."""
    buckets: Array
    """The buckets that hold a wait, sorted, each with its group in the high bits."""
    counts: Array

    @classmethod
    def empty(cls) -> "Tally":
        """Return the tally of no tickets."""
        return cls(np.zeros((0, len(COUNTS) + len(MEANS))), np.zeros(0, np.int32), np.zeros(0))

    def plus(self, other: "Tally") -> "Tally":
        """Return a new tally that covers the tickets of both."""
        sums, shorter = sorted((self.sums, other.sums), key=len, reverse=True)
        (sums := sums.copy())[: len(shorter)] += shorter
        buckets, places = np.unique(np.r_[self.buckets, other.buckets], return_inverse=True)
        return Tally(sums, buckets, np.bincount(places, np.r_[self.counts, other.counts]))


def tally_of(game: Game, pool: Pool, tickets: Array) -> Tally:
    """Return the tally of some of a pool's ticket rows."""
    hours = int(tickets["arrived"].max(initial=0) / 3600) + 1
    sums, keys = (
        np.zeros((_HOUR + hours, len(COUNTS) + len(MEANS))),
        np.empty((5, len(tickets)), np.int32),
    )
    buckets = tickets["wait"].astype(np.float32).view(np.int32) >> _DROPPED
    _add(tickets, buckets, np.array(pool.regions), game.starving, sums, keys)
    (ordered := keys.ravel()).sort()
    firsts = np.flatnonzero(np.diff(ordered, prepend=-1))
    return Tally(sums, ordered[firsts], np.diff(firsts, append=len(ordered)).astype(float))


@kernel
def _add(
    tickets: Array, buckets: Array, regions: Array, starving: float, sums: Array, keys: Array
) -> None:
    for row in range(len(tickets)):
        ticket, band = tickets[row], 0
        for edge in _EDGES:
            band += ticket.skill > edge
        hour = _HOUR + int(ticket.arrived / 3600)
        groups = (
            0,
            _SKILL + band,
            _PARTY + ticket.party_size,
            _REGION + regions[ticket.region],
            hour,
        )
        for split, group in enumerate(groups):
            keys[split, row] = group << _KEPT | buckets[row]
            sums[group, 0] += 1
            sums[group, 1 + ticket.outcome] += 1
            sums[group, 4] += ticket.wait > starving
            sums[group, 5] += ticket.wait
            if ticket.outcome == MATCHED:
                sums[group, 6] += ticket.spread
                sums[group, 7] += ticket.gap
                sums[group, 8] += ticket.latency


def rows_of(game: Game, tally: Tally) -> dict[str, Any]:
    """Return a tally as the columns of `matchmaker_metrics`.

    A group with no tickets has no row, except for the group `all`.
    """
    groups = np.union1d(0, np.flatnonzero(tally.sums[:, 0]))
    sums, (splits, parts) = (
        tally.sums[groups].T,
        zip(*(_named(game, int(g)) for g in groups), strict=True),
    )
    columns: dict[str, Any] = {
        "split": splits,
        "part": parts,
        **dict(zip(COUNTS, sums, strict=False)),
    }
    for name, totals in zip(MEANS, sums[len(COUNTS) :], strict=True):
        counts = columns["tickets" if name == "wait_mean" else "matched"]
        columns[name] = [t / n if n else None for t, n in zip(totals, counts, strict=True)]
    running, before = tally.counts.cumsum(), sums[0].cumsum() - sums[0]
    waits = ((tally.buckets & ((1 << _KEPT) - 1)) << _DROPPED).astype(np.int32).view(np.float32)
    for name, share in PERCENTILES.items():
        places = running.searchsorted(before + np.ceil(sums[0] * share / 100))
        columns[name] = waits[places].astype(float) if len(waits) else None
    return columns


def _named(game: Game, group: int) -> tuple[str, str]:
    if group >= _HOUR:
        return "hour", str(group - _HOUR)
    if group >= _REGION:
        return "region", game.regions[group - _REGION]
    if group >= _PARTY:
        return "party_size", str(group - _PARTY)
    return ("skill", BANDS[group - _SKILL]) if group else ("all", "all")
