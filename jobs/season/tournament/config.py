"""The tournament job's keys."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

from triptych.sdk import MAX_TASKS, Function, InputError, InputFile, excerpt, key

from ..competition.presets import Keys
from ..competition.rules import TIEBREAKS, Points
from ..formats.random_draws import MOST_ENTRANTS
from ..history.layout_keys import Hints
from .setting import Asked, setting_of

Format = Literal["knockout", "double_knockout", "round_robin", "swiss", "groups", "lobbies"]
_TABLES = ("round_robin", "groups", "swiss", None)
_FOR_ANY_FILE = ("encoding", "separator", "sheet")


def _only_for(*formats: str | None) -> dict[str, Any]:
    """Return the options of a key that only these formats use. None is a file's own format."""
    return _only_if(lambda cfg: not cfg.competition and cfg.format in formats)


def _only_if(matters: Callable[[Any], Any]) -> dict[str, Any]:
    return {"matters": lambda cfg: bool(matters(cfg)), "strict": True}


def _may_draw(cfg: Any) -> bool:
    is_decisive = cfg.format in ("knockout", "double_knockout", "lobbies")
    return not is_decisive or (cfg.format == "knockout" and cfg.legs not in (None, 1))


_FOR_A_SEASON = _only_if(
    lambda c: c.file and not c.competition and c.format in (None, "round_robin", "groups")
)


@dataclass
class _Own:
    format: Format | Function | None = key(
        None,
        "how it is played",
        usual="knockout; as job.file shows",
        **_only_if(lambda c: not c.competition),
    )
    competition: str | InputFile | None = key(
        None,
        "instead, its stages: a shipped competition, or FILE.yaml",
        is_file=lambda text: bool(re.search(r"[./\\]", text)),
        added=True,
    )
    entrants: InputFile | None = key(
        None, "a file of name,rating on Elo's scale, or a replay's run", table="replay_strengths"
    )
    teams: InputFile | None = key(
        None, "a file of who takes part, with any group and seed", usual="all", added=True
    )
    aliases: list[str] | None = key(
        None, "names that differ where they are rated, like USA:United States", added=True
    )
    players: int | None = key(
        None,
        "entrants: drawn, or the file's best",
        low=2,
        high=MOST_ENTRANTS,
        usual="16; all",
        **_only_if(lambda c: not (c.file or c.teams)),
    )
    spread: float = key(
        200.0,
        "the deviation of drawn ratings",
        low=0,
        high=2000,
        **_only_if(lambda c: not (c.file or c.teams or c.entrants)),
    )
    deviation: float = key(
        0.0, "of a true strength from its rating, if not given", low=0, high=2000
    )
    repeats: int = key(100_000, "times that it is played", low=1, high=10**9)
    seeding: Literal["rating", "random"] = key(
        "rating",
        "what orders the draw",
        **_only_if(
            lambda c: not (c.competition or c.file) and c.format not in ("round_robin", "lobbies")
        ),
    )
    best_of: int | None = key(
        None,
        "games in a knockout's tie",
        low=1,
        high=99,
        usual="1",
        **_only_for("knockout", "double_knockout", "groups", None),
    )
    legs: int | None = key(
        None,
        "meetings of each pair in a round robin, a group or a knockout's tie",
        low=1,
        high=20,
        usual="1; as job.file shows",
        **_only_for("knockout", "round_robin", "groups", None),
    )
    rounds: int | None = key(
        None,
        "of swiss or lobbies",
        low=1,
        high=1000,
        usual="as a knockout; 6",
        **_only_for("swiss", "lobbies"),
    )
    groups: int | None = key(
        None, "how many groups", low=1, high=MOST_ENTRANTS, usual="of four", **_only_for("groups")
    )
    advance: int = key(2, "who go on from each group", low=1, high=512, **_only_for("groups"))
    draws: float = key(
        0.0, "the chance that equals draw, where they may", low=0, high=0.99, **_only_if(_may_draw)
    )
    win: float = key(3, "points for a win", low=0.5, high=100, **_only_for(*_TABLES))
    draw: float = key(1, "points for a draw", low=0, high=100, **_only_for(*_TABLES))
    file: InputFile | None = key(None, "results so far, and any fixtures", many=True)
    since: str | None = key(None, "… the date on which its season began", usual="by its `season`")
    complete: bool | None = key(
        None,
        "… whether to make a league's missing fixtures",
        usual="guessed",
        added=True,
        **_FOR_A_SEASON,
    )
    overtime_win: float | None = key(
        None,
        "… points for a win in overtime",
        low=0,
        high=100,
        usual="job.win",
        added=True,
        **_FOR_A_SEASON,
    )
    overtime_loss: float | None = key(
        None,
        "… points for a loss in overtime",
        low=0,
        high=100,
        usual="0",
        added=True,
        **_FOR_A_SEASON,
    )
    tiebreaks: list[str] | None = key(
        None,
        f"… in order, of {', '.join(TIEBREAKS)}",
        usual="difference, scored; or wins",
        **_FOR_A_SEASON,
    )
    relegated: int | None = key(
        None, "places that go down", low=0, usual="0; as the competition says"
    )
    adjustments: list[str] | None = key(None, "points added or taken away, like Ash:-6")
    batch: int | None = key(None, "repeats in a task", low=1, usual="by the format", effort=True)


