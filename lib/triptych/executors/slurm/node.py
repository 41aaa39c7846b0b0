"""Runs in a worker's Slurm job, as a node of the driver's Ray for as long as the driver lasts."""

import json
import os
import select
import signal
import socket
import sys
from pathlib import Path

from ...base.machine import total_memory, usable_cores
from ...base.resources import CPU, GPU, MEMORY, Amounts
from ..machine_resources import VISIBLE_GPUS, local_gpus
from ..private_ray import authenticated, environment, guarded, node_arguments
from ..ray_internals import start_node
from ..ray_worker import NODE_ENVIRONMENT
from .commands import Slurm, write_private
from .fleet import OWN_MEMORY

DRIVER_FILE = "driver.json"
JOB_LABEL, KIND_LABEL = "slurm-job", "kind"
_CONNECT_SECONDS = 60


def main(folder: Path) -> None:
    """Serve the driver that a private folder names. Once it has gone, cancel all its workers."""
    for_tasks, slurm = dict(os.environ), Slurm(os.environ)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        driver = json.loads((folder / DRIVER_FILE).read_text())
        line = socket.create_connection(tuple(driver["door"]), _CONNECT_SECONDS)
    except OSError as error:
        print(f"The driver cannot be reached: {error}. Check executor.host.", flush=True)
        if isinstance(error, ConnectionRefusedError | FileNotFoundError):
            slurm.cancel_all(folder.name)
        sys.exit(1)
    with guarded() as home, authenticated(driver["token"]):
        saved = write_private(home / "environment.json", json.dumps(for_tasks))
        with environment({NODE_ENVIRONMENT: str(saved)}):
            _serve(line)
    if not _has_hung_up(line):  # the run may well go on, with only this node cut off
        sys.exit("The driver no longer answers.")
    (folder / DRIVER_FILE).unlink(missing_ok=True)
    slurm.cancel_all(folder.name)


def _has_hung_up(line: socket.socket) -> bool:
    try:
        return not line.recv(1, socket.MSG_DONTWAIT)
    except OSError as error:
        return isinstance(error, ConnectionResetError)


def _serve(line: socket.socket) -> None:
    """Be a node of the driver's Ray, until the line to the driver ends."""

    line.settimeout(None)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT):
        line.setsockopt(socket.IPPROTO_TCP, option, 10)
    try:
        head = line.makefile().readline().strip()
    except OSError as error:
        sys.exit(f"The driver no longer answers: {error}.")
    if not head:
        return
    labels = {JOB_LABEL: os.environ["SLURM_JOB_ID"], KIND_LABEL: os.environ["TRIPTYCH_KIND"]}
    node = start_node(head, line.getsockname()[0], labels, node_arguments(_granted()))
    while not select.select([line], [], [], 1)[0]:
        if not node.remaining_processes_alive():
            sys.exit("Ray ended on this node.")


def _granted() -> Amounts:
    cores = os.getenv("SLURM_CPUS_PER_TASK") or usable_cores()
    named = (each.split("=") for each in os.getenv("TRIPTYCH_NAMED", "").split(":") if each)
    return {
        CPU: int(cores),
        GPU: len(local_gpus()) if VISIBLE_GPUS in os.environ else 0,
        MEMORY: max(total_memory() - OWN_MEMORY, total_memory() // 4),
        **{name: float(count) for name, count in named},
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]))
