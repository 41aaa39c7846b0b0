"""Runs the jobs that a Hydra sweeper proposes as a Triptych sweep."""

import contextlib
import copy
import functools
import os
import pickle
import re
import signal
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus, filter_overrides, setup_globals
from hydra.errors import CompactHydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import OmegaConf, open_dict

from .api import compute, prepare
from .base import interrupts
from .base.errors import TriptychError
from .base.fingerprint import fingerprint
from .base.location import Location
from .base.text import as_override, say
from .config.composed_config import flatten
from .config.expansion import FromPython
from .config.prelude import prelude_of_the_caller
from .definitions.key_types import PythonObject, plain
from .definitions.keys import keys_of
from .executors.config import ExecutorConfig
from .jobspec.loaded_job import prelude_for
from .jobspec.loading import load_job, target_of
from .jobspec.points import LABELS, SHOWN
from .jobspec.session import session
from .programs.hydra_app import RETURNED, App, HydraState, output_folder
from .runs.deleting import delete_run, own_files
from .runs.file_names import ARTIFACT_FILES
from .runs.results import Results, unfinished_points
from .runtime.facts.variables import names_the_folder
from .tracking.pickling import dumps
from .tracking.portable import Portable

_OF_HYDRA = ("job.name", "job.chdir", "job.env_set", "output_subdir", "job_logging", "verbose")
"""Hydra's own settings that a job's result or files can depend on."""
_RESOLVER = re.compile(r"\$\{(?!now:|hydra:)[\w.]+:")
_JOB_NUMBER = re.compile(
    r"""(?s)^(?=.*HydraConfig).*[.'"](num|id)\b(?!['"] (not )?in )|hydra[:.]job\.(num|id)\b"""
)


