"""The type of a NumPy array of any dtype, for annotations."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
