"""The habits that most easily pass from point to point, on Ray and on Slurm."""

import contextlib
import subprocess
import sys

import pytest

from tests.libraries.comparing import POINTS, alone, lay_out
from tests.slurm.cluster import is_possible, two_nodes
from tests.support import command, require, values, write

pytestmark = pytest.mark.libraries
NAMES = (
    *("torch_optimizer", "shell_jobs", "timer_signals", "jax_precision", "gym_registry"),
    *("absl_flags", "xarray_options", "patched_class", "subclasses", "named_logger"),
    *("ctypes_library", "start_method", "event_loop", "log_file", "closed_at_exit"),
    *("spawn_pool", "joblib_pool", "many_files"),
)
SCRIPT = """
import sys
import gymnasium, mpmath, triptych
import registering

mpmath.mp.dps = 40

def f(k: int):
    made = gymnasium.make("Own-v0").spec.max_episode_steps
    return made * float(mpmath.mpf(1) + mpmath.mpf(10) ** -20 - 1)

print(*triptych.sweep(f, k=[0, 1], executor=sys.argv[1], workers=1).frame().value)
"""
REGISTERING = """
import gymnasium
gymnasium.register("Own-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=1)
"""


@pytest.mark.parametrize("executor", ["ray", "slurm"])
def test_a_sweep_gives_what_plain_python_gives_and_is_then_reused(executor):
    require(executor != "slurm" or is_possible(), "Slurm, munge and a network namespace")
    jobs = ",".join(lay_out(name)[0].removeprefix("job=") for name in NAMES)
    right = [value for name in NAMES for value in alone(name)]
    words = "run", "-m", f"job={jobs}", f"job.k=range({len(POINTS)})", "report=false"
    words += f"executor={executor}", "executor.workers=1"
    write("script.py", SCRIPT), write("registering.py", REGISTERING)
    with two_nodes() if executor == "slurm" else contextlib.nullcontext() as slurm:
        prefix, env = (slurm.prefix, slurm.environment) if slurm else ([], None)
        done = command(*words, prefix=prefix, env=env)
        assert done.returncode == 0, done.stderr
        assert values() == right
        write("NOTES.md", "A new file costs nothing.")
        asked = command(*words, "--dry-run", prefix=prefix, env=env).stdout
        assert asked.count(" yes") >= len(right) - len(POINTS)  # one habit rewrites its input
        script = [*prefix, sys.executable, "script.py", executor]
        done = subprocess.run(script, env=env, capture_output=True, text=True)
        assert done.stdout.split()[-2:] == ["1e-20", "1e-20"], done.stderr
