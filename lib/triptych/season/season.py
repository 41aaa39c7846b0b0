"""A season, round by round: queue up, play, and now and then measure."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.draws import Key, branch, root
from . import metrics
from . import players as draws
from .matches import Game, Lobbies, Played, play
from .players import NEVER, NEW_PLAYER, PLAYER, Habits, fractions, normal_skills
from .queues import Policy, call_up, join
from .scores import MATCHES, SCORES, new_tallies

_FOLLOWED = 12
Columns = dict[str, Any]


class Crowd(NamedTuple):
    """Who is there, whatever the policy."""

    size: int
    records: Array | None
    """From a roster; skills that it does not give are NaN."""
    queued: Array
    is_uneven: bool
    newcomers: int
    leavers: float


class Rules(NamedTuple):
    seed: int
    crowd: Crowd
    policy: Policy
    game: Game
    rounds: int
    metrics_every: int

    @property
    def everyone(self) -> int:
        return self.crowd.size + self.crowd.newcomers * (self.rounds - 1)


@dataclass
class Season:
    number: int
    players: Array
    habits: Habits
    waiting: Array
    waited: Array
    """By player: the rounds spent in the queue so far."""
    waits: Array
    tallies: Array = field(default_factory=new_tallies)
    """These and `waits` cover the rounds since the last measurement."""
    round: int = 0
    matches: int = 0
    rows: list[tuple[str, Columns]] = field(default_factory=list)
    """For the tables, until someone takes them."""


def begin(rules: Rules, number: int) -> Season:
    crowd, everyone = rules.crowd, rules.everyone
    players = np.full(everyone, NEW_PLAYER, PLAYER)
    if crowd.records is not None:
        players[: crowd.size] = crowd.records
    band, activity = np.zeros(everyone, np.uint8), np.ones(everyone)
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
    return Season(number, players, habits, crowd.queued, np.zeros(everyone, np.int32), waits)


def play_rounds(rules: Rules, season: Season | int, until: int) -> Season:
    """Carry a season on, or begin the one of this number."""
    season = begin(rules, season) if isinstance(season, int) else season
    while season.round < min(until, rules.rounds):
        lobbies = open_round(rules, season)
        close_round(
            rules, season, lobbies, [play(rules.game, lobbies, season.players, lobbies.lineup)]
        )
    return season


def open_round(rules: Rules, season: Season) -> Lobbies:
    season.round += 1
    purposes = (draws.ARRIVAL, draws.QUEUE, draws.TEAMS, draws.RESULT, draws.LUCK)
    keys = np.array([_key(rules, season.number, own, season.round) for own in purposes])
    queue = join(season.waiting, season.habits, season.round, keys[0], keys[1])
    lineup, waiting = call_up(rules.policy, season.players, queue, season.waited)
    metrics.count_waits(season.waits, lineup, season.waited, season.habits.band)
    longer = season.waited[waiting] + 1
    season.waited[season.waiting] = 0
    season.waited[waiting], season.waiting = longer, waiting.copy()
    return Lobbies(lineup, 0, keys[2:])


def close_round(rules: Rules, season: Season, lobbies: Lobbies, batches: list[Played]) -> None:
    if rules.game.has_history and len(lobbies.lineup):
        seats = np.concatenate([played.seats for played in batches])
        match, seat = np.divmod(np.arange(len(seats)), rules.game.lobby)
        columns = {name: seats[name].copy() for name in ("team", "rank", "gain")}
        who = {
            "match": season.matches + match,
            "player": lobbies.lineup,
            "seat": seat.astype(np.int16),
        }
        _note(season, "season_matches", who | columns)
    for played in batches:
        season.tallies += played.tallies
        season.matches += int(played.tallies[MATCHES])
    if season.round % rules.metrics_every == 0 or season.round == rules.rounds:
        _measure(rules, season)


def scores_of(rules: Rules, records: Array) -> Columns:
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
        truth = metrics.centred_ranks(season.players["skill"][is_present])
        row |= metrics.match_quality(season.tallies)
        for score in SCORES:
            row[f"{score}_correlation"] = metrics.rank_correlation(
                truth, season.players[score][is_present]
            )
    _note(season, "season_metrics", row)
    followed = season.players[: min(_FOLLOWED, rules.crowd.size)]
    _note(
        season,
        "season_progress",
        {"player": np.arange(len(followed)), **scores_of(rules, followed)},
    )
    season.waits[:], season.tallies[:] = 0, 0


def _note(season: Season, table: str, columns: Columns) -> None:
    season.rows.append((table, {"season": season.number, "round": season.round, **columns}))


def _key(rules: Rules, *path: int) -> Key:
    key = root(rules.seed)
    for counter in path:
        key = branch(np.uint64(key), counter)
    return np.uint64(key)
