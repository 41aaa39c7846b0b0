"""Makes the executor that a config asks for. Ray is imported only if it is used."""

from collections.abc import Callable
from typing import Protocol

from ..config.sweep import Sweep
from .inline import InlineExecutor
from .interface import Executor, Shipment
from .local import LocalExecutor
from .offers import Machine


class Terminal(Protocol):
    """The part of the progress display that an executor uses."""

    def say_once(self, message: str) -> None:
        """Show a message, unless it has been shown already."""

    def make_way(self) -> None:
        """Stop drawing, since a task is about to prompt."""


def executor_for(
    sweeps: list[Sweep], terminal: Terminal, shipment: Callable[[], Shipment]
) -> Executor:
    """Return the executor that the first sweep's config names, sized for every sweep's demand."""
    config, say = sweeps[0].executor, terminal.say_once
    demands = list(dict.fromkeys(sweep.demand for sweep in sweeps))
    if config.kind == "slurm":
        from .slurm.executor import SlurmExecutor

        return SlurmExecutor(config, demands, say, sweeps[0].out)
    if config.address:
        from .attached_ray import AttachedRayExecutor

        return AttachedRayExecutor(config, demands, say, shipment)
    machine = Machine(config.workers, sweeps[0].offered, demands)

    if config.kind == "inline":
        return InlineExecutor(machine, terminal.make_way)
    if config.kind == "ray":
        from .on_ray import PrivateRayExecutor

        return PrivateRayExecutor(machine, demands, say)
    return LocalExecutor(machine, demands)
