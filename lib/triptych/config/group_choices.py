"""Works out which files the config groups choose. Hydra composes each combination only once."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from .command_job import COMMAND
from .composed_config import GROUPS, Composed
from .config_folders import Catalogue
from .group_files import compose
from .overrides import Assignment

TOUR = "tour"
"""The experiment that runs when none is named."""


@dataclass(frozen=True)
class Variant:
    """One job, under one experiment's sweep entry and one choice of the job's own groups."""

    job: str
    values: dict[str, Any]
    swept: dict[str, Any]
    own_keys: list[str]
    """The keys that were written for this job alone, so that it must have them."""


def is_function(job: str) -> bool:
    """Return whether a value of `job=` names Python code, and not a job's YAML file."""
    return ":" in job or job.endswith(".py")


class Choices:
    """The experiments, jobs and executor that the overrides choose, and their files' values."""

    def __init__(
        self,
        typed: Mapping[str, Assignment],
        multirun: bool,
        config_dir: str | Path | None,
        listed_jobs: list[str],
    ) -> None:
        self.catalogue = Catalogue(config_dir)
        self._typed, self._multirun = typed, multirun
        self._composed: dict[tuple[tuple[str, str | None], ...], Composed] = {}
        self._inner = {n: g for n in typed if (g := self._inner_group(n))}
        self.names = {*GROUPS, *self._inner}
        """The names of the overrides that choose files."""
        self._jobs = self._chosen("job") or listed_jobs
        self._experiments = self._chosen("experiment")
        self._executor, *more = self._chosen("executor") or [""]
        if more:
            raise InputError("executor cannot be swept. Give it one value.")
        if not self._jobs and not self._experiments:
            for name in typed:
                if name.startswith(("job.", "job/")):
                    raise InputError(
                        f"{name} is a key of which job? Add job=NAME, or experiment=tour."
                    )
            if "experiment" in typed or "job" in typed:
                raise InputError("with experiment=null or job=null nothing is left. Add job=NAME.")
            self._experiments = [TOUR]

    def label(self, job_names: Sequence[str]) -> str:
        """Return the start of the run's default name: its experiments, or else its jobs."""
        has_functions = any(map(is_function, self._jobs))
        jobs = list(dict.fromkeys(job_names)) if has_functions else self._jobs
        return "+".join(self._experiments or jobs).replace("/", "-")[:100]

    def for_the_run(self) -> dict[str, Any]:
        """Return the values that the executor's file and the first experiment give the run."""
        experiment = self._experiments[0] if self._experiments else None
        executor = self._executor or self._base(experiment).values.get("executor")
        chosen = {"executor": str(executor)} if executor else {}
        own = self._compose(chosen).values
        values = own | self._base(experiment, chosen).values
        return values | ({"executor.kind": own.get("executor.kind", "auto")} if executor else {})

    def variants(self) -> Iterator[Variant]:
        """Yield a variant for each experiment, sweep entry, job and choice of the job's groups."""
        experiments: Sequence[Any] = self._experiments or [None]
        for experiment in experiments:
            base, is_found = self._base(experiment), False
            if base.steps:
                raise InputError(f"experiment {experiment} has steps, so it must be run alone.")
            for entry in base.entries or [{}]:
                swept = base.swept | entry
                named = swept.get("job") or base.values.get("job") or base.job
                jobs = self._in_a_file("job", named) if named else []
                jobs = jobs or ([COMMAND] if "command" in base.values else [])
                if self._jobs:
                    jobs = [job for job in self._jobs if "job" not in entry or job in jobs]
                for job, inner in itertools.product(jobs, self._inner_choices(swept)):
                    is_found = True
                    yield self._variant(experiment, job, inner, swept, entry)
            if not is_found and self._jobs:
                job = self._jobs[0]
                raise InputError(f"experiment {experiment} has no job {job}. Leave job= out.")
            if not is_found:
                raise InputError(
                    f"experiment {experiment} names no job. Add a line like `job: NAME`."
                )

    def keys_in_experiments(self) -> dict[str, str]:
        """Return each key that an experiment itself sets, with the name of that experiment."""
        found: dict[str, str] = {}
        for name in self._experiments:
            base = self._base(name)
            of_its_job = self._compose({"job": base.job}).values if base.job else {}
            keys = {*base.values, *base.swept} - of_its_job.keys()
            found |= {key: name for key in sorted(keys) if "/" not in key}
        return found

    def files(self) -> dict[str, str]:
        """Return the paths of the files read from `--config-dir`, by their names inside it."""
        read = {path for composed in self._composed.values() for path in composed.files}
        home = self.catalogue.config_dir
        return {
            str(p.relative_to(home)): str(p) for p in sorted(read) if home and home in p.parents
        }

    def check_multirun(self, typed: Assignment, values: Sequence[Any]) -> None:
        """Raise InputError if an override has several values and `-m` was not given."""
        if len(values) > 1 and not self._multirun:
            name, text = typed.key, typed.text
            raise InputError(
                f"{name}={text} is a sweep of {len(values):,} values. Add -m to run them all, "
                f"or quote it to mean one value: \"{name}='{text}'\"."
            )

    def _variant(
        self,
        experiment: str | None,
        job: str,
        inner: dict[str, str],
        swept: dict[str, Any],
        entry: dict[str, Any],
    ) -> Variant:
        chosen: dict[str, str | None] = {**({} if is_function(job) else {"job": job}), **inner}
        own = self._compose(chosen).values
        values = own
        if experiment:
            if is_function(job) and self._base(experiment).job:
                chosen["job"] = None
            # The job's values go underneath, as a line like `job: NAME` would wipe them out.
            together = self._compose({"experiment": experiment, **chosen}).values
            values = together if "job._target_" in together else own | together
        names = [name for name in own if name.startswith("job.")]
        return Variant(job, values, swept, [*names, *(name for name in entry if "/" not in name)])

    def _base(self, experiment: str | None, more: Mapping[str, str] | None = None) -> Composed:
        chosen = {"experiment": experiment} if experiment else {}
        files = [job for job in self._jobs if not is_function(job)]
        if experiment and files:
            chosen["job"] = files[0]
        return self._compose({**chosen, **(more or {})})

    def _compose(self, chosen: Mapping[str, str | None]) -> Composed:
        key = tuple(chosen.items())
        if key not in self._composed:
            self._composed[key] = compose(chosen, self.catalogue)
        return self._composed[key]

    def _inner_group(self, name: str) -> str | None:
        """Return the group inside a job that an override chooses from, or None.

        Such a group is chosen as `job/solver=fast` or as `job.solver=fast`.
        """
        group = name.replace(".", "/") if name.startswith("job.") else name
        if name.startswith("job.") and self._typed[name].text.startswith("{"):
            return None
        is_chosen = name.startswith("job/") or (
            name.startswith("job.") and self.catalogue.options(group)
        )
        return group if is_chosen else None

    def _inner_choices(self, swept: dict[str, Any]) -> list[dict[str, str]]:
        axes = {g: self._in_a_file(g, names) for g, names in swept.items() if g.startswith("job/")}
        axes |= {group: self._chosen(name, group) for name, group in self._inner.items()}
        return [dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values())]

    def _chosen(self, name: str, group: str | None = None) -> list[str]:
        if name not in self._typed:
            return []
        typed = self._typed[name]
        if name == "job" and ":" in typed.text and "," not in typed.text:
            return [typed.text.strip("'\"")]
        values = typed.values(options=list(self.catalogue.options(group or name)))
        self.check_multirun(typed, values)
        return [str(value) for value in values if value is not None]

    def _in_a_file(self, group: str, written: Any) -> list[str]:
        if isinstance(written, list):
            return [str(each) for each in written]
        options = list(self.catalogue.options(group))
        return [str(each) for each in Assignment(group, str(written)).values(options=options)]
