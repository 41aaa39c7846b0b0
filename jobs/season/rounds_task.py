"""The season job's one task: play some rounds, and encode their rows where they were played."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from triptych.sdk.encoded import encoded
from triptych.sdk.threads import side_by_side

from .model.season import Round, Rules, Season, begin, play_rounds, take_rows
from .roster import Roster
from .tables import TABLES, standings

_ROWS_A_PIECE = {"season_matches": 2_000_000, "season_players": 125_000}


class Stride(NamedTuple):
    """The result of playing some rounds of a season: the round reached, and rows by table."""

    number: int
    round: int
    season: Season | None
    """The state to carry on from; None once the season is over."""
    rows: list[tuple[str, Any]]


def play_stride(
    rules: Rules, roster: Roster | None, season: Season | int, rounds: int, batch: int | None
) -> Stride:
    """Play up to `rounds` more rounds of a season. Given a number, begin that season first."""
    season = begin(rules, season) if isinstance(season, int) else season
    play_rounds(rules, season, min(season.round + rounds, rules.rounds), batch)
    history, season.history, is_over = season.history, [], season.round == rules.rounds
    pieces = [
        partial(_matches, season.number, rules.game.lobby, some) for some in _grouped(history)
    ]
    if is_over:
        step = _ROWS_A_PIECE["season_players"]
        starts = range(0, rules.everyone, step)
        pieces += [partial(_players, rules, roster, season, slice(s, s + step)) for s in starts]
        pieces += [partial(_ratings, season, score) for score in season.followers]
    rows = [*take_rows(season), *side_by_side(pieces)]
    return Stride(season.number, season.round, None if is_over else season, rows)


def _grouped(history: list[Round]) -> Iterator[list[Round]]:
    group, rows = [], 0
    for played in history:
        group.append(played)
        rows += len(played.lineup)
        if rows >= _ROWS_A_PIECE["season_matches"] or played is history[-1]:
            yield group
            group, rows = [], 0


def _matches(season: int, lobby: int, rounds: list[Round]) -> tuple[str, Any]:
    sizes, seats = [len(each.lineup) for each in rounds], np.concatenate([r.seats for r in rounds])
    match, seat = np.divmod(np.arange(max(sizes), dtype=np.int32), lobby)
    columns = {
        "season": season,
        "round": np.repeat(np.array([each.number for each in rounds], np.int32), sizes),
        "match": np.concatenate([np.int64(r.first_match) + match[: len(r.lineup)] for r in rounds]),
        "player": np.concatenate([each.lineup for each in rounds]).view(np.int32),
        "seat": np.concatenate([seat[:size] for size in sizes], dtype=np.int16, casting="unsafe"),
        **{name: seats[name] for name in ("team", "rank", "gain")},
    }
    return "season_matches", encoded(TABLES["season_matches"], columns)


def _players(rules: Rules, roster: Roster | None, season: Season, part: slice) -> tuple[str, Any]:
    return "season_players", encoded(
        TABLES["season_players"], standings(rules, roster, season, part)
    )


def _ratings(season: Season, score: str) -> tuple[str, Any]:
    players, deviations = (
        np.arange(len(season.players)),
        season.followers[score].deviations(season.round),
    )
    columns = {"season": season.number, "player": players, "score": score}
    columns |= {
        "rating": season.ratings(score, players),
        "deviation": pa.array(deviations, from_pandas=True),
    }
    return "season_ratings", encoded(TABLES["season_ratings"], columns)
