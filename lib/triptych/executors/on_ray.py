"""Tasks on Ray, which starts only when the first one has to be computed."""

import contextlib
import pickle
import re
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..base import interrupts
from ..base.errors import InputError, RunError, TriptychError, amount_of_memory, describe
from ..base.machine import usable_cores
from ..config.settings import ExecutorConfig
from ..worker.messages import Cause, Loss, Reply
from .attached_ray import attached_ray
from .interface import GRACE_SECONDS, Answer, Executor, SharedBlock, Shipment, Submission
from .nodes import Nodes
from .private_ray import private_ray
from .ray_worker import performer

_DEMAND_SECONDS = 1
_MOST_DEMAND = 10_000


class RayExecutor(Executor):
    def __init__(
        self,
        config: ExecutorConfig,
        say: Callable[[str], None],
        shipment: Callable[[], Shipment],
    ) -> None:
        self._config, self._say, self._shipment = config, say, shipment
        self._rows_prefix, self._next_rows = f"triptych-{uuid.uuid4().hex}-", 0.0
        """Running tasks' rows reach the driver through Ray's key-value store."""
        self._references: WeakKeyDictionary[SharedBlock, Any] = WeakKeyDictionary()
        self.can_grow = bool(self._config.address)
        self._session = contextlib.ExitStack()
        self._ray: Any = None
        self._remotes: dict[tuple[int, int, frozenset[str]], Any] = {}
        self._submitted: dict[Any, Submission] = {}
        self._unchecked: list[tuple[Submission, str, Reply | Loss | str]] = []
        self._abandoned: dict[Submission, float] = {}
        self._demand, self._next_demand = (0, 0), 0.0
        self._resize(usable_cores(), self._config.workers or usable_cores())

    def start(self) -> None:
        if self._ray:
            return
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            raise RunError(
                "this process is already connected to Ray. Call ray.shutdown() first; "
                "executor.address then joins a cluster of yours."
            )
        shipment = None
        if address := self._config.address:
            shipment = self._shipment()
            self._say(f"Joining the Ray cluster at {address}.")
            session = attached_ray(address, shipment)
        else:
            self._say(f"Starting Ray with {self.workers} worker{'s' * (self.workers > 1)}.")
            session = private_ray(self.workers)
        try:
            with interrupts.held():  # Ray, cut short as it forks, would leave processes behind
                self._session.enter_context(session)
        except TriptychError as error:
            raise _whole_run(error) from None
        except Exception as error:
            interrupts.check()
            raise RunError(
                f"Ray did not start ({describe(error)}). executor=local runs without it."
            ) from None
        interrupts.check()
        self._ray = sys.modules["ray"]
        self._silence_notices()
        self._nodes = Nodes(self._ray, shipment, self._say)
        self._follow_nodes()

    def submit(self, submission: Submission) -> None:
        bundle = submission.bundle
        if submission.memory > self._largest_node:
            self._report_too_large(submission)
        demand = submission.memory, bundle.cores, frozenset(self._nodes.unfit)
        if demand not in self._remotes:
            unfit = {"ray.io/node-id": f"!in({','.join(demand[2])})"} if demand[2] else None
            # Ray would retry a task that its memory monitor kills for ever, so we count the tries.
            options = {
                "memory": submission.memory or None,
                "max_retries": 0,
                "label_selector": unfit,
            }
            self._remotes[demand] = self._ray.remote(num_cpus=bundle.cores, **options)(performer())
        about = submission.sender.context, bundle, list(submission.shared)
        message = pickle.dumps((*about, self._rows_prefix, id(submission)), 5)
        blocks = map(self._reference, submission.shared.values())
        self._submitted[self._remotes[demand].remote(message, *blocks)] = submission

    def wait(self, seconds: float) -> list[Answer]:
        self._stop_abandoned()
        if time.monotonic() > self._next_rows:
            self._take_rows()
        if self._nodes.follow():
            self._follow_nodes()
        ended: list[Answer] = []
        for reference in self._ready(seconds):
            submission = self._submitted.pop(reference)
            self._abandoned.pop(submission, None)
            try:
                node, answer, pieces = self._ray.get(reference)
                for place, start, data, is_last in pieces:
                    submission.sender.deliver(place, start, self._ray.get(data), is_last)
                self._unchecked.append((submission, node, answer))
            except self._ray.exceptions.RayError as error:
                ended.append((submission, self._loss(error)))
        arrived, self._unchecked = self._unchecked, []
        for submission, node, answer in arrived:
            if not self._nodes.is_checked(node):
                self._unchecked.append((submission, node, answer))
            elif node in self._nodes.unfit:
                ended.append((submission, Loss(Cause.UNFIT_NODE)))
            elif isinstance(answer, str):
                raise RunError(f"a worker could not take its tasks:\n{answer}")
            else:
                ended.append((submission, answer))
        return ended

    def abandon(self, submission: Submission) -> None:
        self._abandoned[submission] = time.monotonic() + GRACE_SECONDS

    def show_demand(self, bundles: int, memory: int) -> None:
        """Only two bundles a core are ever pending, which no autoscaler would grow for."""
        demand = min(bundles, self._config.workers or _MOST_DEMAND), memory
        has_leapt = demand[0] > 2 * self._demand[0]
        if demand != self._demand and (has_leapt or time.monotonic() > self._next_demand):
            self._demand, self._next_demand = demand, time.monotonic() + _DEMAND_SECONDS
            self._request(*demand)

    def close(self) -> None:
        if self._demand[0]:
            with contextlib.suppress(Exception):  # the cluster may be gone
                self._request(0, 0)
        if self._ray and self._config.address:
            with contextlib.suppress(Exception):
                self._take_rows()
        self._session.close()
        self._submitted.clear()

    def _take_rows(self) -> None:
        from ray.experimental import internal_kv

        started, store = time.monotonic(), vars(internal_kv)
        by_number = {id(each): each for each in self._submitted.values()}
        for name in sorted(store["_internal_kv_list"](self._rows_prefix)):
            number, rows = pickle.loads(store["_internal_kv_get"](name))
            store["_internal_kv_del"](name)
            if number in by_number:
                by_number[number].rows.extend(rows)
        self._next_rows = time.monotonic() + max(0.5, 10 * (time.monotonic() - started))

    def _reference(self, block: SharedBlock) -> Any:
        if block not in self._references:  # as an array, a worker reads it with no copy
            self._references[block] = self._ray.put(np.frombuffer(block.data, np.uint8))
        return self._references[block]

    def _request(self, bundles: int, memory: int) -> None:
        from ray.autoscaler.sdk import request_resources

        request_resources(bundles=[{"CPU": 1, **({"memory": memory} if memory else {})}] * bundles)

    def _ready(self, seconds: float) -> list[Any]:
        waiting = list(self._submitted)
        if not waiting:
            time.sleep(min(seconds, 0.05))  # only a node's check is awaited
            return []
        ready, _ = self._ray.wait(waiting, timeout=seconds)
        if ready and len(waiting) > 8:  # one call can bring many when a cluster is large
            ready, _ = self._ray.wait(waiting, num_returns=len(waiting), timeout=0)
        return list(ready)

    def _silence_notices(self) -> None:
        """No setting stops Ray from printing each lost worker on stdout, which is for results."""
        worker = self._ray._private.worker  # noqa: SLF001
        self._session.callback(setattr, worker, "print_to_stdstream", worker.print_to_stdstream)
        worker.print_to_stdstream = lambda *_, **__: None

    def _follow_nodes(self) -> None:
        if not (cores := self._nodes.resources("CPU")):
            self._say("No node has a CPU for tasks. Waiting for one to join.")
        self._largest_node = int(max(self._nodes.resources("memory"), default=0))
        self._resize(int(max(cores, default=1)), self._config.workers or max(1, int(sum(cores))))

    def _resize(self, cores_of_a_node: int, workers: int) -> None:
        """A second bundle waits at each worker, unless the user's number must be the limit."""
        self.workers, self.cores_of_a_node = workers, min(cores_of_a_node, workers)
        self.capacity = workers if self._config.address and self._config.workers else 2 * workers

    def _report_too_large(self, submission: Submission) -> None:
        problem = (
            f"{submission.label} needs {amount_of_memory(submission.memory)}, and the "
            f"largest node offers {amount_of_memory(self._largest_node)}."
        )
        if submission.declared_memory <= self._largest_node > 0:
            submission.memory = (
                self._largest_node
            )  # only what it was seen to use: it gets a whole node
        elif not self._config.address:
            raise InputError(f"{problem} Choose a smaller size, or a larger machine.")
        else:
            self._say(f"{problem} It waits until a larger node joins.")

    def _stop_abandoned(self) -> None:
        for reference, submission in self._submitted.items() if self._abandoned else ():
            if time.monotonic() > self._abandoned.get(submission, float("inf")):
                del self._abandoned[submission]
                self._ray.cancel(reference, force=True)

    def _loss(self, error: Exception) -> Loss:
        if isinstance(error, self._ray.exceptions.OutOfMemoryError):
            used = re.findall(r"memory used[=:] ?([0-9.]+) ?G", str(error), re.I)
            return Loss(Cause.MEMORY, memory=int(max(map(float, used), default=0) * 2**30))
        return Loss(Cause.KILLED, detail=" ".join(f"{type(error).__name__}: {error}".split())[:400])


def _whole_run(error: TriptychError) -> RunError:
    """Without a cluster no point can run, so this must not fail just one of them."""
    stop = RunError(str(error))
    stop.exit_status = error.exit_status
    return stop
