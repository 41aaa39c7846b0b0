import numba
import numpy as np

CALLS = []


@numba.njit(parallel=True)
def total(n):
    result = 0
    for i in numba.prange(n):
        result += i
    return result


def f(k: int):
    CALLS.append(k)
    return int(total(np.int64(100 + k))), CALLS
