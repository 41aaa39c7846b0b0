"""`triptych rerun` and `debug`: a run, or one point, computed again from its own folder."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..analysis.same_files import differ_only_in_dates
from ..analysis.verify import file_problems
from ..base.errors import InputError, TriptychError
from ..base.location import Location
from ..base.text import say
from ..config.request_file import REQUEST_FILE
from ..jobspec.environments import exactly
from ..jobspec.points import PYTHON
from ..jobspec.pythons import ANY
from ..pipeline.archive import PROJECT, unpack
from ..runs import query_output
from ..runs.differences import changes, differing_tables, summed_up
from ..runs.duckdb_connection import connect
from ..runs.file_names import ARTIFACT_FILES, MANIFEST
from ..runs.lookup import load
from ..runs.results import Results, unfinished_points
from ..runs.states import PointState
from ..runtime.facts.code import LibraryFact
from ..runtime.facts.libraries import EDITED, REINSTALLABLE
from ..views.blocks import Answer, Block, Note, Table, counted
from .rerun_folder import restore
from .terminal import draw

_NAME = "again"
_SHOWN_ROWS = 3


def rerun_command(args: argparse.Namespace) -> None:
    """Compute a run, a study or a pack again, and raise TriptychError if any table differs."""
    with _opened(args) as (main, project):
        runs = runs_to_repeat(main)
        problems = [problem for run in runs if (problem := _repeat(run, runs, args, project))]
    if problems:
        raise TriptychError(" ".join(problems))
    if "steps" in main.manifest:
        draw([Answer(f"The study {main.name} is reproduced, in all {counted(len(runs), 'step')}.")])


def runs_to_repeat(main: Results) -> list[Results]:
    """Return a study's steps, or else the run itself. Raise an error if one cannot be repeated."""
    steps = main.manifest.get("steps")
    runs = [main.step(step["step"]) for step in steps] if steps else [main]
    for step, run in zip(steps or (), runs, strict=False):
        if step.get("created", run.manifest["created"]) != run.manifest["created"]:
            raise InputError(f"{run.name} was replaced after its study ended. Run the study again.")
    for run in runs:
        if problem := next(file_problems(run), None):
            raise TriptychError(f"{run.path} was altered: {problem}. There is nothing to confirm.")
        if REQUEST_FILE not in run.manifest.get("saved", {}):
            raise InputError(
                f"{run.name} holds no saved code, as it is an older run or its function was too "
                "large. Run its command under another name=, and `triptych compare` the two."
            )
    return runs


def _repeat(
    run: Results, every: list[Results], args: argparse.Namespace, project: Path | None
) -> str:
    """Compute one run again and print what is found. Return why it is not reproduced, if so.

    A step gets the inputs that it had, so a study is reproduced if each of its steps is.
    """
    with _computed_again(run, every, args, project, None) as (again, missing):
        releases = {each.manifest["versions"].get("triptych") for each in (run, again)}
        tables = differing_tables(run, again, may_add=len(releases) > 1)
        if ARTIFACT_FILES in tables and differ_only_in_dates(run, again):
            tables.remove(ARTIFACT_FILES)
            draw(
                [Note("Some of its files differ, but only in the dates that are stamped in them.")]
            )
        name = run.name if project else run.path
        draw(_findings(name, run, again, tables, missing))
    return f"{name} is not reproduced: the tables differ, in {', '.join(tables)}." if tables else ""


def debug_command(args: argparse.Namespace) -> None:
    """Compute one point again under the debugger: --point, or else the first that failed."""
    with _opened(args) as (run, project):
        if steps := run.manifest.get("steps"):
            runs = ", ".join(step["run"] for step in steps)
            raise InputError(f"{run.name} is a study. Name the run of one step: {runs}.")
        _debug(runs_to_repeat(run)[0], args, project)


