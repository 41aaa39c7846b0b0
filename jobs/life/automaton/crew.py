"""Shares each step of a large world among threads, a slab of planes at a time.

A step can take under a millisecond, which is too short to wake a thread for. So helpers watch a
*board* of counters and claim slabs from it. A helper that is late only leaves more to the others.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, lean_kernel, primitive, signed

from .layout import dimensions
from .stepper import step

SLAB = 16
"""The planes in a slab. The last slab overlaps the one before, and writes the same cells."""
_SLABS, _LAST_PLANE, _PLANE_BYTES, _SOURCE, _TARGET, _LEFT, _DONE, _DIGEST = range(8)
_PATIENCE, _NAP = 300_000, 0.001
"""A helper that looks so often and finds no work sleeps for so many seconds."""


def useful_cores(size: int) -> int:
    """Return how many cores a world of this size can keep busy."""
    return max(1, size // (4 * SLAB))


def board_for(extent: int) -> Array:
    """Return the board for a world of `extent` cells a side, which is at least one slab."""
    _, words, slots = dimensions(extent)
    board = np.zeros(_DIGEST + 1, np.int64)
    board[:_SOURCE] = -(-extent // SLAB), extent - SLAB, 4 * words * slots
    return board


@contextlib.contextmanager
def helpers(count: int, board: Array, address: int, coefficients: Array) -> Iterator[None]:
    """Have so many threads help with every step that is put on the board within the block."""
    is_over = threading.Event()

    def assist() -> None:
        while not is_over.wait(_NAP):
            _watch(board, address, coefficients)

    threads = [threading.Thread(target=assist, daemon=True) for _ in range(count)]
    if threads:
        _watch(board, address, coefficients)  # any compiling is done on the task's own thread
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        is_over.set()
        for thread in threads:
            thread.join()


@lean_kernel
def step_together(
    board: Array, address: int, source: Array, target: Array, coefficients: Array
) -> np.uint64:
    """Step a world with any helpers, and return its hash. `address` is a stepper of one slab."""
    board[_SOURCE], board[_TARGET] = source.ctypes.data, target.ctypes.data
    board[_DONE] = board[_DIGEST] = 0
    _atomically("xchg", board, _LEFT, board[_SLABS])
    while _took_a_slab(board, address, coefficients):
        pass
    while _atomically("add", board, _DONE, 0) < board[_SLABS]:
        pass
    return np.uint64(board[_DIGEST])


@lean_kernel
def _watch(board: Array, address: int, coefficients: Array) -> None:
    looks = 0
    while looks < _PATIENCE:
        looks = 0 if _took_a_slab(board, address, coefficients) else looks + 1


@inner_kernel
def _took_a_slab(board: Array, address: int, coefficients: Array) -> bool:
    """Claim a slab and step it, or return False if none is left."""
    if _atomically("add", board, _LEFT, 0) <= 0:
        return False
    left = _atomically("add", board, _LEFT, -1)
    if left <= 0:
        return False
    offset = min((board[_SLABS] - left) * SLAB, board[_LAST_PLANE]) * board[_PLANE_BYTES]
    digest = step(address, board[_SOURCE] + offset, board[_TARGET] + offset, coefficients)
    _atomically("add", board, _DIGEST, signed(digest) * (2 * left + 1))
    _atomically("add", board, _DONE, 1)
    return True


@primitive
def _atomically(_: Any, operation: Any, board: Any, index: Any, value: Any) -> Any:
    """Apply one of LLVM's atomic operations to a counter, and return what it held before."""
    if not isinstance(operation, numba.types.StringLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = builder.gep(context.make_array(board)(context, builder, args[1]).data, [args[2]])
        return builder.atomic_rmw(operation.literal_value, counter, args[3], "seq_cst")

    return numba.int64(operation, board, numba.int64, numba.int64), generate
