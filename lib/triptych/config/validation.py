"""Checks a request's settings and points, and makes a sweep of it."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError, suggest
from ..definitions.config_builder import build, checked_values
from ..definitions.function_key import Function
from ..definitions.input_file import InputFile
from ..definitions.input_reader import InputFiles
from ..definitions.key_types import PLAIN, PythonObject
from ..definitions.keys import REQUIRED, keys_of
from ..executors.config import demand_of, named_amounts
from ..jobspec import notebook_reload
from ..jobspec.declared_files import declared_paths, watch_files
from ..jobspec.loaded_job import LoadedJob, by_hand
from ..jobspec.point_list import PointList
from ..jobspec.points import TARGET, Point, Seed, job_values, make_point
from ..tracking.pickling import portable
from ..tracking.portable import Portable
from .request import Request
from .settings import SECTIONS, section
from .sweep import Sweep
from .task_pythons import job_of, place


def validate(
    request: Request,
    tables: Mapping[str, InputFile] | None = None,
    secrets: Mapping[str, str] | None = None,
) -> Sweep:
    """Check a request's settings and points, and return its sweep, or raise InputError.

    Points with the same parameters become one. A study's step is given the `tables` that it takes
    from earlier steps, and the `secrets` that those steps hold.
    """
    config_dir = Path(request.config_dir) if request.config_dir else None
    settings, executor, search, _, _, precision = (
        build(kind, section(request.settings, prefix), prefix, InputFiles(None, {}))
        for prefix, kind in SECTIONS.items()
        if prefix != "resources."
    )
    amounts = demand_of(request.settings), named_amounts(request.settings, "executor.resources.")
    files = InputFiles(config_dir, request.shipped_files, settings.out)
    files.opened |= tables or {}
    files.inherited_secrets |= secrets or {}
    files.sources |= {each.name: each.source for each in files.opened.values() if each.source}
    firsts: dict[str, dict[str, Any]] = {}
    for asked in request.points:
        firsts.setdefault(asked[TARGET], asked)
    # Two steps may share a job, and each declares its own files.
    jobs = {target: copy.copy(job_of(request, asked)) for target, asked in firsts.items()}
    for loaded in jobs.values():
        place(loaded, request)
    if len({loaded.job.name for loaded in jobs.values()}) < len(jobs):
        raise InputError(f"two of {', '.join(jobs)} give their Job the same name. Rename one.")
    if precision.of and request.space:
        raise InputError("precision.of is for a sweep. In a search, use seed=range(COUNT).")
    seeds = [build(Seed, {"seed": seed}, "", files).seed for seed in request.seeds]
    request = replace(request, seeds=seeds)
    _check_search(request, jobs, files)
    points: dict[str, Point] = {}
    for asked in [] if request.space else request.points:
        point = make_point(len(points), jobs[asked[TARGET]], asked, files)
        # An override can make two entries of an experiment the same point.
        points.setdefault(repr(point.parameters), point)
    declared = declared_paths(settings.files, jobs.values(), files)
    for loaded in jobs.values():
        own = [point for point in points.values() if point.loaded is loaded]
        if not request.is_debugged:
            _refuse_unused_keys(loaded, own)
        watch_files(loaded, settings.files, files, [point.values for point in own])
        given = _code_in_keys(request, own)
        _add_members_set_by_hand(loaded, request, given)
        loaded.is_shared = (settings.isolation or loaded.job.isolation) == "shared"
        loaded.guests = () if settings.isolation or not loaded.is_shared else given
    named = {loaded.job.name: loaded for loaded in jobs.values()}
    fixed = request.points[0] if request.space else {}
    listed = PointList(named, files, request.space, fixed, [*points.values()])
    settings.by = _keys_by(settings.by, listed)
    setup = request, settings, executor, *amounts, named, files, declared
    return Sweep(*setup, search, precision, listed)


def _refuse_unused_keys(loaded: LoadedJob, points: list[Point]) -> None:
    """Raise InputError if a strict key is set, and has no effect at any of a job's points."""
    for name in points[0].inactive_keys if points else ():
        key = keys_of(loaded.job.config)[name]
        is_set = any(point.asked.get(f"job.{name}", key.default) != key.default for point in points)
        if key.strict and is_set and all(name in point.inactive_keys for point in points):
            raise InputError(f"job.{name} ({key.help}) has no effect with these keys. Drop it.")


def _keys_by(names: list[str], points: PointList) -> list[str]:
    """Return the full names of the keys in `by=`, or raise InputError for an unknown one."""
    known = {name: None for point in points for name in point.parameters} if names else {}
    if not known:  # a step's points are not known until the steps before it have run
        return names
    spellings = {name.replace(".", "_"): name for name in known}
    full = [n if n in known else spellings.get(n, f"job.{n.removeprefix('job.')}") for n in names]
    if unknown := [name for name in full if name not in known or name in ("seed", "job")]:
        keys = [name for name in known if name.startswith("job.")]
        raise InputError(f"by: the job has no key {unknown[0]}. {suggest(unknown[0], keys)}")
    return full


def _check_search(request: Request, jobs: dict[str, LoadedJob], files: InputFiles) -> None:
    if not request.space:
        if found := section(request.settings, "search.").keys() - {"minimize", "maximize"}:
            name = min(found)
            raise InputError(f"search.{name} is for a search. Add search.minimize=TABLE.COLUMN.")
        return
    (loaded,), (asked,) = jobs.values(), request.points
    if "seed" in asked:
        asked["seed"] = build(Seed, {"seed": asked["seed"]}, "", files).seed
    given = {**asked, **request.space}
    for name, key in keys_of(loaded.job.config).items():
        if key.default is REQUIRED and not any(f"{k}.".startswith(f"job.{name}.") for k in given):
            raise InputError(f"job.{name} is required. Add job.{name}=...")
    for name, dimension in request.space.items():
        for value in dimension.ends:
            checked_values(loaded.job.config, job_values(asked | {name: value}), "job.", files)


def _code_in_keys(request: Request, points: list[Point]) -> tuple[Portable, ...]:
    """Return the functions and objects that are the values of keys."""
    values = [
        value for point in points for value in point.values.values() if type(value) not in PLAIN
    ]
    values += [each for dimension in request.space.values() for each in dimension.choices or ()]
    items = (item for v in values for item in (v if isinstance(v, list) else [v]))
    given = (item.code for item in items if isinstance(item, PythonObject | Function))
    return tuple({code.digest: code for code in given}.values())


def _add_members_set_by_hand(
    loaded: LoadedJob, request: Request, given: tuple[Portable, ...]
) -> None:
    roots = loaded.recorder.modules
    modules = {name for code in given for name in (*code.modules, *code.imports)}
    notebook_reload.refresh(modules - roots)
    name = by_hand(loaded.module)
    if name not in loaded.code and (members := notebook_reload.set_by_hand(modules | roots)):
        loaded.code[name] = request.code[name] = portable(members, ".".join(next(iter(members))))
