"""`Request` is a run as data. `Sweep` is a request with every point validated, ready to run."""

from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.errors import InputError
from ..base.fingerprint import fingerprint
from ..base.location import Location
from ..base.machine import has_a_gpu
from ..base.resources import Resources
from ..base.text import as_text, redact
from ..definitions.building import checked_values, key_for
from ..definitions.inputs import InputFiles
from ..definitions.keys import REQUIRED, keys_of
from ..definitions.kinds import plain
from ..runs.manifest import Manifest
from ..runtime.messages import GPUS, ISOLATION, VISIBLE_GPU
from ..tracking.portable import Portable
from .executor import ExecutorConfig
from .loading import LoadedJob
from .points import PYTHON, TARGET, Point, dotted, job_values, make_point
from .pythons import OtherPython, Placement
from .settings import (
    PrecisionConfig,
    SearchConfig,
    Settings,
)
from .space import Dimension

_ABSENT = object()


@dataclass(frozen=True)
class Request:
    """A run as data, which is also what `submit` sends and a run folder keeps."""

    label: str
    command: list[str]
    settings: dict[str, Any]
    points: list[dict[str, Any]]
    """Each point's values. A search has one entry: the values that all its trials share."""
    config_dir: str | None = None
    folders: list[str] = field(default_factory=list)
    """The folders to import the jobs from."""
    code: dict[str, Portable] = field(default_factory=dict)
    space: dict[str, Dimension] = field(default_factory=dict)
    left_out: int = 0
    """Points that `where` dropped."""
    config_files: dict[str, str] = field(default_factory=dict)
    """The user's YAML files, and any file of points: where each is, by the name to save it as."""
    app_configs: list[str] = field(default_factory=list)
    """The paths of a Hydra app's own YAML files."""
    shipped_files: dict[str, str] = field(default_factory=dict)
    origin: Manifest = field(default_factory=Manifest)
    """What the machine that submitted it knows for the manifest."""
    force: bool = False
    keep: bool = False
    """Whether the user vouches that stored results hold across any edit of code."""
    seeds: list[int] = field(default_factory=list)
    """The seeds that each trial of a search gets, if there are several."""
    study: str | None = None
    """The name of the study that it is a step of."""
    lacks: list[str] = field(default_factory=list)
    """What the steps before it left unfinished."""
    is_debugged: bool = False
    program: list[str] = field(default_factory=list)
    """The words of the command that is its job."""
    placement: Placement = field(default_factory=Placement)


