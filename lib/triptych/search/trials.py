"""Searches for the best config, with Optuna's TPE proposing trials a wave at a time."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import pyarrow as pa

from ..base.errors import InputError
from ..base.lazy import import_quietly
from ..config.settings import SearchConfig
from ..definitions.keys import keys_of
from ..engine.outcomes import PointResult
from ..engine.waves import Schemas, Waves, table_of
from ..jobspec.point_list import PointList
from ..jobspec.points import Point
from ..jobspec.space import Dimension
from ..runs.file_names import FRONT
from ..runs.parquet import POINT
from ..runs.states import PointState
from .objective import Objective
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
        self, config: SearchConfig, points: PointList, tables: Schemas, seeds: list[int]
    ) -> None:
        """Prepare a search. Each trial gets all of `seeds`, or if there are none, the run's."""
        super().__init__([])
        self._all, self._config, goals = points, config, config.goals.values()
        self._signs = [1 if way == "minimize" else -1 for way, _ in goals]
        self._objectives = [Objective(f"search.{way}", text, tables) for way, text in goals]
        self._space = {name: _distribution(each) for name, each in points.space.items()}
        self._seeds = seeds or [points.fixed.get("seed", 0)]
        self._trial_of: dict[int, _Trial] = {}
        (self._loaded,) = points.jobs.values()
        self._loaded.recorder.modules.add("optuna")
        self._study = _new_study([way for way, _ in goals], self._seeds[0])
        self._pruner = self._new_pruner()
        self._is_checked = False
        if all(schema is not None for schema in tables.values()):
            self._check(tables)

    def waves(self) -> Iterator[list[Point]]:
        """Yield the points of each wave of trials, and tell Optuna how they went.

        At the end, several goals give the table of the Pareto front. One goal with several seeds
        gives a last wave, which runs the winner again on new seeds.
        """
        trials: list[_Trial] = []
        while left := self._config.trials - len(trials):
            # Until some trials have ended nothing can be pruned, so the first waves are small.
            most = max(2, len(trials)) if self._pruner else left
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                asked = [
                    self._study.ask(self._space) for _ in range(min(self._config.wave, left, most))
                ]
            wave = [_Trial(each.number, each, self._chosen(each.params)) for each in asked]
            if self._pruner:  # the first seed decides, and only those that last get the others
                yield self._points_of(wave, self._seeds[:1], self._pruner.limits())
                if more := self._points_of([t for t in wave if t.is_whole], self._seeds[1:]):
                    yield more
            else:
                yield self._points_of(wave, self._seeds)
            for trial in wave:
                self._tell(trial)
            trials += wave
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
            trial.proposal.report(*self._pruner.last_of(trial.number))
            self._study.tell(trial.proposal, state=import_quietly("optuna").trial.TrialState.PRUNED)
        else:  # a failure is told as the worst, so that the search leaves a region that fails
            worst = [sign * math.inf for sign in self._signs]
            self._study.tell(trial.proposal, trial.means if trial.is_whole else worst)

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

    def _chosen(self, proposed: dict[str, Any]) -> dict[str, Any]:
        space = self._all.space
        return {name: (space[name].choices or {v: v})[v] for name, v in proposed.items()}

    def _new_pruner(self) -> Pruner | None:
        if not (step := self._config.prune):
            return None
        if not (
            self._loaded.is_function and len(self._objectives) == 1 and self._objectives[0].table
        ):
            raise InputError(
                "search.prune is for a function that yields rows, and one goal like results.loss."
            )
        return Pruner(step, self._objectives[0].column, self._signs[0])

    def _check(self, schemas: Schemas) -> None:
        self._is_checked = True
        ends = {name: each.ends[0] for name, each in self._all.space.items()}
        usual = {f"job.{n}": key.default for n, key in keys_of(self._loaded.job.config).items()}
        for objective in self._objectives:
            objective.check(schemas, {"seed": 0} | usual | dict(self._all.fixed) | ends)


def _new_study(directions: list[str], seed: int) -> Any:
    optuna = import_quietly("optuna")
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The liar counts a wave's earlier trials as bad ones, which spreads the wave out.
        options = {"seed": seed % 2**32, "constant_liar": True, "multivariate": True}
        study = optuna.create_study(
            directions=directions, sampler=optuna.samplers.TPESampler(**options)
        )
    optuna.logging.set_verbosity(level)
    return study


def _distribution(dimension: Dimension) -> Any:
    """Return Optuna's distribution for one dimension of the search.

    Choices go by their indices, since Optuna takes only plain values.
    """
    from optuna import distributions

    low, high, is_log = dimension.low, dimension.high, dimension.is_log
    if dimension.choices is not None and dimension.is_ordered:
        return distributions.IntDistribution(0, len(dimension.choices) - 1)
    if dimension.choices is not None:
        return distributions.CategoricalDistribution(range(len(dimension.choices)))
    if dimension.is_whole:
        return distributions.IntDistribution(int(low), int(high), log=is_log)
    return distributions.FloatDistribution(low, high, log=is_log)
