"""What Triptych does once a job has imported a library."""

import sys


def after_import(runs_tasks: bool = True) -> None:
    """Make Numba's disk cache safe, if Numba has now been imported."""
    if hasattr(sys.modules.get("numba"), "njit"):
        from ..tracking import numba_cache

        numba_cache.watch_numba()
        if runs_tasks:
            numba_cache.use_own_folder()