class Launch(Callback):
    """Runs the batches of one `--multirun`. Several batches make one run when they have ended."""

    def __init__(self, options: dict[str, Any], context: Any, function: Any, config: Any) -> None:
        self._options, self._context, self._function, self._config = (
            options,
            context,
            function,
            config,
        )
        self._callbacks = copy.copy(context.callbacks)
        self._jobs: list[tuple[Sequence[str], Any]] = []
        sweeper = config.hydra.sweeper
        self._is_one_batch = "BasicSweeper" in sweeper._target_ and not sweeper.max_batch_size
        context.callbacks.callbacks = [*context.callbacks.callbacks, self]
        # The sweeper composes each job to check it. That is most of a short job's time.
        load = context.config_loader.load_sweep_config
        self._composed: dict[tuple[str, ...], Any] = {}
        self._loader = copy.copy(context.config_loader)
        context.config_loader.load_sweep_config = functools.partial(self._remembered, load)

    def _remembered(self, load: Any, master_config: Any, sweep_overrides: list[str]) -> Any:
        self._composed[tuple(sweep_overrides)] = config = load(master_config, sweep_overrides)
        return config

    def run(self, batch: Sequence[Sequence[str]], first: int) -> list[JobReturn]:
        """Run one batch of jobs, numbered from `first`, and return Hydra's record of each."""
        setup_globals()
        jobs = []
        for number, overrides in enumerate(batch, first):
            config = self._composed.pop(tuple(overrides), None)
            config = config or self._loader.load_sweep_config(self._config, list(overrides))
            with open_dict(config):
                config.hydra.job.id = config.hydra.job.num = number
            jobs.append((overrides, config))
        self._jobs += jobs
        with self._swept(jobs, is_final=self._is_one_batch) as (results, points):
            returns = list(_returns(results, points, [config for _, config in jobs]))
        if any(each.status is JobStatus.FAILED for each in returns):
            self.on_multirun_end(self._config)
        return returns

    def on_multirun_end(self, config: Any, **_: Any) -> None:
        """Gather the jobs of all the batches into one run, unless Hydra sends only one batch."""
        jobs, self._jobs = self._jobs, []
        if jobs and not self._is_one_batch:
            with self._swept(jobs, is_final=True):
                pass

    @contextlib.contextmanager
    def _swept(
        self, jobs: list[tuple[Sequence[str], Any]], is_final: bool
    ) -> Iterator[tuple[Results, list[int]]]:
        """Run some jobs as a sweep, and yield the run and the number of each job's point in it.

        Unless the run `is_final`, its folder is deleted when the block ends.
        """
        try:
            with session(), interrupts.handled(signal.SIGINT):
                sweep, rows = self._prepare(jobs, is_final)
                with compute(sweep) as results:
                    number_of = {repr(p.asked[LABELS]): p.index for p in sweep.points}
                    yield results, [number_of[repr(row[LABELS])] for row in rows]
        except TriptychError as error:
            raise CompactHydraException(f"error: {error}") from None
        if is_final:
            say(f"Run folder: {results.path}")
        else:
            delete_run(results.location, own_files(results.location, results.manifest))

    def _prepare(
        self, jobs: list[tuple[Sequence[str], Any]], is_final: bool
    ) -> tuple[Any, list[Any]]:
        options, given = self._options, FromPython()
        texts = [repr(OmegaConf.to_container(c.hydra.job.env_set)) + repr(_raw(c)) for _, c in jobs]
        named = {name for text in texts for name in re.findall(r"__main__\.(\w+)", text)}
        members = {k: v for k, v in vars(sys.modules["__main__"]).items() if k in named}
        state = self._hydras_state()
        name = str(self._config.hydra.job.name)
        target, given.code = target_of(App(name, self._function, self._callbacks, members, state))
        if prelude := prelude_of_the_caller():
            given.code[prelude_for(target)] = prelude
        uses_its_number = any(map(_JOB_NUMBER.search, [*texts, *_sources(target, given)]))
        given.rows = [_row(overrides, config, uses_its_number) for overrides, config in jobs]
        # As a key, the number would part the seeds of one setting. It only tells twins apart.
        if uses_its_number and len({repr(row[LABELS]) for row in given.rows}) < len(jobs):
            for row in given.rows:
                row[LABELS]["job.number"] = row["job.settings"]["number"]
        typed = list(self._config.hydra.overrides.task)
        usual = f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)}-{fingerprint(typed)[:8]}"
        given.settings = {
            f"executor.{key}" if key in keys_of(ExecutorConfig) else key: plain(value)
            for key, value in flatten(options).items()
            if value is not None and key not in ("executor", "force", "keep")
        } | {"name": options.get("name") or usual, "overwrite": True}
        if not is_final:
            given.settings |= {"name": f"batch-{uuid.uuid4().hex[:12]}", "report": False}
        amend = functools.partial(
            replace,
            command=["python", *sys.argv],
            force=options["force"] and (self._is_one_batch or not is_final),
            keep=options["keep"],
            app_configs=self._config_files(jobs),
        )
        words = [f"job={target}", f"executor={options['executor']}"]
        sweep = prepare(words, True, None, lambda: given, amend)
        return sweep, given.rows

    def _hydras_state(self) -> HydraState:
        """Pickle Hydra's singletons, less the hook that leads from them to each job's config."""
        loader = self._context.config_loader
        hook = loader.load_sweep_config
        del loader.load_sweep_config
        try:
            return HydraState(dumps((Singleton.get_state(), self._loader)))
        finally:
            loader.load_sweep_config = hook

    def _config_files(self, jobs: list[tuple[Sequence[str], Any]]) -> list[str]:
        """Return the YAML files from which some jobs' configs were composed."""
        runtime, name = self._config.hydra.runtime, self._config.hydra.job.config_name
        folders = [source.path for source in runtime.config_sources if source.schema == "file"]
        by_choices = {repr(config.hydra.runtime.choices): own for own, config in jobs}
        used = {
            default.config_path.removesuffix(".yaml")
            for own in by_choices.values()
            for default in self._loader.compute_defaults_list(name, [*own], RunMode.RUN).defaults
        }
        paths = (Path(folder, f"{each}.yaml") for folder in folders for each in sorted(used))
        return [str(path) for path in paths if path.is_file()]


