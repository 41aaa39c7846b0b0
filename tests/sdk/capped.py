"""The command line in a process that the system stops if it takes too much time or memory."""

import os

from tests.support import command, limited

CPU_SECONDS, BYTES = 30, 10**9
_FEW_THREADS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
"""Each thread's stack and buffers count as data, and machines differ in their cores."""


def capped(*words):
    return command(
        *words, prefix=limited(cpu=CPU_SECONDS, data=BYTES), env=os.environ | _FEW_THREADS
    )


def capped_refusal(*keys):
    done = capped("run", *keys, "executor=inline")
    assert (done.returncode, done.stdout) == (2, ""), done.stderr[-600:]
    assert done.stderr.startswith("error: ") and len(done.stderr) < 300
    return done.stderr
