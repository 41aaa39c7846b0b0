"""Random small programs under random edits: never a stale value, and never needless work.

The twin is plain Python, which also notes the functions that each point runs.
"""

import json
import random
import subprocess
import sys

import pytest

import triptych
from tests.support import rows, values, write

CALLS = (
    "{own}()",
    "globals()['{name}'[:1] + '{name}'[1:]]() if '{name}' in globals() else {own}()",
    "getattr(sys.modules['{module}'], '{name}'[::-1][::-1])()",
    "eval('{own}()')",
    "functools.partial({own})()",
    "pickle.loads(pickle.dumps({own}))()",
    "list(map(lambda _: {own}(), [0]))[0]",
    "ThreadPoolExecutor().submit({own}).result()",
    "int(subprocess.check_output([sys.executable, '-c', "
    "'import {module}; print({module}.{name}())']))",
    "in_a_fork({own})",
)
IN_A_CHILD = ("subprocess", "in_a_fork")
SHAPES = (
    "def {name}(): return {body}",
    "def {name}(k={value}): return k - {value} + {body}",
    "def {name}():\n    def inner(): yield {body}\n    return next(inner())",
    "@functools.cache\ndef {name}(): return {body}",
    "class Of_{name}:\n    def get(self): return {body}\ndef {name}(): return Of_{name}().get()",
)
TOP = """import functools, multiprocessing, pickle, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
import helper, sim
def in_a_fork(function):
    with multiprocessing.get_context("fork").Pool(1) as pool: return pool.apply(function)
"""
TWIN = """import json, os, sys, threading
for n in range(4):
    if not os.fork():
        import sim
        ran = set()
        sys.setprofile(note := lambda frame, *_: ran.add(frame.f_code.co_name))
        threading.setprofile(note)
        print(json.dumps([sim.f(n), sorted(ran)]), flush=True)
        os._exit(0)
    os.wait()
"""
COUNT = 8


class Program:
    """Functions g0 to g7 in two modules. Each may call a later one. Point n calls the n-th."""

    def __init__(self, rng, is_pure):
        self.rng, self.is_pure = rng, is_pure
        self.modules = ["sim" if is_pure else rng.choice(["sim", "helper"]) for _ in range(COUNT)]
        self.shapes = rng.choices(SHAPES[:3] if is_pure else SHAPES, k=COUNT)
        self.texts = [self.new_function(number) for number in range(COUNT)]

    def new_function(self, number):
        rng, value = self.rng, self.rng.randrange(10**6)
        body = str(value)
        if number < COUNT - 1 and rng.random() < 0.7:
            other = rng.randrange(number + 1, COUNT)
            body += f" + ({self.call(CALLS[0] if self.is_pure else rng.choice(CALLS), other)})"
        return self.shapes[number].format(name=f"g{number}", value=value, body=body)

    def call(self, form, number):
        module, name = self.modules[number], f"g{number}"
        return form.format(
            own=name if self.is_pure else f"{module}.{name}", module=module, name=name
        )

    def edit(self, number):
        """Changes a function's body, and keeps its shape, which is the module's top level."""
        self.texts[number] = self.new_function(number)

    def save(self):
        entry = "".join(f"    if n == {n}: return {self.call(CALLS[0], n)}\n" for n in range(4))
        for module in ("sim", "helper"):
            own = [
                text for text, home in zip(self.texts, self.modules, strict=True) if home == module
            ]
            write(
                f"{module}.py",
                TOP + "\n".join(own) + f"\ndef f(n: int):\n{entry}" * (module == "sim"),
            )

    def in_plain_python(self):
        lines = subprocess.check_output([sys.executable, "-B", "-c", TWIN], text=True).splitlines()
        return zip(*map(json.loads, lines), strict=True)

    def starts_a_child(self, ran):
        own = (text for number, text in enumerate(self.texts) if f"g{number}" in ran)
        return any(word in text for text in own for word in IN_A_CHILD)


@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 12))]
)
def test_tables_equal_plain_pythons_and_only_points_that_ran_an_edit_are_computed(sweep, seed):
    rng = random.Random(seed)
    program, spared, version = Program(rng, is_pure=seed % 3 == 0), [], 0
    for _ in range(6):
        program.save()
        sweep("job=sim.py:f", "job.n=range(4)", "name=x")
        right, ran = program.in_plain_python()
        assert values() == list(right)
        results = triptych.load("x")
        if spared and results.version > version:
            assert all(rows(results, "tasks")[n]["cached"] for n in spared)
        edited, version = rng.randrange(COUNT), results.version
        spared = [
            n for n in range(4) if f"g{edited}" not in ran[n] and not program.starts_a_child(ran[n])
        ]
        program.edit(edited)
