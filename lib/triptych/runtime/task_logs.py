"""Finds the files in which the running task has logged metrics."""

import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

LOG_NAME = re.compile(r"\.tfevents\.[^/]*$|/metrics\.csv$")


class Log(NamedTuple):
    """A file of metrics."""

    path: str
    is_from_an_earlier_try: bool
    """Whether it came with the task's checkpoint."""


finder: Callable[[], list[str]] = list
"""Returns the paths of the running task's logs, oldest first. The task's observer sets it."""
inherited: frozenset[str] = frozenset()
"""The real paths of the files in the running task's checkpoint."""


def paths() -> list[Log]:
    """Return the running task's logs, oldest first."""
    return [Log(path, path in inherited) for path in finder()]


def logs_among(written: Iterable[str], folders: Iterable[str]) -> list[str]:
    """Return the real paths of the logs among some files, and in some folders, oldest first."""
    walked = (each for folder in folders for each in os.walk(folder))
    inside = (f"{inner}/{name}" for inner, _, names in walked for name in names)
    found = {os.path.realpath(path) for path in (*written, *inside) if LOG_NAME.search(path)}
    return sorted(filter(_is_a_log, found), key=lambda path: (os.stat(path).st_mtime_ns, path))


def _is_a_log(path: str) -> bool:
    """Return whether a file exists and, if it is a metrics.csv, lies where Lightning puts one."""
    folder = os.path.dirname(path)
    is_lightnings = os.path.exists(f"{folder}/hparams.yaml") or re.search(r"/version_\w+$", folder)
    return os.path.isfile(path) and bool(is_lightnings or not path.endswith(".csv"))
