"""Builds a league's or groups' table from its rules, and from its games so far."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt
from triptych.sdk.sheets import plain

from ..formats import table as kernels
from ..formats.round_robin import all_pairings
from ..formats.table import Fixtures, Table
from .rules import Bonus, TableRules
from .schedule import MOST_FIXTURES, Game, Schedule
from .scoring import HALVES, marks_of, marks_of_lines, no_lines

_ORDERS = {
    "points": (kernels.MARKS, kernels.POINTS),
    "difference": (kernels.MARKS, kernels.DIFFERENCE),
    "scored": (kernels.MARKS, kernels.SCORED),
    "wins": (kernels.WINS, -1),
    "away_scored": (kernels.AWAY_SCORED, -1),
    "head_to_head": (kernels.AMONG_TIED, kernels.POINTS | kernels.DIFFERENCE),
    "mini_league": (kernels.AMONG_TIED, -1),
}
_BY_GOALS = {"difference", "scored", "away_scored"}


class Seating(NamedTuple):
    """Who sits where in a table."""

    starts: Array
    """Each group's first seat, and the number of seats."""
    seats: dict[str, int]
    """By name, if that is the same in all repeats. Otherwise it is empty."""

    @property
    def groups(self) -> Array:
        """Return each seat's group."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def games_of(rules: TableRules, seating: Seating, games: list[Game], is_first: bool) -> list[Game]:
    """Return a table's games: those within a group, until its fixtures are full."""
    found, groups, met = [], seating.groups, Counter[frozenset[str] | str]()
    for game in games:
        pair = frozenset((game.first, game.second))
        if not pair <= seating.seats.keys() or (is_first and game.is_knockout):
            continue
        has_room = met[pair] < rules.legs or not rules.complete
        has_room &= not rules.pots or max(met[name] for name in pair) < 2 * rules.pots
        if has_room and len({groups[seating.seats[name]] for name in pair}) == 1:
            found.append(game)
            met.update([pair, *pair])
    return found


def settled(rules: TableRules, schedule: Schedule, games: list[Game]) -> TableRules:
    """Return the rules with their tiebreaks set, or raise `InputError` if the file cannot serve."""
    played = [game for game in games if game.lead is not None]
    lacks_goals = sum(game.goals is None for game in played) > len(played) / 10
    if not played and any(game.lead is not None for game in schedule.games):
        lacks_goals = all(game.goals is None for game in schedule.games)
    usual = ["wins"] if lacks_goals else ["difference", "scored"]
    rules = rules.model_copy(
        update={"tiebreaks": usual if rules.tiebreaks is None else rules.tiebreaks}
    )
    if lacks_goals and (rules.bonuses or _BY_GOALS & {*(rules.tiebreaks or ())}):
        raise InputError(
            "the tiebreaks or bonuses go by goals, and the file lacks scores. Use wins."
        )
    if rules.points.go_by_overtime and played and not schedule.says_overtime:
        raise InputError(
            f"the points go by overtime, and {schedule.file} marks none. Name its column with "
            "job.overtime, or add job.overtime=none if no match has had any."
        )
    return rules


def uses_goals(rules: TableRules) -> bool:
    """Return whether a table's places can depend on scores."""
    return bool(rules.bonuses or {*(rules.tiebreaks or ())} - {"wins"})


