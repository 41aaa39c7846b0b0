"""Works out a competition's stages from the games in its file, or says what must be given."""

import itertools
import re
from collections import Counter, defaultdict

import numpy as np

from triptych.sdk import Array, InputError, excerpt

from .lineup import Lineup
from .places import NAMED
from .presets import Keys, preset
from .rules import Best, BracketRules, Competition, Points, StageRules, TableRules
from .schedule import Game, Schedule, is_for_third_place, rounds_to_go
from .ties import Tie, trees_of

_MOST_ROUNDS, _LARGEST_USUAL_LEAGUE = 10, 24


class UnclearError(InputError):
    """The error for a file whose stages need a file of rules. Its text is only the cause."""


def inferred(
    keys: Keys, lineup: Lineup, schedule: Schedule
) -> tuple[Competition, Schedule, list[str]]:
    """Return the competition that a file shows, the schedule that it plays, and any notes."""
    file, groups = schedule.file, len({*lineup.groups} - {""})
    if keys.format not in (None, "knockout", "round_robin"):
        return preset(keys, len(lineup.names), groups, True), schedule, []
    is_table_alone, notes = keys.format == "round_robin", []
    aside = [
        g for g in schedule.games if (g.is_knockout if is_table_alone else is_for_third_place(g))
    ]
    if aside:
        notes.append(
            f"{file}: left out {aside[0]}"
            + (f", and {len(aside) - 1:,} more." if aside[1:] else ".")
        )
    rows = {game.row for game in aside}
    schedule = schedule._replace(games=[game for game in schedule.games if game.row not in rows])
    late = [game for game in schedule.games if game.is_knockout]
    early = [game for game in schedule.games if not game.is_knockout]
    roots, rest = trees_of(schedule.games, lambda _: True, _MOST_ROUNDS, (keys.best_of or 1) > 1)
    stages: list[StageRules]
    if keys.format == "knockout" or (late and not (early and rest)):
        stages = [_bracket(keys, schedule, schedule.games, False, notes)]
    elif not is_table_alone and (late or schedule.has_more_rounds or groups > 1):
        if not late:
            raise UnclearError(
                f"has {'groups' if groups > 1 else 'play-offs'}, and does not say who goes on"
            )
        bracket = _bracket(keys._replace(legs=None), schedule, late, True, notes)
        stages = [_table_before(keys, lineup, early, late), bracket]
    else:
        if not (keys.format or rest) and len(early) > 2 and max(r.height for r in roots) > 1:
            raise InputError(
                f"{file} looks like a cup, since no loser plays again. Add job.format=knockout if "
                "it is one. For a league in which each pair meets twice, add "
                "job.format=round_robin job.legs=2."
            )
        if keys.best_of:
            raise InputError(f"job.best_of has no effect, since {file} is a league. Drop it.")
        stages = [_league(keys, lineup, schedule, notes)]
    if isinstance(stages[0], BracketRules) and (
        keys.tiebreaks or keys.complete is not None or keys.points != Points()
    ):
        raise InputError(
            f"{file} is a cup, which has no table. Drop the keys for points and fixtures."
        )
    return Competition.model_construct(stages=stages), schedule, notes


def _hosted(lineup: Lineup, games: list[Game]) -> Array:
    """Return how often each entrant is the first side against each other one."""
    numbers = {name: at for at, name in enumerate(lineup.names)}
    found = np.zeros((len(numbers),) * 2, int)
    for game in games:
        found[numbers[game.first], numbers[game.second]] += 1
    return found


def _table(keys: Keys, **rules: object) -> TableRules:
    own = {"kind": "league", "points": keys.points, "tiebreaks": keys.tiebreaks}
    return TableRules.model_validate(own | rules)


def _table_before(keys: Keys, lineup: Lineup, early: list[Game], late: list[Game]) -> TableRules:
    """Return the league or the groups that led to some play-offs, with the games as listed."""
    counts = (hosted := _hosted(lineup, early)).sum(0) + hosted.sum(1)
    if not counts.all():
        raise UnclearError(f"has {excerpt(lineup.names[counts.argmin()])} only in its play-offs")
    groups = len({*lineup.groups}) if all(lineup.groups) else 1
    if groups == 1:
        if _first_apart(hosted) is not None:
            raise UnclearError(
                "has teams that play apart before its play-offs, and names no groups"
            )
        return _table(keys, complete=False)
    places, more = divmod(
        len({name for game in late for name in (game.first, game.second)}), groups
    )
    best = Best(place=places + 1, count=more) if more else None
    return _table(keys, kind="groups", complete=False, best=best)


