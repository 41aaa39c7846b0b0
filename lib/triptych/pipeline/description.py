"""Makes the part of a run's manifest that is known from its config alone."""

import dataclasses
import shlex
from typing import Any

from ..config.sweep import Sweep
from ..definitions.key_types import plain
from ..definitions.keys import keys_of
from ..jobspec.loaded_job import LoadedJob
from ..runs.manifest import Manifest
from ..worker import bridge


def description_of(sweep: Sweep) -> Manifest:
    """Return the fields of a run's manifest that come from its config.

    For a search, the points are those that it has tried so far.
    """
    space = {name: dataclasses.asdict(each) for name, each in sweep.request.space.items()}
    search = {"space": space, "goals": sweep.search.goals}
    return {
        "name": sweep.name,
        "identity": sweep.identity,
        "command": shlex.join(sweep.request.command),
        "points_left_out": sweep.request.left_out,
        "inputs": sweep.inputs,
        "jobs": {name: _job(loaded) for name, loaded in sweep.jobs.items()},
        "search": plain(vars(sweep.search) | search) if space else None,
        "precision": vars(sweep.precision) if sweep.precision.of else None,
        "by": sweep.settings.by,
        "study": sweep.request.study,
        "lacks": sweep.request.lacks,
        "config": {
            "out": str(sweep.out),
            "executor": dataclasses.asdict(sweep.executor),
            "resources": sweep.demand.amounts,
            "common": sweep.points.common,
            "points": [sweep.points.varying(point) for point in sweep.points],
        },
    }


def pythons_of(sweep: Sweep) -> dict[str, dict[str, Any]]:
    """Return, by their tags, the Pythons that a run's tasks used. The driver's tag is empty."""
    every = (each for loaded in sweep.jobs.values() for each in loaded.pythons.values())
    by_tag = {each.spec.tag if each else "": each for each in every}
    found = {}
    for tag, python in by_tag.items():
        about = python.about if python else bridge.about()
        found[tag] = {name: getattr(about, name) for name in ("version", "executable", "libraries")}
    return found


def declared_kinds(sweep: Sweep) -> dict[str, set[Any] | None]:
    """Return the columns of the table `points` in order, each with the types that jobs give it.

    A column whose type no job declares has None.
    """
    declared: dict[str, set[Any]] = {"job": {str}, "seed": {int}}
    for loaded in sweep.jobs.values():
        for name, key in keys_of(loaded.job.config).items():
            if not key.has_parts:
                declared.setdefault(f"job.{name}", set()).add(str if key.item_kind else key.kind)
    return dict.fromkeys(name for point in sweep.points for name in point.parameters) | declared


def _job(loaded: LoadedJob) -> dict[str, Any]:
    return {
        "module": loaded.module,
        "typed": loaded.typed or None,
        "pythons": sorted({each.spec.tag if each else "" for each in loaded.pythons.values()}),
        "tables": list(loaded.job.tables),
        "effort": [f"job.{name}" for name, key in keys_of(loaded.job.config).items() if key.effort],
    }
