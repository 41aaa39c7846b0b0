"""Season results: which score finds skill, what each queue costs, and the standings."""

import itertools
from collections.abc import Iterator

from triptych.sdk import charts
from triptych.sdk.views import (
    Block,
    Choice,
    Flag,
    Note,
    Row,
    Table,
    View,
    counted,
    estimate,
)

from . import advice, records
from .wording import COLUMNS, HEADINGS, PLAYER, SCORE_NAMES, THREE, queues_explained

_SCORE_COLUMNS = [f"{score}_{what}" for what in ("correlation", "accuracy") for score in THREE]
_QUEUE_COLUMNS = ["skill_spread", "predictability", "wait_median", "wait_p90", "wait_p99"]
_BAND_COLUMNS = ["wait_p90_low", "wait_p90_high"]
_LINES = 8


class SeasonView(View):
    """The summary, charts and export of a run of seasons."""

    about = (
        "Simulated players queue for matches. Which score finds their hidden skill, and which "
        "queue makes even matches? Waits are in rounds, and skill is in standard deviations."
    )
    columns, headings = COLUMNS, HEADINGS
    goals = {"skill_spread": "min", "wait_p90": "min", "mu_correlation": "max"}  # noqa: RUF012
    flags = (
        PLAYER,
        Flag("match", "a match of a run with job.history=true", int, commands=("show",)),
        Flag("season", "which season, from 0", int, default=0),
    )

    def summary(self, top: int) -> Iterator[Block]:
        """Yield the answers, the tables of scores and waits, and a lone point's leaders."""
        results = self.key_results()
        yield from advice.answers(self)
        yield self._crowd()
        yield from queues_explained(self)
        repeats = (
            " (± is a 95% interval across seasons)"
            if any(self.parameters(point)["job.seasons"] > 1 for point in self.points)
            else ""
        )
        for title, names in (
            ("How well each score ranks true skill at the end; 1 is perfect", _SCORE_COLUMNS[:3]),
            (
                "How often each score picked the better of two opponents, at the end",
                _SCORE_COLUMNS[3:],
            ),
            ("Lobbies and waiting, in rounds, at the end", _QUEUE_COLUMNS + _BAND_COLUMNS),
        ):
            known = [n for n in names if any(row[n].mean is not None for row in results.values())]
            rows = [
                {"point": p, **{_short(n): row[n] for n in known}} for p, row in results.items()
            ]
            if known:
                yield Table(title + repeats, self.labelled(rows[:top]), len(rows))
        yield from self._further_scores(top, repeats)
        if len(self.points) == 1:
            yield records.leaderboard(self, self.points[0], 0, min(top, 10))

    def details(self, choice: Choice) -> Iterator[Block]:
        """Yield the chosen match or player, or else a longer summary with leaderboards."""
        if choice.match is not None:
            yield records.match(self, self.only_point(), choice)
        elif choice.player is not None:
            yield from records.player(self, self.only_point(), choice)
        else:
            yield from (block for block in self.summary(200) if not _is_leaderboard(block))
            for point in self.points[:_LINES]:
                yield records.leaderboard(self, point, choice.season, choice.top)

    def charts(self) -> Iterator[Block]:
        """Yield charts of how fast scores find skill, of waiting, and of players' progress."""
        shown = self.points[:_LINES]
        lists = ", ".join(f"list({name} order by season) as {name}" for name in _SCORE_COLUMNS[:3])
        rows = self.data.rows(
            f"select point, round, {lists} from season_metrics where point <= ? and"
            " (round // job_metrics_every) % (job_rounds // job_metrics_every // 200 + 1) = 0"
            " and mu_correlation is not null group by all order by point, round",
            shown[-1],
        )
        for score in THREE if rows else ():
            yield self._correlations(score, rows)
        if rows:
            yield self._waiting_against_quality()
        if more := len(self.points) - len(shown):
            yield Note(
                f"The charts leave out the last {counted(more, 'point')}; the tables have all."
            )
        yield self._progression(shown[0])
        if len(self.points) > 1:
            yield records.leaderboard(self, shown[0], 0, 10)

    def key_results(self) -> dict[int, Row]:
        """Return each point's final metrics, as means with intervals across its seasons."""
        names = [*_SCORE_COLUMNS, *_QUEUE_COLUMNS, *_BAND_COLUMNS]
        lists = ", ".join(f"list({name} order by season) as {name}" for name in names)
        sql = (
            f"select point, {lists} from season_metrics where round = job_rounds group by 1 "
            "order by 1"
        )
        return {
            row["point"]: {name: estimate(row[name]) for name in names}
            for row in self.data.rows(sql)
        }

    def export(self, choice: Choice) -> bytes:
        """Return the chosen season's final players, as a roster to carry on from."""
        return records.roster(self, self.only_point(), choice)

    def _further_scores(self, top: int, repeats: str) -> Iterator[Block]:
        rows = [
            {
                "point": point,
                "score": score,
                **{name: estimate(own[name]) for name in ("correlation", "accuracy")},
            }
            for point, scores in advice.last_scores(self).items()
            for score, own in scores.items()
            if score not in THREE
        ]
        if rows:
            yield Table(
                f"The further scores, at the end{repeats}", self.labelled(rows[:top]), len(rows)
            )

    def _crowd(self) -> Note:
        sizes = {
            (own["job.players"], (own["job.capacity"] or 0) * own["job.lobby"])
            for own in map(self.parameters, self.points)
        }
        crowds = [
            f"{counted(players, 'player')}, "
            f"with seats for {f'{seats:,} a round' if seats else 'all'}"
            for players, seats in sorted(sizes)[:_LINES]
        ]
        return Note(f"{'; '.join(crowds)} (job.capacity).")

    def _correlations(self, score: str, rows: list[Row]) -> Block:
        traces, lowest = [], 0.0
        for point, group in itertools.groupby(rows, lambda row: row["point"]):
            curve = {row["round"]: estimate(row[f"{score}_correlation"]) for row in group}
            means, gap = [each.mean for each in curve.values()], len(curve) // 10 + 1
            # Each series has its bars at other rounds, so that they do not cover one another.
            margins = [
                e.margin if (at - point) % gap == 0 else None for at, e in enumerate(curve.values())
            ]
            bars = {"array": margins, "thickness": 1}
            traces.append(charts.line(self.label(point), curve, means, error_y=bars))
            lowest = min(lowest, *(mean or 0 for mean in means))
        title = f"How fast {SCORE_NAMES[score]} finds true skill"
        if any(len(row[f"{score}_correlation"]) > 1 for row in rows):
            title += " (95% intervals)"
        return charts.chart(
            title, traces, "round", "rank correlation", yaxis={"range": [lowest, 1.02]}
        )

    def _waiting_against_quality(self) -> Block:
        traces = []
        for point, row in list(self.key_results().items())[:_LINES]:
            wait, spread = row["wait_p99"], row["skill_spread"]
            errors = {"error_x": {"array": [wait.margin]}, "error_y": {"array": [spread.margin]}}
            style = {"mode": "markers", "marker": {"size": 11}, "cliponaxis": False, **errors}
            traces.append(charts.line(self.label(point), [wait.mean], [spread.mean], **style))
        axes = ("99th percentile of waiting, in rounds", "skill spread in a lobby")
        zero = {"rangemode": "tozero"}
        return charts.chart(
            "Waiting against match quality: lower left is better",
            traces,
            *axes,
            xaxis=zero,
            yaxis=zero,
        )

    def _progression(self, point: int) -> Block:
        rows = self.data.rows(
            "select name, round, g.spicy_index from season_progress g"
            " join season_players using (point, season, player)"
            " where point = ? and season = 0 and player < ? and"
            " (round // g.job_metrics_every) % (g.job_rounds // g.job_metrics_every // 200 + 1) = 0"
            " order by player, round",
            point,
            _LINES,
        )
        traces = charts.lines(rows, "name", "round", "spicy_index")
        return charts.chart(
            f"Progression of the first {len(traces)} players ({self.label(point)})",
            traces,
            "round",
            "spicy index",
        )


def _short(name: str) -> str:
    return name.removesuffix("_correlation").removesuffix("_accuracy")


def _is_leaderboard(block: Block) -> bool:
    return isinstance(block, Table) and block.title.startswith("Leaderboard")


VIEW = SeasonView
