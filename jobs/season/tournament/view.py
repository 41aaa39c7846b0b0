"""Shows who is likely to win, and which format finds the best entrant."""

import math
from collections.abc import Iterator
from functools import cached_property

from triptych.sdk import charts
from triptych.sdk.views import (
    Answer,
    Block,
    Choice,
    Estimate,
    Note,
    Row,
    Share,
    Table,
    View,
    estimate,
)

from ..comparing import choices_of, leaders, rivals
from ..wording import listed
from . import drawing

_FORMAT_KEYS = (
    "format",
    "competition",
    "seeding",
    "best_of",
    "legs",
    "rounds",
    "groups",
    "advance",
    "win",
    "draw",
)
_USES = {
    "job.best_of": ("knockout", "double_knockout", "groups"),
    "job.legs": ("knockout", "round_robin", "groups"),
    "job.rounds": ("swiss", "lobbies"),
    **dict.fromkeys(("job.groups", "job.advance"), ("groups",)),
}
_MEASURES = {
    "best_wins": "crowns the best entrant most often",
    "correlation": "ranks all entrants best",
}
_SHOWN, _LAST_ROUNDS = 3, 4
_PRIZES = "prizes"


class TournamentView(View):
    """The summary and charts of a run of tournaments, or of a league's season."""

    about = (
        "A tournament, or the rest of a season, is played many times to find each entrant's odds."
    )
    columns = {  # noqa: RUF012
        "title": "the chance to finish first",
        "relegated": "the chance to finish in the last job.relegated places",
        "expected place": "the mean final place; those who share a place take the best",
        "rating": "on Elo's scale",
        "best_wins": "how often the entrant who is truly the strongest finishes first",
        "correlation": "rank correlation of the final places with true strength; 1 is perfect",
        "dead matches": "those in which neither side's title or qualification was still open",
        "swing": "how much a win instead of a loss changes the title and relegation odds together",
    }

    headings = {  # noqa: RUF012
        "title": "chance to win",
        "best_wins": "strongest wins",
        "correlation": "places match strength",
        "difference": "goal difference",
    }

    goals = dict.fromkeys(_MEASURES, "max")

    def summary(self, top: int) -> Iterator[Block]:
        """Yield the formats compared, and each point's odds if there are at most three."""
        for game, formats in list(self._games.items())[:_SHOWN]:
            yield from self._compared(game, formats) if len(formats) > 1 else ()
        shown = self._shown
        for point in shown:
            yield from self._odds(point, top)
        if len(shown) < len(self.points):
            yield Note("`triptych show --point K` gives any one point's odds.")

    def details(self, choice: Choice) -> Iterator[Block]:
        """Return the summary's blocks, with room for at least 64 rows a table."""
        return self.summary(max(choice.top, 64))

    def charts(self) -> Iterator[Block]:
        """Yield charts of what each format's matches buy, and of the odds of each place."""
        for game, formats in list(self._games.items())[:_SHOWN]:
            if len(formats) > 1:
                yield self._price_chart(game, formats)
        for point in self._shown:
            yield from self._charts_of(point)

    def key_results(self) -> dict[int, Row]:
        """Return each format's measures and mean matches and rounds. A league has none."""
        names = (*_MEASURES, "matches", "rounds")
        return {p: {n: own[n] for n in names} for p, own in self._figures.items()}

    def entrants(self, point: int) -> dict[str, Row]:
        """Return each entrant's chances and expected place."""
        chances = ("title", "relegated") if self._relegated(point) else ("title",)
        return {
            row["player"]: {name: Share(row[name]) for name in chances}
            | {"expected place": row["expected_place"]}
            for row in self._players(point)
        }

    def _games_of(self, point: int) -> str:
        return "lobbies" if self.parameters(point)["job.format"] == "lobbies" else "matches"

    @cached_property
    def _figures(self) -> dict[int, Row]:
        return {row["point"]: row for row in self.data.rows("from tournament_formats")}

    @cached_property
    def _games(self) -> dict[str, dict[str, list[int]]]:
        """Return each format's points, one for each seed, by the keys that set the field."""
        games: dict[str, dict[str, list[int]]] = {}
        for game, points in rivals(self, (*_FORMAT_KEYS, "seed")).items():
            points = [point for point in points if point in self._figures]
            for point, name in choices_of(self, points, self._unused).items():
                same = games.setdefault(game, {}).setdefault(name.removeprefix("format="), [])
                seeds = {self.parameters(other)["seed"] for other in same}
                if self.parameters(point)["seed"] not in seeds:
                    same.append(point)
        return games

    @property
    def _shown(self) -> list[int]:
        return self.points if len(self.points) <= _SHOWN else []

    def _unused(self, point: int) -> list[str]:
        own = self.parameters(point)["job.format"]
        return ["seed", *(name for name, formats in _USES.items() if own not in formats)]

    def _mean(self, points: list[int], name: str) -> Estimate:
        """Return a figure's mean and margin over seeds, or else over one seed's repeats."""
        own = self._figures[points[0]]
        if len(points) > 1:
            return estimate(self._figures[point][name] for point in points)
        error = own.get(f"{name}_error")
        return Estimate(own[name], error and 1.96 * error)

    def _leaders(self, formats: dict[str, list[int]], measure: str) -> list[str]:
        """Return the best format by this measure, and then those within noise of it."""
        if all(len(points) > 1 for points in formats.values()):
            return leaders(
                formats, lambda name: [-self._figures[p][measure] for p in formats[name]]
            )
        means = {name: self._mean(points, measure) for name, points in formats.items()}
        ranked = sorted(means, key=lambda name: -(means[name].mean or 0))
        best = means[ranked[0]]

        def is_close(own: Estimate) -> bool:
            noise = math.hypot(own.margin or 1, best.margin or 1)
            return (best.mean or 0) - (own.mean or 0) <= noise

        return [name for name in ranked if is_close(means[name])]

    def _compared(self, game: str, formats: dict[str, list[int]]) -> Iterator[Block]:
        where = f"With {game}: " if game else ""
        for measure, words in _MEASURES.items():
            first, *close = self._leaders(formats, measure)
            value, cost = (self._mean(formats[first], name).mean for name in (measure, "matches"))
            figure = (
                f"{value:.1%} of the time"
                if measure == "best_wins"
                else f"a correlation of {value:.3f}"
            )
            noise = f" That is within noise of {listed(close, 3)}." if close else ""
            games = self._games_of(formats[first][0])
            yield Answer(f"{where}{first} {words}: {figure}, in {cost:,.0f} {games}.{noise}")
        rows = [
            {"format": name}
            | {n: self._mean(points, n) for n in _MEASURES}
            | {
                n.replace("_", " "): self._mean(points, n).mean
                for n in ("matches", "rounds", "dead_matches")
            }
            for name, points in formats.items()
        ]
        yield Table(f"{where}The formats compared (± is a 95% interval)", rows)
        if any(self._games_of(points[0]) == "lobbies" for points in formats.values()):
            yield Note(
                "For lobbies, that counts whole lobbies, each of many players, and not duels."
            )

    def _players(self, point: int) -> list[Row]:
        return self.data.rows(
            "from (from tournament_players where point = $1) join (select player,"
            " sum(probability * (place = 1)::int) as title, max(error) as error,"
            " sum(probability * (place > (select count(*) from tournament_players where point = $1)"
            " - $2)::int) as relegated from tournament_odds where point = $1 group by player)"
            " using (player) order by expected_place, player",
            point,
            self._relegated(point),
        )

    def _relegated(self, point: int) -> int:
        return int(self.parameters(point)["job.relegated"] or 0)

    def _odds(self, point: int, top: int) -> Iterator[Block]:
        rows, repeats = self._players(point), self.parameters(point)["job.repeats"]
        where, down = (
            f", with {self.label(point)}" if len(self.points) > 1 else "",
            self._relegated(point),
        )
        is_a_season, chances = point not in self._figures, drawing.chances_by_round(self, point)
        reached = self._main_rounds(point, chances)
        if reached:
            rows.sort(key=lambda row: -row["title"])
        yield Answer(f"Likeliest to win{where}: {_likeliest(rows, 'title', 3)}.")
        for heading, own in reached.items():
            if heading.startswith(("win ", "be ")):
                named = [{"player": name, "chance": chance} for name, chance in own.items()]
                count = max(3, round(sum(own.values())) + 1)
                yield Answer(
                    f"Likeliest to {heading}{where}: {_likeliest(named, 'chance', count)}."
                )
        if down:
            places = f"the last {down} places" if down > 1 else "last place"
            yield Answer(
                f"Likeliest to be relegated, in {places}{where}: "
                f"{_likeliest(rows, 'relegated', down + 1)}."
            )
        has_table = any(row["points"] is not None for row in rows)
        so_far = ("played", "points", "difference") if has_table else ("rating",)
        is_a_league = has_table and not any(row.get("group") for row in rows)
        table = [
            {"player": row["player"], "title": Share(row["title"])}
            | {heading: Share(own[row["player"]]) for heading, own in reached.items()}
            | ({"relegated": Share(row["relegated"])} if down else {})
            | ({} if reached else {"expected place": row["expected_place"]})
            | {name: _whole(row[name]) for name in so_far if row[name] is not None}
            for row in (rows if is_a_league and len(rows) <= 30 else rows[:top])
        ]
        margin = 1.96 * max(row["error"] for row in rows)
        title = f"Odds from {repeats:,} repeats{where} (95% intervals are at most ± {margin:.2%})"
        yield Table(title, table, len(rows))
        if mean := self._figures.get(point):
            yield Note(
                f"The strongest entrant wins {mean['best_wins']:.1%} of the time, in "
                f"{mean['matches']:,.4g} {self._games_of(point)} over {mean['rounds']:.3g} rounds."
            )
        yield from self._stakes(point, len(rows) - down, top) if is_a_season else ()

    def _stakes(self, point: int, safe: int, top: int) -> Iterator[Block]:
        odds = {"title": "place = 1", "relegated": f"place > {safe}"}
        columns = ", ".join(
            f"sum(probability * ({places})::int) filter (result = '{result}') as \"{name} {words}\""
            for name, places in odds.items()
            for result, words in (("win", "if won"), ("loss", "if lost"))
        )
        rows = self.data.rows(
            'select *, abs("title if won" - "title if lost") + abs("relegated if won" -'
            f' "relegated if lost") as swing from (select player, opponent, {columns}'
            " from tournament_stakes where point = ? group by all) order by swing desc, player",
            point,
        )
        if not self._relegated(point):
            rows = [{k: v for k, v in row.items() if not k.startswith("relegated")} for row in rows]
        shares = [{k: Share(v) if isinstance(v, float) else v for k, v in r.items()} for r in rows]
        if rows:
            yield Table("How much each team's next match matters", shares[:top], len(rows))

    def _main_rounds(
        self, point: int, chances: dict[tuple[str, str], dict[str, float]]
    ) -> dict[str, dict[str, float]]:
        """Return the chances that a summary shows beside the title's, by their headings.

        Those are the prizes, the longest bracket's last rounds, and its win if that is no title.
        """
        found = {f"be {name}": own for (stage, name), own in chances.items() if stage == _PRIZES}
        stages = [stage for stage, _ in chances if stage != _PRIZES]
        if not stages or not (
            point not in self._figures or self.parameters(point).get("job.competition")
        ):
            return found
        main = max(reversed(stages), key=stages.count)
        rounds = [(name, own) for (stage, name), own in chances.items() if stage == main]
        titles = {row["player"]: row["title"] for row in self._players(point)}
        for name, own in reversed(rounds[-_LAST_ROUNDS:]):
            if name != "winner":
                found |= {name: own} if min(own.values()) < 1 else {}
            elif own != titles:
                found[f"win the {main}"] = own
        return found

    def _charts_of(self, point: int) -> Iterator[Block]:
        where = f", {self.label(point)}" if len(self.points) > 1 else ""
        rows, chances = self._players(point), drawing.chances_by_round(self, point)
        players = [row["player"] for row in rows]
        yield from drawing.brackets(self, point, where)
        if chances:
            has_stages = len({stage for stage, _ in chances} - {_PRIZES}) > 1
            main = max(reversed([s for s, _ in chances]), key=[s for s, _ in chances].count)
            columns = {
                f"{stage}: {name}"
                if has_stages and stage not in (main, name, _PRIZES)
                else name: own
                for (stage, name), own in chances.items()
            }
            yield drawing.heat_map(
                f"The chance to reach each round{where}", "round", players, columns
            )
        yield from drawing.groups(rows, chances, where)
        sql = "from tournament_odds where point = ? and place <= ? order by place"
        places: dict[str, dict[str, float]] = {}
        for row in self.data.rows(sql, point, drawing.MOST_DRAWN):
            places.setdefault(str(row["place"]), {})[row["player"]] = row["probability"]
        yield drawing.heat_map(f"The chance of each final place{where}", "place", players, places)

    def _price_chart(self, game: str, formats: dict[str, list[int]]) -> Block:
        traces = [
            charts.line(
                name,
                [round(self._mean(points, "matches").mean or 0)],
                [self._mean(points, "best_wins").mean],
                mode="markers",
                marker={"size": 11},
            )
            for name, points in formats.items()
        ]
        title = "What each format's matches buy" + (f", with {game}" if game else "")
        costs = [trace["x"][0] for trace in traces]
        across = {"type": "log"} if max(costs) > 10 * min(costs) else {}
        axes = {"xaxis": across, "yaxis": {"tickformat": ".0%"}}
        games = " or ".join(sorted({self._games_of(own[0]) for own in formats.values()})[::-1])
        return charts.chart(title, traces, games, "how often the best entrant wins", **axes)


def _whole(number: float) -> float:
    return int(number) if number % 1 == 0 else number


def _likeliest(rows: list[Row], column: str, count: int) -> str:
    ranked = sorted((row for row in rows if row[column]), key=lambda row: -row[column])
    return listed([f"{row['player']} ({Share(row[column])})" for row in ranked[:count]])


VIEW = TournamentView
