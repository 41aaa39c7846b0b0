"""The commands that read finished runs: show, verify, compare, report, export and view."""

import argparse
import dataclasses
import sys
from pathlib import Path

from ..analysis.blocks import Answer, Note, Table, counted
from ..analysis.compare import compare
from ..analysis.report import comparison, report, viewer
from ..analysis.results import Results, load
from ..analysis.views import Choice, View, shipped_view, unfinished_points, views_of
from ..base.errors import InputError, MissingFileError, TriptychError
from ..base.location import Location, reason
from ..base.manifest import REPORT, changed_files, listed_files, sha256
from ..pipeline.inputs import InputFiles
from .terminal import draw, say

_PICKING_FLAGS = ("player", "match", "object", "soup", "final", "rule")


def show_command(args: argparse.Namespace) -> None:
    run, choice = load(args.run, args.out), _choice(args)
    for view in _views(run, args):
        draw(view.details(choice))
    unfinished = [row for row in unfinished_points(run) if args.point in (None, row["point"])]
    draw([Table("Unfinished points", unfinished)])


def verify_command(args: argparse.Namespace) -> None:
    try:
        run = load(args.run, args.out)
    except MissingFileError as error:
        error.exit_status = 1  # here it is a check that fails, not bad input
        raise
    problems = [
        f"{path} is not what the run wrote" for path in changed_files(run._folder, run.manifest)
    ]
    tables = {
        path
        for path in run._folder.files()
        if path.endswith(".parquet") and path.split("/")[0] in run
    }
    problems += [f"{path} is no part of it" for path in tables - listed_files(run.manifest).keys()]
    problems += [
        f"point {r['point']} failed" for r in unfinished_points(run) if r["state"] == "failed"
    ]
    try:
        for view in views_of(run, args.point):
            for check in view.verify():
                mark = "ok" if check.holds else "FAILED"
                draw(
                    [
                        Note(
                            f"{mark}  point {check.point} ({view.label(check.point)}): "
                            f"{check.verdict}"
                        )
                    ]
                )
                problems += [] if check.holds else [f"point {check.point} failed its check"]
    except (InputError, OSError, ValueError):
        if not problems:
            raise
    if problems:
        raise TriptychError(f"{run.path} does not hold: {'; '.join(problems[:5])}. Run it again.")
    draw(
        [
            Answer(
                f"{run.path} holds: its result files match their checksums, and every check passed."
            )
        ]
    )


def compare_command(args: argparse.Namespace) -> None:
    if len(args.runs) < 2:
        raise InputError("compare needs two runs or more. `triptych list` shows them.")
    draw(compare([load(name, args.out) for name in args.runs]))


def report_command(args: argparse.Namespace) -> None:
    runs = [load(name, args.out) for name in args.runs]
    if len(runs) == 1:
        page, usual = report(runs[0]), runs[0]._folder / REPORT
    else:
        page, usual = comparison(runs), Location.parse("comparison.html")
    print(
        save(page.encode(errors="replace"), Location.parse(args.output) if args.output else usual)
    )


def export_command(args: argparse.Namespace) -> None:
    run = load(args.run, args.out)
    data = _one_view(run, args).export(_choice(args))
    if args.output:
        file = Location.parse(args.output)
        if file.is_file() and sha256(file) in run.manifest["inputs"].values():
            raise InputError(f"{file} is this run's own input. Choose another --output.")
        print(save(data, file))
    else:
        sys.stdout.buffer.write(data)


def view_command(args: argparse.Namespace) -> None:
    title, rle3, boundary = "3D Life", None, "dead"
    name = args.pattern or "latest"
    is_run = (
        args.pattern == "latest"
        or "://" in name
        or any(Path(home, name).is_dir() for home in ("", args.out))
    )
    if (args.pattern and is_run) or {args.object, args.soup, args.final} != {None}:
        run = load(name, args.out)
        if not any("object" in view.flags for view in views_of(run)):
            raise InputError(f"view is for Life. See `triptych show {run.name}`, or its {REPORT}.")
        view = _one_view(run, args)
        title, rle3 = args.object or run.name, view.export(_choice(args)).decode()
        boundary = view.parameters(view.points[0])["job.boundary"]
    elif args.pattern:
        file = InputFiles(None, {}).open(args.pattern)
        title, rle3 = Path(file.name).name, shipped_view("life_rle3").as_rle3(file, args.rule)
    elif args.rule:
        rle3 = shipped_view("life_rle3").as_rle3(None, args.rule)
    if rle3:
        shipped_view("life_rle3").check_viewable(rle3)
    print(save(viewer(title, rle3, boundary).encode(errors="replace"), Location.parse(args.output)))
    say("Open it in a browser.")


def save(data: bytes, file: Location) -> Location:
    try:
        file.write(data)
    except OSError as error:
        raise InputError(
            f"cannot write {file}: {reason(error)}. Choose another --output."
        ) from None
    return file


def _choice(args: argparse.Namespace) -> Choice:
    names = {field.name for field in dataclasses.fields(Choice)}
    given = {
        name: value for name, value in vars(args).items() if name in names and value is not None
    }
    return Choice(**given, suffix=Path(getattr(args, "output", None) or "").suffix.lower())


def _views(run: Results, args: argparse.Namespace) -> list[View]:
    """The views that answer to the flags given."""
    given = [flag for flag in _PICKING_FLAGS if getattr(args, flag, None) is not None]
    views = [view for view in views_of(run, args.point) if set(given) <= set(view.flags)]
    if given and not views:
        flags = " with ".join(f"--{flag}" for flag in given)
        raise InputError(
            f"no chosen point of {run.name} takes {flags}. See `triptych show {run.name}`."
        )
    return views


def _one_view(run: Results, args: argparse.Namespace) -> View:
    views = _views(run, args)
    if len(views) != 1:
        raise InputError(
            f"{run.name} has results of {counted(len(views), 'job')} here. "
            f"Choose a finished point with --point; `triptych show {run.name}` numbers them."
        )
    return views[0]
