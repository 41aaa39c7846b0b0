"""The rules of a competition, as its YAML file gives them."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from triptych.sdk import InputError, InputFile, excerpt

from ..formats.random_draws import MOST_ENTRANTS

SHIPPED = Path(__file__).with_name("shipped")
Tiebreak = Literal["difference", "scored", "wins", "away_scored", "head_to_head", "mini_league"]
TIEBREAKS: tuple[str, ...] = get_args(Tiebreak)
_LARGEST_FILE = 100_000

_Half = Annotated[float, Field(ge=0, le=100, multiple_of=0.5)]
_Count = Annotated[int, Field(ge=1, le=MOST_ENTRANTS)]
_Games = Annotated[int, Field(ge=1, le=99)]
_AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class _Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", populate_by_name=True)


class Points(_Rules):
    """What each result gives in a table. Overtime changes nothing unless its points are set."""

    win: _Half = 3
    draw: _Half = 1
    loss: _Half = 0
    overtime_win: _Half | None = None
    overtime_loss: _Half | None = None

    @property
    def go_by_overtime(self) -> bool:
        """Return whether a result after overtime gives other points than in normal time."""
        return self.overtime_win not in (None, self.win) or self.overtime_loss not in (
            None,
            self.loss,
        )


class Bonus(_Rules):
    """Further points, for a side that meets all of the conditions that are set."""

    points: _Half = 1
    won_by: _Count | None = None
    """At least."""
    lost_by: _Count | None = None
    """At most."""
    scored: _Count | None = None
    """At least."""
    figure: str | None = None
    """What `scored` counts, such as tries, if it is not the score."""


class Best(_Rules):
    """So many of those in one place of their groups, like the eight best thirds."""

    place: _Count
    count: _Count


class _Stage(_Rules):
    name: str = ""
    takes: Annotated[list[str], _AS_LIST] = Field([], alias="from")
    seeding: Literal["order", "random"] = "order"


class TableRules(_Stage):
    """A league, or groups."""

    kind: Literal["league", "groups"]
    groups: _Count | None = None
    legs: _Games = 1
    pots: _Count | None = None
    complete: bool = True
    neutral: bool = False
    carry: bool = False
    points: Points = Points()
    bonuses: list[Bonus] = []
    tiebreaks: list[Tiebreak] | None = None
    best: Best | None = None


class BracketRules(_Stage):
    """A knockout. Where a list gives a value for each round, the final's is last."""

    kind: Literal["bracket"]
    draw: Annotated[list[str], _AS_LIST] = []
    allocation: str = ""
    pairing: Literal["fixed", "reseeded", "random"] = "fixed"
    rounds: Annotated[int, Field(ge=0, le=10)] | None = None
    names: list[str] = []
    legs: Annotated[list[_Games], _AS_LIST] = [1]
    best_of: Annotated[list[_Games], _AS_LIST] = [1]
    courts: Annotated[
        list[Annotated[str, Field(pattern=r"^(\d\d?(-\d\d?)*|neutral)$")]], _AS_LIST
    ] = []


class FormatRules(_Stage):
    """A Swiss tournament, a double knockout, or rounds of lobbies."""

    kind: Literal["swiss", "double_knockout", "lobbies"]
    rounds: Annotated[int, Field(ge=1, le=1000)] | None = None
    best_of: _Games = 1
    points: Points = Points()


StageRules = TableRules | BracketRules | FormatRules


class Competition(_Rules):
    """A list of stages, with the figures that are usual in its sport."""

    stages: Annotated[
        list[Annotated[StageRules, Field(discriminator="kind")]], Field(min_length=1, max_length=32)
    ]
    entrants: _Count | None = None
    prizes: dict[str, _Count] = {}
    """By name: how many of the first places win it."""
    relegated: Annotated[int, Field(ge=0)] = 0
    draws: Annotated[float, Field(ge=0, le=0.99)] = 0
    home: Annotated[float, Field(ge=0, le=1000)] = 0
    goals: Annotated[float, Field(ge=0.1, le=1000)] = 2.7
    overtime: Annotated[float, Field(ge=0, le=1)] | None = None


def shipped_names() -> list[str]:
    """Return the names of the competitions that come with Triptych."""
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def competition_in(source: str | InputFile) -> Competition:
    """Return a shipped competition, or the one in a user's file, or raise `InputError`."""
    if isinstance(source, InputFile):
        if len(source.data) > _LARGEST_FILE:
            raise InputError(
                f"{source.name} is too long for a competition's rules. Check its name."
            )
        return _parsed(source.name, source.text())
    if source not in shipped_names():
        raise InputError(
            f"job.competition={excerpt(source)} is unknown. Name your own FILE.yaml, or one of "
            f"{', '.join(shipped_names())}."
        )
    return _parsed(source, (SHIPPED / f"{source}.yaml").read_text())


@lru_cache(maxsize=8)
def _parsed(file: str, text: str) -> Competition:
    try:
        # Every value stays text until its type is known, so `1E` and `no` are never misread.
        return Competition.model_validate(yaml.load(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        line = error.problem_mark.line + 1 if hasattr(error, "problem_mark") else 1
        raise InputError(
            f"{file}, line {line}: it is not YAML. Check its brackets and indents."
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        name = next((str(part) for part in reversed(first["loc"]) if isinstance(part, str)), "")
        problem = {
            "extra_forbidden": f"{excerpt(name)} is no key here",
            "missing": f"{name} is missing",
            "union_tag_not_found": "a stage needs a kind, such as league, groups, swiss or bracket",
            "model_type": "write keys and values here, like `stages:`",
        }.get(first["type"], f"{name}: {first['msg'][:200]}")
        line = _line_of(yaml.compose(text, yaml.BaseLoader), first["loc"])
        raise InputError(f"{file}, line {line}: {problem}. See docs/competitions.md.") from None


def _line_of(node: Any, path: tuple[int | str, ...]) -> int:
    """Return the line of the deepest part of a path that a YAML document has."""
    for part in path:
        if isinstance(node, yaml.MappingNode):
            node = next((value for key, value in node.value if key.value == part), node)
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
    return int(node.start_mark.line) + 1 if node else 1
