"""`make bench`: every benchmark beside its peers. `ARGS="life season.rating_update"` picks some."""

import contextlib
import importlib
import sys
import tempfile
import time
import traceback

PARTS = ("isolation", "overheads", "files", "studies", "programs", "slurm", "tournaments", "grid")
PARTS += ("life", "season", "ratings", "matchmaker", "pipeline", "workers", "functions", "keeping")
PARTS += ("gaussian", "board")


def row(name, value, unit, at_least, at_most, detail):
    target = f"≥ {at_least:g}" if at_least else f"≤ {at_most:g}" if at_most else ""
    is_missed = bool(value < (at_least or value) or value > (at_most or value))
    shown = f"{value:,.0f}" if value >= 100 else f"{value:.{3 if unit else 4}g}"
    return f"| {name} | {shown} {unit} | {target}{' MISSED' if is_missed else ''} | {detail} |"


def chosen(words):
    for wanted in words:
        part, _, only = wanted.partition(".")
        every = importlib.import_module(f"tests.benchmarks.{part}").BENCHMARKS
        yield from ((f"{part}.{b.__name__}", b) for b in every if only in ("", b.__name__))


failed, began = [], time.monotonic()
print("| Measure | Result | Target | Detail |\n|---|---|---|---|", flush=True)
for name, benchmark in chosen(sys.argv[1:] or PARTS):
    started = time.monotonic()
    try:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for figure in benchmark():
                print(row(*figure), flush=True)
    except Exception:  # one failure must not cost the benchmarks after it
        traceback.print_exc()
        failed.append(name)
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
print(f"All took {(time.monotonic() - began) / 60:.0f} min", file=sys.stderr)
sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
