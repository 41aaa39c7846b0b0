"""A worker's place for running bundles, which keeps the templates of its recent jobs."""

import contextlib
import pickle
import uuid
from collections.abc import Callable
from typing import Any

from ..runtime.facts.kinds import Fact
from ..runtime.messages import (
    Bundle,
    Interpreter,
    JobSpec,
    Preload,
    Reply,
    RunContext,
    TaskCall,
    TaskFunction,
    TaskResult,
    WorkerFailure,
)
from .client import Services, Steps, TemplateProcess, to_the_end
from .failures import result_of_failure
from .other_python import BridgedProcess

_JOBS_KEPT_LOADED = 3

Process = TemplateProcess | BridgedProcess


class Slot:
    """Runs one bundle at a time. Each recent job of each run has a process of its own."""

    def __init__(self) -> None:
        self.running: Process | None = None
        self.gpus: tuple[str, ...] = ()
        """The GPUs on which its process may hold memory."""
        self._processes: dict[tuple[str, ...], Process] = {}
        self._preloads: dict[tuple[str, ...], Preload] = {}

    def run(self, context: RunContext, bundle: Bundle, services: Services) -> Steps:
        """Run a bundle as `TemplateProcess.run` does, starting its job's process if need be."""
        job, gpus = bundle.job, context.gpus or ()
        name = context.token, job.name, job.python.tag if job.python else ""
        if gpus != self.gpus or (gpus and name not in self._processes):
            self.close()
        self.gpus = gpus
        if (process := self._processes.pop(name, None)) and not process.is_alive:
            process.close()
            process = None
        if len(self._processes) >= _JOBS_KEPT_LOADED:
            self._processes.pop(next(iter(self._processes))).close()
        start = BridgedProcess if job.python else TemplateProcess
        process = process or start(context, job, self._preloads.get(name, Preload()))
        self._processes[name] = self.running = process
        try:
            answer = yield from self.running.run(bundle, services)
        finally:
            self.running = None
        if isinstance(answer, Reply) and answer.successor:
            self._preloads[name] = answer.successor
        if isinstance(answer, WorkerFailure) or answer.successor:
            self._processes.pop(name).close()
        return answer

    def close(self) -> None:
        """End all of the slot's processes, which frees its GPUs. It can still be used."""
        while self._processes:
            self._processes.popitem()[1].close()
        self.gpus = ()


def call_once(
    function: Callable[[Any], Any], argument: Any, here: Interpreter, job: JobSpec
) -> tuple[TaskResult, set[Fact]]:
    """Call one of Triptych's functions in a fresh task process. Return its result and its facts."""
    context, call = RunContext(uuid.uuid4().hex, interpreter=here), pickle.dumps(((argument,), []))
    job = job._replace(is_shared=True)
    bundle = Bundle(
        job, [TaskFunction(function.__module__, function.__name__)], [TaskCall(0, call)]
    )
    with contextlib.closing(Slot()) as slot:
        reply = to_the_end(slot.run(context, bundle, {}))
    if isinstance(reply, WorkerFailure):
        return result_of_failure(reply, job.name, None), set()
    facts = {fact for link in reply.links.values() for fact in link.facts}
    return TaskResult(*reply.results[0]), facts
