"""The season job's keys."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from triptych.sdk import Function, InputError, InputFile, key

from .model.matches import Game, team_size
from .model.players import MAX_PLAYERS
from .model.queues import Policy
from .model.season import Crowd, Rules
from .ratings.catalogue import AnyScore, Extra, name_of
from .ratings.specified import SCORES
from .roster import Roster, read_roster

_MAX_METRIC_ROWS = 100_000


def _has_window(cfg: "SeasonConfig") -> bool:
    return cfg.queue == "window"


@dataclass
class SeasonConfig:
    """The season job's keys, which are checked and given their usual values on creation."""

    players: int | None = key(
        None, "generated players, if there is no roster", low=1, high=MAX_PLAYERS, usual="1200"
    )
    roster: InputFile | None = key(None, "players from a file: CSV, Parquet or the course format")
    encoding: str | None = key(None, "the roster's, such as shift_jis", usual="guessed", added=True)
    rounds: int = key(100, "rounds in a season", low=1, high=10**7)
    seasons: int = key(1, "independent repeats", low=1, high=10**6)
    queue: Literal["fifo", "priority", "rating", "window"] | Function = key(
        "fifo", "who plays with whom"
    )
    score: AnyScore = key("mu", "what rating, window and balanced go by")
    scores: list[Extra] | None = key(None, "further scores to follow and judge", added=True)
    elo_k: float = key(32.0, "Elo's K", low=0, high=1000, added=True)
    window: float = key(
        0.05,
        "the window's first reach, in deviations of the score",
        low=0,
        high=1000,
        matters=_has_window,
    )
    widening: float = key(
        0.05, "what each round of waiting adds to it", low=0, high=1000, matters=_has_window
    )
    mode: Literal["solo", "duo", "squad", "teams"] = key(
        "solo", "teams of 1, 2, 3 or half the lobby"
    )
    teams: Literal["random", "balanced"] = key("random", "how a lobby is split into teams")
    lobby: int = key(12, "players in a match", low=2, high=1000)
    capacity: int | None = key(None, "matches a round", low=1, high=10**9, usual="no limit")
    outcome: Literal["uniform", "skill"] = key("uniform", "what decides a match")
    match: Function | None = key(None, "your own FILE.py:FUNCTION to decide it", added=True)
    luck: float = key(
        1.0,
        "the scale of the noise on a skill of deviation 1",
        low=0,
        high=1000,
        matters=lambda cfg: cfg.outcome == "skill",
    )
    activity: Literal["equal", "uneven"] = key(
        "equal", "uneven players queue in 10 to 100% of rounds"
    )
    newcomers: int = key(0, "players who join each round after the first", low=0, high=MAX_PLAYERS)
    leavers: float = key(
        0.0, "each player's chance to leave after a round, per cent", low=0, high=100
    )
    ratings: bool | None = key(None, "track Elo and Plackett-Luce", usual="when anything uses them")
    history: bool = key(False, "store every match")
    metrics_every: int | None = key(None, "rounds between metrics", low=1, usual="rounds / 25")
    batch: int | None = key(
        None,
        "matches in a batch of a round",
        low=1,
        usual="a share for each idle core",
        effort=True,
    )

    def __post_init__(self) -> None:
        roster = self.listed()
        self.players = len(roster.names) if roster else self.players or 1200
        self.metrics_every = self.metrics_every or max(1, self.rounds // 25)
        self.outcome = "skill" if self.match else self.outcome
        sorts = self.queue not in ("fifo", "priority") or self.teams == "balanced"
        needed = self.outcome == "skill" or (sorts and self.score != "spicy")
        if needed and self.ratings is False:
            raise InputError("job.ratings=false, but skill or the queue needs ratings. Drop it.")
        if self.ratings is None:
            self.ratings = needed or bool(roster and roster.is_rated)
        if (everyone := self.rules(0).everyone) > MAX_PLAYERS:
            raise InputError(
                f"job.newcomers brings the players to {everyone:,}, "
                f"and the limit is {MAX_PLAYERS:,}. Lower it."
            )
        if self.rounds // self.metrics_every > _MAX_METRIC_ROWS:
            raise InputError(
                f"job.metrics_every gives over {_MAX_METRIC_ROWS:,} rows a season. Raise it."
            )

    @property
    def team_size(self) -> int:
        """Return the number of players in a team, which the mode and the lobby set."""
        return team_size(self.mode, self.lobby)

    @property
    def has_extras(self) -> bool:
        """Return whether further scores or a user's functions are used, which is slower."""
        return bool(self.scores or self.match or self.score not in SCORES) or isinstance(
            self.queue, Function
        )

    def listed(self) -> Roster | None:
        """Return the roster from `job.roster`, or None if the players are generated."""
        return _read(self.roster, self.encoding) if self.roster else None

    def rules(self, seed: int) -> Rules:
        """Return the rules that the model plays by, for these keys and this seed."""
        roster = self.listed()
        records, queued = (
            (roster.records, roster.queued) if roster else (None, np.zeros(0, np.uint32))
        )
        crowd = Crowd(
            self.players or 0,
            records,
            queued,
            self.activity == "uneven",
            self.newcomers,
            self.leavers,
        )
        shape = (self.lobby, self.team_size)
        score, every = name_of(self.score), self.metrics_every or 1
        policy = Policy(self.queue, score, *shape, self.capacity, self.window, self.widening)
        named = {name_of(each): each for each in (self.score, *(self.scores or ()))}
        added = tuple(each for each in named.values() if each not in SCORES)
        balance_by = (*SCORES, score).index(score) if self.teams == "balanced" else -1
        kept = bool(self.ratings), self.history or bool(added)
        game = Game(*shape, balance_by, self.outcome == "skill", self.luck, *kept, self.elo_k)
        return Rules(seed, crowd, policy, game, self.rounds, every, self.history, added, self.match)


@lru_cache(maxsize=4)
def _read(file: InputFile, encoding: str | None) -> Roster:
    return read_roster(file.name, file.data, encoding)
