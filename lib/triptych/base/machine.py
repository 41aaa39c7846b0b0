"""What this machine can hold."""

import os
from pathlib import Path

import psutil


def total_memory() -> int:
    """Bytes of memory, within the container's limit if there is one."""
    total = psutil.virtual_memory().total
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return total


def usable_cores() -> int:
    """Cores that this process may use, within the container's limit if there is one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return max(1, min(cores or 1, quota // period))
    except (OSError, ValueError):
        return cores or 1
