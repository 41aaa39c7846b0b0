"""Plays a competition, or the rest of one, many times, split by batch of repeats."""

import math

import numpy as np

from triptych.sdk import MAX_TASKS, Function, Job, Run

from ..competition.design import Design
from ..competition.rules import TableRules
from ..competition.strengths import Strengths, fitted_strengths, plan_of
from ..competition.tables import uses_goals
from ..formats import block
from ..formats.bracket import Bracket
from ..formats.stages import Stage
from ..formats.table import Table
from ..history.reading import History
from . import rows
from .config import Config
from .setting import setting_of
from .tasks import Counts, Setup, first_repeat, play_repeats

_NANOSECONDS_A_TASK = 1e8


async def plan(cfg: Config, run: Run) -> None:
    """Play the repeats in batches, and emit the odds, and a format's figures or the stakes."""
    design, history = setting_of(cfg.asked(), cfg, run.seed)
    for note in design.notes:
        run.warn(note)
    lineup, rules = design.lineup, design.competition
    usual = cfg.draws or rules.draws, rules.home, math.log(rules.goals / 2)
    strengths = Strengths(lineup.ratings, lineup.deviations, *usual)
    if history:
        strengths = await _fitted(run, design, history)
    advance = cfg.advance if cfg.format == "groups" and not cfg.file else 0
    about = lineup.names, strengths.ratings, strengths.deviations, design.steps, bool(cfg.file)
    setup = Setup(plan_of(design, strengths, advance), *about, run.seed)
    counts = await _play(cfg, run, setup)
    for table, columns in rows.of_odds(design, setup, counts, cfg.repeats):
        run.emit(table, columns)
    if cfg.file:
        return
    counts_dead = isinstance(cfg.format, str) and not cfg.competition
    run.emit("tournament_formats", rows.figures(counts, cfg.repeats, counts_dead))
    if all(each.rules.kind != "lobbies" for each in design.built):
        logged = setup._replace(plan=plan_of(design, strengths, 0, is_logged=True))
        run.emit(
            "tournament_matches", rows.games(lineup.names, await run.one(first_repeat, logged))
        )


async def _fitted(run: Run, design: Design, history: History) -> Strengths:
    """Fit the strengths to a history, in which the games of a neutral stage have no home side."""
    numbers = {name: at for at, name in enumerate(history.fixtures.names.to_pylist())}
    teams, edges = (
        np.array([numbers[name] for name in design.lineup.names]),
        history.matches.edge.copy(),
    )
    for stage, rules, games in design.built:
        is_neutral = isinstance(rules, TableRules) and rules.neutral
        is_neutral |= isinstance(stage.play, Bracket) and not any(
            r.courts.any() for r in stage.play.rounds
        )
        if is_neutral:
            edges.reshape(-1, 2)[[game.match for game in games if game.match >= 0]] = False
    (first, feed, _), rules, _ = design.built[0]
    fixtures = np.zeros((0, 2), int), np.zeros(0, int), False
    if isinstance(first, Table) and isinstance(rules, TableRules) and first.is_fixed:
        sides = design.lineup.seeds[feed.rows][first.fixtures.sides]
        fixtures = sides, first.fixtures.edges, uses_goals(rules)
    matches = history.matches._replace(edge=edges)
    found: Strengths = await run.one(fitted_strengths, matches, history.totals, teams, *fixtures)
    return found


async def _play(cfg: Config, run: Run, setup: Setup) -> Counts:
    players = len(setup.names)
    cost = players * (players + 30) + sum(map(_cost, setup.plan.stages))
    usual = max(int(_NANOSECONDS_A_TASK / cost), block.LANES, cfg.repeats // MAX_TASKS + 1)
    batch, whole, done = cfg.batch or usual, None, 0
    calls = ((setup, at, min(batch, cfg.repeats - at)) for at in range(0, cfg.repeats, batch))
    async for counts in run.stream(play_repeats, calls):
        whole = Counts(*map(np.add, whole, counts)) if whole else counts
        run.progress(done := min(cfg.repeats, done + batch), cfg.repeats, f"{done:,} repeats")
    assert whole
    return whole


def _cost(stage: Stage) -> float:
    """Return the rough time that one repeat of a stage takes, in nanoseconds."""
    own, seats = stage.play, len(stage.feed.rows)
    if isinstance(own, Table):
        return 5 * len(own.fixtures.sides)
    if isinstance(own, Bracket):
        return 20 * seats * max((len(each.courts) for each in own.rounds), default=1)
    if isinstance(own.kind, Function):
        return 20_000 * seats
    rules = own.rules
    each = {
        "round_robin": rules.legs * seats,
        "swiss": 100 * rules.rounds,
        "lobbies": 50 * rules.rounds,
    }
    return seats * each.get(own.kind, 200)


JOB = Job("tournament", Config, rows.TABLES, plan, isolation="shared")
