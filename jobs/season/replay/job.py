"""Rates a real history of matches, and says which score predicts it best."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from triptych.sdk import Array, InputError, InputFile, Job, Run, key

from ..history.entries import no_result
from ..history.layout_keys import Hints
from ..history.reading import History, history_of
from ..ratings.catalogue import KINDS, Extra, name_of
from ..ratings.forecast_metrics import margins
from . import bookmakers
from .forecasts import fixture_rows
from .tasks import TABLES, Given, Rated, rate

_BYTES_A_SEAT = 300
_OVERDUE_DAYS, _POSTPONED_DAYS = 14, 365


@dataclass
class _Own:
    file: InputFile = key(help="the results: a file, an archive, a folder or a glob", many=True)
    fit: bool = key(False, "add scores that are fitted on the first half", added=True)
    scores: list[Extra] | None = key(
        None, "the scores to add", usual="with job.fit, all", added=True
    )
    elo_k: float = key(32.0, "Elo's K", low=0, high=1000, added=True)


@dataclass
class Config(Hints, _Own):
    """The replay job's keys. The file is read on creation, so that a bad one fails early."""

    def __post_init__(self) -> None:
        if self.rank and self.points:
            raise InputError("job.rank and job.points both name the result. Drop one.")
        if not self.history().matches.total:
            raise no_result(self.file.name)

    def history(self) -> History:
        """Return the history in `job.file`. Further scores need its dates to be unambiguous."""
        return history_of(self.file, self, self.fit or bool(self.scores))


async def plan(cfg: Config, run: Run) -> None:
    """Follow the history with each score, and emit the ratings, judgements and forecasts."""
    history = _without_overdue_fixtures(cfg.file.name, cfg.history())
    matches, fixtures = history.matches, history.fixtures
    for note in history.notes:
        run.warn(note)
    usual: list[Any] = list(KINDS) if cfg.fit else []
    shipped = [score for score in cfg.scores or () if isinstance(score, str)]
    added = {name_of(score): score for score in [*([] if shipped else usual), *(cfg.scores or ())]}
    names = np.frombuffer(pa.record_batch({"player": history.names}).serialize(), np.uint8)
    given = Given(names, len(fixtures.names), matches, history.totals, fixtures.matches, {})
    calls: list[Any] = [(given, None, cfg.elo_k, False)]
    with_figures = given._replace(figures=bookmakers.figures_in(history) if cfg.fit else {})
    calls += [(with_figures if s == "kalman" else given, s, 0.0, cfg.fit) for s in added.values()]
    rated: list[Rated] = []
    memory, paces = _BYTES_A_SEAT * len(matches.player), []
    async for own, rows, pace in run.stream(rate, calls, memory=memory, cores=4):
        rated, paces = rated + own, [pace]
        for table, piece in rows:
            run.emit(table, piece)
        run.progress(min(len(rated), 3 + len(added)), 3 + len(added))
    _emit_matches(run, history)
    _emit_scores(run, history, rated)
    _emit_outlook(run, history, _best(rated, cfg.fit), paces[0])


def _without_overdue_fixtures(file: str, history: History) -> History:
    """Return the history without the matches that should have had a result long ago.

    Those are walkovers, void ties and gaps in the record, and are not the next matches.
    """
    fixtures, latest = history.fixtures, np.fmax.reduce(history.seconds)
    is_postponed = history.details.is_postponed[fixtures.rows] if history.details else False
    days = np.where(is_postponed, _POSTPONED_DAYS, _OVERDUE_DAYS)
    is_overdue = fixtures.seconds < latest - 86_400 * days
    if not is_overdue.any():
        return history
    note = (
        f"{file}: left out the matches with no result that were due over {_OVERDUE_DAYS} days "
        f"before the last result: {is_overdue.sum():,}. To forecast one, give it its new date."
    )
    coming = fixtures.chosen(np.flatnonzero(~is_overdue))
    return history._replace(fixtures=coming, notes=[*history.notes, note])


def _best(rated: list[Rated], is_fitted: bool) -> Rated:
    """Return the score that the summary puts first, of those that give chances."""
    able = sorted((each for each in rated if each.outlook), key=lambda each: each.score)
    able.sort(key=lambda each: -(each.held_out.accuracy or 0))
    marks = able[0].held_out
    if is_fitted and marks.is_duel.sum() == marks.pairs.sum() > 0:
        able.sort(key=lambda each: each.held_out.log_loss or 0)
    return able[0]


def _emit_outlook(run: Run, history: History, best: Rated, pace: Array) -> None:
    fixtures, outlook = history.fixtures, best.outlook
    assert outlook
    deviations = pa.array(outlook.deviations, from_pandas=True)
    own = {"player": fixtures.names, "rating": outlook.ratings, "deviation": deviations}
    run.emit("replay_strengths", own | {"score": best.score})
    if fixtures.matches.total:
        rows = fixture_rows(fixtures.matches, fixtures.names, fixtures.seconds, pace, outlook)
        named = [row | {"score": best.score} for row in rows]
        run.emit("replay_forecasts", pa.Table.from_pylist(named, TABLES["replay_forecasts"]))


def _emit_matches(run: Run, history: History) -> None:
    matches, is_undated = history.matches, np.isnan(history.seconds)
    when = (1000 * np.nan_to_num(history.seconds)).round().astype("datetime64[ms]")
    columns = {"match": np.arange(matches.total), "date": pa.array(when, mask=is_undated)}
    sizes = {"teams": np.diff(matches.teams), "players": np.diff(matches.seats[matches.teams])}
    run.emit("replay_matches", columns | sizes)


def _emit_scores(run: Run, history: History, rated: list[Rated]) -> None:
    counts = {
        "matches": history.matches.total,
        "lone_matches": history.lone_matches,
        "oversized_matches": (np.diff(history.matches.teams) > 101).sum(),
    }
    chances = bookmakers.chances_in(history)
    unpriced = dict.fromkeys(TABLES["replay_scores"].names) | counts
    for each, (accuracy, loss) in zip(rated, margins([e.held_out for e in rated]), strict=True):
        held = each.held_out
        row = {
            "score": each.score,
            "pair_accuracy": each.accuracy,
            "pairs": each.pairs,
            "held_out_accuracy": held.accuracy,
            "held_out_log_loss": held.log_loss,
            "held_out_pairs": held.pairs.sum(),
            "held_out_duels": held.is_duel.sum(),
            "accuracy_margin": accuracy,
            "log_loss_margin": loss,
            "rps": each.rps,
        }
        gaps = {} if chances is None else bookmakers.gaps_to(chances, history, each)
        run.emit("replay_scores", unpriced | row | gaps)
    if chances is not None:
        for table, rows in bookmakers.tables_of(chances, history, unpriced):
            run.emit(table, rows)


JOB = Job("replay", Config, TABLES, plan, isolation="shared")
