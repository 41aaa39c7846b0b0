"""Submits runs whose driver is a Slurm job. Each has a private folder with its command and log."""

import contextlib
import json
import re
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..config.run_setup import RunSetup
from ..executors.slurm.commands import (
    Slurm,
    SlurmError,
    log_option,
    options_of,
    private_folder,
    write_private,
    write_script,
)
from ..runtime.folders import write_whole
from .queue import Queue, State, Submitted

_ABOUT, _ENDING, _LOG = "submission.json", "ending.json", "driver.log"
_QUEUE_SECONDS, _REASON_SECONDS, _REFUSED = 5, 3, 2


class SlurmQueue(Queue):
    """This user's runs on Slurm, which are listed by links in their state folder."""

    name = "Slurm"

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.flags, self.slurm, self._next_look = [], Slurm(environment), 0.0
        state = environment.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        self._index = Path(state, "triptych/slurm")
        """Links to the submissions' folders, so that they are found from any working folder."""

    def submit(self, setup: RunSetup, run: str, words: list[str]) -> Submitted:
        """Queue `triptych WORDS` as a driver's job, or find it if it is queued already.

        Raise InputError if Slurm refuses the job, or says at once that it will never start.
        """
        place = (setup.out / run).path if setup.out.is_local else str(setup.out / run)
        asked = {"run": run, "folder": place, "words": words, "at": str(Path.cwd())}
        for job in (job for job in self.submissions() if not job.has_ended):
            if asked.items() <= about(self._index / job.id).items():
                return job
        folder = private_folder(setup.out, re.sub(r"[^\w-]", "_", run, flags=re.A)[:60])
        options = ["--nodes=1", "--ntasks=1", "--requeue"]
        options += options_of(setup.executor, setup.executor.driver_options)
        options += ["--dependency=singleton", "--open-mode=append", log_option(folder / _LOG)]
        more = {"options": options, "started": time.time()}
        write_private(folder / _ABOUT, json.dumps(asked | more))
        write_script(folder, "triptych.cli.slurm_driver")
        try:
            self.queue_driver(folder)
        except SlurmError as error:
            shutil.rmtree(folder)
            raise InputError(f"Slurm refused the driver's job: {error}") from None
        self._index.mkdir(parents=True, exist_ok=True)
        (self._index / folder.name).symlink_to(folder)
        deadline = time.monotonic() + _REASON_SECONDS
        while (job := self._read(folder)).state is State.PENDING and not job.cause:
            if time.monotonic() > deadline:
                break
            time.sleep(0.2)
        if job.exit_status == _REFUSED and job.cause:
            raise InputError(job.cause)
        return job

    def queue_driver(self, folder: Path) -> None:
        """Submit a job for a folder's driver, which starts when any earlier one has ended."""
        self.slurm.submit(folder.name, folder / "job.sh", about(folder)["options"])

    def submissions(self) -> list[Submitted]:
        """Return the submissions whose folders still exist, oldest first."""
        found = [self._read(link) for link in self._index.glob("*") if (link / _ABOUT).exists()]
        return sorted(found, key=lambda job: job.started)

    def stop(self, job: Submitted) -> None:
        """Record a run as stopped and cancel its driver's jobs, unless it has ended."""
        if not job.has_ended:
            record_ending(self._index / job.id, State.STOPPED, None)
            self.slurm.cancel_all(job.id)

    def _log_of(self, job: Submitted) -> str:
        with contextlib.suppress(FileNotFoundError):
            return (self._index / job.id / _LOG).read_text(errors="replace")
        return ""

    def _has_ended(self, job: Submitted) -> bool:
        if not (ending_of(self._index / job.id) or time.monotonic() > self._next_look):
            return False
        self._next_look = time.monotonic() + _QUEUE_SECONDS
        return self._read(self._index / job.id).has_ended

    def _read(self, folder: Path) -> Submitted:
        own = about(folder)
        known = folder.name, own["run"], own["folder"]
        jobs = [] if ending_of(folder) else [*self.slurm.jobs(folder.name).values()]
        jobs.sort(key=lambda job: int(job.id))
        for job in (job for job in jobs if job.hopelessness):
            record_ending(folder, State.FAILED, _REFUSED, job.hopelessness)
            self.slurm.cancel_all(folder.name)
        if ending := ending_of(folder):
            state = State(ending["state"])
            return Submitted(*known, state, own["started"], ending["status"], ending["cause"])
        if live := next((job for job in jobs if job.may_go_on), None):
            state = State.PENDING if live.is_pending else State.RUNNING
            cause = live.reason if live.is_pending and live.reason != "None" else ""
            return Submitted(*known, state, own["started"], None, cause)
        cause = jobs[-1].state if jobs else "it left the queue"
        state = State.STOPPED if cause == "CANCELLED" else State.FAILED
        return Submitted(*known, state, own["started"], None, cause)


def about(folder: Path) -> dict[str, Any]:
    """Return a submission's record: its run, command, sbatch options and start time."""
    return dict(json.loads((folder / _ABOUT).read_text()))


def ending_of(folder: Path) -> dict[str, Any] | None:
    """Return the state, exit status and cause recorded for a submission's end, or None."""
    with contextlib.suppress(FileNotFoundError):
        return dict(json.loads((folder / _ENDING).read_text()))
    return None


def record_ending(folder: Path, state: State, status: int | None, cause: str = "") -> None:
    """Write how a submission ended into its folder, since Slurm soon forgets its jobs."""
    ending = {"state": state, "status": status, "cause": cause}
    write_whole(str(folder / _ENDING), json.dumps(ending).encode())
