"""Column types for values that Arrow has no plain type for: arrays, and unusual numbers."""

import contextlib
import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..base.tensors import is_for_a_tensor


def _record(**kinds: pa.DataType) -> pa.DataType:
    """Return a struct type whose fields cannot be null.

    That tells it from a dict of the user's with the same names.
    """
    return pa.struct([pa.field(name, kind, nullable=False) for name, kind in kinds.items()])


HUGE = pa.decimal128(38, 0)
EXACT = _record(value=pa.float64(), exact=pa.string())
"""A fraction, or a whole number of over 38 digits: the nearest float, and the number as text."""
COMPLEX = _record(real=pa.float64(), imag=pa.float64())
_COMPLEX_ITEMS = {"complex128": COMPLEX, "complex64": _record(real=pa.float32(), imag=pa.float32())}
_VARIABLE = "arrow.variable_shape_tensor"


class _VariableTensor(pa.ExtensionType):  # type: ignore[misc]
    """Arrow's type for arrays whose shape varies, for versions of pyarrow that do not know it."""

    def __init__(self, storage: pa.DataType) -> None:
        super().__init__(storage, _VARIABLE)

    def __arrow_ext_serialize__(self) -> bytes:
        return b"{}"

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, _: bytes) -> "_VariableTensor":
        return cls(storage)

    def __hash__(self) -> int:
        return hash(self.storage_type)


with contextlib.suppress(pa.ArrowKeyError):  # it knows it
    pa.register_extension_type(_VariableTensor(pa.null()))


def special_column(values: list[Any]) -> pa.Array | None:
    """Return a column of tensors or unusual numbers, or None if Arrow's own types will do."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {np.ndarray} and any(is_for_a_tensor(v) for v in values if v is not None):
        return _tensors(values, None)
    if not kinds <= {int, float, complex, Fraction} or kinds <= {float}:
        return None
    largest = max(abs(value) for value in values if type(value) is int) if int in kinds else 0
    if complex in kinds:
        return _numbers(values, COMPLEX)
    if Fraction in kinds or largest >= 10**38 or (float in kinds and largest > 2**53):
        return _numbers(values, EXACT)
    return _numbers(values, HUGE) if largest >= 2**63 else None


def is_tensor(kind: pa.DataType) -> bool:
    """Return whether a type is one of Arrow's tensors, of fixed or variable shape."""
    return str(getattr(kind, "extension_name", "")).endswith("_shape_tensor")


def is_number(kind: pa.DataType) -> bool:
    """Return whether a type's values lie on a line, and so have a mean."""
    types = pa.types
    plain = types.is_integer, types.is_floating, types.is_boolean, types.is_decimal
    return kind == EXACT or any(is_kind(kind) for is_kind in plain)


