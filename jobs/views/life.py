"""Life results: outcomes, population curves, the atlas, the census, and RLE3 to take away."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from triptych.analysis import charts
from triptych.analysis.blocks import Answer, Block, Chart, Figures, Table, counted
from triptych.analysis.database import Row
from triptych.analysis.views import Choice, View
from triptych.base.errors import InputError
from triptych.life.behaviour import BEHAVIOURS, OUTCOMES
from triptych.life.rules import FAMILIES, family, parse_rule

if TYPE_CHECKING:
    from triptych.pipeline.inputs import InputFile

_MANY_RULES = 24
_GALLERY = 24
_CURVE_POINTS = 250
_LARGEST_VIEW = 128
_OBJECT = "point, rule, code, kind, cells, period, dx, dy, dz, count, first_soup"
_BY_INTEREST = "kind = 'spaceship' desc, kind = 'oscillator' desc, count desc, code, point, rule"


class LifeView(View):
    flags: tuple[str, ...] = ("object", "soup", "final", "rule")

    def summary(self, top: int) -> Iterator[Block]:
        (totals,) = self.data.rows(
            "select count(*) n, count(distinct rule) as rules from life_rules"
        )
        shares = ", ".join(f"count_if(outcome = '{name}')::bigint as {name}" for name in OUTCOMES)
        (soups,) = self.data.rows(f"select {shares} from life_runs")
        fates = ", ".join(f"{count:,} {name}" for name, count in soups.items() if count)
        yield Answer(
            f"{counted(sum(soups.values()), 'soup')} under {counted(totals['rules'], 'rule')}: "
            f"{fates}."
        )
        if totals["rules"] > _MANY_RULES:
            yield from self._ranking(top, totals["n"])
        else:
            rows = self.data.rows(
                f'select point, rule, {shares}, avg(final_population) as "mean final population"'
                " from life_runs group by all order by point, rule limit ?",
                top,
            )
            yield Table("Outcomes", self.labelled(rows), totals["n"])
        yield from self.census(top)

    def details(self, choice: Choice) -> Iterator[Block]:
        return self.summary(max(choice.top, min(len(self.points), 200)))

    def census(self, top: int) -> Iterator[Block]:
        kinds = self.data.rows(
            "select kind, count(distinct (rule, code)) n, count(*) as rows from life_objects"
            " group by kind order by n desc, kind"
        )
        if kinds:
            names = {"still": "still life"}
            found = [counted(row["n"], names.get(row["kind"]) or row["kind"]) for row in kinds]
            yield Answer(f"Different objects found: {', '.join(found)}.")
            rows = self._objects(_OBJECT, top)
            yield Table(
                "Objects, the commonest of each kind", rows, sum(row["rows"] for row in kinds)
            )

    def charts(self) -> Iterator[Block]:
        yield from self.gallery()
        if self.data.rows("select count(distinct rule) n from life_rules")[0]["n"] > _MANY_RULES:
            yield from self._atlas()
        else:
            yield self._outcomes()
            yield from self._populations()

    def gallery(self) -> Iterator[Block]:
        items = {
            (row["rule"], row["code"]): {
                "title": row["code"],
                "caption": _caption(row),
                "rle3": row["rle3"],
            }
            for row in self._objects(f"{_OBJECT}, rle3", 4 * _GALLERY)
            if len(row["rle3"]) < 50_000
        }
        if items:
            yield Figures("Objects: drag one to turn it", list(items.values())[:_GALLERY])

    def key_results(self) -> dict[int, Row]:
        figures = {
            "share that settles": "(outcome <> 'unsettled')::int",
            "share that dies": "(outcome = 'extinct')::int",
            "final population": "final_population",
        }
        means = {name: self.means(value, "life_runs") for name, value in figures.items()}
        counts = self.data.rows("select point, count(*) n from life_objects group by point")
        means["different objects"] = {row["point"]: row["n"] for row in counts}
        return {
            point: {name: own.get(point) for name, own in means.items()} for point in self.points
        }

    def export(self, choice: Choice) -> bytes:
        rule = choice.rule and str(parse_rule(choice.rule))
        if choice.object:
            advice = "`triptych show` lists the codes of a run with job.census=true"
            return self._stored("life_objects", "code", choice.object, rule, advice)
        if choice.final is not None:
            self.only_point()
            advice = "Check the number, and run with job.keep_final=true"
            return self._stored("life_finals", "soup", choice.final, rule, advice)
        if choice.soup is None:
            raise InputError("say what to export: --object CODE, --soup N or --final N.")
        return self._soup(self.only_point(), choice.soup, rule).encode()

    def _stored(self, table: str, column: str, value: Any, rule: str | None, advice: str) -> bytes:
        sql = f"select rule, any_value(rle3) rle3 from {table} where {column} = ?"
        rows = self.data.rows(
            f"{sql} and rule = coalesce(?, rule) group by 1 order by 1", value, rule
        )
        if not rows:
            raise InputError(f"{self.run.name} holds no such {column}: {value}. {advice}.")
        if len(rows) > 1:
            raise InputError(
                f"{len(rows):,} rules have it. Choose one, like --rule {rows[0]['rule']}."
            )
        return str(rows[0]["rle3"]).encode()

    def _soup(self, point: int, soup: int, rule: str | None) -> str:
        from triptych.life.rle3 import write_rle3
        from triptych.life.rules import parse_rules
        from triptych.life.soups import Setup, starting_cells

        own = {key.removeprefix("job."): value for key, value in self.parameters(point).items()}
        if own["pattern"]:
            raise InputError(
                f"this point ran {own['pattern']}, not soups. Use that file, or --final."
            )
        rules = parse_rules(rule or own["rule"])
        if len(rules) > 1:
            raise InputError(
                f"this point has {len(rules):,} rules. Choose one, like --rule {rules[0]}."
            )
        recipe = (own["region"], own["density"], own["symmetry"])
        setup = Setup(own["seed"], own["size"], False, *recipe, 0, None)
        return write_rle3(starting_cells(setup, soup), rules[0], own["size"])

    def _objects(self, columns: str, top: int) -> list[Row]:
        """Each kind's commonest in turn, so that rare kinds are not crowded out."""
        place = "row_number() over (partition by kind order by count desc, code, point, rule)"
        chosen = f"select {columns} from life_objects order by {place}, kind limit ?"
        return self.data.rows(f"select * from ({chosen}) order by {_BY_INTEREST}", top)

    def _ranking(self, top: int, total: int) -> Iterator[Block]:
        counts = self.data.rows(
            "select behaviour, count(*) as rules from life_rules group by 1 order by 2 desc"
        )
        columns = "point, rank, rule, behaviour, density, activity, promise"
        best = self.data.rows(f"select {columns} from life_rules order by rank, point limit ?", top)
        yield Answer(f"The rule most worth a census is {best[0]['rule'] if best else 'not shown'}.")
        yield Table("Behaviours", counts)
        yield Table("Rules most worth a census", self.labelled(best), total)

    def _outcomes(self) -> Chart:
        shares = ", ".join(f"avg((outcome = '{name}')::int) as {name}" for name in OUTCOMES)
        rows = self.data.rows(
            f"select point, rule, job_density, {shares} from life_runs group by all order by 1, "
            "2 limit 60"
        )
        labels = [self._series_name(row) for row in rows]
        traces = [charts.bars(name, labels, (row[name] for row in rows)) for name in OUTCOMES]
        return charts.bar_chart("Outcomes by rule and density", traces, "share of soups")

    def _populations(self) -> Iterator[Block]:
        rows = self.data.rows(
            "select point, rule, job_density, step, avg(population) as population from life_series"
            f" where step % (job_steps // {_CURVE_POINTS} + 1) = 0 group by 1, 2, 3, 4"
            " qualify dense_rank() over (order by point, rule) <= 16 order by point, rule, step"
        )
        if rows:
            named = [{**row, "name": self._series_name(row)} for row in rows]
            traces = charts.lines(named, "name", "step", "population")
            yield charts.chart(
                "Mean population", traces, "step", "live cells", yaxis={"type": "log", "dtick": 1}
            )

    def _series_name(self, row: Row) -> str:
        others = re.sub(r"\b(rule|density)=(\[.*?\]|\S+) ?|^life$", "", self.label(row["point"]))
        return f"{row['rule']} at {row['job_density']:g}% {others}".strip()

    def _atlas(self) -> Iterator[Block]:
        """One pixel a rule: survival down, birth across."""
        point = self.points[0]
        rows = self.data.rows(
            "select rule, behaviour, density from life_rules where point = ?", point
        )
        asked = str(self.parameters(point)["job.rule"]).lower()
        order = (
            map(str, family(asked)) if asked in FAMILIES else sorted(row["rule"] for row in rows)
        )
        halves = [rule[2:].split("/") for rule in order]
        survivals, births = (list(dict.fromkeys(side)) for side in zip(*halves, strict=True))
        if len(survivals) * len(births) > 200_000:
            return
        by_rule = {row["rule"]: row for row in rows}
        cells = [[by_rule.get(f"3D{s}/{b}") for b in births] for s in survivals]
        colours = ["#eef1f5", "#2563eb", "#f59e0b", "#db2777", "#1f2937"]
        steps = [[(i + edge) / 5, colour] for i, colour in enumerate(colours) for edge in (0, 1)]
        bar = {"thickness": 10, "orientation": "h", "outlinewidth": 0}
        legend = {"tickvals": list(range(5)), "ticktext": list(BEHAVIOURS), **bar}
        maps: dict[str, dict[str, Any]] = {
            "Behaviour": {
                "z": [
                    [cell and BEHAVIOURS.index(cell["behaviour"]) for cell in row] for row in cells
                ],
                **{"colorscale": steps, "zmin": -0.5, "zmax": 4.5, "colorbar": legend},
            },
            "Final density": {
                "z": [[cell and round(cell["density"], 3) for cell in row] for row in cells],
                **{"colorscale": "Viridis", "colorbar": bar},
            },
        }
        for title, style in maps.items():
            hover = "3D%{y}/%{x}<extra></extra>"
            trace = {
                "type": "heatmap",
                "x": births,
                "y": survivals,
                "hovertemplate": hover,
                **style,
            }
            axis = {"type": "category", "nticks": 14}
            yield charts.chart(
                f"{title} by rule", [trace], "birth", "survival", xaxis=axis, yaxis=axis, height=620
            )


