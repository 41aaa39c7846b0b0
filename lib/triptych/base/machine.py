"""What this machine, and this process's share of it, can hold."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

import psutil

from .errors import InputError, amount_of_memory

SYSTEM_ROOT = Path("/")
runs_elsewhere = ContextVar("runs_elsewhere", default=False)
"""Set while the config of a run that is bound for a cluster is checked."""


def total_memory() -> int:
    """Return the bytes of memory, within the limits of any container and any Slurm job."""
    limits = [psutil.virtual_memory().total, *_slurm_memory()]
    for folder in _control_groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            limits += _numbers(folder / name)
    return min(limits)


def usable_cores() -> int:
    """Return how many cores this process may use, within the container's limit if there is one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for folder in _control_groups("cpu"):
        share = _numbers(folder / "cpu.max") or [
            *_numbers(folder / "cpu.cfs_quota_us"),
            *_numbers(folder / "cpu.cfs_period_us"),
        ]
        if len(share) == 2 and min(share) > 0:
            limits.append(max(1, share[0] // share[1]))
    return min(limits)


def has_a_gpu() -> bool:
    """Return whether a program started from here would find a GPU."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible.strip() not in ("", "-1", "NoDevFiles")
    return any(Path("/dev", name).exists() for name in ("nvidiactl", "kfd", "dxg"))


def require_memory(needed: int, what: str) -> None:
    """Refuse a config that this machine cannot hold, unless it is bound for a cluster."""
    if not runs_elsewhere.get() and needed > (memory := total_memory()):
        raise InputError(
            f"{what} needs about {amount_of_memory(needed)}, and this machine has "
            f"{amount_of_memory(memory)}. Choose a smaller size."
        )


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's cgroup and those above it, in v2 and v1.

    Each of them can set a limit.
    """
    lines = ["0::/"]
    with contextlib.suppress(OSError):
        lines += (SYSTEM_ROOT / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):
            mount = SYSTEM_ROOT / "sys/fs/cgroup" / (controllers and controller)
            own = Path(group.lstrip("/"))
            yield from (mount / folder for folder in (own, *own.parents))


def _slurm_memory() -> list[int]:
    node, each, cores = (
        int(text) if (text := os.getenv(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    # A cluster that does not manage memory says that each node has 1 MB.
    return [megabytes << 20] if (megabytes := node or each * cores) > 1 else []


def _numbers(file: Path) -> list[int]:
    try:
        return [int(word) for word in file.read_text().split()]
    except (OSError, ValueError):
        return []
