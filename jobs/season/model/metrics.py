"""Measures how well a season's queue and scores are doing."""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from ..ratings.specified import MATCHES, PAIRS, SCORES, SKILL_RIGHT, SPICY_RIGHT, SPREAD

BANDS = ("low", "mid", "high")
PERCENTILES = {"median": 50, "p90": 90, "p99": 99}
METRICS = (
    *(f"{score}_{measure}" for measure in ("correlation", "accuracy") for score in SCORES),
    "skill_spread",
    "predictability",
    *(f"wait_{name}{band}" for band in ("", *(f"_{b}" for b in BANDS)) for name in PERCENTILES),
)
LONGEST_WAIT = 65_535

Metrics = dict[str, float | None]


def accuracies(tallies: Array) -> Metrics:
    """Return the share of pairs of opponents whose order each score called before the match."""
    pairs = 2 * int(tallies[PAIRS])
    right = tallies[SPICY_RIGHT:SKILL_RIGHT].tolist()
    return {score: n / pairs if pairs else None for score, n in zip(SCORES, right, strict=True)}


def match_quality(tallies: Array) -> Metrics:
    """Return the mean spread of skill in a lobby, and how often the stronger of two teams won."""
    matches, pairs = int(tallies[MATCHES]), int(tallies[PAIRS])
    return {
        "skill_spread": int(tallies[SPREAD]) / 1e6 / matches if matches else None,
        "predictability": int(tallies[SKILL_RIGHT]) / 2 / pairs if pairs else None,
    }


def wait_percentiles(waits: Array, by_band: bool) -> Metrics:
    """Return the percentiles of the wait in rounds, for everyone and, if asked, for each band.

    `waits[band, rounds]` counts the players who waited that long. An empty group gives None.
    """
    groups = {"": waits.sum(axis=0), **{f"_{b}": waits[i] for i, b in enumerate(BANDS) if by_band}}
    found: Metrics = {}
    for suffix, counts in groups.items():
        running = 100 * counts.cumsum()
        for name, share in PERCENTILES.items():
            at = float(running.searchsorted(share * (running[-1] // 100)))
            found[f"wait_{name}{suffix}"] = at if running[-1] else None
    return found


@kernel
def count_waits(waits: Array, players: Array, waited: Array, band: Array) -> None:
    """Add these players to the histogram `waits`, whose last column takes any longer wait."""
    for player in players:
        waits[band[player], min(waited[player], waits.shape[1] - 1)] += 1


def rank_correlation(ranks: Array, own: Array) -> float | None:
    """Return Spearman's coefficient of two sets of `centred_ranks`; None if one is all ties."""
    scale = np.sqrt(np.square(own).sum() * np.square(ranks).sum())
    return float((own * ranks).sum() / scale) if scale else None


def centred_ranks(values: Array) -> Array:
    """Return the values' ranks less their mean. Equal values share the mean of their ranks."""
    values = values.astype(np.float64)
    return _ranks_in_order(values, values.argsort())


@kernel
def _ranks_in_order(values: Array, order: Array) -> Array:
    ranks, first = np.empty(len(values)), 0
    while first < len(values):
        end = first + 1
        while end < len(values) and values[order[end]] == values[order[first]]:
            end += 1
        for index in range(first, end):
            ranks[order[index]] = (first + end - len(values)) / 2
        first = end
    return ranks