def _row(overrides: Sequence[str], config: Any, uses_its_number: bool) -> dict[str, Any]:
    """Return the row of `points` for one Hydra job.

    The composed config travels whole, and is identified by the `settings` beside it.
    """
    own = {key: OmegaConf.select(config.hydra, key) for key in _OF_HYDRA}
    settings = {
        "config": _resolved(_raw(config), config),
        "hydra": {
            k: OmegaConf.to_container(v) if OmegaConf.is_config(v) else v for k, v in own.items()
        },
        "overrides": list(filter_overrides(overrides)),
        "number": config.hydra.job.num if uses_its_number else None,
    }
    # Beside `settings`, it holds only what the first job's holds too.
    packed = Portable("a config", dumps(config), (), is_a_repeat=bool(config.hydra.job.num))
    labels = {}
    for each in _parser().parse_overrides(settings["overrides"]):
        key = re.sub(r"[/@]", ".", each.key_or_group + (f"@{each.package}" if each.package else ""))
        labels[f"job.{key}"] = "removed" if each.is_delete() else each.value()
    seed = labels.get("job.seed")
    return {
        "job.settings": settings,
        "job.config": PythonObject("<config>", packed),
        LABELS: {k: as_override(v) if isinstance(v, dict) else v for k, v in labels.items()},
        SHOWN: {"job.settings": None, "job.config": None},
        **({"seed": seed} if type(seed) is int and 0 <= seed < 2**32 else {}),
    }


def _raw(config: Any) -> dict[Any, Any]:
    keys = [key for key in config if key != "hydra"]
    return dict(plain(OmegaConf.to_container(OmegaConf.masked_copy(config, keys))))


def _resolved(raw: Any, node: Any) -> Any:
    """Pair each resolver's text in `raw` with its value, in place, and return `raw`.

    What a resolver gives, such as a variable, counts towards the job's identity. The time and
    Hydra's paths do not.
    """
    places = list(raw) if isinstance(raw, dict) else range(len(raw))
    for place, own in zip(places, node.keys() if isinstance(raw, dict) else places, strict=False):
        own = own if isinstance(raw, list) or str(own) == place else place
        with contextlib.suppress(Exception):  # it may resolve only inside its job
            if isinstance(raw[place], dict | list):
                _resolved(raw[place], node[own])
            elif isinstance(raw[place], str) and _RESOLVER.search(raw[place]):
                value = node[own]
                if isinstance(value, str) and names_the_folder(value, home := str(Path.cwd())):
                    value = "${hydra:runtime.cwd}" + value.removeprefix(home)  # it can be copied
                raw[place] = [
                    raw[place],
                    plain(OmegaConf.to_container(value) if OmegaConf.is_config(value) else value),
                ]
    return raw


def _sources(target: str, given: FromPython) -> Iterator[str]:
    """Yield the source text of the script, and of the user's modules that it can reach."""
    loaded = load_job(target, [], given.code)
    yield from (os.fsdecode(source.text) for source in loaded.own_sources())
    with contextlib.suppress(OSError, UnicodeError, AttributeError):
        yield Path(str(sys.modules["__main__"].__file__)).read_text()


@functools.cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _returns(results: Results, points: list[int], configs: list[Any]) -> Iterator[JobReturn]:
    """Yield Hydra's record of each job, with its return value or its error.

    This also fills the output folders of the jobs that were stored, or that ran on another node.
    """
    errors = {row["point"]: row["error"] for row in unfinished_points(results)}
    files: dict[int, dict[str, Location]] = {}
    for batch in (
        results.reader(ARTIFACT_FILES)(["point", "name", "path"])
        if ARTIFACT_FILES in results
        else ()
    ):
        for row in batch.to_pylist():
            files.setdefault(row["point"], {})[row["name"]] = results.location / row["path"]
    home = results.location
    for point, config in zip(points, configs, strict=True):
        folder, own = output_folder(config), dict(files.get(point, {}))
        returned = own.pop(RETURNED, None)
        folder.mkdir(parents=True, exist_ok=True)
        for name, stored in own.items():
            if not (folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                stored.copy_to(Location.parse(str(folder / name)))
        ended = JobReturn(
            overrides=list(config.hydra.overrides.task),
            cfg=OmegaConf.masked_copy(config, [key for key in config if key != "hydra"]),
            hydra_cfg=config,
            working_dir=str(folder if _changes_folder(config) else Path.cwd()),
            task_name=config.hydra.job.name,
            status=JobStatus.FAILED if point in errors else JobStatus.COMPLETED,
        )
        ended.return_value = returned and pickle.loads(returned.read())
        if point in errors:
            ended.return_value = CompactHydraException(
                f"error: job {config.hydra.job.num} failed with {errors[point]}\n"
                f"`triptych show {home} --point {point}` gives the traceback."
            )
        yield ended


def _changes_folder(config: Any) -> bool:
    from hydra import version

    asked = config.hydra.job.chdir
    return not version.base_at_least("1.2") if asked is None else bool(asked)
