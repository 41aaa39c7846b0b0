"""The report's finder: any player's record, rating over time and next matches."""

from pathlib import Path
from typing import Any

from triptych.sdk.pages import render
from triptych.sdk.views import Html, View

_MOST_PLAYERS, _MOST_DOTS, _DOTS_EACH, _NEXT = 50_000, 150_000, 300, 5
_MOST_SEATS = 400_000
"""Of a longer history, the page has the leaders whose matches add up to this."""


def finder(view: View, point: int, score: str, leaders_sql: str, everyone: int) -> Html:
    """Return the report's search box, with the leaders' records, ratings and next matches.

    Each line of ratings is thinned, so that all of them fit the page.
    """
    leaders = view.data.rows(
        f"from ({leaders_sql} limit {_MOST_PLAYERS}) qualify sum(games) over (order by games = 0,"
        f" at_least desc, player) - games < {_MOST_SEATS} order by games = 0, at_least desc, player"
    )
    stories: dict[str, dict[str, Any]] = {}
    for place, row in enumerate(leaders, 1):
        record = [row[name] for name in ("games", "wins", "draws", "losses")]
        stories[row["player"]] = {"now": [place, round(row["rating"], 2), *record]}
    dots = max(3, min(_DOTS_EACH, _MOST_DOTS // max(1, len(leaders))))
    lines = view.data.rows(
        "select player, list(coalesce(date::date::varchar, match::varchar) order by match) as x,"
        " list(round(rating, 2) order by match) as y from (select player, match, rating"
        " from replay_predictions where point = $1 and score = $2"
        " and player in (select unnest($4)) qualify (row_number() over (partition by "
        "player order by match desc) - 1)"
        " % ceil(count(*) over (partition by player) / $3)::int = 0)"
        " join (from replay_matches where point = $1) using (match) group by player",
        point,
        score,
        dots,
        list(stories),
    )
    for row in (row for row in lines if row["player"] in stories):
        stories[row["player"]] |= {"x": row["x"], "y": row["y"]}
    sql = "from replay_forecasts where point = ? order by fixture"
    for row in view.data.rows(sql, point):
        when = f"{row['date']:%Y-%m-%d}" if row["date"] else ""
        for own, other in (("first", "second"), ("second", "first")):
            chances = [row[f"p_{own}"], row["p_draw"], row[f"p_{other}"]]
            names = [row[own]] if row[own] in stories else (row[own] or "").split(" + ")
            for name in filter(None, names):
                coming = stories.setdefault(name, {}).setdefault("next", [])
                if len(coming) < _NEXT:
                    coming.append([when, row[other], *chances])
    home = Path(__file__).parent
    values = {"score": score, "dots": dots, "left_out": everyone - len(leaders)}
    markup = render(home / "story.html", stories=sorted(stories.items()), **values)
    return Html("Find a player or team", markup, (home / "story.js",))
