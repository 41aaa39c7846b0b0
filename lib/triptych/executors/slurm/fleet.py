"""Keeps as many Slurm jobs as the waiting work can use, and no more."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...base.errors import RunError
from ...base.fingerprint import fingerprint
from ...base.resources import CPU, GPU, MEMORY, Amounts, Resources
from ..config import ExecutorConfig
from .commands import Job, Slurm, SlurmError, log_option, options_of

OWN_MEMORY = 2**30
"""What a worker keeps for Ray and Python."""
_USUAL_WORKERS = 10
_IDLE_SECONDS = 10
_RETRY_SECONDS = 60
_SLOWEST_POLL_SECONDS = 15
_FAILED_STARTS = 3
_SUBMITTED_AT_ONCE = 20


def kind_of(demand: Resources) -> str:
    """Return a label for the resources that a demand names besides cores and memory.

    A task runs only on a worker of its kind, so none keeps a GPU from those that need it.
    """
    return fingerprint(sorted(demand.amounts.keys() - {CPU, MEMORY}))[:12]


@dataclass
class Worker:
    """A Slurm job that is, or will be, a node of the driver's Ray."""

    job: Job
    demand: Resources
    """What it was asked for."""
    offer: Amounts
    """Its resources: as expected until it joins, and then as they are."""
    has_joined: bool = False
    needed_at: float = field(default_factory=time.monotonic)
    seen_at: float = 0.0
    """When Ray last listed it."""

    def takes(self, demand: Resources) -> bool:
        """Return whether this worker is of a demand's kind, and large enough for it."""
        return kind_of(demand) == kind_of(self.demand) and demand.times_in(self.offer) > 0


