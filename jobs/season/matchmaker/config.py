"""The matchmaker's keys."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from triptych.sdk import Function, InputFile, key

from ..ratings.catalogue import AnyScore
from .game import MOST_HOURS, Game, game_of
from .log import Log, read_log


def _reaches(cfg: "Config") -> bool:
    return cfg.queue in ("window", "batch")


@dataclass
class Config:
    """The keys of `job=matchmaker`, which are checked together when a config is made."""

    arrivals: float = key(1.0, "tickets a second, over a whole day", low=1e-6, high=10_000)
    hours: float | None = key(
        None, "how long it runs", low=0.001, high=MOST_HOURS, usual="24, or the log's"
    )
    quiet: float = key(
        100.0, "the quietest hour's arrivals, per cent of the peak's", low=0, high=100
    )
    peak: float = key(20.0, "the busiest hour", low=0, high=24)
    log: InputFile | None = key(None, "tickets to replay, in place of those keys", many=True)
    encoding: str | None = key(None, "the log's, such as shift_jis", usual="guessed")
    dates: Literal["dmy", "mdy"] | None = key(
        None, "how the log spells 01/02/2024", usual="guessed"
    )
    repeats: int = key(1, "independent repeats, which give the intervals", low=1, high=10_000)
    parties: list[float] | None = key(
        None, "shares of tickets of 1, 2, 3… players", low=0, usual="all solo"
    )
    patience: float | None = key(
        None, "mean seconds before a ticket gives up", low=0.001, usual="never"
    )
    again: float = key(
        0.0, "a party's chance to queue again after a match, per cent", low=0, high=99
    )
    regions: dict[str, float] | None = key(
        None, "shares of tickets, like {eu:60,na:40}", usual="one"
    )
    ahead: dict[str, float] | None = key(
        None, "the hours that a region's day is ahead by, like {na:-6}"
    )
    latency: dict[str, dict[str, float]] | None = key(
        None, "ms from region to server, like {eu:{eu:30,na:110}}", usual="regions never mix"
    )
    max_latency: float = key(60.0, "the ms that a new ticket puts up with abroad", low=0)
    relaxing: float = key(1.0, "what each second of waiting adds to that", low=0)
    queue: Literal["fifo", "priority", "window", "batch"] | Function = key(
        "fifo", "who plays with whom"
    )
    window: float = key(
        0.1,
        "a ticket's first reach, in deviations of the score",
        low=0,
        high=1000,
        matters=_reaches,
    )
    widening: float = key(
        0.01, "what each second of waiting adds to it", low=0, high=1000, matters=_reaches
    )
    period: float | None = key(
        None, "seconds between passes over the queue", low=0.01, high=10**5, usual="1; 20 for batch"
    )
    lobby: int = key(12, "players in a match", low=2, high=200)
    mode: Literal["solo", "duo", "squad", "teams"] = key(
        "solo", "teams of 1, 2, 3 or half the lobby"
    )
    min_lobby: int | None = key(
        None, "the fewest players in a short match", low=2, usual="no short matches"
    )
    short_after: float = key(
        60.0,
        "the wait, in seconds, that allows one",
        low=0,
        matters=lambda cfg: bool(cfg.min_lobby),
    )
    capacity: int | None = key(
        None, "matches at once, among regions that mix", low=1, usual="no limit"
    )
    duration: float = key(600.0, "seconds in a match", low=0.001, high=10**5)
    players: int | None = key(
        None,
        "who the tickets come from",
        low=1,
        high=5_000_000,
        usual="ten for each one in a match",
    )
    warmup: int = key(30, "games that each has played before the start", low=0, high=1000)
    score: AnyScore = key("mu", "what queues and teams go by")
    elo_k: float = key(32.0, "Elo's K", low=0, high=1000, matters=lambda cfg: cfg.score == "elo")
    luck: float = key(1.0, "the scale of the noise on a skill of deviation 1", low=0, high=1000)
    starving: float = key(300.0, "the wait, in seconds, that counts as starved", low=0)

    def __post_init__(self) -> None:
        self.game()

    def logged(self) -> Log | None:
        """Return the tickets read from `job.log`, or None if there is no log."""
        return _read(self.log, self.encoding, self.dates) if self.log else None

    def game(self) -> Game:
        """Return the game that these keys describe. Raises InputError if they conflict."""
        return game_of(self, self.logged())


@lru_cache(maxsize=2)
def _read(file: InputFile, encoding: str | None, dates: str | None) -> Log:
    return read_log(file.name, file.data, encoding, dates)
