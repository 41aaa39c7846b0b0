"""Shows how long players wait and how fair their matches are, by policy and by group of players."""

import math
from collections.abc import Iterator
from functools import cached_property

from triptych.sdk import charts
from triptych.sdk.views import Block, Choice, Estimate, Note, Row, Table, View, counted, estimate

from ..wording import COLUMNS, HEADINGS, queues_explained
from .frontier import FIGURES, Frontier

_SPLITS = {
    "skill": "band of true skill",
    "party_size": "party size",
    "region": "region",
    "hour": "hour of arrival",
}
_SHOWN = ("wait_median", "wait_p95", "skill_spread", "team_gap", "gave_up", "starved")
_LINES, _GAMES = len(charts.COLOURS), 4
_WAIT, _SPREAD = "95th percentile wait, in seconds", "skill spread in a lobby"
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)


class MatchmakerView(View):
    """The summaries and charts of a matchmaker run, which compare its policies game by game."""

    about = (
        "Players ask for a match, alone or as a party, and each request is a ticket. How long do "
        "they wait under each policy, and how even are their matches? Waits are in seconds, "
        "latency in milliseconds, and skill in standard deviations."
    )
    columns, headings = COLUMNS, HEADINGS
    goals = dict.fromkeys(("wait_p95", "skill_spread"), "min")

    def summary(self, top: int) -> Iterator[Block]:
        """Yield each game's verdicts and policies, then the totals and any log's real waits."""
        sums = ", ".join(
            f"sum({n})::bigint as {n}"
            for n in ("tickets", "matched", "gave_up", "waiting", "starved")
        )
        (all_,) = self.data.rows(f"select {sums} from matchmaker_metrics where split = 'all'")
        for frontier in self._frontiers[:_GAMES]:
            yield from frontier.answers()
            title = "Waits in seconds, and how even the matches are" + (
                f", with {frontier.game}" if frontier.game else ""
            )
            rows = [self._row(frontier, point) for point in frontier.points[: max(top, 16)]]
            yield Table(title, rows, len(frontier.points))
        yield from queues_explained(self)
        if left_out := self._frontiers[_GAMES:]:
            yield Note(
                f"Not shown: {counted(len(left_out), 'more game')}. Pick one with --point, "
                f"or query matchmaker_metrics."
            )
        yield Note(
            f"Of {counted(all_['tickets'], 'ticket')}, {all_['matched']:,} were matched, "
            f"{all_['gave_up']:,} gave up "
            f"and {all_['waiting']:,} were waiting at the end; all count in the waits. "
            f"{all_['starved']:,} starved, by waiting longer than job.starving."
            + (
                " ± is a 95% interval across repeats."
                if any(self.parameters(p)["job.repeats"] > 1 for p in self.points)
                else ""
            )
        )
        yield from self._beside_the_log(top)

    def details(self, choice: Choice) -> Iterator[Block]:
        """Yield a longer summary and, for a single point, a table for each split of tickets."""
        yield from self.summary(max(choice.top, 200))
        if len(self.points) > 1:
            yield Note(
                "Add --point K for one policy's waits by skill, party size, region and hour."
            )
            return
        for split, words in _SPLITS.items():
            parts = self._split(split, self.points)
            rows = [{split: row["part"], **{n: estimate(row[n]) for n in _SHOWN}} for row in parts]
            if len(rows) > 1:
                yield Table(f"By {words}", rows[:200], len(rows))

    def charts(self) -> Iterator[Block]:
        """Yield charts of waiting against fairness, of each split, and of any log's real waits."""
        for frontier in self._frontiers[:_GAMES]:
            where = f", with {frontier.game}" if frontier.game else ""
            if len(frontier.points) > 1:
                yield from self._frontier_chart(frontier, where)
            shown = _spaced(
                sorted(frontier.points, key=lambda p: frontier.mean(p, "wait_p95").mean or 0)
            )
            if more := len(frontier.points) - len(shown):
                yield Note(
                    f"The next charts leave out {counted(more, 'policy', 'policies')}; "
                    f"`triptych show --point K` gives any."
                )
            for split, words in _SPLITS.items():
                yield from self._split_charts(frontier, shown, split, words, where)
        yield from self._log_charts()

    def key_results(self) -> dict[int, Row]:
        """Return each point's FIGURES, as means across its repeats."""
        return {
            p: {name: own.mean(p, name) for name in FIGURES}
            for own in self._frontiers
            for p in own.points
        }

    @cached_property
    def _frontiers(self) -> list[Frontier]:
        return Frontier.all_of(self)

    def _row(self, frontier: Frontier, point: int) -> Row:
        row: Row = {"point": point, "policy": frontier.names[point]}
        shown = [
            *_SHOWN,
            *(
                ["latency"]
                if any(frontier.mean(p, "latency").mean for p in frontier.points)
                else []
            ),
        ]
        row |= {name: frontier.mean(point, name) for name in shown}
        return row | ({"beaten by": frontier.beaten.get(point)} if frontier.beaten else {})

    def _split(self, split: str, points: list[int]) -> list[Row]:
        lists = ", ".join(f"list({sql} order by repeat) as {name}" for name, sql in FIGURES.items())
        return self.data.rows(
            f"select point, part, {lists} from matchmaker_metrics where split = $1 and "
            f"list_contains($2, point)"
            " group by point, part order by point, try_cast(part as int),"
            " list_position(['lowest 10%', 'low', 'middle', 'high', 'highest 10%'], part), part",
            split,
            points,
        )

    def _frontier_chart(self, frontier: Frontier, where: str) -> Iterator[Block]:
        queues: dict[str, list[int]] = {}
        for point in sorted(frontier.points, key=lambda p: frontier.mean(p, "wait_p95").mean or 0):
            if frontier.mean(point, "skill_spread").mean is not None:
                queues.setdefault(self.parameters(point)["job.queue"], []).append(point)
        traces = []
        for queue, points in queues.items():
            x, y = (
                [frontier.mean(p, name) for p in points] for name in ("wait_p95", "skill_spread")
            )
            texts = [
                f"{frontier.names[p]}: {frontier.mean(p, 'gave_up')}% give up, "
                f"{frontier.mean(p, 'starved')}% starve"
                for p in points
            ]
            marker = {
                "size": 10,
                "symbol": ["circle-open" if p in frontier.beaten else "circle" for p in points],
            }
            style = {
                "mode": "markers",
                "marker": marker,
                "text": [*map(charts.text, texts)],
                "cliponaxis": False,
            }
            traces.append(
                charts.line(
                    queue, _means(x), _means(y), error_x=_bars(x), error_y=_bars(y), **style
                )
            )
        zero, title = (
            {"rangemode": "tozero"},
            f"Waiting against fairness{where}: lower left is better",
        )
        if frontier.beaten:
            title += ", and a hollow dot is beaten"
        yield charts.chart(title, traces, _WAIT, _SPREAD, xaxis=zero, yaxis=zero, showlegend=True)
        if left_out := len(frontier.points) - sum(len(trace["x"]) for trace in traces):
            yield Note(
                f"Not drawn, for want of a match or a colour: "
                f"{counted(left_out, 'policy', 'policies')}."
            )

    def _split_charts(
        self, frontier: Frontier, points: list[int], split: str, words: str, where: str
    ) -> Iterator[Block]:
        rows = self._split(split, points)
        if len({row["part"] for row in rows}) < 2:
            return
        every = math.ceil(len({row["part"] for row in rows}) / 12)
        kind = {"type": "linear", "dtick": every} if split == "hour" else {"type": "category"}
        for figure, axis in (
            ("wait_p95", _WAIT),
            ("skill_spread", _SPREAD),
            ("gave_up", "per cent who give up"),
        ):
            traces = []
            for point in points:
                own = [row for row in rows if row["point"] == point]
                y, x = (
                    [estimate(row[figure]) for row in own],
                    [charts.text(row["part"]) for row in own],
                )
                mode = "markers" if split == "region" else "lines+markers"
                traces.append(
                    charts.line(frontier.names[point], x, _means(y), error_y=_bars(y), mode=mode)
                )
            if any(any(trace["y"]) for trace in traces):
                title = f"{axis.partition(',')[0].capitalize()}, by {words}{where}"
                yield charts.chart(
                    title, traces, words, axis, xaxis=kind, yaxis={"rangemode": "tozero"}
                )

    def _logged(self, by: str, points: list[int]) -> list[Row]:
        """Return the quantiles of the real and simulated waits, by point and by the SQL `by`.

        Only tickets that have a real wait are counted.
        """
        quantiles = (
            f"quantile_disc({name}, {[*_QUANTILES]}) as {name}" for name in ("logged_wait", "wait")
        )
        return self.data.rows(
            f"select point, {by} as part, count(distinct visit) as tickets, "
            f"{', '.join(quantiles)} from matchmaker_tickets"
            " where logged_wait is not null and list_contains(?, point) group by all order by 1, 2",
            points,
        )

    @property
    def _with_logs(self) -> list[int]:
        return [point for point in self.points if self.parameters(point)["job.log"]]

    def _beside_the_log(self, top: int) -> Iterator[Block]:
        rows = []
        for row in self._logged("0", self._with_logs[:top]) if self._with_logs else ():
            rows.append({"point": row["point"], "tickets": row["tickets"]})
            for name, at in (("median", _QUANTILES.index(0.5)), ("p95", _QUANTILES.index(0.95))):
                rows[-1] |= {
                    f"real {name}": row["logged_wait"][at],
                    f"simulated {name}": row["wait"][at],
                }
        if rows:
            title = "The log's real waits beside the simulated ones, in seconds"
            yield Table(title, self.labelled(rows), len(self._with_logs))

    def _log_charts(self) -> Iterator[Block]:
        first = self._with_logs[:1]
        same = [
            p
            for p in self._with_logs
            if self.parameters(p)["job.log"] == self.parameters(first[0])["job.log"]
        ]
        if not (overall := self._logged("0", points := same[: _LINES - 1]) if first else []):
            return
        real = {"mode": "lines+markers", "line": {"color": "#111", "dash": "dash"}}
        shares = [100 * share for share in _QUANTILES]
        traces = [
            charts.line(self.label(row["point"]), shares, row["wait"], mode="lines+markers")
            for row in overall
        ]
        traces.append(charts.line("real", shares, overall[0]["logged_wait"], **real))
        yield charts.chart("Real and simulated waits", traces, "percentile", "seconds")
        at, hourly = _QUANTILES.index(0.95), self._logged("floor(arrived / 3600)::int", points)
        named = [row | {"name": self.label(row["point"]), "p95": row["wait"][at]} for row in hourly]
        own = [row for row in hourly if row["point"] == overall[0]["point"]]
        traces = charts.lines(named, "name", "part", "p95", mode="lines+markers")
        traces.append(
            charts.line(
                "real",
                (row["part"] for row in own),
                (row["logged_wait"][at] for row in own),
                **real,
            )
        )
        yield charts.chart("Real and simulated waits, by hour", traces, "hour of arrival", _WAIT)
        if more := len(self._with_logs) - len(points):
            yield Note(f"Those two charts leave out {counted(more, 'point')}.")


def _spaced(points: list[int]) -> list[int]:
    """Return evenly spaced points from the first to the last, at most one for each colour."""
    steps = min(_LINES, len(points)) - 1
    return [points[round(step * (len(points) - 1) / max(steps, 1))] for step in range(steps + 1)]


def _means(estimates: list[Estimate]) -> list[float | None]:
    return [each.mean for each in estimates]


def _bars(estimates: list[Estimate]) -> Row:
    return {"array": [each.margin for each in estimates], "thickness": 1, "width": 2}


VIEW = MatchmakerView
