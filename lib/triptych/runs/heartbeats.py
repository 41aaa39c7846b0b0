"""Tells whether a run is alive by its status file alone, as any node that shares the disk can."""

import contextlib
import json
import time
from pathlib import Path
from typing import Any

from .file_names import RUNNING

_SILENT_SECONDS = 30


def is_beating(status: dict[str, Any]) -> bool:
    """Return whether a run has not ended, and wrote its status in the last 30 seconds."""
    return not status["has_ended"] and time.time() - status["at"] < _SILENT_SECONDS


def live_tokens(out: str) -> set[str]:
    """Return the tokens of the live runs in a local `out`.

    This reads no locks: on many cluster disks, another node's locks cannot be seen.
    """
    tokens = set()
    for file in Path(out, RUNNING).glob("[!.]*"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            if is_beating(status := json.loads(file.read_bytes())):
                tokens.add(status["token"])
    return tokens
