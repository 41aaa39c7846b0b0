"""Finds a result's mean over seeds for each setting, and which setting is best."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ..base.text import as_text
from .curves import End

Setting = tuple[Any, ...]


@dataclass
class Repeats:
    """One setting's values of one result, under one choice of labels."""

    setting: Setting
    labels: tuple[Any, ...]
    points: list[int]
    """All of the setting's points, one for each seed."""
    values: dict[int, float] = field(default_factory=dict)
    """The value of each point. One that failed, or gave NaN or infinity, has none."""
    last_steps: set[Any] = field(default_factory=set)

    @property
    def mean(self) -> float:
        """Return the mean of the values, or NaN if there are none."""
        return fmean(self.values.values()) if self.values else math.nan

    @property
    def is_whole(self) -> bool:
        """Return whether every point of the setting gave a finite value."""
        return len(self.values) == len(self.points)


def swept_keys(parameters: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the job's and the Python's keys whose values differ between points.

    They leave out the seed, which only repeats, and labels, which only describe.
    """
    names = dict.fromkeys(
        name for own in parameters for name in own if name.partition(".")[0] in ("job", "python")
    )
    names.pop("job.seed", None)  # a Hydra app's
    return [
        name for name in names if any(p.get(name) != parameters[0].get(name) for p in parameters)
    ]


def settings_of(
    parameters: Sequence[Mapping[str, Any]], points: Iterable[int], keys: list[str]
) -> dict[Setting, list[int]]:
    """Group points by their setting, which is their values of `keys`."""
    found: dict[Setting, list[int]] = {}
    for point in points:
        found.setdefault(tuple(hashable(parameters[point].get(k)) for k in keys), []).append(point)
    return found


def by_setting(
    ends: Mapping[tuple[int, tuple[Any, ...]], End], settings: Mapping[Setting, list[int]]
) -> list[Repeats]:
    """Group points' ends by setting and labels. A setting with none gets an empty group."""
    setting_of = {point: setting for setting, points in settings.items() for point in points}
    found: dict[Setting, dict[tuple[Any, ...], Repeats]] = {setting: {} for setting in settings}
    for (point, labels), end in ends.items():
        if (setting := setting_of.get(point)) is not None:
            own = found[setting].setdefault(labels, Repeats(setting, labels, settings[setting]))
            own.last_steps.add(end.step)
            if not math.isnan(end.value):
                own.values[point] = end.value
    return [
        repeats
        for setting, own in found.items()
        for repeats in own.values() or [Repeats(setting, (), settings[setting])]
    ]


def ranked(candidates: Iterable[Repeats], is_lowest_best: bool) -> list[Repeats]:
    """Return the settings that have values, best first.

    A setting that lost seeds has a mean of its lucky ones alone, so it comes after every setting
    that lost a smaller share.
    """
    sign = 1 if is_lowest_best else -1
    known = (each for each in candidates if each.values)
    return sorted(known, key=lambda each: (-len(each.values) / len(each.points), sign * each.mean))


def hashable(value: Any) -> Any:
    """Return a list or a dict as text, so that it can be a key, and any other value as it is."""
    return as_text(value) if isinstance(value, list | dict) else value
