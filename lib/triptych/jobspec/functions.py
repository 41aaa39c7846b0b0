"""A bare function as a job: its signature is the config, and what it returns is the table."""

import dataclasses
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..definitions.job import Job
from ..definitions.keys import key
from ..runs.file_names import LOGGED, METADATA_TABLES
from ..tracking.pickling import portable, with_bodies_apart
from ..tracking.portable import Portable
from ..worker.function_task import LEFT_OUT, Called, call_function
from ..worker.signatures import Signature
from .arguments import CrossingArguments

RESULTS = "results"


@dataclass(frozen=True)
class FunctionTask:
    """A bare function's packed code, which its plan passes as the task's function."""

    name: str
    code: Portable
    folder: tuple[str, int | None] | None


def function_job(function: Any, signature: Signature) -> tuple[Job, Portable]:
    """Return the job that sweeps a function, and the code of its one task."""
    name, fields, conversions = signature.name, [], {}
    for parameter in signature.keys:
        field, conversion = key(parameter.default, **parameter.notes), parameter.conversion
        notes = {"is_array": conversion == "numpy", "has_own_default": conversion == LEFT_OUT}
        field.metadata = {**field.metadata, **notes}
        fields.append((parameter.name, parameter.hint, field))
        conversions[parameter.name] = conversion
    given = signature.supplied, signature.positional, conversions, signature.folder
    call = partial(call_function, function, *given)
    code = with_bodies_apart(portable(call, name), call)
    task: Any = FunctionTask(name, code, ("folder", None) if signature.folder else None)
    arguments = CrossingArguments(conversions)

    async def plan(config: Any, run: Any) -> None:
        values = arguments.of(vars(config)) if run.job.python else vars(config)
        limits = [run.point.limits] if run.point.limits else []
        rows = await run.one(task, run.seed, values, *limits)
        if isinstance(rows, Called):
            rows, logged, run.is_pruned = rows
            run.emit(LOGGED, logged)
        run.emit(RESULTS, rows)

    config, files = dataclasses.make_dataclass("Config", fields), getattr(function, "files", ())
    files = files if type(function).__module__.startswith("triptych.programs") else ()
    return Job(_job_name(name), config, dict.fromkeys((RESULTS, LOGGED)), plan, files=files), code


def _job_name(name: str) -> str:
    tidy = re.sub(r"[^a-z0-9_]+", "_", name.lower()).lstrip("0123456789_").rstrip("_")
    return tidy if tidy and tidy not in METADATA_TABLES else f"function_{tidy}".rstrip("_")
