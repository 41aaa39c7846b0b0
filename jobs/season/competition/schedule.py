"""Finds a history's current season, as a list of games that were played or are to come."""

import difflib
import re
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt
from triptych.sdk.sheets import Column, dates

from ..history.reading import History

MOST_FIXTURES, _MOST_GAMES, _LONGEST_DAYS = 20_000, 200_000, 400
_KNOCKOUT = re.compile(
    r"final|semi|quarter|play.?(off|in)|knock.?out|wild.?card|post.?season|elimination"
    r"|round of \d|last \d|\b1/\d|(^|, )(qf|sf|f|br|wc|div|con|sb|post)\d?(,|$)"
)
_THIRD_PLACE = re.compile(r"(third|3rd).?place|bronze|(^|, )br$")
_ROUNDS_TO_GO = {r"quarter|\bqf": 3, r"semi|\bsf|\bcon$": 2, r"\bfinal$|(^|, )(f|sb|the final)$": 1}
_GROUP = re.compile(r"\b(?:group|pool|gruppe|grupo|groupe) ?([a-z]|\d+)\b", re.I)


class Game(NamedTuple):
    """One match of a season, with its sides in the file's order."""

    first: str
    second: str
    edge: int
    """1 if the first side is at home, -1 if the second is, and 0 on neutral ground."""
    lead: int | None
    """1, 0 or -1 as the first side won, drew or lost. None if it is still to be played."""
    goals: tuple[float, float] | None = None
    match: int = -1
    """Its number among the history's results."""
    seconds: float = 0
    row: int = 0
    label: str = ""
    is_knockout: bool = False
    group: str = ""
    is_overtime: bool = False
    shoot_out: int = 0

    def __str__(self) -> str:
        label = f" ({self.label[:40]})" if self.label else ""
        return f"{excerpt(self.first)} against {excerpt(self.second)}{label}"


class Schedule(NamedTuple):
    """A season's games, results first, and what else its file says of it."""

    file: str
    games: list[Game]
    has_more_rounds: bool = False
    """Whether it lists knockout games whose sides are not known yet."""
    has_home: bool = False
    says_overtime: bool = False
    figures: dict[str, Array] = {}  # noqa: RUF012
    """By row, for both sides."""
    follows_a_round_robin: bool = False
    """Whether the matches just before it make a double round robin of its size."""


def schedule_of(
    file: str, history: History, since: str | None, aliases: dict[str, str]
) -> Schedule:
    """Return the games of a history's current season, or raise `InputError`."""
    matches, fixtures, details = history.matches, history.fixtures, history.details
    if any(len(own.player) != 2 * own.total for own in (matches, fixtures.matches)):
        raise InputError(f"{file}: a competition's matches are of two sides, each with one name.")
    played, coming = map(np.flatnonzero, _in_the_season(file, history, since))
    if len(played) > _MOST_GAMES or len(coming) > MOST_FIXTURES:
        raise InputError(
            f"{file}: its season has {len(played):,} results and {len(coming):,} fixtures. It may "
            f"have {_MOST_GAMES:,} and {MOST_FIXTURES:,}. Check job.since."
        )
    names = [aliases.get(name, name) for name in fixtures.names.to_pylist()]
    games = [_result(history, match, names) for match in played.tolist()]
    for at in coming.tolist():
        first, second = (names[each] for each in fixtures.matches.player[2 * at : 2 * at + 2])
        edge = int(fixtures.matches.edge[2 * at]) - int(fixtures.matches.edge[2 * at + 1])
        when, row = float(np.nan_to_num(fixtures.seconds[at])), int(fixtures.rows[at])
        games.append(Game(first, second, edge, None, seconds=when, row=row))
    follows = _follows_a_round_robin(history, played)
    if not details:
        return Schedule(
            file, games, has_home=any(g.edge for g in games), follows_a_round_robin=follows
        )
    labels, groups = list(details.labels), list(details.groups)
    undecided = {labels[row] for row in fixtures.undecided_rows}
    knockouts = _knockout_labels({labels[game.row] for game in games} | undecided)
    is_overtime = (
        np.zeros(len(labels), bool) if details.is_overtime is None else details.is_overtime
    )
    games = [
        game._replace(
            label=labels[game.row],
            is_knockout=labels[game.row] in knockouts,
            group=group_in(groups[game.row])
            or "".join(_GROUP.findall(labels[game.row])[:1]).upper(),
            is_overtime=bool(is_overtime[game.row]),
            shoot_out=int(details.shoot_out[game.row]),
        )
        for game in games
    ]
    known = details.has_home, details.is_overtime is not None, details.figures
    return Schedule(file, games, bool(undecided & knockouts), *known, follows)


