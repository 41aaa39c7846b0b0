"""Finds the installed packages that add jobs and experiments."""

import contextlib
import functools
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

ENTRY_POINT = "triptych.plugins"
"""Its value is a package that holds `job/` and `experiment/`, as a --config-dir does."""


@functools.cache
def plugins() -> dict[str, Path]:
    """Return each plug-in's folder, by the name of its package. A broken one is left out."""
    found = {}
    for entry in sorted(entry_points(group=ENTRY_POINT), key=lambda entry: entry.value):
        with contextlib.suppress(ImportError, ValueError):
            if (spec := find_spec(entry.module)) and spec.submodule_search_locations:
                found[entry.module] = Path(next(iter(spec.submodule_search_locations)))
    return found