def _league(keys: Keys, lineup: Lineup, schedule: Schedule, notes: list[str]) -> TableRules:
    file, names, hosted = schedule.file, lineup.names, _hosted(lineup, schedule.games)
    counts, has_fixtures = (
        hosted.sum(0) + hosted.sum(1),
        any(g.lead is None for g in schedule.games),
    )
    usual = int(np.sort(counts)[len(counts) // 2])
    apart = _first_apart(hosted)
    if apart is not None and (usual > 3 or not (keys.legs or schedule.follows_a_round_robin)):
        raise InputError(
            f"{file}: {excerpt(names[0])} and {excerpt(names[apart])} seem to be in different "
            "leagues. Keep one, with job.sql like \"job.sql=from file where division = 'A'\"."
            + (" If one league has only begun, add job.legs=2." if usual <= 3 else "")
        )
    if usual > 3 and 2 * counts.min() < usual:
        raise InputError(
            f"{file}: {excerpt(names[counts.argmin()])} is in {counts.min()} of the season's "
            f"matches, and most teams in {usual}. Spell each team one way, or delete those rows."
        )
    if not keys.format:
        _check_is_one_table(lineup, schedule, hosted)
    if keys.legs and keys.complete is False:
        raise InputError("job.legs says which fixtures to make, and job.complete=false makes none.")
    legs = keys.legs or (None if keys.complete is False else _legs(keys, schedule, hosted))
    if legs:
        met = (hosted + hosted.T)[np.triu_indices(len(names), 1)]
        if not has_fixtures and met.min() == legs:
            notes.append(f"{file}: each pair has met as often as it will, so the season is over.")
        return _table(keys, legs=legs, neutral=not any(game.edge for game in schedule.games))
    if odd := [f"{excerpt(names[at])} {counts[at]}" for at in np.flatnonzero(counts != usual)[:6]]:
        notes.append(
            f"{file}: most teams play {usual} matches, but {', '.join(odd)}. Check for a match "
            "that is missing, void or listed twice. Mark any play-offs in a column `playoff`."
        )
    return _table(keys, complete=False)


def _check_is_one_table(lineup: Lineup, schedule: Schedule, hosted: Array) -> None:
    """Raise `UnclearError` if a league's games seem to end in play-offs, or in a split."""
    games, teams = sorted(schedule.games, key=lambda game: game.seconds), len(lineup.names)
    stages = defaultdict[str, list[str]](list)
    for game in games:
        stages[re.sub(r"[\W\d]+", " ", game.label).strip()] += game.first, game.second
    tables = {name: {*own} for name, own in stages.items() if len(own) >= 3 * len({*own})}
    for one, other in itertools.combinations(list(tables)[:_MOST_ROUNDS], 2):
        if not tables[one] & tables[other]:
            raise UnclearError(f"splits into {excerpt(one)} and {excerpt(other)}")
    if hosted.max() == 1 and schedule.has_home:
        return
    # Play-offs start when all have played equally often, and leave some teams out.
    counts = Counter(name for game in games for name in (game.first, game.second))
    fewest = min(counts[name] for name in lineup.names)
    whole, met = fewest * teams // 2, (hosted + hosted.T)[np.triu_indices(teams, 1)]
    extra = Counter(name for game in games[whole:] for name in (game.first, game.second))
    is_level = all(counts[name] - extra[name] == fewest for name in lineup.names)
    is_after_round_robin = met.min() > 1 and whole == met.min() * len(met)
    is_more = extra and (is_after_round_robin or (fewest > 3 and max(extra.values()) > 1))
    # Void games spoil that count, but the last round's worth of games is still among a few.
    last = {name for game in games[-(teams // 2) :] for name in (game.first, game.second)}
    narrows = 4 <= len(last) <= teams // 2 and max(extra.values(), default=0) > 2
    if narrows or (is_level and is_more and teams - len(extra) > teams % 2):
        raise UnclearError("has more games after its league, among some of its teams")


def _legs(keys: Keys, schedule: Schedule, hosted: Array) -> int | None:
    """Return how often each pair of a round robin meets, or None to play the fixtures as listed."""
    teams, games = len(hosted), schedule.games
    met = (hosted + hosted.T)[np.triu_indices(teams, 1)]
    is_listed = any(game.lead is None for game in games) and not keys.complete
    fewest, most = (int(each) for each in np.quantile(met, [0.05, 0.95], method="nearest"))
    if met.min() == met.max() and (is_listed or met.max() > 1 or not schedule.has_home):
        return None if is_listed else int(met.max())
    is_home_and_away = schedule.has_home and hosted.max() == 1
    if is_home_and_away and (met.min() or schedule.follows_a_round_robin):
        return 2
    is_round_robin = most - fewest <= 1
    if is_listed and not (is_round_robin and met.max() == 1):
        return None
    is_usual = not is_listed and is_round_robin and teams <= _LARGEST_USUAL_LEAGUE
    if is_usual and is_home_and_away:
        return 2
    if is_usual and not schedule.has_home and met.max() <= 2:
        return int(met.max())
    raise InputError(
        f"{schedule.file}: its pairs meet from {met.min()} to {met.max()} times, so fixtures may "
        f"be missing. Say how often each pair meets, like job.legs={max(2, met.max())}, and the "
        "rest are made. Or add job.complete=false to play only those listed."
    )


def _first_apart(hosted: Array) -> int | None:
    """Return a team that no chain of matches links with the first, or None if all are linked."""
    from scipy.sparse.csgraph import connected_components

    _, parts = connected_components(hosted, False)
    return int(parts.argmax()) if parts.any() else None


def _bracket(
    keys: Keys, schedule: Schedule, games: list[Game], is_late: bool, notes: list[str]
) -> BracketRules:
    """Return the bracket that these games make. Ties not listed yet are drawn at random."""
    roots, rest = trees_of(games, lambda _: True, _MOST_ROUNDS, (keys.best_of or 1) > 1)
    if rest:
        raise UnclearError(f"is no plain knockout, since a side that had lost is in {rest[0]}")
    to_go = [
        rounds_to_go(root.games[0].label) if root.games[0].is_knockout else None for root in roots
    ]
    if all(to_go):
        rounds = max(root.height + (own or 1) - 1 for root, own in zip(roots, to_go, strict=True))
        heights = [rounds + 1 - (own or 1) for own in to_go]
    elif keys.format:
        heights = [root.height for root in roots]
        rounds = sum(1 << height for height in heights).bit_length() - 1
    else:
        raise UnclearError(
            f"does not say how many rounds follow {roots[to_go.index(None)].games[0]}"
        )
    if sum(1 << height for height in heights) != 1 << rounds or rounds > _MOST_ROUNDS:
        raise UnclearError(f"lists ties that do not make one bracket, up to {roots[-1].games[0]}")
    legs, draw = [keys.legs or 1] * rounds, []
    for root, height in sorted(zip(roots, heights, strict=True), key=lambda own: -own[1]):
        draw += _slots(root, height, legs)
    if not (keys.legs or keys.best_of):
        for root, height in zip(roots, heights, strict=True):
            _check_length(root, schedule, may_be_a_leg=height < rounds and (is_late or 2 in legs))
    if len(roots) > 1:
        later = (
            f"best of {keys.best_of}"
            if keys.best_of
            else f"{keys.legs} legs"
            if keys.legs
            else "one game"
        )
        notes.append(
            f"{schedule.file} {'ends in' if is_late else 'is played as'} a knockout. A tie that "
            f"it does not list yet is {later}"
            f"{', with its sides drawn at random' if len(roots) > 2 else ''}. job.competition "
            "takes other rules."
        )
    own = {"best_of": keys.best_of} if keys.best_of else {"legs": legs}
    name = "play-offs" if is_late else "knockout"
    return BracketRules.model_validate(
        own | {"kind": "bracket", "name": name, "draw": draw, "pairing": "random"}
    )


def _slots(source: Tie | str, height: int, legs: list[int]) -> list[str]:
    """Return the names and byes that lead to a tie, and mark in `legs` the rounds that have two."""
    if isinstance(source, str):
        return [f"{NAMED}{source}", *["bye"] * ((1 << height) - 1)]
    if len(source.games) == 2:
        legs[height - 1] = 2
    return [name for each in source.before for name in _slots(each, height - 1, legs)]


def _check_length(tie: Tie, schedule: Schedule, may_be_a_leg: bool) -> None:
    """Raise `InputError` if the file leaves it open whether a tie has more games to come."""
    games, has_draws = len(tie.games), any(game.lead == 0 for game in schedule.games)
    if games > 2 or (games == 2 and not has_draws):
        legs = ", or job.legs=2 if their scores are added up" if games == 2 else ""
        raise InputError(
            f"{schedule.file}: {tie.games[0]} has {games} games. Give the length of a series, like "
            f"job.best_of={7 if games > 2 else 3}{legs}."
        )
    if games == len(tie.played) == 1 and may_be_a_leg:
        raise UnclearError(
            f"has {tie.games[0]}, which may be the first of several games. List any second leg "
            "with no result, or add job.best_of=1 if one game decides"
        )
