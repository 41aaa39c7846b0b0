"""Builds a competition's stages one after another, giving each its share of a file's games."""

import re
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array, InputError, excerpt

from ..formats.block import LANES, Block, Rules
from ..formats.bracket import Bracket, standard_draw
from ..formats.games import BYE
from ..formats.stages import Feed, Format, Plan, Played, Stage, entrants_of, places_in, play_stages
from ..formats.table import BITS, MARKS, Table, tiers_of
from . import brackets, tables
from .lineup import Lineup
from .places import EMPTY, NAMED, Slot, Source, feed_of, slots_in
from .rules import BracketRules, Competition, FormatRules, Points, StageRules, TableRules
from .schedule import Game, Schedule, is_for_third_place
from .scoring import HALVES, lines_of, marks_of_lines, odds_of
from .swiss_rounds import given_rounds
from .ties import Tie, trees_of

_LOBBY_ROUNDS = 6
_NO_GROUPS = np.zeros((0, 0), int)


class Step(NamedTuple):
    """A round, or a stage, that an entrant can reach."""

    stage: int
    round: int
    """From 0, or -1 for the whole of a stage that is no bracket."""
    stage_name: str
    name: str
    slots: int


class Built(NamedTuple):
    """One stage, with the rules and the games that it was built from."""

    stage: Stage
    rules: StageRules
    games: list[Game]


class Design(NamedTuple):
    """A competition as it stands, which lacks only its entrants' strengths."""

    competition: Competition
    lineup: Lineup
    schedule: Schedule
    built: list[Built]
    steps: list[Step]
    notes: list[str]
    overtime: float
    """The share of wins that come after overtime."""


def design_of(
    source: str,
    competition: Competition,
    lineup: Lineup,
    schedule: Schedule,
    added: dict[str, float],
) -> Design:
    """Return a competition's stages, or raise `InputError` if its entrants or games do not fit.

    `source` names its file of rules, if it has one. `added` are points for its first table.
    """
    if competition.entrants not in (None, len(lineup.names)):
        raise InputError(
            f"{source} is for {competition.entrants} entrants, and there are {len(lineup.names)}. "
            "List who takes part in job.teams."
        )
    carries = any(isinstance(each, TableRules) and each.carry for each in competition.stages)
    builder = _Builder(lineup, schedule, added, bool(source), carries)
    for rules in competition.stages:
        try:
            builder.add(rules)
        except InputError as error:
            stage = (
                f"{source}, stage {excerpt(rules.name or rules.kind)}" if source else schedule.file
            )
            raise InputError(f"{stage}: {error}" if stage else str(error)) from None
    if builder.left:
        raise InputError(
            f"{schedule.file}: {builder.left[0]} fits no stage of {source or 'the competition'}, "
            f"nor do {len(builder.left) - 1:,} more. Check the rules, job.since and job.legs."
        )
    if added and not isinstance(builder.built[0].rules, TableRules):
        raise InputError("job.adjustments is for a competition that starts with a table. Drop it.")
    built = builder.built, builder.steps, builder.notes
    return Design(competition, lineup, schedule, *built, _overtime(competition, schedule))


def _overtime(competition: Competition, schedule: Schedule) -> float:
    """Return the share of wins that come after overtime: as the rules say, or as it is so far."""
    leagues = (own for own in competition.stages if isinstance(own, TableRules))
    if not any(own.points.go_by_overtime for own in leagues):
        return 0
    if competition.overtime is not None:
        return competition.overtime
    if not (decided := [game.is_overtime for game in schedule.games if game.lead]):
        raise InputError(
            "the points go by overtime. Give its share of the wins, like `overtime: 0.2`."
        )
    return float(np.mean(decided))


