"""Joins a Ray cluster that is already running, and checks its nodes before work starts."""

import contextlib
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.lazy import import_quietly
from ..base.machine import usable_cores
from ..base.resources import MEMORY, Resources
from ..runtime.tracebacks import ON_A_CLUSTER
from .config import ExecutorConfig
from .interface import Shipment, Submission, too_large
from .on_ray import RayExecutor, whole_run
from .private_ray import QUIET, environment
from .ray_internals import ask_the_head, own_signals, planned_nodes

SUBMITTED = "TRIPTYCH_SUBMITTED"
"""Set for a driver that `submit` started: Ray has shipped the code already."""
TOKEN_ADVICE = "Put its token in RAY_AUTH_TOKEN, or set RAY_AUTH_MODE=disabled if it uses none"
SEND_EVERY_FILE = {
    "RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "1",
    "RAY_OVERRIDE_RUNTIME_ENV_DEFAULT_EXCLUDES": "",
}
"""Ray's packager would obey a .gitignore inside a declared folder, and drop one called venv."""
_CONNECT_SECONDS = 5
_DEMAND_SECONDS, _MOST_DEMAND = 1, 10_000


class AttachedRayExecutor(RayExecutor):
    """An executor that ships the code to the Ray cluster at `executor.address`, and runs there."""

    can_grow = True

    def __init__(
        self,
        config: ExecutorConfig,
        demands: list[Resources],
        say: Callable[[str], None],
        shipment: Callable[[], Shipment],
    ) -> None:
        super().__init__(demands, say)
        self._config, self._make_shipment = config, shipment
        self._asked: dict[Resources, int] = {}
        self._next_asking = 0.0
        self.workers = self.capacity = config.workers or usable_cores()

    def start(self) -> None:
        """Join the cluster on the first call, and refuse a demand that no node could meet."""
        if not self._ray:
            super().start()
            self._refuse_what_no_node_can_meet()

    def show_demand(self, bundles: Mapping[Resources, int]) -> None:
        """Ask the autoscaler for room for these bundles, if the counts have changed and it is due.

        Only two bundles a core are ever pending, which no autoscaler would grow for.
        """
        most = self._config.workers or _MOST_DEMAND
        asked = {demand: min(count, most) for demand, count in bundles.items()}
        has_leapt = sum(asked.values()) > 2 * sum(self._asked.values())
        is_due = has_leapt or time.monotonic() > self._next_asking
        if self._ray and asked != self._asked and is_due:
            self._next_asking = time.monotonic() + _DEMAND_SECONDS
            self._ask_the_autoscaler(asked)

    def close(self) -> None:
        """Withdraw the request to the autoscaler, clear the posted rows, and leave the cluster."""
        if self._ray:
            with contextlib.suppress(Exception):  # the cluster may be gone
                if self._asked:
                    self._ask_the_autoscaler({})
                self._take_rows()
        super().close()

    def _open(self) -> None:
        self._shipment, address = self._make_shipment(), str(self._config.address)
        self._say(f"Joining the Ray cluster at {address}.")
        self._session.enter_context(_attached_ray(address, self._shipment))

    def _follow_nodes(self) -> None:
        super()._follow_nodes()
        if not self._nodes.offers:
            self._say("No node has a CPU for tasks. Waiting for one to join.")
        if cores := self._config.workers:
            most = max(int(cores / (demand.cpus or 1)) for demand in self._demands)
            self.workers = self.capacity = max(1, most)

    def _lacks_room(self, submission: Submission) -> None:
        if (largest := self._shrink_to_a_node(submission)) is not None:
            self._say(str(too_large(submission, largest, "It waits until a larger node joins")))

    def _refuse_what_no_node_can_meet(self) -> None:
        """Raise RunError if one of the run's demands fits no node.

        Nodes that an autoscaler may add count too. Their memory is often not stated.
        """
        offers = self._nodes.offers + [{MEMORY: float("inf"), **each} for each in planned_nodes()]
        for demand in self._demands:
            if offers and not any(map(demand.times_in, offers)):
                fix = "Ask for less, or add such a node"
                raise whole_run(demand.refusal(offers, "the cluster's largest node", fix))

    def _ask_the_autoscaler(self, asked: dict[Resources, int]) -> None:
        from ray.autoscaler.sdk import request_resources

        self._asked = asked
        request_resources(bundles=[dict(d.amounts) for d, n in asked.items() for _ in range(n)])


@contextlib.contextmanager
def _attached_ray(address: str, shipment: Shipment) -> Iterator[None]:
    if address != "auto":
        advice = "Give the head's host:port, or leave the key out to run on this machine"
        check_reachable(address, f"executor.address={address}. {advice}")
    with (
        tempfile.TemporaryDirectory() as folder,
        environment({"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", **SEND_EVERY_FILE}),
    ):
        ray, shipped = import_quietly("ray"), None
        if SUBMITTED not in os.environ:
            shipped = shipment.stage(Path(folder)) | {"env_vars": {ON_A_CLUSTER: "1"}}
        try:
            with own_signals():
                _connect(ray, address, shipped)
            yield
        finally:
            # Ray deletes a submitted run's code when its driver leaves, so it stays to the end.
            if SUBMITTED not in os.environ:
                ray.shutdown()


def check_reachable(address: str, place_and_advice: str) -> None:
    """Raise InputError if nothing accepts a connection at `host:port` within a few seconds.

    Ray itself would keep trying for minutes.
    """
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, ValueError, OverflowError):
        raise InputError(f"no Ray cluster answers at {place_and_advice}.") from None


def _connect(ray: Any, address: str, shipped: dict[str, Any] | None) -> None:
    place = f"executor.address={address}"
    try:
        if address != "auto":
            _check_it_is_ray(address)
        ray.init(address=address, runtime_env=shipped, **QUIET)
    except InputError:
        raise
    except ray.exceptions.AuthenticationError:
        raise InputError(wrong_token(place)) from None
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        if "mismatch" in cause.lower():
            raise InputError(f"{place}: {cause} Install the cluster's versions here.") from None
        raise InputError(
            f"cannot join the cluster at {place}: {cause} "
            "Run this on one of its nodes, or use `triptych submit`."
        ) from None


def _check_it_is_ray(address: str) -> None:
    answer = ask_the_head(address)
    if "AuthenticationError" in answer:
        raise InputError(wrong_token(f"executor.address={address}"))
    if "alive" not in answer:
        raise InputError(
            f"something answers at executor.address={address}, but it is not a Ray cluster's head. "
            "Give its host:port, often 6379. For a dashboard, use `triptych submit --address URL`."
        )


def wrong_token(place: str) -> str:
    """Return the message for a cluster that has rejected this shell's token."""
    return f"the cluster at {place} and this shell disagree on the token. {TOKEN_ADVICE}."
