"""Computes the results of a sweep's points, a wave at a time."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import pyarrow as pa

from ..base import interrupts
from ..base.errors import RunError
from ..base.location import Location
from ..base.resources import Resources
from ..executors.interface import Executor, Sender
from ..executors.pool import Pool, Share, Waiting, to_the_end
from ..jobspec.loaded_job import LoadedJob
from ..jobspec.point_list import PointList
from ..jobspec.points import Point
from ..rows.schemas import Inferred
from ..rows.spool import Spool
from ..runs.live_log import LiveFolder
from ..runs.manifest import Manifest
from ..runs.states import PointState
from ..runtime.facts.kinds import Fact
from ..runtime.messages import RunContext
from ..store.cleaning import record_use
from ..store.store import Store
from .cache import ResultCache
from .consistency import Consistency
from .job_state import JobState
from .live_writer import LiveWriter
from .outcomes import Computed, PointResult
from .progress import Display, Status
from .run_checker import RunChecker
from .scheduler import Scheduler
from .waves import Waves


@dataclass(frozen=True)
class Workload:
    """All that the engine is told of a run."""

    points: PointList
    waves: Waves
    size: int
    """How many points are expected."""
    tables: dict[str, pa.Schema | None]
    demand: Resources
    out: Location
    name: str
    force: bool
    keep: bool
    label: Callable[[Point], str]
    """Names a point in messages."""
    describe: Callable[[], Manifest]
    """Returns the run's config so far, for those who read its rows while it runs."""
    scrub: Callable[[str], str]
    """Takes the secrets out of a text, for the same readers."""


