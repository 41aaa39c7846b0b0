"""Plays a season round by round: players queue and play, and some rounds are measured."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from triptych.sdk import Array, Function
from triptych.sdk.draws import Key, branch, root
from triptych.sdk.kernels import kernel
from triptych.sdk.threads import cores, side_by_side

from ..ratings.catalogue import name_of, unfitted
from ..ratings.forecast_metrics import marks
from ..ratings.matches import Matches
from ..ratings.score import Score
from ..ratings.specified import MATCHES, NEW_PLAYER, PLAYER, SCORES, new_tallies
from . import metrics, user_functions
from . import players as draws
from .matches import Game, Lobbies, batches
from .players import NEVER, Habits, fractions, normal_skills
from .queues import Policy, call_up, join, parts_of

_FOLLOWED = 12
_WORTH_PACKING = 30_000
_BATCHES_A_CORE = 10
Columns = dict[str, Any]


class Crowd(NamedTuple):
    """A season's population, which is the same under every policy."""

    size: int
    records: Array | None
    """The players of a roster, if there is one. Skills that it does not give are NaN."""
    queued: Array
    is_uneven: bool
    newcomers: int
    leavers: float


class Rules(NamedTuple):
    """All that stays fixed through a season: its seed, crowd, policy, game and length."""

    seed: int
    crowd: Crowd
    policy: Policy
    game: Game
    rounds: int
    metrics_every: int
    keeps_history: bool = False
    scores: tuple[str | Function, ...] = ()
    """The scores to follow beyond the first three."""
    match: Function | None = None

    @property
    def everyone(self) -> int:
        """Return the number of players who ever take part, newcomers included."""
        return self.crowd.size + self.crowd.newcomers * (self.rounds - 1)


class Round(NamedTuple):
    """One round's line-up and each seat's result, kept for the tables of history."""

    number: int
    first_match: int
    lineup: Array
    seats: Array


