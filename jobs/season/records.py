"""A season's own records: the leaderboard, a player, a match, and the roster to carry on from."""

from collections.abc import Iterator

from triptych.sdk import InputError, excerpt
from triptych.sdk.views import Block, Choice, Note, Row, Table, Verbatim, View

from .model.roster_fields import COURSE_FIELDS

_RECORD = "name, level, spicy_index, games, wins, losses, win_rate, progression, elo, mu, sigma"
_COURSE_FIELDS = ", ".join(COURSE_FIELDS).replace("in_queue", "in_queue::int as in_queue")
_RULE = 40


def leaderboard(view: View, point: int, season: int, top: int) -> Table:
    """Return the table of a season's `top` players by spicy index."""
    rows = view.data.rows(
        f"select player, {_RECORD} from season_players where {_season(view, point, season)}"
        " order by spicy_index desc, player limit ?",
        top,
    )
    which = f", {view.label(point)}" if len(view.run.parameters) > 1 else ""
    ranked = [{"place": place, **_known(row)} for place, row in enumerate(rows, 1)]
    return Table(f"Leaderboard of season {season}{which}", ranked)


def player(view: View, point: int, choice: Choice) -> Iterator[Block]:
    """Yield a player's record, and their first 1,000 matches if the run stored them."""
    season = _season(view, point, choice.season)
    found = view.data.rows(
        f"select player, {_RECORD}, skill from season_players where {season}"
        " and (name = $1 or player::text = $1) order by name = $1 desc limit 1",
        choice.player,
    )
    if not found:
        raise InputError(
            f"there is no player {excerpt(choice.player)}. "
            "Give a name or a number from the leaderboard."
        )
    (record,) = found
    yield Table("Record", [_known(record)])
    if not view.parameters(point)["job.history"]:
        yield Note("Run with job.history=true to see each match.")
        return
    games = view.data.rows(
        "select round, match, team, rank, gain, "
        "(? + sum(gain) over (order by round))::bigint as spicy_index"
        f" from season_matches where {season} and player = ? order by round",
        record["spicy_index"] - record["progression"],
        record["player"],
    )
    yield Table("Matches", games[:1000], len(games))


def match(view: View, point: int, choice: Choice) -> Verbatim:
    """Return one match as the specified MATCH INFORMATION and MATCH RESULTS blocks.

    The spicy indices are shown as they stood at the time.
    """
    if not view.parameters(point)["job.history"]:
        raise InputError("this run stored no matches. Run it with job.history=true.")
    season = _season(view, point, choice.season)
    seats = view.data.rows(
        "with own as (select player, seat, rank, "
        f"gain from season_matches where {season} and match = $1),"
        f" later as (select player, sum(gain)::bigint as since from season_matches where {season}"
        " and match >= $1 and player in (select player from own) group by player)"
        " select name, level, spicy_index - since as before, rank, gain"
        f" from own join later using (player) join season_players using (player) where {season} "
        "order by seat",
        choice.match,
    )
    if not seats:
        (count,) = view.data.rows(
            f"select sum(matches)::bigint n from season_metrics where {season}"
        )
        raise InputError(
            f"--match {choice.match}: the season has {count['n']:,} matches, numbered from 0."
        )
    entrants = [f"{n}. {_card(row, row['before'])}" for n, row in enumerate(seats, 1)]
    finishers = [
        f"{row['rank']}. {_card(row, row['before'] + row['gain'])} (+{row['gain']})"
        for row in sorted(seats, key=lambda row: row["rank"])
    ]
    information = _framed(
        "MATCH INFORMATION", [f"Participants: {len(seats)}", "-" * _RULE, *entrants]
    )
    return Verbatim(f"{information}\n\n{_framed('MATCH RESULTS', finishers)}")


def roster(view: View, point: int, choice: Choice) -> bytes:
    """Return a season's final players as a roster file, without those who left.

    The file is CSV, or by its ending Parquet or the course's own format.
    """
    season = _season(view, point, choice.season)
    rest = f"from season_players where {season} and left_at is null order by player"
    if choice.suffix not in ("", ".csv", ".parquet", ".txt"):
        raise InputError("--output must end in .csv, .parquet or .txt.")
    if choice.suffix == ".txt":
        rows = view.data.rows(f"select {_COURSE_FIELDS} {rest}")
        lines = [" ".join(" ".join(map(str, row.values())).split()) for row in rows]
        return "\n".join([str(len(rows)), *lines, ""]).encode()
    return view.as_file(f"select {_COURSE_FIELDS}, elo, mu, sigma, skill {rest}", choice.suffix)


def _season(view: View, point: int, season: int) -> str:
    if season >= (seasons := view.parameters(point)["job.seasons"]):
        raise InputError(f"--season {season}: the seasons are 0 to {seasons - 1}.")
    return f"point = {point} and season = {season}"


def _known(row: Row) -> Row:
    return {name: value for name, value in row.items() if value is not None or name == "win_rate"}


def _card(row: Row, index: int) -> str:
    return f"[{row['name']} | Lvl: {row['level']} | Spicy: {index}]"


def _framed(title: str, lines: list[str]) -> str:
    return "\n".join(["=" * _RULE, title, "=" * _RULE, *lines, "=" * _RULE])
