"""What Triptych does in a template once a library has been imported."""

import sys


def after_import() -> None:
    """Make Numba's disk cache safe, if Numba has now been imported."""
    if hasattr(sys.modules.get("numba"), "njit"):
        from ..tracking.numba_cache import mend_numba

        mend_numba()
