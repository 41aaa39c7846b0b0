"""Says which of several runs is better, and by how much."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from statistics import fmean, variance
from typing import Any, NamedTuple

from ..base.text import as_text
from ..runs.database import Row
from ..runs.ranking import Setting, hashable
from ..views.blocks import Answer, Estimate, counted, told_apart
from ..views.statistics import estimate, student_975
from ..views.summaries import short
from ..views.view import View

Samples = dict[Setting, dict[int, Estimate]]
"""One figure of one run, by setting and seed."""
_MOST_VERDICTS = 6


class _Verdict(NamedTuple):
    leader: str
    text: str


class Rival(NamedTuple):
    """One run's view of a job, with each point's key results."""

    view: View
    results: dict[int, Row]


def verdicts(rivals: Mapping[str, Rival], keys: list[str]) -> Iterator[Answer]:
    """Yield, for each main figure, which run leads the next. `keys` tell settings apart."""
    view, _ = next(iter(rivals.values()))
    figures = dict.fromkeys(
        name for _, own in rivals.values() for row in own.values() for name in row
    )
    goals = {name: goal for name in figures if (goal := view.goal_of(name))}
    chosen = sorted(goals, key=lambda name: [*view.goals, name].index(name))
    if not chosen and type(view) is View:
        chosen = list(figures)[:1]
    is_a_search = any(each.view.run.manifest.get("search") for each in rivals.values())
    by = [
        key
        for key in keys
        if any(key in r.view.run.manifest.get("by", ()) for r in rivals.values())
    ]
    found: list[_Verdict] = []
    for figure in chosen:
        every = {name: _samples(rival, figure, keys) for name, rival in rivals.items()}
        heading = view.headings.get(figure, figure.removeprefix("results."))
        for problem, own in _by_problem(every, keys, by).items():
            if len(own) > 1:
                found += _verdict(heading + problem, goals.get(figure), own, is_a_search)
    if len(found) > _MOST_VERDICTS:
        leads = Counter(each.leader for each in found).most_common()
        counts = ", and ".join(f"{name} is ahead in {count:,}" for name, count in leads)
        yield Answer(f"Of {len(found):,} results that differ, {counts}. The first few follow.")
    yield from (Answer(each.text) for each in found[:_MOST_VERDICTS])


def _by_problem(
    every: dict[str, Samples], keys: list[str], by: list[str]
) -> dict[str, dict[str, Samples]]:
    """Split the runs' samples by the keys that pick the problem, each part under its words."""
    parts: dict[str, dict[str, Samples]] = {}
    for name, samples in every.items():
        for setting, seeds in samples.items():
            pairs = (f"{short(key)}={as_text(setting[keys.index(key)])}" for key in by)
            problem = f" for {' '.join(pairs)}" if by else ""
            parts.setdefault(problem, {}).setdefault(name, {})[setting] = seeds
    return parts


def _samples(rival: Rival, figure: str, keys: list[str]) -> Samples:
    found: Samples = {}
    for point, row in rival.results.items():
        value: Any = row.get(figure)
        value = value if isinstance(value, Estimate) else Estimate(value, None)
        is_known = isinstance(value.mean, int | float) and math.isfinite(value.mean)
        if is_known and point not in rival.view.run.set_aside:
            own = rival.view.parameters(point)
            found.setdefault(tuple(hashable(own.get(key)) for key in keys), {})[own["seed"]] = value
    return found


def _verdict(
    figure: str, goal: str | None, every: dict[str, Samples], is_a_search: bool
) -> Iterator[_Verdict]:
    sign = 1 if goal == "min" else -1
    shared = set.intersection(*map(set, every.values()))
    if shared and not is_a_search:
        scope = f", on average over {len(shared):,} shared settings" if len(shared) > 1 else ""
        chosen = {name: [own[s] for s in own if s in shared] for name, own in every.items()}
    elif goal:
        scope = ", each at its best setting"
        chosen = {
            name: [min(own.values(), key=lambda seeds: (-len(seeds), sign * _mean(seeds)))]
            for name, own in every.items()
        }
    else:
        return
    by_seed = {name: own for name, each in chosen.items() if (own := _over_settings(each))}
    if len(paired := set[int].intersection(*map(set, by_seed.values())) if by_seed else ()) > 1:
        by_seed = {name: {seed: own[seed] for seed in paired} for name, own in by_seed.items()}
    if len(by_seed) < 2:
        return
    first, second, *_ = sorted(by_seed, key=lambda name: sign * _mean(by_seed[name]))
    gap, method = _gap(by_seed[first], by_seed[second])
    if not gap.mean:
        return
    ours, theirs = told_apart([Estimate(_mean(by_seed[name]), None) for name in (first, second)])
    if len(chosen[first]) > 1:
        ahead = sum(sign * _mean(every[first][s]) < sign * _mean(every[second][s]) for s in shared)
        scope += f", of which it is ahead in {ahead:,}"
    way = "lower" if goal == "min" else "higher"
    lead = f"{way} by {gap} ({ours} against {theirs}){scope}. {method}"
    if gap.margin is not None and gap.mean <= gap.margin:
        yield _Verdict(
            first, f"{first} and {second} cannot be told apart in {figure}: {first} is {lead}"
        )
    elif goal and gap.margin is not None:
        yield _Verdict(first, f"{first} is better than {second}: its {figure} is {lead}")
    else:
        yield _Verdict(first, f"{first} leads {second}: its {figure} is {lead}")


def _mean(seeds: Mapping[int, Estimate]) -> float:
    return fmean(each.mean or 0 for each in seeds.values())


def _over_settings(settings: list[dict[int, Estimate]]) -> dict[int, Estimate]:
    """Return the mean over some settings, for each seed that they all have."""
    if len(settings) == 1:
        return settings[0]
    seeds = set.intersection(*map(set, settings))
    return {seed: Estimate(fmean(own[seed].mean or 0 for own in settings), None) for seed in seeds}


def _gap(one: dict[int, Estimate], other: dict[int, Estimate]) -> tuple[Estimate, str]:
    """Return the size of the difference with its margin, and a sentence on how that was found."""
    size = abs(_mean(one) - _mean(other))
    if len(one) > 1 and one.keys() == other.keys():
        margin = estimate((one[seed].mean or 0) - (other[seed].mean or 0) for seed in one).margin
        return Estimate(
            size, margin
        ), f"± is a 95% interval, paired over {counted(len(one), 'seed')}."
    if len(one) > 1 and len(other) > 1:  # Welch's interval
        parts = [
            (variance(e.mean or 0 for e in own.values()) / len(own), len(own))
            for own in (one, other)
        ]
        total = sum(part for part, _ in parts)
        freedom = (
            1 / sum((part / total) ** 2 / (count - 1) for part, count in parts) if total else 1
        )
        margin = student_975(int(freedom)) * math.sqrt(total)
        return Estimate(size, margin), "± is a 95% interval. The seeds differ, so it is not paired."
    margins = [each.margin for own in (one, other) for each in own.values()]
    if len(margins) == 2 and None not in margins:
        margin = math.hypot(*(each or 0 for each in margins))
        return Estimate(size, margin), "± is a 95% interval over each run's own repeats."
    return Estimate(size, None), "With one seed there is no interval, so that may be luck."
