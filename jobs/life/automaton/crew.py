"""Takes several steps of a large world in one pass through memory, on any number of threads.

    step 3   a a b b b b c c c c d d d d e e      A *slab* is some planes, which go through all the
    step 2   a a a b b b b c c c c d d d d e      steps while they are in the cache. It slips back
    step 1   a a a a b b b b c c c c d d d d      a plane each step, so it needs nothing of the next
             z ->                                 slab, and of the one before only the step before.

This is time skewing: see Wonnacott, "Using time skewing to eliminate idle time due to memory
bandwidth and network limitations", IPDPS 2000.

A pass can take under a millisecond, which is too short to wake a thread for. So helpers watch a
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

from .stepper import step

_SLAB = 16
"""The planes in a slab."""
LEAP = 30
"""The most steps in a pass."""
_EXTENT, _SLABS, _STEPS, _SOURCE, _ODD, _EVEN, _LEFT, _DONE, _HASHES = range(9)
_PROGRESS = _HASHES + LEAP
"""After each step's hash, the board has the steps that each slab has taken."""
_PATIENCE, _NAP = 300_000, 0.001
"""A helper that looks so often and finds no work sleeps for so many seconds."""


def useful_cores(size: int) -> int:
    """Return how many cores a world of this size can keep busy."""
    return max(1, size // (4 * _SLAB))


def board_for(extent: int) -> Array:
    """Return the board for a world of `extent` cells a side."""
    board = np.zeros(_PROGRESS + (extent + LEAP) // _SLAB + 1, np.int64)
    board[_EXTENT] = extent
    return board


@contextlib.contextmanager
def helpers(count: int, board: Array, address: int, coefficients: Array) -> Iterator[None]:
    """Have so many threads help with every pass that is put on the board within the block."""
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
def take_pass(
    board: Array, address: int, coefficients: Array, worlds: tuple[Array, Array, Array], steps: int
) -> None:
    """Take up to LEAP steps, with any helpers.

    `worlds` are the source, the target of the odd steps, and that of the even ones, which may be
    the source again.
    """
    for index, world in enumerate(worlds):
        board[_SOURCE + index] = world.ctypes.data
    board[_SLABS], board[_STEPS] = (board[_EXTENT] + steps - 2) // _SLAB + 1, steps
    for index in range(_DONE, len(board)):
        board[index] = 0
    _atomically("xchg", board, _LEFT, board[_SLABS])
    while _took_a_slab(board, address, coefficients):
        pass
    while _atomically("add", board, _DONE, 0) < board[_SLABS]:
        pass


@inner_kernel
def hash_after(board: Array, steps: int) -> np.uint64:
    """Return the hash of the world after so many steps of the last pass, short of its end."""
    return np.uint64(board[_HASHES + steps])


@lean_kernel
def _watch(board: Array, address: int, coefficients: Array) -> None:
    looks = 0
    while looks < _PATIENCE:
        looks = 0 if _took_a_slab(board, address, coefficients) else looks + 1


@inner_kernel
def _took_a_slab(board: Array, address: int, coefficients: Array) -> bool:
    """Claim a slab and take it through the pass, or return False if none is left."""
    if _atomically("add", board, _LEFT, 0) <= 0:
        return False
    left = _atomically("add", board, _LEFT, -1)
    if left <= 0:
        return False
    slab, source = board[_SLABS] - left, board[_SOURCE]
    for taken in range(board[_STEPS]):
        while slab and _atomically("add", board, _PROGRESS + slab - 1, 0) < taken:
            pass
        target, start = board[_ODD + taken % 2], slab * _SLAB - taken
        first, end = max(start, 0), min(start + _SLAB, board[_EXTENT])
        if first < end:
            digest = step(address, source, target, coefficients, first, end)
            _atomically("add", board, _HASHES + taken, signed(digest))
        _atomically("add", board, _PROGRESS + slab, 1)
        source = target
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
