"""The commands that talk to a cluster: submit, status, logs, stop and fetch."""

import argparse
import shlex
import sys
from contextlib import closing
from datetime import datetime, timezone

from ..api import for_a_cluster
from ..base.errors import InputError, RunError
from ..base.location import Location, reason
from ..base.text import printable, redact, say
from ..cluster.queue import Queue, State, Submitted
from ..cluster.ray_queue import RayQueue
from ..cluster.slurm_queue import SlurmQueue
from ..config.run_setup import RunSetup
from ..config.steps import setups_of
from ..config.study import Study
from ..executors.slurm.executor import SlurmExecutor
from ..jobspec.session import current
from ..runs.publish import fetch
from ..views.blocks import Note, Table
from .local_logs import print_logs
from .run_command import preview, work_of
from .terminal import draw


def submit_command(args: argparse.Namespace) -> None:
    """Send a run or a study to Slurm or Ray, and follow its log unless --detach is given."""
    with for_a_cluster():
        work = work_of(args)
        setups: list[RunSetup] = setups_of(work) if isinstance(work, Study) else [work]
    executor = setups[0].executor
    if executor.kind in ("inline", "local") or executor.address:
        raise InputError(
            "submit runs on the cluster at --address. Drop executor= or executor.address."
        )
    if (executor.kind == "slurm") == bool(args.address):
        raise InputError("give either executor=slurm or the --address of a Ray cluster.")
    if args.install and not args.address:
        raise InputError("--install is for Ray. On Slurm, `libraries` needs no flag.")
    if preview(work, args):
        if args.dry_run and args.address and setups[0].out.is_local:
            say(f"That is what {setups[0].out} holds on this machine. The cluster was not asked.")
        return
    queue = _queue(args)
    with for_a_cluster():
        if isinstance(queue, RayQueue):
            job = queue.submit(
                work.name, setups, work if isinstance(work, Study) else None, args.install
            )
        else:
            job = _submit_to_slurm(queue, work.name, setups, args)
    draw([Note(job.id)])
    say(f"Submitted as {job.id}. {_how_to_copy(queue, job)}")
    if not args.detach:
        _follow(queue, job)


def status_command(args: argparse.Namespace) -> None:
    """Print the state of the named submission, or of every submission to the cluster."""
    queue = _queue(args)
    jobs = [queue.find(args.submission)] if args.submission else queue.submissions()
    rows = [
        {
            "submission": job.id,
            "state": f"{job.state} ({job.cause[:40]})" if job.cause else str(job.state),
            "started (UTC)": f"{datetime.fromtimestamp(job.started, timezone.utc):%Y-%m-%d %H:%M}",
            "run folder": job.folder,
        }
        for job in jobs
    ]
    draw([Table("", rows) if rows else Note("Nothing has been submitted to this cluster.")])


def logs_command(args: argparse.Namespace) -> None:
    """Print a submission's log, or else what a local run's tasks have printed."""
    if args.address:
        _print_log(queue := _queue(args), queue.find(args.submission), args.follow)
        return
    job, on_slurm = None, ""
    if not args.out and args.point is None:
        try:
            job = (queue := _queue(args)).find(args.submission)
        except InputError as error:
            on_slurm = f" {error}"
    if job:
        _print_log(queue, job, args.follow)
        return
    try:
        print_logs(args)
    except InputError as error:
        raise InputError(f"{error}{on_slurm}") from None


def stop_command(args: argparse.Namespace) -> None:
    """Stop a submission, and print the state that it is then in."""
    queue = _queue(args)
    queue.stop(job := queue.find(args.submission))
    state = queue.find(job.id).state
    advice = " Submitting it again resumes it." if state is not State.SUCCEEDED else ""
    draw([Note(f"{job.id}: {state}.{advice}")])


def fetch_command(args: argparse.Namespace) -> None:
    """Copy a run into --out, from a submission that has ended or from a URL or path.

    A failed submission's folder is copied, and then RunError is raised.
    """
    if not args.address and "/" in (args.submission or ""):
        _fetch(args.submission, args)
        return
    job = (queue := _queue(args)).find(args.submission)
    if not job.has_ended:
        raise InputError(f"{job.id} is still running. Fetch it when it has ended.")
    # Its folder may hold an earlier submission's results, which must not pass for this one's.
    if job.state is State.STOPPED:
        raise RunError(f"{job.id} was stopped before it had results. Submit it again to resume.")
    if isinstance(queue, RayQueue) and "://" not in job.folder:
        with queue.copy_of(job) as copy:
            _fetch(str(copy), args)
    else:
        _fetch(job.folder, args)
    if job.state is State.FAILED:
        raise RunError(f"{job.id} failed, so that run is incomplete or older. See `triptych logs`.")


def _fetch(source: str, args: argparse.Namespace) -> None:
    try:
        print(fetch(Location.parse(source), Location.parse(args.home), args.overwrite, say))
    except OSError as error:
        raise RunError(f"cannot read {source}: {reason(error)}. Check your credentials.") from None


def _queue(args: argparse.Namespace) -> RayQueue | SlurmQueue:
    if args.address:
        return RayQueue(args.address)
    try:
        return SlurmQueue(current().environment)
    except InputError as error:
        other = "a run's URL, or " if args.command == "fetch" else ""
        raise InputError(f"{error} Or give {other}the --address of a Ray cluster.") from None


def _submit_to_slurm(
    queue: SlurmQueue, name: str, setups: list[RunSetup], args: argparse.Namespace
) -> Submitted:
    first, demands = setups[0], [setup.demand for setup in setups]
    with closing(SlurmExecutor(first.executor, demands, say, first.out)) as workers:
        workers.check()
    flags = {
        "-m": args.multirun,
        "--force": args.force,
        "--partial": args.partial,
        "--keep": args.keep,
    }
    words = [flag for flag, is_given in flags.items() if is_given]
    words += ["--config-dir", args.config_dir] if args.config_dir else []
    return queue.submit(first, name, ["run", *words, *args.overrides])


def _follow(queue: Queue, job: Submitted) -> None:
    _print_log(queue, job, follow=True)
    job = queue.find(job.id)
    if job.state is State.SUCCEEDED:
        say(_how_to_copy(queue, job))
        return
    error = RunError(f"{job.id} {job.state}. {job.cause.rstrip('.') or 'See its log above'}.")
    error.exit_status = 2 if job.exit_status == 2 else 1
    raise error


def _print_log(queue: Queue, job: Submitted, follow: bool) -> None:
    for text in queue.log(job, follow):
        sys.stdout.write(printable(text))
        sys.stdout.flush()


def _how_to_copy(queue: Queue, job: Submitted) -> str:
    if "://" in job.folder:
        return f"Copy the results home with: triptych fetch {shlex.quote(redact(job.folder))}"
    if isinstance(queue, SlurmQueue):
        return f"The run folder is {job.folder}."
    words = shlex.join(["triptych", "fetch", *queue.flags, job.id])
    return f"The run folder is {job.folder} on the head node. Copy it home with: {words}"
