"""Where Triptych's own files are."""

import os
from importlib.util import find_spec


def folder_of(part: str) -> str:
    """`conf` or `jobs`, which an editable install leaves outside the package's folder."""
    spec = find_spec(f"triptych.{part}")
    assert spec and spec.origin
    return os.path.dirname(spec.origin)
