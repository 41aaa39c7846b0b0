"""Names that are imported on first use."""

import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_names(package: str, **homes: str) -> Callable[[str], Any]:
    """Return a module `__getattr__` that imports each name from its home, like `JOB=".job"`."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name], package), name)

    return find


def import_quietly(name: str) -> Any:
    """Import and return a module, with its warnings and its logs up to INFO silenced.

    In a notebook, Ray and Optuna each ask for widgets that nothing here uses.
    """
    import logging

    before = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return import_module(name)
    finally:
        logging.disable(before)
