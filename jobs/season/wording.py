"""The names, headings and meanings that the views of seasons, replays and matchmakers share."""

from triptych.sdk.views import Flag, Note, View, counted

PLAYER = Flag("player", "a player's record, by name or number", commands=("show",))
THREE = ("spicy", "elo", "mu")
SCORE_NAMES = {
    "spicy": "the spicy index",
    "elo": "Elo",
    "mu": "the Plackett-Luce rating",
    "elo_fitted": "fitted Elo",
    "glicko2": "Glicko-2",
    "elo_mmr": "Elo-MMR",
    "kalman": "the Kalman score",
    "blend": "the blend",
    "bookmakers": "the bookmakers",
}
SCORE_MEANINGS = {
    "spicy": "Fork Knight's points total, which grows with each match played",
    "elo": "the chess rating: a win takes points from the loser, and more for an upset",
    "mu": "a Plackett-Luce estimate of skill, as in OpenSkill, which is made for lobbies",
    "elo_fitted": "Elo with its step and the home advantage fitted to this history",
    "glicko2": "Glicko-2, which is Elo with an uncertainty that grows while a player is idle",
    "elo_mmr": "Elo-MMR, which is made for contests with many entrants",
    "kalman": "a Kalman filter, which also reads margins of victory and each side's home advantage",
    "blend": "the Kalman score, joined by other figures of earlier matches, such as shots and odds",
    "bookmakers": "the chances that the file's odds imply, judged only on matches that have odds",
}
_QUEUES = {
    "fifo": "is first come, first served",
    "priority": "serves the highest points total first",
    "rating": "sorts the waiting players by rating, and cuts that list into lobbies",
    "window": "matches close ratings, and accepts a wider gap as a player waits",
    "batch": "waits a moment, and then forms the best matches among all who are waiting",
}


def queues_explained(view: View) -> list[Note]:
    """Return a note on what each of the shipped queues that a run uses does."""
    used = dict.fromkeys(view.parameters(point).get("job.queue") for point in view.points)
    parts = [f"The queue {name} {_QUEUES[name]}." for name in used if name in _QUEUES]
    return [Note(" ".join(parts))] if parts else []


def listed(names: list[str], most: int | None = None) -> str:
    """Join names as "a, b and c". Those past the first `most` are only counted."""
    if most is not None and len(names) > most:
        names = [*names[:most], counted(len(names) - most, "other")]
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


_JUDGED = {
    "held_out_accuracy": "right in second half",
    "held_out_log_loss": "log loss",
    "rps": "forecast error",
}
HEADINGS = {
    "spicy": "spicy index",
    "spicy_index": "spicy index",
    "elo": "Elo",
    "mu": "Plackett-Luce",
    "sigma": "its uncertainty",
    **{f"{n}_correlation": f"{SCORE_NAMES[n]}: match with skill" for n in THREE},
    **{f"{n}_accuracy": f"{name}: right" for n, name in SCORE_NAMES.items()},
    "win_rate": "win rate",
    "first_or_tied": "first or tied",
    "at_least": "at least",
    "pair_accuracy": "right overall",
    **_JUDGED,
    **{f"{n}_{k}": f"{name}: {v}" for n, name in SCORE_NAMES.items() for k, v in _JUDGED.items()},
    "p_first": "first wins",
    "p_draw": "draw",
    "p_second": "second wins",
    "likeliest": "likeliest score",
    "skill_spread": "skill spread",
    "team_gap": "team gap",
    "party_size": "party size",
    "wait_median": "median wait",
    **{f"wait_p{n}": f"{n}% wait at most" for n in (90, 95, 99)},
    "wait_p90_low": "90% of weakest",
    "wait_p90_high": "90% of strongest",
    "gave_up": "% gave up",
    "starved": "% starved",
}
COLUMNS = {
    "spicy": "the points total of the specified rules",
    "spicy_index": "the points total of the specified rules",
    "elo": "the Elo rating",
    "mu": "the Plackett-Luce estimate of skill",
    "sigma": "the uncertainty of mu",
    "skill": "the hidden true skill",
    "score": "the way of rating players",
    "rating": "the player's rating under this score",
    "deviation": "the uncertainty of the rating",
    "at_least": "the rating less three deviations, which orders the leaderboard",
    "correlation": "rank correlation of a score with true skill; 1 is perfect",
    "accuracy": "the share of pairs of opponents whose order the score called right",
    "pair_accuracy": "the share of pairs of opponents whose order the score called right",
    "held_out_accuracy": "the same for the second half of the history, which fitting did not see",
    "held_out_log_loss": "the surprise at the second half's results; lower is better",
    "rps": "the ranked probability score of the second half's forecasts; lower is better",
    "p_first": "the chance that the first side wins",
    "p_draw": "the chance of a draw",
    "p_second": "the chance that the second side wins",
    "likeliest": "the likeliest score line",
    "skill_spread": "how much true skill varies within a lobby; lower is more even",
    "team_gap": "the gap in mean true skill between a match's teams",
    "predictability": "how often the truly stronger side finishes ahead",
    "wait_median": "half of the waits are shorter",
    **{f"wait_p{n}": f"{n}% of the waits are shorter" for n in (90, 95, 99)},
    "wait_p90_low": "the 90th percentile wait of the weakest players",
    "wait_p90_high": "the 90th percentile wait of the strongest players",
    "gave_up": "per cent of tickets that left unmatched",
    "starved": "per cent of tickets that waited longer than job.starving",
    "beaten by": "a policy that is no worse on any count, and better on one",
}
