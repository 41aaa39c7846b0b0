"""Decides whether the run already in a folder is up to date or may go, and says what changed."""

from collections.abc import Iterable, Iterator

from ..base.errors import InputError, RunError
from ..base.location import Location, reason
from ..engine.outcomes import Computed
from ..runs import differences
from ..runs.manifest import Manifest, changed_files, parameters_of, version_of
from ..runs.originals import is_original_lost
from ..runs.publish import existing_manifest
from ..runs.results import Results
from ..runs.states import RunState
from ..runtime.facts.checking import Checker
from ..runtime.facts.kinds import Fact
from ..store.stamps import StampFile


def find(folder: Location) -> Manifest | None:
    """Return the manifest of the run in a folder, or None. Raise InputError if it is unreadable."""
    try:
        return existing_manifest(folder)
    except OSError as error:
        raise InputError(f"cannot read out={folder.parent}: {reason(error)}. Check out=.") from None


def reasons_to_run(
    folder: Location, previous: Manifest, wanted: Manifest, declared: Iterable[Fact], now: Checker
) -> Iterator[str]:
    """Yield, in words, each reason why a folder's run is not the one that is `wanted`.

    It yields nothing if the run is up to date. The cheap checks come first.
    """
    if previous["identity"] != wanted["identity"]:
        yield "the config is another"
        return
    if previous["state"] != RunState.COMPLETE:
        yield f"it is {previous['state']}"
    if previous.get("lacks", []) != wanted["lacks"]:
        yield "what the steps before it lack changed"
    if previous.get("study") and is_original_lost(folder.parent, previous):
        yield "the store no longer has the values that were withheld from it"
    if "dependencies" not in previous:
        yield "it does not record what it was computed from"
        return
    for name, job in wanted["jobs"].items():
        entry = previous["jobs"].get(name, {})
        if (entry.get("module"), entry.get("typed")) != (job["module"], job["typed"]):
            yield f"the code of {name} changed"
        if entry.get("pythons", [""]) != job["pythons"]:
            yield f"the Python that {name} runs in changed"
    for name, digest in wanted["inputs"].items():
        if previous["inputs"].get(name) != digest:
            yield f"{name} changed"
    if previous["search"] != wanted["search"]:
        yield "the search's limits changed"
    elif previous.get("precision") != wanted["precision"]:
        yield "the precision that is asked for changed"
    elif not wanted["search"] and _asked(previous, wanted) != _asked(wanted, wanted):
        yield "its keys changed"
    if previous.get("by", []) != wanted["by"]:
        yield "by= changed"
    yield from StampFile(folder).changes(previous, now)
    if declared := list(declared):
        known = {(entry["kind"], entry["name"]) for entry in previous["dependencies"]}
        new = (fact for fact in declared if (fact.kind, fact.name) not in known)
        yield from (f"{fact.shown} is newly declared" for fact in new if not now.ignores(fact))
    for path in changed_files(folder, previous):
        yield f"{path} is not what the run wrote"


def keep_the_better(
    folder: Location, previous: Manifest, computed: Computed, may_overwrite: bool
) -> None:
    """Raise RunError if an incomplete run would replace one that has more points done.

    With `may_overwrite`, a partial run may do so, but a failed one may not.
    """
    state = computed.state
    is_meant = may_overwrite and state != RunState.FAILED
    is_worse = computed.points_done < min(previous["points_done"], len(computed.points))
    is_whole = previous["state"] != RunState.PUBLISHING
    if state != RunState.COMPLETE and is_worse and is_whole and not is_meant:
        failure = next((each.error for each in computed.points if each.error), None)
        raise RunError(
            f"the new run is {state}, with fewer points done, so the one in {folder} stays. "
            + (f"The first failure: {failure}. " if failure else "")
            + "What was computed is stored: mend the cause, or choose another name= to see it."
        )


def succession(
    folder: Location, previous: Manifest | None, draft: Location, why: str | None, force: bool
) -> Manifest:
    """Return the manifest fields `version` and `replaced` for the new run in `draft`.

    An unfinished run that is only being made whole is no version of its own. One with an altered
    file is: the user may have edited it.
    """
    if previous is None:
        return {"version": 1, "replaced": None}
    same: Manifest = {"version": version_of(previous), "replaced": previous.get("replaced")}
    if previous["state"] == RunState.PUBLISHING:
        return same
    results = Results(draft)
    new, altered = results.manifest, changed_files(folder, previous)
    changes = [*differences.parameter_changes(previous, new), *differences.changes(previous, new)]
    is_same_question = previous["identity"] == new["identity"] and not force
    made_alike = is_same_question and not differences.changes(previous, new)
    is_edited = any((folder / path).exists() for path in altered)
    if made_alike and not is_edited and (altered or previous["state"] != RunState.COMPLETE):
        return same
    if new["search"] and is_same_question:
        trials = len(previous["config"]["points"]), len(new["config"]["points"])
        changes = differences.changes(previous, new)
        changes += ["search.trials changed from {} to {}".format(*trials)] * (len(set(trials)) - 1)
    try:
        tables = differences.differing_tables(Results(folder), results)
    except Exception:  # the old files cannot be read
        tables = [name for name in new["tables"] if name not in ("points", "tasks")]
    changes = changes or [why or "what it read changed"]
    replaced = {"version": version_of(previous), "changes": changes, "tables_changed": tables}
    return {"version": version_of(previous) + 1, "replaced": replaced}


def _asked(manifest: Manifest, wanted: Manifest) -> str:
    """Return a run's points' keys as text to compare, less those that only set the effort."""
    first = len(wanted["config"]["points"]) if wanted["precision"] else None
    effort = {name: set(job["effort"]) for name, job in wanted["jobs"].items()}
    return repr(
        [
            sorted((k, v) for k, v in point.items() if k not in effort.get(point["job"], ()))
            for point in parameters_of(manifest)[:first]
        ]
    )