@dataclass
class Sweep:
    """A request whose settings and points have been checked, and whose jobs are loaded."""

    request: Request
    settings: Settings
    executor: ExecutorConfig
    search: SearchConfig
    precision: PrecisionConfig
    demand: Resources
    offered: dict[str, float]
    """The named resources that this machine has."""
    jobs: dict[str, LoadedJob]
    points: list[Point]
    """The checked points. A search adds to them as it goes."""
    files: InputFiles
    declared: dict[str, Path]
    """The files and folders that the jobs say they open."""

    @property
    def size(self) -> int:
        """How many points it will have, as far as that can be known."""
        seeds = len(self.request.seeds) or 1
        return self.search.trials * seeds if self.request.space else len(self.points)

    @property
    def pythons(self) -> list[OtherPython]:
        """The Pythons that its tasks run in, other than the driver's."""
        return [each for job in self.jobs.values() for each in job.pythons.values() if each]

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
        return fingerprint((loaded.module, asked.get("seed", 0), fixed, space, goal, *more))

    @cached_property
    def given(self) -> dict[str, str]:
        """What its tasks are given beside their arguments, by the names that facts use.

        That is GPUs, shared isolation, and the hashes of the function bodies that travel with them.
        """
        gpus = self.demand.gpus
        is_here = not (self.executor.address or self.executor.kind == "slurm")
        sees_one = bool(gpus) if gpus is not None or not is_here else has_a_gpu()
        given = {GPUS: "some" if gpus else "none", VISIBLE_GPU: "some" if sees_one else "none"}
        if self.settings.isolation == "shared":  # a run that does not vouch takes no such result
            given[ISOLATION] = "shared"
        tasks = filter(None, (loaded.task for loaded in self.jobs.values()))
        return given | {name: digest for task in tasks for name, digest, _ in task.bodies}

    @cached_property
    def tables(self) -> dict[str, pa.Schema | None]:
        """The schema of each of its jobs' tables, or None where the columns are inferred.

        Two jobs that give one table different columns raise InputError.
        """
        tables: dict[str, pa.Schema | None] = {}
        for loaded in self.jobs.values():
            for name, schema in loaded.job.tables.items():
                first = tables.setdefault(name, schema)
                if (first is None) != (schema is None) or (schema and first != schema):
                    raise InputError(f"two jobs give table {name} different columns. Rename one.")
        return tables

    @cached_property
    def out(self) -> Location:
        """The folder or URL that holds the runs and the task store."""
        return Location.parse(self.settings.out)

    @cached_property
    def name(self) -> str:
        """The run's name: `name=`, or else its label and the start of its identity."""
        return self.settings.name or f"{self.request.label}-{self.identity[:8]}"

    @property
    def folder(self) -> Location:
        """The run's own folder, under `out`."""
        return self.out / self.name

    @property
    def inputs(self) -> dict[str, str]:
        """The SHA-256 of each input file that its keys have opened, by the file's name."""
        return {name: file.sha256 for name, file in self.files.opened.items()}

    @cached_property
    def common(self) -> dict[str, dict[str, Any]]:
        """For each job, the parameters that all its points share."""
        common: dict[str, dict[str, Any]] = {}
        for point in self.points:
            own = point.parameters
            shared = common.get(own["job"]) or common.setdefault(own["job"], dict(own))
            if not shared.items() <= own.items():
                for name in [k for k, value in shared.items() if own.get(k, _ABSENT) != value]:
                    del shared[name]
        for shared in common.values():
            for name in shared.keys() & self.request.space.keys():
                del shared[name]
        return common

    @cached_property
    def command(self) -> list[str]:
        """The words that were typed, with secrets withheld."""
        for asked in () if self.points else self.request.points:
            self.masked(asked)  # as a point does, this shows the vault its values
        for flag, word in pairwise(["", *self.request.program]):
            name, _, value = word.partition("=") if "=" in word else (flag, "", word)
            if name.startswith("-") and "{" not in value:
                self.files.vault.mask(name.lstrip("-"), value, None)
        words = []
        for word in self.request.command:
            name, equals, text = word.partition("=") if "=" in word else ("", "", word)
            is_secret = name.lstrip("+") in self.files.vault.withheld and "://" not in text
            scrubbed = self.files.vault.scrub(text)
            if is_secret and scrubbed == text:  # it is too short to be looked for
                scrubbed = f"<withheld {name.lstrip('+')}>"
            words.append(
                f"{name}{equals}{scrubbed if '<withheld' in scrubbed else redact(scrubbed)}"
            )
        return words

    def masked(self, asked: dict[str, Any]) -> dict[str, Any]:
        """Return one of the request's points, with secrets withheld."""
        loaded = next(each for each in self.jobs.values() if each.module == asked[TARGET])
        keys, vault = keys_of(loaded.job.config), self.files.vault
        return asked | {
            f"job.{name}": vault.mask(f"job.{name}", value, key.secret)
            for name, value in job_values(asked).items()
            if (key := key_for(name, keys)) and type(value) in (str, int, float, list, dict)
            if type(value) not in (int, float) or key.secret or "pass" in name.lower()
        }

    def varying(self, point: Point) -> dict[str, Any]:
        """Return a point's job, and those of its parameters that are not in `common`."""
        shared = self.common[point.loaded.job.name]
        return {k: v for k, v in point.parameters.items() if k == "job" or k not in shared}

    def label(self, point: Point) -> str:
        """Return, as one line, the overrides that tell this point from the others."""
        return " ".join(f"{name}={as_text(value)}" for name, value in self.varying(point).items())

    def afresh(self, point: Point) -> Point:
        """Return the same point, with its job's modules run again.

        A function's point, or a refused one, comes back as it is.
        """
        if point.refusal or point.loaded.is_function:
            return point
        return make_point(point.index, point.loaded.afresh(), point.asked, self.files)

    def asked_for(self, index: int, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the values that a point of its run was made from.

        `parameters` are the point's, from the run's manifest.
        """
        seed = {"seed": parameters["seed"]}
        if not self.request.space:  # a later point is an earlier one with a further seed
            alike = (point for point in self.points if point.parameters | seed == parameters)
            return (self.points[index] if index < len(self.points) else next(alike)).asked | seed
        asked = self.request.points[0] | seed
        for name, dimension in self.request.space.items():
            shown = {k: v for k, v in parameters.items() if f"{k}.".startswith(f"{name}.")}
            chosen = (
                each for each in dimension.choices or () if dotted(name, plain(each)) == shown
            )
            asked[name] = next(chosen, parameters.get(name))
        return asked

    def add_point(self, asked: dict[str, Any]) -> Point:
        """Check a further point, add it at the end, and return it."""
        loaded = next(each for each in self.jobs.values() if each.module == asked[TARGET])
        self.points.append(make_point(len(self.points), loaded, asked, self.files))
        vars(self).pop("common", None)
        return self.points[-1]

    def add_trial(self, chosen: dict[str, Any], limits: Any = None) -> Point:
        """Add and return the point for the values that a search has chosen.

        A config that the job refuses becomes a point with a `refusal`, which is a trial that fails.
        """
        (loaded,), asked = self.jobs.values(), self.request.points[0] | chosen
        try:
            point = replace(make_point(len(self.points), loaded, asked, self.files), limits=limits)
        except InputError as error:
            config = loaded.job.config
            usual = {name: key.default for name, key in keys_of(config).items()}
            values = usual | checked_values(config, job_values(asked), "job.", self.files)
            point = Point(
                len(self.points),
                loaded,
                asked.get("seed", 0),
                None,
                values,
                asked,
                self.files.vault,
                (),
                str(error),
            )
        self.points.append(point)
        vars(self).pop("common", None)
        return point
