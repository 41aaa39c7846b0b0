"""The commands that talk to a cluster: submit, status, logs, stop and fetch."""

import argparse
import shlex
import sys
from datetime import UTC, datetime
from typing import Any

from ..api import for_a_cluster
from ..base.errors import InputError, RunError
from ..base.location import Location, reason
from ..base.text import printable, redact, say
from ..cluster.submission import Cluster
from ..config.steps import outlines_of
from ..config.study import Study
from ..runs.publish import fetch
from ..views.blocks import Note, Table
from .running import preview, work_of
from .terminal import draw


def submit_command(args: argparse.Namespace) -> None:
    with for_a_cluster():
        work = work_of(args)
        sweep = outlines_of(work)[0] if isinstance(work, Study) else work
    if sweep.executor.kind in ("inline", "local") or sweep.executor.address:
        raise InputError(
            "submit runs on the cluster at --address. Drop executor= or executor.address."
        )
    if preview(work, args):
        if args.dry_run and sweep.out.is_local:
            say(f"That is what {sweep.out} holds on this machine. The cluster was not asked.")
        return
    cluster = Cluster(args.address)
    with for_a_cluster():
        job = cluster.submit(work, args.install)
    draw([Note(job.submission_id)])
    say(f"Submitted as {job.submission_id}. {_how_to_copy(cluster, job)}")
    if not args.detach:
        _follow(cluster, job)


def status_command(args: argparse.Namespace) -> None:
    cluster = Cluster(args.address)
    jobs = [cluster.find(args.submission)] if args.submission else cluster.submissions()
    rows = [
        {
            "submission": job.submission_id,
            "state": job.status.value.lower(),
            "started (UTC)": f"{datetime.fromtimestamp(job.start_time / 1000, UTC):%Y-%m-%d %H:%M}",
            "run folder": job.metadata["folder"],
        }
        for job in jobs
    ]
    draw([Table("", rows) if rows else Note("Nothing has been submitted to this cluster.")])


def logs_command(args: argparse.Namespace) -> None:
    cluster = Cluster(args.address)
    _print_log(cluster, cluster.find(args.submission), args.follow)


def stop_command(args: argparse.Namespace) -> None:
    cluster = Cluster(args.address)
    job = cluster.find(args.submission)
    cluster.stop(job)
    state = cluster.find(job.submission_id).status.value.lower()
    draw([Note(f"{job.submission_id}: {state}. Submitting it again resumes it.")])


def fetch_command(args: argparse.Namespace) -> None:
    source = args.submission
    if args.address:
        cluster = Cluster(args.address)
        job = cluster.find(source)
        source = job.metadata["folder"]
        if not job.status.is_terminal():
            raise InputError(f"{job.submission_id} is still running. Fetch it when it has ended.")
        if "://" not in source:
            with cluster.copy_of(job) as copy:
                print(
                    fetch(Location.parse(str(copy)), Location.parse(args.home), args.overwrite, say)
                )
            return
    elif not source:
        raise InputError("give a run's URL, or --address and a submission.")
    try:
        print(fetch(Location.parse(source), Location.parse(args.home), args.overwrite, say))
    except OSError as error:
        raise RunError(f"cannot read {source}: {reason(error)}. Check your credentials.") from None


def _follow(cluster: Cluster, job: Any) -> None:
    _print_log(cluster, job, follow=True)
    job = cluster.find(job.submission_id)
    if job.status.value == "SUCCEEDED":
        say(_how_to_copy(cluster, job))
        return
    cause = "See its log above" if job.driver_exit_code else " ".join(job.message.split())[-400:]
    error = RunError(f"{job.submission_id} {job.status.value.lower()}. {cause.rstrip('.')}.")
    error.exit_status = 2 if job.driver_exit_code == 2 else 1
    raise error


def _print_log(cluster: Cluster, job: Any, follow: bool) -> None:
    for text in cluster.log(job, follow):
        sys.stdout.write(printable(text))
        sys.stdout.flush()


def _how_to_copy(cluster: Cluster, job: Any) -> str:
    folder = job.metadata["folder"]
    if "://" in folder:
        return f"Copy the results home with: triptych fetch {shlex.quote(redact(folder))}"
    words = shlex.join(["triptych", "fetch", "--address", cluster.address, job.submission_id])
    return f"The run folder is {folder} on the head node. Copy it home with: {words}"
