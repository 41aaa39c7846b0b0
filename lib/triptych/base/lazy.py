"""Names that are imported on first use."""

import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_names(package: str, **homes: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which takes each name from its home, like `JOB=".job"`."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name], package), name)

    return find


class PandasHider:
    is_passive = True

    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def hide_pandas() -> None:
    """Arrow imports pandas at its first conversion, only to recognise its objects. That takes
    longer than a small sweep. This is for a process that is about to end, and runs no plan."""
    if "pandas" not in sys.modules:
        sys.meta_path.insert(0, PandasHider())


def show_pandas() -> None:
    """Arrow needs it after all, for times in nanoseconds."""
    if hidden := [finder for finder in sys.meta_path if isinstance(finder, PandasHider)]:
        sys.meta_path.remove(hidden[0])
        import_module("pyarrow").table({}).to_pandas()


def import_quietly(name: str) -> Any:
    """In a notebook, Ray and Optuna each ask for widgets that nothing here uses."""
    import logging

    before = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return import_module(name)
    finally:
        logging.disable(before)
