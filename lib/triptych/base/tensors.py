"""Which arrays become tensor columns."""

from typing import Any


def is_for_a_tensor(array: Any) -> bool:
    """Return whether an array becomes a tensor: it is complex, or numeric with several axes.

    A real array of one dimension is a list column, which more programs can read.
    """
    return array.dtype.kind == "c" or (array.ndim > 1 and array.dtype.kind in "biuf")
