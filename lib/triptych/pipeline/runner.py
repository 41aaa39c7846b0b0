"""Takes one run from start to finish: reuses its folder, or replays its plans and publishes."""

import contextlib
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ..base import interrupts
from ..base.errors import InputError, RunError, TriptychError
from ..base.location import Location, writing_to
from ..base.resources import Resources
from ..cluster.staging import shipment_of
from ..config.run_setup import RunSetup
from ..config.sweep import Sweep
from ..config.task_pythons import where_it_runs
from ..engine.computation import Computation, Workload
from ..engine.outcomes import Computed
from ..engine.progress import Display, Status
from ..engine.run_checker import RunChecker
from ..engine.waves import Waves
from ..executors import factory
from ..executors.interface import Executor
from ..executors.pool import Pool, Waiting, to_the_end
from ..jobspec.session import current
from ..rows.spool import Spool
from ..runs.file_names import SALT
from ..runs.folder_swap import settle
from ..runs.live_log import LiveFolder
from ..runs.manifest import Manifest, version_of, write_manifest
from ..runs.publish import check_replaceable, claim, draft_of, latest_name, mark_latest
from ..runs.results import Results
from ..runs.states import RunState
from ..runs.status import beating, read_status, status_file
from ..runtime.messages import RunContext
from ..store.stamps import StampFile, trust_untouched
from ..worker.client import interpreter_here
from . import previous_run
from .redaction import in_words
from .run_writer import RunWriter


@dataclass(frozen=True)
class Finished:
    """A run's results, with whether they were reused and how many tasks they took."""

    results: Results
    reused: bool
    """The folder already held this run, and nothing was computed."""
    has_replaced: bool = False
    computed_tasks: int = 0
    stored_tasks: int = 0


@contextlib.contextmanager
def execute(sweep: Sweep, display: Display) -> Iterator[Finished]:
    """Compute or reuse a sweep's run, and yield the outcome.

    A run that was computed keeps its folder from other runs until the block ends.
    """
    with contextlib.ExitStack() as held:
        with closing(pool_for([sweep], display)) as pool:
            finished = to_the_end(stages(sweep, display, pool, held), pool)
        yield finished


def stages(
    sweep: Sweep, display: Display, pool: Pool, held: contextlib.ExitStack
) -> Waiting[Finished]:
    """Return the existing run if it is up to date, else compute and publish a new one.

    Meanwhile it yields how long it can wait. If it computes, it leaves the lock on its folder in
    `held`.
    """
    run = _Run(sweep, display)
    settle(sweep.folder)
    if finished := run.answer_from_its_folder():
        return finished
    computation = run.computation()  # a search that cannot work is refused before any writing
    held.enter_context(claim(sweep.out, sweep.name, display.say))
    return run.answer_from_its_folder() or (yield from run.compute_and_publish(computation, pool))


def pool_for(setups: list[RunSetup], display: Display) -> Pool:
    """Return a pool for some runs to share, which makes their executor when it is needed."""
    first, demands = setups[0], list(dict.fromkeys(setup.demand for setup in setups))

    def executor() -> Executor:
        machine = first.executor, demands, first.offered, first.out
        return factory.executor_for(*machine, display, lambda: shipment_of(setups))

    pool = Pool(executor, is_shared=len(setups) > 1)
    if pool.is_shared and demands != [Resources()]:
        pool.executor.check()  # so that no step runs if a later one cannot
    return pool


def rehearse(sweep: Sweep) -> tuple[list[str | None], list[str]]:
    """Do a dry run of a sweep, which writes nothing to `out`.

    Return two lists: for each point, why it would be computed, or None; and the reasons why the
    folder would be replaced.
    """
    run = _Run(sweep, Display())
    reasons = list(run.reasons_to_run())
    if run.previous and not reasons and not sweep.is_adaptive:
        return [None] * len(sweep.points), []
    points = run.computation().rehearse(run.checker)
    return [point.error if point.is_unstored else None for point in points], reasons


