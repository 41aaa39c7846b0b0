"""Life results: what became of the soups, the ranking of rules, and the census."""

from collections.abc import Iterator

from triptych.sdk import InputError
from triptych.sdk.views import Answer, Block, Check, Choice, Flag, Note, Row, Table, counted

from . import charts
from .automaton.behaviour import OUTCOMES
from .automaton.rules import parse_rule
from .growth_view import growth_checks, growth_summary
from .patterns_view import FINAL, SOUP, PatternsView
from .viewer.pages import described, finder, gallery

_WALLS = " That is between dead walls, which job.boundary=open takes away."
_MANY_RULES = 24
_GALLERY = 24
_OBJECT = ("kind", "cells", "period", "dx", "dy", "dz", "point", "first_soup", "rle3")
_BY_INTEREST = "kind = 'spaceship' desc, kind = 'oscillator' desc, count desc, code, rule"


class LifeView(PatternsView):
    """The view of a run of `job=life`."""

    about = (
        "What becomes of a pattern, or of random clouds of cells (soups), in the 3D Game of Life?"
    )
    flags: tuple[Flag, ...] = (*PatternsView.flags, SOUP, FINAL)

    def summary(self, top: int) -> Iterator[Block]:
        """Yield the soups' fates, a table by rule (a ranking if there are many) and the census."""
        (totals,) = self.data.rows(
            "select count(*) n, count(distinct rule) as rules from life_rules"
        )
        counts = {name: f"count_if(outcome = '{name}')::bigint as {name}" for name in OUTCOMES}
        (soups,) = self.data.rows(f"select {', '.join(counts.values())} from life_runs")
        shares = ", ".join(
            sql for name, sql in counts.items() if soups[name] or name in OUTCOMES[:4]
        )
        fates = ", ".join(f"{count:,} {name}" for name, count in soups.items() if count)
        yield Answer(
            f"{counted(sum(soups.values()), 'soup')} under {counted(totals['rules'], 'rule')}: "
            f"{fates}."
        )
        if soups["outgrown"]:
            yield Note(
                "An outgrown soup has no last population and leaves no ash, so means and counts "
                "leave it out. A larger job.size with a smaller job.region gives it more room. "
                "With job.census=true, growth that repeats is named."
            )
        if totals["rules"] > _MANY_RULES:
            yield from self._ranking(top, totals["n"])
        else:
            rows = self.data.rows(
                f'select point, rule, {shares}, avg(final_population) as "mean final population"'
                " from life_runs group by all order by point, rule limit ?",
                top,
            )
            names = {r["rule"]: r.get("rule_name") for r in self.data.rows("from life_rules")}
            for row in (row for row in rows if names[row["rule"]] not in (None, row["rule"])):
                row["rule"] = f"{names[row['rule']]} ({row['rule']})"
            yield Table("Outcomes", self.labelled(rows), totals["n"])
        for row in self.data.rows(
            "from life_runs where job_pattern is not null order by point, rule limit ?",
            min(top, _MANY_RULES),
        ):
            period = f" with period {row['period']}" if (row["period"] or 0) > 1 else ""
            since = "" if row["settled_at"] is None else f" from step {row['settled_at']}"
            ships = row.get("escaped")
            gone = f" That leaves out {counted(ships, 'ship')} that flew away." if ships else ""
            yield Note(
                f"{row['job_pattern']} under {row['rule']} is "
                f"{'a ' if row['outcome'] == 'spaceship' else ''}{row['outcome']}{period}{since}."
                f"{_WALLS if row['job_boundary'] == 'dead' else gone}"
            )
        yield from self.census(top)

    def details(self, choice: Choice) -> Iterator[Block]:
        """Yield the rows and the census of the rule of `--rule`, or else a longer summary."""
        top = max(choice.top, min(len(self.points), 200))
        if not choice.rule:
            yield from self.summary(top)
            return
        rule = str(parse_rule(choice.rule))
        table = "life_rules" if self.job == "life" else "life_searches"
        columns = ", ".join(self.run[table].schema.names)
        if not (rows := self.data.rows(f"select {columns} from {table} where rule = ?", rule)):
            raise InputError(f"{self.run.name} did not run {rule}. Choose one of its rules.")
        yield Table(rule, self.labelled(rows))
        yield from self.census(top, rule)

    def census(self, top: int, rule: str | None = None) -> Iterator[Block]:
        """Yield a count of the objects found, and a table of `top` of them, if there are any.

        With `rule`, only that rule's objects are included.
        """
        kinds = self.data.rows(
            "select kind, count(distinct code) n, count(distinct (rule, code)) as listed "
            "from life_objects"
            " where rule = coalesce(?, rule) group by kind order by n desc, kind",
            rule,
        )
        if kinds:
            names = {"still": "still life"}
            found = [counted(row["n"], names.get(row["kind"]) or row["kind"]) for row in kinds]
            yield Answer(f"Different objects found: {', '.join(found)}.")
            rows = [
                {k: v for k, v in row.items() if k != "rle3"} for row in self._objects(top, rule)
            ]
            over = ", counted over all points" if len(self.points) > 1 else ""
            title = f"Objects, the commonest of each kind{over}"
            yield Table(title, rows, sum(row["listed"] for row in kinds))
        yield from growth_summary(self, top, rule)

    def verify(self) -> Iterator[Check]:
        """Yield a check of each point's guns, puffers and replicators."""
        yield from growth_checks(self)

    def charts(self) -> Iterator[Block]:
        """Yield the gallery, then outcomes and populations, or for many rules a finder and maps."""
        yield from self.gallery()
        if self.data.rows("select count(distinct rule) n from life_rules")[0]["n"] > _MANY_RULES:
            sql = (
                "select rule, list(distinct behaviour order by behaviour) as fates from life_rules"
            )
            rows = self.data.rows(f"{sql} group by rule order by rule")
            yield from finder(
                {r["rule"]: f"A soup most often: {' or '.join(r['fates'])}." for r in rows}, []
            )
            yield from charts.atlas(self)
        else:
            yield from charts.outcomes(self)
            yield from charts.populations(self)

    def gallery(self) -> Iterator[Block]:
        """Yield a gallery of the commonest objects of each kind, if any were found."""
        if rows := self._objects(_GALLERY):
            (total,) = self.data.rows("select count(distinct (rule, code)) n from life_objects")
            captions = [
                f"{row['rule']} · {described(row)} · seen {row['count']:,}x" for row in rows
            ]
            yield from gallery("Objects", rows, captions, total["n"])

    def key_results(self) -> dict[int, Row]:
        """Return, by point, the shares that settle and die, mean population and object count."""
        figures = {
            "share that settles": "(outcome not in ('unsettled', 'outgrown'))::int",
            "share that dies": "(outcome = 'extinct')::int",
            "final population": "final_population",
        }
        means = {name: self.means(value, "life_runs") for name, value in figures.items()}
        counts = self.data.rows("select point, count(*) n from life_objects group by point")
        means["different objects"] = {row["point"]: row["n"] for row in counts}
        return {
            point: {name: own.get(point) for name, own in means.items()} for point in self.points
        }

    def _objects(self, top: int, rule: str | None = None) -> list[Row]:
        """Return up to `top` objects, counted over all points.

        Each kind gives its commonest in turn, or rare kinds would be crowded out.
        """
        firsts = ", ".join(f"arg_min({name}, point) as {name}" for name in _OBJECT)
        summed = (
            f"select rule, code, {firsts}, sum(count)::bigint as count from life_objects"
            " where rule = coalesce(?, rule) group by rule, code"
        )
        place = "row_number() over (partition by kind order by count desc, code, rule)"
        chosen = f"from ({summed}) order by {place}, kind limit ?"
        return self.data.rows(f"from ({chosen}) order by {_BY_INTEREST}", rule, top)

    def _ranking(self, top: int, total: int) -> Iterator[Block]:
        counts = self.data.rows(
            "select point, behaviour, count(*) as rules from life_rules group by all order "
            "by 1, 3 desc, 2"
        )
        columns = "point, rank, rule, behaviour, density, activity, promise"
        best = self.data.rows(f"select {columns} from life_rules order by rank, point limit ?", top)
        (lead,) = self.data.rows(
            "select count(distinct rule) n, arg_min(rule, (rank, point)) as one, "
            "max(promise) as promise"
            " from life_rules where promise = (select max(promise) from life_rules)"
        )
        if not lead["promise"]:
            yield Answer("No rule shows any promise for a census.")
        elif lead["n"] > 1:
            yield Answer(
                f"{lead['n']:,} rules tie as most worth a census, among them {lead['one']}."
            )
        else:
            yield Answer(f"The rule most worth a census is {lead['one']}.")
        yield Table("Behaviours", self.labelled(counts))
        yield Table("Rules most worth a census", self.labelled(best), total)


VIEW = LifeView