def _debug(run: Results, args: argparse.Namespace, project: Path | None) -> None:
    failed = (row["point"] for row in unfinished_points(run) if row["state"] == PointState.FAILED)
    if (point := next(failed, None) if args.point is None else args.point) is None:
        raise InputError(f"no point of {run.name} failed. Choose one with --point.")
    if point >= len(run.parameters):
        raise InputError(f"--point {point}: the run's points are 0 to {len(run.parameters) - 1}.")
    with _computed_again(run, [run], args, project, point) as (again, _):
        for row in unfinished_points(again):
            if row["error"]:
                raise TriptychError(f"point {point} failed: {row['error']}")
    draw([Answer(f"Point {point} ({run.label(point)}) did not fail here.")])


@contextlib.contextmanager
def _opened(args: argparse.Namespace) -> Iterator[tuple[Results, Path | None]]:
    """Yield the run that the arguments name and, for a pack, the folder of its project's files."""
    if "=" in args.run and not Path(args.run).is_file():
        args.run, args.overrides = "latest", [args.run, *args.overrides]
    if not Path(args.run).is_file():
        yield load(args.run, args.out), None
        return
    with tempfile.TemporaryDirectory(prefix="triptych") as scratch:
        run, contents = unpack(args.run, Path(scratch))
        for name, why in contents.left_out.items():
            say(f"The pack lacks {name}, as {why.partition(':')[0]}.")
        yield run, Path(scratch, PROJECT)


@contextlib.contextmanager
def _computed_again(
    run: Results,
    every: list[Results],
    args: argparse.Namespace,
    project: Path | None,
    point: int | None,
) -> Iterator[tuple[Results, list[str]]]:
    """Compute a run again in a scratch folder. Yield the results, and the missing files' names.

    With a `point`, only that one is computed, under the debugger.
    """
    settings, secrets = _settings(run, every, args.overrides)
    pythons = _pythons(run, settings.pop(PYTHON, None), args.rebuild)
    with tempfile.TemporaryDirectory(prefix="triptych") as scratch:
        out = Path(scratch, "out")
        settings |= {"out": str(out), "name": _NAME, "report": False}
        settings |= {} if point is None else {"executor.kind": "inline", "executor.timeout": None}
        place = run.name if project else run.path
        say(f"Running the code that is saved in {place}, with an empty store.")
        missing = restore(run, folder := Path(scratch, "work"), args.home, secrets, project)
        chosen = None if point is None else (point, run.parameters[point])
        asked = {"settings": settings, "secrets": secrets, "point": chosen, "pythons": pythons}
        status = _drive(asked, folder)
        if not (out / _NAME / MANIFEST).exists():
            problem = f"{run.path} could not be computed again (exit status {status})."
            hint = "" if args.rebuild else " If its Python or a library is gone, add --rebuild."
            raise TriptychError(problem + hint)
        yield Results(Location.parse(str(out / _NAME))), missing


