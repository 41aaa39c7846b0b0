"""Narrows a sweep to the point that is to be debugged."""

from dataclasses import replace
from typing import Any

from ..definitions.kinds import plain
from .points import dotted
from .settings import ADAPTIVE
from .sweep import Sweep, validate


def alone(sweep: Sweep, index: int, parameters: dict[str, Any]) -> Sweep:
    """`parameters` are the point's, from the manifest of the run that this sweep made."""
    seed = {"seed": parameters["seed"]}
    if sweep.request.space:
        asked = sweep.request.points[0] | seed
        for name, dimension in sweep.request.space.items():
            shown = {k: v for k, v in parameters.items() if f"{k}.".startswith(f"{name}.")}
            alike = (v for v in dimension.choices or () if dotted(name, plain(v)) == shown)
            asked[name] = next(alike, parameters.get(name))
    else:  # a later point is an earlier one with a further seed
        alike = (p for p in sweep.points if p.parameters | seed == parameters)
        asked = (sweep.points[index] if index < len(sweep.points) else next(alike)).asked | seed
    kept = {k: v for k, v in sweep.request.settings.items() if not k.startswith(ADAPTIVE)}
    request = replace(sweep.request, points=[asked], space={}, settings=kept, is_debugged=True)
    return validate(request)
