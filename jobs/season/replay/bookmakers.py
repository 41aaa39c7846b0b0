"""Judges the bookmakers' odds in a history, as a peer of the scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from triptych.sdk import Array

from ..history.reading import History
from ..ratings.forecast_metrics import Marks, margin_of
from ..ratings.outcomes import ranked_probability_scores
from .forecasts import calibration
from .tasks import Rated

NAME = "bookmakers"


def chances_in(history: History) -> Array | None:
    """Return the chances of a win, a draw and a loss that each match's first team was given."""
    details = history.details
    if not details or details.chances is None or np.isnan(details.chances[history.rows]).all():
        return None
    chances, is_second = details.chances[history.rows], details.lead[history.rows] < 0
    return np.where(is_second[:, None], chances[:, ::-1], chances)


def figures_in(history: History) -> dict[str, Array]:
    """Return each figure by match, the first team's less the second's, and the odds as one more.

    A history whose sides are not all single players has none.
    """
    details, both = history.details, (history.matches, history.fixtures.matches)
    if not details or any(len(own.player) != 2 * own.total for own in both):
        return {}
    signs = np.where(details.lead[history.rows] < 0, 1, -1)
    found = {
        name: signs * np.diff(own[history.rows])[:, 0] for name, own in details.figures.items()
    }
    if (chances := chances_in(history)) is not None:
        found["odds"] = np.log(chances[:, 0] / chances[:, 2])
    return found


def gaps_to(chances: Array, history: History, rated: Rated) -> dict[str, Any]:
    """Return how far a score's held-out error is above the bookmakers', where they gave odds."""
    if rated.errors is None:
        return {}
    gaps = rated.errors - _errors(chances, history)[history.matches.total // 2 :]
    gaps = gaps[~np.isnan(gaps)]
    return {
        "priced_matches": len(gaps),
        "rps_gap": gaps.mean() if len(gaps) else None,
        "rps_gap_margin": margin_of(gaps, np.ones(len(gaps))),
    }


def tables_of(
    chances: Array, history: History, counts: dict[str, Any]
) -> Iterator[tuple[str, Any]]:
    """Yield the bookmakers' rows, by table. They cover only the matches that have odds."""
    matches, is_priced = history.matches, ~np.isnan(chances[:, 0])
    drew, is_held_out = matches.place[1::2] == 0, np.arange(matches.total) >= matches.total // 2
    is_duel, winning = is_priced & ~drew, chances[:, 0] / (chances[:, 0] + chances[:, 2])
    right = np.where(is_duel, (1 + np.sign(winning - 0.5)) / 2, 0)
    whole = Marks(is_duel.astype(int), right, -np.log(winning), is_duel)
    held, is_judged = Marks(*(column[is_held_out] for column in whole)), is_priced & is_held_out
    row = {
        "score": NAME,
        "pair_accuracy": whole.accuracy,
        "pairs": whole.pairs.sum(),
        "held_out_accuracy": held.accuracy,
        "held_out_log_loss": held.log_loss,
        "held_out_pairs": held.pairs.sum(),
        "held_out_duels": held.pairs.sum(),
        "rps": _errors(chances, history)[is_judged].mean() if is_judged.any() else None,
        "priced_matches": is_judged.sum(),
    }
    yield "replay_scores", counts | row
    for row in calibration(NAME, chances[is_judged], drew[is_judged]):
        yield "replay_calibration", row
    team = np.repeat(np.arange(2 * matches.total), np.diff(matches.seats))
    seats = np.flatnonzero(is_priced[team // 2])
    match, is_second = team[seats] // 2, team[seats] % 2 == 1
    own = np.where(is_second[:, None], chances[match, ::-1], chances[match])
    yield (
        "replay_predictions",
        {
            "score": NAME,
            "match": match,
            "player": history.names.take(matches.player[seats]),
            "rank": matches.place[team[seats]] + 1,
            "rating": pa.nulls(len(seats), pa.float64()),
            "win_probability": own[:, 0] / (own[:, 0] + own[:, 2]),
            "held_out": is_held_out[match],
            **dict(zip(("p_win", "p_draw", "p_loss"), own.T, strict=True)),
        },
    )


def _errors(chances: Array, history: History) -> Array:
    return ranked_probability_scores(chances, history.matches.place[1::2] == 0)