class _Builder:
    def __init__(
        self,
        lineup: Lineup,
        schedule: Schedule,
        added: dict[str, float],
        is_checked: bool,
        carries: bool,
    ) -> None:
        self._carries = carries
        self._lineup, self._schedule, self._added = lineup, schedule, added
        self._is_checked, self._names = is_checked, lineup.names
        self._seeds = {lineup.names[entrant]: at for at, entrant in enumerate(lineup.seeds)}
        self._sources = [Source("seeds", len(lineup.names), _seeds_by_group(lineup))]
        self.left = list(schedule.games)
        self.built: list[Built] = []
        self.steps: list[Step] = []
        self.notes: list[str] = []

    def add(self, rules: StageRules) -> None:
        name = rules.name or rules.kind
        if name in (source.name for source in self._sources):
            raise InputError("another stage has that name. Give this one a `name` of its own.")
        words = rules.takes or ([] if self.built else [f"1-{len(self._names)}"])
        slots, before = slots_in(words, self._sources, self._seeds), self.left
        if isinstance(rules, BracketRules):
            stage, source = self._bracket(rules, name, slots)
        elif len(slots) < 2 or EMPTY in slots:
            raise InputError("it needs two places or more and no bye, like `from: 1-8`.")
        elif isinstance(rules, TableRules):
            stage, source, rules = self._table(rules, name, slots)
        else:
            stage, source = self._format(rules, name, slots)
        if self.built and not isinstance(rules, BracketRules):
            self.steps.append(Step(len(self.built), -1, name, name, len(slots)))
        if self._is_checked:
            ordered = np.sort(self._entrants(stage.feed), axis=0)
            if ((ordered[1:] == ordered[:-1]) & (ordered[1:] != BYE)).any():
                raise InputError("two of its places can be the same entrant. List each once.")
        left = {game.row for game in self.left}
        self.built.append(Built(stage, rules, [game for game in before if game.row not in left]))
        self._sources.append(source)

    def _trial(self, *more: Stage) -> tuple[Block, list[Played]]:
        """Play the stages so far among equals, to see who can come to each place."""
        players, stages = len(self._names), []
        odds = odds_of(np.zeros(players), 0.3, 0, None)
        odds = odds._replace(lines=lines_of(np.full(1, 0.5), np.array([[0.35, 0.3, 0.35]])))
        for stage, rules, games in self.built:
            if isinstance(stage.play, Table) and isinstance(rules, TableRules):
                future = tables.for_the_future(rules, self._schedule, games)
                stage = stage._replace(
                    play=stage.play._replace(marks=marks_of_lines(future, odds.lines, 0.2))
                )
            stages.append(stage)
        block = Block.of(np.ones((players, 1), np.float32), 0, 0, LANES)
        plan = Plan(self._lineup.seeds, [*stages, *more], odds, None)
        return block, play_stages(plan, block, self._names, np.zeros((0, 4), np.int32))

    def _entrants(self, feed: Feed) -> Array:
        block, played = self._trial()
        return entrants_of(feed, self._lineup.seeds, played, block, 0)

    def _fixed(self, feed: Feed, starts: Array) -> tuple[Feed, dict[str, int]]:
        """Return a feed, and its seats by name if each group's entrants are always the same."""
        if not self.built and not feed.lots:
            entrants = self._lineup.seeds[feed.rows]
        elif self.left:
            who = self._entrants(feed._replace(lots=[]))
            groups = (np.sort(own, axis=0) for own in np.split(who, starts[1:-1]))
            if any((own != own[:, :1]).any() for own in groups):
                return feed, {}
            entrants = who[:, 0].astype(np.int64)
            feed = feed._replace(pins=np.column_stack([np.arange(len(who)), entrants]), lots=[])
        else:
            return feed, {}
        return feed, {self._names[entrant]: seat for seat, entrant in enumerate(entrants)}

    def _table(
        self, rules: TableRules, name: str, slots: list[Slot]
    ) -> tuple[Stage, Source, TableRules]:
        groups, is_given = self._groups(rules, slots)
        seats = np.argsort(groups, kind="stable")
        starts = np.r_[0, np.bincount(groups).cumsum()]
        feed = feed_of([slots[at] for at in seats], self._sources)
        lots = [
            np.flatnonzero([slots[at] == own for at in seats])
            for own in dict.fromkeys(slots)
            if own.rows[1:] and not own.groups
        ]
        if rules.pots and not len(slots) % rules.pots:
            lots = list(np.arange(len(slots)).reshape(rules.pots, -1))
        if rules.seeding == "random" and not is_given:
            lots = [np.argsort(seats)]
        feed, fixed = self._fixed(feed._replace(lots=lots), starts)
        seating = tables.Seating(starts, fixed)
        games = tables.games_of(rules, seating, self.left, not self.built)
        taken = {game.row for game in games}
        self.left = [game for game in self.left if game.row not in taken]
        later = {name for game in self.left for name in (game.first, game.second)}
        rules = tables.settled(rules, self._schedule, games)
        favoured = np.array([name in later for name in self._names])
        table = tables.table_of(rules, seating, self._schedule, games, favoured, self._carries)
        for team, points in self._added.items() if not self.built else ():
            if team not in fixed:
                raise InputError(
                    f"job.adjustments has {excerpt(team)}. Spell a team as the file does."
                )
            table.totals[MARKS, fixed[team]] += round(HALVES * points) << 2 * BITS
        if rules.carry and not any(isinstance(each.rules, TableRules) for each in self.built):
            raise InputError("`carry` needs an earlier table. Drop it.")
        if games and (made := len(table.fixtures.sides) - sum(g.lead is None for g in games)):
            times = {1: "once", 2: "twice"}.get(rules.legs, f"{rules.legs} times")
            self.notes.append(
                f"{self._schedule.file}: made {made:,} missing fixtures, so that each pair in "
                f"{'a group' if len(starts) > 2 else 'the league'} meets {times}."
            )
        tiers = tiers_of(starts)
        by_group = np.where(tiers < 0, -1, len(slots) + tiers) if len(starts) > 2 else _NO_GROUPS
        source = Source(name, len(slots), by_group, table.best_place, table.best_count)
        return Stage(table, feed, rules.carry), source, rules

    def _groups(self, rules: TableRules, slots: list[Slot]) -> tuple[Array, bool]:
        """Return each slot's group, and whether a file gave them. If not, seeds snake across."""
        if rules.kind == "league":
            if rules.groups not in (None, 1):
                raise InputError("a league has no groups. Write `kind: groups`.")
            return np.zeros(len(slots), int), False
        entrants = [] if self.built else [self._lineup.seeds[slot.rows[0]] for slot in slots]
        labels = [self._lineup.groups[entrant] for entrant in entrants]
        if labels and all(labels):
            known = _in_order(labels)
            if rules.groups not in (None, len(known)):
                raise InputError(
                    f"it has {rules.groups} groups, and the entrants are in {len(known)}."
                )
            return np.array([*map(known.index, labels)]), True
        if labels and (any(labels) or self.left):
            name = self._names[entrants[labels.index("")]]
            raise InputError(
                f"{excerpt(name)} has no group. List each team's `group` in job.teams."
            )
        count = rules.groups or max(1, len(slots) // 4)
        if 2 * count > len(slots):
            raise InputError(f"{len(slots)} entrants do not fill {count} groups.")
        tier, column = np.divmod(np.arange(len(slots)), count)
        return np.where(tier % 2, count - 1 - column, column), False

    def _format(self, rules: FormatRules, name: str, slots: list[Slot]) -> tuple[Stage, Source]:
        count, feed = len(slots), feed_of(slots, self._sources)
        usual = _LOBBY_ROUNDS if rules.kind == "lobbies" else (count - 1).bit_length()
        rounds, circle, given = (
            rules.rounds or usual,
            count - 1 + count % 2,
            np.zeros((0, 1, 3), np.int64),
        )
        if not rules.best_of % 2:
            raise InputError(f"best_of={rules.best_of} could end level. Give an odd number.")
        if rules.points.loss or rules.points.go_by_overtime:
            raise InputError("its points can be set only for a win and a draw.")
        if rules.kind == "swiss":
            if rounds > circle:
                raise InputError(
                    f"{count} entrants can play {circle} rounds without a rematch. Lower `rounds`."
                )
            feed, seats = self._fixed(feed, np.array([0, count]))
            if seats:
                given, self.left = given_rounds(self.left, seats, rounds)
        own = kernel_rules(rules.points, 1, rules.best_of, rounds, rules.seeding == "order")
        return Stage(Format(rules.kind, own, given), feed), Source(name, count, _NO_GROUPS)

    def _bracket(self, rules: BracketRules, name: str, seeds: list[Slot]) -> tuple[Stage, Source]:
        slots = self._draw(rules, seeds)
        rounds, feed = (
            brackets.rounds_of(rules, slots),
            feed_of(slots, self._sources, rules.allocation),
        )
        roots, placing = list[Tie](), brackets.Placing({}, set())
        if self.left:
            candidates = self._candidates(
                slots, rules.seeding == "random" or rules.pairing == "random"
            )
            everyone = set[str]().union(*candidates)

            def may_take(game: Game) -> bool:
                is_for_it = len(slots) == 2 or not is_for_third_place(game)
                return is_for_it and {game.first, game.second} <= everyone

            roots, self.left = trees_of(self.left, may_take, len(rounds), max(rules.best_of) > 1)
            if rules.pairing != "reseeded":
                placing = brackets.placing_of(roots, candidates, len(rounds))
        lots = brackets.lots_of(rules, slots, placing, len(rounds))
        if rules.seeding == "random":
            order = range(len(slots)) if rules.draw else np.argsort(standard_draw(len(seeds)))
            lots[0] = [
                np.array([at for at in order if slots[at].rows and at not in placing.seats], int)
            ]
        pins = [(seat, self._names.index(side)) for seat, side in placing.seats.items()]
        feed = feed._replace(pins=np.array(pins, np.int64).reshape(-1, 2), lots=lots[0])
        stage = Stage(bracket := brackets.bracket_of(rules, rounds, lots, roots, self._names), feed)
        if roots and bracket.is_reseeded:
            self._check_reseeded(stage, roots)
        self._note_level_ties(bracket, roots)
        names = brackets.round_names(rules, len(slots), len(rounds))
        self.steps += [
            Step(len(self.built), at, name, own, len(slots) >> at) for at, own in enumerate(names)
        ]
        return stage, Source(name, len(slots) - slots.count(EMPTY), _NO_GROUPS)

    def _draw(self, rules: BracketRules, seeds: list[Slot]) -> list[Slot]:
        """Return a bracket's first slots: as its rules list them, or the usual for its seeds."""
        if (rules.draw and rules.takes) or not (rules.draw or seeds):
            raise InputError("it needs `from`, like `from: 1-8`, or else `draw`.")
        if rules.draw == ["listed"]:
            if not self._lineup.listed:
                raise InputError("it needs the draw. List it from top to bottom in job.teams.")
            words = ["bye" if at == BYE else NAMED + self._names[at] for at in self._lineup.listed]
        else:
            words = rules.draw
        is_named = any(word.removeprefix(NAMED) in self._seeds for word in words)
        is_drawn = "random" in (rules.pairing, rules.seeding)
        if not (self.built or self._lineup.is_seeded or is_named or is_drawn):
            raise InputError("it needs the seeds. List them from the best down in job.teams.")
        return slots_in(words, self._sources, self._seeds) if words else brackets.seeded(seeds)

    def _candidates(self, slots: list[Slot], is_open: bool) -> list[set[str]]:
        """Return who can be in each slot."""
        _, played = self._trial()
        places = {s.source: places_in(s.source, self._lineup.seeds, played, LANES) for s in slots}
        found = [
            {self._names[at] for at in np.unique(places[s.source][list(s.rows)])} for s in slots
        ]
        everyone = set[str]().union(*found)
        return [everyone if own and is_open else own for own in found]

    def _check_reseeded(self, stage: Stage, roots: list[Tie]) -> None:
        *rounds, _ = self._trial(stage)[1][-1].outcome.rounds
        pairs = np.sort(np.concatenate(rounds).reshape(-1, 2, LANES), axis=1)
        for tie in (tie for root in roots for tie in root.family()):
            sides = np.sort([*map(self._names.index, tie.sides)])
            if not (pairs == sides[:, None]).all(1).any(0).all():
                raise brackets.misfit(tie)

    def _note_level_ties(self, bracket: Bracket, roots: list[Tie]) -> None:
        lengths = {own.legs for own in bracket.rounds if own.best_of == 1}
        for tie in roots:
            is_over = len(tie.played) == len(tie.games) >= max(lengths, default=99)
            if is_over and not tie.leader(False):
                self.notes.append(
                    f"{self._schedule.file}: {tie.games[-1]} ended level and names no winner, so "
                    "that is played out."
                )


def kernel_rules(points: Points, legs: int, best_of: int, rounds: int, is_seeded: bool) -> Rules:
    """Return the rules for a format that one kernel plays. Those count in whole points."""
    unit = HALVES if points.win % 1 or points.draw % 1 else 1
    win, draw = round(unit * points.win), round(unit * points.draw)
    return Rules(np.float32(1), win, draw, legs, best_of, rounds, is_seeded)


def _in_order(labels: list[str]) -> list[str]:
    """Return the groups as they are lettered: by name, with 10 after 9."""
    return sorted({*labels}, key=lambda text: re.sub(r"\d+", lambda n: n[0].zfill(9), text))


def _seeds_by_group(lineup: Lineup) -> Array:
    if not all(lineup.groups):
        return _NO_GROUPS
    labels = [lineup.groups[entrant] for entrant in lineup.seeds]
    members = [[at for at, own in enumerate(labels) if own == group] for group in _in_order(labels)]
    found = np.full((max(map(len, members)), len(members)), -1)
    for group, own in enumerate(members):
        found[: len(own), group] = own
    return found
