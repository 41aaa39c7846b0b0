"""What a table says, for a job with no view of its own: the best setting, and each one's mean."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..base.text import as_brief_text
from ..runs import column_types, curves
from ..runs.column_notes import notes_of, with_unit
from ..runs.ranking import Repeats, Setting, by_setting, ranked, settings_of, swept_keys
from ..runs.results import Results
from .blocks import Answer, Block, Estimate, Note, Table, counted, told_apart
from .problems import key_of_the_problem
from .statistics import estimate

MOST_RESULTS = 8
_LOWER_IS_BETTER = re.compile(
    r"loss|err|cost|regret|mse|mae|nll|perplex|resid|seconds|latency", re.I
)
_HIGHER_IS_BETTER = re.compile(r"acc|score|reward|return|auc|f1|r2|precision|recall|profit", re.I)
_ANSWERS, _PROBLEMS = 4, 12


class TableSummary:
    """One table's results, grouped by setting and averaged over seeds."""

    def __init__(
        self, run: Results, table: str, points: list[int], ends: dict[str, Any] | None = None
    ) -> None:
        """Group `points` by setting. They are all that were asked for, failed ones too.

        `ends` is a cache of `ends` to share with another summary of the table.
        """
        self.run, self.table, self.points = run, table, points
        self.keys = swept_keys([run.parameters[point] for point in points])
        self.settings = settings_of(run.parameters, points, self.keys)
        self.layout = run.layout(table)
        self.by = [key for key in run.manifest.get("by", ()) if key in self.keys]
        self.has_seeds = len(self.settings) < len(points)
        self._repeats: dict[str, list[Repeats]] = {}
        self._ends: dict[str, dict[Any, curves.End]] = {} if ends is None else ends

    @cached_property
    def columns(self) -> list[str]:
        """Return the columns that hold measured numbers.

        A function that returns its arguments has not measured them.
        """
        problem = self.run.manifest.get("by", ())
        given = {"point", "seed", *self.layout.coordinates, *map(short, (*self.keys, *problem))}
        schema = self.run.schema(self.table)
        if self.layout.step == "step":
            given.add("epoch")
        numbers = (f for f in schema if column_types.is_number(f.type) and f.name not in given)
        return [f.name for f in numbers if not notes_of(f).dtype.startswith("period")]

    def ends(self, column: str) -> dict[Any, curves.End]:
        """Return the figure that stands for a column's rows, by point and labels."""
        if column not in self._ends:
            self._ends[column] = curves.ends(self.run.reader(self.table), self.layout, column)
        return self._ends[column]

    def repeats(self, column: str) -> list[Repeats]:
        """Return a column's values over seeds, for each setting and choice of labels."""
        if column not in self._repeats:
            self._repeats[column] = by_setting(self.ends(column), self.settings)
        return self._repeats[column]

    def ignores_the_seed(self, column: str) -> bool:
        """Return whether some setting has several seeds, and no seed changes the column."""
        repeated = [each for each in self.repeats(column) if len(each.values) > 1]
        return bool(repeated) and all(len(set(each.values.values())) == 1 for each in repeated)

    def estimates(self, column: str) -> list[tuple[Repeats, Estimate]]:
        """Return each of `repeats` with its mean, which has an interval if the seed matters."""
        is_fixed = self.ignores_the_seed(column)
        found = [(each, estimate(each.values.values())) for each in self.repeats(column)]
        return [(each, Estimate(e.mean, None) if is_fixed else e) for each, e in found]

    def name_of(self, column: str) -> str:
        """Return, in words, the figure that stands for a point's rows, such as "mean loss"."""
        column = with_unit(column, self.run.schema(self.table).field(column))
        if self.layout.step:
            return f"{column} at the last {self.layout.step}"
        averages = self.layout.has_many_rows and (self.layout.repeats or not self.layout.labels)
        return f"mean {column}" if averages else column

    @property
    def main_column(self) -> str | None:
        """Return the search's goal, or else the first result with a better way, or the first."""
        search = self.run.manifest.get("search") or {}
        goal = str(search.get("minimize") or search.get("maximize")).partition(".")[2]
        return min(
            self.columns, key=lambda c: (c != goal, lower_is_better(c) is None), default=None
        )

    def answers(self) -> Iterator[Block]:
        """Yield sentences on the best setting, or on the result if there is only one setting.

        They cover the first few results whose name says which way is better, or else the first.
        """
        if self.by:
            yield from self._answers_by_problem()
            return
        columns = self.columns
        if len(self.settings) < 2:
            if self.layout.labels or not (self.has_seeds or self.layout.has_an_end):
                return
            arguments = {short(key) for key in self.run.parameters[self.points[0]]}
            columns = [column for column in columns if column not in arguments]
        goals = {column: lower_is_better(column) for column in columns}
        chosen = [column for column, goal in goals.items() if goal is not None] or columns[:1]
        texts = (
            self._answer(column, labels, goals[column])
            for column in chosen
            for labels in dict.fromkeys(each.labels for each in self.repeats(column) if each.values)
        )
        yield from (Answer(text) for text, _ in zip(texts, range(_ANSWERS), strict=False))
        for column in chosen[:1]:
            order = ranked(self.repeats(column), goals[column] is not False)
            order = [each for each in order if each.labels == order[0].labels]
            if key := key_of_the_problem(self.keys, order):
                level = as_brief_text(order[0].setting[self.keys.index(key)])
                yield Answer(
                    f"Warning: that may only show that {short(key)}={level} is the easier problem. "
                    f"To get an answer for each {short(key)}, add by={key}."
                )

    def _answers_by_problem(self) -> Iterator[Block]:
        problems = settings_of(self.run.parameters, self.points, self.by)
        for problem, points in list(problems.items())[:_PROBLEMS]:
            pairs = zip(self.by, problem, strict=True)
            words = " ".join(f"{short(key)}={as_brief_text(value)}" for key, value in pairs)
            own = TableSummary(self.run, self.table, points, self._ends)
            texts = [each.text for each in own.answers() if isinstance(each, Answer)]
            for text in texts or ["There is no result."]:
                yield Answer(f"For {words}, {text[0].lower()}{text[1:]}")
        if len(problems) > _PROBLEMS:
            yield Note(f"{len(problems) - _PROBLEMS:,} more problems are in the table of results.")

    def means(self, top: int) -> Iterator[Block]:
        """Yield a table with a row for each setting, if that says more than the rows do."""
        if not (self.has_seeds or self.layout.step) or not self.columns:
            return
        rows: dict[Any, dict[str, Any]] = {}
        schema = self.run.schema(self.table)
        for column in (shown := self.columns[:MOST_RESULTS]):
            own = self.estimates(column)
            for (each, _), value in zip(own, told_apart([e for _, e in own]), strict=True):
                row = rows.setdefault((each.setting, each.labels), self._heading(each))
                row[with_unit(column, schema.field(column))] = value
                if self.has_seeds and not each.is_whole:
                    gap = f"{len(each.values):,} of {len(each.points):,} seeds"
                    row.setdefault("", {}).setdefault(gap, []).append(column)
        for row in rows.values():
            if gaps := row.pop("", None):
                row["missing seeds"] = "; ".join(
                    f"from {gap}" + (f" for {', '.join(own)}" if len(own) < len(shown) else "")
                    for gap, own in gaps.items()
                )
        yield Table(self._title(shown), list(rows.values())[:top], len(rows))
        if fixed := [column for column in shown if self.ignores_the_seed(column)]:
            yield Note(f"The seed changed nothing in {', '.join(fixed)}, so there is no interval.")
        if len(steps := {s for each in self.repeats(shown[0]) for s in each.last_steps}) > 1:
            yield Note(
                f"The curves end at different {self.layout.step}s: {min(steps)} to {max(steps)}."
            )

    def left_out(self, column: str) -> Iterator[Block]:
        """Yield a note on the rows that a mean over rows has left out, if there are any.

        Missing seeds are told in the table.
        """
        own = set(self.points)
        if rows := sum(e.left_out for (p, _), e in self.ends(column).items() if p in own):
            yield Note(
                f"Left out of {self.name_of(column)}: {counted(rows, 'row')} with no finite value."
            )

    def best_first(self, column: str) -> list[Setting]:
        """Return the settings, best first. Lowest is best unless the column's name says not."""
        order = ranked(self.repeats(column), lower_is_better(column) is not False)
        return list(dict.fromkeys([*(each.setting for each in order), *self.settings]))

    def words_for(self, setting: Setting) -> str:
        """Return a setting as text, such as "lr=0.1 depth=3"."""
        pairs = zip(self.keys, setting, strict=True)
        return " ".join(f"{short(key)}={as_brief_text(value)}" for key, value in pairs)

    def labels_of(self, labels: tuple[Any, ...]) -> str:
        """Return the values of the label columns as `name=value` text."""
        return " ".join(f"{n}={v}" for n, v in zip(self.layout.labels, labels, strict=False))

    def _heading(self, repeats: Repeats) -> dict[str, Any]:
        keys = dict(zip(map(short, self.keys), map(as_brief_text, repeats.setting), strict=True))
        return keys | dict(zip(self.layout.labels, repeats.labels, strict=False))

    def _title(self, shown: list[str]) -> str:
        some = f" of the first {MOST_RESULTS} results" if len(self.columns) > MOST_RESULTS else ""
        at_the_end = f" at the last {self.layout.step}" if self.layout.step else ""
        if not self.has_seeds:
            return f"Values{some}{at_the_end}"
        has_intervals = not all(map(self.ignores_the_seed, shown))
        return f"Means{some} over seeds{at_the_end}" + (
            " (± is a 95% interval)" if has_intervals else ""
        )

    def _answer(self, column: str, labels: tuple[Any, ...], is_lowest_best: bool | None) -> str:
        pairs = [pair for pair in self.estimates(column) if pair[0].labels == labels]
        shown = dict(zip((id(r) for r, _ in pairs), told_apart([e for _, e in pairs]), strict=True))
        order = ranked((each for each, _ in pairs), is_lowest_best is not False)
        name = self.name_of(column) + (f", for {self.labels_of(labels)}," if labels else "")
        if len({each.mean for each in order}) == 1 and len(order) > 1:
            return (
                f"Every setting with a result has the same {name.rstrip(',')}: "
                f"{shown[id(order[0])]}."
            )
        best = order[0]
        if len(self.points) == 1:
            return f"The result is {name} = {shown[id(best)]}."
        if len(self.settings) == 1:
            return f"Over {counted(len(best.values), 'seed')}, {name} averages {shown[id(best)]}."
        word = "highest" if is_lowest_best is False else "lowest"
        text = f"The {word} {name} is {shown[id(best)]}, with {self.words_for(best.setting)}"
        if ties := sum(each.mean == best.mean for each in order) - 1:
            text += f" and {counted(ties, 'other setting')}"
        if is_lowest_best is None:
            last = ranked(order, False)[0]
            text += f"; the highest is {shown[id(last)]}, with {self.words_for(last.setting)}"
        elif len(order) > 1 and not ties:
            text += self._lead(best, order[1], column)
        if short_of_seeds := sum(not each.is_whole for each, _ in pairs if each is not best):
            text += f". {counted(short_of_seeds, 'setting')} with missing results ranked lower"
        if not best.is_whole:
            text += f". That is from {len(best.values):,} of {len(best.points):,} seeds"
        return f"{text}."

    def _lead(self, best: Repeats, second: Repeats, column: str) -> str:
        """Return a sentence on whether the best setting's lead is beyond the noise, or "".

        Points with one seed had equal luck, so the two are compared seed by seed.
        """
        ours, theirs = (
            {self.run.parameters[point]["seed"]: value for point, value in each.values.items()}
            for each in (best, second)
        )
        gap = estimate(ours[seed] - theirs[seed] for seed in ours.keys() & theirs.keys())
        if gap.mean is None or gap.margin is None or self.ignores_the_seed(column):
            return ""
        if not second.is_whole or math.isnan(gap.margin):
            return ""
        verdict = "beyond" if abs(gap.mean) > gap.margin else "within"
        return (
            f". Its lead over {self.words_for(second.setting)} is {verdict} the noise of the seeds"
        )


def short(key: str) -> str:
    """Return a key without its leading `job.`."""
    return key.removeprefix("job.")


def lower_is_better(column: str) -> bool | None:
    """Return whether a result's name says that lower is better, or higher, or None if neither."""
    if _LOWER_IS_BETTER.search(column):
        return True
    return False if _HIGHER_IS_BETTER.search(column) else None
