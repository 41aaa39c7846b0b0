"""Runs sweeps and studies and loads their results, for Python and the command line alike."""

import contextlib
import functools
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from .analysis.outdated import changes_in
from .base import interrupts
from .base.errors import RunError
from .base.location import Location
from .base.machine import runs_elsewhere
from .base.seals import sealed
from .base.text import say
from .runs import lookup
from .runs.differences import summed_up
from .runs.file_names import REPORT
from .runs.results import Results, unfinished_points
from .runs.states import PointState
from .runtime.tracebacks import describe, encodable

if TYPE_CHECKING:
    from .config.request import Request
    from .config.study import Study
    from .config.sweep import Sweep
    from .pipeline.runner import Finished

__all__ = ["Results", "compute", "load", "prepare", "raise_if_failed", "run", "sweep"]


def run(
    overrides: Sequence[str] = (),
    *,
    multirun: bool = False,
    config_dir: str | PathLike[str] | None = None,
    points: Any = None,
    force: bool = False,
    partial: bool = False,
    keep: bool = False,
) -> Results:
    """Run what `triptych run` would, and open the results. A failed point raises RunError.

    `points` is a list of dicts, a DataFrame or a file's name, with a row for each point.
    With `partial`, a study's steps go on from one that has failed points.
    With `keep`, stored results and checkpoints are taken as they are after an edit of code.
    """
    from .config.api_arguments import from_run
    from .jobspec.session import session

    words, given = from_run(overrides, points)
    end = words.index("--") if "--" in words else len(words)
    words, program = words[:end], words[end:]
    multirun = multirun or bool({"-m", "--multirun"} & set(words))
    force = force or "--force" in words
    partial = partial or "--partial" in words
    keep = keep or "--keep" in words
    flags = ("-m", "--multirun", "--force", "--partial", "--keep")
    words = [text for text in words if text not in flags]
    folder, words = fspath(config_dir) if config_dir else None, words + program
    with session():
        if study := prepare_study(words, folder, force, partial, keep):
            with interrupts.handled(signal.SIGINT):
                results = compute_study(study)[0]
            raise_if_failed(_for_a_notebook(results))
            return results
        amend = functools.partial(replace, force=force, keep=keep)
        return _results_of(prepare(words, multirun, folder, lambda: given, amend))


def sweep(function: Callable[..., Any], /, *overrides: Any, **values: Any) -> Results:
    """Call a function at every combination of the values, and open the results.

    A list or a range is swept, and anything else is fixed. `overrides` are the command line's.
    Where the function has no parameter of that name, a keyword can also be `out`, `name`,
    `overwrite`, `report`, `where`, `points`, `files`, `python`, `libraries`, `executor`,
    `workers`, `timeout`, `ignore`, `watch`, `zip`, `search`, `sample`, `precision`, `resources`,
    `isolation`, `by`, `retries`, `force`, `keep`, or `submit`: the URL of a cluster's dashboard.
    """
    from .config.api_arguments import SweepCall
    from .jobspec.session import session

    call = SweepCall(function, overrides, values)
    address = call.own_option("submit")
    force, install = bool(call.own_option("force")), call.own_option("install")
    keep = bool(call.own_option("keep"))

    def amend(request: "Request") -> "Request":
        return replace(request, command=call.command(request.command), force=force, keep=keep)

    with session():
        with for_a_cluster() if address else contextlib.nullcontext():
            prepared = prepare(call.words, True, call.own_option("config_dir"), call.given, amend)
        if not address:
            return _results_of(prepared)
        return _for_a_notebook(_submitted(prepared, str(address), bool(install)))


def load(run: str | PathLike[str], out: str | PathLike[str] | None = None) -> Results:
    """Open a run: a folder, a URL, a name under `out` (by default `results`), or `latest`.

    Add `@1` after it to open its first version. A run that is still going is given as far as it has
    got.
    """
    # A job's result would be stored, so a job is given only runs that have ended.
    is_in_a_job = getattr(sys.modules.get("triptych.runtime.facts.recording"), "current", None)
    opener = lookup.load if is_in_a_job else lookup.load_even_if_running
    results = opener(fspath(run), None if out is None else fspath(out))
    if not is_in_a_job and (changes := changes_in(results)):
        say(f"{results.name} is out of date: {summed_up(changes)}.")
    return _for_a_notebook(results)


def prepare(
    overrides: Sequence[str],
    multirun: bool,
    config_dir: str | PathLike[str] | None,
    given: Callable[[], Any] = lambda: None,
    amend: Callable[["Request"], "Request"] = lambda request: request,
) -> "Sweep":
    """Expand overrides to points, check them, and return the sweep without running it.

    `given` is called inside the session, and returns the values that come from Python, or None.
    `amend` returns the request with the caller's own fields set, before it is checked.
    """
    from .config.expansion import expand
    from .config.validation import validate
    from .executors import config
    from .jobspec.session import session

    with session():
        request = expand(overrides, multirun, fspath(config_dir) if config_dir else None, given())
        is_elsewhere = config.runs_elsewhere(request.settings)
        with for_a_cluster() if is_elsewhere else contextlib.nullcontext():
            return validate(amend(request))


