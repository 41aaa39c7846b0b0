"""Gets a task's large results and files into the store, a piece at a time.

A process that can reach `out` writes there itself. Any other hands the pieces to the driver.
"""

import contextlib
import json
import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..runs.file_names import RUNNING, STORE
from ..runtime.facts.unwatched import unwatched
from ..runtime.folders import write_whole
from ..runtime.messages import RunContext
from ..store import files
from ..store.packing import PART_BYTES, PARTS, name_of, pack


class StoreWriter:
    """One template's way into the store."""

    def __init__(self, context: RunContext, ask_driver: Callable[..., Any]) -> None:
        self._context, self._ask_driver = context, ask_driver

    def pack(self, value: Any, is_kept: bool) -> Any:
        """Return a task's value as it travels. A large one that is kept goes ahead in parts."""
        return pack(value, self.save_part if is_kept else None)

    def live_tokens(self) -> set[str]:
        """Return the tokens of the runs that are going on in the same `out`."""
        from ..runs.heartbeats import live_tokens

        return live_tokens(self._context.out)

    @cached_property
    def store_folder(self) -> str | None:
        """Return the store's path if it is on a disk shared with the driver, or else None."""
        context = self._context
        with contextlib.suppress(OSError, ValueError, KeyError):
            with open(f"{context.out}/{RUNNING}/{context.name}") as status:
                is_this_run = json.load(status)["token"] == context.token
            return os.path.realpath(f"{context.out}/{STORE}") if is_this_run else None
        return None

    @cached_property
    def remote_store(self) -> Any:
        """Return the store's `Location` if it is at a URL that this process can read, or None."""
        context = self._context
        with contextlib.suppress(Exception):
            if "://" in context.out:
                from ..base.location import Location
                from ..runs.status import holds_token

                if holds_token(out := Location.parse(context.out), context.name, context.token):
                    return out / STORE
        return None

    def save_part(self, part: bytes) -> str:
        """Store a part of a large result, through the driver if need be, and return its name."""
        name = name_of(part)
        with unwatched:
            with contextlib.suppress(OSError):
                if self.store_folder:
                    write_whole(f"{self.store_folder}/{PARTS}/{name}", part)
                    return name
                if self.remote_store:
                    (self.remote_store / PARTS / name).write(part)
                    return name
            self._ask_driver("deliver", f"{PARTS}/{name}", 0, part, True)
        return name

    def save_file(self, path: str, size: int, sha256: str, may_move: bool) -> None:
        """Store a file that a task left, under its SHA-256, through the driver if need be.

        With `may_move`, a store on this disk takes the file itself and not a copy.
        """
        place = f"{files.FILES}/{sha256}"
        with contextlib.suppress(OSError):
            if self.store_folder and files.is_intact(f"{self.store_folder}/{place}", size):
                return
            if self.store_folder and may_move:
                return files.move_in(path, f"{self.store_folder}/{place}")
            if self.remote_store:
                from ..base.location import Location

                return Location.parse(path).copy_to(self.remote_store / place)
        with open(path, "rb") as file:
            for start in range(0, size or 1, PART_BYTES):
                piece = file.read(PART_BYTES)
                self._ask_driver("deliver", place, start, piece, start + PART_BYTES >= size)