def widest(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """Return the type that holds the values of both types. Raise TypeError if none does."""
    if one == other or pa.types.is_null(one) or pa.types.is_null(other):
        return other if pa.types.is_null(one) else one
    if is_tensor(one) and is_tensor(other):
        (items, shape), (other_items, other_shape) = _form_of(one), _form_of(other)
        if len(shape) != len(other_shape):
            raise TypeError("the arrays differ in their number of dimensions")
        shape = shape if shape == other_shape else [None] * len(shape)
        return _tensor_type(np.result_type(items, other_items), shape)
    both = one, other
    if all(kind == COMPLEX or (is_number(kind) and kind != pa.bool_()) for kind in both):
        if COMPLEX in both or EXACT in both:
            return COMPLEX if COMPLEX in both else EXACT
        if HUGE in both:
            return HUGE if any(map(pa.types.is_integer, both)) else EXACT
        if any(map(pa.types.is_floating, both)) and not all(map(pa.types.is_floating, both)):
            return pa.float64()
    if all(map(pa.types.is_timestamp, both)) and one.tz and other.tz:
        both = one, pa.timestamp(other.unit, one.tz)  # the instants stay the same
    if pa.string() in both:
        raise TypeError("only one is text")
    schemas = [pa.schema({"column": kind}) for kind in both]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException as error:
        raise TypeError(str(error)) from None


def of_floats(tensor: pa.DataType) -> pa.DataType:
    """Return the type of tensors of the same shape whose items have double precision."""
    items, shape = _form_of(tensor)
    return _tensor_type(np.result_type(items, float), shape)


def converted(column: Any, kind: pa.DataType) -> Any:
    """Convert a column to a type that `widest` gave."""
    if column.type == kind:
        return column
    if pa.types.is_null(column.type):
        return column_of([None] * len(column), kind)
    if is_tensor(kind):
        return _tensors(as_python(column), kind)
    return (
        _numbers(as_python(column), kind) if kind in (EXACT, COMPLEX, HUGE) else column.cast(kind)
    )


def column_of(values: Any, kind: pa.DataType) -> pa.Array:
    """Return Python values as an Arrow array of a type, which may be one of this module's."""
    if is_tensor(kind):
        return _tensors(values, kind)
    return _numbers(values, kind) if kind in (EXACT, COMPLEX, HUGE) else pa.array(values, kind)


def as_python(column: Any) -> list[Any]:
    """Return a column's values as the task gave them, such as arrays and fractions."""
    kind = column.type
    if is_tensor(kind):
        chunks = getattr(column, "chunks", [column])
        return [array for chunk in chunks for array in _arrays_in(chunk)]
    values = column.to_pylist()
    if kind == COMPLEX:
        return [value and complex(value["real"], value["imag"]) for value in values]
    if kind == EXACT:
        return [value and _exactly(value["exact"]) for value in values]
    return [value if value is None else int(value) for value in values] if kind == HUGE else values


def as_floats(column: Any) -> Array:
    """Return a column of numbers as an array of floats, with NaN for null."""
    if column.type == EXACT:
        column = column.flatten()[0]
    floats: Array = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return floats


def described(kind: pa.DataType) -> str:
    """Return a type's name for a message, such as "float64 array (3, any)"."""
    if not is_tensor(kind):
        if pa.types.is_timestamp(kind):
            return f"a time in the zone {kind.tz}" if kind.tz else "a time with no zone"
        return {EXACT: "a fraction", COMPLEX: "complex"}.get(kind, str(kind))
    items, shape = _form_of(kind)
    return f"{items} array ({', '.join('any' if n is None else str(n) for n in shape)})"


def _numbers(values: Any, kind: pa.DataType) -> pa.Array:
    def cell(value: Any) -> Any:
        if kind == COMPLEX:
            return {"real": complex(value).real, "imag": complex(value).imag}
        if kind == HUGE:
            return Decimal(value)
        nearest = float(value) if abs(value) < 1.7e308 or value != value else math.inf
        return {"value": -nearest if value < -1.7e308 else nearest, "exact": _spelt(value)}

    return pa.array([None if value is None else cell(value) for value in values], kind)


def _spelt(value: Any) -> str:
    """Return a number as exact text.

    It goes through Decimal, since Python refuses to print a whole number of over 4,300 digits.
    """
    if isinstance(value, Fraction):
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    return str(Decimal(value)) if isinstance(value, int) else repr(value)


def _exactly(text: str) -> Any:
    parts = text.split("/")
    if not all(part.lstrip("-").isdigit() for part in parts):
        return float(text)
    wholes = [int(Decimal(part)) for part in parts]
    return Fraction(*wholes) if len(wholes) == 2 else wholes[0]


def _tensor_type(items: np.dtype[Any], shape: list[Any]) -> pa.DataType:
    item = _COMPLEX_ITEMS.get(items.name) or pa.from_numpy_dtype(items)
    if all(shape):
        return pa.fixed_shape_tensor(item, shape)
    if items.kind == "c":  # a tensor whose shape varies takes no records
        item = pa.binary(items.itemsize)
    # pyarrow reads and writes this type, but has no function to make it.
    storage = pa.struct({"data": pa.list_(item), "shape": pa.list_(pa.int32(), len(shape))})
    notes = {"ARROW:extension:name": _VARIABLE, "ARROW:extension:metadata": "{}"}
    schema = pa.schema([pa.field("", storage, metadata=notes)])
    return pa.ipc.read_schema(schema.serialize()).types[0]


def _form_of(kind: pa.DataType) -> tuple[np.dtype[Any], list[Any]]:
    """Return the dtype and shape of a tensor type's arrays. A length that varies is None."""
    if kind.extension_name == _VARIABLE:
        data, lengths = (field.type for field in kind.storage_type)
        item, shape = data.value_type, [None] * lengths.list_size
    else:
        item, shape = kind.value_type, list(kind.shape)
    names = [
        n for n, own in _COMPLEX_ITEMS.items() if item in (own, pa.binary(np.dtype(n).itemsize))
    ]
    return np.dtype(names[0] if names else item.to_pandas_dtype()), shape


def _tensors(arrays: Any, kind: pa.DataType | None) -> pa.Array:
    given = [array for array in arrays if array is not None]
    if kind is None:
        kind = pa.null()
        for items, shape in {(array.dtype, array.shape) for array in given}:
            kind = widest(kind, _tensor_type(items.newbyteorder("="), list(shape)))
    items, shape = _form_of(kind)
    if items.kind in "fc" and any(map(_has_huge_integers, given)):
        raise ValueError("floats would round its whole numbers")
    missing = np.array([array is None for array in arrays], bool)
    blank = np.zeros([length or 0 for length in shape] if missing.any() else 0, items)
    filled = [blank if array is None else np.asarray(array, items) for array in arrays]
    flat = filled[0].ravel() if len(filled) == 1 else np.concatenate([blank[:0], *filled], None)
    if items.kind == "c" and not all(shape):
        values = pa.array(
            np.ascontiguousarray(flat).view(f"S{items.itemsize}"), pa.binary(items.itemsize)
        )
    elif items.kind == "c":
        parts = [pa.array(part) for part in (flat.real, flat.imag)]
        values = pa.StructArray.from_arrays(parts, fields=list(_COMPLEX_ITEMS[items.name]))
    else:
        values = pa.array(flat)
    mask = pa.array(missing) if missing.any() else None
    if all(shape):
        storage = pa.FixedSizeListArray.from_arrays(values, type=kind.storage_type, mask=mask)
    else:
        data = pa.ListArray.from_arrays(np.cumsum([0, *(a.size for a in filled)]), values)
        lengths = pa.array([each.shape for each in filled], kind.storage_type[1].type)
        storage = pa.StructArray.from_arrays(
            [data, lengths], fields=[*kind.storage_type], mask=mask
        )
    return pa.ExtensionArray.from_storage(kind, storage)


def _has_huge_integers(array: Array) -> bool:
    return array.dtype.kind in "iu" and bool(np.abs(array.astype(float)).max(initial=0) >= 2**53)


def _arrays_in(chunk: Any) -> list[Array | None]:
    items, shape = _form_of(chunk.type)
    found: list[Array | None] = []
    for cell in chunk.storage:
        if not cell.is_valid:
            found.append(None)
            continue
        values = cell.values if all(shape) else cell["data"].values
        if items.kind == "c" and not all(shape):
            whole = np.frombuffer(b"".join(values.to_pylist()), items)
            found.append(whole.reshape(cell["shape"].as_py()))
            continue
        parts = values.flatten() if items.kind == "c" else [values]
        real, *imaginary = (part.to_numpy(zero_copy_only=False) for part in parts)
        flat = real.astype(items, copy=bool(imaginary))
        if imaginary:
            flat.imag = imaginary[0]
        found.append(flat.reshape(shape if all(shape) else cell["shape"].as_py()))
    return found
