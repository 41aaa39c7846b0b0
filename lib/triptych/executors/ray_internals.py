"""Holds every use of Ray's private parts, which are why its version is bounded."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from ..base.lazy import import_quietly
from ..base.resources import Amounts

_ASK_THE_HEAD = """
import os, sys
os.environ.update(RAY_py_gcs_connect_timeout_s="5", RAY_gcs_rpc_server_reconnect_timeout_s="5")
import ray
try:
    ray._raylet.GcsClient(address=sys.argv[1]).check_alive([], timeout=5)
    print("alive", flush=True)
except Exception as error:
    print(type(error).__name__, flush=True)
"""
_ANSWER_SECONDS = 30


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Hold Ray to the guard even if it was imported earlier, and has read its settings."""
    constants = import_quietly("ray._private.ray_constants")
    with _replaced(constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False):
        yield


@contextlib.contextmanager
def own_signals() -> Iterator[None]:
    """Keep Ray from putting in its two SIGTERM handlers.

    One exits with nothing tidied. The other prints a stack, and aborts three seconds later.
    """
    from ray._private import ray_constants, utils

    with (
        _replaced(utils, set_sigterm_handler=lambda sigterm_handler: None),
        _replaced(ray_constants, RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True),
    ):
        yield


def without_notices() -> contextlib.AbstractContextManager[None]:
    """Keep Ray from printing each lost worker on stdout, which is for results."""
    from ray._private import worker

    return _replaced(worker, print_to_stdstream=lambda *_, **__: None)


def forget_token() -> None:
    """Have Ray read its token, and whether to use one, again. It would keep the first for good."""
    core = import_quietly("ray._raylet")
    core.Config.initialize("")
    core.AuthenticationTokenLoader.instance().reset_cache()


def token_headers() -> dict[str, str]:
    """Return the headers with which Ray's own client would call a dashboard."""
    from ray._private.authentication import http_token_authentication

    return dict(http_token_authentication.get_auth_headers_if_auth_enabled({}))


def ask_the_head(address: str) -> str:
    """Return `alive` if a cluster's head answers at an address, or else the name of the error.

    A process of its own asks: if something else answers, Ray's client ends the one that it is in.
    """
    words = [sys.executable, "-c", _ASK_THE_HEAD, address]
    try:
        return subprocess.run(words, capture_output=True, text=True, timeout=_ANSWER_SECONDS).stdout
    except subprocess.TimeoutExpired:
        return ""


def start_node(head: str, address: str, labels: dict[str, str], sizes: dict[str, Any]) -> Any:
    """Join a cluster as a node. `ray start` would look its address up through an outside one."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    ports = "node_manager_port", "min_worker_port", "max_worker_port", "dashboard_agent_listen_port"
    about: dict[str, Any] = dict.fromkeys(ports, 0) | sizes | {"labels": labels}
    about |= {"gcs_address": head, "node_ip_address": address, "include_log_monitor": False}
    parameters = RayParams(temp_dir=f"{os.environ['RAY_TMPDIR']}/ray", **about)
    return Node(parameters, head=False, shutdown_at_exit=False, spawn_reaper=False)


def free_resources() -> dict[str, Amounts]:
    """Return what each node is not using, by its id."""
    return dict(import_quietly("ray._private.state").available_resources_per_node())


def planned_nodes() -> list[Amounts]:
    """Return what each kind of node offers that the cluster's autoscaler may add."""
    planned = import_quietly("ray._private.state").state.get_cluster_config()
    return [dict(group.resources) for group in planned.node_group_configs] if planned else []


def gpus_of_this_node() -> list[str] | None:
    """Return the GPUs that this worker's node was started with, if they were named."""
    worker = import_quietly("ray._private.worker").global_worker
    named: list[str] | None = worker.original_visible_accelerator_ids.get("GPU")
    return named


def post(name: str, message: bytes) -> None:
    """Leave a message in the cluster's key-value store."""
    from ray.experimental import internal_kv

    internal_kv._internal_kv_put(name.encode(), message)


def take_posts(prefix: str) -> Iterator[bytes]:
    """Yield and delete the messages whose names begin so, in the order of their names."""
    from ray.experimental import internal_kv

    for name in sorted(internal_kv._internal_kv_list(prefix)):
        message = internal_kv._internal_kv_get(name)
        internal_kv._internal_kv_del(name)
        yield message


@contextlib.contextmanager
def _replaced(module: Any, **members: Any) -> Iterator[None]:
    usual = {name: getattr(module, name) for name in members}
    vars(module).update(members)
    try:
        yield
    finally:
        vars(module).update(usual)
