"""Seeds the global random generators of the libraries that a job has imported, and no others."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .facts.module_origins import file_of, is_source


class Generator(NamedTuple):
    """How to seed, save and restore one library's global random generator.

    Each function takes the library's module first.
    """

    seed: Callable[[Any, int], object]
    get_state: Callable[[Any], Any] | None = None
    """The states must compare with `==`."""
    set_state: Callable[[Any, Any], object] = lambda module, state: None


def _numpy_state(module: Any) -> Any:
    state = module.get_state(legacy=False)
    own = state["state"]
    return state | {"state": {k: v.tolist() if hasattr(v, "tolist") else v for k, v in own.items()}}


def _numbas(module: Any) -> tuple[int, int]:
    """Return pointers to the generators behind `np.random` and `random` in compiled code."""
    return module.rnd_get_np_state_ptr(), module.rnd_get_py_state_ptr()


def _seed_cupy(module: Any, seed: int) -> None:
    """Seed CuPy through a variable, which it reads at its first draw on each GPU.

    Its own `seed` would start the GPU.
    """
    os.environ["CUPY_SEED"] = str(seed % 2**64)
    module.reset_states()


GENERATORS = {
    "random": Generator(lambda m, s: m.seed(s), lambda m: m.getstate(), lambda m, s: m.setstate(s)),
    "numpy.random": Generator(
        lambda m, seed: m.seed(seed if seed < 2**32 else divmod(seed, 2**32)),
        _numpy_state,
        lambda m, state: m.set_state(state),
    ),
    "numba._helperlib": Generator(
        lambda m, seed: [m.rnd_seed(each, seed % (2**32 + 15) % 2**32) for each in _numbas(m)],
        lambda m: [m.rnd_get_state(each) for each in _numbas(m)],
        lambda m, states: list(map(m.rnd_set_state, _numbas(m), states)),
    ),
    "torch": Generator(
        lambda m, seed: m.manual_seed(seed),
        lambda m: m.get_rng_state().tolist(),
        lambda m, state: m.set_rng_state(m.ByteTensor(state)),
    ),
    "cupy.random": Generator(_seed_cupy),
    "polars": Generator(lambda m, seed: m.set_random_seed(seed)),
}
"""The generators, by module. To seed a further library, add its row."""
_WHILE_LOADING = 0x5EED_10AD
active_seed: int | None = None
"""The seed for any library that the running task has yet to import."""


def _library(name: str) -> Any:
    """Return a library that has been imported, but no module of the user's that has its name."""
    module = sys.modules.get(name)
    return None if is_source(file_of(module) or "<") else module


def seed_all(seed: int) -> None:
    """Seed the global generators of the libraries imported so far, and of those imported later."""
    global active_seed
    active_seed = seed
    for name, generator in GENERATORS.items():
        if module := _library(name):
            generator.seed(module, seed)


def unseed() -> None:
    """Seed the generators at random, as in a new Python. A fork would repeat its parent's draws."""
    global active_seed
    seed_all(int.from_bytes(os.urandom(4), "big"))
    active_seed = None


def states(but: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return the state of each global generator that can tell it."""
    found = ((name, each.get_state) for name, each in GENERATORS.items() if name not in but)
    return {name: get(module) for name, get in found if get and (module := _library(name))}


def restore(saved: dict[str, Any]) -> None:
    """Put the global generators back into the states that `states` returned."""
    for name, state in saved.items():
        GENERATORS[name].set_state(sys.modules[name], state)


@contextlib.contextmanager
def preserved() -> Iterator[None]:
    """Undo the block's effect on each global generator whose state can be saved."""
    saved = states()
    try:
        yield
    finally:
        restore(saved)


@contextlib.contextmanager
def importing_a_library(imported: str) -> Iterator[None]:
    """Undo what a library draws as it is imported, and seed the generators that it brings."""
    missing = [name for name in GENERATORS if name == imported or name not in sys.modules]
    # Asking torch could upset it, as it imports its own parts while it traces a function.
    saved = states(but=(imported, "torch"))
    try:
        yield
    finally:
        now = states(but=(imported, "torch"))
        restore({name: state for name, state in saved.items() if state != now.get(name, state)})
    for name in missing:
        if active_seed is not None and (module := _library(name)):
            GENERATORS[name].seed(module, active_seed)


@contextlib.contextmanager
def loading(left_by_the_job: dict[str, Any]) -> Iterator[None]:
    """Load a job's modules under one seed, so that what they draw is the same in every process.

    The states of the generators that they seed or use go into `left_by_the_job`, for each task to
    start from.
    """
    seed_all(_WHILE_LOADING)
    try:
        yield
        after = states()
        seed_all(_WHILE_LOADING)
        untouched = states()
        left_by_the_job |= {name: s for name, s in after.items() if s != untouched[name]}
    finally:
        unseed()
