"""Narrows a sweep to the point that is to be debugged."""

from dataclasses import replace
from typing import Any

from .settings import ADAPTIVE
from .sweep import Sweep
from .validation import validate


def alone(sweep: Sweep, index: int, parameters: dict[str, Any]) -> Sweep:
    """Return a sweep of just the point `index`, marked to be debugged.

    `parameters` are the point's, from the manifest of the run that this sweep made.
    """
    kept = {k: v for k, v in sweep.request.settings.items() if not k.startswith(ADAPTIVE)}
    request = replace(
        sweep.request,
        points=[sweep.asked_for(index, parameters)],
        space={},
        settings=kept,
        is_debugged=True,
    )
    return validate(request)
