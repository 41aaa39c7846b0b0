"""Notices a task that draws random numbers which nobody seeded."""

import _random
import functools
import pickle
import random
import sys
from typing import Any

ADVICE = (
    "Its result is stored under its arguments, so a rerun, another seed= and a second call with "
    "the same arguments all give that one result. Pass it run.seed and a number of its own, and "
    "draw from numpy.random.default_rng([seed, number])."
)
_seen: set[str] = set()


class _Spy(_random.Random):
    def seed(self, n: Any = None, /) -> None:
        if n is not None:
            _seen.add("random.seed")
        super().seed(n)


class _Watched(random.Random, _Spy):
    """`random.seed` may be bound to a name already, but it still passes through here."""


def watch_python() -> None:
    vars(random)["_inst"].__class__ = _Watched


def watch_numpy(module: Any) -> None:
    plain = module.default_rng

    @functools.wraps(plain)
    def default_rng(seed: Any = None) -> Any:
        if seed is None:
            _seen.add("default_rng()")
        return plain(seed)

    module.default_rng = default_rng


class Probe:
    """Made before a task, and asked after it. It is slow, so only a few tasks get one."""

    def __init__(self) -> None:
        _seen.clear()
        self._python_before = random.getstate()
        self._generator: Any = None
        self.follow_numpy()

    def follow_numpy(self) -> None:
        """Called again if the task imports NumPy's generator."""
        if self._generator is None and (module := sys.modules.get("numpy.random")):
            # The same state in a new generator, whose `seed_seq` only `numpy.random.seed` clears.
            state = module.get_state(legacy=False)
            self._generator = getattr(module, state["bit_generator"])(0)
            module.set_bit_generator(self._generator)
            module.set_state(state)
            self._numpy_before = pickle.dumps(self._generator.state)

    def found_unseeded_draws(self) -> bool:
        has_python_drawn = random.getstate() != self._python_before
        if "default_rng()" in _seen or (has_python_drawn and "random.seed" not in _seen):
            return True
        # A bare function's generators are all seeded at once, even those imported later.
        if self._generator is None or self._generator.seed_seq is None:
            return False
        return pickle.dumps(self._generator.state) != self._numpy_before
