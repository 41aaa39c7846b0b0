"""The commands that read finished runs: show, verify, compare, report, export, and jobs' own."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ..analysis import logs, searches, studies
from ..analysis.compare import compare, comparison
from ..analysis.outdated import changes_in
from ..analysis.report import caveats_of, report, summary
from ..analysis.verify import verify
from ..analysis.view_loader import Views, headed
from ..base.errors import InputError, MissingFileError
from ..base.location import Location
from ..base.seals import free_name, sealed
from ..base.text import say
from ..definitions.input_file import InputFile
from ..definitions.input_reader import InputFiles
from ..runs.differences import summed_up
from ..runs.file_names import REPORT
from ..runs.input_tables import changed_sources
from ..runs.lookup import load, load_even_if_running
from ..runs.results import Results, unfinished_points
from ..runtime.tracebacks import encodable
from ..views.blocks import Answer, Note, Table, counted
from ..views.commands import Choice, Flag
from ..views.view import View
from .arguments import whole
from .history_and_labels import labels_of
from .output_files import save
from .terminal import draw

_LOGS = 200


def show_command(args: argparse.Namespace) -> None:
    """Print a run's labels, caveats and results and, with --point, that point's log."""
    run = load_even_if_running(args.run, args.out)
    if run.is_unfinished:
        _show_so_far(run, args)
        return
    draw(labels_of(run))
    draw(Note(f"Out of date: {change}.") for change in changed_sources(run))
    if changes := changes_in(run):
        draw([Note(f"Out of date: {summed_up(changes)}.")])
    for warning in run.manifest.get("warnings", ()):
        say(warning)
    draw(caveats_of(run))
    if "steps" in run.manifest:
        if args.point is not None:
            raise InputError(
                f"--point is for a step's run, like {run.manifest['steps'][0]['run']}."
            )
        for name, step in studies.runs_of(run):
            draw([Answer(f"Step {name}"), *summary(step, Views(args.config_dir), args.top)])
        draw(studies.steps_table(run))
        return
    for view in _views(run, args):
        draw(headed(view, view.details(_choice(args, view.flags))))
    unfinished = [row for row in unfinished_points(run) if args.point in (None, row["point"])]
    draw([Table("Unfinished points", unfinished)])
    if args.point is not None:
        draw(logs.of_points(run, args.point, _LOGS))
        return
    if run.manifest.get("search"):
        draw(searches.summary(run, args.top))
    if (printing := logs.printing_points(run)) or any(row["error"] for row in unfinished):
        printed = (
            f"The tasks of {counted(printing, 'point')} printed something. " if printing else ""
        )
        draw([Note(f"{printed}--point K gives a point's log and traceback.")])


def _show_so_far(run: Results, args: argparse.Namespace) -> None:
    for view in _views(run, args):
        draw(view.summary(max(args.top, 50)))
    rows = [row for row in unfinished_points(run) if args.point in (None, row["point"])]
    draw([Table("Unfinished points", rows[: args.top], len(rows))])
    draw(
        logs.failures(run, None, _LOGS)
        if args.point is None
        else logs.of_points(run, args.point, _LOGS)
    )


def verify_command(args: argparse.Namespace) -> None:
    """Check a run's files and make its jobs' own checks, and raise unless all is well."""
    try:
        run = load(args.run, args.out)
    except MissingFileError as error:
        error.exit_status = 1  # here it is a check that fails, not bad input
        raise
    draw(verify(run, Views(args.config_dir), args.point))


def compare_command(args: argparse.Namespace) -> None:
    """Print two or more runs side by side."""
    if len(args.runs) < 2:
        raise InputError("compare needs two runs or more. `triptych list` shows them.")
    draw(compare([load(name, args.out) for name in args.runs], Views(args.config_dir)))


def report_command(args: argparse.Namespace) -> None:
    """Write one run's HTML report, or one that compares several, and print its path."""
    opener = load_even_if_running if len(args.runs) == 1 else load
    runs, views = [opener(name, args.out) for name in args.runs], Views(args.config_dir)
    for run in runs:
        _say_if_plain(run, views)
    if len(runs) == 1:
        page, usual = report(runs[0], views), runs[0].location / REPORT
        usual = Location.parse(f"{runs[0].name}-so-far.html") if runs[0].is_unfinished else usual
    else:
        page, usual = comparison(runs, views), Location.parse("comparison.html")
    file = Location.parse(args.output) if args.output else free_name(usual)
    print(save(sealed(encodable(page.html()).encode(), REPORT), file, runs))


