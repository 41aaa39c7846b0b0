"""Compares a run's settings, and tells real differences from the noise of its repeats."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from triptych.sdk.views import View, estimate

Name = TypeVar("Name")
Repeats = Sequence[float | None]


def is_below(one: Repeats, other: Repeats) -> bool:
    """Return whether `one` is lower than `other` beyond the 95% interval of the difference.

    Settings meet the same luck in the same repeat, so the differences are paired. One repeat has no
    interval, and shows nothing.
    """
    gap = estimate(
        b - a for a, b in zip(one, other, strict=False) if a is not None and b is not None
    )
    return gap.mean is not None and gap.margin is not None and gap.mean > gap.margin


def leaders(names: Iterable[Name], cost: Callable[[Name], Repeats]) -> list[Name]:
    """Return the name with the least mean cost, then those that cannot be told from it."""
    known = [name for name in names if estimate(cost(name)).mean is not None]
    known.sort(key=lambda name: estimate(cost(name)).mean or 0)
    return [name for name in known if not is_below(cost(known[0]), cost(name))]


def rivals(view: View, choices: Sequence[str]) -> dict[str, list[int]]:
    """Return the groups of points that differ only in the keys in `choices`.

    Each group is labelled with the values of the other keys, which tell it from the rest.
    """
    groups: dict[str, list[int]] = {}
    varying = [n for n in _varying(view, view.points) if n.removeprefix("job.") not in choices]
    for point in view.points:
        groups.setdefault(_spelt(view, point, varying, digits=15), []).append(point)
    return groups


def choices_of(
    view: View, points: Sequence[int], unused: Callable[[int], Iterable[str]]
) -> dict[int, str]:
    """Return a label for each point, made of the keys that tell it from the others.

    The keys that `unused` gives for a point are left out of its label.
    """
    varying = _varying(view, points)
    return {
        point: _spelt(view, point, [n for n in varying if n not in unused(point)]) or "the defaults"
        for point in points
    }


def _varying(view: View, points: Sequence[int]) -> list[str]:
    settings = [view.parameters(point) for point in points]
    names = dict.fromkeys(name for own in settings for name in own)
    return [
        name for name in names if any(own.get(name) != settings[0].get(name) for own in settings)
    ]


def _spelt(view: View, point: int, names: list[str], digits: int = 3) -> str:
    own = view.parameters(point)
    values = {
        n: f"{own[n]:.{digits}g}" if isinstance(own[n], float) else own[n]
        for n in names
        if own.get(n) is not None
    }
    return " ".join(f"{name.removeprefix('job.')}={value}" for name, value in values.items())
