"""A replayed history: which score predicts it best, and the ratings."""

from collections.abc import Iterator
from functools import cached_property

from triptych.sdk import InputError, charts, excerpt
from triptych.sdk.views import Answer, Block, Choice, Flag, Note, Row, Share, Table, View, counted

from ..wording import COLUMNS, HEADINGS, PLAYER, SCORE_MEANINGS, SCORE_NAMES, listed
from .player_finder import finder

_SHOWN = ("pair_accuracy", "held_out_accuracy", "held_out_log_loss", "rps")
_DEVIATIONS, _LINES, _MOST_DOTS = 3, 6, 400
_CAUTIOUS = f"rating - {_DEVIATIONS} * coalesce(deviation, 0)"
_MOST_VERDICTS = 20
_BOOKMAKERS = "bookmakers"


class ReplayView(View):
    """The summary, charts and export of a replayed history."""

    about = (
        "Who is strongest in a real history of matches, and which score (way of rating players) "
        "predicts its results best?"
    )
    columns, headings = COLUMNS, HEADINGS
    flags = (PLAYER, Flag("score", "the score for a replay's leaderboard"))

    def summary(self, top: int) -> Iterator[Block]:
        """Yield the verdicts, the next matches, the leaderboard and each score's accuracy."""
        scores, board = self._judged, self._leaderboard(self.points[0], None, top)
        if len(self.points) == 1 and (names := [r["player"] for r in board.rows if r["games"]]):
            yield Answer(f"The leaderboard is headed by {listed(names[:3])}.")
        for point in self.points[: min(top, _MOST_VERDICTS)]:
            yield from self._verdict(point, self._scores_of(point))
        if (more := len(self.points) - min(top, _MOST_VERDICTS)) > 0:
            yield Note(
                f"{more:,} more points are not summed up. `triptych show --point K` gives any."
            )
        yield from self._forecasts(self.points[0], top)
        yield board
        shown = [name for name in _SHOWN if any(row.get(name) is not None for row in scores)]
        rows = [{name: row[name] for name in ("point", "score", *shown)} for row in scores]
        title = "How often each score picked the better of two opponents, before their match"
        yield Table(title, self.labelled(rows[: max(top, 20)]), len(rows))

    def details(self, choice: Choice) -> Iterator[Block]:
        """Yield the chosen player's record or score's leaderboard, or else the summary."""
        if choice.player is not None:
            yield from self._player(choice.player)
        elif choice.score is not None:
            yield self._leaderboard(self.only_point(), choice.score, choice.top)
        else:
            yield from self.summary(choice.top)

    def charts(self) -> Iterator[Block]:
        """Yield the first point's finder, and charts of its leaders and of its scores."""
        point = self.points[0]
        scores = dict.fromkeys(row["score"] for row in self._judged)
        yield from (Note(f"`{n}` is {SCORE_MEANINGS[n]}.") for n in scores if n in SCORE_MEANINGS)
        if len(self.points) > 1:
            yield Note(f"The charts are of point {point} alone, of {len(self.points):,}.")
        score = self._score_for(point, None)
        if self._has_forecasts:
            sql = self._leaders_sql(point, _quoted(score))
            yield finder(self, point, score, sql, self._players(point))
        rows = self._leaders(point, score, 20)
        names = [f"{place}. {row['player'][:30]}" for place, row in enumerate(rows, 1)]
        errors = {"array": [2 * (row["deviation"] or 0) for row in rows], "thickness": 1}
        dots = charts.bars(score, names, (row["rating"] for row in rows))
        dots |= {"type": "scatter", "mode": "markers", "error_x": errors}
        yield charts.bar_chart(
            f"The leaders by {score}, give or take two deviations", [dots], score
        )
        if self._is_recent:
            yield self._over_time(point, score, [row["player"] for row in rows[:_LINES]])
            yield Note("A score's scale can drift over the years, so compare players on one date.")
            yield from self._gaps(point)
            yield from self._calibration(point)
            sql = "select score, parameter, value from replay_parameters where point = ?"
            if fitted := self.data.rows(sql, point):
                yield Table("Parameters, as fitted on the first half", fitted)

    def key_results(self) -> dict[int, Row]:
        """Return each score's accuracy and held-out measures, by point."""
        found: dict[int, Row] = {point: {} for point in self.points}
        for row in self._judged:
            own = found[row["point"]]
            own[f"{row['score']}_accuracy"] = row["pair_accuracy"]
            own |= {f"{row['score']}_{n}": row[n] for n in _SHOWN[1:] if row.get(n) is not None}
        return found

    def entrants(self, point: int) -> dict[str, Row]:
        """Return the games and Elo of each of the thousand highest rated players."""
        sql = "select player, elo, games from replay_players where point = ? order by elo desc"
        return {row.pop("player"): row for row in self.data.rows(f"{sql} limit 1000", point)}

    def export(self, choice: Choice) -> bytes:
        """Return the whole leaderboard as a file, which serves as a roster too."""
        point = self.only_point()
        score = _quoted(self._score_for(point, choice.score))
        return self.as_file(
            self._leaders_sql(point, score, "wins, spicy_index, elo, mu, sigma"),
            choice.suffix,
        )

    @property
    def _is_recent(self) -> bool:
        """Return whether the run has predictions. An older one has only players and accuracy."""
        return "replay_predictions" in self.run

    @property
    def _has_forecasts(self) -> bool:
        return "replay_forecasts" in self.run

    @property
    def _record(self) -> str:
        """Return the SQL columns of a record. An older run counts draws among its wins."""
        return "wins, draws, losses" if self._has_forecasts else "wins as first_or_tied"

    def _players(self, point: int) -> int:
        (count,) = self.data.rows("select count(*) n from replay_players where point = ?", point)
        return int(count["n"])

    def _forecasts(self, point: int, top: int, player: str | None = None) -> Iterator[Block]:
        sql = (
            "select *, count(*) over () as n from replay_forecasts where point = $1 and"
            " ($2::text is null or $2 in (first, second) or list_contains("
            " split(concat_ws(' + ', first, second), ' + '), $2)) order by fixture, p_first desc"
        )
        rows = self.data.rows(f"{sql} limit {top}", point, player) if self._has_forecasts else []
        shown = ("date", "first", "second", "p_first", "p_draw", "p_second", "likeliest")
        known = [name for name in shown if any(row[name] is not None for row in rows)]
        for row in rows:
            row["date"] = row["date"] and row["date"].date()
            row |= {n: Share(row[n]) for n in shown if n.startswith("p_") and row[n] is not None}
        if rows:
            title = f"The next matches, forecast by {rows[0]['score']}"
            if len(self.points) > 1:
                title += f", {self.label(point)}"
            yield Table(title, [{name: row[name] for name in known} for row in rows], rows[0]["n"])

    def _scores_of(self, point: int) -> list[Row]:
        return [row for row in self._scores if row["point"] == point]

    @property
    def _scores(self) -> list[Row]:
        """Return the judged scores without the bookmakers, who are never picked as the best."""
        return [row for row in self._judged if row["score"] != _BOOKMAKERS]

    @cached_property
    def _judged(self) -> list[Row]:
        by = "held_out_accuracy" if self._is_recent else "pair_accuracy"
        return self.data.rows(f"from replay_scores order by point, {by} desc, score")

    def _ranked(self, rows: list[Row]) -> tuple[str, list[Row]]:
        """Return the measure that judges a point's scores, and those that have it, best first."""
        first = rows[0]
        if first.get("job_fit") and first["held_out_duels"] == first["held_out_pairs"] > 0:
            judged = [row for row in rows if row["held_out_log_loss"] is not None]
            return "log_loss", sorted(judged, key=lambda row: row["held_out_log_loss"])
        return "accuracy", rows

    def _verdict(self, point: int, rows: list[Row]) -> Iterator[Block]:
        file, (measure, ranked) = self.parameters(point)["job.file"], self._ranked(rows)
        if len(self.points) > 1:
            file += f" ({self.label(point)})"
        best, value, margin = ranked[0], f"held_out_{measure}", f"{measure}_margin"
        matches = counted(best["matches"], "match", "matches")
        if not self._is_recent:
            yield Answer(f"{file} has {matches}. Run it again to tell the scores apart from noise.")
        elif best[margin] is None:
            yield Answer(f"{file}, with {matches}, is too short to tell the scores apart.")
        else:
            close = [row for row in ranked if abs(row[value] - best[value]) <= row[margin]]
            names = [str(SCORE_NAMES.get(row["score"], row["score"])) for row in close]
            verdict = f"{file} is predicted best by {names[0]}"
            if len(close) > 1:
                verdict = f"On {file}, the difference between {listed(names)} is within noise"
            loss = f" Its log loss there is {best[value]:.4f}." if measure == "log_loss" else ""
            yield Answer(
                f"{verdict}. In the second half of the {matches}, "
                f"{names[0] if names[1:] else 'it'} picked the better of two opponents "
                f"{best['held_out_accuracy']:.1%} of the time.{loss}"
            )
            yield from self._against_bookmakers(ranked)
            if not best["job_fit"]:
                yield Note("job.fit=true adds scores that are fitted to this history.")
        if lone := best["lone_matches"]:
            yield Note(f"Left out, for having one team only: {counted(lone, 'match', 'matches')}.")
        if large := best["oversized_matches"]:
            yield Note(
                "The spicy formula gives everyone 0 past 101 entrants, "
                f"as in {counted(large, 'match', 'matches')} here."
            )

    def _against_bookmakers(self, ranked: list[Row]) -> Iterator[Block]:
        best = next((row for row in ranked if row.get("rps_gap_margin") is not None), None)
        if best:
            gap, margin = best["rps_gap"], best["rps_gap_margin"]
            name = SCORE_NAMES.get(best["score"], best["score"])
            verdict = "better than" if gap > 0 else "worse than"
            yield Answer(
                f"The bookmakers forecast {verdict if abs(gap) > margin else 'within noise of'} "
                f"{name}. Over the {best['priced_matches']:,} held-out matches with odds, its "
                f"forecast error is {abs(gap):.4f} ± {margin:.4f} "
                f"{'above' if gap > 0 else 'below'} theirs (a 95% interval)."
            )

    def _score_for(self, point: int, wanted: str | None) -> str:
        """Return the wanted score, or else the best of those that know their uncertainty."""
        sql = f"select distinct score, deviation is not null as is_unsure from {self._ratings}"
        kinds = self.data.rows(f"{sql} where point = ?", point)
        if wanted is not None and wanted not in (names := sorted({row["score"] for row in kinds})):
            raise InputError(f"--score {excerpt(wanted)}: this run has {', '.join(names)}.")
        unsure = {row["score"] for row in kinds if row["is_unsure"]}
        _, ranked = self._ranked(self._scores_of(point))
        return wanted or next((row["score"] for row in ranked if row["score"] in unsure), "mu")

    @property
    def _ratings(self) -> str:
        older = (
            "(select point, 'mu' as score, player, mu as rating, sigma as deviation from "
            "replay_players)"
        )
        return "replay_ratings" if self._is_recent else older

    def _leaders_sql(self, point: int, score: str, records: str = "") -> str:
        return (
            f"select player, games, {records or self._record}, rating, deviation, "
            f"{_CAUTIOUS} as at_least "
            f"from {self._ratings} join replay_players using (point, player) "
            f"where point = {point} and score = {score} order by games = 0, at_least desc, player"
        )

    def _leaders(self, point: int, score: str, top: int) -> list[Row]:
        return self.data.rows(f"{self._leaders_sql(point, '?')} limit ?", score, top)

    def _leaderboard(self, point: int, wanted: str | None, top: int) -> Table:
        score = self._score_for(point, wanted)
        rows = [{"place": n, **row} for n, row in enumerate(self._leaders(point, score, top), 1)]
        count = self._players(point)
        title = f"Leaderboard by {score}" + (
            f", {self.label(point)}" if len(self.points) > 1 else ""
        )
        if all(row["deviation"] is None for row in rows):
            rows = [
                {k: v for k, v in row.items() if k not in ("deviation", "at_least")} for row in rows
            ]
        else:
            title += f", in order of the rating less {_DEVIATIONS} deviations"
        return Table(title, rows, count)

    def _player(self, name: str) -> Iterator[Block]:
        record = f"point, player, games, {self._record}, spicy_index, elo, mu, sigma"
        if not (
            rows := self.data.rows(f"select {record} from replay_players where player = ?", name)
        ):
            raise InputError(
                f"there is no player {excerpt(name)}. Spell the name as the file does."
            )
        yield Table("Record", self.labelled(rows))
        sql = f"select point, score, rating, deviation from {self._ratings} where player = ?"
        yield Table("Ratings", self.labelled(self.data.rows(sql, name)))
        yield from self._forecasts(self.points[0], 10, name)

    def _over_time(self, point: int, score: str, players: list[str]) -> Block:
        rows = self.data.rows(
            "select player, match, date, rating from replay_predictions join replay_matches"
            " using (point, match) where point = $1 and score = $2 and list_contains($3, player)"
            " qualify (row_number() over (partition by player order by match desc) - 1)"
            f" % (count(*) over (partition by player) // {_MOST_DOTS} + 1) = 0"
            " order by list_position($3, player), match",
            point,
            score,
            players,
        )
        x = "date" if all(row["date"] for row in rows) else "match"
        spelt = [row | {"date": str(row["date"])} for row in rows]
        title = (
            f"The first {len(players)} over time: {score} before each match, at up to "
            f"{_MOST_DOTS} of them"
        )
        return charts.chart(
            title,
            charts.lines(spelt, "player", x, "rating", mode="lines+markers", marker={"size": 3}),
            x,
            score,
        )

    def _gaps(self, point: int) -> Iterator[Block]:
        measure, ranked = self._ranked(self._scores_of(point))
        value, margin = f"held_out_{measure}", f"{measure}_margin"
        if ranked[0][margin] is not None:
            gaps = [abs(row[value] - ranked[0][value]) for row in ranked]
            bars = charts.bars("gap", (row["score"] for row in ranked), gaps)
            bars["error_x"] = {"array": [row[margin] for row in ranked], "thickness": 1}
            title = f"How far each score is behind {ranked[0]['score']}, with 95% intervals"
            yield charts.bar_chart(title, [bars], f"gap in held-out {measure.replace('_', ' ')}")

    def _calibration(self, point: int) -> Iterator[Block]:
        sql = (
            "select *, score || ': ' || outcome as line from replay_calibration where point = $1"
            " and (score = $2 or score in (select score from replay_strengths where point = $1))"
            " order by line desc, forecast"
        )
        rows = self.data.rows(sql, point, _BOOKMAKERS) if self._has_forecasts else []
        if not (shown := [row for row in rows if row["count"] >= 10]):
            yield Note("Calibration is drawn where there are enough held-out matches of two sides.")
            return
        ideal = charts.line("as forecast", (0, 1), (0, 1), line={"dash": "dot", "color": "#999"})
        traces = [*charts.lines(shown, "line", "forecast", "observed", mode="lines+markers"), ideal]
        axes = "the chance that was forecast", "how often it happened"
        yield charts.chart("Calibration on the held-out matches", traces, *axes)
        if sparse := len(rows) - len(shown):
            yield Note(f"Left out of that: {counted(sparse, 'dot')} of under ten forecasts.")


def _quoted(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


VIEW = ReplayView
