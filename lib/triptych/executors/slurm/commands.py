"""Wraps Slurm's sbatch, squeue, scancel and sinfo, and writes the files that its jobs need."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...base.errors import InputError, RunError
from ...base.fingerprint import fingerprint
from ...base.location import Location, writing_to
from ...runs.file_names import SLURM
from ...runtime.facts.file_states import content
from ...runtime.facts.kinds import SETUP
from ...runtime.folders import cache_folder
from ..config import ExecutorConfig

_FOR_CLIENTS = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")
_OF_A_JOB = ("SLURM_", "SLURMD_", "RAY_", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
_FILTERS = ("SQUEUE_", "SCANCEL_", "SINFO_")
"""Variables that would hide jobs or nodes from Slurm's commands."""
_OF_A_NODE = ("TMPDIR", "HOSTNAME", "XDG_RUNTIME_DIR", "SHLVL")
_SIZES = ("--cpus-per-task", "--mem", "--gres")
_WAITING = ("PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD")
_GOING = ("RUNNING", "SUSPENDED", "STOPPED", "RESIZING", "SIGNALING")
_NEVER = re.compile(
    r"Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)|QOSNotAllowed"
    r"|AccountNotAllowed|(QOS|Assoc)M(ax\w*Per(Job|Node)|in).*"
)
"""Reasons for which a job is pending, and which no amount of waiting mends."""
_ON_FAILURE = """trap 'echo "executor.setup failed at: $BASH_COMMAND"' ERR"""
_ANSWER_SECONDS, _LEAVING_SECONDS = 120, 15


class SlurmError(RunError):
    """A refusal or a failure of Slurm's, which holds Slurm's own message."""


class Job(NamedTuple):
    """A Slurm job as squeue lists it."""

    id: str
    state: str
    reason: str
    partitions: str = ""

    @property
    def is_pending(self) -> bool:
        """Return whether the job is still waiting to start."""
        return self.state in _WAITING

    @property
    def hopelessness(self) -> str:
        """Return a message if the job is pending for a reason that waiting cannot mend, else ""."""
        # With several partitions, the reason is only the last one's.
        if not (self.is_pending and _NEVER.fullmatch(self.reason)) or "," in self.partitions:
            return ""
        return (
            f"Slurm will never start such a job: {self.reason}. "
            "Ask for less time or fewer resources, or choose another executor.partition."
        )

    @property
    def has_ended(self) -> bool:
        """Return whether the job is neither waiting nor running."""
        return self.state not in _WAITING + _GOING

    @property
    def may_go_on(self) -> bool:
        """Return whether the job has not ended, or is in its epilog and so may be queued again."""
        return not self.has_ended or self.state == "COMPLETING"


