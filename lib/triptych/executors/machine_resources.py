"""Works out what this machine offers to tasks, and which of its GPUs each one gets."""

import math
import os
import subprocess
from collections.abc import Iterable

from ..base.machine import total_memory, usable_cores
from ..base.resources import CPU, GPU, MEMORY, Amounts, Resources

VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"
Gpus = tuple[str, ...]
Taken = Iterable[tuple[Gpus, float | None]]
"""Each running task's GPUs, and the amount that it asked for."""
_SHARE_OF_MEMORY = 0.7
"""The share of the machine's memory that is offered to tasks which declare theirs."""


def local_gpus() -> list[str]:
    """Return the GPUs that the environment allows, or else all that NVIDIA's driver lists."""
    if (visible := os.environ.get(VISIBLE_GPUS)) is not None:
        names = (name.strip() for name in visible.split(","))
        return [name for name in names if name not in ("", "-1", "NoDevFiles")]
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [str(n) for n in range(sum(line[:4] == b"GPU " for line in listed.splitlines()))]


class Machine:
    """The cores, memory, GPUs and named resources that this machine offers to tasks."""

    def __init__(self, workers: int | None, named: Amounts, demands: list[Resources]) -> None:
        """Size the offer, and refuse a demand that it cannot meet.

        It looks for GPUs only if one is asked for.
        """
        self.cores = workers or usable_cores()
        self.gpus = local_gpus() if any(demand.gpus for demand in demands) else []
        memory = int(_SHARE_OF_MEMORY * total_memory())
        self.offer = {CPU: self.cores, GPU: len(self.gpus), MEMORY: memory, **named}
        for demand in demands:
            if not demand.times_in(self.offer):
                fix = "Ask for less, or use executor=slurm or `triptych submit`"
                for name in (name for name, amount in demand.named if amount > named.get(name, 0)):
                    fix = f"If it has more, add executor.resources.{name}=COUNT"
                if workers and (demand.cpus or 0) > workers:
                    fix = "Ask for less, or raise executor.workers"
                raise demand.refusal([self.offer], "this machine", fix)

    def gpus_for(self, wanted: float | None, taken: Taken, liked: Gpus) -> Gpus | None:
        """Return the GPUs to give a task, or None if the run leaves GPUs to its tasks.

        There are fewer than `wanted` if too few are free. A share goes to the fullest GPU that has
        room, which keeps whole ones for other tasks. Ties go to those that are `liked`.
        """
        if wanted is None and not self.gpus:
            return None
        free, share = dict.fromkeys(self.gpus, 1.0), min(wanted or 0, 1)
        for names, amount in taken:
            free |= {name: free[name] - min(amount or 0, 1) for name in names}
        fitting = [name for name, room in free.items() if room + 1e-9 >= share]
        fitting.sort(key=lambda name: (round(free[name], 6), name not in liked))
        return tuple(sorted(fitting[: math.ceil(wanted or 0)], key=self.gpus.index))
