"""Tasks share a process only where that is proved to be safe."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from tests.support import write
from triptych.runtime import purity

TOP = """
import math, os, random, numpy as np, numba, scipy.special
from math import sqrt
from numpy import seterr
N, PAIR, LIST, ARRAY, NESTED = 3, (1, "a"), [], np.ones(2), (1, [])
def helper(x, scale=2): return sqrt(x) * scale
def keeps(x, seen=[]): return seen.append(x)
@numba.njit
def kernel(): return ARRAY.sum() + N
@numba.njit
def escapes():
    with numba.objmode(): LIST.append(1)
"""
PURE = (
    "return sum(i * i for i in range(N)) + math.pi + len(PAIR)",
    "a = [helper(i) for i in range(3)]; a.sort(); a[0] = 1; return a",
    "return np.linalg.norm(np.random.default_rng(1).random(3)) + scipy.special.erf(1)",
    "return random.gauss(0, 1) + kernel()",
    "raise ValueError(f'{N}')",
)
IMPURE = (
    *("global N; N = 4", "LIST.append(1)", "ARRAY[0] = 2", "NESTED[1].append(1)", "keeps(1)"),
    *("math.pi = 3", "helper.count = 1", "np.seterr(all='raise')", "seterr(all='raise')"),
    *("os.chdir('..')", "import json", "return math", "open('x')", "setattr(helper, 'a', 1)"),
    *("helper.__globals__.clear()", "(x for x in ()).gi_frame", "class A: pass", "escapes()"),
    *(
        "np.random.set_bit_generator(None)",
        "return (lambda: LIST.append(1))()",
        "globals().clear()",
    ),
)


@pytest.mark.parametrize("body", PURE + IMPURE)
def test_only_what_is_on_the_list_is_proved(body):
    write("sim.py", text := f"{TOP}\ndef f():\n    {body}\n")
    exec(compile(text, Path("sim.py").absolute(), "exec"), module := {"__name__": "sim"})
    assert (purity.prove(module["f"]) is not None) == (body in PURE)


def test_an_argument_that_can_carry_code_is_not_plain():
    assert purity.has_plain_arguments(pickle.dumps([1, {"a": np.ones(2)}, {2}, range(3), 1j]))
    assert not any(purity.has_plain_arguments(pickle.dumps(each)) for each in (write, Path(), exec))
