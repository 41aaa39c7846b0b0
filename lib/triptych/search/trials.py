"""Searches for the best config, with Optuna proposing trials a wave at a time."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Any

import pyarrow as pa

from ..base.errors import InputError
from ..config import designs
from ..config.request import Request
from ..config.settings import SearchConfig
from ..definitions.keys import REQUIRED, keys_of
from ..engine.outcomes import PointResult
from ..engine.waves import Schemas, Waves, table_of
from ..jobspec.point_list import PointList
from ..jobspec.points import LABELS, SHOWN, TARGET, Point
from ..runs.file_names import FRONT, LOGGED
from ..runs.parquet import POINT
from ..runs.states import PointState
from .objective import Objective
from .proposals import Proposer, Setting
from .pruning import Pruner


@dataclass
class _Trial:
    number: int
    proposal: Any
    """Optuna's trial."""
    chosen: dict[str, Any]
    points: list[tuple[Point, PointResult]] = field(default_factory=list)
    values: list[list[float]] = field(default_factory=list)
    """For each point that has them, its objectives."""

    @property
    def is_whole(self) -> bool:
        return len(self.values) == len(self.points)

    @property
    def means(self) -> list[float]:
        return [
            each[0] if len(each) == 1 else fmean(each) for each in zip(*self.values, strict=True)
        ]


