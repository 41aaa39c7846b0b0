"""Holds the functions that Ray's workers run.

`performer` and `inspector` return nested functions, which travel by value, so that they can report
on a node that cannot even import Triptych.
"""

import json
import os
import pickle
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ..runtime.messages import Reply, RunContext, WorkerFailure
from ..worker.client import Services, to_the_end
from ..worker.slot import Slot
from . import ray_internals

NODE_ENVIRONMENT = "TRIPTYCH_NODE_ENVIRONMENT"
"""On a Slurm worker: the file that has its job's environment, from before Ray's guard."""
_GPU_IDLE_SECONDS = 0.5
_slot, _busy = Slot(), threading.Lock()
_releases: list[threading.Timer] = []


def performer() -> Callable[..., tuple[str, Any, list[Any]]]:
    """Return the function that Ray calls on a worker for each bundle."""

    def perform_on_ray(message: bytes, *blocks: Any) -> tuple[str, Any, list[Any]]:
        """Run a bundle. Return the node's id, an answer or a traceback, and the pieces to store."""
        import traceback

        import ray

        node = ray.get_runtime_context().get_node_id()
        try:
            from triptych.executors.ray_worker import run_bundle

            return node, *run_bundle(message, blocks)
        except Exception:
            return node, traceback.format_exc(), []

    return perform_on_ray


def run_bundle(message: bytes, blocks: tuple[Any, ...]) -> tuple[Reply | WorkerFailure, list[Any]]:
    """Pass a pickled bundle on to this Ray worker's task process, and wait for it to end.

    Return its answer, and the pieces of files for the driver to store. `blocks` holds the bundle's
    shared values.
    """
    import ray

    context, bundle, names, rows_prefix, number = pickle.loads(message)
    shared, pieces = dict(zip(names, blocks, strict=True)), list[Any]()

    def deliver(place: str, start: int, data: bytes, is_last: bool) -> None:
        pieces.append((place, start, ray.put(data), is_last))  # Ray spills these to disk

    def post(rows: Any) -> None:
        ray_internals.post(f"{rows_prefix}{time.time_ns()}-{number}", pickle.dumps((number, rows)))

    services: Services = {
        "shared": lambda name: pickle.PickleBuffer(shared[name]),
        "deliver": deliver,
    }
    if context.gpus is not None:
        context = context._replace(gpus=_assigned_gpus())
    while _releases:
        _releases.pop().cancel()
    with _busy:
        answer = to_the_end(_slot.run(_on_this_node(context), bundle, services), post)
    if _slot.gpus:  # Ray may give them to another worker, which needs their memory
        _releases.append(threading.Timer(_GPU_IDLE_SECONDS, _release))
        _releases[0].start()
    return answer, pieces


def _assigned_gpus() -> tuple[str, ...]:
    """Return the GPUs that Ray has given this worker, in the node's order.

    Ray's own order is that of a set, so it differs between workers.
    """
    import ray

    named = ray_internals.gpus_of_this_node()
    return tuple(sorted(map(str, ray.get_gpu_ids()), key=named.index if named else int))


def _release() -> None:
    with _busy:
        _slot.close()


def _on_this_node(context: RunContext) -> RunContext:
    if not ((own := _node_environment()) and (drivers := context.interpreter)):
        return context
    here = drivers._replace(environment=own)
    return context._replace(interpreter=here, variables=drivers.environment)


@cache
def _node_environment() -> dict[str, str]:
    file = os.environ.get(NODE_ENVIRONMENT)
    return dict(json.loads(Path(file).read_text())) if file else {}


def inspector() -> Callable[[list[str], dict[str, str], list[str]], str | None]:
    """Return the function that checks a node's modules, versions and libraries.

    That function returns the first problem in words, or None if the node is fit.
    """

    def inspect(modules: list[str], versions: dict[str, str], libraries: list[str]) -> str | None:
        import importlib
        import importlib.metadata
        import sys

        from packaging.requirements import Requirement

        sys.argv = sys.argv[:1]  # the job may parse its arguments as it loads
        for name in modules:
            try:
                getattr(importlib.import_module(name), "JOB", None)  # it may load late
            except (Exception, SystemExit) as error:
                lacking = getattr(error, "name", None) if isinstance(error, ImportError) else None
                cause = f"{type(error).__name__}: {error}"
                return (
                    f"lacks {lacking} ({cause})" if lacking else f"cannot import {name} ({cause})"
                )
        for name, version in versions.items():
            if (own := getattr(sys.modules.get(name), "__version__", version)) != version:
                return f"has {name} {own} where the driver has {version}"
        for wanted in map(Requirement, libraries):
            try:
                own = importlib.metadata.version(wanted.name)
            except importlib.metadata.PackageNotFoundError:
                return f"lacks {wanted.name}"
            if not wanted.specifier.contains(own, prereleases=True):
                return f"has {wanted.name} {own} where libraries asks for {wanted}"
        return None

    return inspect
