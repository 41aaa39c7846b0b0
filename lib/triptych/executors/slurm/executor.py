"""`executor=slurm`: this process is the head of a private Ray, and Slurm jobs join it."""

import contextlib
import json
import secrets
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ...base.errors import InputError
from ...base.location import Location, reason
from ...base.resources import CPU, Resources
from ...jobspec.session import current
from ...runtime.messages import Cause, WorkerFailure
from ..config import ExecutorConfig
from ..interface import Answer
from ..on_ray import RayExecutor
from ..private_ray import private_ray
from .commands import Slurm, SlurmError, own_jobs, private_folder, write_private, write_script
from .fleet import Fleet, kind_of
from .node import DRIVER_FILE, JOB_LABEL, KIND_LABEL

_ADJUST_SECONDS = 0.2


class SlurmExecutor(RayExecutor):
    """An executor whose Ray workers are Slurm jobs, submitted and cancelled as the work demands."""

    can_grow = True

    def __init__(
        self,
        config: ExecutorConfig,
        demands: list[Resources],
        say: Callable[[str], None],
        out: Location,
    ) -> None:
        super().__init__(demands, say)
        self._config, self._results = config, out
        self._wanted: Counter[Resources] = Counter()
        self._fleet: Fleet | None = None
        self._next_adjustment = 0.0

    def check(self) -> None:
        """Ask Slurm whether it would take a worker for each demand. Raise InputError if not."""
        fleet = self._prepare()
        for demand in self._demands:
            try:
                fleet.check(demand)
            except SlurmError as error:
                raise InputError(f"Slurm refused a worker: {error}") from None

    def show_demand(self, bundles: Mapping[Resources, int]) -> None:
        """Record how many bundles could run, and grow or shrink the fleet if that is due."""
        self._wanted = Counter(bundles)
        if self._ray and self._fleet and time.monotonic() > self._next_adjustment:
            self._next_adjustment = time.monotonic() + _ADJUST_SECONDS
            self._adjust(self._fleet)

    def wait(self, seconds: float) -> list[Answer]:
        """Return the bundles that have ended, blaming a kill on Slurm if it just ended a worker."""
        answers = super().wait(seconds)
        for index, (submission, answer) in enumerate(answers):
            is_killed = isinstance(answer, WorkerFailure) and answer.cause is Cause.KILLED
            if is_killed and self._fleet and (how := self._fleet.recent_end()):
                answers[index] = submission, WorkerFailure(Cause.WORKER_ENDED, detail=how)
        return answers

    def _open(self) -> None:
        """Submit the first workers, and then start the Ray head.

        In that order they start meanwhile, and a refusal comes at once.
        """
        fleet = self._prepare()
        try:
            fleet.adjust(self._wanted, {}, set())
        except SlurmError as error:
            raise InputError(str(error)) from None
        self._say(f"Asking Slurm for workers, as jobs named {fleet.name}.")
        self._session.enter_context(private_ray({}, self._token, self._door.getsockname()[0]))

    def _labels_for(self, demand: Resources) -> dict[str, str]:
        return {KIND_LABEL: kind_of(demand)}

    def _prepare(self) -> Fleet:
        if self._fleet is None:
            config, slurm = self._config, Slurm(current().environment)
            self._door = self._session.enter_context(_listening(config, slurm))
            folder = private_folder(self._results, "triptych")
            self._session.enter_context(_cancelled_at_the_end(slurm, folder))
            self._token = secrets.token_hex(32)
            about = {"door": self._door.getsockname()[:2], "token": self._token}
            write_private(folder / DRIVER_FILE, json.dumps(about))
            script = write_script(folder, f"{__package__}.node", config.setup)
            self._fleet = Fleet(slurm, config, script, self._demands, self._say)
        return self._fleet

    def _adjust(self, fleet: Fleet) -> None:
        self._admit_workers()
        if fleet.is_starting:
            self._nodes.survey()
            self._follow_nodes()
        jobs = {key: node["Labels"][JOB_LABEL] for key, node in self._nodes.alive.items()}
        offers = {job: self._nodes.alive[key]["Resources"] for key, job in jobs.items()}
        free = self._nodes.free().items()
        busy = {jobs[key] for key, own in free if own.get(CPU) != offers[jobs[key]][CPU]}
        sent = self._out + Counter(submission.demand for submission in self._held)
        fleet.adjust(self._wanted | sent, offers, busy)
        self.note = fleet.note

    def _admit_workers(self) -> None:
        """Accept the workers that have connected, and send each Ray's address.

        Each keeps the connection, whose end tells it that the driver has gone.
        """
        with contextlib.suppress(OSError):
            while True:
                worker = self._session.enter_context(self._door.accept()[0])
                address = sys.modules["ray"].get_runtime_context().gcs_address
                worker.sendall(f"{address}\n".encode())


def _listening(config: ExecutorConfig, slurm: Slurm) -> socket.socket:
    host = config.host or slurm.own_address(config.partition)
    try:
        door = socket.create_server((host, 0), backlog=1024)
    except OSError as error:
        raise InputError(
            f"cannot listen at {host} ({reason(error)}). "
            "Give one of this machine's addresses as executor.host."
        ) from None
    door.setblocking(False)
    return door


@contextlib.contextmanager
def _cancelled_at_the_end(slurm: Slurm, folder: Path) -> Iterator[None]:
    """Cancel a folder's jobs and delete the folder when the block or this process ends.

    A small shell waits for this process to end, however it does, and then tidies up.
    """
    tidying = 'trap "" TERM HUP; read _; scancel --quiet "$1" "$2"; rm -rf -- "$0"'
    with subprocess.Popen(
        ["sh", "-c", tidying, folder, *own_jobs(folder.name)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=slurm.environment,
        start_new_session=True,
    ):
        try:
            yield
        finally:
            with contextlib.suppress(SlurmError):
                slurm.cancel_all(folder.name)
