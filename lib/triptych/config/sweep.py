"""Defines the sweep: a request with every point checked, and the name of its run."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

from ..base.fingerprint import fingerprint
from ..base.location import Location
from ..definitions.config_builder import checked_values
from ..definitions.key_types import plain
from ..definitions.keys import REQUIRED, keys_of
from ..jobspec.point_list import PointList
from ..jobspec.points import PYTHON, job_values
from .request import Request
from .run_setup import RunSetup
from .settings import (
    ADAPTIVE,
    PrecisionConfig,
    SearchConfig,
)


@dataclass(frozen=True)
class Sweep(RunSetup):
    """A checked request with its points, ready to run."""

    search: SearchConfig
    precision: PrecisionConfig
    points: PointList

    @property
    def size(self) -> int:
        """How many points it will have, as far as that can be known."""
        seeds = len(self.request.seeds) or 1
        return self.search.trials * seeds if self.request.space else len(self.points)

    @property
    def is_adaptive(self) -> bool:
        """Whether results decide which points it has."""
        return bool(self.request.space or self.precision.of)

    @cached_property
    def identity(self) -> str:
        """A hash of what the run asks: its points, or a search's fixed values, space and goals."""
        if not self.request.space:
            return fingerprint([point.identity for point in self.points])
        (loaded,), (asked,) = self.jobs.values(), self.request.points
        keys = keys_of(loaded.job.config)
        given = checked_values(loaded.job.config, job_values(asked), "job.", self.files)
        fixed = {
            name: plain(given.get(name, key.default), by_content=True)
            for name, key in keys.items()
            if not key.effort and (name in given or not (key.added or key.default is REQUIRED))
        }
        space = {name: plain(astuple(each)) for name, each in sorted(self.request.space.items())}
        goal = self.search.minimize, self.search.maximize, self.search.wave
        more = filter(None, (self.search.prune, self.request.seeds, asked.get(PYTHON)))
        method = None if self.search.method == "tpe" else self.search.method
        first = plain(list(self.request.first_trials))
        rest = (*more, *filter(None, (method, self.settings.where, first)))
        return fingerprint((loaded.module, asked.get("seed", 0), fixed, space, goal, *rest))

    @cached_property
    def name(self) -> str:
        """The run's name: `name=`, or else its label and the start of its identity."""
        return self.settings.name or f"{self.request.label}-{self.identity[:8]}"

    @property
    def folder(self) -> Location:
        """The run's own folder, under `out`."""
        return self.out / self.name

    def request_for(self, index: int, parameters: dict[str, Any]) -> Request:
        """Return the request for just one point of its finished run, marked to be debugged.

        `parameters` are the point's, from the run's manifest.
        """
        kept = {k: v for k, v in self.request.settings.items() if not k.startswith(ADAPTIVE)}
        asked = self.points.asked_for(index, parameters)
        return replace(
            self.request, points=[asked], space={}, first_trials=(), settings=kept, is_debugged=True
        )