def export_command(args: argparse.Namespace) -> None:
    """Write a part of a run in its job's own format, to --output or else to stdout."""
    run = load(args.run, args.out)
    view = _only(_views(run, args), run)
    data = view.export(_choice(args, view.flags))
    data = data.encode() if isinstance(data, str) else data
    if args.output:
        print(save(data, Location.parse(args.output), [run]))
    else:
        sys.stdout.buffer.write(data)


def own_command(args: argparse.Namespace) -> None:
    """Run a command that a job adds, save the file that it makes, and print its path."""
    call, file = _Call(args), Location.parse(args.output or args.added.output)
    file = file if args.output else free_name(file)
    if file.is_local and os.path.realpath(call.argument or "") == os.path.realpath(file.path):
        raise InputError(f"{file} is this command's own input. Choose another --output.")
    data = args.added.action(call)
    print(save(data if args.output else sealed(data, file.name), file, call.runs))
    if file.name.endswith(".html"):
        say("Open it in a browser.")


class _Call:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.argument: str | None = args.argument
        self.runs: list[Results] = []
        self.choice = _choice(args, args.known_flags)

    @property
    def names_a_run(self) -> bool:
        name = self.argument
        return name is not None and (
            name == "latest"
            or "://" in name
            or any(
                Path(home, name.rpartition("@")[0] or name).is_dir()
                for home in ("", self._args.home)
            )
            or name.startswith("latest@")
        )

    def view(self) -> View:
        run, name = load(self.argument or "latest", self._args.out), self._args.command
        self.runs.append(run)
        views = [v for v in _views(run, self._args) if name in (each.name for each in v.commands)]
        if not views:
            raise InputError(
                f"{name} is for another job. See `triptych show {run.name}`, or its {REPORT}."
            )
        return _only(views, run)

    def file(self) -> InputFile:
        return InputFiles(None, {}).open(self.argument or "")


def _choice(args: argparse.Namespace, flags: Iterable[Flag]) -> Choice:
    values = {}
    for flag in flags:
        text = args.flags.get(flag.name)
        try:
            values[flag.name] = (
                flag.default if text is None else whole(text) if flag.kind is int else text
            )
        except argparse.ArgumentTypeError as error:
            raise InputError(f"--{flag.name}: {error}.") from None
    suffix = Path(getattr(args, "output", None) or "").suffix.lower()
    return Choice(getattr(args, "top", Choice.top), suffix, values)


def _views(run: Results, args: argparse.Namespace) -> list[View]:
    """Return the views of the run's chosen points that take the flags given."""
    views = Views(args.config_dir)
    _say_if_plain(run, views)
    picks = args.flags.keys() & {flag.name for flag in args.known_flags if flag.default is None}
    chosen = [v for v in views.of(run, args.point) if picks <= {flag.name for flag in v.flags}]
    if picks and not chosen:
        flags = " with ".join(f"--{flag}" for flag in sorted(picks))
        raise InputError(
            f"no chosen point of {run.name} takes {flags}. See `triptych show {run.name}`."
        )
    return chosen


def _say_if_plain(run: Results, views: Views) -> None:
    for job, entry in run.manifest["jobs"].items():
        if entry.get("view") and (problem := views.problem_with(run, job)):
            say(f"Job {job} is shown without its own view: {problem}.")


def _only(views: list[View], run: Results) -> View:
    if len(views) != 1:
        raise InputError(
            f"{run.name} has results of {counted(len(views), 'job')} here. "
            f"Choose a finished point with --point; `triptych show {run.name}` numbers them."
        )
    return views[0]
