"""Pickles values for a Python that has other versions of the libraries.

A library's own pickle names its private modules, which move from version to version. Here an array
travels as its dtype, shape and bytes, and a data frame as its columns. The other side makes them
again with public functions.
"""

import datetime
import io
import pathlib
import pickle
import sys
from typing import Any

is_needed = False
"""Whether this process runs tasks for a driver in another Python."""


class Pickler(pickle.Pickler):
    """Pickles arrays, frames and paths so that any version can load them."""

    def reducer_override(self, value: Any) -> Any:
        """Return a portable way to rebuild a value, or NotImplemented to pickle it as usual."""
        return reduced(value)


def is_numpys(value: Any, *kinds: str) -> bool:
    """Return whether a value is of one of NumPy's classes, without importing NumPy."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, tuple(getattr(numpy, k, ()) for k in kinds))


def reduced(value: Any) -> Any:
    """Return how to make a value again, or NotImplemented if its own pickle will do."""
    if isinstance(value, pathlib.Path):
        return _path, (str(value),)
    if value is pathlib.Path or value is pathlib.PosixPath:
        return _path_class, ()
    library = type(value).__module__.partition(".")[0]
    return _REDUCERS[library](value) if library in _REDUCERS else NotImplemented


def as_stream(table: Any) -> bytes:
    """Return an Arrow table in Arrow's own format, which every version reads."""
    import pyarrow as pa

    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write(table)
    return sink.getvalue()


def from_stream(data: bytes, library: str) -> Any:
    """Read an Arrow stream as a Polars frame if that is asked for and installed, else a table."""
    try:
        return __import__(library).read_ipc_stream(io.BytesIO(data))
    except (ImportError, AttributeError):
        return __import__("pyarrow").ipc.open_stream(data).read_all()


def _of_numpy(value: Any) -> Any:
    import numpy as np

    if isinstance(value, np.generic):
        return _scalar, (np.asarray(value),)
    if type(value).__name__ == "MaskedArray":
        return _masked, (value.data, np.ma.getmaskarray(value), value.fill_value)
    if type(value) is not np.ndarray:
        return NotImplemented
    kind = "O" if value.dtype.kind == "T" else np.lib.format.dtype_to_descr(value.dtype)
    if value.dtype.hasobject:
        return _objects, (kind, value.shape, value.ravel().tolist())
    order: Any = "F" if value.flags.f_contiguous and not value.flags.c_contiguous else "C"
    data: Any = value.ravel(order).view(np.uint8)
    return _array, (kind, value.shape, order, pickle.PickleBuffer(data))


def _of_pandas(value: Any) -> Any:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        columns = [_values(value.iloc[:, place]) for place in range(value.shape[1])]
        return _frame, (columns, value.columns, value.index)
    if isinstance(value, pd.Series):
        return _by_pandas, ("Series", _values(value), value.index, None, value.name)
    if isinstance(value, pd.MultiIndex):
        levels = [value.get_level_values(level) for level in range(value.nlevels)]
        return _by_pandas, ("MultiIndex.from_arrays", levels, None, list(value.names))
    if isinstance(value, pd.RangeIndex):
        return _index, (range(value.start, value.stop, value.step), value.name)
    if isinstance(value, pd.Index):
        return _index, (_values(value), value.name)
    if isinstance(value, pd.Categorical):
        parts = value.codes, value.categories, value.ordered
        return _by_pandas, ("Categorical.from_codes", *parts)
    if isinstance(value, pd.arrays.IntervalArray):
        return _by_pandas, (
            "arrays.IntervalArray.from_arrays",
            value.left,
            value.right,
            value.closed,
        )
    if isinstance(value, pd.Timestamp | pd.arrays.DatetimeArray):
        return _times, ((value.tz_convert(None) if value.tz else value).to_numpy(), _zone(value))
    if isinstance(value, pd.Timedelta):
        return _by_pandas, ("Timedelta", value.to_numpy())
    if isinstance(value, pd.Period):
        return _by_pandas, ("Period", str(value), value.freqstr)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _column, (value.to_numpy(object, na_value=None), str(value.dtype))
    return NotImplemented


def _values(column: Any) -> Any:
    return column.to_numpy() if is_numpys(column.dtype, "dtype") else column.array


def _zone(times: Any) -> Any:
    """Return a time zone's name, or else its offset."""
    if not (zone := times.tz):
        return None
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or (
        zone if zone.utcoffset(None) is None else datetime.timezone(zone.utcoffset(None))
    )


def _of_arrow(value: Any) -> Any:
    if type(value).__name__ not in ("Table", "RecordBatch"):
        return NotImplemented
    return from_stream, (as_stream(value), "pyarrow")


def _of_polars(value: Any) -> Any:
    if type(value).__name__ != "DataFrame":
        return NotImplemented
    return from_stream, (value.write_ipc_stream(None).getvalue(), "polars")


_REDUCERS = {"numpy": _of_numpy, "pandas": _of_pandas, "pyarrow": _of_arrow, "polars": _of_polars}


def _path(text: str) -> pathlib.Path:
    return pathlib.Path(text)


def _path_class() -> type:
    return pathlib.Path


def _scalar(array: Any) -> Any:
    return array[()]


def _array(kind: Any, shape: tuple[int, ...], order: Any, data: Any) -> Any:
    import numpy as np

    return np.ndarray(shape, np.lib.format.descr_to_dtype(kind), data, order=order)


def _objects(kind: Any, shape: tuple[int, ...], items: list[Any]) -> Any:
    import numpy as np

    return np.fromiter(items, np.lib.format.descr_to_dtype(kind), len(items)).reshape(shape)


def _masked(data: Any, mask: Any, fill_value: Any) -> Any:
    return __import__("numpy").ma.MaskedArray(data, mask, fill_value=fill_value)


def _by_pandas(name: str, *args: Any) -> Any:
    function: Any = __import__("pandas")
    for part in name.split("."):
        function = getattr(function, part)
    return function(*args)


def _frame(columns: list[Any], names: Any, index: Any) -> Any:
    frame = _by_pandas("DataFrame", dict(enumerate(columns)), range(len(index)))
    frame.columns, frame.index = names, index
    return frame


def _column(values: Any, kind: str) -> Any:
    import pandas as pd

    # Before pandas 3 there is no type `str`, and text is held as objects.
    return values if kind == "str" and pd.__version__ < "3" else pd.array(values, kind)


def _index(values: Any, name: Any) -> Any:
    return __import__("pandas").Index(values, name=name, tupleize_cols=False)


def _times(instants: Any, zone: Any) -> Any:
    times = _by_pandas("array" if instants.ndim else "Timestamp", instants)
    return times.tz_localize("UTC").tz_convert(zone) if zone else times