class _Run:
    def __init__(self, sweep: Sweep, display: Display) -> None:
        self._sweep, self._display = sweep, display
        self._out, self._name, self._folder = sweep.out, sweep.name, sweep.folder
        self._writer = RunWriter(sweep)
        self._wanted = self._writer.description()
        self._why: str | None = None
        self.previous: Manifest | None = None
        self._environment = self._as_compared(current().environment)
        self.checker = self._new_checker()

    def computation(self) -> Computation:
        """Hand the sweep over to the engine."""
        sweep = self._sweep
        work = Workload(
            points=sweep.points,
            waves=_waves_of(sweep),
            size=sweep.size,
            tables=sweep.tables,
            demand=sweep.demand,
            out=self._out,
            name=self._name,
            force=sweep.request.force,
            keep=sweep.request.keep,
            label=self._writer.label,
            describe=self._writer.description,
            scrub=self._writer.scrub,
        )
        return Computation(work, self._display)

    def reasons_to_run(self) -> Iterator[str]:
        """Read the folder afresh, and yield each reason to replace its run.

        It yields nothing if the run is up to date, or if the folder holds none.
        """
        sweep = self._sweep
        self.previous = previous_run.find(self._folder)
        typed_names = set[str]().union(*(loaded.recorder.names for loaded in sweep.jobs.values()))
        about = self._salt(), self._attempt(), sweep.settings.ignore, sweep.given, typed_names
        self.checker = self._new_checker(*about)
        if self.previous:
            if sweep.request.force:
                yield "--force"
            declared = (fact for loaded in sweep.jobs.values() for fact in loaded.declared)
            yield from previous_run.reasons_to_run(
                self._folder, self.previous, self._wanted, declared, self.checker
            )

    def answer_from_its_folder(self) -> Finished | None:
        """Return the existing run if it is up to date, else None.

        Raise an error if it is out of date and may not be replaced.
        """
        self._why, previous = next(self.reasons_to_run(), None), self.previous
        if previous is None:
            return None
        if self._why is None:
            results = Results(self._folder)
            if results.manifest["created"] != previous["created"]:
                return None
            mark_latest(self._out, self._name)
            with contextlib.suppress(OSError):
                status = read_status(self._out, self._name)
                if status and status["state"] == RunState.STOPPED:
                    status_file(self._out, self._name).delete_file()
                    LiveFolder(self._out, self._name).clear()
            return Finished(results, reused=True)
        check_replaceable(self._folder, self._why)
        study = self._sweep.request.study
        may_go = self._sweep.settings.overwrite or (study and previous.get("study") == study)
        if previous["identity"] != self._wanted["identity"] and not may_go:
            raise InputError(
                f"{self._folder} holds a run with another config or input file. "
                "Choose another name=, or add overwrite=true to replace it."
            )
        return None

    def compute_and_publish(self, computation: Computation, pool: Pool) -> Waiting[Finished]:
        sweep, status, started = self._sweep, Status(self._sweep.size), time.time_ns()
        context = self._context()
        for loaded in sweep.jobs.values():
            for message in where_it_runs(loaded, sweep.request.placement):
                self._display.say_once(message)
        with closing(Spool(self._out)) as spool, self._announced(status, context):
            computed = yield from computation.compute(context, self.checker, spool, status, pool)
            # The steps after it must see that a step now fails. Its last run stays as a version.
            if self.previous and not sweep.request.study:
                try:
                    overwrite = sweep.settings.overwrite
                    previous_run.keep_the_better(self._folder, self.previous, computed, overwrite)
                except RunError:
                    status.is_abandoned = True
                    raise
            manifest = self._publish(computed)
        results = Results(self._folder)
        if results.manifest["created"] != manifest["created"]:
            raise RunError(
                f"another run has just replaced {self._folder}. "
                f"See `triptych history {self._name}`."
            )
        if not sweep.executor.address:
            trust_untouched(computed.all_facts, started - 2 * 10**9)
        StampFile(self._folder).write(manifest, self.checker)
        has_replaced = self.previous is not None and results.version > version_of(self.previous)
        return Finished(
            results,
            reused=False,
            has_replaced=has_replaced,
            computed_tasks=status.computed_tasks,
            stored_tasks=status.stored_tasks,
        )

    def _publish(self, computed: Computed) -> Manifest:
        with draft_of(self._folder) as draft:
            copy, checker = Location.parse(str(draft)), self.checker
            manifest = self._writer.write(draft, computed, checker.attempt, checker.salt)
            if "withheld" in manifest:
                self._display.say(in_words(manifest["withheld"]))
            write_manifest(copy, manifest)
            if previous := previous_run.find(self._folder):
                check_replaceable(self._folder, "it was frozen while this ran")
            self.previous = previous
            force = self._sweep.request.force
            manifest |= previous_run.succession(self._folder, previous, copy, self._why, force)
            write_manifest(copy, manifest)
            interrupts.check()
        return manifest

    def _new_checker(self, *settings: Any) -> RunChecker:
        return RunChecker(self._sweep.pythons, self._as_compared, current().environment, *settings)

    def _as_compared(self, environment: Mapping[str, str]) -> Mapping[str, str]:
        if self._sweep.executor.kind != "slurm":
            return environment
        from ..executors.slurm.commands import environment_of_results

        return environment_of_results(environment, self._sweep.executor.setup)

    def _context(self) -> RunContext:
        sweep, checker, session = self._sweep, self.checker, current()
        if not checker.salt:
            checker.salt = secrets.token_hex(16)
            with writing_to(self._out):
                (self._out / SALT).write(checker.salt.encode())
        here = interpreter_here(self._environment, session.path)
        return RunContext(
            token=secrets.token_hex(16),
            out=self._out.path if self._out.is_local else sweep.settings.out,
            name=self._name,
            attempt=checker.attempt,
            salt=checker.salt,
            timeout=sweep.executor.timeout,
            watch=sweep.settings.watch,
            ignore=tuple(sweep.settings.ignore),
            force=sweep.request.force,
            is_debugged=sweep.request.is_debugged,
            interpreter=None if sweep.executor.address else here,
            threads=sweep.demand.threads,
            gpu_share=min(sweep.demand.gpus or 1, 1),
            is_on_a_node=bool(sweep.executor.address) or sweep.executor.kind == "slurm",
            given=sweep.given,
            keeps_edits=sweep.request.keep,
            retries=0 if sweep.request.is_debugged else sweep.settings.retries,
        )

    def _salt(self) -> str:
        with contextlib.suppress(OSError, UnicodeError):
            return (self._out / SALT).read().decode()
        return ""

    def _attempt(self) -> str:
        """Return the attempt id of the unfinished run that this one resumes, or else a new one."""
        unfinished: Mapping[str, Any] | None = read_status(self._out, self._name)
        if not unfinished and self.previous and self.previous["state"] != RunState.COMPLETE:
            unfinished = self.previous
        return str((unfinished or {}).get("attempt") or secrets.token_hex(8))

    @contextlib.contextmanager
    def _announced(self, status: Status, context: RunContext) -> Iterator[None]:
        """Mark the run as the latest, and keep its status file up to date during the block.

        The run is the latest from its start, so that `show` tells of it if it is killed.
        """
        out, name = self._out, self._name
        before, is_published = latest_name(out), False
        command, jobs = self._wanted["command"], [*self._wanted["jobs"]]
        about = {
            "token": context.token,
            "attempt": context.attempt,
            "command": command,
            "jobs": jobs,
        }
        mark_latest(out, name)
        try:
            with beating(out, name, lambda: about | status.counts()):
                yield
            is_published = True
        except TriptychError:
            status.is_abandoned |= not (status.computed_tasks or status.stored_tasks)
            raise
        finally:
            with contextlib.suppress(OSError):
                if is_published or status.is_abandoned:
                    status_file(out, name).delete_file()
                    LiveFolder(out, name).clear()
                mark_latest(out, before if status.is_abandoned else name)


def _waves_of(sweep: Sweep) -> Waves:
    """Return what chooses a sweep's points. Only a search or a precision goal loads DuckDB."""
    if sweep.request.space:
        from ..search.trials import Search

        return Search(sweep.search, sweep.points, sweep.tables, sweep.request, sweep.settings.where)
    if sweep.precision.of:
        from ..search.precision import Precision

        return Precision(sweep.precision, sweep.points, sweep.tables)
    return Waves(list(sweep.points))
