"""A private Ray that stays on 127.0.0.1 and asks the outside world nothing.

Left alone, Ray listens on every interface, finds its address through an outside one and queries
cloud metadata services, even with usage statistics off. These settings rest on Ray's source, which
is why its version is bounded. Every Ray that Triptych or its tests start is under this guard.
"""

import contextlib
import logging
import os
import secrets
import shutil
import site
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import psutil

from ..base.machine import total_memory
from ..base.resources import CPU, GPU, MEMORY, Amounts
from ..worker.client import ONE_THREAD
from .ray_internals import forget_token, loopback_only, own_signals

_SMALLEST_STORE = 80 << 20
QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}
INIT_ARGUMENTS: dict[str, Any] = {
    "address": "local",  # never join a stray cluster
    "num_gpus": 0,  # no accelerator probes
    "resources": {"TPU": 0},
    "include_dashboard": False,
    "dashboard_host": "127.0.0.1",
}


def guard_environment(home: Path) -> dict[str, str]:
    """Return the environment of Ray's processes, and prepare a private folder as their home."""
    # Ray asks the metadata services where it runs unless it finds this file in its home.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # `pip --user` installs are found through HOME
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # means "loopback only" on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_GRAFANA_HOST": "DISABLED",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_TMPDIR": str(home),
    }


@contextlib.contextmanager
def guarded() -> Iterator[Path]:
    """Apply the guard for the block, and end whatever Ray processes the block leaves."""
    # Socket paths are short, so a long TMPDIR will not do.
    short = next(p for p in (os.getenv("RAY_TMPDIR"), tempfile.gettempdir(), "/tmp") if _fits(p))
    home = Path(tempfile.mkdtemp(prefix="ray", dir=short))
    try:
        with environment(guard_environment(home)), loopback_only():
            yield home
    finally:
        _end_processes_of(home)
        shutil.rmtree(home, ignore_errors=True)


@contextlib.contextmanager
def private_ray(offer: Amounts, token: str = "", host: str | None = None) -> Iterator[None]:
    """Run a Ray head of our own, with the resources in `offer`, until the block ends.

    With a `host`, it listens there for the nodes that know the `token`, and else on 127.0.0.1.
    """
    user_home = str(Path.home())
    with guarded(), authenticated(token or secrets.token_hex(32)), own_signals():
        import ray

        arguments = INIT_ARGUMENTS | QUIET | node_arguments(offer)
        arguments["_memory"] = arguments.pop("memory")
        arguments |= {"_node_ip_address": host} if host else {}
        try:
            ray.init(**arguments)
            with environment({"HOME": user_home}):
                yield
        finally:
            ray.shutdown()


@contextlib.contextmanager
def authenticated(token: str) -> Iterator[None]:
    """Have Ray's processes use this token for the block, and libraries use one thread."""
    try:
        with environment({**ONE_THREAD, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}):
            forget_token()
            yield
    finally:
        forget_token()


def node_arguments(offer: Amounts) -> dict[str, Any]:
    """Return the arguments that give a Ray node the resources in `offer`.

    Every size is given, since Ray would take its own from the memory that happens to be free.
    """
    named = {name: amount for name, amount in offer.items() if name not in (CPU, GPU, MEMORY)}
    return {
        "num_cpus": int(offer.get(CPU, 0)),
        "num_gpus": int(offer.get(GPU, 0)),
        "memory": int(offer.get(MEMORY, _SMALLEST_STORE)),
        "resources": INIT_ARGUMENTS["resources"] | named,
        "object_store_memory": store_bytes(total_memory(), psutil.virtual_memory().available),
    }


def store_bytes(total: int, available: int) -> int:
    """Return the size for Ray's object store, given the total and available bytes of memory.

    Ray refuses over 2 GiB on macOS. What does not fit goes to disk.
    """
    return max(_SMALLEST_STORE, min(total // 4, available // 3, 2 * 2**30))


@contextlib.contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set some environment variables for the block, and put back their old values afterwards."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _fits(folder: str | None) -> bool:
    return folder is not None and len(folder) < 24 and os.access(folder, os.W_OK)


def _end_processes_of(home: Path) -> None:
    """Kill this Ray's stragglers, known by the session folder that only they were given."""
    ours = [
        process
        for process in psutil.process_iter(["cmdline"])
        if any(f"{home}/ray/" in word for word in process.info["cmdline"] or ())
        and _home_of(process) == str(home)
    ]
    for process in ours:
        with contextlib.suppress(psutil.Error):
            for member in (*process.children(recursive=True), process):
                member.kill()
    psutil.wait_procs(ours, timeout=0.5)


def _home_of(process: psutil.Process) -> str | None:
    try:
        return process.environ().get("HOME")
    except psutil.Error:
        return None
