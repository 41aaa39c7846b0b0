"""Makes Numba's disk cache safe, for `kernel` and for a job's own `@njit(cache=True)`.

Numba looks only at the time and size of a function's own file, so after an edit to a helper in
another it gives the old answer. Here the cache's files are named by all that the function names.
"""

import contextlib
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..base.fingerprint import fingerprint
from ..runtime import clock
from ..runtime.facts import calls, sources
from ..runtime.facts.libraries import behind, running_state
from ..runtime.facts.places import file_of, is_source
from ..runtime.facts.unwatched import unwatched
from ..runtime.version import VERSION
from .code import CodeHash

_SUFFIX = f"-{VERSION}.{sys.implementation.cache_tag}"
"""An index names Triptych's own types, which another release may keep elsewhere."""


@functools.cache
def mend_numba() -> None:
    from numba.core import caching, event

    for name in ("load_overload", "save_overload"):
        setattr(caching.Cache, name, _by_content(getattr(caching.Cache, name)))

    caching.Cache.__init__ = unwatched.calls(caching.Cache.__init__)

    class Compiling(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            clock.pause()
            unwatched.__enter__()

        def on_end(self, _: object) -> None:
            unwatched.__exit__()
            clock.resume()

    event.register("numba:compiler_lock", Compiling())


def _digest(value: Any) -> str:
    """An installed library's code is known by its version."""
    hasher = CodeHash(into_files=True)
    code = hasher.of(value)
    # Machine code from the cache stands for all of these, though none of them runs.
    for function in hasher.functions:
        calls.note_reading(*calls.place_of(function.__code__))
    for module in hasher.whole_modules & sources.loaded.keys():
        sources.loaded[module].calls.note_all()
    files = filter(None, (file_of(sys.modules.get(module)) for module in hasher.modules))
    return fingerprint([code, sorted({each for file in files for each in _releases(file)})])


@functools.cache
def _releases(file: str) -> list[str]:
    return [f"{name} {running_state(name)}" for name in behind(file)]


def _by_content(usual: Callable[..., Any]) -> Callable[..., Any]:
    import numba
    from numba.core.caching import IndexDataCacheFile

    from ..base.leases import lease

    def access(cache: Any, *args: Any) -> Any:
        own = vars(cache)
        function = own["_py_func"]
        if not is_source(function.__code__.co_filename) and "kernel" not in own:
            return usual(cache, *args)
        # Compiling can change a global, so a kernel is saved under the name that was looked for.
        if usual.__name__ == "load_overload" or "digest" not in own:
            own["digest"] = _digest([function, own.get("kernel")])
        digest = own["digest"]
        name = f"{function.__name__}-{digest[:24]}-{type(cache).__name__}{numba.__version__}"
        own["_cache_file"] = IndexDataCacheFile(cache.cache_path, name + _SUFFIX, digest)
        with contextlib.suppress(OSError):
            Path(cache.cache_path).mkdir(parents=True, exist_ok=True)
            # Unlocked, two workers that save different signatures at once can swap their code.
            with lease(Path(cache.cache_path, "lock")):
                try:
                    return usual(cache, *args)
                except (ImportError, AttributeError):  # its index names a type that has moved
                    cache.flush()
        return None

    return access
