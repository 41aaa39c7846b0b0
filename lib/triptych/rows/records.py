"""Takes apart whatever a function returns, into rows and data frames. It needs no library."""

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from os import PathLike, fspath
from typing import Any

from ..base.tensors import is_for_a_tensor
from ..base.units import Measure, measure_of
from ..runtime.portable_pickle import is_numpys
from .plain_rows import PLAIN, relative_to_own_folder


def records_of(value: Any, must_copy: bool) -> Iterator[Any]:
    """Yield a value's rows as dicts, and its tables as data frames."""
    for item in _items(value):
        frame = _as_frame(item)
        yield _as_row(item, must_copy) if frame is None else frame


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, list | range | Iterator):
        return value
    is_rows = type(value) is tuple and value and all(map(_has_names, value))
    return value if is_rows else [] if value is None else [value]


def _has_names(item: Any) -> bool:
    return isinstance(item, Mapping) or dataclasses.is_dataclass(item)


def _library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _as_frame(item: Any) -> Any:
    """Return a value as a data frame of some library, or None if it is one row."""
    if type(item) in PLAIN or type(item) is dict or measure_of(item):
        return None
    if _library_of(item) == "xarray" and item.sizes:
        dataset = item if hasattr(item, "data_vars") else item.to_dataset(name=item.name or "value")
        item = dataset.to_dataframe()
    if hasattr(item, "to_frame") and hasattr(item, "iloc") and any(item.index.names):
        item = item if _members(item) else _with_labels(item)
    is_a_frame = hasattr(item, "reset_index") or hasattr(item, "__arrow_c_stream__")
    return item if is_a_frame and hasattr(type(item), "columns") else None


def _with_labels(series: Any) -> Any:
    """Convert a pandas Series with a named index to a frame of one column.

    The result of a `groupby` may have the name of the column that it grouped by, and is renamed.
    """
    name = "value" if series.name is None else str(series.name)
    return series.to_frame(f"{name}_result" if name in series.index.names else name)


def _as_row(item: Any, must_copy: bool) -> dict[str, Any]:
    if type(item) is tuple:
        item = {f"value_{place}": value for place, value in enumerate(item)}
    members = _members(item)
    named = {"value": item} if members is None else members
    return {str(name): as_cell(value, must_copy) for name, value in named.items()}


def _members(value: Any) -> Mapping[Any, Any] | None:
    """Return the fields of a record, such as a dict or a dataclass, or None for other values."""
    if type(value) is dict or type(value) in PLAIN:
        return value if type(value) is dict else None
    members = None
    if measure_of(value):
        return None
    if isinstance(value, Mapping):
        members = value
    elif dataclasses.is_dataclass(value):
        members = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        members = value._asdict()
    elif hasattr(value, "iloc") and all(isinstance(name, str) for name in value.index):
        members = value.to_dict()  # a pandas Series whose index is words
    if _library_of(value) != "scipy" or hasattr(value, "toarray"):
        return members
    # SciPy's results also hold its working parts, such as operators and array namespaces.
    return {
        name: inner
        for name, inner in (getattr(value, "__dict__", {}) if members is None else members).items()
        if not name.startswith("_") and not callable(inner)
        if _library_of(inner) in ("builtins", "numpy", "scipy") and not _is_ragged(inner)
    }


def _is_ragged(value: Any) -> bool:
    is_a_tuple = type(value) is tuple and any(is_numpys(each, "ndarray") for each in value)
    return is_a_tuple or hasattr(value, "toarray")


def as_cell(value: Any, must_copy: bool, is_inner: bool = False) -> Any:
    """Convert a value to what a table's cell can hold. With `must_copy`, arrays are copied.

    A value that `is_inner`, inside a list or a dict, has only Arrow's plain types to choose from.
    """
    if type(value) in PLAIN:
        return relative_to_own_folder(value) if type(value) is str else value
    if measure := value if type(value) is Measure else measure_of(value):
        magnitude = as_cell(measure.magnitude, must_copy, is_inner)
        if is_inner:
            return {"magnitude": magnitude, "unit": measure.unit.name}
        return Measure(magnitude, measure.unit)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, complex | Fraction) and is_inner:
        return (
            str(value) if isinstance(value, Fraction) else {"real": value.real, "imag": value.imag}
        )
    if is_numpys(value, "generic", "ndarray"):
        return _array(value, must_copy, is_inner)
    if (members := _members(value)) is not None:
        return {str(name): as_cell(inner, must_copy, True) for name, inner in members.items()}
    if hasattr(value, "detach"):  # torch, where NumPy has no type for bfloat16
        tensor = value.detach().cpu()
        value = (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    if hasattr(value, "__array__") and not hasattr(type(value), "columns"):
        return _array(__import__("numpy").asarray(value), must_copy, is_inner)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray):
        return [as_cell(item, must_copy, True) for item in value]
    return relative_to_own_folder(fspath(value)) if isinstance(value, PathLike) else value


def _array(value: Any, must_copy: bool, is_inner: bool) -> Any:
    import numpy as np

    if isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray):
        value = np.asarray(value)
    is_whole = type(value) is np.ndarray and value.ndim > 0 and not value.dtype.hasobject
    if is_whole and is_for_a_tensor(value):
        is_as_it_is = not is_inner
    else:
        is_as_it_is = value.dtype.kind in "mM" or (is_whole and value.ndim == 1)
    if value.dtype.char in "gG":
        rounded = value.astype(complex if value.dtype.kind == "c" else float)
        if not np.array_equal(rounded, value, equal_nan=True):
            raise TypeError("a result is a longdouble, which no column holds. Use float() or str()")
        return _array(rounded, must_copy, is_inner)
    if not is_as_it_is:
        return as_cell(value.tolist(), must_copy, is_inner)
    return value.copy() if must_copy else value
