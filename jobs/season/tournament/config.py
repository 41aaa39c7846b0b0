"""The tournament job's keys."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from triptych.sdk import MAX_TASKS, Function, InputError, InputFile, excerpt, key

from ..formats.block import Rules
from ..formats.random_draws import MOST_ENTRANTS
from ..history.layout_keys import Hints
from ..history.reading import History, history_of
from .entrants import Entrants, drawn_entrants, read_entrants
from .standing import Season, needs_goals, season_of

Format = Literal["knockout", "double_knockout", "round_robin", "swiss", "groups", "lobbies"]
_TIEBREAKS = ("difference", "scored", "wins", "head_to_head")
_USUAL_PLAYERS, _LOBBY_ROUNDS = 16, 6


def _among(*formats: str) -> Callable[[Any], bool]:
    return lambda cfg: not cfg.file and cfg.format in formats


@dataclass
class _Own:
    format: Format | Function = key("knockout", "how it is played", matters=lambda c: not c.file)
    entrants: InputFile | None = key(
        None, "a file of name,rating on Elo's scale, or a replay's run", table="replay_strengths"
    )
    players: int | None = key(
        None, "entrants: drawn, or the file's best", low=2, high=MOST_ENTRANTS, usual="16; all"
    )
    spread: float = key(200.0, "the deviation of drawn ratings", low=0, high=2000)
    deviation: float = key(
        0.0, "of a true strength from its rating, if not given", low=0, high=2000
    )
    repeats: int = key(100_000, "times that it is played", low=1, high=10**9)
    seeding: Literal["rating", "random"] = key("rating", "what orders the draw")
    best_of: int = key(
        1,
        "games in a knockout's tie",
        low=1,
        high=99,
        matters=_among("knockout", "double_knockout", "groups"),
    )
    legs: int = key(
        1,
        "meetings of each pair in a round robin or a group",
        low=1,
        high=20,
        matters=_among("round_robin", "groups"),
    )
    rounds: int | None = key(
        None,
        "of swiss or lobbies",
        low=1,
        high=1000,
        usual="as a knockout; 6",
        matters=_among("swiss", "lobbies"),
    )
    groups: int | None = key(
        None, "how many", low=1, high=MOST_ENTRANTS, usual="of four", matters=_among("groups")
    )
    advance: int = key(2, "who go on from each group", low=1, high=512, matters=_among("groups"))
    draws: float = key(0.0, "the chance that equals draw, where they may", low=0, high=0.99)
    win: int = key(3, "points for a win", low=1, high=100)
    draw: int = key(1, "points for a draw", low=0, high=100)
    file: InputFile | None = key(None, "instead, a league's results and fixtures", many=True)
    since: str | None = key(None, "… the date on which its season began", usual="by its `season`")
    tiebreaks: list[str] | None = key(
        None, f"… in order, of {', '.join(_TIEBREAKS)}", usual="difference, scored; or wins"
    )
    relegated: int | None = key(None, "… places that go down", low=0, usual="15% of the teams")
    adjustments: list[str] | None = key(None, "… points added or taken away, like Ash:-6")
    batch: int | None = key(None, "repeats in a task", low=1, usual="by the format", effort=True)


@dataclass
class Config(Hints, _Own):
    """The tournament job's keys, for a format and its entrants or for a league's season."""

    def __post_init__(self) -> None:
        if self.batch and self.repeats > self.batch * (MAX_TASKS - 2):
            raise InputError(f"job.batch would make over {MAX_TASKS:,} tasks. Raise it.")
        if self.file:
            self._check_season()
            return
        for name in ("since", "tiebreaks", "relegated", "adjustments", "sql"):
            if getattr(self, name) is not None:
                raise InputError(f"job.{name} is for a league's season. Add job.file, or drop it.")
        if not self.best_of % 2:
            raise InputError(f"job.best_of={self.best_of} could end level. Give an odd number.")
        players = len(self.field(0).names)
        rules, circle = self.rules(players), players - 1 + players % 2
        if self.format == "swiss" and rules.rounds > circle:
            raise InputError(f"job.rounds: {players} entrants can play {circle} without a rematch.")
        if self.format == "groups" and rules.groups * max(2, rules.advance) > players:
            raise InputError(
                f"{players} entrants do not fill {rules.groups} groups from which {rules.advance} "
                "go on. Lower job.groups or job.advance."
            )

    def field(self, seed: int) -> Entrants:
        """Return the entrants: the best in `job.entrants`, or else drawn with this seed."""
        if not self.entrants:
            own = drawn_entrants(self.players or _USUAL_PLAYERS, self.spread, seed)
        else:
            own = read_entrants(self.entrants, self.dialect())
            count, name = self.players or len(own.names), self.entrants.name
            if not 2 <= count <= min(MOST_ENTRANTS, len(own.names)):
                raise InputError(
                    f"{name} has {len(own.names):,} entrants. Set job.players to at most that, "
                    f"from 2 to {MOST_ENTRANTS:,}, to take the best."
                )
            own = own.first(count)
        return own._replace(deviations=np.nan_to_num(own.deviations, nan=self.deviation))

    def rules(self, players: int) -> Rules:
        """Return the rules for this many entrants, with the usual rounds and groups if unset."""
        usual_rounds = _LOBBY_ROUNDS if self.format == "lobbies" else (players - 1).bit_length()
        return Rules(
            np.float32((1 + self.draws) / (1 - self.draws)),
            *(self.win, self.draw, self.legs, self.best_of, self.rounds or usual_rounds),
            *(self.groups or max(1, players // 4), self.advance, self.seeding == "rating"),
        )

    def season(self) -> tuple[History, Season]:
        """Return the history in `job.file`, and the part of it that is the current season."""
        assert self.file
        history = history_of(self.file, self, True)
        return history, season_of(self.file.name, history, self.since)

    def points_added(self) -> dict[str, int]:
        """Return each team's total from `job.adjustments`, negative for points taken away."""
        added: dict[str, int] = {}
        for text in self.adjustments or ():
            if not (found := re.fullmatch(r"(.+?) ?: ?([-+]?[0-9]{1,4})", text)):
                raise InputError(f"job.adjustments has {excerpt(text)}. Write it like Ash:-6.")
            added[found[1]] = added.get(found[1], 0) + int(found[2])
        return added

    def _check_season(self) -> None:
        if self.draws:
            raise InputError("the chance of a draw is fitted to job.file. Drop job.draws.")
        if self.entrants or self.players:
            raise InputError("job.file gives the teams. Drop job.entrants and job.players.")
        history, season = self.season()
        is_unknown = np.isnan(history.totals)
        has_goals = (
            not is_unknown.all() and is_unknown[season.played].sum() <= season.played.sum() / 10
        )
        if self.tiebreaks is None:
            self.tiebreaks = ["difference", "scored"] if has_goals else ["wins"]
        for name in self.tiebreaks:
            if name not in _TIEBREAKS:
                raise InputError(
                    f"job.tiebreaks has {excerpt(name)}. Choose from {', '.join(_TIEBREAKS)}."
                )
        if needs_goals(self.tiebreaks) and not has_goals:
            raise InputError("job.tiebreaks goes by goals, and the file lacks scores. Use wins.")
        for name in self.points_added():
            if name not in season.names:
                raise InputError(
                    f"job.adjustments has {excerpt(name)}. Spell a team as the file does."
                )
        teams = len(season.names)
        self.relegated = max(1, round(0.15 * teams)) if self.relegated is None else self.relegated
        if self.relegated >= teams:
            raise InputError(f"job.relegated={self.relegated}, of {teams} teams. Lower it.")
