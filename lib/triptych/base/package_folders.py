"""Where Triptych's own files are."""

import os
from importlib.util import find_spec


def folder_of(part: str) -> str:
    """Return the folder of `conf` or `jobs`.

    An editable install leaves them outside the package's folder.
    """
    spec = find_spec(f"triptych.{part}")
    assert spec and spec.origin
    return os.path.dirname(spec.origin)
