"""Holds a run's points, to which a search adds as it goes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..base.errors import InputError
from ..definitions.config_builder import checked_values
from ..definitions.input_reader import InputFiles
from ..definitions.key_types import plain
from ..definitions.keys import keys_of
from .loaded_job import LoadedJob
from .loading import load_afresh
from .points import TARGET, Point, dotted, job_values, make_point
from .space import Dimension

_ABSENT = object()


@dataclass
class PointList:
    """A run's points in order, with what it takes to make more."""

    jobs: Mapping[str, LoadedJob]
    files: InputFiles
    space: Mapping[str, Dimension]
    """The values that a search may try, by key. A plain sweep has none."""
    fixed: Mapping[str, Any]
    """The values that all of a search's trials share."""
    _points: list[Point]

    def __len__(self) -> int:
        return len(self._points)

    def __getitem__(self, index: int) -> Point:
        return self._points[index]

    def __iter__(self) -> Iterator[Point]:
        return iter(self._points)

    @cached_property
    def common(self) -> dict[str, dict[str, Any]]:
        """For each job, the parameters that all its points share."""
        common: dict[str, dict[str, Any]] = {}
        for point in self._points:
            own = point.parameters
            shared = common.get(own["job"]) or common.setdefault(own["job"], dict(own))
            if not shared.items() <= own.items():
                for name in [k for k, value in shared.items() if own.get(k, _ABSENT) != value]:
                    del shared[name]
        for shared in common.values():
            for name in shared.keys() & self.space.keys():
                del shared[name]
        return common

    def varying(self, point: Point) -> dict[str, Any]:
        """Return a point's job, and those of its parameters that are not in `common`."""
        shared = self.common[point.loaded.job.name]
        return {k: v for k, v in point.parameters.items() if k == "job" or k not in shared}

    def afresh(self, point: Point) -> Point:
        """Return the same point, with its job's modules run again.

        A function's point, or a refused one, comes back as it is.
        """
        if point.refusal or point.loaded.is_function:
            return point
        return make_point(point.index, load_afresh(point.loaded), point.asked, self.files)

    def asked_for(self, index: int, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the values that a point of a finished run was made from.

        `parameters` are the point's, from the run's manifest.
        """
        seed = {"seed": parameters["seed"]}
        if not self.space:  # a later point is an earlier one with a further seed
            wanted = parameters.items()
            alike = (each for each in self if (self.varying(each) | seed).items() <= wanted)
            return (self[index] if index < len(self) else next(alike)).asked | seed
        asked = {**self.fixed, **seed}
        for name, dimension in self.space.items():
            shown = {k: v for k, v in parameters.items() if f"{k}.".startswith(f"{name}.")}
            chosen = (
                each for each in dimension.choices or () if dotted(name, plain(each)) == shown
            )
            asked[name] = next(chosen, parameters.get(name))
        return asked

    def add(self, asked: dict[str, Any]) -> Point:
        """Check a further point, add it at the end, and return it."""
        loaded = next(each for each in self.jobs.values() if each.module == asked[TARGET])
        return self._append(make_point(len(self), loaded, asked, self.files))

    def add_trial(self, chosen: dict[str, Any], limits: Any = None) -> Point:
        """Add and return the point for the values that a search has chosen.

        A config that the job refuses becomes a point with a `refusal`, which is a trial that fails.
        """
        (loaded,), asked = self.jobs.values(), {**self.fixed, **chosen}
        try:
            point = replace(make_point(len(self), loaded, asked, self.files), limits=limits)
        except InputError as error:
            config = loaded.job.config
            usual = {name: key.default for name, key in keys_of(config).items()}
            values = usual | checked_values(config, job_values(asked), "job.", self.files)
            seed = asked.get("seed", 0)
            point = Point(len(self), loaded, seed, None, values, asked, refusal=str(error))
        return self._append(point)

    def _append(self, point: Point) -> Point:
        self._points.append(point)
        self.__dict__.pop("common", None)  # the cached value is out of date
        return point
