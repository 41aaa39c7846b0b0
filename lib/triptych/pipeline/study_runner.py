"""Runs a study's steps, each as soon as those that it needs have ended."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

from ..base.errors import TriptychError
from ..base.location import Location
from ..base.text import redact
from ..config.step_inputs import FinishedStep, inputs_of
from ..config.steps import setups_of
from ..config.study import Step, Study
from ..config.sweep import Sweep
from ..config.validation import validate
from ..engine.progress import Display, Status
from ..executors.pool import Pool, Waiting, to_the_end
from ..runs.publish import claim, mark_latest
from ..runs.results import Results
from ..runs.study_folder import StepState, check_place, write_study
from .redaction import Redactor
from .runner import Finished, pool_for, rehearse, stages
from .step_order import StepOrder


@dataclass
class StepResult:
    """The outcome of one step of a study: its state, its run if it has one, and any error."""

    state: StepState
    finished: Finished | None = None
    error: str | None = None
    sweep: Sweep | None = None

    @property
    def is_cut_short(self) -> bool:
        """Return whether the step began, and then stopped with no run to show."""
        return self.state is StepState.FAILED and self.finished is None

    @property
    def work(self) -> str:
        """Return a few words on what the step took, such as "left alone" or "computed"."""
        if self.finished is None:
            return "not run"
        if self.finished.reused:
            return "left alone"
        computed, stored = self.finished.computed_tasks, self.finished.stored_tasks
        return f"{computed:,} computed, {stored:,} reused" if stored else "computed"


def run_study(
    study: Study, display: Display, finish: Callable[[Sweep, Finished], None]
) -> tuple[Results, dict[str, StepResult]]:
    """Run a study's steps and write its folder. Return its results, and each step's outcome.

    `finish` is called for each step while its folder is still held.
    """
    setups = setups_of(study)
    check_place((out := setups[0].out) / study.name)
    with claim(out, study.name, display.say), closing(pool_for(setups, display)) as pool:
        ended = _run_in_order(study, out, pool, display, finish)
        words = Redactor(setups).study_command(study.command)
        rows = [_row(study, name, ended[name]) for name in study.steps]
        write_study(out / study.name, shlex.join(words), rows)
    mark_latest(out, study.name)
    return Results(out / study.name), {name: ended[name] for name in study.steps}


def rehearse_study(study: Study) -> Iterator[tuple[str, str | None]]:
    """Yield each step's name with why it would be computed, or with None if it is up to date."""
    runs: dict[str, FinishedStep] = {}
    for name, step in StepOrder(study, setups_of(study)[0].out).steps():
        if changing := [each for each in step.needs if each not in runs]:
            spared = "is spared if that comes out the same and its own code and inputs still hold"
            yield name, f"it needs {' and '.join(changing)}, and {spared}"
            continue
        sweep = _sweep_of(step, runs)
        causes, reasons = rehearse(sweep)
        if not (why := [*filter(None, causes), *reasons]) and sweep.folder.exists():
            runs[name] = FinishedStep(sweep.points, Results(sweep.folder))
        count = f"{sweep.size - causes.count(None):,} of {sweep.size:,} points"
        yield (
            name,
            None if name in runs else f"{next(iter(why), 'its folder is missing')} ({count})",
        )


def _run_in_order(
    study: Study,
    out: Location,
    pool: Pool,
    display: Display,
    finish: Callable[[Sweep, Finished], None],
) -> dict[str, StepResult]:
    """Run the steps, and again if one turns out to have read a file that another wrote."""
    order, earlier = StepOrder(study, out), dict[str, StepResult]()
    while True:
        ended = to_the_end(_run_steps(study, pool, display, finish), pool)
        for name, result in earlier.items():  # what an earlier round computed was still computed
            if result.state is StepState.COMPLETE and ended[name].work == "left alone":
                ended[name] = result
        cut_short = [name for name, result in ended.items() if result.is_cut_short]
        if not (reasons := order.learn(cut_short)):
            return ended
        for reason in reasons:
            display.say(reason)
        for step in study.steps.values():
            step.request = replace(step.request, force=False)
        earlier = ended


