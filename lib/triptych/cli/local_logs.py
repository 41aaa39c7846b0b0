"""Prints what the tasks of a run on this machine have printed, for `triptych logs`."""

import argparse
import contextlib
import io
import time

from ..analysis import logs, studies
from ..base.errors import InputError
from ..runs.lookup import load_even_if_running
from ..runs.results import Results
from ..views.blocks import Answer, Block, Note, Verbatim
from .terminal import draw

_MOST, _SECONDS_BETWEEN, _OVERLAP = 200, 1, 200


def print_logs(args: argparse.Namespace) -> None:
    """Print a run's failures and logs and, with --follow, what is added until it ends."""
    name = f"{(args.submission or 'latest').removesuffix('@running')}@running"
    run, shown = load_even_if_running(name, args.out), dict[Block, str]()
    if "steps" in run.manifest:
        for step, own in studies.runs_of(run):
            draw([Answer(f"Step {step}"), *logs.of_points(own, args.point, _MOST)])
        return
    if args.point is not None and args.point >= len(run.parameters):
        raise InputError(f"--point {args.point}: the points are 0 to {len(run.parameters) - 1}.")
    draw(_news(run, args.point, shown) or [Note(f"No task of {run.name} has printed anything.")])
    while args.follow and run.is_unfinished:
        time.sleep(_SECONDS_BETWEEN)
        with contextlib.redirect_stderr(io.StringIO()):  # it has said that the run is unfinished
            run = load_even_if_running(name, args.out)
        draw(_news(run, args.point, shown))


def _news(run: Results, point: int | None, shown: dict[Block, str]) -> list[Block]:
    """Return the headings and the text that have not been `shown`, and add them to that."""
    news: list[Block] = []
    blocks = list(logs.of_points(run, point, _MOST))
    for heading, below in zip(blocks, [*blocks[1:], None], strict=False):
        text = below.text if isinstance(below, Verbatim) else ""
        if isinstance(heading, Verbatim) or shown.get(heading) == text:
            continue
        old, shown[heading] = shown.get(heading, ""), text
        # A long log loses its start, so the end of what was shown is looked for.
        new = (
            text.removeprefix(old) if text.startswith(old) else text.rpartition(old[-_OVERLAP:])[2]
        )
        news += [heading, Verbatim(new.removeprefix("\n"))] if text else [heading]
    return news