class Search(Waves):
    """Waves of the trials that Optuna proposes, each chosen from the results of those before."""

    def __init__(
        self,
        config: SearchConfig,
        points: PointList,
        tables: Schemas,
        request: Request,
        condition: str | None,
    ) -> None:
        """Prepare a search. Each trial gets all of the request's seeds, or else the run's."""
        super().__init__([])
        self._all, self._config, goals = points, config, config.goals.values()
        self._signs = [1 if way == "minimize" else -1 for way, _ in goals]
        self._objectives = [Objective(f"search.{way}", text, tables) for way, text in goals]
        self._seeds = request.seeds or [points.fixed.get("seed", 0)]
        self._trial_of: dict[int, _Trial] = {}
        (self._loaded,) = points.jobs.values()
        self._loaded.recorder.modules.add("optuna")
        self._keys = {f"job.{name}": key for name, key in keys_of(self._loaded.job.config).items()}
        meeting = partial(self._meeting, condition) if condition else None
        self._proposer = Proposer(config, points.space, self._seeds[0], meeting)
        self._proposer.enqueue(first := list(request.first_trials))
        self._pruner = self._new_pruner()
        self._is_checked = False
        if all(schema is not None for schema in tables.values()):
            self._check(tables)
        whole = [each for each in first if each.keys() == points.space.keys()]
        if meeting and whole and not all(met := meeting(whole)):
            row = " ".join(f"{key}={value}" for key, value in whole[met.index(False)].items())
            raise InputError(f"points has {row}, which does not meet where=. Drop that row.")
        self._first = self._proposer.ask()
        if self._first is None:
            raise InputError(f"no setting was found that meets where={condition}. Widen it.")

    def waves(self) -> Iterator[list[Point]]:
        """Yield the points of each wave of trials, and tell Optuna how they went.

        At the end, several goals give the table of the Pareto front. One goal with several seeds
        gives a last wave, which runs the winner again on new seeds.
        """
        trials, started, reason = list[_Trial](), time.monotonic(), ""
        proposals = itertools.chain(filter(None, [self._first]), iter(self._proposer.ask, None))
        while (left := self._config.trials - len(trials)) and not reason:
            # Until some trials have ended nothing can be pruned, so the first waves are small.
            size = min(
                self._config.wave or left, left, max(2, len(trials)) if self._pruner else left
            )
            asked = itertools.islice(proposals, size)
            wave = [_Trial(number, *each) for number, each in enumerate(asked, len(trials))]
            yield from self._tried(wave) if wave else ()
            trials += wave
            reason = "no other setting is left" if len(wave) < size else ""
            reason = reason or self._reason_to_stop(trials, time.monotonic() - started)
        if len(trials) < self._config.trials:
            self.findings["stopped"] = {"reason": reason, "trials": len(trials)}
        ended = [trial for trial in trials if trial.is_whole]
        if len(self._objectives) > 1:
            self.tables[FRONT] = self._front(ended)
        elif ended and len(self._seeds) > 1:
            yield from self._confirm(min(ended, key=lambda trial: self._signs[0] * trial.means[0]))

    def take(
        self, points: list[Point], results: list[PointResult], schemas: Schemas
    ) -> Iterator[tuple[Point, PointResult]]:
        """Record each point's objectives in its trial. Fail and yield the points that lack one."""
        if not self._is_checked and any(each.state is not PointState.FAILED for each in results):
            self._check(schemas)
        for point, result in zip(points, results, strict=True):
            trial, objective = self._trial_of[point.index], self._objectives[0]
            trial.points.append((point, result))
            if result.state is PointState.FAILED:
                continue
            if self._pruner and len(trial.points) == 1 and trial.proposal:
                table = table_of(objective.table, schemas[objective.table], point, result)
                self._pruner.take(trial.number, table, result.state is PointState.PRUNED)
            if result.state is not PointState.PRUNED:
                try:
                    values = []
                    for objective in self._objectives:
                        values.append(objective.of(point, result, schemas))
                    trial.values.append(values)
                except ValueError as error:
                    result.fail(f"{objective.key}: {error}")
                    yield point, result

    def _tried(self, wave: list[_Trial]) -> Iterator[list[Point]]:
        """Yield the points of a wave's trials, and then tell Optuna how they went."""
        if self._pruner:  # the first seed decides, and only those that last get the others
            limits = self._pruner.limits(self._objectives[0].table == LOGGED)
            yield self._points_of(wave, self._seeds[:1], limits)
            if more := self._points_of([t for t in wave if t.is_whole], self._seeds[1:]):
                yield more
        else:
            yield self._points_of(wave, self._seeds)
        for trial in wave:
            self._tell(trial)

    def _reason_to_stop(self, trials: list[_Trial], seconds: float) -> str:
        """Return why the search should end after these trials, or nothing if it should go on."""
        config, best, last_gain = self._config, list[list[float]](), -1
        for trial in (each for each in trials if each.is_whole and config.patience):
            costs = [sign * value for sign, value in zip(self._signs, trial.means, strict=True)]
            if not any(all(map(float.__le__, other, costs)) for other in best):
                best, last_gain = [*best, costs], trial.number
        if (target := config.target) is not None:
            sign = self._signs[0]
            if any(sign * each.means[0] <= sign * target for each in trials if each.is_whole):
                return f"it reached search.target={target:g}"
        if config.patience and len(trials) - 1 - last_gain >= config.patience:
            return f"its last {len(trials) - 1 - last_gain:,} trials brought no gain"
        if config.time_limit is not None and seconds >= config.time_limit:
            return f"it met search.time_limit={config.time_limit:g}"
        return ""

    def _meeting(self, condition: str, settings: list[Setting]) -> list[bool]:
        usual = {
            name: key.default for name, key in self._keys.items() if key.default is not REQUIRED
        }
        fixed = {k: v for k, v in self._all.fixed.items() if k not in (TARGET, LABELS, SHOWN)}
        shared = {"job": self._loaded.job.name, "seed": self._seeds[0]} | usual | fixed
        return designs.meeting(condition, [shared | each for each in settings], self._keys)

    def _points_of(self, trials: list[_Trial], seeds: list[int], limits: Any = None) -> list[Point]:
        points = []
        for trial in trials:
            for seed in seeds:
                own = {"seed": seed} if len(self._seeds) > 1 else {}
                points.append(self._all.add_trial(trial.chosen | own, limits))
                self._trial_of[points[-1].index] = trial
        return points

    def _tell(self, trial: _Trial) -> None:
        names = self._config.goals
        for _, result in trial.points:
            result.columns = dict(zip(names, trial.means, strict=True)) if trial.is_whole else {}
            result.columns |= {"trial": trial.number} if len(self._seeds) > 1 else {}
        if self._pruner and trial.points[0][1].state is PointState.PRUNED:
            self._proposer.tell_pruned(trial.proposal, *self._pruner.last_of(trial.number))
        else:
            self._proposer.tell(trial.proposal, trial.means if trial.is_whole else None)

    def _confirm(self, winner: _Trial) -> Iterator[list[Point]]:
        """Yield a wave that runs the winner on new seeds, and put its values in `findings`.

        The winner's own mean is too good, since it was chosen for it.
        """
        again, first = _Trial(winner.number, None, winner.chosen), max(self._seeds) + 1
        yield self._points_of([again], list(range(first, first + len(self._seeds))))
        for _, result in again.points:
            result.columns = {"trial": winner.number, "confirms": True}
        self.findings["confirmed"] = {
            "point": winner.points[0][0].index,
            "seeds": len(again.points),
            "values": [value for (value,) in again.values],
        }

    def _front(self, trials: list[_Trial]) -> pa.Table:
        """Return the table of the Pareto front.

        It has the trials that no other matches on every objective and beats on one.
        """
        costs = {
            trial.points[0][0].index: [s * v for s, v in zip(self._signs, trial.means, strict=True)]
            for trial in trials
        }
        front: list[int] = []
        for point in sorted(costs, key=costs.__getitem__):
            is_beaten = any(
                costs[other] != costs[point] and all(map(float.__le__, costs[other], costs[point]))
                for other in front
            )
            front += [] if is_beaten else [point]
        columns = {
            name: pa.array([sign * costs[point][place] for point in front], pa.float64())
            for place, (name, sign) in enumerate(zip(self._config.goals, self._signs, strict=True))
        }
        return pa.table({"point": pa.array(front, POINT.type), **columns})

    def _new_pruner(self) -> Pruner | None:
        if not (step := self._config.prune):
            return None
        if not (
            self._loaded.is_function and len(self._objectives) == 1 and self._objectives[0].table
        ):
            raise InputError(
                "search.prune is for a function with a curve, and one goal like results.loss."
            )
        return Pruner(step, self._objectives[0].column, self._signs[0])

    def _check(self, schemas: Schemas) -> None:
        self._is_checked = True
        ends = {name: each.ends[0] for name, each in self._all.space.items()}
        usual = {name: key.default for name, key in self._keys.items()}
        for objective in self._objectives:
            objective.check(schemas, {"seed": 0} | usual | dict(self._all.fixed) | ends)
