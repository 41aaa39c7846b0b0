"""`Job`: the definition of a job that has a config, a plan and tables."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa

from ..base.errors import InputError
from ..runs.file_names import METADATA_TABLES
from .run import Run

_NAME = re.compile(r"[a-z][a-z0-9_]*")


@dataclass(frozen=True)
class Job:
    """A config dataclass, the tables that it fills, and the plan that fills them."""

    name: str
    config: type
    tables: Mapping[str, pa.Schema | None]
    """With None for a schema, the columns are inferred from the rows."""
    plan: Callable[[Any, Run], Coroutine[Any, Any, None]]
    files: Sequence[str] = ()
    """Files and folders that the tasks open, from the job's own folder or the working one."""
    libraries: Sequence[str] = ()
    """What a cluster must have, beyond what the job imports as it loads."""
    family: str = ""
    """Jobs that give the same name here reuse each other's tasks."""
    isolation: Literal["fresh", "shared"] = "fresh"
    """With `shared`, the job vouches that no task changes another, and they share a process."""

    def __post_init__(self) -> None:
        if not dataclasses.is_dataclass(self.config):
            raise InputError(f"the config of job {self.name} must be a @dataclass.")
        if not inspect.iscoroutinefunction(self.plan):
            raise InputError(f"the plan of job {self.name} must be an `async def`.")
        if self.isolation not in ("fresh", "shared"):
            raise InputError(f"the isolation of job {self.name} must be 'fresh' or 'shared'.")
        for name in (self.name, self.family or self.name, *self.tables):
            if not _NAME.fullmatch(name) or name in METADATA_TABLES:
                raise InputError(
                    f"{name!r} cannot name a job or a table. "
                    "Use small letters, digits and _, and neither `points` nor `tasks`."
                )
        for name, schema in self.tables.items():
            if schema is None:
                continue
            if not isinstance(schema, pa.Schema) or {"point", "run"} & set(schema.names):
                raise InputError(
                    f"table {name} must be a pyarrow.schema(...) without `point` or `run`, "
                    "which Triptych adds."
                )
