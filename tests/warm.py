"""Keeps the shipped jobs' task processes from one test to the next.

Loading a job's kernels takes a second, and hundreds of tests run one. A process is kept only while
it has read nothing but Triptych's own code and libraries, so no test sees another's files.
"""

from triptych.runtime.messages import Reply
from triptych.worker.client import TemplateProcess

idle = {}


class KeptProcess(TemplateProcess):
    def __new__(cls, context, job, preload):
        is_plain = (
            job.module.startswith("triptych.jobs.")
            and job.is_shared
            and not (job.before or job.after or job.guests)
        )
        if not (is_plain and context.is_inline and not context.timeout):
            return TemplateProcess(context, job, preload)
        return idle.pop(job.module, None) or super().__new__(cls)

    def __init__(self, context, job, preload):
        if not hasattr(self, "module"):
            super().__init__(context, job, preload)
            self.module, self.is_clean = job.module, True

    def run(self, bundle, services):
        answer = yield from super().run(bundle, services)
        self.is_clean &= isinstance(answer, Reply) and not answer.successor
        for link in answer.links.values() if self.is_clean else ():
            self.is_clean &= all(map(_is_shipped, link.facts))
        return answer

    def close(self):
        if self.is_clean and self._is_idle and self.module not in idle:
            idle[self.module] = self
        else:
            super().close()


def _is_shipped(fact):
    is_unset = fact.kind == "variable" and fact.digest == "absent"
    is_general = fact.kind in ("library", "imports", "environment", "given")
    return is_unset or is_general or (fact.kind == "module" and fact.is_triptychs)
