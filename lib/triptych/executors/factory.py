"""Makes the executor that a config asks for. Ray is imported only if it is used."""

from collections.abc import Callable
from typing import Protocol

from ..base.location import Location
from ..base.resources import Resources
from .config import ExecutorConfig
from .inline import InlineExecutor
from .interface import Executor, Shipment
from .local import LocalExecutor
from .machine_resources import Machine


class Terminal(Protocol):
    """The part of the progress display that an executor uses."""

    def say_once(self, message: str) -> None:
        """Show a message, unless it has been shown already."""

    def make_way(self) -> None:
        """Stop drawing, since a task is about to prompt."""


def executor_for(
    config: ExecutorConfig,
    demands: list[Resources],
    offered: dict[str, float],
    out: Location,
    terminal: Terminal,
    shipment: Callable[[], Shipment],
) -> Executor:
    """Return the executor that a config names, with room for a task of each demand.

    `offered` has the named resources of this machine.
    """
    say = terminal.say_once
    if config.kind == "slurm":
        from .slurm.executor import SlurmExecutor

        return SlurmExecutor(config, demands, say, out)
    if config.address:
        from .attached_ray import AttachedRayExecutor

        return AttachedRayExecutor(config, demands, say, shipment)
    machine = Machine(config.workers, offered, demands)

    if config.kind == "inline":
        return InlineExecutor(machine, terminal.make_way)
    if config.kind == "ray":
        from .on_ray import PrivateRayExecutor

        return PrivateRayExecutor(machine, demands, say)
    return LocalExecutor(machine, demands)