@dataclass
class Config(Hints, _Own):
    """The tournament job's keys. Its files are read on creation, so that a bad one fails early."""

    def __post_init__(self) -> None:
        if self.batch and self.repeats > self.batch * (MAX_TASKS - 2):
            raise InputError(f"job.batch would make over {MAX_TASKS:,} tasks. Raise it.")
        for hint in (*fields(Hints), *(own for own in fields(_Own) if own.name == "since")):
            is_set = getattr(self, hint.name) != hint.default
            if is_set and not self.file and hint.name not in _FOR_ANY_FILE:
                raise InputError(
                    f"job.{hint.name} is for a file of results. Add job.file, or drop it."
                )
        for name in ("win", "draw", "overtime_win", "overtime_loss"):
            if (getattr(self, name) or 0) % 0.5:
                raise InputError(f"job.{name} must be a whole number, or a half.")
        for name in self.tiebreaks or ():
            if name not in TIEBREAKS:
                raise InputError(
                    f"job.tiebreaks has {excerpt(name)}. Choose from {', '.join(TIEBREAKS)}."
                )
        if not (self.file or self.competition):
            self.format, self.legs, self.best_of = (
                self.format or "knockout",
                self.legs or 1,
                self.best_of or 1,
            )
        design = setting_of(self.asked(), self, 0).design
        teams = len(design.lineup.names)
        if self.relegated is None and design.competition.relegated:
            self.relegated = design.competition.relegated
        if (self.relegated or 0) >= teams:
            raise InputError(f"job.relegated={self.relegated}, of {teams} teams. Lower it.")

    def asked(self) -> Asked:
        """Return what these keys ask for, apart from how a file is read."""
        late = {"overtime_win": self.overtime_win, "overtime_loss": self.overtime_loss}
        is_season = self.file is not None
        points = Points.model_validate(
            {"win": self.win, "draw": self.draw} | (late if is_season else {})
        )
        shape = self.legs, self.best_of, self.rounds, self.groups, self.advance
        keys = Keys(
            self.format, self.seeding == "rating", *shape, points, self.tiebreaks, self.complete
        )
        added: dict[str, float] = {}
        for name, amount in self._pairs("adjustments", r"[-+]?\d{1,4}(?:\.[05])?", "Ash:-6"):
            added[name] = added.get(name, 0) + float(amount)
        aliases = dict(self._pairs("aliases", ".+", "USA:United States"))
        files = self.competition, self.entrants, self.teams, self.file, self.since
        return Asked(
            keys, *files, aliases, added, self.players, self.spread, self.deviation, self.draws
        )

    def _pairs(self, name: str, pattern: str, example: str) -> list[tuple[str, str]]:
        found = []
        for text in getattr(self, name) or ():
            if not (parts := re.fullmatch(rf"(.+?) ?: ?({pattern})", text)):
                raise InputError(f"job.{name} has {excerpt(text)}. Write it like {example}.")
            found.append((parts[1], parts[2]))
        return found
