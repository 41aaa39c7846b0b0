"""All that a job may import: these names, and the modules listed in docs/sdk.md."""

from ..base.arrays import Array
from ..base.errors import InputError, excerpt
from ..base.lazy import lazy_names
from ..base.machine import require_memory
from ..definitions.folder import Folder
from ..definitions.function_key import Function
from ..definitions.input_file import InputFile
from ..definitions.job import Job
from ..definitions.keys import key
from ..definitions.run import MAX_TASKS, Run, Shared

__all__ = [
    "MAX_TASKS",
    "Array",
    "Folder",
    "Function",
    "InputError",
    "InputFile",
    "Job",
    "Run",
    "Shared",
    "excerpt",
    "key",
    "lazy_names",
    "require_memory",
]
