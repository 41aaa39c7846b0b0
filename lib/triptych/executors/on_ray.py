"""Runs tasks on Ray, which starts only when the first one has to be computed."""

import contextlib
import pickle
import re
import sys
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..base import interrupts
from ..base.errors import RunError, TriptychError
from ..base.resources import CPU, GPU, MEMORY, Amounts, Resources, covers, total
from ..runtime.messages import Cause, Reply, WorkerFailure
from ..runtime.tracebacks import describe
from . import ray_internals
from .interface import GRACE_SECONDS, Answer, Executor, SharedBlock, Shipment, Submission, too_large
from .machine_resources import Machine
from .nodes import Nodes
from .private_ray import private_ray
from .ray_worker import performer


class RayExecutor(Executor):
    """Sends bundles to some Ray. A subclass says which one, and what to do if it is too small."""

    _shipment: Shipment | None = None

    def __init__(self, demands: list[Resources], say: Callable[[str], None]) -> None:
        self._demands, self._say = demands, say
        self._rows_prefix, self._next_rows = f"triptych-{uuid.uuid4().hex}-", 0.0
        """Running tasks' rows reach the driver through Ray's key-value store."""
        self._references: WeakKeyDictionary[SharedBlock, Any] = WeakKeyDictionary()
        self._session = contextlib.ExitStack()
        self._ray: Any = None
        self._remotes: dict[tuple[Resources, frozenset[str]], Any] = {}
        self._submitted: dict[Any, Submission] = {}
        self._unchecked: list[tuple[Submission, str, Reply | WorkerFailure | str]] = []
        self._abandoned: dict[Submission, float] = {}
        self._held: deque[Submission] = deque()
        self._out: Counter[Resources] = Counter()
        """How many bundles of each demand Ray has."""
        self._has_room: dict[Resources, bool] = {}

    def start(self) -> None:
        """Start or join Ray on the first call, and check its nodes. Raise RunError on failure."""
        if self._ray:
            return
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            raise RunError(
                "this process is already connected to Ray. Call ray.shutdown() first; "
                "executor.address then joins a cluster of yours."
            )
        try:
            with interrupts.held():  # Ray, cut short as it forks, would leave processes behind
                self._open()
        except TriptychError as error:
            raise whole_run(error) from None
        except Exception as error:
            interrupts.check()
            raise RunError(
                f"Ray did not start ({describe(error)}). executor=local runs without it."
            ) from None
        interrupts.check()
        self._ray = sys.modules["ray"]
        self._session.enter_context(ray_internals.without_notices())
        self._nodes = Nodes(self._ray, self._shipment, self._say)
        self._follow_nodes()

    def submit(self, submission: Submission) -> None:
        """Queue a bundle, and send it to Ray when its turn comes."""
        if not self._fits_a_node(submission.demand):
            self._lacks_room(submission)
        self._held.append(submission)
        self._send_in_order()

    def wait(self, seconds: float) -> list[Answer]:
        """Return the bundles that have ended on checked nodes, waiting up to `seconds` for one.

        It also takes in live rows, follows the nodes, stops abandoned bundles and sends held ones.
        """
        self._stop_abandoned()
        if time.monotonic() > self._next_rows:
            self._take_rows()
        if self._nodes.follow():
            self._follow_nodes()
        ended: list[Answer] = []
        for submission in [each for each in self._held if each in self._abandoned]:
            self._held.remove(submission)
            del self._abandoned[submission]
            ended.append((submission, Reply([], {})))
        self._send_in_order()
        for reference in self._ready(0 if ended else seconds):
            submission = self._submitted.pop(reference)
            self._out -= Counter([submission.demand])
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
                ended.append((submission, WorkerFailure(Cause.UNFIT_NODE)))
            elif isinstance(answer, str):
                raise RunError(f"a worker could not take its tasks:\n{answer}")
            else:
                ended.append((submission, answer))
        return ended

    def abandon(self, submission: Submission) -> None:
        """Have `wait` drop a bundle that is held, or cancel a sent one after `GRACE_SECONDS`."""
        self._abandoned[submission] = time.monotonic() + GRACE_SECONDS

    def close(self) -> None:
        """Shut down or leave Ray, and forget the bundles that are still out."""
        self._session.close()
        self._submitted.clear()

    def _open(self) -> None:
        """Start or join this executor's Ray, for as long as `_session` lasts."""
        raise NotImplementedError

    def _lacks_room(self, submission: Submission) -> None:
        """Deal with a bundle that no node can take. It waits for one, unless this raises."""

    def _labels_for(self, demand: Resources) -> dict[str, str]:
        """Return the labels that a node must have to take a demand."""
        return {}

    def _offers_for(self, demand: Resources) -> list[Amounts]:
        nodes, wanted = self._nodes, self._labels_for(demand).items()
        fit = (node for key, node in nodes.alive.items() if key not in nodes.unfit)
        return [node["Resources"] for node in fit if wanted <= node["Labels"].items()]

    def _fits_a_node(self, demand: Resources) -> bool:
        if demand not in self._has_room:
            self._has_room[demand] = any(map(demand.times_in, self._offers_for(demand)))
        return self._has_room[demand]

    def _send_in_order(self) -> None:
        while self._held and self._may_go(self._held[0].demand):
            self._send(self._held.popleft())

    def _may_go(self, demand: Resources) -> bool:
        """Return whether a bundle with this demand may be sent to Ray now.

        Ray lets small tasks keep their workers while a large one waits. So where demands differ, a
        bundle goes only when there is room for it, and none passes it.
        """
        out = {each: count for each, count in self._out.items() if self._fits_a_node(each)}
        if out.keys() <= {demand} or not self._fits_a_node(demand):
            return True
        offers = self._nodes.offers
        wanted = total((each.amounts, count) for each, count in [*out.items(), (demand, 1)])
        if not covers(total((offer, 1) for offer in offers), wanted):
            return False
        is_smallest = all(covers(each.amounts, demand.amounts) for each in out)
        is_scattered = len(offers) > 1 and not is_smallest
        return not is_scattered or any(map(demand.times_in, self._nodes.free().values()))

    def _send(self, submission: Submission) -> None:
        demand, context = submission.demand, submission.sender.context
        kind = demand, frozenset(self._nodes.unfit)
        if kind not in self._remotes:
            fit = {"ray.io/node-id": f"!in({','.join(kind[1])})"} if kind[1] else {}
            self._remotes[kind] = self._ray.remote(
                num_cpus=demand.amounts[CPU],
                num_gpus=demand.amounts.get(GPU),
                memory=demand.memory or None,
                resources=dict(demand.named),
                # Ray would retry for ever a task that its memory monitor kills, so we count tries.
                max_retries=0,
                max_calls=0,  # or each bundle that has a GPU would cost a new worker
                label_selector=fit | self._labels_for(demand) or None,
            )(performer())
        if demand.gpus is not None or any(each.gpus for each in self._demands):
            context = context._replace(gpus=())
        about = context, submission.bundle, list(submission.shared)
        message = pickle.dumps((*about, self._rows_prefix, id(submission)), 5)
        blocks = map(self._reference, submission.shared.values())
        self._submitted[self._remotes[kind].remote(message, *blocks)] = submission
        self._out[demand] += 1

    def _shrink_to_a_node(self, submission: Submission) -> float | None:
        """Cut a bundle's memory to the largest node's, if it was only seen to use more.

        If it declared more than any node has, return the largest node's memory, and else None.
        """
        largest = max((offer.get(MEMORY, 0) for offer in self._nodes.offers), default=0)
        if submission.declared_memory > largest or not largest:
            return largest if submission.demand.memory else None
        memory = min(submission.demand.memory, int(largest))
        submission.demand = replace(submission.demand, memory=memory)
        return None

    def _take_rows(self) -> None:
        started, by_number = time.monotonic(), {id(each): each for each in self._submitted.values()}
        for number, rows in map(pickle.loads, ray_internals.take_posts(self._rows_prefix)):
            if number in by_number:
                by_number[number].rows.extend(rows)
        self._next_rows = time.monotonic() + max(0.5, 10 * (time.monotonic() - started))

    def _reference(self, block: SharedBlock) -> Any:
        if block not in self._references:  # as an array, a worker reads it with no copy
            self._references[block] = self._ray.put(np.frombuffer(block.data, np.uint8))
        return self._references[block]

    def _ready(self, seconds: float) -> list[Any]:
        waiting = list(self._submitted)
        if not waiting:
            time.sleep(min(seconds, 0.05))  # only a node's check is awaited
            return []
        ready, _ = self._ray.wait(waiting, timeout=seconds)
        if ready and len(waiting) > 8:  # one call can bring many when a cluster is large
            ready, _ = self._ray.wait(waiting, num_returns=len(waiting), timeout=0)
        return list(ready)

    def _follow_nodes(self) -> None:
        """Recount the workers from the nodes, with room for a second bundle to wait at each."""
        offers, self._has_room = self._nodes.offers, {}
        self.workers = max(1, *(sum(map(each.times_in, offers)) for each in self._demands))
        self.cores_of_a_node = int(max((offer[CPU] for offer in offers), default=1))
        self.capacity = 2 * self.workers

    def _stop_abandoned(self) -> None:
        for reference, submission in self._submitted.items() if self._abandoned else ():
            if time.monotonic() > self._abandoned.get(submission, float("inf")):
                del self._abandoned[submission]
                self._ray.cancel(reference, force=True)

    def _loss(self, error: Exception) -> WorkerFailure:
        if isinstance(error, self._ray.exceptions.OutOfMemoryError):
            used = re.findall(r"memory used[=:] ?([0-9.]+) ?G", str(error), re.I)
            return WorkerFailure(Cause.MEMORY, memory=int(max(map(float, used), default=0) * 2**30))
        return WorkerFailure(
            Cause.KILLED, detail=" ".join(f"{type(error).__name__}: {error}".split())[:400]
        )


class PrivateRayExecutor(RayExecutor):
    """An executor that starts a Ray of its own on this machine, for `executor=ray`."""

    def __init__(
        self, machine: Machine, demands: list[Resources], say: Callable[[str], None]
    ) -> None:
        super().__init__(demands, say)
        self._machine = machine
        self.workers = max(demand.times_in(machine.offer) for demand in demands)
        self.capacity = 2 * self.workers

    def _open(self) -> None:
        self._say(f"Starting Ray with {self.workers} worker{'s' if self.workers > 1 else ''}.")
        self._session.enter_context(private_ray(self._machine.offer))

    def _lacks_room(self, submission: Submission) -> None:
        if (largest := self._shrink_to_a_node(submission)) is not None:
            raise too_large(submission, largest)


def whole_run(error: TriptychError) -> RunError:
    """Return an error as a RunError with the same exit status, so that it stops the whole run.

    Without a cluster no point can run, so the error must not fail just one of them.
    """
    stop = RunError(str(error))
    stop.exit_status = error.exit_status
    return stop
