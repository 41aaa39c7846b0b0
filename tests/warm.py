"""Keeps the shipped jobs' task processes from one test to the next.

Loading a job's kernels takes a second, and hundreds of tests run one. A process is kept only while
it has read nothing but Triptych's own code and libraries, so no test sees another's files.
"""

from triptych.tracking.facts import LibraryFact, ModuleFact
from triptych.worker.client import TaskProcess
from triptych.worker.messages import Reply

idle = {}


class KeptProcess(TaskProcess):
    def __new__(cls, context, job):
        is_plain = job.module.startswith("triptych.jobs.") and not job.set_by_hand
        if not (is_plain and context.is_inline and not context.timeout):
            return TaskProcess(context, job)
        return idle.pop(job.module, None) or super().__new__(cls)

    def __init__(self, context, job):
        if not hasattr(self, "module"):
            super().__init__(context, job)
            self.module, self.is_clean = job.module, True

    def run(self, bundle, services):
        answer = yield from super().run(bundle, services)
        self.is_clean &= isinstance(answer, Reply) and not answer.is_last
        for link in answer.links.values() if self.is_clean else ():
            self.is_clean &= all(map(_is_shipped, link.facts))
        return answer

    def close(self):
        if self.is_clean and self._is_idle and self.module not in idle:
            idle[self.module] = self
        else:
            super().close()


def _is_shipped(fact):
    is_code = isinstance(fact, ModuleFact) and (fact.name.startswith("triptych") or not fact.path)
    return is_code or isinstance(fact, LibraryFact)
