"""Draws a competition's rounds for the report: its brackets, its groups, and who gets how far."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from triptych.sdk import charts
from triptych.sdk.pages import render
from triptych.sdk.views import Block, Html, Row, Share, Table, View

_HOME = Path(__file__).parent
_LIKELIEST, MOST_DRAWN = 2, 48


def chances_by_round(view: View, point: int) -> dict[tuple[str, str], dict[str, float]]:
    """Return each entrant's chance to reach each round, by its stage and name, in order of play."""
    found: dict[tuple[str, str], dict[str, float]] = {}
    if "tournament_rounds" in view.run:
        for row in view.data.rows("from tournament_rounds where point = ? order by step", point):
            found.setdefault((row["stage"], row["round"]), {})[row["player"]] = row["probability"]
    return found


def brackets(view: View, point: int, where: str) -> Iterator[Block]:
    """Yield each bracket's last rounds, with the likeliest entrants in every slot."""
    if "tournament_bracket" not in view.run:
        return
    rows = view.data.rows(
        "select *, count(*) over (partition by step, slot) as rivals from tournament_bracket"
        " where point = ? qualify row_number() over (partition by step, slot order by probability"
        f" desc, player) <= {_LIKELIEST} order by step, slot, probability desc, player",
        point,
    )
    for stage, own in groupby(rows, lambda row: row["stage"]):
        steps = [list(each) for _, each in groupby(own, lambda row: row["step"])]
        last = max(row["slot"] for row in steps[-1])
        rounds = []
        for at, step in enumerate(steps):
            slots: list[list[Row]] = [[] for _ in range(last << len(steps) - 1 - at)]
            for row in step:
                slots[row["slot"] - 1].append(row | {"chance": str(Share(row["probability"]))})
            ties = [slots[n : n + 2] for n in range(0, len(slots), 2)]
            rounds.append({"name": step[0]["round"], "ties": ties})
        markup = render(_HOME / "bracket.html", rounds=rounds, likeliest=_LIKELIEST)
        yield Html(f"{stage[:1].upper()}{stage[1:]}{where}", markup, (_HOME / "bracket.css",))


def groups(
    players: list[Row], chances: dict[tuple[str, str], dict[str, float]], where: str
) -> Iterator[Block]:
    """Yield the groups as they stand, with each team's chance to reach the next stage."""
    if not (chances and any(row.get("group") for row in players)):
        return
    going_on = next(iter(chances.values()))
    members = [row for row in players if row["group"]]
    members.sort(key=lambda r: (r["group"].zfill(9), -(r["points"] or 0), -going_on[r["player"]]))
    shown = [
        n
        for n in ("group", "player", "played", "points", "difference")
        if members[0][n] is not None
    ]
    rows = [
        {n: row[n] for n in shown} | {"goes on": Share(going_on[row["player"]])} for row in members
    ]
    yield Table(f"The groups{where}", rows)


def heat_map(
    title: str, across: str, players: list[str], columns: dict[str, dict[str, float]]
) -> Block:
    """Return a chart of chances, with a row for each of the first entrants."""
    shown = players[:MOST_DRAWN]
    cells = {
        "type": "heatmap",
        "x": [*map(charts.text, columns)],
        "y": [*map(charts.text, shown)],
        "z": [[own[name] for own in columns.values()] for name in shown],
        "colorscale": [[0, "#fff"], [0.3, "#93b4f5"], [1, "#1e3a8a"]],
        "colorbar": {"tickformat": ".0%", "thickness": 12},
        "hovertemplate": f"%{{y}}, {across} %{{x}}: %{{z:.1%}}<extra></extra>",
    }
    if len(columns) <= 8:
        cells["texttemplate"] = "%{z:.0%}"
    if len(players) > MOST_DRAWN:
        title += f", for the first {MOST_DRAWN} of {len(players):,}"
    axes = {"xaxis": {"type": "category"}, "yaxis": {"type": "category", "autorange": "reversed"}}
    return charts.chart(title, [cells], across, "", height=150 + 22 * len(shown), **axes)
