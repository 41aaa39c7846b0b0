"""Which rules have the figure that was asked for, which cannot, and which are open."""

import re
from collections.abc import Iterator

from triptych.sdk import InputError
from triptych.sdk.views import Answer, Block, Check, Choice, Note, Row, Table, counted

from .. import charts
from ..automaton.rule_ranges import RuleRange
from ..automaton.rules import parse_rule
from ..export import Picked
from ..patterns_view import PatternsView
from ..viewer.pages import described, finder, gallery
from ..wording import REASONS, explained

_SHOWN = "point, code, cells, box, least_rule, greatest_rule, rules"
_GALLERY, _MOST_ANSWERS = 24, 10


class FiguresView(PatternsView):
    """The view of a run of `job=figures`."""

    about = (
        "A figure of the 3D Game of Life that recurs is sought with a SAT solver. Each rule has "
        "one, provably has none, or is open."
    )

    def summary(self, top: int) -> Iterator[Block]:
        """Yield each rule's verdict, or totals if there are many, and the `top` figures."""
        results, said = self.key_results(), 0
        for point, own in results.items():
            if (said := said + 1) > _MOST_ANSWERS:
                yield Note("`triptych show --point K` gives any other point's verdicts.")
                break
            if (rules := sum(own.values())) <= _MOST_ANSWERS // len(results) or rules == 1:
                yield from map(self._answer, self._verdicts("point", point))
                continue
            yield Answer(
                f"Of {counted(rules, 'rule')}, {own['found']:,} have a {self._sought(point)}, "
                f"{own['impossible']:,} can have none, and {own['open']:,} are open: "
                f"{(rules - own['open']) * 1000 // rules / 10:g}% decided."
            )
        if rows := self.data.rows(f"select {_SHOWN} from figures order by rules desc, code, point"):
            yield Table(
                "Figures, by how many rules they serve", self.labelled(rows[:top]), len(rows)
            )

    def details(self, choice: Choice) -> Iterator[Block]:
        """Yield the verdicts on the rule of `--rule`, or else a longer summary."""
        if choice.rule:
            yield from map(self._answer, self._about(choice.rule))
        else:
            yield from self.summary(max(choice.top, 100))

    def charts(self) -> Iterator[Block]:
        """Yield a gallery, and if several verdicts share one motion, a rule finder and maps."""
        figures = self.data.rows("from figures order by cells, code, point, least_rule")
        if shown := sorted(figures, key=lambda figure: -figure["rules"])[:_GALLERY]:
            yield from gallery("Figures", shown, [*map(described, shown)], len(figures))
        rows = self.data.rows("from figure_verdicts order by verdict = 'open', point desc, rule")
        if len(rows) > 1 and len({*map(self._sought, self.points)}) == 1:
            said = {row["rule"]: f"It {self._verdict(row)}" for row in reversed(rows)}
            yield from finder(said, figures, "figure")
            reasons = REASONS if any(self._motion(self.points[0])[1]) else ("grows", "first cell")
            yield from charts.verdicts(self, "figure_verdicts", ("found", "open", *reasons))

    def key_results(self) -> dict[int, Row]:
        """Return, by point, how many rules have a figure, can have none, or are open."""
        names = ("found", "impossible", "open")
        counts = ", ".join(f"count_if(verdict = '{name}')::bigint as {name}" for name in names)
        rows = self.data.rows(f"select point, {counts} from figure_verdicts group by 1 order by 1")
        return {row.pop("point"): row for row in rows}

    def verify(self) -> Iterator[Check]:
        """Yield a check of each point, which reruns its figures and proves each `impossible`."""
        from ..checker import faults
        from ..reasons_checker import unfounded

        for point in self.points:
            figures = self.data.rows("from figures where point = ?", point)
            sql = "select rule, verdict, code, reason from figure_verdicts where point = ?"
            verdicts, motion = self.data.rows(sql, point), self._motion(point)
            wrong = [
                f"{own['code']} is not what was asked for"
                for own in figures
                if (own["period"], (own["dx"], own["dy"], own["dz"])) != motion
            ]
            wrong += [*faults(figures, verdicts, "found"), *unfounded(verdicts, *motion)]
            impossible = sum(row["verdict"] == "impossible" for row in verdicts)
            right = (
                f"ran {counted(len(figures), 'figure')}, proved {impossible:,} `impossible` again. "
                "Not rechecked: that a box holds none, or none with fewer cells"
            )
            said = f"{wrong[0]} ({counted(len(wrong), 'fault')})" if wrong else right
            yield Check(point, not wrong, said)

    def pick(self, choice: Choice) -> Picked:
        """Return the figure of `--rule` or `--object`, or else the run's only one."""
        if choice.rule:
            row = min(self._about(choice.rule), key=lambda row: row.get("cells", float("inf")))
            if not row["code"]:
                raise InputError(f"{row['rule']} {self._verdict(row)}")
            return Picked(re.sub(r"rule=\S+", f"rule={row['rule']}", row["rle3"]), "open")
        sql = "select min(rle3) as rle3 from figures where code = coalesce(?, code) group by code"
        rows = self.data.rows(sql, choice.object)
        if len(rows) > 1:
            raise InputError("say which figure, with --rule R or --object CODE.")
        if not rows:
            raise InputError(
                f"{self.run.name} holds no such figure. `triptych show` lists its own."
            )
        return Picked(rows[0]["rle3"], "open")

    def _about(self, rule: str) -> list[Row]:
        rule = str(parse_rule(rule))
        if not (rows := self._verdicts("rule", rule)):
            raise InputError(f"{self.run.name} did not ask about {rule}. Choose one of its rules.")
        return rows

    def _verdicts(self, column: str, value: object) -> list[Row]:
        """Return the verdicts whose `column` has this value, each with its figure if any.

        One shape may run differently in several ranges of rules, so the range must admit the rule.
        """
        rows = self.data.rows(
            f"from figure_verdicts where {column} = ? order by point, rule", value
        )
        for row in rows:
            sql = "from figures where point = ? and code = ? order by cells"
            for own in self.data.rows(sql, row["point"], row["code"]):
                ends = parse_rule(own["least_rule"]), parse_rule(own["greatest_rule"])
                if "cells" not in row and RuleRange.between(*ends).admits(parse_rule(row["rule"])):
                    row |= {"cells": own["cells"], "rle3": own["rle3"]}
        return rows

    def _answer(self, row: Row) -> Answer:
        name, rule = row["rule_name"], row["rule"]
        rule = rule if name in (None, rule) else f"{name} ({rule})"
        size = f" It has {counted(row['cells'], 'cell')}." if row["code"] else ""
        if row["code"] and self.parameters(row["point"])["job.fewest"]:
            if row["ruled_out"]:
                size += f" There is no smaller one in {row['ruled_out']}."
            size += _undecided(row)
        code = f" Its code is {row['code']}." if row["code"] else ""
        return Answer(f"{rule} {self._verdict(row)}{size}{code}")

    def _verdict(self, row: Row) -> str:
        sought = self._sought(row["point"])
        if row["code"]:
            return f"has {'an' if sought[0] == 'o' else 'a'} {sought}."
        if row["reason"]:
            kind = sought.partition(" that")[0].partition(" of")[0]
            return f"can have no {kind} of any size: {explained(row['reason'])}."
        boxes = f"there is no {sought} in {row['ruled_out']}" if row["ruled_out"] else None
        return f"stays open: {boxes or f'no {sought} was found'}.{_undecided(row)}"

    def _motion(self, point: int) -> tuple[int, tuple[int, ...]]:
        own = self.parameters(point)
        return own["job.period"], tuple(map(int, re.findall(r"-?\d+", own["job.displacement"])))

    def _sought(self, point: int) -> str:
        period, shift = self._motion(point)
        if any(shift):
            return "ship that moves by ({},{},{}) in {}".format(*shift, counted(period, "step"))
        return f"oscillator of period {period}" if period > 1 else "still life"


def _undecided(row: Row) -> str:
    if not row["undecided"]:
        return ""
    return f" A larger job.conflicts may decide {row['undecided']} more of the boxes."


VIEW = FiguresView