class Computation:
    """The running of a workload's plans, whether for real or as a dry run."""

    def __init__(self, work: Workload, display: Display) -> None:
        self._work, self._display, self._waves = work, display, work.waves
        self._jobs: dict[tuple[str, str | None], JobState] = {}
        self._schemas = work.tables
        self._plans_share_state = False

    def rehearse(self, checker: RunChecker) -> list[PointResult]:
        """Return the points' results in a dry run, where each stops at its first unstored task."""
        with closing(Spool(self._work.out, scratch=True)) as spool:
            store, status = Store(self._work.out, read_only=True), Status(self._work.size)
            self._open_jobs(store, spool, checker, Consistency(checker, self._display.say))
            scheduler = self._scheduler(
                None, RunContext("", keeps_edits=self._work.keep), store, status, None
            )
            return to_the_end(self._run_waves(scheduler), Pool(Executor, is_shared=False))

    def compute(
        self, context: RunContext, checker: RunChecker, spool: Spool, status: Status, pool: Pool
    ) -> Waiting[Computed]:
        """Run every wave on the pool, and return the results with their facts, ready to write.

        Raise RunError if an input changed during the run.
        """
        work, display, started = self._work, self._display, time.monotonic()
        store, consistency = Store(work.out), Consistency(checker, display.say_once)
        executor = Share(pool)
        live = LiveWriter(LiveFolder(work.out, work.name), work.describe, work.scrub)
        try:
            self._open_jobs(store, spool, checker, consistency)
            scheduler = self._scheduler(executor, context, store, status, live)
            points = yield from self._run_waves(scheduler)
            scheduler.remark_on_starting(time.monotonic() - started)
        finally:
            with interrupts.held():
                try:
                    store.close()
                finally:
                    executor.close()
        interrupts.check()
        status.is_last, status.active, status.slow, status.under_way = True, [], [], 0
        status.points, status.workers = len(points), ""
        display.update(status)
        caches = [job.cache for job in self._jobs.values()]
        record_use(work.out, work.name, [(bytes(c.keys_used), c.traces_used) for c in caches])
        facts: dict[str, set[Fact]] = {name: set() for name in work.points.jobs}
        for (name, _), job in self._jobs.items():
            facts[name] |= job.facts()
        seconds, waves = time.monotonic() - started, self._waves
        findings = waves.findings | scheduler.said()
        computed = Computed(points, self._schemas, facts, seconds, waves.tables, findings)
        consistency.finish(computed.all_facts)
        return computed

    def _open_jobs(
        self, store: Store, spool: Spool, checker: RunChecker, consistency: Consistency
    ) -> None:
        for name, loaded in self._work.points.jobs.items():
            for asked, python in loaded.pythons.items():
                cache = ResultCache(loaded.job.family or name, store, checker, self._work.force)
                spec = python.spec if python else None
                spec = spec and spec._replace(variables=checker.environments[spec.tag])
                parts = cache, store, spool, consistency
                self._jobs[name, asked] = JobState(loaded, spec, *parts, self._work.keep)

    def _scheduler(
        self,
        executor: Executor | None,
        context: RunContext,
        store: Store,
        status: Status,
        live: LiveWriter | None,
    ) -> Scheduler:
        label, sender = self._work.label, Sender(context, store.deliver, self._work.demand)
        return Scheduler(self._jobs, executor, store, self._display, status, label, sender, live)

    def _run_waves(self, scheduler: Scheduler) -> Waiting[list[PointResult]]:
        tables, status = self._work.tables, scheduler.status
        inferred = {name: Inferred(name) for name, schema in tables.items() if schema is None}
        results: list[PointResult] = []
        for points in self._waves.waves():
            status.points = max(status.points, len(self._work.points))
            wave = yield from self._once_each(points, scheduler)
            for point, result in zip(points, wave, strict=True) if inferred else ():
                for table in inferred.values():
                    if clash := table.take(result.output, point.index):
                        result.fail(clash)
                        scheduler.note_failure(point, result)
            self._schemas = tables | {name: table.schema() for name, table in inferred.items()}
            results += wave
            if any(result.is_unstored for result in wave):
                break
            for failed in self._waves.take(points, wave, self._schemas):
                scheduler.note_failure(*failed)
        return results

    def _once_each(self, points: list[Point], scheduler: Scheduler) -> Waiting[list[PointResult]]:
        """Run a wave's points, and return their results in order.

        Points that differ only in keys that do not matter share the first one's rows.
        """
        firsts: dict[str, Point] = {}
        twins = [firsts.setdefault(p.question, p) if p.inactive_keys else p for p in points]
        own = [point for point, twin in zip(points, twins, strict=True) if twin is point]
        ended = yield from self._apart(own, scheduler)
        results = dict(zip((point.index for point in own), ended, strict=True))
        for point, twin in zip(points, twins, strict=True):
            if twin is not point:
                first = results[twin.index]
                results[point.index] = replace(first, output=first.output.without("tasks"))
                scheduler.status.finished += 1
                scheduler.status.failed += first.state is PointState.FAILED
        return [results[point.index] for point in points]

    def _apart(self, points: list[Point], scheduler: Scheduler) -> Waiting[list[PointResult]]:
        """Run some points so that no plan affects another, and return their results.

        Plans run side by side in this process. If they turn out to change their module's objects,
        the points are run again one at a time, each with the job loaded afresh.
        """
        if not self._plans_share_state:
            jobs = self._work.points.jobs.values() if self._work.size > 1 else ()
            before = {loaded: loaded.state_of_plan() for loaded in jobs if not loaded.is_function}
            counts = scheduler.status.finished, scheduler.status.failed
            results = yield from scheduler.run(points)
            changes = {job: name for job, old in before.items() if (name := _changed(old, job))}
            if not changes:
                return results
            for loaded, change in changes.items():
                self._keep_plans_apart(loaded, change)
            scheduler.status.finished, scheduler.status.failed = counts
        results = []
        for point in points:
            results += yield from scheduler.run([self._work.points.afresh(point)])
        return results

    def _keep_plans_apart(self, loaded: LoadedJob, change: str) -> None:
        problem = f"the plan of {loaded.job.name} changes {change}"
        if not loaded.can_be_loaded_afresh:
            raise RunError(
                f"{problem}, so its points would change one another. Keep that in a local "
                "variable, or do not import the job's module before the call."
            )
        self._display.say_once(f"Points take turns, since {problem}.")
        self._plans_share_state = True
        for asked in loaded.pythons:
            self._jobs[loaded.job.name, asked].may_restore = False


def _changed(before: dict[str, str], loaded: LoadedJob) -> str | None:
    """Return the name of an object that a plan has changed. A new import is no change."""
    known = {name.partition(".")[0] for name in before}
    now = loaded.state_of_plan().items()
    differing = [n for n, digest in now if n.partition(".")[0] in known and before.get(n) != digest]
    return differing[0] if differing else None
