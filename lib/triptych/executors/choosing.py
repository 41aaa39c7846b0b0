"""Makes the executor that a config asks for. Ray is imported only if it is used."""

import sys
from collections.abc import Callable
from typing import Protocol

from ..config.settings import ExecutorConfig
from .auto import AutoExecutor
from .inline import InlineExecutor
from .interface import Executor, Shipment
from .local import LocalExecutor


class Terminal(Protocol):
    def say_once(self, message: str) -> None: ...

    def make_way(self) -> None:
        """Stops drawing, since a task is about to prompt."""


def executor_for(
    config: ExecutorConfig,
    terminal: Terminal,
    shipment: Callable[[], Shipment],
) -> Executor:
    def on_ray() -> Executor:
        from .on_ray import RayExecutor

        return RayExecutor(config, terminal.say_once, shipment)

    if config.kind == "inline":
        return InlineExecutor(terminal.make_way)
    if config.kind == "ray" or config.address:
        return on_ray()
    local = LocalExecutor(config.workers)
    has_its_own_ray = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return local if config.kind == "local" or has_its_own_ray else AutoExecutor(local, on_ray)
