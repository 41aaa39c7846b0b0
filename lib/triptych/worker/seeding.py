"""Seeds the global random generators of the libraries that a job has imported, and no others."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple


class Generator(NamedTuple):
    """Each function takes the library's module first."""

    seed: Callable[[Any, int], object]
    get_state: Callable[[Any], Any] | None = None
    """The states must compare with `==`."""
    set_state: Callable[[Any, Any], object] = lambda module, state: None


def _numpy_state(module: Any) -> Any:
    state = module.get_state(legacy=False)
    own = state["state"]
    return state | {"state": {k: v.tolist() if hasattr(v, "tolist") else v for k, v in own.items()}}


def _numbas(module: Any) -> tuple[int, int]:
    """Compiled code has its own generators, behind `np.random` and behind `random`."""
    return module.rnd_get_np_state_ptr(), module.rnd_get_py_state_ptr()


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
    "polars": Generator(lambda m, seed: m.set_random_seed(seed)),
}
"""By module. To seed a further library, add its row."""
_WHILE_LOADING = 0x5EED_10AD
active_seed: int | None = None
"""For a library that the running task has yet to import."""


def seed_all(seed: int) -> None:
    global active_seed
    active_seed = seed
    for name, generator in GENERATORS.items():
        if name in sys.modules:
            generator.seed(sys.modules[name], seed)


def states() -> dict[str, Any]:
    found = ((name, each.get_state) for name, each in GENERATORS.items() if name in sys.modules)
    return {name: get(sys.modules[name]) for name, get in found if get}


def restore(saved: dict[str, Any]) -> None:
    for name, state in saved.items():
        GENERATORS[name].set_state(sys.modules[name], state)


@contextlib.contextmanager
def preserved() -> Iterator[None]:
    saved = states()
    try:
        yield
    finally:
        restore(saved)


@contextlib.contextmanager
def importing_a_library() -> Iterator[None]:
    """Only the first task to import it would see what it draws, so that is undone."""
    missing = [name for name in GENERATORS if name not in sys.modules]
    with preserved():
        yield
    for name in missing:
        if name in sys.modules and active_seed is not None:
            GENERATORS[name].seed(sys.modules[name], active_seed)


@contextlib.contextmanager
def loading(left_by_the_job: dict[str, Any]) -> Iterator[None]:
    """A job's modules load under one seed, so what they draw is the same in every process. The
    generators that they seed or use go into `left_by_the_job`, for each task to start from."""
    global active_seed
    seed_all(_WHILE_LOADING)
    try:
        yield
        after = states()
        seed_all(_WHILE_LOADING)
        left_by_the_job |= {name: s for name, s in after.items() if s != states()[name]}
    finally:
        seed_all(int.from_bytes(os.urandom(4)))
        active_seed = None
