"""Rates a real history of matches, and says which score predicts it best."""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from triptych.sdk import InputError, InputFile, Job, Run, key

from ..history.hints import Hints
from ..history.reading import History, read_history
from ..ratings.catalogue import KINDS, Extra, name_of
from ..ratings.fitting import has_winners_first, training
from ..ratings.judging import margins
from .tasks import TABLES, Rated, rate

_BYTES_A_SEAT = 250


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
    def __post_init__(self) -> None:
        if self.rank and self.points:
            raise InputError("job.rank and job.points both name the result. Drop one.")
        self.history()

    def history(self) -> History:
        hints = (getattr(self, field.name) for field in fields(Hints))
        frozen = tuple(tuple(hint) if isinstance(hint, list) else hint for hint in hints)
        return _read(self.file, frozen, self.fit or bool(self.scores))


async def plan(cfg: Config, run: Run) -> None:
    history = cfg.history()
    matches, notes = history.matches, [*history.notes]
    # Only the first half may decide this, as it changes the forecasts of the second.
    if cfg.advantage is None and has_winners_first(training(matches)):
        matches = matches._replace(edge=np.zeros_like(matches.edge))
        notes.append(
            f"{cfg.file.name}: one side's column holds the winners, so it has no advantage."
        )
    for note in notes:
        run.say(note)
    usual: list[Any] = list(KINDS) if cfg.fit else []
    shipped = [score for score in cfg.scores or () if isinstance(score, str)]
    added = {name_of(score): score for score in [*([] if shipped else usual), *(cfg.scores or ())]}
    names = np.frombuffer(pa.record_batch({"player": history.names}).serialize(), np.uint8)
    calls: list[Any] = [(names, matches, None, cfg.elo_k, False)]
    calls += [(names, matches, score, 0.0, cfg.fit) for score in added.values()]
    rated: list[Rated] = []
    async for own, rows in run.stream(rate, calls, memory=_BYTES_A_SEAT * len(matches.player)):
        rated += own
        for table, piece in rows:
            run.emit(table, piece)
        run.progress(len(rated), 3 + len(added))
    _emit_matches(run, history)
    _emit_scores(run, history, rated)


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
        }
        run.emit("replay_scores", row | counts)


@lru_cache(maxsize=2)
def _read(file: InputFile, hints: tuple[Any, ...], needs_days: bool) -> History:
    named = {field.name: hint for field, hint in zip(fields(Hints), hints, strict=True)}
    history = read_history(file.name, file.data, Hints(**named), needs_days)
    pa.default_memory_pool().release_unused()
    return history


JOB = Job("replay", Config, TABLES, plan)
