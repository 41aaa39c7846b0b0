"""Expands overrides and config files to the plain values of every point.

Later wins: a job's defaults, its YAML, the experiment, its sweep, the command line.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.machine import runs_elsewhere
from ..definitions.config_builder import build, unknown_key
from ..definitions.input_reader import InputFiles
from ..definitions.keys import Key, keys_of
from ..jobspec.points import PYTHON, TARGET, Seed
from ..jobspec.pythons import Placement, active_environment
from ..jobspec.session import current
from ..jobspec.space import Dimension, check_point_count
from ..tracking.importing import resolve
from . import command_job, designs
from .composed_config import no_such_setting
from .cross_product import Crossing, Grid, is_among
from .group_choices import Choices, Variant, is_function
from .group_files import interpolate, refers
from .overrides import Assignment
from .request import Request
from .settings import RUN_KEYS, PythonConfig, SampleConfig, run_keys, section
from .task_pythons import load_in
from .yaml_files import unmarked

_SEED = keys_of(Seed)["seed"]
_PYTHON = {PYTHON: keys_of(PythonConfig)[PYTHON]}
_NOT_IN_A_SEARCH = ("zip", "sample.points")
_GOALS = ("search.minimize", "search.maximize")


@dataclass
class FromPython:
    """The values that a call from Python can give, and that no override could spell."""

    axes: dict[str, list[Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    code: dict[str, Any] = field(default_factory=dict)
    swept: dict[str, Any] = field(default_factory=dict)
    """Lists in a step's YAML."""


def expand(
    overrides: Sequence[str],
    multirun: bool,
    config_dir: str | Path | None,
    given: FromPython | None = None,
) -> Request:
    """Return the request that some overrides make, with its points listed but not yet checked.

    The words after `--` are a command to run as the job.
    """
    given, words = given or FromPython(), list(overrides)
    overrides, rest = (
        (words[: words.index("--")], words[words.index("--") :]) if "--" in words else (words, [])
    )
    given.settings |= {"command": rest[1:]} if rest else {}
    command = ["triptych", "run", *(["-m"] if multirun else []), *overrides]
    command += [*(["--config-dir", str(config_dir)] if config_dir else []), *rest]
    typed = [Assignment.split(text) for text in overrides]
    return _Expansion(typed, multirun, config_dir, given).request(command)