def table_of(
    rules: TableRules,
    seating: Seating,
    schedule: Schedule,
    games: list[Game],
    favoured: Array,
    carries: bool,
) -> Table:
    """Return a table as it stands, with its missing fixtures made, and no score lines yet.

    If any table of its competition `carries` totals, all of them keep every kind.
    """
    count, order = seating.starts[-1], _order_of(rules, bool(favoured.any()))
    totals, between = _so_far(rules, seating, schedule, [g for g in games if g.lead is not None])
    fixtures, is_listed = _fixtures(rules, seating, games)
    if kernels.AMONG_TIED not in order[:, 0]:
        between = between[:0, :0].copy()
    elif len(fixtures.sides) > MOST_FIXTURES:
        raise InputError(f"head-to-head tiebreaks are for up to {MOST_FIXTURES:,} fixtures.")
    next_fixtures = np.full(count, -1)
    for at in np.flatnonzero(is_listed)[::-1]:
        next_fixtures[fixtures.sides[at]] = at
    best = rules.best
    if best and best.count >= (np.diff(seating.starts) >= best.place).sum():
        raise InputError(f"`best` takes {best.count} in place {best.place}, and needs more groups.")
    marks = marks_of_lines(for_the_future(rules, schedule, games), no_lines(), 0)
    return Table(
        seating.starts,
        fixtures,
        marks,
        totals if carries or {kernels.WINS, kernels.AWAY_SCORED} & {*order[:, 0]} else totals[:1],
        between,
        order,
        favoured,
        next_fixtures,
        bool(seating.seats),
        *((best.place - 1, best.count) if best else (0, 0)),
        top=0,
        most=round(HALVES * max(rules.points.win, rules.points.draw)),
    )


def for_the_future(rules: TableRules, schedule: Schedule, games: list[Game]) -> TableRules:
    """Return the rules for games that are played out, which have a score and no other figure.

    A bonus for a figure goes to scores so high that, so far, they were as frequent as the bonus.
    """
    played, bonuses = [game for game in games if game.goals], list[Bonus]()
    for bonus in rules.bonuses:
        if bonus.figure:
            counts = _figure(bonus.figure, schedule, played)
            earned = int((counts >= (bonus.scored or 0)).sum())
            scores = np.sort([game.goals for game in played], axis=None)[::-1]
            least = scores[earned - 1] if earned else scores[0] + 1
            bonus = bonus.model_copy(update={"figure": None, "scored": int(least)})
        bonuses.append(bonus)
    return rules.model_copy(update={"bonuses": bonuses})


def _figure(name: str, schedule: Schedule, played: list[Game]) -> Array:
    found = [own for heading, own in schedule.figures.items() if plain(name) in plain(heading)]
    if len(found) != 1 or not played:
        raise InputError(
            f"a bonus counts {excerpt(name)}, so job.file needs results with one pair of columns "
            f"like home_{plain(name)} and away_{plain(name)}."
        )
    return np.asarray(found[0][[game.row for game in played]])


def _order_of(rules: TableRules, has_favoured: bool) -> Array:
    """Return what ranks a table. Parts of a mark that come in order are compared at once."""
    order = [_ORDERS["points"]]
    for source, mask in (_ORDERS[name] for name in rules.tiebreaks or ()):
        last, lowest_bit = order[-1], order[-1][1] & -order[-1][1]
        if source == last[0] == kernels.MARKS and mask < lowest_bit:
            order[-1] = source, last[1] | mask
        else:
            order.append((source, mask))
    if has_favoured:
        order.append((kernels.FAVOUR, -1))
    return np.array([*order, (kernels.LOTS, -1)], np.int64)


def _sides(seating: Seating, games: list[Game]) -> Array:
    pairs = [(seating.seats[game.first], seating.seats[game.second]) for game in games]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _so_far(
    rules: TableRules, seating: Seating, schedule: Schedule, played: list[Game]
) -> tuple[Array, Array]:
    count, sides = seating.starts[-1], _sides(seating, played)
    lead = np.array([game.lead for game in played], np.int64)
    goals = np.array([game.goals or (0, 0) for game in played], np.int64).reshape(-1, 2)
    if np.bincount(sides.ravel(), goals.ravel()).max(initial=0) > kernels.SCORED // 4:
        raise InputError(
            f"{schedule.file}: its scores are too large for a table. Go by job.result."
        )
    names = [bonus.figure for bonus in rules.bonuses if bonus.figure]
    figures = {name: _figure(name, schedule, played) for name in names}
    marks = marks_of(rules, lead, goals, np.array([g.is_overtime for g in played], bool), figures)
    totals, between = np.zeros((3, count), np.int64), np.zeros((count, count), np.int64)
    np.add.at(between, (sides, sides[:, ::-1]), marks)
    np.add.at(totals[kernels.WINS], sides, np.column_stack([lead > 0, lead < 0]))
    np.add.at(totals[kernels.AWAY_SCORED], sides[:, 1], goals[:, 1])
    totals[kernels.MARKS] = kernels.LEVEL + between.sum(1)
    return totals, between


