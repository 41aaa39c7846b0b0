"""Finds what matters before runs are pooled: how they were made, and which points they repeat."""

from collections.abc import Iterator, Sequence

from ..runs.database import distinct_names
from ..runs.differences import changes, summed_up
from ..runs.manifest import effort_keys
from ..runs.results import Results
from ..runs.states import RunState

_MOST_SAID = 5


def made_differently(runs: Sequence[Results]) -> Iterator[str]:
    """Yield a sentence for each of the first few runs whose code, libraries or inputs differ.

    Each run is compared with the first that has the same job, or else with the first of all.
    """
    names, first_with, found = distinct_names(runs), dict[str, int](), []
    for place, run in enumerate(runs):
        firsts = {first_with.setdefault(job, place) for job in run.manifest["jobs"]}
        for first in sorted(firsts - {place} or {0} - {place}):
            if changed := changes(runs[first].manifest, run.manifest):
                found.append(
                    f"Code, libraries or inputs differ: from {names[first]} to {names[place]}, "
                    f"{summed_up(changed)}."
                )
    yield from found[:_MOST_SAID]
    if len(found) > _MOST_SAID:
        yield f"{len(found) - _MOST_SAID:,} more runs differ so. `triptych compare` says how."


def first_seen(runs: Sequence[Results]) -> tuple[list[list[int]], int]:
    """Return each run's points that no earlier run has, and how many others there are.

    A point that is done is taken before one that is not.
    """
    owners: dict[str, tuple[bool, int]] = {}
    asked = [list(_questions(run)) for run in runs]
    for place, (run, questions) in enumerate(zip(runs, asked, strict=True)):
        states = ["done"] * len(questions)
        if run.manifest["state"] != RunState.COMPLETE:
            states = run["points"].to_table(["state"])["state"].to_pylist()
        for question, state in zip(questions, states, strict=True):
            claim = state != "done", place
            owners[question] = min(owners.get(question, claim), claim)
    own = [[p for p, q in enumerate(each) if owners[q][1] == n] for n, each in enumerate(asked)]
    return own, sum(map(len, asked)) - sum(map(len, own))


def _questions(run: Results) -> Iterator[str]:
    effort = {job: effort_keys(run.manifest, job) for job in run.manifest["jobs"]}
    inputs = run.manifest["inputs"]
    for own in run.parameters:
        asked = ((k, v) for k, v in sorted(own.items()) if k not in effort[own["job"]])
        yield repr([(k, inputs.get(v, v) if isinstance(v, str) else v) for k, v in asked])
