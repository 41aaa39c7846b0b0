"""Joining a Ray cluster that is already running, and checking its nodes before work starts."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..base.away import ON_A_CLUSTER
from ..base.errors import InputError
from ..base.lazy import import_quietly
from .interface import Shipment
from .private_ray import QUIET, environment, own_signals

SUBMITTED = "TRIPTYCH_SUBMITTED"
"""Set for a driver that `submit` started: Ray has shipped the code already."""
TOKEN_ADVICE = "Put its token in RAY_AUTH_TOKEN, or set RAY_AUTH_MODE=disabled if it uses none"
SEND_EVERY_FILE = {
    "RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "1",
    "RAY_OVERRIDE_RUNTIME_ENV_DEFAULT_EXCLUDES": "",
}
"""Ray's packager would obey a .gitignore inside a declared folder, and drop one called venv."""
_CONNECT_SECONDS = 5
_ASK = """
import os, sys
os.environ.update(RAY_py_gcs_connect_timeout_s="5", RAY_gcs_rpc_server_reconnect_timeout_s="5")
import ray
try:
    ray._raylet.GcsClient(address=sys.argv[1]).check_alive([], timeout=5)
    print("alive", flush=True)
except Exception as error:
    print(type(error).__name__, flush=True)
"""


@contextlib.contextmanager
def attached_ray(address: str, shipment: Shipment) -> Iterator[None]:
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
    """Ray itself keeps trying for minutes."""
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
    """In a process of its own: if something else answers, Ray's client ends the one it is in."""
    words = [sys.executable, "-c", _ASK, address]
    try:
        answer = subprocess.run(
            words, capture_output=True, text=True, timeout=6 * _CONNECT_SECONDS
        ).stdout
    except subprocess.TimeoutExpired:
        answer = ""
    if "AuthenticationError" in answer:
        raise InputError(wrong_token(f"executor.address={address}"))
    if "alive" not in answer:
        raise InputError(
            f"something answers at executor.address={address}, but it is not a Ray cluster's head. "
            "Give its host:port, often 6379. For a dashboard, use `triptych submit --address URL`."
        )


def wrong_token(place: str) -> str:
    return f"the cluster at {place} and this shell disagree on the token. {TOKEN_ADVICE}."
