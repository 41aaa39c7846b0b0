"""A study: the `steps:` of an experiment, each of which is an ordinary run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from ..base.errors import InputError, excerpt, suggest
from ..base.text import as_override
from ..definitions.config_builder import checked_values, key_for
from ..definitions.input_file import InputFile
from ..definitions.keys import REQUIRED, keys_of
from ..jobspec.declared_files import declared_paths
from ..jobspec.loaded_job import LoadedJob
from ..jobspec.points import PYTHON, TARGET, job_values
from ..runs.file_names import FRONT
from .config_folders import Catalogue
from .expansion import FromPython, expand
from .group_files import compose
from .overrides import Assignment
from .request import Request
from .run_setup import RunSetup
from .settings import ADAPTIVE, RUN_KEYS, run_keys
from .study import Step, Study
from .task_pythons import job_of
from .validation import validate
from .yaml_files import unmarked

_OWN_KEYS = ("each", "best", "top")
_OF_THE_WHOLE = re.compile(r"name|out|executor(\..*)?")
_NAME = re.compile(r"[A-Za-z][\w-]*")
_REFERENCE = re.compile(r"([A-Za-z][\w-]*)(?:[:/](.*))?")


def study_in(overrides: Sequence[str], config_dir: str | None) -> Study | None:
    """Return the study that the overrides name, or None unless their experiment has steps.

    Every step is checked as far as it can be before any has run.
    """
    typed = {each.key: each for each in map(Assignment.split, overrides)}
    experiment, catalogue = typed.pop("experiment", None), Catalogue(config_dir)
    if not experiment or experiment.text not in catalogue.options("experiment"):
        return None
    composed = compose({"experiment": experiment.text}, catalogue)
    if not (entries := composed.steps):
        return None
    shared = {k: v for k, v in composed.values.items() if k != "executor.kind" or v != "auto"}
    for name in (*shared, *typed):
        if name not in (*run_keys([name]), "seed", PYTHON, "executor") and not name.startswith(
            "steps."
        ):
            raise InputError(
                f"{name} is of which step? Write it like steps.{min(entries)}.{name}=..."
            )
    for name, each in typed.items():
        _, step, key = name.split(".", 2) if name.count(".") > 1 else ("", name, "")
        if not name.startswith("steps."):
            shared[name] = each
        elif step not in entries or not key:
            raise InputError(f"{name} is no key of a step. {suggest(step, entries)}")
        else:
            entries[step][key] = each
    name = _text(shared.pop("name", experiment.text.replace("/", "-")))
    command = ["triptych", "run", *overrides, *(["--config-dir", config_dir] if config_dir else [])]
    steps = {}
    for step, entry in entries.items():
        try:
            own = {k: v for k, v in shared.items() if k not in typed} | entry
            own |= {
                k: v for k, v in shared.items() if k in typed and f"steps.{step}.{k}" not in typed
            }
            steps[step] = _step(step, entry, own | {"name": f"{name}-{step}"}, config_dir)
        except InputError as error:
            raise InputError(f"step {step}: {error}") from None
    files = {
        str(path.relative_to(catalogue.config_dir)): str(path)
        for path in composed.files
        if catalogue.config_dir and catalogue.config_dir in path.parents
    }
    study = Study(name, command, steps).amended(
        lambda request: replace(request, study=name, config_files=request.config_files | files)
    )
    return replace(study, steps=_in_order(study.steps))


def references(
    request: Request, steps: Mapping[str, Any], point: Mapping[str, Any]
) -> Iterator[tuple[str, str, str, bool]]:
    """Yield each key of a point that names a step.

    Each item holds the key, the step, the table or file in it, and whether the key takes a table.
    """
    keys = keys_of(job_of(request, point).job.config)
    for name, key in keys.items():
        value = point.get(f"job.{name}", key.default)
        found = _REFERENCE.fullmatch(str(value)) if isinstance(value, str | Path) else None
        is_a_path = key.kind is Path or (
            bool(request.program) and key.kind is object and "/" in str(value)
        )
        if (key.kind is InputFile or is_a_path) and found and found[1] in steps:
            yield f"job.{name}", found[1], found[2] or "", key.kind is InputFile


def setups_of(study: Study) -> list[RunSetup]:
    """Return the set-up of each of a study's steps, whose points are not known yet."""
    return [_setup_of(step, study.steps) for step in study.steps.values()]


def _setup_of(step: Step, steps: Mapping[str, Step]) -> RunSetup:
    """Return a step's set-up, and check every value that names no step."""
    request, jobs = step.request, dict[str, LoadedJob]()
    empty = validate(replace(request, space={}, points=[], settings=_without_search(request)))
    inherited = _keys_of(steps[step.each].request) if step.each else set()
    for point in request.points:
        loaded = job_of(request, point)
        jobs.setdefault(loaded.job.name, loaded)
        named = {key for key, *_ in references(request, steps, point)}
        keys, plain = keys_of(loaded.job.config), {k: v for k, v in point.items() if k not in named}
        for name, value in job_values(plain).items():
            if (
                (key := key_for(name, keys))
                and key.kind is InputFile
                and _is_a_stray(value, request)
            ):
                hint = suggest(str(value).partition(":")[0], steps)
                raise InputError(f"job.{name}={value} is no step and no file. {hint}")
        checked_values(loaded.job.config, job_values(plain), "job.", empty.files)
        given = {*point, *request.space, *inherited}
        for name in (name for name, key in keys.items() if key.default is REQUIRED):
            if not any(f"{each}.".startswith(f"job.{name}.") for each in given):
                raise InputError(f"job.{name} is required. Add job.{name}: ...")
    declared = declared_paths(empty.settings.files, jobs.values(), empty.files)
    sections = empty.settings, empty.executor, empty.demand, empty.offered
    return RunSetup(request, *sections, jobs, empty.files, declared)