class Slurm:
    """A client that runs Slurm's commands, and raises SlurmError if one fails."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        """Set the commands' environment. Raise InputError if there is no sbatch on its PATH.

        Inside a job, that job's own variables must not pass to the ones that it submits.
        """
        self.environment = _without(environment, (*_OF_A_JOB, *_FILTERS))
        if not shutil.which("sbatch", path=environment.get("PATH")):
            raise InputError(
                "this needs Slurm, and there is no sbatch here. Run it on the cluster's login node."
            )

    def submit(self, name: str, script: Path, options: Sequence[str]) -> str:
        """Submit a script with sbatch, and return the new job's id.

        The name comes after the options, so that none overrules it: jobs are found and cancelled by
        it.
        """
        try:
            said = self._ask("sbatch", "--parsable", *options, f"--job-name={name}", str(script))
        except SlurmError as error:
            sizes = " ".join(word for word in options if word.startswith(_SIZES))
            raise SlurmError(f"{error}. It was asked for {sizes}." if sizes else error) from None
        return said.strip().rpartition("\n")[2].partition(";")[0]

    def jobs(self, name: str) -> dict[str, Job]:
        """Return this user's jobs of a name, by id. Slurm lists an ended one for a few minutes."""
        listed = self._queue("--states=all", *own_jobs(name), "-o", "%i|%T|%r|%P")
        rows = (line.split("|", 3) for line in listed.splitlines() if line.count("|") > 2)
        return {row[0]: Job(*row) for row in rows}

    def cancel(self, ids: Iterable[str]) -> None:
        """Cancel the jobs that have these ids, without waiting for them to end."""
        self._ask("scancel", "--quiet", *ids)

    def cancel_all(self, name: str) -> None:
        """Cancel this user's jobs of a name, and wait a little for them to leave the queue."""
        self._ask("scancel", "--quiet", *own_jobs(name))
        deadline = time.monotonic() + _LEAVING_SECONDS
        while self._queue(*own_jobs(name)).strip() and time.monotonic() < deadline:
            time.sleep(0.2)

    def seconds_left(self, job: str) -> int | None:
        """Return the seconds until a job's time limit, or None if it has no limit."""
        days, _, clock = self._queue("-j", job, "-o", "%L").strip().rpartition("-")
        if not clock[:1].isdigit():
            return None
        parts = enumerate(reversed(clock.split(":")))
        return 86400 * int(days or 0) + sum(int(part) * int(60**place) for place, part in parts)

    def own_address(self, partition: str | None) -> str:
        """Return the address from which this machine reaches the nodes. No packet is sent."""
        only = f"--partition={partition}" if partition else "--all"
        nodes = self._ask("sinfo", "-h", "-N", only, "-o", "%o").split()
        for node in [*nodes[:20], socket.gethostname()]:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                try:
                    probe.connect((node, 1))
                except OSError:
                    continue
                return str(probe.getsockname()[0])
        raise InputError("no route leads to Slurm's nodes. Give this machine's as executor.host.")

    def _queue(self, *options: str) -> str:
        """Return squeue's output. Without `--all`, only root sees a hidden partition's jobs."""
        return self._ask("squeue", "--all", "--noheader", *options)

    def _ask(self, *words: str) -> str:
        try:
            done = subprocess.run(
                words,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_ANSWER_SECONDS,
                start_new_session=True,  # Ctrl-C must not end an sbatch whose job may then exist
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SlurmError(f"{words[0]} did not answer: {error}") from None
        if done.returncode:
            raise SlurmError(" ".join(done.stderr.split())[:600] or f"{words[0]} failed")
        return done.stdout


def own_jobs(name: str) -> list[str]:
    """Return the options of squeue and scancel that select this user's jobs of a name."""
    return [f"--name={name}", f"--user={os.getuid()}"]


def options_of(config: ExecutorConfig, more: Sequence[str] = ()) -> list[str]:
    """Return sbatch's options for a config: partition, account and time, `options`, then `more`.

    Where two options disagree, sbatch takes the later.
    """
    named = {"partition": config.partition, "account": config.account, "time": config.time}
    words = [f"--{name}={value}" for name, value in named.items() if value]
    try:
        return words + [word for text in (*config.options, *more) for word in shlex.split(text)]
    except ValueError as error:
        raise InputError(f"executor.options: {str(error).lower()}. Close the quote.") from None


def log_option(path: Path) -> str:
    """Return sbatch's option for a job's log. Only the file's name may hold a pattern like %j."""
    return f"--output={str(path.parent).replace('%', '%%')}/{path.name}"


def private_folder(out: Location, label: str) -> Path:
    """Make and return a folder that the nodes can see and other users cannot.

    Its name is also the name of its jobs.
    """
    home = Path(out.path, SLURM) if out.is_local else Path(cache_folder(), "slurm")
    with writing_to(out):
        home.mkdir(parents=True, exist_ok=True)
        (folder := home / f"{label}-{uuid.uuid4().hex[:8]}").mkdir(0o700)
    return folder


def write_private(path: Path, text: str) -> Path:
    """Write a new file that only this user can read, and return its path. It must not exist."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(text)
    return path


def write_script(folder: Path, module: str, setup: Sequence[str] = ()) -> Path:
    """Write a folder's `job.sh`, and return its path.

    The script runs the `setup` lines, and then a module of Triptych's in this same Python, with the
    folder as its argument. A line that fails ends it.
    """
    # Under `-m`, a `random.py` in the working folder would take the place of Python's.
    start = (
        f"import sys; del sys.path[0]; import runpy; runpy.run_module({module!r}, {{}}, '__main__')"
    )
    python = shlex.join([sys.executable, "-c", start, str(folder)])
    lines = ["#!/bin/bash", "set -e", _ON_FAILURE, *setup, f"exec {python}"]
    return write_private(folder / "job.sh", "\n".join(lines) + "\n")


def environment_of_results(environment: Mapping[str, str], setup: Sequence[str]) -> dict[str, str]:
    """Return the environment with which the variables that tasks read are compared.

    It is the same in each of a driver's jobs, and it changes with the set-up lines and the files
    that they name.
    """
    words = (word.strip("'\";") for line in setup for word in line.split())
    paths = (os.path.expanduser(os.path.expandvars(word)) for word in words)
    digest = fingerprint([*setup, *(content(path) for path in paths if os.path.isfile(path))])
    return _without(environment, (*_OF_A_JOB, *_OF_A_NODE)) | ({SETUP: digest} if setup else {})


def _without(environment: Mapping[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    kept = (n for n in environment if n.startswith(_FOR_CLIENTS) or not n.startswith(prefixes))
    return {name: environment[name] for name in kept}
