"""The competitions that `job.format` stands for."""

from typing import NamedTuple

from triptych.sdk import Function, InputError

from .rules import BracketRules, Competition, FormatRules, Points, StageRules, TableRules


class Keys(NamedTuple):
    """The keys that shape a competition which has no file of rules. None means unset."""

    format: str | Function | None
    is_seeded: bool
    legs: int | None
    best_of: int | None
    rounds: int | None
    groups: int | None
    advance: int
    points: Points
    tiebreaks: list[str] | None
    complete: bool | None


def preset(keys: Keys, players: int, given_groups: int, has_file: bool) -> Competition:
    """Return the competition for a format and so many entrants, or raise `InputError`."""
    seeding = {"seeding": "order" if keys.is_seeded else "random"}
    table = {"legs": keys.legs or 1, "points": keys.points, "neutral": not has_file}
    table["tiebreaks"] = keys.tiebreaks if has_file else []
    ties, stages = {"kind": "bracket", "best_of": [keys.best_of or 1]}, list[StageRules]()
    if keys.format == "knockout":
        stages.append(BracketRules.model_validate(ties | seeding | {"legs": keys.legs or 1}))
    elif keys.format == "round_robin":
        stages.append(TableRules.model_validate(table | {"kind": "league"}))
    elif keys.format == "groups":
        groups = keys.groups or given_groups or max(1, players // 4)
        if groups * max(2, keys.advance) > players:
            raise InputError(
                f"{players} entrants do not fill {groups} groups from which {keys.advance} go on. "
                "Lower job.groups or job.advance."
            )
        stages.append(
            TableRules.model_validate(table | seeding | {"kind": "groups", "groups": groups})
        )
        stages.append(BracketRules.model_validate(ties | {"from": f"1-{groups * keys.advance}"}))
    else:
        own = {"kind": "swiss", "rounds": keys.rounds, "best_of": keys.best_of or 1}
        rules = FormatRules.model_validate(own | seeding | {"points": keys.points})
        stages.append(rules.model_copy(update={"kind": keys.format, "name": "tournament"}))
    return Competition.model_construct(stages=stages)
