"""What Ray runs. The first two are nested functions, which travel by value, so that they can report
on a node that cannot even import Triptych."""

import pickle
from collections.abc import Callable
from typing import Any

from ..worker.client import Slot
from ..worker.messages import Loss, Reply

_slots: list[Slot] = []


def performer() -> Callable[..., tuple[str, Any]]:
    def perform_on_ray(message: bytes, *blocks: Any) -> tuple[str, Any]:
        """The node, and an answer or a traceback."""
        import traceback

        import ray

        node = ray.get_runtime_context().get_node_id()
        try:
            from triptych.executors.ray_worker import run_bundle

            return node, run_bundle(message, blocks)
        except Exception:
            return node, traceback.format_exc()

    return perform_on_ray


def run_bundle(message: bytes, blocks: tuple[Any, ...]) -> Reply | Loss:
    """A Ray worker only passes bundles on to its task process."""
    context, bundle, names = pickle.loads(message)
    if _slots and _slots[0].context.token != context.token:
        _slots.pop().close()
    if not _slots:
        _slots.append(Slot(context))
    shared = dict(zip(names, blocks, strict=True))
    return _slots[0].run(bundle, {"shared": lambda name: pickle.PickleBuffer(shared[name])})


def inspector() -> Callable[[list[str], dict[str, str], list[str]], str | None]:
    def inspect(modules: list[str], versions: dict[str, str], libraries: list[str]) -> str | None:
        import importlib
        import importlib.metadata
        import sys

        sys.argv = sys.argv[:1]  # the job may parse its arguments as it loads
        for name in modules:
            try:
                module = importlib.import_module(name)
            except (Exception, SystemExit) as error:
                lacking = getattr(error, "name", None) if isinstance(error, ImportError) else None
                cause = f"{type(error).__name__}: {error}"
                return (
                    f"lacks {lacking} ({cause})" if lacking else f"cannot import {name} ({cause})"
                )
            if name in versions and module.__version__ != versions[name]:
                return f"has {name} {module.__version__} where the driver has {versions[name]}"
        for name in libraries:
            try:
                importlib.metadata.version(name)
            except importlib.metadata.PackageNotFoundError:
                return f"lacks {name}"
        return None

    return inspect
