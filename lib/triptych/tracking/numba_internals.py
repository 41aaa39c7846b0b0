"""Every use of Numba's private parts. These are why its version is bounded.

They serve `triptych.sdk.kernels` alone, and a user's own `@njit` meets none of them.
"""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core import cgutils, imputils
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from ..base.leases import lease
from ..runtime.facts.unwatched import unwatched
from ..runtime.folders import cache_folder
from ..runtime.version import VERSION
from .numba_cache import digest_of

declare_function = cgutils.get_or_insert_function
_SUFFIX = f"{numba.__version__}-{VERSION}.{sys.implementation.cache_tag}"
"""An index names Triptych's own types, which another release may keep elsewhere."""


def keep_on_disk(compiled: Any, options: dict[str, bool]) -> None:
    """Have a kernel's machine code cached, in files that are named by all that went into it."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, f"{cache_folder()}/kernels"
    try:
        with unwatched, contextlib.suppress(RuntimeError):  # nowhere to write, or it has no file
            compiled._cache = _KernelCache(compiled.py_func, options)
    finally:
        numba.config.CACHE_DIR = usual


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], options: dict[str, bool]) -> None:
        super().__init__(function)
        self._options, self._digest = options, ""
        if self._cache_path.startswith(folder := numba.config.CACHE_DIR):
            # Installs and uploads at any path share the same files.
            self._cache_path: str = str(Path(folder, function.__module__))

    def load_overload(self, *args: Any) -> Any:
        # Compiling can change a global, so a kernel is saved under the name that was looked for.
        self._digest = digest_of([self._py_func, self._options])
        return self._locked(super().load_overload, *args)

    def save_overload(self, *args: Any) -> None:
        self._locked(super().save_overload, *args)

    def _locked(self, action: Callable[..., Any], *args: Any) -> Any:
        name = f"{self._py_func.__name__}-{self._digest[:24]}-{_SUFFIX}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, self._digest)
        with contextlib.suppress(OSError):
            Path(self._cache_path).mkdir(parents=True, exist_ok=True)
            # Unlocked, two workers that save different signatures at once can swap their code.
            with lease(Path(self._cache_path, "lock")):
                try:
                    return action(*args)
                except (ImportError, AttributeError):  # its index names a type that has moved
                    self.flush()
        return None


class Reference(types.Type):  # type: ignore[misc]
    """A named tuple that kernels pass by its address.

    Numba passes a tuple field by field, and an array as seven fields. With a few dozen arrays in
    one tuple, that is most of what it spends on compiling each helper.
    """

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target}")

    def member(self, name: str) -> Any:
        """Return a field's Numba type. A field that is a named tuple is a reference too."""
        kind = self.target[self.target.fields.index(name)]
        return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.member(name) if name in kind.target.fields else None


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _member(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    own, member = (
        cgutils.gep_inbounds(builder, address, 0, kind.target.fields.index(name)),
        kind.member(name),
    )
    if isinstance(member, Reference):
        return own
    return imputils.impl_ret_borrowed(context, builder, member, builder.load(own))


@intrinsic  # type: ignore[untyped-decorator]
def by_reference(_: Any, value: Any) -> Any:
    """Return a stand-in for a named tuple, which has the same fields and is passed by address.

    It is for an argument of a kernel that Python calls.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return Reference(value)(value), generate