class Fleet:
    """A driver's Slurm workers, which it submits, follows and cancels."""

    def __init__(
        self,
        slurm: Slurm,
        config: ExecutorConfig,
        script: Path,
        demands: list[Resources],
        say: Callable[[str], None],
    ) -> None:
        self._slurm, self._config, self._script, self._say = slurm, config, script, say
        self._demands, self.name = demands, script.parent.name
        self._workers: dict[str, Worker] = {}
        self._usual_memory = math.inf
        """What a worker offers when no memory is asked for."""
        self._failed_starts = 0
        self._next_poll = self._next_submission = 0.0
        self._changed_at = time.monotonic()
        self._last_end = -math.inf, ""

    @property
    def is_starting(self) -> bool:
        """Return whether some worker's job has started and has not yet joined Ray."""
        return any(not (w.has_joined or w.job.is_pending) for w in self._workers.values())

    @property
    def note(self) -> str:
        """Return a line that counts the running, starting and pending workers, or "" for none."""
        workers = self._workers.values()
        pending = [worker.job.reason for worker in workers if worker.job.is_pending]
        running = sum(worker.has_joined for worker in workers)
        reasons = ", ".join(sorted(set(pending) - {"None", ""}))
        counts = {
            "running": running,
            "starting": len(workers) - running - len(pending),
            f"pending ({reasons})" if reasons else "pending": len(pending),
        }
        parts = [f"{count} {state}" for state, count in counts.items() if count]
        return f"Slurm workers: {', '.join(parts)}" if parts else ""

    def check(self, demand: Resources) -> None:
        """Raise SlurmError if Slurm would refuse a worker for a demand. No job is submitted."""
        self._slurm.submit(self.name, self._script, ["--test-only", *self._options(demand)])

    def adjust(
        self,
        wanted: Mapping[Resources, int],
        offers: Mapping[str, Amounts],
        busy: set[str],
    ) -> None:
        """Cancel spare workers, and submit more for the `wanted` bundles that none can take.

        `offers` has the workers that have joined Ray, and `busy` those that have a task, both by
        job id.
        """
        for name in offers.keys() & self._workers.keys():
            if not self._workers[name].has_joined:
                self._join(self._workers[name], offers[name])
        if self._workers and time.monotonic() > self._next_poll:
            self._poll()
        unmet = self._share_out(wanted, busy)
        self._release(offers.keys())
        most = (self._config.workers or _USUAL_WORKERS) - len(self._workers)
        for _ in range(min(most, _SUBMITTED_AT_ONCE)):
            if not +unmet or (self._workers and time.monotonic() < self._next_submission):
                return
            # A demand that no worker can take comes first.
            demand = min(+unmet, key=lambda each: wanted[each] - unmet[each])
            unmet[demand] -= self._add(demand)

    def recent_end(self) -> str | None:
        """Return Slurm's state or reason for a worker that has just ended, or None if none has."""
        if time.monotonic() - self._last_end[0] > 1:
            self._poll()
        at, state = self._last_end
        return state if time.monotonic() - at < _RETRY_SECONDS else None

    def _share_out(self, wanted: Mapping[Resources, int], busy: set[str]) -> Counter[Resources]:
        """Mark the workers that are needed, and return the bundles that none of them could take."""
        unmet, workers = Counter(wanted), self._workers.values()
        for worker in sorted(workers, key=lambda w: (w.job.id not in busy, not w.has_joined)):
            fitting = [demand for demand in +unmet if worker.takes(demand)]
            if fitting:
                demand = worker.demand if worker.demand in fitting else fitting[0]
                unmet[demand] -= demand.times_in(worker.offer)
            if fitting or worker.job.id in busy:
                worker.needed_at = time.monotonic()
        return unmet

    def _release(self, reachable: Collection[str]) -> None:
        """Cancel idle workers, and those that Ray has lost though Slurm still runs them."""
        now = time.monotonic()
        for name in self._workers.keys() & reachable:
            self._workers[name].seen_at = now
        spare = [
            name
            for name, worker in self._workers.items()
            if min(worker.needed_at, worker.seen_at if worker.has_joined else now)
            < now - _IDLE_SECONDS
        ]
        if spare:
            with contextlib.suppress(SlurmError):  # they are still spare at the next look
                self._slurm.cancel(spare)
                self._workers = {n: w for n, w in self._workers.items() if n not in spare}

    def _add(self, demand: Resources) -> int:
        """Submit a worker for a demand, and return how many such tasks it will take at once.

        If Slurm refuses, return 0, or raise SlurmError if no other worker takes the demand.
        """
        options, offer = self._options(demand), self._shape(demand)
        try:
            name = self._slurm.submit(self.name, self._script, options)
        except SlurmError as error:
            if not any(worker.takes(demand) for worker in self._workers.values()):
                raise SlurmError(f"Slurm refused a worker: {error}") from None
            self._say(f"Slurm refused a further worker: {error}")
            self._next_submission = time.monotonic() + _RETRY_SECONDS
            return 0
        expected = {MEMORY: self._usual_memory, **offer}
        self._workers[name] = Worker(Job(name, "PENDING", ""), demand, expected)
        self._changed_at = self._next_poll = time.monotonic()
        return demand.times_in(expected)

    def _shape(self, demand: Resources) -> Amounts:
        """Return the resources to ask of Slurm for a worker that takes a demand.

        Memory that only a plan declares is asked for once a worker has turned out to have too
        little, and is rounded up so that other tasks fit too.
        """
        sharing = max(1, *(int(1 / (share or 1) + 1e-9) for share in (demand.gpus, demand.cpus)))
        count = self._config.tasks_per_worker or sharing
        if not any(0 < demand.memory == each.memory for each in self._demands):
            is_short = demand.memory > self._usual_memory
            demand = replace(demand, memory=is_short * 2 ** demand.memory.bit_length())
        return {name: math.ceil(count * amount - 1e-9) for name, amount in demand.amounts.items()}

    def _options(self, demand: Resources) -> list[str]:
        shape = dict(self._shape(demand))
        words = ["--nodes=1", "--ntasks=1", "--no-requeue", f"--cpus-per-task={shape.pop(CPU)}"]
        if MEMORY in shape:
            words.append(f"--mem={math.ceil((shape.pop(MEMORY) + OWN_MEMORY) / 2**20)}M")
        named = [f"{name}={count}" for name, count in shape.items() if name != GPU]
        if shape:
            generic = (f"{'gpu' if name == GPU else name}:{n}" for name, n in shape.items())
            words.append(f"--gres={','.join(generic)}")
        words.append(
            f"--export=ALL,TRIPTYCH_KIND={kind_of(demand)},TRIPTYCH_NAMED={':'.join(named)}"
        )
        return [*words, *options_of(self._config), log_option(self._script.with_name("%j.log"))]

    def _join(self, worker: Worker, offer: Amounts) -> None:
        if MEMORY not in (shape := self._shape(worker.demand)):
            self._usual_memory = offer.get(MEMORY, 0)
        asked = replace(worker.demand, memory=worker.demand.memory * (MEMORY in shape))
        if not asked.times_in(offer):
            fix = "Drop what overrules it from executor.options"
            raise RunError(str(asked.refusal([offer], "a Slurm worker", fix)))
        worker.offer, worker.has_joined, self._failed_starts = offer, True, 0
        worker.job = worker.job._replace(state="RUNNING")

    def _poll(self) -> None:
        """Read the workers' states from Slurm's queue, and set the time of the next look.

        That is soon after a change and seldom otherwise, as the controller serves everyone.
        """
        now = time.monotonic()
        self._next_poll = now + min(_SLOWEST_POLL_SECONDS, 1 + (now - self._changed_at) / 10)
        try:
            jobs = self._slurm.jobs(self.name)
        except SlurmError as error:
            self._say(f"Slurm's queue could not be read, so it is asked again: {error}")
            return
        for name, worker in list(self._workers.items()):
            job = jobs.get(name, Job(name, "COMPLETED", ""))
            if job.state != worker.job.state:
                self._changed_at = now
            worker.job = job
            if job.hopelessness:
                raise SlurmError(job.hopelessness)
            if job.has_ended:
                self._end(self._workers.pop(name))

    def _end(self, worker: Worker) -> None:
        job = worker.job
        if worker.has_joined:
            if job.state != "OUT_OF_MEMORY":
                state = job.state if job.reason in ("None", "") else job.reason
                self._last_end = time.monotonic(), state
            return
        self._failed_starts += 1
        if self._failed_starts < _FAILED_STARTS:
            return
        log = self._script.with_name(f"{job.id}.log")
        lines = log.read_text(errors="replace").splitlines()[-15:] if log.exists() else []
        ending = "\n".join([f"The log of job {job.id} ends:", *lines])
        absent = f"Job {job.id} left no log ({job.state}). The nodes must see {log.parent}."
        problem = f"Slurm workers keep ending before they join. {ending if lines else absent}"
        if not any(each.has_joined for each in self._workers.values()):
            raise SlurmError(problem)
        self._say(problem if self._failed_starts == _FAILED_STARTS else "Some workers still fail.")
        self._next_submission = time.monotonic() + _RETRY_SECONDS
