"""Defines the markers that stand for secrets in a run folder, and puts the secrets back."""

import re
from collections.abc import Callable, Mapping
from typing import Any

MARKER = re.compile(r"<withheld ([^<>]+)>")


def with_secrets(value: Any, secrets: Mapping[str, str]) -> Any:
    """Return plain data with the real value in place of each marker whose name is in `secrets`."""
    return mapped(value, lambda text: MARKER.sub(lambda m: secrets.get(m[1], m[0]), text))


def mapped(value: Any, change: Callable[[str], str]) -> Any:
    """Return plain data with `change` applied to every text and bytes in it, but for dict keys."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, bytes):
        return change(value.decode("latin-1")).encode("latin-1", "replace")
    if isinstance(value, list | tuple):
        return type(value)(mapped(item, change) for item in value)
    return {k: mapped(v, change) for k, v in value.items()} if isinstance(value, dict) else value
