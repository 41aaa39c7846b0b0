"""Crosses the values of the keys to make the points of a sweep."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..base.errors import InputError
from ..base.text import say
from ..definitions.config_builder import key_for, unknown_key
from ..definitions.input_reader import InputFiles
from ..definitions.key_types import plain
from ..definitions.keys import REQUIRED, Key
from ..jobspec.loaded_job import LoadedJob
from ..jobspec.points import LABELS, SHOWN, TARGET
from ..jobspec.space import MAX_POINTS, Dimension, check_point_count
from . import designs
from .group_files import interpolate, refers

_MOST_BEFORE_WHERE = 10 * MAX_POINTS


@dataclass
class Grid:
    """One job with every key's values."""

    loaded: LoadedJob
    keys: dict[str, Key]
    axes: dict[str, list[Any]]
    job: str
    tied: list[dict[str, Any]] = field(default_factory=lambda: [{}])
    """The values of the keys that move together, or that are sampled."""

    def defaults(self) -> dict[str, Any]:
        """Return the plain default of each key that has one."""
        return {
            k: plain(key.default) for k, key in self.keys.items() if key.default is not REQUIRED
        }


@dataclass
class Crossing:
    """Crosses grids with a list of points, and keeps those that meet a condition."""

    settings: dict[str, Any]
    files: InputFiles
    rows: list[dict[str, Any]]
    set_apart: Collection[str]
    """The keys that overrides set, which the list therefore may not."""
    searched: Mapping[str, Dimension]

    def points(self, grids: list[Grid]) -> Iterator[tuple[Grid, dict[str, Any]]]:
        """Yield each point with its grid, with references like `${job.n}` resolved.

        Too many points raise InputError before any is made.
        """
        listed: list[list[dict[str, Any]]] = [
            [{}] if self.searched else self._listed(grid, grids) for grid in grids
        ]
        sizes = [
            len(r) * len(g.tied) * math.prod(map(len, g.axes.values()))
            for g, r in zip(grids, listed, strict=True)
        ]
        swept = [name for grid in grids for name, values in grid.axes.items() if len(values) > 1]
        limit = _MOST_BEFORE_WHERE if self.settings.get("where") else MAX_POINTS
        check_point_count(sum(sizes), list(dict.fromkeys(swept)) or ["points"], limit)
        for grid, rows in zip(grids, listed, strict=True):
            may_refer = any(refers(values) for values in grid.axes.values())
            crossed = itertools.product(*grid.axes.values())
            for row, tied, chosen in itertools.product(rows, grid.tied, crossed):
                point = dict(zip(grid.axes, chosen, strict=True)) | tied | row
                if may_refer and (wanted := [k for k, v in point.items() if refers(v)]):
                    point |= self._resolved(grid.defaults() | self.settings | point, wanted)
                yield grid, point

    def first_trials(self, grid: Grid) -> list[dict[str, Any]]:
        """Return the rows of `points` as a search's first settings, each once."""
        trials, fixed = {}, grid.defaults() | {k: v[0] for k, v in grid.axes.items()}
        for row in self._listed(grid, [grid]):
            for name in row.keys() - {LABELS, SHOWN, "seed", *self.searched}:
                if row[name] != fixed.get(name):
                    raise InputError(f"points sets {name}, which is not searched. Drop it there.")
            own = {k: each.holding(k, row[k]) for k, each in self.searched.items() if k in row}
            trials[repr(own)] = own
        return [own for own in trials.values() if own]

    def _resolved(self, values: dict[str, Any], wanted: list[str]) -> dict[str, Any]:
        """Return some values with their references resolved. A searched key has no value yet."""
        marks = {name: f"<searched {name}>" for name in self.searched}
        resolved = interpolate(values | marks, wanted)
        for (key, value), (name, mark) in itertools.product(resolved.items(), marks.items()):
            if mark in repr(value):
                raise InputError(f"{key} cannot refer to {name}, which is searched.")
        return resolved

    def _listed(self, grid: Grid, grids: list[Grid]) -> list[dict[str, Any]]:
        """Return this job's rows of `points`, or one empty row if there is no such list."""
        every_key = {name: key for each in grids for name, key in each.keys.items()}
        rows, place = self.rows, "points"
        if file := self.settings.get("points"):
            rows, place = designs.rows_in(self.files.open(file), every_key), file
        names = {
            c: designs.full_name(c, every_key)
            for row in rows
            for c in row
            if c not in (LABELS, SHOWN)
        }
        for name in set(names.values()) - {"job"}:
            if not is_among(name, every_key):
                raise InputError(f"{place}: {unknown_key(name, list(every_key))}")
            if name in self.set_apart:
                raise InputError(f"{name} is a column of {place}, and is set again. Drop one.")
        jobs = {name for each in grids for name in (each.job, each.loaded.job.name)}
        if found := {str(row["job"]) for row in rows if "job" in row} - jobs:
            job = min(found)
            raise InputError(f"{place} has points of job {job}. Add it to job=, with -m.")
        own = {column for column, name in names.items() if is_among(name, grid.keys)}
        mine = (row for row in rows if row.get("job", grid.job) in (grid.job, grid.loaded.job.name))
        kept = own | {LABELS, SHOWN}
        return (
            [{names.get(c, c): row[c] for c in row if c in kept} for row in mine] if rows else [{}]
        )

    def meeting_the_condition(
        self, points: list[tuple[Grid, dict[str, Any]]]
    ) -> list[tuple[Grid, dict[str, Any]]]:
        """Return the points that meet `where=`, or all if it is not set. A search checks its own.

        Raise InputError if none meets it, or if too many do.
        """
        if self.searched or not (condition := self.settings.get("where")):
            return points
        grids = {id(grid): grid for grid, _ in points}
        usual = {n: {"job": grid.loaded.job.name} | grid.defaults() for n, grid in grids.items()}
        rows: list[dict[str, Any]] = [usual[id(grid)] | point for grid, point in points]
        for row in rows:
            del row[TARGET]
            row.update(row.pop(LABELS, {}))
        keys = {name: key for grid in grids.values() for name, key in grid.keys.items()}
        kept = list(itertools.compress(points, designs.meeting(condition, rows, keys)))
        if not kept:
            raise InputError(
                f"none of the {len(points):,} points meets where={condition}. Widen it."
            )
        check_point_count(len(kept), ["where"])
        say(
            f"where= keeps {len(kept):,} of {len(points):,} points: "
            f"{len(points) - len(kept):,} left out."
        )
        return kept


def is_among(name: str, keys: Mapping[str, Key]) -> bool:
    """Return whether a name is one of the keys, a part of one, or a group of them."""
    if name in keys or not name.startswith("job."):
        return name in keys
    own = {key.name: key for dotted, key in keys.items() if dotted.startswith("job.")}
    return bool(key_for(name[4:], own)) or any(each.startswith(f"{name}.") for each in keys)
