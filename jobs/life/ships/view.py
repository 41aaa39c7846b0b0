"""An atlas of spaceships: the verdicts, the speeds, and any rule's ships."""

import re
from collections.abc import Iterator

from triptych.sdk import InputError
from triptych.sdk.views import Answer, Block, Check, Choice, Note, Row, Table, counted

from .. import charts
from ..automaton.rule_ranges import RuleRange
from ..automaton.rules import Rule, parse_rule
from ..export import Picked
from ..patterns_view import PatternsView
from ..viewer.pages import described, finder, gallery
from ..wording import REASONS

_SHOWN = ("speed", "code", "cells", "period", "least_rule", "greatest_rule")
_SMALLEST = "cells, period, code, point, least_rule, greatest_rule"
_GALLERY, _MOST_ANSWERS = 24, 10


class ShipsView(PatternsView):
    """The view of a run of `job=ships`."""

    about = (
        "A spaceship is a figure of the 3D Game of Life that recurs further on. Each rule here has "
        "one, provably has none, or is open."
    )

    def summary(self, top: int) -> Iterator[Block]:
        """Yield each point's totals of verdicts, and a table of each speed's smallest ship."""
        for point, own in list(self.key_results().items())[:_MOST_ANSWERS]:
            rules = own["rules"]
            yield Answer(
                f"{self.label(point) + ': ' if len(self.points) > 1 else ''}"
                f"Of {counted(rules, 'rule')}, {own['with a ship']:,} with a ship, "
                f"{own['impossible']:,} with none possible, {own['open']:,} open: "
                f"{(rules - own['open']) * 1000 // rules / 10:g}% decided. "
                f"{counted(own['ships'], 'ship')} at {counted(own['speeds'], 'speed')}."
            )
        if (more := len(self.points) - _MOST_ANSWERS) > 0:
            yield Note(
                f"{more:,} more points are not summed up. `triptych show --point K` gives any."
            )
        if ships := self._of_each_speed():
            yield Table("The smallest ship of each speed", _shown(ships[:top]), len(ships))

    def details(self, choice: Choice) -> Iterator[Block]:
        """Yield the ships of the rule of `--rule`, or why it has none; else a longer summary."""
        if not choice.rule:
            yield from self.summary(max(choice.top, 100))
            return
        ships = self._under(rule := parse_rule(choice.rule))
        if not ships:
            yield Answer(self._why_none(rule))
            return
        speeds = counted(len({ship["speed"] for ship in ships}), "speed")
        yield Answer(f"{rule} has {counted(len(ships), 'ship')} here, at {speeds}.")
        yield Table("Ships, smallest first", _shown(ships[: max(choice.top, 50)]), len(ships))

    def charts(self) -> Iterator[Block]:
        """Yield a gallery with a ship of each speed, a rule finder, and maps of the verdicts."""
        if ships := self._of_each_speed():
            captions = [f"{ship['speed']} · {described(ship)}" for ship in ships[:_GALLERY]]
            yield from gallery("A ship of each speed", ships[:_GALLERY], captions, len(ships))
        verdicts = self.data.rows(
            "select rule, min(reason) as reason from life_verdicts group by 1 order by 1"
        )
        texts = {name: f"No ship is possible: {words}." for name, words in REASONS.items()}
        said = {
            row["rule"]: texts.get(row["reason"], "Open: no ship is known.") for row in verdicts
        }
        yield from finder(said, self._all())
        yield from charts.verdicts(self, "life_verdicts", ("ship", "open", *REASONS))

    def key_results(self) -> dict[int, Row]:
        """Return, by point, the counts of rules, of each verdict, of ships and of speeds."""
        rows = self.data.rows(
            'select point, count(*) as rules, count(code) as "with a ship", count(reason) as'
            " impossible, count_if(verdict = 'open')::bigint as open from life_verdicts"
            " group by point order by point"
        )
        sql = (
            "select point, count(*) ships, count(distinct speed) speeds from life_ships group by 1"
        )
        found = {row.pop("point"): row for row in self.data.rows(sql)}
        none = {"ships": 0, "speeds": 0}
        return {(point := row.pop("point")): row | found.get(point, none) for row in rows}

    def verify(self) -> Iterator[Check]:
        """Yield a check of each point, which flies its ships again and tests its verdicts."""
        from ..checker import faults
        from ..reasons_checker import unfounded

        for point in self.points:
            ships = self.data.rows("from life_ships where point = ?", point)
            sql = "select rule, verdict, code, reason from life_verdicts where point = ?"
            verdicts = self.data.rows(sql, point)
            moves = ("dx", "dy", "dz")
            wrong = [f"{s['code']} does not move" for s in ships if not any(map(s.get, moves))]
            wrong += [*faults(ships, verdicts, "ship"), *unfounded(verdicts, 1, (1, 0, 0))]
            right = f"flew {counted(len(ships), 'ship')}, checked {counted(len(verdicts), 'rule')}"
            yield Check(
                point, not wrong, f"{wrong[0]} ({counted(len(wrong), 'fault')})" if wrong else right
            )

    def pick(self, choice: Choice) -> Picked:
        """Return the ship whose code is `--object`, or else the rule's smallest ship."""
        if choice.flags.get("soup") is not None or choice.flags.get("final") is not None:
            raise InputError("job=ships runs no soups. Give --rule R or --object CODE.")
        rule = parse_rule(choice.rule) if choice.rule else None
        ships = self._under(rule) if rule else self._all()
        if rule and not ships:
            raise InputError(self._why_none(rule))
        if not (rule or choice.object) and self.data.rows("from life_verdicts limit 1 offset 1"):
            raise InputError("say which ship, with --rule R or --object CODE.")
        chosen = [ship for ship in ships if choice.object in (None, ship["code"])]
        if not chosen:
            raise InputError(
                f"{self.run.name} holds no such ship{f' under {rule}' if rule else ''}. "
                "`triptych show RUN --rule R` lists a rule's ships."
            )
        text = chosen[0]["rle3"]
        return Picked(re.sub(r"rule=\S+", f"rule={rule}", text) if rule else text, "open")

    def _all(self) -> list[Row]:
        return self.data.rows(f"from life_ships order by {_SMALLEST}")

    def _of_each_speed(self) -> list[Row]:
        place = f"row_number() over (partition by speed order by {_SMALLEST})"
        return self.data.rows(f"from life_ships qualify {place} = 1 order by {_SMALLEST}")

    def _under(self, rule: Rule) -> list[Row]:
        """Return the ships that fly under a rule, whether or not the run asked about it."""
        ships: dict[str, Row] = {}
        for ship in self._all():
            own = RuleRange.between(
                parse_rule(ship["least_rule"]), parse_rule(ship["greatest_rule"])
            )
            if own.admits(rule):
                ships.setdefault(ship["code"], ship)
        return list(ships.values())

    def _why_none(self, rule: Rule) -> str:
        from ..automaton.ship_impossibility import obstacle

        if rule.states > 2:
            return f"{rule} has more than two states, and ships are sought under two."
        if reason := obstacle(rule):
            return f"{rule} can have no ship ({reason}): {REASONS[reason]}."
        return (
            f"{rule} is open: no ship here flies under it. "
            f"`triptych run job=ships \"job.rule='{rule}'\"` searches it alone."
        )


def _shown(ships: list[Row]) -> list[Row]:
    return [{name: ship[name] for name in _SHOWN} for ship in ships]


VIEW = ShipsView
