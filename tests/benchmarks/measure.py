"""Stopwatches. Kernels are compiled and Ray is started before any of them runs."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import psutil

from tests.support import TRIPTYCH, family, rows
from triptych.api import prepare
from triptych.engine.progress import Display
from triptych.executors import factory
from triptych.jobspec.session import session
from triptych.pipeline import runner

JOBS = str(Path(__file__).with_name("jobs"))


COMMAND = str(Path(sys.executable).with_name("triptych"))


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""


def seconds(action, repeats=1):
    """The best of a few."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def in_turns(*actions, repeats=3):
    """Each action's times. They take turns, so that the machine's drift falls on all alike."""
    return list(
        zip(*([seconds(action) for action in actions] for _ in range(repeats)), strict=True)
    )


def ratio(name, above, below, at_least=None, at_most=None, unit="s"):
    """The median of the paired ratios, with their range."""
    each = [a / b for a, b in zip(above, below, strict=True)]
    runs = f"{min(each):.3g} to {max(each):.3g} in {len(each)} runs" if each[1:] else "one run"
    detail = f"{runs}; {median(above):.3g} {unit} against {median(below):.3g} {unit}"
    return Figure(name, median(each), "x", at_least, at_most, detail)


def less(times, others):
    return [a - b for a, b in zip(times, others, strict=True)]


def fresh_out():
    return f"out={tempfile.mkdtemp(dir='.')}"


def execute(*overrides):
    """From the overrides to the published run folder, with nothing stored unless `out` is given."""
    with (
        session(),
        runner.execute(prepare([fresh_out(), *overrides], True, JOBS), Display()) as finished,
    ):
        assert finished.results.manifest["state"] != "failed", rows(finished.results, "points")
        return finished.results


def inline(*overrides):
    return execute(*overrides, "executor=inline")


def task_seconds(results):
    """By point."""
    totals = [0.0] * results["points"].count_rows()
    for task in rows(results, "tasks"):
        totals[task["point"]] += task["seconds"]
    return totals


@contextlib.contextmanager
def running_ray(workers):
    """Every `execute` in the block shares one Ray session, unless it is inline."""
    sweep = prepare(["job=loads", "executor=ray", f"executor.workers={workers}"], False, JOBS)
    usual = factory.executor_for
    ray = usual(sweep.executor, [sweep.demand], sweep.offered, sweep.out, Display(), None)

    def shared(config, *rest):
        return usual(config, *rest) if config.kind == "inline" else ray

    with (
        contextlib.closing(ray),
        patch.object(ray, "close"),
        patch.object(factory, "executor_for", shared),
    ):
        execute("job=loads:busy", "job.number=range(8)", "job.seconds=0.3")
        yield


def process(*words, **options):
    """An action that runs a whole command, which must end well."""

    def action():
        done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done

    return action


def afresh(action, *folders):
    """The same action with nothing stored. Folders are only renamed, which takes no time."""

    def first_time():
        for folder in filter(os.path.exists, folders):
            Path(folder).rename(tempfile.mkdtemp(dir="."))
        action()

    return first_time


class Usage(NamedTuple):
    seconds: float
    driver_gb: float
    largest_gb: float


def usage(*words):
    """A whole command: its time, and the peak memory of the driver and of its largest process."""
    started, peaks = time.perf_counter(), {}
    driver = psutil.Popen([*TRIPTYCH, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while driver.poll() is None:
        for process in family(driver):
            with contextlib.suppress(OSError, IndexError):
                peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1]
                peaks[process.pid] = int(peak.split()[0]) * 1024 / 1e9
        with contextlib.suppress(psutil.TimeoutExpired):
            driver.wait(0.2)
    assert driver.returncode == 0, words
    return Usage(time.perf_counter() - started, peaks[driver.pid], max(peaks.values()))