def _settings(
    run: Results, every: list[Results], overrides: list[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return a rerun's settings, and the values of the secrets that were withheld from the run.

    A secret that the overrides do not give is taken from the environment variable of its name.
    """
    needed = [name for own in every for name in own.manifest.get("withheld", {}).get("needed", [])]
    secrets = {name: os.environ[name] for name in needed if name in os.environ}
    kind = run.manifest["config"]["executor"]["kind"]
    settings: dict[str, Any] = {"executor.address": None, "executor.workers": None}
    settings["executor.kind"] = "local" if kind == "slurm" else kind
    for name, _, value in (text.partition("=") for text in overrides):
        if name in needed:
            secrets[name] = value
            continue
        if name.partition(".")[0] not in ("executor", "resources", PYTHON):
            raise InputError(
                f"rerun takes only executor keys, resources and python, and not {name}. "
                "Use `triptych run`."
            )
        settings["executor.kind" if name == "executor" else name] = value
    return settings, secrets


def _pythons(run: Results, named: str | None, rebuilds: bool) -> dict[str, str]:
    """Return, by their tags, what is to take the place of the Pythons that a run used."""
    if named and rebuilds:
        raise InputError("give python= or --rebuild, and not both.")
    if named:
        return {ANY: str(Path(named).absolute()) if Path(named).exists() else named}
    if not rebuilds:
        return {}
    facts = [each for each in run.manifest["dependencies"] if each["kind"] == LibraryFact.kind]
    older: dict[str, Any] = {"version": run.manifest["versions"]["python"], "libraries": {}}
    built = {}
    for tag, python in run.manifest.get("pythons", {"": older}).items():
        own = (each for each in facts if each.get("python", "") == tag)
        used = {f["name"]: f["digest"] for f in own if f["name"] not in ("python", "triptych")}
        for name, version in used.items():
            if REINSTALLABLE in version or EDITED in version:
                raise InputError(
                    f"the run's {name} came from a folder or from git, or was edited, so it cannot "
                    "be rebuilt. Install it in an environment, and name that as python=."
                )
        built[tag] = exactly(python["version"], used, python["libraries"] | used)
    return built | ({ANY: built[tag]} if len(built) == 1 else {})


def _drive(asked: dict[str, Any], folder: Path) -> int:
    """Run the rerun's driver in `folder`, and return its exit status.

    It runs in a fresh Python, which has imported none of the user's modules as they are today.
    """
    paths = filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, paths))}
    theirs, ours = os.pipe()
    options: Any = {"cwd": folder, "env": environment, "pass_fds": [theirs]}
    if not asked["point"]:  # the debugger needs the terminal
        options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    words = [sys.executable, "-m", "triptych.cli.saved_run_driver", str(theirs)]
    with subprocess.Popen(words, **options) as child:
        try:
            os.close(theirs)
            with os.fdopen(ours, "w") as pipe:
                json.dump(asked, pipe)
            for line in child.stderr or ():
                say(line.decode(errors="replace").rstrip())
            child.wait()
        except KeyboardInterrupt:
            child.terminate()
            raise
    return int(child.returncode)


def _findings(
    name: str, run: Results, again: Results, tables: list[str], missing: list[str]
) -> Iterator[Block]:
    if not tables:
        yield Answer(f"{name} is reproduced: every result that it holds is identical.")
    if failed := [row for row in unfinished_points(again) if row["state"] == PointState.FAILED]:
        yield Note(f"{counted(len(failed), 'point')} failed, the first with: {failed[0]['error']}")
    for table in tables:
        yield from _rows_that_differ(run, again, table)
    changed = [*(f"{file} is missing" for file in missing), *changes(run.manifest, again.manifest)]
    if changed:
        yield Note(f"The environment differs: {summed_up(changed, 20)}.")
    elif not failed:  # a point that failed may not have got as far as what differs
        yield Note("The code, the libraries and the data that it read are the same.")
    if edits := [kept["edit"] for kept in run.manifest.get("kept", ())]:
        verdict = "may be why the tables differ" if tables else "changed no result"
        yield Note(f"Points were kept across an edit, which {verdict}: {summed_up(edits)}.")
    elif tables and not changed and not failed:
        yield Note("Look for unseeded random numbers, the clock, or a server.")


def _rows_that_differ(run: Results, again: Results, table: str) -> Iterator[Block]:
    schemas = [each[table].schema if table in each else None for each in (run, again)]
    if None in schemas or schemas[0] != schemas[1]:
        old, new = (", ".join(f"{f.name} {f.type}" for f in each or ()) for each in schemas)
        yield Answer(
            f"{table} had the columns {old or 'of no table'}, and now has {new or 'none'}."
        )
        return
    with connect() as connection:
        connection.register("run", run[table])
        connection.register("rerun", again[table])
        only = {
            a: connection.sql(f"from {a} except all from {b}")
            for a, b in (("run", "rerun"), ("rerun", "run"))
        }
        counts = {name: len(rows) for name, rows in only.items()}
        if not any(counts.values()):
            yield Answer(f"{table} has the same rows in another order.")
        for name, rows in only.items():
            first = query_output.rows_of(rows.order("point").limit(_SHOWN_ROWS).to_arrow_table())
            shown = [
                {k: repr(v) if isinstance(v, float) else v for k, v in r.items()} for r in first
            ]
            yield Table(
                f"{table}: {counted(counts[name], 'row')} only in the {name}", shown, counts[name]
            )