def _fixtures(rules: TableRules, seating: Seating, games: list[Game]) -> tuple[Fixtures, Array]:
    """Return the fixtures, and whether each is one that the file lists."""
    coming = [game for game in games if game.lead is None]
    hosts = [0 if rules.neutral else game.edge for game in coming]
    listed = np.column_stack([_sides(seating, coming), hosts, np.zeros((len(coming), 2))])
    made = _by_pots(rules, seating, games) if rules.pots else _missing(rules, seating, games)
    rows = np.concatenate([listed.astype(np.int32), made], dtype=np.int32)
    if games:
        rows[:, 3] = np.arange(len(rows))
    groups = seating.groups[rows[:, 0]]
    order = np.argsort(groups, kind="stable")
    firsts = np.searchsorted(groups[order], np.arange(len(seating.starts)))
    columns = rows[order, :2], *(rows[order, at] for at in range(2, 5))
    sides, edges, numbers, turns = map(np.ascontiguousarray, columns)
    hurdles = np.zeros((0, 2), np.float32)
    return Fixtures(firsts, sides, edges, numbers, turns, hurdles), order < len(coming)


def _missing(rules: TableRules, seating: Seating, games: list[Game]) -> Array:
    """Return the round robins' fixtures that are not listed: both seats, edge, leg and turn."""
    hosted, found = np.zeros((seating.starts[-1],) * 2, np.int32), [np.zeros((0, 5), np.int32)]
    np.add.at(hosted, tuple(_sides(seating, games).T), 1)
    for low, high in (
        zip(seating.starts, seating.starts[1:], strict=False) if rules.complete else ()
    ):
        turn, one, other = (all_pairings(high - low) + np.array([0, low, low])).T
        for leg in range(rules.legs):
            at_home, away = hosted[one, other], hosted[other, one]
            is_swapped = np.where(at_home == away, (one + other) % 2 == 0, at_home > away)
            first = np.where(is_swapped & (not rules.neutral), other, one)
            rest = [not rules.neutral, leg, leg * (turn.max(initial=0) + 1) + turn]
            rows = np.column_stack(np.broadcast_arrays(first, one + other - first, *rest))
            found.append(rows[at_home + away <= leg].astype(np.int32))
            hosted[found[-1][:, 0], found[-1][:, 1]] += 1
    return np.concatenate(found)


def _by_pots(rules: TableRules, seating: Seating, games: list[Game]) -> Array:
    """Return fixtures in which each seat meets two from each pot, unless the file lists its own."""
    assert rules.pots
    size, rest = divmod(int(seating.starts[-1]), rules.pots)
    if rest or size < 3 or len(seating.starts) > 2 or rules.legs > 1:
        raise InputError("`pots` is for one league of one leg, in equal pots of at least three.")
    counts = Counter(name for game in games for name in (game.first, game.second))
    for name in seating.seats if games else ():
        if counts[name] != 2 * rules.pots:
            raise InputError(
                f"{excerpt(name)} has {counts[name]} of its {2 * rules.pots} games. Who meets whom "
                "was drawn, so list the rest in the file, with no result."
            )
    seats = range(0 if games else size * rules.pots)
    rows = [
        (seat, pot * size + (seat + 1) % size, not rules.neutral, 0, 2 * pot + seat % 2)
        for pot in range(rules.pots)
        for seat in seats
    ]
    return np.array(rows, np.int32).reshape(-1, 5)
