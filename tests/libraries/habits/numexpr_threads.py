import numexpr
import numpy as np

A = np.arange(10**6)
TOTAL = numexpr.evaluate("sum(A)")


def f(k: int):
    return int(TOTAL + numexpr.evaluate("A * k", {"A": A, "k": k})[-1])
