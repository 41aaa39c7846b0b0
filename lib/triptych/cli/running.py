"""`triptych run`, from the command line and from Python."""

import argparse
from collections.abc import Iterator, Sequence
from os import PathLike, fspath

import yaml

from ..analysis.blocks import Block, Note, Table, counted
from ..analysis.report import report
from ..analysis.results import Results
from ..analysis.views import unfinished_points, views_of
from ..base.errors import RunError
from ..base.manifest import REPORT
from ..pipeline.job import describe
from ..pipeline.publish import mark_latest
from ..pipeline.runner import execute, stored_points
from ..pipeline.sweep import Sweep, validate
from .progress import watching
from .terminal import draw, say

_SUMMARY_ROWS = 20


def run(
    overrides: Sequence[str] = (),
    *,
    multirun: bool = False,
    config_dir: str | PathLike[str] | None = None,
) -> Results:
    """Run what `triptych run` would, and open the results. A failed point raises RunError."""
    arguments = [overrides] if isinstance(overrides, str) else list(overrides)
    multirun = multirun or bool({"-m", "--multirun"} & set(arguments))
    arguments = [text for text in arguments if text not in ("-m", "--multirun")]
    results = compute(sweep_of(arguments, multirun, fspath(config_dir) if config_dir else None))
    _raise_if_failed(results)
    return results


def run_command(args: argparse.Namespace) -> None:
    sweep = sweep_of(args.overrides, args.multirun, args.config_dir)
    if not preview(sweep, args):
        run_and_summarise(sweep)


def sweep_of(overrides: Sequence[str], multirun: bool, config_dir: str | None) -> Sweep:
    from ..pipeline.request import expand

    return validate(expand(overrides, multirun, config_dir))


def preview(sweep: Sweep, args: argparse.Namespace) -> bool:
    """Answer --cfg or --dry-run, if one was given."""
    if args.cfg:
        print("---\n".join(_as_yaml(sweep, index) for index in range(len(sweep.points))), end="")
    elif args.dry_run:
        stored = stored_points(sweep)
        rows = [
            {"point": point.index, "parameters": sweep.label(point), "stored": is_stored}
            for point, is_stored in zip(sweep.points, stored, strict=True)
        ]
        total = f"{counted(len(rows), 'point')}, {sum(stored):,} stored. Run folder: {sweep.folder}"
        draw([Table("", rows), Note(total)])
    return bool(args.cfg or args.dry_run)


def run_and_summarise(sweep: Sweep) -> None:
    results = compute(sweep)
    try:
        draw(_summary(results))
    except BrokenPipeError:
        raise
    except Exception as error:
        say(f"The results are stored, but could not be summarised: {describe(error)}")
    draw(
        [
            Note(f"For more, run `triptych show` or open {REPORT}."),
            Note(f"Run folder: {results.path}"),
        ]
    )
    _raise_if_failed(results)


def compute(sweep: Sweep) -> Results:
    with watching() as watcher:
        finished = execute(sweep, watcher)
    mark_latest(sweep.out, sweep.name)
    if finished.reused:
        say("This run is complete already, so nothing was computed.")
    results = Results(finished.folder)
    try:
        if not (finished.folder / REPORT).exists():
            (finished.folder / REPORT).write(report(results).encode(errors="replace"))
    except Exception as error:
        say(f"The results are stored, but the report failed: {describe(error)}")
    return results


def _summary(results: Results) -> Iterator[Block]:
    for view in views_of(results):
        yield from view.summary(_SUMMARY_ROWS)
    if unfinished := unfinished_points(results):
        yield Table("Unfinished points", unfinished[:_SUMMARY_ROWS], len(unfinished))
    if any(row["state"] == "partial" for row in unfinished):
        yield Note("A partial point met job.time_limit. Run again with more time to carry on.")


def _raise_if_failed(results: Results) -> None:
    if failed := [row for row in unfinished_points(results) if row["state"] == "failed"]:
        raise RunError(
            f"{counted(len(failed), 'point')} failed, the first with: {failed[0]['error']}\n"
            f"The rest is in {results.path}. The same command tries only what failed."
        )


def _as_yaml(sweep: Sweep, index: int) -> str:
    point, settings, executor = sweep.points[index], sweep.settings, sweep.executor
    own = {k.removeprefix("job."): v for k, v in point.parameters.items() if k.startswith("job.")}
    tree = {
        "job": {"_target_": point.loaded.module, **own},
        "seed": point.seed,
        "out": str(sweep.out),
        "name": sweep.name,
        "overwrite": settings.overwrite,
        "executor": vars(executor),
    }
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)
