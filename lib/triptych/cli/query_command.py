"""`triptych query`, which runs SQL over the tables of one or more runs."""

import argparse
import os
import re
import sys
import uuid
from decimal import Decimal
from pathlib import Path

from ..analysis.pooling_checks import first_seen, made_differently
from ..analysis.run_list import entries_in, runs_table
from ..base.errors import InputError
from ..base.location import Location, reason
from ..base.text import say
from ..runs import query_output
from ..runs.database import Database
from ..runs.lookup import load_even_if_running
from ..runs.results import Results
from ..views.blocks import Note, Table, counted
from .output_files import check_output
from .terminal import draw

_SHOWN_ROWS = 200


def query_command(args: argparse.Namespace) -> None:
    """Print or write the result of SQL over runs. With no SQL, list their tables and columns."""
    names, sql = args.words, None
    if names and _is_sql(names[-1], args.home):
        *names, sql = names
    if args.all and names:
        raise InputError(f"--all takes every run in {args.home}. Drop it, or drop {names[0]}.")
    entries = entries_in(Location.parse(args.home)) if args.all else []
    if args.all and not entries:
        raise InputError(f"there is no run in {args.home} yet. Try `triptych run`.")
    names = [
        entry.folder.shown if "://" in args.home else entry.folder.path for entry in entries
    ] or names
    runs = [load_even_if_running(name, args.out) for name in names or ["latest"]]
    data = _pooled(runs, args.distinct, is_quiet=args.all and not _reads_tables(sql, runs))
    if args.all:
        data.add("runs", runs_table(entries))
    if args.output:
        check_output(Location.parse(args.output), runs)
    if sql is None:
        for table in data.tables:
            columns = ", ".join(f"{name} {kind}" for name, kind in data.columns(table).items())
            draw([Note(f"{table}: {columns}\n")])
    elif args.output:
        _write_file(data.batches(sql), Path(args.output), args)
    elif args.csv or args.json:
        (query_output.write_csv if args.csv else query_output.write_json)(
            data.batches(sql), sys.stdout
        )
    else:
        _print_table(data.batches(sql))
    if units := {f"{name} is in {unit.name}": None for (_, name), unit in data.units.items()}:
        say(f"In SQL, {', '.join(units)}.")


def _pooled(runs: list[Results], is_distinct: bool, is_quiet: bool) -> Database:
    if len(runs) == 1 or is_quiet:
        return Database(runs)
    for warning in made_differently(runs):
        say(warning)
    own, repeats = first_seen(runs)
    if repeats and not is_distinct:
        say(
            f"These runs share points: {counted(repeats, 'point')} would be counted again. "
            "Add --distinct to count each once."
        )
    return Database(runs, own if is_distinct and repeats else None)


def _reads_tables(sql: str | None, runs: list[Results]) -> bool:
    return any(table in re.findall(r"\w+", (sql or "").lower()) for run in runs for table in run)


def _is_sql(word: str, out: str) -> bool:
    """Return whether an argument is SQL: it has spaces in it, and is not a run's folder."""
    if len(word.split()) == 1:
        return False
    name = re.sub("@[0-9]+$", "", word)
    return not word.strip() or not any(os.path.isdir(Path(home, name)) for home in ("", out))  # noqa: PTH112


def _print_table(batches: query_output.Batches) -> None:
    rows: list[dict[str, object]] = []
    for batch in batches:
        for row in query_output.rows_of(batch.slice(0, _SHOWN_ROWS + 1 - len(rows))):
            rows.append({k: _exact(v) for k, v in row.items()})
        if len(rows) > _SHOWN_ROWS:
            break
    draw([Table("", rows[:_SHOWN_ROWS]) if rows else Note("No rows.")])
    if len(rows) > _SHOWN_ROWS:
        draw(
            [Note(f"These are the first {_SHOWN_ROWS} rows. --csv, --json or --output gives all.")]
        )


def _exact(value: object) -> object:
    """Return a float as a Decimal of ten digits, and any other value unchanged.

    Summaries round their floats, but a query's reader wants the digits.
    """
    return Decimal(f"{value:.10g}") if isinstance(value, float) else value


def _write_file(batches: query_output.Batches, path: Path, args: argparse.Namespace) -> None:
    kind = ".csv" if args.csv else ".json" if args.json else path.suffix.lower()
    if kind not in (".csv", ".json", ".parquet"):
        raise InputError(f"--output {path} must end in .parquet, .csv or .json.")
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            query_output.write(batches, file, kind)
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {reason(error)}. Choose another --output."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
    print(path)
