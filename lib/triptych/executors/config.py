"""The keys that say where tasks run and what each needs. None is part of a result's identity."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..base.errors import InputError, excerpt, suggest
from ..base.resources import Resources
from ..definitions.config_builder import build, checked_values
from ..definitions.input_reader import InputFiles
from ..definitions.keys import key, keys_of

_OF_SLURM = ("partition", "account", "time", "setup", "options", "driver_options", "host")
_OTHER_SPELLINGS = {"mem": "memory", "ram": "memory", "cores": "cpus", "threads": "cpus"}


@dataclass
class ExecutorConfig:
    """The `executor.` keys, which say where tasks run and on how many workers."""

    kind: Literal["auto", "local", "ray", "inline", "slurm"] = key(
        "auto", "what runs the tasks; executor= sets it"
    )
    workers: int | None = key(
        None, "cores to use; on Slurm, jobs", low=1, high=10_000, usual="every core; 10 jobs"
    )
    address: str | None = key(None, "a running Ray cluster: host:port, or auto on one of its nodes")
    timeout: float | None = key(None, "seconds after which a task is ended", low=0.01, high=10**7)
    partition: str | None = key(None, "Slurm's partition")
    account: str | None = key(None, "the Slurm account to charge")
    time: str | None = key(None, "each Slurm job's time limit, like 4:00:00", usual="Slurm's")
    tasks_per_worker: int | None = key(
        None,
        "tasks that one Slurm job has room for",
        low=1,
        high=1024,
        usual="1, or all that share a GPU",
    )
    setup: list[str] = key([], "shell lines that each Slurm worker runs first")
    options: list[str] = key([], "further options for sbatch, like --qos=long")
    driver_options: list[str] = key([], "those for the driver's job alone, under `submit`")
    host: str | None = key(
        None, "the address at which Slurm's nodes reach the driver", usual="found by routing"
    )

    def __post_init__(self) -> None:
        if self.kind in ("inline", "local", "slurm") and self.address:
            raise InputError(
                f"executor={self.kind} does not run at executor.address. Drop one of them."
            )
        if self.address is not None and (self.address in ("", "local") or "://" in self.address):
            raise InputError(
                "executor.address must be the head's host:port, or auto. "
                "For a dashboard's URL, use `triptych submit --address URL`."
            )
        for name in _OF_SLURM:
            if vars(self)[name] and self.kind == "auto":
                raise InputError(f"executor.{name} is for Slurm. Add executor=slurm, or drop it.")
        if self.time and not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", self.time):
            raise InputError(
                f"executor.time={excerpt(self.time)} is no time. "
                "Write minutes, or HOURS:MINUTES:SECONDS, or DAYS-HOURS."
            )


@dataclass
class ResourcesConfig:
    """The `resources.` keys for the cores, memory and GPUs that each task asks for."""

    cpus: float | None = key(None, "cores for each task", low=0.01, high=10_000, usual="1")
    memory: str | None = key(None, "memory to set aside for each task, like 4GB")
    gpus: float | None = key(None, "GPUs for each task, or a share of one", low=0, high=1024)


@dataclass
class _Amount:
    NAME: float = key(0, low=0, high=10**9)


NAMED = {
    "resources.": "how much of a resource of your own each task needs",
    "executor.resources.": "how much of it this machine has",
}
"""The prefixes that any resource's name can follow, each with its help."""
AMOUNT = keys_of(_Amount)["NAME"]


def is_named(name: str) -> bool:
    """Return whether a key is the amount of a user's own resource, like `resources.licence`."""
    prefix, _, last = name.rpartition(".")
    return f"{prefix}." in NAMED and last.isidentifier() and last not in keys_of(ResourcesConfig)


def named_amounts(settings: Mapping[str, Any], prefix: str) -> dict[str, float]:
    """Return the amounts of the user's own resources that are set under `prefix`, by name.

    A name that looks like a misspelling of `cpus`, `memory` or `gpus` raises InputError.
    """
    amounts, files, usual = {}, InputFiles(None, {}), keys_of(ResourcesConfig)
    for whole in sorted(name for name in settings if is_named(name) and name.startswith(prefix)):
        name = whole.removeprefix(prefix)
        hint = suggest(_OTHER_SPELLINGS.get(name.lower(), name.removeprefix("num_")), usual)
        if hint.startswith("Did you mean"):
            raise InputError(f"there is no key {whole}. {hint.replace('mean ', 'mean resources.')}")
        try:
            amounts[name] = checked_values(_Amount, {"NAME": settings[whole]}, "", files)["NAME"]
        except InputError as error:
            raise InputError(whole + str(error).removeprefix("NAME")) from None
    return amounts


def demand_of(settings: Mapping[str, Any]) -> Resources:
    """Check the `resources.` settings, and return what each task asks for."""
    usual = {name: settings.get(f"resources.{name}") for name in keys_of(ResourcesConfig)}
    asked = build(ResourcesConfig, usual, "resources.", InputFiles(None, {}))
    if asked.gpus and (asked.gpus < 0.01 or (asked.gpus > 1 and not asked.gpus.is_integer())):
        raise InputError(
            f"resources.gpus={asked.gpus:g}: give a whole number, or a share from 0.01 to 1."
        )
    named = tuple(named_amounts(settings, "resources.").items())
    return Resources(asked.cpus, asked.gpus, _bytes(asked.memory) if asked.memory else 0, named)


def runs_elsewhere(settings: Mapping[str, Any]) -> bool:
    """Return whether the settings send tasks to a running Ray cluster or to Slurm."""
    return bool(settings.get("executor.address")) or settings.get("executor.kind") == "slurm"


def _bytes(text: str) -> int:
    import pydantic

    try:
        size = int(pydantic.TypeAdapter(pydantic.ByteSize).validate_python(text))
    except pydantic.ValidationError:
        size = 0
    if size < 10**6:
        raise InputError(f"resources.memory={excerpt(text)}: write it with a unit, like 4GB.")
    return size
