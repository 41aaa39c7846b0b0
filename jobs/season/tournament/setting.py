"""Puts the tournament job's files together: the rules, who takes part, and the games so far."""

import contextlib
from typing import NamedTuple

import numpy as np

from triptych.sdk import InputError, InputFile, excerpt

from ..competition.design import Design, design_of
from ..competition.entrants import Listing, drawn_listing, read_listing
from ..competition.inference import UnclearError, inferred
from ..competition.lineup import Lineup, lineup_of, unknown_name
from ..competition.presets import Keys, preset
from ..competition.rules import Competition, competition_in, shipped_names
from ..competition.schedule import Schedule, schedule_of, without_undecided
from ..history.layout_keys import Hints
from ..history.reading import NEWCOMERS, History, history_of

_USUAL_PLAYERS = 16


class Asked(NamedTuple):
    """The tournament job's keys that say what is played, and by whom."""

    keys: Keys
    competition: str | InputFile | None
    entrants: InputFile | None
    teams: InputFile | None
    file: InputFile | None
    since: str | None
    aliases: dict[str, str]
    added: dict[str, float]
    players: int | None
    spread: float
    deviation: float
    draws: float


class Setting(NamedTuple):
    """A competition's design, and the history that its strengths are to be fitted on, if any."""

    design: Design
    history: History | None


def setting_of(asked: Asked, hints: Hints, seed: int) -> Setting:
    """Return what the keys ask for, or raise `InputError`. `seed` draws any missing ratings."""
    rules = competition_in(asked.competition) if asked.competition else None
    history = history_of(asked.file, hints, True) if asked.file else None
    schedule = None
    if asked.file and history:
        schedule = schedule_of(
            asked.file.name, history, asked.since, asked.aliases if asked.entrants else {}
        )
    field, rated, notes = _listings(asked, hints, rules, seed)
    if not rated:
        _check_fit(asked, history)
    known = history.fixtures.names.to_pylist() if history else []
    if schedule:
        listed = {row.name for own in (field, rated) if own for row in own.entrants}
        schedule, guesses = without_undecided(schedule, listed)
        notes += guesses
    lineup = lineup_of(field, rated, schedule, known)
    is_known = rated or (history and {*lineup.names} <= {*history.names.to_pylist()})
    lineup = lineup._replace(deviations=np.nan_to_num(lineup.deviations, nan=asked.deviation))
    games = _among(lineup, schedule, asked, notes) if schedule else Schedule("", [])
    source = (
        asked.competition.name if isinstance(asked.competition, InputFile) else asked.competition
    )
    if not rules and schedule:
        try:
            rules, games, guesses = inferred(asked.keys, lineup, games)
        except UnclearError as error:
            raise InputError(f"{games.file} {error}. {_advice(asked, lineup, games)}") from None
        notes += guesses
    rules = rules or preset(asked.keys, len(lineup.names), len({*lineup.groups} - {""}), False)
    design = design_of(source or "", rules, lineup, games, asked.added)
    if (
        history
        and not rated
        and not (history.matches.place[1::2] == 0).any()
        and design.built[0].rules.kind != "bracket"
    ):
        notes.append(f"{games.file} has no draw so far, so none is played out.")
    reading = [n for n in (history.notes if history else ()) if not (NEWCOMERS in n and is_known)]
    notes = [*reading, *notes, *design.notes]
    return Setting(design._replace(notes=notes), None if rated else history)


def _listings(
    asked: Asked, hints: Hints, rules: Competition | None, seed: int
) -> tuple[Listing | None, Listing | None, list[str]]:
    """Return the list of who takes part, the list that rates them, and notes on both."""
    field = read_listing(asked.teams, hints.dialect(), False) if asked.teams else None
    rated = read_listing(asked.entrants, hints.dialect(), True) if asked.entrants else None
    notes = [note for own in (field, rated) if own for note in own.notes]
    if field:
        if not rated and not np.isnan([row.rating for row in field.entrants]).any():
            return field, field, notes
        rows = [
            row and row._replace(name=asked.aliases.get(row.name, row.name)) for row in field.rows
        ]
        return field._replace(rows=rows), rated, notes
    if asked.file:
        is_listed = rules and any(getattr(own, "draw", None) == ["listed"] for own in rules.stages)
        is_field = rated and (
            is_listed
            or (rules and rules.entrants == len(rated.entrants))
            or any(row.group or np.isfinite(row.seed) for row in rated.entrants)
        )
        return rated if is_field else None, rated, notes
    if not rated:
        rated = drawn_listing(
            asked.players or (rules and rules.entrants) or _USUAL_PLAYERS, asked.spread, seed
        )
    if (count := asked.players or len(rated.entrants)) > len(rated.entrants):
        raise InputError(f"{rated.file} has {len(rated.entrants):,} entrants. Lower job.players.")
    best = {row.name for row in sorted(rated.entrants, key=lambda row: -row.rating)[:count]}
    return (
        rated._replace(rows=[row for row in rated.rows if not row or row.name in best]),
        rated,
        notes,
    )


def _check_fit(asked: Asked, history: History | None) -> None:
    """Raise `InputError` unless strengths can be fitted, and no key would overrule the fit."""
    if not (history and history.matches.total):
        cause = (
            f"{asked.file.name} has no finished match" if asked.file else "job.teams has no ratings"
        )
        raise InputError(f"{cause}, so nobody is rated. Give ratings with job.entrants.")
    for name in ("draws", "deviation"):
        if getattr(asked, name):
            raise InputError(
                f"job.{name} is fitted to job.file, unless job.entrants is set. Drop job.{name}."
            )


def _among(lineup: Lineup, schedule: Schedule, asked: Asked, notes: list[str]) -> Schedule:
    """Return the schedule's games among the entrants. Only a longer history may have others."""
    names = {*lineup.names}
    others = [
        name for game in schedule.games for name in (game.first, game.second) if name not in names
    ]
    if others and not asked.since:
        listing = asked.teams or asked.entrants
        source = listing.name if listing else schedule.file
        raise InputError(f"{schedule.file}: {unknown_name(others[0], source, lineup.names)}")
    games = [game for game in schedule.games if game.first in names and game.second in names]
    if others:
        notes.append(
            f"{schedule.file}: {len(schedule.games) - len(games):,} matches of teams that do "
            f"not take part, like {excerpt(others[0])}, are in no stage."
        )
    return schedule._replace(games=games)


def _advice(asked: Asked, lineup: Lineup, schedule: Schedule) -> str:
    """Return the keys with which a file's games can be played, trying each of them first."""
    choices, has_groups = [], len({*lineup.groups}) > 1
    for name in shipped_names():
        with contextlib.suppress(InputError):
            rules = competition_in(name)
            if has_groups == (rules.stages[0].kind == "groups"):
                design_of(name, rules, lineup, schedule, {})
                choices.append(f"job.competition={name}")
    is_marked = schedule.has_more_rounds or any(game.is_knockout for game in schedule.games)
    for name, words in (
        ("groups", "for two from each group"),
        ("round_robin", "for its table alone" if is_marked else "to count every game in one table"),
    ):
        for complete in (None, False):
            keys = asked.keys._replace(format=name, complete=complete)
            with contextlib.suppress(InputError):
                rules, games, _ = inferred(keys, lineup, schedule)
                design_of("", rules, lineup, games, {})
                choices.append(
                    f"job.format={name}{'' if complete is None else ' job.complete=false'} {words}"
                )
                break
    fitting = f" These fit its games too: {'; '.join(choices)}." if choices else ""
    return f"job.competition=FILE.yaml gives its stages (see docs/competitions.md).{fitting}"