def without_undecided(schedule: Schedule, listed: set[str]) -> tuple[Schedule, list[str]]:
    """Return a schedule without the knockout fixtures whose sides are still to be decided.

    Such a side, however it is written, is in none of the other games and is not `listed`.
    """
    if all(game.is_knockout for game in schedule.games):
        return schedule, []
    sure = (game for game in schedule.games if game.lead is not None or not game.is_knockout)
    known = listed | {name for game in sure for name in (game.first, game.second)}
    games = [game for game in schedule.games if {game.first, game.second} <= known]
    unknown = [n for game in schedule.games for n in (game.first, game.second) if n not in known]
    if not unknown:
        return schedule, []
    for name in unknown:
        for near in difflib.get_close_matches(name, known, 1, 0.75):
            raise InputError(
                f"{schedule.file}: {excerpt(name)} is only in its knockout. If that is "
                f"{excerpt(near)}, spell it one way. If it is still to be decided, write TBD."
            )
    note = (
        f"{schedule.file}: left out {len(schedule.games) - len(games):,} knockout fixtures with a "
        f"side like {excerpt(unknown[0])}, which has no other game and so is still to be decided."
    )
    return schedule._replace(games=games, has_more_rounds=True), [note]


def group_in(cell: str) -> str:
    """Return the group that a cell names: "A" for "Group a", and otherwise the cell itself."""
    found = _GROUP.search(cell)
    return (found[1] if found else cell).upper()


def rounds_to_go(label: str) -> int | None:
    """Return how many rounds a knockout has from this one on, if its label says: 1 for a final."""
    label = re.sub(r"\W*(\b(1st|2nd|first|second) leg|\b(leg|game) \d)\W*$", "", label.lower())
    if found := re.search(r"(?:round of |last |\br)(\d+)\b", label):
        return int(found[1]).bit_length() - 1
    if found := re.search(r"\b1/(\d+)", label):
        return int(found[1]).bit_length()
    return next((count for words, count in _ROUNDS_TO_GO.items() if re.search(words, label)), None)


def is_for_third_place(game: Game) -> bool:
    """Return whether a game's label calls it the match for third place."""
    return bool(_THIRD_PLACE.search(game.label.lower()))


def _knockout_labels(labels: set[str]) -> set[str]:
    """Return the labels that name knockout rounds. R16 is one unless there is an R15, say."""
    numbered = {label for label in labels if re.fullmatch(r"(?i)r\d+", label)}
    sizes = numbered if {label[1:] for label in numbered} <= {"16", "32", "64", "128"} else set()
    named = (
        label
        for label in labels
        if _KNOCKOUT.search(label.lower()) or _THIRD_PLACE.search(label.lower())
    )
    return {*named, *sizes}


def _result(history: History, match: int, names: list[str]) -> Game:
    matches, row, two = history.matches, int(history.rows[match]), slice(2 * match, 2 * match + 2)
    winner, loser = (names[each] for each in matches.player[two])
    edge, lead = -int(np.diff(matches.edge[two].astype(int))[0]), int(matches.place[2 * match + 1])
    total, margin = history.totals[match], abs(np.diff(matches.points[two])[0])
    goals = None if np.isnan(total + margin) else ((total + margin) / 2, (total - margin) / 2)
    rest = match, float(np.nan_to_num(history.seconds[match])), row
    if history.details.lead[row] < 0 if history.details else edge < 0:
        return Game(loser, winner, -edge, -lead, goals and (goals[1], goals[0]), *rest)
    return Game(winner, loser, edge, lead, goals, *rest)


def _follows_a_round_robin(history: History, played: Array) -> bool:
    pairs = history.matches.player.reshape(-1, 2)
    teams, earlier = len(np.unique(pairs[played])), pairs[: played.min(initial=len(pairs))]
    last = np.sort(earlier[max(0, len(earlier) - teams * (teams - 1)) :], axis=1)
    counts = np.unique(last, axis=0, return_counts=True)[1]
    is_whole = len(last) == teams * (teams - 1) > 0 and len(np.unique(last)) == teams
    return is_whole and bool((counts == 2).all())


def _in_the_season(file: str, history: History, since: str | None) -> tuple[Array, Array]:
    """Return masks of the season's matches and fixtures. Earlier ones only teach ratings."""
    before, after = history.seconds, history.fixtures.seconds
    if since:
        start, other = (each[0] for each in dates(Column.of([since])))
        if start != other:
            raise InputError(
                f"job.since={excerpt(since)} is no clear date. Write it like 2026-08-01."
            )
        if np.isnan(np.r_[before, after]).all():
            raise InputError(f"job.since needs dates, and {file} has none that can be read.")
        return np.fmax.accumulate(before) >= start, ~(after < start)
    if history.seasons and len(before) + len(after):
        played, coming = history.seasons
        is_under_way = len(played) and (not len(coming) or played[-1] in coming)
        current = played[-1] if is_under_way else coming[-1]
        return played == current, coming == current
    known = np.r_[before, after][~np.isnan(np.r_[before, after])]
    if len(known) and np.ptp(known) > _LONGEST_DAYS * 86_400:
        raise InputError(
            f"{file} covers more than one year. Say when this season began, like "
            "job.since=2026-08-01. Earlier matches then count for the ratings alone."
        )
    return np.ones(len(before), bool), np.ones(len(after), bool)