@dataclass
class Season:
    """The state of a season in progress: its players, queue, tallies and pending rows."""

    number: int
    players: Array
    habits: Habits
    waiting: Array
    waited: Array
    """By player: the rounds spent in the queue so far."""
    waits: Array
    followers: dict[str, Score]
    calls: dict[str, Array]
    """For each follower, the pairs that it called right, and all the pairs."""
    notes: dict[Any, Any] = field(default_factory=dict)
    """The notes that a designer's own queue keeps from call to call."""
    tallies: Array = field(default_factory=new_tallies)
    """These, `calls` and `waits` cover the rounds since the last measurement."""
    round: int = 0
    matches: int = 0
    rows: list[tuple[str, Columns]] = field(default_factory=list)
    history: list[Round] = field(default_factory=list)
    """`rows` and `history` wait here until they are taken for the tables."""

    def ratings(self, score: str, players: Array) -> Array:
        """Return these players' current ratings under the named score."""
        if score in self.followers:
            return self.followers[score].ratings(players)
        values = self.players[score]
        if len(players) < max(_WORTH_PACKING, len(values) // 4):
            return np.asarray(values[players])
        # Records are wide, so packing the one field first saves most of the cache misses.
        packed, chosen = np.empty(len(values), values.dtype), np.empty(len(players), values.dtype)
        side_by_side(partial(np.copyto, packed[part], values[part]) for part in parts_of(packed))
        # In its usual mode, `take` copies `out` first. No index is out of range.
        side_by_side(
            partial(packed.take, players[part], out=chosen[part], mode="clip")
            for part in parts_of(chosen)
        )
        return chosen


def begin(rules: Rules, number: int) -> Season:
    """Return season `number` before its first round, with the players' skills and habits drawn."""
    crowd, everyone = rules.crowd, rules.everyone
    players = np.full(everyone, NEW_PLAYER, PLAYER)
    if crowd.records is not None:
        players[: crowd.size] = crowd.records
    band, activity = np.zeros(everyone, np.uint8), np.ones(0)
    joins, leaves = np.ones(everyone, np.int32), np.full(everyone, NEVER, np.int32)
    if rules.game.by_skill:
        drawn = normal_skills(fractions(_key(rules, number, draws.SKILL), 2 * everyone))
        players["skill"] = skill = np.where(np.isnan(players["skill"]), drawn, players["skill"])
        band[:] = np.searchsorted(np.quantile(skill, [1 / 3, 2 / 3]), skill)
    if crowd.is_uneven:
        activity = 0.1 + 0.9 * fractions(_key(rules, number, draws.ACTIVITY), everyone)
    if crowd.newcomers:
        joins[crowd.size :] = 2 + np.arange(everyone - crowd.size) // crowd.newcomers
    if crowd.leavers:
        chances = fractions(_key(rules, number, draws.STAY), everyone)
        stay = np.ceil(np.log(chances) / np.log1p(-min(crowd.leavers / 100, 1 - 1e-16)))
        leaves[:] = np.minimum(joins + stay, NEVER)
    waits = np.zeros((len(metrics.BANDS), min(rules.rounds, metrics.LONGEST_WAIT) + 1), np.int64)
    habits = Habits(activity, joins, leaves, band)
    followers = {name_of(score): unfitted(score, everyone) for score in rules.scores}
    calls, waited = {name: np.zeros(2) for name in followers}, np.zeros(everyone, np.int32)
    return Season(number, players, habits, crowd.queued, waited, waits, followers, calls)


def play_rounds(rules: Rules, season: Season, until: int, batch: int | None = None) -> None:
    """Play the season on to the end of round `until`, in batches of `batch` matches if given.

    While a round's batches are played, its waits are counted, and the next round's players queue.
    """
    queue = _queue_for(rules, season, season.round + 1)
    while season.round < until:
        earlier = season.waiting
        lobbies = _open_round(rules, season, queue)
        whole = len(lobbies.lineup) // rules.game.lobby + 1
        matches = batch or (whole if cores() == 1 else whole // (_BATCHES_A_CORE * cores()) + 1)
        seats, plays = batches(rules.game, lobbies, season.players, matches)
        beside = partial(_turn_over, rules, season, lobbies.lineup, earlier, until)
        actions: list[Callable[[], Any]] = [beside, *plays]
        queue, *tallies = side_by_side(actions)
        _close_round(rules, season, lobbies.lineup, seats, tallies)


def _turn_over(rules: Rules, season: Season, lineup: Array, earlier: Array, until: int) -> Array:
    """Count this round's waits, and return the next round's queue, if one is to be played.

    `earlier` are those who were left waiting by the round before.
    """
    if len(earlier) or rules.game.by_skill:
        metrics.count_waits(season.waits, lineup, season.waited, season.habits.band)
    else:
        season.waits[0, 0] += len(lineup)
    if len(earlier) or len(season.waiting):
        longer = season.waited[season.waiting] + 1
        season.waited[earlier] = 0
        season.waited[season.waiting] = longer
    return _queue_for(rules, season, season.round + 1) if season.round < until else lineup[:0]


def _queue_for(rules: Rules, season: Season, number: int) -> Array:
    keys = _round_keys(rules.seed, season.number, number)
    return join(season.waiting, season.habits, number, keys[0], keys[1])


def _open_round(rules: Rules, season: Season, queue: Array) -> Lobbies:
    season.round += 1
    policy = rules.policy
    if isinstance(policy.queue, Function):
        known = season.ratings(policy.score, queue), season.waited[queue]
        lineup, waiting = user_functions.call_up(policy, queue, *known, season.round, season.notes)
    else:
        lineup, waiting = call_up(policy, season.ratings, queue, season.waited)
    if len(waiting) or len(season.waiting):
        season.waiting = waiting.copy()
    lobbies = Lobbies(lineup, 0, _round_keys(rules.seed, season.number, season.round)[2:])
    if rules.game.balance_by == len(SCORES):
        lobbies = lobbies._replace(ratings=season.ratings(policy.score, lineup))
    if rules.match:
        lobbies = lobbies._replace(
            given=user_functions.results(rules.match, rules.game, lobbies, season.players)
        )
    return lobbies


def _close_round(
    rules: Rules, season: Season, lineup: Array, seats: Array, tallies: list[Array]
) -> None:
    if len(seats) and season.followers:
        _follow(rules, season, lineup, seats)
    if len(seats) and rules.keeps_history:
        season.history.append(Round(season.round, season.matches, lineup, seats))
    for each in tallies:
        season.tallies += each
        season.matches += int(each[MATCHES])
    if (rules.rounds - season.round) % rules.metrics_every == 0:
        _measure(rules, season)


def _follow(rules: Rules, season: Season, lineup: Array, seats: Array) -> None:
    """Show a round's matches to each score beyond the first three, and count its right calls.

    A round is a day, to the scores that count time.
    """
    match, count = np.arange(len(lineup)) // rules.game.lobby, len(lineup)
    order = np.lexsort((seats["team"], seats["rank"], match))
    by_seat = match, seats["team"][order], seats["rank"][order], lineup[order]
    unknown = np.zeros(count, bool), np.full(count, np.nan)
    matches = Matches.of(*by_seat, *unknown, np.full(match[-1] + 1, season.round))
    for name, follower in season.followers.items():
        called = marks(matches, follower.play(matches))
        season.calls[name] += called.right.sum(), called.pairs.sum()


def take_rows(season: Season) -> list[tuple[str, Columns]]:
    """Remove and return the season's pending rows, as pairs of a table's name and its columns.

    Progress comes in many small pieces, which are joined because they cost less that way.
    """
    rows, season.rows = season.rows, []
    pieces = [columns for table, columns in rows if table == "season_progress"]
    rows = [(table, columns) for table, columns in rows if table != "season_progress"]
    if pieces:
        joined = {name: np.array([piece[name] for piece in pieces]) for name in pieces[0]}
        each = len(pieces[0]["player"])
        flat = {k: v.ravel() if v.ndim == 2 else v.repeat(each) for k, v in joined.items()}
        rows.append(("season_progress", flat))
    return rows


def scores_of(rules: Rules, records: Array) -> Columns:
    """Return the records' spicy index and games as columns, and Elo, mu and sigma if rated."""
    columns = {"spicy_index": records["spicy"].copy(), "games": records["games"].copy()}
    if rules.game.is_rated:
        columns |= {name: records[name].copy() for name in ("elo", "mu")}
        columns["sigma"] = np.sqrt(records["variance"])
    return columns


def _measure(rules: Rules, season: Season) -> None:
    habits, by_skill = season.habits, rules.game.by_skill
    is_present = (habits.joins <= season.round) & (season.round < habits.leaves)
    # Those still waiting count too, or a queue that starves someone would look quick.
    metrics.count_waits(season.waits, season.waiting, season.waited, habits.band)
    row: Columns = {
        "players": int(np.count_nonzero(is_present)),
        "matches": int(season.tallies[MATCHES]),
        "waiting": len(season.waiting),
        **metrics.wait_percentiles(season.waits, by_skill),
        **{
            f"{score}_accuracy": value
            for score, value in metrics.accuracies(season.tallies).items()
        },
    }
    if by_skill:
        truth, *ranks = side_by_side(
            partial(_ranks, season.players[name], is_present) for name in ("skill", *SCORES)
        )
        row |= metrics.match_quality(season.tallies)
        for score, ranked in zip(SCORES, ranks, strict=True):
            row[f"{score}_correlation"] = metrics.rank_correlation(truth, ranked)
    for score, (right, pairs) in season.calls.items():
        judged = {"score": score, "accuracy": right / pairs if pairs else None}
        if by_skill:
            ranked = metrics.centred_ranks(season.ratings(score, np.flatnonzero(is_present)))
            judged["correlation"] = metrics.rank_correlation(truth, ranked)
        _note(season, "season_scores", judged)
        season.calls[score][:] = 0
    _note(season, "season_metrics", row)
    followed = season.players[: min(_FOLLOWED, rules.crowd.size)]
    _note(
        season,
        "season_progress",
        {"player": np.arange(len(followed)), **scores_of(rules, followed)},
    )
    season.waits[:], season.tallies[:] = 0, 0


def _ranks(values: Array, is_present: Array) -> Array:
    return metrics.centred_ranks(values[is_present])


def _note(season: Season, table: str, columns: Columns) -> None:
    season.rows.append((table, {"season": season.number, "round": season.round, **columns}))


def _key(rules: Rules, number: int, purpose: int) -> Key:
    return np.uint64(_season_key(rules.seed, number, purpose))


@kernel
def _season_key(seed: int, number: int, purpose: int) -> Key:
    return branch(branch(root(seed), number), purpose)


@kernel
def _round_keys(seed: int, number: int, now: int) -> Array:
    """Return round `now`'s random keys, one for each purpose from ARRIVAL to LUCK."""
    keys = np.empty(draws.LUCK + 1 - draws.ARRIVAL, np.uint64)
    for index in range(len(keys)):
        keys[index] = branch(_season_key(seed, number, draws.ARRIVAL + index), now)
    return keys
