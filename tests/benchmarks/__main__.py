"""`make bench`: every benchmark beside its peers. `ARGS="life season.rating_update"` picks some."""

import contextlib
import importlib
import sys
import tempfile

PARTS = ("grid", "life", "season", "ratings", "matchmaker", "pipeline", "functions", "keeping")
PARTS += ("overheads", "files", "studies", "programs", "tournaments", "slurm")

print("| Measure | Result | Target | Detail |\n|---|---|---|---|", flush=True)
for wanted in sys.argv[1:] or PARTS:
    part, _, only = wanted.partition(".")
    for benchmark in importlib.import_module(f"tests.benchmarks.{part}").BENCHMARKS:
        if only not in ("", benchmark.__name__):
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for name, value, unit, at_least, at_most, detail in benchmark():
                target = f"≥ {at_least:g}" if at_least else f"≤ {at_most:g}" if at_most else ""
                is_missed = bool(value < (at_least or 0) or value > (at_most or value))
                shown = f"{value:,.0f}" if value >= 100 else f"{value:.{3 if unit else 4}g}"
                print(
                    f"| {name} | {shown} {unit} | {target}{' MISSED' * is_missed} | {detail} |",
                    flush=True,
                )