def _run_steps(
    study: Study, pool: Pool, display: Display, finish: Callable[[Sweep, Finished], None]
) -> Waiting[dict[str, StepResult]]:
    ended, statuses = dict[str, StepResult](), dict[str, Status]()
    running: dict[str, Waiting[StepResult]] = {}
    try:
        while len(ended) < len(study.steps):
            for name, step in study.steps.items():
                if name not in (*ended, *running) and ended.keys() >= set(step.needs):
                    own = _StepDisplay(name, display, statuses)
                    running[name] = _run_step(study, name, ended, pool, own, finish)
            yield min(_advance(running, ended))
    finally:
        for stage in running.values():
            stage.close()
    return ended


def _advance(running: dict[str, Waiting[StepResult]], ended: dict[str, StepResult]) -> list[float]:
    """Give each running step a turn, and return how many seconds each can wait."""
    waits = []
    for name, stage in list(running.items()):
        try:
            waits.append(next(stage))
        except StopIteration as end:
            ended[name] = end.value
            del running[name]
            waits.append(0)
    return waits


def _run_step(
    study: Study,
    name: str,
    ended: dict[str, StepResult],
    pool: Pool,
    display: Display,
    finish: Callable[[Sweep, Finished], None],
) -> Waiting[StepResult]:
    step, runs = study.steps[name], {}
    for other in step.needs:
        finished, sweep = ended[other].finished, ended[other].sweep
        if not (finished and sweep) or not (
            ended[other].state is StepState.COMPLETE or study.is_partial
        ):
            hint = " Add --partial to go on without its unfinished points." if finished else ""
            return StepResult(
                StepState.STOPPED, error=f"it needs {other}, which did not finish.{hint}"
            )
        runs[other] = FinishedStep(sweep.points, finished.results)
    try:
        sweep = _sweep_of(step, runs)
        with ExitStack() as held:
            finished = yield from stages(sweep, display, pool, held)
            finish(sweep, finished)
    except TriptychError as error:
        return StepResult(StepState.FAILED, error=redact(str(error)))
    state, lacks = StepState(finished.results.manifest["state"]), "; ".join(sweep.request.lacks)
    caveat = f"it rests on part of its input: {lacks}." if lacks else None
    return StepResult(state, finished, caveat, sweep)


def _sweep_of(step: Step, finished: dict[str, FinishedStep]) -> Sweep:
    is_here = not step.request.settings.get("executor.address")
    return validate(*inputs_of(step, finished, is_here))


def _row(study: Study, name: str, result: StepResult) -> dict[str, Any]:
    run = result.finished.results if result.finished else None
    return {
        "step": name,
        "run": study.run_name(name),
        "state": result.state.value,
        "needs": study.steps[name].needs,
        "points": run and len(run.parameters),
        "version": run and run.version,
        "created": run and run.manifest["created"],
        "error": result.error,
    }


class _StepDisplay(Display):
    """Shows the running steps as one run, and puts a step's name before its messages."""

    def __init__(self, name: str, whole: Display, statuses: dict[str, Status]) -> None:
        super().__init__()
        self._name, self._whole, self._statuses = name, whole, statuses

    def update(self, status: Status) -> None:
        self._statuses[self._name] = status
        every = self._statuses.values()
        counts = "finished", "failed", "computed_tasks", "stored_tasks", "under_way"
        total = Status(sum(each.points for each in every))
        vars(total).update({name: sum(vars(each)[name] for each in every) for name in counts})
        active = ((name, *point) for name, each in self._statuses.items() for point in each.active)
        total.active = [(f"{name}: {label}", note) for name, label, note in active][: Status.SHOWN]
        total.slow = [line for each in every for line in each.slow]
        total.workers = status.workers
        self._whole.update(total)

    def say(self, message: str) -> None:
        self._whole.say(f"{self._name}: {message}")

    def make_way(self) -> None:
        self._whole.make_way()
