"""Runs one job of a Hydra app, as Hydra's own launcher would run it."""

import functools
import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.fingerprint import Named, fingerprint
from ..definitions.folder import Folder
from ..rows.returned import rows_of
from ..runtime import seeding, task_folder, warm_start
from ..runtime.facts.unwatched import unwatched

RETURNED = ".hydra/returned.pickle"
"""Among a point's files: the app's return value, for the sweeper."""
_USUAL_INTERPOLATIONS = (
    "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}",
    "${a.b.c}/${a.b.c}.log",
    "${a.b}",
)


@dataclass(frozen=True)
class HydraState(Named):
    """Hydra's singletons, pickled. They hold the time of day, so they are no part of any hash."""

    data: bytes

    def hashed_as(self) -> str:
        """Return a constant, so that the state never changes a fingerprint."""
        return "Hydra's state"


@dataclass(frozen=True)
class App(warm_start.Wrapper):
    """A Hydra app's main function, with what Hydra had set up when it was launched."""

    name: str
    function: Any
    callbacks: Any
    of_the_script: dict[str, Any]
    """What a config names as `__main__.NAME`."""
    state: HydraState

    @property
    def __name__(self) -> str:
        return self.name

    def warm_up(self) -> None:
        """Restore Hydra's state, and fill the caches of OmegaConf's parser."""
        from omegaconf import grammar_parser

        with unwatched:
            _restore(self.state.data)
            for text in _USUAL_INTERPOLATIONS:
                grammar_parser.parse(text)

    def __call__(self, settings: Any, config: Any, out: Folder) -> Any:
        """Run one job, link the files that it wrote into `out`, and return its value.

        `settings` are all in `config` that the result can depend on. A value that cannot be made
        into rows comes back as its `repr`.
        """
        from hydra.core.utils import JobStatus, run_job
        from hydra.types import HydraContext

        with unwatched:
            loader = _restore(self.state.data)
            vars(sys.modules["__main__"]).update(self.of_the_script)
            if not os.path.isdir(config.hydra.runtime.cwd):  # this node has its own copy
                config.hydra.runtime.cwd = os.getcwd()
            folder = os.path.abspath(output_folder(config))
            os.makedirs(folder, exist_ok=True)
            before = _files_in(folder)
            # Jobs that set no seed differ from one another, as they do under any launcher.
            seeding.seed_all(int(fingerprint(settings)[:8], 16))
        if not before:
            task_folder.adopt(folder)
        context = HydraContext(loader, self.callbacks)
        ended = run_job(self.function, config, "hydra.sweep.dir", "hydra.sweep.subdir", context)
        value = ended.return_value  # it raises what the app raised
        assert ended.status is JobStatus.COMPLETED
        with unwatched:
            for name in (name for name, at in _files_in(folder).items() if before.get(name) != at):
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (out / name).unlink(missing_ok=True)
                (out / name).symlink_to(f"{folder}/{name}")
            if value is not None:
                (out / RETURNED).parent.mkdir(exist_ok=True)
                (out / RETURNED).write_bytes(_pickled(value))
        try:
            rows_of(value)
        except (TypeError, ValueError):  # an app may return anything
            return repr(value)
        return value


def output_folder(config: Any) -> Path:
    """Return the output folder that a Hydra job's config names."""
    from hydra.core.hydra_config import HydraConfig

    usual = HydraConfig.instance().cfg
    HydraConfig.instance().cfg = config  # `set_config` would copy it, which is slow
    try:
        return Path(str(config.hydra.sweep.dir), str(config.hydra.sweep.subdir))
    finally:
        HydraConfig.instance().cfg = usual


@functools.cache
def _restore(state: bytes) -> Any:
    from hydra.core.singleton import Singleton

    singletons, loader = pickle.loads(state)
    Singleton.set_state(singletons)
    return loader


def _pickled(value: Any) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def _files_in(folder: str) -> dict[str, int]:
    paths = (f"{inner}/{name}" for inner, _, names in os.walk(folder) for name in names)
    return {path[len(folder) + 1 :]: os.lstat(path).st_ctime_ns for path in paths}
