"""Hashes the state of a library's object, such as an array, a data frame or a generator."""

import enum
import gc
import io
import itertools
import pickle
import sys
from collections.abc import Callable
from types import FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import xxhash

_STATELESS = (
    *("typing", "_typing", "types.Generic", "types.Union", "dataclasses", "re.", "_struct", "abc"),
    *("_abc", "_thread.lock", "_thread.RLock", "threading", "logging", "pathlib", "_frozen"),
    *("weakref", "concurrent", "multiprocessing", "ctypes.CDLL", "ctypes.CFunctionType", "rich"),
    *("numba.core", "numba.np", "llvmlite", "pyarrow.lib", "numpy.ufunc", "numpy.dtypes", "tqdm"),
    *("builtins.member_desc", "builtins.getset_desc", "builtins.method_desc", "builtins.wrapper_"),
    *("_collections._tuplegetter", "collections._tuplegetter", "os._Environ", "__future__"),
    *("triptych.tracking", "triptych.worker", "loguru", "_contextvars", "ctypes._FuncPtr"),
)
"""Kinds of object that hold nothing which one task could pass to the next as data."""
_DICT_VIEWS: tuple[type, ...] = type({}.keys()), type({}.values()), type({}.items())
_CACHED_FUNCTION = "functools._lru_cache_wrapper"


class StateHasher(pickle.Pickler):
    """Pickles into a hash. Functions and classes go by their names, and are handed to `follow`."""

    def __init__(self, follow: Callable[[Any], None], open_for_writing: list[Any]) -> None:
        digest = self.digest = xxhash.xxh3_64()
        self._follow, self._open_for_writing = follow, open_for_writing
        sink: Any = SimpleNamespace(write=digest.update)
        super().__init__(sink, 5, buffer_callback=lambda buffer: digest.update(buffer.raw()))

    def reducer_override(self, value: Any) -> Any:
        if value is tuple or (parts := self.stand_in(value)) is None:
            return NotImplemented
        return tuple, (parts,)

    def stand_in(self, value: Any) -> tuple[Any, ...] | None:
        """What to hash in place of a value: nothing if it cannot change, None for its pickle."""
        kind = type(value)
        name = f"{kind.__module__}.{kind.__name__}"
        if issubclass(kind, FunctionType | type | ModuleType):
            self._follow(value)
            return (getattr(value, "__qualname__", value.__name__),)
        if name == _CACHED_FUNCTION or name.startswith(("numba.core", "numba.np")):
            own = getattr(value, "__dict__", {})
            self._follow(own.get("py_func") or own.get("__wrapped__"))
            return ()
        if name.startswith(_STATELESS) or issubclass(kind, enum.Enum):
            return ()
        if issubclass(kind, io.IOBase) and not issubclass(kind, io.StringIO | io.BytesIO):
            if value.closed or value.readable():
                return (value.closed or value.tell(),)
            if value not in self._open_for_writing:
                self._open_for_writing.append(value)
            return ()
        if kind is itertools.count:
            return (repr(value),)
        if issubclass(kind, (MappingProxyType, *_DICT_VIEWS)):
            return tuple(gc.get_referents(value))
        if name.startswith("numpy.") and hasattr(value, "flags") and _is_read_only(value):
            return ()
        if (torch := sys.modules.get("torch")) and issubclass(kind, torch.Tensor):
            # Its pickle would copy the numbers, and leave out the gradient.
            numbers = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
            return numbers, value.shape, value.requires_grad, value.grad if value.is_leaf else None
        return None


def _is_read_only(array: Any) -> bool:
    while hasattr(array, "flags"):
        if array.flags.writeable or array.dtype.hasobject:
            return False
        array = array.base
    return True