def as_rle3(file: "InputFile | None", rule: str | None) -> str:
    """Any pattern file, or an empty world, in the one form that the viewer reads."""
    import numpy as np

    from triptych.life.patterns import placed, read_pattern
    from triptych.life.rle3 import Pattern, write_rle3
    from triptych.life.rules import DEFAULT_RULE

    pattern = read_pattern(file.name, file.text()) if file else Pattern(np.zeros((0, 3), np.int16))
    chosen = parse_rule(rule) if rule else pattern.rule or parse_rule(DEFAULT_RULE)
    span = int(np.ptp(pattern.cells, axis=0).max()) + 1 if len(pattern.cells) else 0
    reach = int(pattern.cells.max(initial=0)) + 1 if pattern.position else span
    size = pattern.size or max(25, reach, min(reach + 16, _LARGEST_VIEW))
    return write_rle3(placed(pattern, file.name if file else "", size, None), chosen, size)


def check_viewable(rle3: str) -> None:
    size = int(rle3.split("size=")[1].split()[0])
    if size > _LARGEST_VIEW:
        raise InputError(
            f"this world's size is {size}, and the viewer takes up to {_LARGEST_VIEW}. "
            "Lower the size, or open it in Golly."
        )


def _caption(row: Row) -> str:
    what = "still life" if row["kind"] == "still" else f"{row['kind']}, period {row['period']}"
    return f"{row['rule']} · {what} · {row['cells']} cells · seen {row['count']:,}x"


VIEW = LifeView
