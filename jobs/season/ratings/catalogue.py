"""The scores that a config can name, beyond the first three."""

from typing import Literal

from triptych.sdk import Function

from .elo import Elo
from .glicko import Glicko2
from .kalman import Kalman
from .mmr import EloMMR
from .score import Score
from .user_score import Own

KINDS: dict[str, type[Score]] = {
    "elo_fitted": Elo,
    "glicko2": Glicko2,
    "elo_mmr": EloMMR,
    "kalman": Kalman,
}
AnyScore = Literal["spicy", "elo", "mu", "glicko2", "elo_mmr", "kalman"] | Function
Extra = Literal["glicko2", "elo_mmr", "kalman"] | Function


def name_of(score: str | Function) -> str:
    """Return the name of a score, whether it is built in or a user's function."""
    return score if isinstance(score, str) else score.name


def unfitted(score: str | Function, players: int) -> Score:
    """Return a fresh score for so many players: a user's own, or one with its usual parameters."""
    return (
        KINDS[score](players, KINDS[score].usual) if isinstance(score, str) else Own(players, score)
    )
