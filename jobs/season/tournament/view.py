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

_FORMAT_KEYS = (
    "format",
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
    "job.legs": ("round_robin", "groups"),
    "job.rounds": ("swiss", "lobbies"),
    **dict.fromkeys(("job.groups", "job.advance"), ("groups",)),
}
_MEASURES = {
    "best_wins": "crowns the best entrant most often",
    "correlation": "ranks all entrants best",
}
_SHOWN, _DRAWN = 3, 40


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
            yield self._places_chart(point)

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
            "select player, played, points, difference, rating, expected_place,"
            " sum(probability * (place = 1)::int) as title, max(error) as error,"
            " sum(probability * (place > (select count(*) from tournament_players where point = $1)"
            " - $2)::int) as relegated from (from tournament_players where point = $1)"
            " join (select player, place, probability, error from tournament_odds where point = $1)"
            " using (player) group by all order by expected_place, player",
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
        is_a_season = point not in self._figures
        yield Answer(f"Likeliest to win{where}: {_likeliest(rows, 'title', 3)}.")
        if down:
            places = f"the last {down} places" if down > 1 else "last place"
            yield Answer(
                f"Likeliest to be relegated, in {places}{where}: "
                f"{_likeliest(rows, 'relegated', down + 1)}."
            )
        so_far = ("played", "points", "difference") if is_a_season else ("rating",)
        table = [
            {"player": row["player"], "title": Share(row["title"])}
            | ({"relegated": Share(row["relegated"])} if down else {})
            | {"expected place": row["expected_place"]}
            | {name: row[name] for name in so_far if row[name] is not None}
            for row in (rows if is_a_season and len(rows) <= 30 else rows[:top])
        ]
        margin = 1.96 * max(row["error"] for row in rows)
        title = f"Odds from {repeats:,} repeats{where} (95% intervals are at most ± {margin:.2%})"
        yield Table(title, table, len(rows))
        if own := self._figures.get(point):
            yield Note(
                f"The strongest entrant wins {own['best_wins']:.1%} of the time, in "
                f"{own['matches']:,.4g} {self._games_of(point)} over {own['rounds']:.3g} rounds."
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
        shares = [{k: Share(v) if isinstance(v, float) else v for k, v in r.items()} for r in rows]
        yield Table(
            "How much each team's next match matters", shares[: min(top, len(rows))], len(rows)
        )

    def _places_chart(self, point: int) -> Block:
        players = [row["player"] for row in self._players(point)]
        sql = (
            "select player, place, probability from tournament_odds where point = ? and place <= ?"
        )
        odds = {
            (r["player"], r["place"]): r["probability"] for r in self.data.rows(sql, point, _DRAWN)
        }
        places, shown = sorted({place for _, place in odds}), players[:_DRAWN]
        cells = {
            "type": "heatmap",
            "x": [*map(str, places)],
            "y": [charts.text(name) for name in shown],
            "z": [[odds[name, place] for place in places] for name in shown],
            "colorscale": [[0, "#fff"], [0.3, "#93b4f5"], [1, "#1e3a8a"]],
            "colorbar": {"tickformat": ".0%", "thickness": 12},
            "hovertemplate": "%{y}, place %{x}: %{z:.1%}<extra></extra>",
        }
        title = "The chance of each final place" + (
            f", {self.label(point)}" if len(self.points) > 1 else ""
        )
        if len(players) > _DRAWN:
            title += f", for the first {_DRAWN} of {len(players):,}"
        axes = {
            "xaxis": {"type": "category"},
            "yaxis": {"type": "category", "autorange": "reversed"},
        }
        return charts.chart(title, [cells], "place", "", height=120 + 22 * len(shown), **axes)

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


def _likeliest(rows: list[Row], column: str, count: int) -> str:
    ranked = sorted((row for row in rows if row[column]), key=lambda row: -row[column])
    return listed([f"{row['player']} ({Share(row[column])})" for row in ranked[:count]])


VIEW = TournamentView