def prepare_study(
    overrides: Sequence[str], config_dir: str | None, force: bool, partial: bool, keep: bool
) -> "Study | None":
    """Return the study that the overrides name, or None if they name no experiment with steps."""
    if "--" in overrides or not any(
        word.lstrip("+").startswith("experiment=") for word in overrides
    ):
        return None
    from .config.steps import study_in

    if study := study_in(overrides, config_dir):
        study.is_partial = partial
        study = study.amended(lambda request: replace(request, force=force, keep=keep))
    return study


@contextlib.contextmanager
def for_a_cluster() -> Iterator[None]:
    """Mark the configs that are checked in this block as ones that will run elsewhere.

    This machine's memory says nothing about such a config.
    """
    before = runs_elsewhere.set(True)
    try:
        yield
    finally:
        runs_elsewhere.reset(before)


@contextlib.contextmanager
def compute(sweep: "Sweep") -> Iterator[Results]:
    """Run a sweep, write its report if one is wanted, and yield its results.

    No other run can take the folder until the block ends.
    """
    from .engine.progress import display_here
    from .pipeline.runner import execute

    with contextlib.ExitStack() as stack:
        with display_here() as display:
            finished = stack.enter_context(execute(sweep, display))
        _say_what_became_of(finished)
        _write_report(sweep, finished)
        yield finished.results


def compute_study(study: "Study") -> tuple[Results, dict[str, str]]:
    """Run a study's steps. Return the study's own run, and what was done for each step."""
    from .analysis.view_loader import Views
    from .engine.progress import display_here
    from .pipeline.study_runner import run_study

    with display_here() as display:
        results, steps = run_study(study, display, _write_report)
    modules = (point["job._target_"] for request in study.requests for point in request.points)
    results.views = Views(study.requests[0].config_dir, modules)
    if study.requests[0].settings.get("report", True):
        _report_on(results)
    return results, {name: step.work for name, step in steps.items()}


def _write_report(sweep: "Sweep", finished: "Finished") -> None:
    from .analysis.view_loader import Views

    results = finished.results
    results.views = Views(sweep.request.config_dir, (job.module for job in sweep.jobs.values()))
    if sweep.settings.report:
        _report_on(results)


def _report_on(results: Results) -> None:
    try:
        if not (results.location / REPORT).exists():
            from .analysis.report import report

            page = report(results, results.views).html()
            (results.location / REPORT).write(sealed(encodable(page).encode(), REPORT))
    except Exception as error:
        interrupts.check()
        say(f"The results are stored, but the report failed: {describe(error)}")


def raise_if_failed(results: Results) -> None:
    """Raise RunError if a point failed, or if a study's step failed or was stopped.

    The error carries the run as its `results`.
    """
    if "steps" in results.manifest:
        for step in results.manifest["steps"]:
            if step["state"] in ("failed", "stopped"):
                cause = step["error"] or f"see `triptych show {step['run']}`."
                error = RunError(f"the step {step['step']} failed: {cause}")
                error.results = results
                raise error
        return
    if failed := [row for row in unfinished_points(results) if row["state"] == PointState.FAILED]:
        error = RunError(
            f"{len(failed):,} point{'s' if len(failed) > 1 else ''} failed, "
            f"the first with: {failed[0]['error']}\n"
            f"The rest is in {results.path}. The same command tries only what failed, and "
            f"`triptych show {results.path} --point {failed[0]['point']}` gives the traceback."
        )
        error.results = results
        raise error


def _results_of(prepared: "Sweep") -> Results:
    with interrupts.handled(signal.SIGINT), compute(prepared) as results:
        raise_if_failed(_for_a_notebook(results))
    return results


def _submitted(prepared: "Sweep", address: str, install: bool) -> Results:
    from .cluster.queue import State
    from .cluster.ray_queue import RayQueue
    from .runs.publish import fetch

    cluster = RayQueue(address)
    job = cluster.submit(prepared.name, [prepared], None, install)
    say(f"Submitted as {job.id}.")
    sys.stderr.writelines(cluster.log(job, follow=True))
    job = cluster.find(job.id)
    if job.state is not State.SUCCEEDED:
        raise RunError(f"{job.id} {job.state}. Its log is above.")
    if not prepared.out.is_local:
        return Results(prepared.folder)
    with cluster.copy_of(job) as copy:
        return Results(
            fetch(Location.parse(str(copy)), prepared.out, prepared.settings.overwrite, say)
        )


def _say_what_became_of(finished: "Finished") -> None:
    results = finished.results
    if finished.reused:
        say("This run is complete already, so nothing was computed.")
    elif finished.has_replaced:
        replaced = results.manifest["replaced"]
        tables = ", ".join(replaced["tables_changed"])
        say(
            f"This replaces {results.name}, which is kept as {results.name}@{replaced['version']}: "
            f"{summed_up(replaced['changes'])}. "
            + (f"The tables differ, in {tables}." if tables else "The tables are identical.")
        )


def _for_a_notebook(results: Results) -> Results:
    """Return the same run, able to show its summary in a notebook."""

    def summarise(run: Results) -> str:
        from .analysis.report import summary_html

        return summary_html(run)

    results.summarise = summarise
    return results
