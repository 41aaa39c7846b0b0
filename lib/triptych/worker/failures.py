"""Explains a task process that ended before it replied, and says how often to try again."""

import os
import re
import signal

from ..base.errors import amount_of_memory
from ..runtime.folders import PACKAGE
from ..runtime.messages import Cause, TaskFunction, TaskResult, WorkerFailure

_TRIES = {Cause.TIMEOUT: 1, Cause.EXIT: 1, Cause.CRASH: 2, Cause.MEMORY: 3}
_USUAL_TRIES, _TRIES_WITH_CHECKPOINTS = 9, 1000
_DUMP = re.compile(r"^(Timeout \(\d+:\d+:[\d.]+\)!|Fatal Python error: .*)$", re.M)
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')


def tries(cause: Cause, function: TaskFunction) -> int:
    """Return how many times in all to try a task whose process is lost for this cause.

    A task that saves checkpoints may need many workers, one after another.
    """
    if cause is Cause.WORKER_ENDED and function.folder:
        return _TRIES_WITH_CHECKPOINTS
    return _TRIES.get(cause, _USUAL_TRIES)


def failure_from(status: int, last_words: str, culprit: int) -> WorkerFailure:
    """Work out why a task process ended, from its exit status and what it printed last.

    faulthandler writes a traceback when native code crashes, and when a timeout is met.
    """
    if dump := _DUMP.search(last_words):
        cause = Cause.TIMEOUT if dump[0].startswith("Timeout") else Cause.CRASH
    else:
        cause = Cause.EXIT if status >= 0 else Cause.KILLED
    detail = f"exit status {status}" if status >= 0 else str(signal.strsignal(-status))
    return WorkerFailure(cause, last_words, detail=detail, culprit=culprit)


def result_of_failure(loss: WorkerFailure, function: str, timeout: float | None) -> TaskResult:
    """Return the failed result of a task whose process was lost, with an error that says why."""
    dump = _DUMP.search(loss.words)
    printed, trace = loss.words[: dump.start() if dump else None], ""
    if dump:
        trace = _running_thread(loss.words[dump.start() :])
    frames = [frame for frame in _FRAME.findall(trace) if "site-packages" not in frame[0]]
    frames = [frame for frame in frames if "/lib/python" not in frame[0]] or _FRAME.findall(trace)
    place = ""
    for file, line, name in frames[:1]:
        place = f" in {name} ({os.path.basename(file)}, line {line})"
    if loss.cause is Cause.TIMEOUT:
        error = f"{function} timed out{place}: executor.timeout is {timeout:g} s"
    elif loss.cause is Cause.CRASH and dump:
        error = f"{function} crashed its worker{place}: {dump[0].partition(': ')[2]}"
    elif loss.cause is Cause.EXIT:
        error = (
            f"{function} ended its process with {loss.detail}, as os._exit does, and gave nothing"
        )
    elif loss.cause is Cause.MEMORY:
        needed = f" It needs more than {amount_of_memory(loss.memory)}." if loss.memory else ""
        error = (
            f"Ray's memory monitor killed {function}, as its node ran out of memory.{needed} "
            "Give it less work, or a larger machine"
        )
    elif loss.cause is Cause.WORKER_ENDED:
        error = (
            f"{function} kept losing its Slurm job before it finished ({loss.detail}). "
            "Raise executor.time, or save checkpoints in a parameter of type triptych.Folder"
        )
    else:
        error = (
            f"the worker of {function} was lost on each of {_USUAL_TRIES} tries "
            f"({loss.detail}). Something killed it: check the node's memory"
        )
    return TaskResult(b"", error, trace, log=printed or None)


def _running_thread(dump: str) -> str:
    """Return the task's own traceback from a dump of faulthandler's.

    A timeout lists every thread. The task's is the one that passes through the task process.
    """
    heading, _, rest = dump.partition("\n")
    threads = [text for text in rest.split("\n\n") if f"{PACKAGE}/runtime/tasks.py" in text]
    own = threads[0].partition(f'  File "{PACKAGE}')[0] if threads else ""
    return f"{heading}\n{own if _FRAME.search(own) else rest}"
