"""`triptych run`, which computes a sweep or a study, or previews it."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..analysis.report import closing_words
from ..analysis.studies import steps_table
from ..api import compute, compute_study, prepare, prepare_study, raise_if_failed
from ..base import interrupts
from ..base.errors import InputError
from ..base.text import say
from ..config.group_choices import TOUR
from ..config.study import Study
from ..config.sweep import Sweep
from ..pipeline.run_writer import RunWriter
from ..pipeline.runner import rehearse
from ..pipeline.study_runner import rehearse_study
from ..runs.differences import summed_up
from ..runs.file_names import REPORT
from ..runtime.tracebacks import describe
from ..views.blocks import Block, Note, Table, counted
from .terminal import draw

_SUMMARY_ROWS = 20
_MOST_REASONS = 10
_AFTER_THE_TOUR = (
    "Next, sweep a function of your own: triptych run -m job=FILE.py:FUNCTION job.x=1,2,3"
)


def run_command(args: argparse.Namespace) -> None:
    """Compute and summarise what the arguments describe, or only answer --cfg or --dry-run."""
    if not preview(work := work_of(args), args):
        run_and_summarise(work)


def work_of(args: argparse.Namespace) -> Sweep | Study:
    """Return the study or the checked sweep that the arguments of `run` or `submit` describe."""
    if args.force and args.keep:
        raise InputError("--force computes everything, and --keep nothing that it can. Drop one.")
    if study := prepare_study(args.overrides, args.config_dir, args.force, args.partial, args.keep):
        return study
    if args.partial:
        raise InputError("--partial is for an experiment that has steps. Drop it.")
    amend = partial(replace, force=args.force, keep=args.keep)
    return prepare(args.overrides, args.multirun, args.config_dir, amend=amend)


def preview(sweep: Sweep | Study, args: argparse.Namespace) -> bool:
    """Answer --cfg or --dry-run, and return whether either was given."""
    if isinstance(sweep, Study):
        if args.cfg:
            raise InputError("--cfg is for one run. For a study, use --dry-run.")
        draw(_plan_of(sweep) if args.dry_run else ())
    elif args.cfg:
        if sweep.request.space:
            sweep.points.add_trial(
                {name: each.ends[0] for name, each in sweep.request.space.items()}
            )
        print("---\n".join(_as_yaml(sweep)), end="")
    elif args.dry_run:
        draw(_dry_run(sweep))
    return bool(args.cfg or args.dry_run)


def run_and_summarise(sweep: Sweep | Study) -> None:
    """Compute a sweep or a study, and print its summary. Raises RunError if any of it failed."""
    if isinstance(sweep, Study):
        results, work = compute_study(sweep)
        draw(steps_table(results, work))
        draw(
            [
                Note(f"For more, run `triptych show` or open {results.path}/{REPORT}"),
                Note(f"Run folder: {results.path}"),
            ]
        )
        raise_if_failed(results)
        return
    with compute(sweep) as results:
        try:
            blocks = list(closing_words(results, _SUMMARY_ROWS))
        except Exception as error:
            interrupts.check()
            say(f"The results are stored, but could not be summarised: {describe(error)}")
            blocks = []
        more = f" or open {results.path}/{REPORT}" if sweep.settings.report else ""
        draw([*blocks, Note(f"For more, run `triptych show`{more}")])
        if sweep.request.label == TOUR and len(results.manifest["jobs"]) > 1:
            draw([Note(_AFTER_THE_TOUR)])
        draw([Note(f"Run folder: {results.path}")])
        raise_if_failed(results)


def _plan_of(study: Study) -> Iterator[Block]:
    for name, why in rehearse_study(study):
        yield Note(f"{name} would be computed: {why}." if why else f"{name} would be left alone.")


def _dry_run(sweep: Sweep) -> Iterator[Block]:
    (causes, replacing), writer = rehearse(sweep), RunWriter(sweep)
    rows = [
        {"point": point.index, "parameters": writer.label(point), "stored": cause is None}
        for point, cause in zip(sweep.points, causes, strict=True)
    ]
    yield Table("", rows)
    points: dict[str, list[str]] = {}
    for index, cause in enumerate(causes):
        if cause is not None:
            points.setdefault(cause, []).append(str(index))
    for cause, own in list(points.items())[:_MOST_REASONS]:
        listed = ", ".join(own[:8]) + (", …" if len(own) > 8 else "")
        which = f"point{'s' if len(own) > 1 else ''} {listed}"
        yield Note(f"{counted(len(own), 'point')} would be computed ({which}): {cause}.")
    if len(points) > _MOST_REASONS:
        yield Note(f"The rest would be, for {len(points) - _MOST_REASONS:,} other reasons.")
    if later := sweep.size - len(rows):
        yield Note(f"The other {counted(later, 'trial')} will be chosen from these ones' results.")
    if replacing:
        yield Note(f"The run in its folder is out of date: {summed_up(replacing)}.")
    total = f"{counted(sweep.size, 'point')}, {causes.count(None):,} stored"
    yield Note(f"{total}. Run folder: {sweep.folder}")


def _as_yaml(sweep: Sweep) -> Iterator[str]:
    import yaml

    writer = RunWriter(sweep)
    for point in sweep.points:
        shown = writer.parameters(point).items()
        own = {k.removeprefix("job."): v for k, v in shown if k.startswith("job.")}
        tree = {
            "job": {"_target_": point.loaded.module, **own},
            "seed": point.seed,
            "out": str(sweep.out),
            "name": sweep.name,
            "overwrite": sweep.settings.overwrite,
            "executor": vars(sweep.executor),
        }
        yield yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)
