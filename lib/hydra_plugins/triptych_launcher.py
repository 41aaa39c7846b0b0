"""`hydra/launcher=triptych`. Every Hydra app imports this, so it loads nothing until chosen."""

from collections.abc import Sequence
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.plugins.launcher import Launcher

_OPTIONS = (
    "name",
    "out",
    "report",
    "files",
    "libraries",
    "ignore",
    "watch",
    "isolation",
    "by",
    "retries",
)
_OF_THE_EXECUTOR = ("workers", "address", "timeout")
_OF_SLURM = ("partition", "account", "time", "tasks_per_worker", "setup", "options", "host")


class TriptychLauncher(Launcher):
    """The plug-in that has Triptych run a Hydra app's `--multirun`."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        """Take the app from Hydra, and only now import Triptych."""
        from triptych.launcher import Launch

        self._launch = Launch(self._options, hydra_context, task_function, config)

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[Any]:
        """Run a batch of jobs, and return their results to the sweeper."""
        return self._launch.run(job_overrides, initial_job_idx)


ConfigStore.instance().store(
    group="hydra/launcher",
    name="triptych",
    provider="triptych",
    node={
        "_target_": f"{__name__}.TriptychLauncher",
        "_convert_": "all",
        "executor": "auto",
        "force": False,
        "keep": False,
        "resources": dict.fromkeys(("cpus", "memory", "gpus")),
        **dict.fromkeys((*_OPTIONS, *_OF_THE_EXECUTOR, *_OF_SLURM)),
    },
)
