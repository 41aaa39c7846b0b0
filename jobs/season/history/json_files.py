"""Makes a table from JSON: openfootball's matches, or the Elo-MMR project's contests."""

import json
from typing import Any

import numpy as np

from triptych.sdk import InputError
from triptych.sdk.sheets import Column, Sheet, on_lines

_NEEDED = ("home", "away", "home_score", "away_score", "match", "player", "rank")


def json_table(file: str, text: str, encoding: str) -> Sheet:
    """Return a JSON file's results as a table, or raise `InputError`."""
    try:
        found = json.loads(text)
        is_football = isinstance(found, dict) and ("matches" in found or "rounds" in found)
        rows = _matches(found) if is_football else _standings(file, found)
        columns = {name: Column.of([row[name] for row in rows]) for name in rows[0]}
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: it is not JSON. Save it again.") from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(
            f'{file}: write a contest as {{"standings": [[player, first, last], ...]}}, with '
            'places from 0, or matches as {"matches": [{"team1": "Ash", "team2": "Elm", "score": '
            '{"ft": '
            "[2, 1]}}, ...]}. Or save the results as CSV."
        ) from None
    filled = {n: own for n, own in columns.items() if n in _NEEDED or not own.matches("").all()}
    locate = on_lines(file, "match" if is_football else "standing")
    return Sheet(file, filled, np.arange(1, len(rows) + 1), locate, f"JSON in {encoding}")


def _standings(file: str, found: Any) -> list[dict[str, str]]:
    """Return a row for each [player, first place, last place] of one contest or several."""
    return [
        {
            "match": f"{file} {number}",
            "player": str(player or ""),
            "rank": str(low + 1),
            "time_seconds": str(contest.get("time_seconds") or ""),
        }
        for number, contest in enumerate(found if isinstance(found, list) else [found])
        for player, low, _ in contest["standings"]
    ]


def _matches(found: dict[str, Any]) -> list[dict[str, str]]:
    rounds = found.get("rounds") or [{"matches": found["matches"]}]
    return [_match({"round": own.get("name"), **each}) for own in rounds for each in own["matches"]]


def _match(match: dict[str, Any]) -> dict[str, str]:
    """Return one match as a row. Its score is the last before any shoot-out."""
    score = match.get("score") or {}
    parts = {"ft": score} if isinstance(score, list) else dict(score)
    for part, suffix in (("ft", ""), ("et", "et"), ("p", "p")):  # the layout of older files
        if match.get(f"score1{suffix}") is not None:
            parts.setdefault(part, [match[f"score1{suffix}"], match[f"score2{suffix}"]])
    goals, pens = parts.get("et") or parts.get("ft") or [None] * 2, parts.get("p") or [None] * 2
    is_settled = goals[0] == goals[1] and pens[0] != pens[1]
    cells = {
        name: match.get(name) for name in ("date", "time", "stage", "round", "group", "status")
    }
    cells |= {"home": match["team1"], "away": match["team2"]}
    cells |= {"home_score": goals[0], "away_score": goals[1]}
    cells |= {"home_pens": pens[0], "away_pens": pens[1]}
    cells["winner"] = cells["home" if pens[0] > pens[1] else "away"] if is_settled else None
    cells["overtime"] = "yes" if parts.get("et") or parts.get("p") else None
    return {name: _text(value) for name, value in cells.items()}


def _text(value: Any) -> str:
    return "" if value is None else str(value["name"] if isinstance(value, dict) else value)
