"""Triptych runs computational experiments: Hydra configs in, Ray workers, Parquet out."""

from typing import TYPE_CHECKING

from .base.errors import InputError, RunError, TriptychError
from .base.lazy import lazy_names
from .runtime.version import VERSION as __version__

if TYPE_CHECKING:
    from .api import load, run, sweep
    from .runs.results import Results
    from .sdk import Folder, InputFile, Job, Run, key

__all__ = [
    "Folder",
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
    "sweep",
]


def __dir__() -> list[str]:
    return __all__


# Imported on first use, so that workers and `--help` load only what they need.
__getattr__ = lazy_names(
    __name__,
    Folder=".definitions.folder",
    InputFile=".definitions.input_file",
    Job=".definitions.job",
    Run=".definitions.run",
    key=".definitions.keys",
    **dict.fromkeys(("Results", "load", "run", "sweep"), ".api"),
)