def _step(name: str, entry: dict[str, Any], values: dict[str, Any], config_dir: str | None) -> Step:
    if not _NAME.fullmatch(name):
        raise InputError("name it with letters, digits, _ and -.")
    for key in entry:
        if _OF_THE_WHOLE.fullmatch(key):
            raise InputError(f"{key} is the same for all steps. Set it outside `steps:`.")
    named = values.pop("after", [])
    after = re.findall(
        r"[^\s,\[\]'\"]+", " ".join(map(_text, named if isinstance(named, list) else [named]))
    )
    each, best, top = (_text(values.pop(key, "")) or None for key in _OWN_KEYS)
    if (each and best) or (top and not (top.isdecimal() and int(top) and (each or best))):
        raise InputError("write `each: STEP`, or `best: STEP` with an optional `top: COUNT`.")
    if not values.keys() & {"job", "experiment", "command"}:
        raise InputError("it names no job. Add a line like `job: study.py:train`.")
    given, words = FromPython(), []
    for key, value in values.items():
        if isinstance(value, list) and key in RUN_KEYS:
            given.settings[key] = unmarked(value, True)
        elif isinstance(value, list):
            given.swept[key] = value
        else:
            words.append(f"{key}={_text(value)}")
    request = expand(words, True, config_dir, given)
    return Step(request, each or best, int(top or 1) if best or top else None, after=after)


def _in_order(steps: dict[str, Step]) -> dict[str, Step]:
    for name, step in steps.items():
        try:
            _find_needs(name, step, steps)
            _setup_of(step, steps)
        except InputError as error:
            raise InputError(f"step {name}: {error}") from None
    try:
        order = TopologicalSorter({name: step.needs for name, step in steps.items()}).static_order()
        return {name: steps[name] for name in order}
    except CycleError as error:
        circle = ", which needs ".join(reversed(error.args[1]))
        raise InputError(f"the steps form a circle: {circle}. Break it.") from None


def _find_needs(name: str, step: Step, steps: Mapping[str, Step]) -> None:
    for other in filter(None, [step.each, *step.after]):
        if other not in steps:
            raise InputError(f"there is no step {excerpt(other)}. {suggest(other, steps)}")
    if step.each and step.top and not steps[step.each].request.space:
        raise InputError(
            f"{step.each} is no search, so it has no best config. Use `each` to run for each of "
            f"its points, or give {step.each} to a DataFrame parameter to choose from its rows."
        )
    if step.each and step.request.space:
        raise InputError(
            "a search cannot be run for each point of another step. Drop `each` or `best`. Its "
            f"keys can still name {step.each} for a table, or {step.each}/NAME for a file."
        )
    for key, dimension in step.request.space.items():
        for choice in dimension.choices or ():
            own = references(step.request, steps, step.request.points[0] | {key: choice})
            if any(key == found for found, *_ in own):
                raise InputError(f"{key} cannot be searched over steps. Give it one.")
    needs = dict.fromkeys(filter(None, [step.each, *step.after]))
    for point in step.request.points:
        for key, other, table, is_a_table in references(step.request, steps, point):
            needs[other] = None
            tables = {"points", "tasks", "artifact_files", FRONT, *_tables_of(steps[other])}
            if is_a_table and (table or "results") not in tables:
                raise InputError(
                    f"{key}: {other} has no table {table or 'results'}. Write {other}:TABLE. "
                    + suggest(table, tables)
                )
    step.needs = list(needs)


def _jobs_of(request: Request) -> list[Any]:
    firsts = {point[TARGET]: point for point in reversed(request.points)}
    return [job_of(request, point).job for point in firsts.values()]


def _tables_of(step: Step) -> set[str]:
    return {table for job in _jobs_of(step.request) for table in job.tables}


def _keys_of(request: Request) -> set[str]:
    return {f"job.{name}" for job in _jobs_of(request) for name in keys_of(job.config)}


def _without_search(request: Request) -> dict[str, Any]:
    return {k: v for k, v in request.settings.items() if not k.startswith(ADAPTIVE)}


def _is_a_stray(value: Any, request: Request) -> bool:
    """Return whether a value looks like a step's name, and is no file."""
    homes = filter(None, (".", request.config_dir))
    is_a_word = isinstance(value, str) and bool(_NAME.fullmatch(value))
    return is_a_word and not any(Path(home, value).exists() for home in homes)


def _text(value: Any) -> str:
    """Return a value from a YAML file or the command line as an override's text."""
    if isinstance(value, Assignment):
        return value.text
    value = unmarked(value, True)
    return value if isinstance(value, str) else as_override(value)
