"""Adds seeds to each setting until the interval of its mean is as narrow as asked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..config.settings import PrecisionConfig
from ..engine.outcomes import PointResult
from ..engine.waves import Schemas, Waves
from ..jobspec.point_list import PointList
from ..jobspec.points import Point
from ..runs.states import PointState
from ..views.statistics import estimate
from .objective import Objective

_FIRST_SEEDS = 10
"""The seeds that each setting gets at least. With fewer, an interval can be narrow by luck."""


@dataclass
class _Setting:
    first: Point
    seeds: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)


class Precision(Waves):
    """Waves that add seeds to each setting until its mean is precise enough, up to `max_seeds`."""

    def __init__(self, config: PrecisionConfig, points: PointList, tables: Schemas) -> None:
        super().__init__(list(points))
        self._all, self._config = points, config
        self._objective = Objective("precision.of", str(config.of), tables)
        self._settings: dict[str, _Setting] = {}
        self._is_checked = False

    def waves(self) -> Iterator[list[Point]]:
        """Yield the sweep's points, and then waves of further seeds while any setting needs them.

        At the end, the settings whose intervals are still too wide are listed in `findings`.
        """
        wave = self._points
        while wave:
            yield wave
            wave = [
                self._all.add(setting.first.asked | {"seed": max(setting.seeds) + 1 + n})
                for setting in self._settings.values()
                for n in range(self._further_seeds(setting))
            ]
        wide = [each.first.index for each in self._settings.values() if self._excess(each) > 1]
        self.findings["imprecise"] = wide

    def take(
        self, points: list[Point], results: list[PointResult], schemas: Schemas
    ) -> Iterator[tuple[Point, PointResult]]:
        """Record each point's value under its setting. Fail and yield the points that have none."""
        for point, result in zip(points, results, strict=True):
            name = repr([pair for pair in point.parameters.items() if pair[0] != "seed"])
            setting = self._settings.setdefault(name, _Setting(point))
            setting.seeds.append(point.seed)
            if result.state is PointState.FAILED:
                continue
            if not self._is_checked:
                self._is_checked = True
                self._objective.check(schemas, point.parameters)
            try:
                setting.values.append(self._objective.of(point, result, schemas))
            except ValueError as error:
                result.fail(f"precision.of: {error}")
                yield point, result

    def _excess(self, setting: _Setting) -> float:
        """Return the half-width of a setting's interval, divided by the one that was asked for."""
        mean, margin = (found := estimate(setting.values)).mean, found.margin
        if mean is None or margin is None or len(setting.values) < len(setting.seeds):
            return math.inf
        wanted = float(self._config.within or 0) * (abs(mean) if self._config.relative else 1)
        return margin / wanted if wanted else math.inf if margin else 0

    def _further_seeds(self, setting: _Setting) -> int:
        """Return how many seeds the next wave should add to a setting.

        An interval narrows as the root of the seeds. A wave at most doubles them, once there are
        `_FIRST_SEEDS`.
        """
        count = len(setting.seeds)
        if len(setting.values) < count:  # more seeds would only hide the failure
            return 0
        needed = count * min(2, self._excess(setting) ** 2)
        wanted = max(_FIRST_SEEDS, math.ceil(max(needed, 1.1 * count)) if needed > count else 0)
        return max(0, min(wanted, self._config.max_seeds) - count)
