"""Chooses a score's parameters, for the least log loss on the matches that it is given.

The loss is a sum of squares of deviance residuals, so a Gauss-Newton method needs few passes.
A weak pull towards the usual values keeps a short history from fitting its own noise.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from triptych.sdk import Array
from triptych.sdk.threads import side_by_side

from .catalogue import KINDS
from .matches import Forecasts, Matches
from .score import Score

MOST_SEATS = 200_000
"""A fit takes only the start of a history that has more seats than this."""
_FEWEST_MATCHES, _RIVALS, _PULL, _REACH, _MOST_STEPS = 8, 2, 1.0, 6.0, 12
_GAIN = 2e-4
"""A step that takes less than this share off the loss is the last."""


def training(matches: Matches) -> Matches:
    """Return the matches to fit on: the first half, cut short at about MOST_SEATS seats."""
    short = int(np.searchsorted(matches.seats[matches.teams], MOST_SEATS))
    return matches.between(0, min(matches.total // 2, max(short, _FEWEST_MATCHES)))


def has_winners_first(matches: Matches) -> bool:
    """Return whether the side with the edge nearly always wins, or nearly always loses.

    Then the order of the sides tells the result, and is no advantage.
    """
    winners = matches.teams[:-1][matches.place[matches.teams[:-1] + 1] > 0]
    won, lost = matches.edge[winners].sum(), matches.edge[winners + 1].sum()
    return bool(won + lost >= 8 and min(won, lost) <= 0.01 * (won + lost))


def fitted(name: str, players: int, first: Matches) -> tuple[Score, Any]:
    """Fit the named score to the matches `first`, and return a fresh score and its parameters.

    The score has room for `players` players, and has seen no match yet.
    """
    kind = KINDS[name]
    # A fit plays its matches a hundred times, so it keeps no room for those who come later.
    present, numbers = np.unique(first.player, return_inverse=True)
    first = first._replace(player=numbers.astype(np.int32))
    parameters = _fit(kind, len(present), first)
    return kind(players, parameters), parameters


def _fit(kind: type[Score], players: int, matches: Matches) -> Any:
    free = [name for name in kind.usual._fields if name not in kind.fixed]
    steps = np.array([kind.steps.get(name, 0.0) for name in free])
    usual = np.array([getattr(kind.usual, name) for name in free])
    winner, loser = _decided_pairs(matches)

    def parameters(x: Array) -> Any:
        values = np.where(steps, usual + steps * x, usual * np.exp(x))
        return kind.usual._replace(**dict(zip(free, values.tolist(), strict=True)))

    def log_odds(x: Array) -> Array:
        return kind(players, parameters(x)).play(matches).log_odds(winner, loser)

    best = parameters(_least_loss(log_odds, len(free)))
    # Three digits are all that a fit can tell, and the rest would differ between machines.
    return best._replace(**{name: float(f"{getattr(best, name):.3g}") for name in free})


def scale_of(matches: Matches, forecasts: Forecasts) -> float:
    """Fit and return the lead that multiplies the odds by e, for a score that gives no chances."""
    winner, loser = _decided_pairs(matches)
    leads = forecasts.strength[winner] - forecasts.strength[loser]
    usual = float(np.sqrt(np.square(leads).mean())) if leads.any() else 1.0
    (x,) = _least_loss(lambda x: leads / (usual * np.exp(x[0])), 1)
    return float(f"{usual * np.exp(x):.3g}")


def _least_loss(log_odds: Callable[[Array], Array], count: int) -> Array:
    from scipy.optimize import least_squares

    @lru_cache(maxsize=1)
    def residuals_at(point: bytes) -> Array:
        losses = np.logaddexp(0, -np.nan_to_num(log_odds(x := np.frombuffer(point)), nan=-50))
        return np.concatenate([np.sqrt(2 * losses), _PULL * x])

    def residuals(x: Array) -> Array:
        return residuals_at(x.tobytes())

    idle: set[int] = set()  # such as an advantage, where there are no sides

    def slopes(x: Array) -> Array:
        here = residuals(x)

        def slope(number: int, step: Array) -> Array:
            is_idle = number in idle
            moved = np.r_[here[:-count], _PULL * (x + step)] if is_idle else residuals(x + step)
            return np.asarray((moved - here) / 1e-3)

        columns = side_by_side(partial(slope, *own) for own in enumerate(1e-3 * np.eye(count)))
        idle.update(n for n, own in enumerate(columns) if x.any() and not own[:-count].any())
        return np.column_stack(columns)

    found = least_squares(
        residuals, np.zeros(count), slopes, (-_REACH, _REACH), ftol=_GAIN, max_nfev=_MOST_STEPS
    )
    return np.asarray(found.x.round(6))


def _decided_pairs(matches: Matches) -> tuple[Array, Array]:
    """Return the winners and the losers of pairs of teams that did not tie.

    A pair is a match's two sides or, in a lobby, each team with a few drawn at random.
    """
    sizes = np.diff(matches.teams)
    first, count = np.repeat(matches.teams[:-1], sizes), np.repeat(sizes, sizes)
    teams = np.flatnonzero(count > 2).repeat(_RIVALS)
    offsets = np.random.default_rng(0).integers(1, count[teams])
    others = first[teams] + (teams - first[teams] + offsets) % count[teams]
    duels = matches.teams[:-1][sizes == 2]
    ahead, behind = (
        np.r_[duels, np.minimum(teams, others)],
        np.r_[duels + 1, np.maximum(teams, others)],
    )
    is_decided = matches.place[ahead] < matches.place[behind]
    return ahead[is_decided], behind[is_decided]
