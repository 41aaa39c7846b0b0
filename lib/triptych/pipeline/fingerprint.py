"""A canonical hash of plain values. Equal values give equal hashes, which pickles do not."""

import dataclasses
import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .inputs import InputFile
from .task import Shared


def fingerprint(value: Any) -> str:
    digest = hashlib.sha256()
    _feed(value, digest.update)
    return digest.hexdigest()[:40]


def _feed(value: Any, write: Callable[[Any], None]) -> None:
    if isinstance(value, np.generic):
        _feed(np.asarray(value), write)
    elif value is None or isinstance(value, bool | int | float | complex | str | range):
        write(f"{type(value).__name__}:{value!r};".encode())
    elif isinstance(value, bytes):
        write(b"bytes%d:" % len(value) + value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        write(f"array{value.dtype.descr}{value.shape}:".encode())
        write(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif isinstance(value, InputFile):
        write(f"file:{value.sha256};".encode())
    elif isinstance(value, Shared):
        write(f"shared:{value.key};".encode())
    elif isinstance(value, list | tuple):
        write(f"{type(value).__name__}{len(value)}:".encode())
        for item in value:
            _feed(item, write)
    elif isinstance(value, dict):
        write(b"dict")
        _feed(list(value.items()), write)
    elif isinstance(value, set | frozenset):
        write(b"set")
        _feed(sorted(map(fingerprint, value)), write)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        write(type(value).__name__.encode())
        _feed(
            {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, write
        )
    else:
        raise TypeError(
            f"a task cannot take a {type(value).__name__}. Pass numbers, text, bytes, NumPy "
            "arrays and input files, or tuples, lists, dicts, sets and dataclasses of them"
        )
