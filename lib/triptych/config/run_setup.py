"""Defines all of a checked request but its points: the settings, the jobs and their files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from ..base.errors import InputError
from ..base.location import Location
from ..base.machine import has_a_gpu
from ..base.resources import Resources
from ..definitions.input_reader import InputFiles
from ..executors.config import ExecutorConfig
from ..jobspec.loaded_job import LoadedJob
from ..jobspec.pythons import OtherPython
from ..runtime.messages import GPUS, ISOLATION, VISIBLE_GPU
from .request import Request
from .settings import (
    Settings,
)


@dataclass(frozen=True)
class RunSetup:
    """A request with its settings checked, its jobs loaded and its files found.

    It is enough to start an executor, or to save or send a run's code. A study has one for each
    step before any step's points are known.
    """

    request: Request
    settings: Settings
    executor: ExecutorConfig
    demand: Resources
    offered: dict[str, float]
    """The named resources that this machine has."""
    jobs: dict[str, LoadedJob]
    files: InputFiles
    declared: dict[str, Path]
    """The files and folders that the jobs say they open."""

    @property
    def pythons(self) -> list[OtherPython]:
        """The Pythons that its tasks run in, other than the driver's."""
        return [each for job in self.jobs.values() for each in job.pythons.values() if each]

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

    @property
    def inputs(self) -> dict[str, str]:
        """The SHA-256 of each input file that its keys have opened, by the file's name."""
        return {name: file.sha256 for name, file in self.files.opened.items()}
