"""The `kernel` decorator: Numba, with a disk cache that cannot go stale."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from ..runtime import clock
from ..tracking.numba_cache import watch_numba
from ..tracking.numba_internals import by_reference as by_reference
from ..tracking.numba_internals import declare_function, keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])
signed = cast(Callable[[Any], int], np.int64)
"""Casts to int64 in a kernel, where signed with unsigned gives a float, and where each constant
argument would cost a compilation of its own."""


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk."""
    return _compile(function, nogil=True)


def inner_kernel(function: Function) -> Function:
    """Compile a kernel for hot loops, which is copied into each caller.

    It must make no array, and so need not count references to any.
    """
    return _compile(function, _nrt=False, forceinline=True)


def lean_kernel(function: Function) -> Function:
    """Compile a kernel that makes no array, but is too large to copy into each caller."""
    return _compile(function, _nrt=False, nogil=True)


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    keep_on_disk(compiled, options)
    return cast(Function, compiled)


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Make an operation that is written in LLVM's own terms callable inside kernels."""
    return cast(Callable[..., Any], intrinsic(definition))


@primitive
def count_bits(_: Any, word: Any) -> Any:
    """Return the number of set bits in a word. Only kernels can call this."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, builder.ctpop(args[0]), word, numba.int64)

    return numba.int64(word), generate


@primitive
def lowest_bit(_: Any, word: Any) -> Any:
    """Return the position of a non-zero word's lowest set bit. Only kernels can call this."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        position = builder.cttz(args[0], context.get_constant(numba.boolean, False))
        return context.cast(builder, position, word, numba.int64)

    return numba.int64(word), generate


@primitive
def prefetch(_: Any, array: Any, index: Any, offset: Any) -> Any:
    """Start fetching the byte at `offset` in `array[index]`, which will be needed soon."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag, byte = ir.IntType(32), ir.IntType(8).as_pointer()
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        address = builder.gep(builder.bitcast(item, byte), [args[2]])
        kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
        fetch = declare_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, flag(1), flag(3), flag(1)])

    return numba.void(array, numba.int64, numba.int64), generate


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Leave the block out of a task's seconds, as Numba's own compilation is."""
    clock.pause()
    try:
        yield
    finally:
        clock.resume()


watch_numba()