class _Expansion:
    def __init__(
        self, typed: list[Assignment], multirun: bool, config_dir: Any, given: FromPython
    ) -> None:
        for each in typed:
            if each.key.lstrip("~").startswith(("hydra.", "hydra/")):
                raise no_such_setting(each.key)
        self._typed = {each.key: each for each in typed if not each.removes}
        self._removed = {each.removes for each in typed if each.removes}
        if "search" in self._removed:
            self._removed = self._removed - {"search"} | {k for k in RUN_KEYS if "search." in k}
        self._given = given
        self._multirun = multirun
        listed = dict.fromkeys(str(row["job"]) for row in given.rows if "job" in row)
        if "command" in (*self._typed, *given.settings):
            if "job" in self._typed:
                raise InputError("give job= or a command, and not both.")
            listed = {command_job.COMMAND: None}
        self._choices = Choices(self._typed, multirun, config_dir, list(listed))
        self._config_dir = self._choices.catalogue.config_dir
        self._meanings: dict[str, str] = {}
        self._folders: dict[str, None] = {}
        self._space: dict[str, Dimension] = {}
        self._seeds: list[int] = []
        self._settings = self._run_settings()
        self._known = {
            "seed",
            PYTHON,
            *run_keys([*self._settings, *self._removed]),
            *self._choices.names,
        }
        own = self._settings
        self._of_the_command = {key: own.pop(key) for key in command_job.KEYS if key in own}
        self._program: list[str] = []
        self._sample = build(
            SampleConfig, section(self._settings, "sample."), "sample.", InputFiles(None, {})
        )
        self._is_search = any(map(self._settings.get, _GOALS))
        self._files = InputFiles(self._config_dir, {}, str(self._settings.get("out", "results")))
        is_submitted = runs_elsewhere.get() and own.get("executor.kind") != "slurm"
        is_for_ray = bool(is_submitted or own.get("executor.address"))
        active = active_environment() if current().is_a_command else ""
        self._placement = Placement(str(Path.cwd()), active, is_for_ray)

    def request(self, command: list[str]) -> Request:
        """Cross every variant's values to points, refuse unknown keys, and return the request."""
        grids = [self._grid(variant) for variant in self._choices.variants()]
        if (
            found := {*self._typed, *self._removed, *self._given.axes, *self._given.swept}
            - self._known
        ):
            name = min(found)
            raise self._unknown(name)
        for name, experiment in self._choices.keys_in_experiments().items():
            if name not in self._known:
                raise self._unknown(name, f"experiment {experiment}: ")
        if self._is_search:
            self._check_search(grids)
        set_apart = {*self._typed, *self._given.axes} - self._space.keys()
        crossing = Crossing(self._settings, self._files, self._given.rows, set_apart, self._space)
        kept = crossing.meeting_the_condition(pairs := list(crossing.points(grids)))
        files = {str(path): path for path in self._files.places.values()}
        return Request(
            self._choices.label([grid.loaded.job.name for grid in grids]),
            command,
            self._resolved_settings(kept),
            [point for _, point in kept],
            str(self._config_dir) if self._config_dir else None,
            list(self._folders),
            {name: code for grid in grids for name, code in grid.loaded.code.items()},
            self._space,
            len(pairs) - len(kept),
            self._choices.files() | {f"points/{p.name}": name for name, p in files.items()},
            seeds=self._seeds,
            first_trials=crossing.first_trials(grids[0]) if self._space else [],
            program=self._program,
            placement=self._placement,
        )

    def _run_settings(self) -> dict[str, Any]:
        written = self._choices.for_the_run()
        keys = run_keys([*written, *self._typed])
        values = {
            name: unmarked(value, keys[name].is_text)
            for name, value in written.items()
            if name in keys and name not in self._removed
        }
        for name in self._typed.keys() & keys.keys():
            values[name], *more = found = self._typed[name].values(keys[name])
            if more and keys[name].item_kind:
                values[name] = found
            elif more:
                raise InputError(f"{name} cannot be swept. Give it one value.")
        values |= self._given.settings
        goals = (name for name in _GOALS if isinstance(values.get(name), list | tuple))
        return values | {name: ",".join(values[name]) for name in goals}

    def _resolved_settings(self, points: list[tuple[Grid, dict[str, Any]]]) -> dict[str, Any]:
        """Return the run's settings, with references like `name=n${job.n}` resolved.

        Each must come to the same for every point, or InputError is raised.
        """
        settings = self._settings
        if not (wanted := [name for name, value in settings.items() if refers(value)]):
            return settings
        text = repr([settings[name] for name in wanted])
        usual = {name: key.default for name, key in RUN_KEYS.items()}
        seen = {
            repr([v for k, v in p.items() if k in text or k == TARGET]): (g, p) for g, p in points
        }
        first = None
        for grid, point in seen.values():
            own = interpolate(usual | grid.defaults() | point | settings, wanted)
            for name in wanted:
                if first and first[name] != own[name]:
                    raise InputError(
                        f"{name}={settings[name]} differs from point to point, and a whole sweep "
                        "is one run. Use only keys that are not swept."
                    )
            first = own
        return settings | (first or {})

    def _grid(self, variant: Variant) -> Grid:
        """Load the job of one variant, and return it with every key's values."""
        target = variant.job if is_function(variant.job) else variant.values.get(TARGET)
        if typed := self._typed.get(TARGET):
            target = typed.text
        if target == command_job.COMMAND or (target is None and "job.command" in variant.values):
            target, variant = self._command(variant)
        elif stray := self._of_the_command:
            raise InputError(f"{min(stray)} is for a command. Write one after --, or drop the key.")
        if target is None:
            job = variant.job
            raise InputError(f"job/{job}.yaml names no module. Add a line `_target_: {job}`.")
        target, folders = resolve(str(target), self._config_dir)
        self._folders |= dict.fromkeys(folders)
        python, *_ = self._axes(_PYTHON, variant).get(PYTHON, [None])
        if PYTHON in self._space:
            raise InputError("python cannot be searched or sampled. Give it one value.")
        loaded = load_in(python, target, folders, self._given.code, self._placement, self._settings)
        keys = {f"job.{name}": key for name, key in keys_of(loaded.job.config).items()}
        self._known |= {TARGET, *keys}
        self._meanings |= {f"job.{key.help}": name for name, key in keys.items()}
        keys |= {"seed": _SEED, **_PYTHON}
        for name in variant.own_keys:
            if name not in (TARGET, "job") and not is_among(name, keys):
                raise unknown_key(name, list(keys))
        grid = Grid(loaded, keys, {TARGET: [target], **self._axes(keys, variant)}, variant.job)
        if names := self._settings.get("zip"):
            names = [
                designs.full_name(name, keys) for name in RUN_KEYS["zip"].check(names, self._files)
            ]
            grid.tied = designs.zipped({name: grid.axes.pop(name, []) for name in names})
        if self._sample.points and not self._is_search:
            sampled, self._space = designs.sampled(self._space, self._sample), {}
            check_point_count(len(grid.tied) * len(sampled), ["zip", "sample.points"])
            grid.tied = [row | drawn for row in grid.tied for drawn in sampled]
        return grid

    def _axes(self, keys: Mapping[str, Key], variant: Variant) -> dict[str, list[Any]]:
        """Return the values of those of some keys that anything sets."""
        axes: dict[str, list[Any]] = {}
        layers = [variant.values, variant.swept, self._given.swept, self._typed, self._given.axes]
        for layer, name in ((each, name) for each in layers for name in each):
            if is_among(name, keys) and name not in self._choices.names:
                self._known.add(name)
                if name not in self._removed:
                    axes.pop(name, None)
                    self._space.pop(name, None)
                    axes |= self._axis(name, keys.get(name), layer, variant)
        return axes

    def _command(self, variant: Variant) -> tuple[str, Variant]:
        """Return a command's target, and the variant less the keys that describe the command."""
        own = {f"job.{key}": key for key in command_job.KEYS if f"job.{key}" in variant.values}
        values = {key: unmarked(variant.values[name], True) for name, key in own.items()}
        values |= self._of_the_command
        target, code = command_job.command_job(values, self._files)
        self._given.code |= code
        self._program = command_job.words_of(values["command"])
        rest = {name: value for name, value in variant.values.items() if name not in own}
        return target, replace(
            variant, values=rest, own_keys=[k for k in variant.own_keys if k not in own]
        )

    def _axis(
        self, name: str, declared: Key | None, layer: Mapping[str, Any], variant: Variant
    ) -> dict[str, list[Any]]:
        """Return a key's values in one layer, by its name; empty if it is searched or sampled."""
        written = layer[name]
        if layer is variant.values:
            return {
                name: _whole([unmarked(written, bool(declared and declared.is_text))], declared)
            }
        if layer is variant.swept or layer is self._given.swept:
            written = _in_a_sweep(name, written, declared)
        if isinstance(written, Assignment):
            is_drawn = self._is_search or (self._sample.points and "interval(" in written.text)
            if is_drawn and name != "seed" and (dimension := written.dimension(declared)):
                self._space[name] = dimension
                return {}
            values = written.values(declared)
            if layer is self._typed and not self._is_search:
                self._choices.check_multirun(written, values)
        else:
            values = written
        text = getattr(written, "text", "")
        if declared and declared.kind is int and "logspace(" in text:
            values = [round(value) for value in values]
        elif declared and type(declared.default) is int and re.fullmatch(r"[\de,]+", text):
            values = (
                _whole(values, replace(declared, kind=int)) if declared.kind is object else values
            )
        if self._is_search and name == "seed":
            self._seeds = list(dict.fromkeys(values)) if len(values) > 1 else []
        if self._is_search and len(values) > 1:
            self._space |= {} if name == "seed" else {name: Dimension(choices=values)}
            return {}
        return {name: _whole(values, declared)}

    def _check_search(self, grids: list[Grid]) -> None:
        if self._settings.get("by"):
            raise InputError("by= is for a sweep. Run a search for each problem, one at a time.")
        if len(grids) > 1 or any(map(self._settings.get, _NOT_IN_A_SEARCH)):
            raise InputError(
                f"a search is of one job, with none of {', '.join(_NOT_IN_A_SEARCH)}. Drop those."
            )
        if not self._space:
            raise InputError("there is nothing to search. Give a key like 'job.x=interval(0,1)'.")

    def _unknown(self, name: str, place: str = "") -> InputError:
        known = sorted(self._known - {TARGET})
        if meant := self._meanings.get(name):
            return InputError(f"{place}there is no key {name}. Did you mean {meant}?")
        if self._program and name.startswith("job."):
            return InputError(
                f"{place}the command has no {{{name[4:]}}}. Add it there, or drop {name}."
            )
        near = [key for key in known if key.startswith("job.")] if name.startswith("job.") else []
        if f"job.{name}" in known:
            near = [f"job.{name}"]
        return InputError(f"{place}{unknown_key(name, [*near, 'seed'] if near else known)}")


def _whole(values: list[Any], declared: Key | None) -> list[Any]:
    """Return an int key's values with whole floats as ints.

    So 1e3 is 1000 in a name or a condition too.
    """
    if declared is None or declared.kind is not int:
        return values
    return [int(v) if type(v) is float and v.is_integer() and abs(v) < 2**62 else v for v in values]


def _in_a_sweep(name: str, written: Any, declared: Key | None) -> Assignment | list[Any]:
    """Return a value from a file's sweep, as an override to parse or as a list of values.

    Text is in Hydra's grammar, and a list is a sweep unless the key takes lists.
    """
    value = unmarked(written, bool(declared and declared.is_text))
    if isinstance(value, str):
        return Assignment(name, value)
    if isinstance(value, list) and value and not (declared and declared.takes_lists):
        return value
    return [value]
