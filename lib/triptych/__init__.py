"""Computational experiments: Hydra configs in, Ray workers, Parquet out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .base.errors import InputError, RunError, TriptychError
from .base.version import VERSION as __version__

if TYPE_CHECKING:
    from .analysis.results import Results, load
    from .cli.running import run
    from .pipeline.inputs import InputFile
    from .pipeline.job import Job
    from .pipeline.keys import key
    from .pipeline.plan import Run

__all__ = [
    "InputError",
    "InputFile",
    "Job",
    "Results",
    "Run",
    "RunError",
    "TriptychError",
    "__version__",
    "key",
    "load",
    "run",
]

# Imported on first use, so that workers and `--help` load only what they need.
_HOMES = {
    "InputFile": ".pipeline.inputs",
    "Job": ".pipeline.job",
    "Results": ".analysis.results",
    "Run": ".pipeline.plan",
    "key": ".pipeline.keys",
    "load": ".analysis.results",
    "run": ".cli.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'triptych' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
