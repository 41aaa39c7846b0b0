"""A real Slurm of two nodes, each with two cores and two stand-in GPUs.

Its daemons listen on every interface, so they run in a network namespace that has only loopback,
and clients enter it with `prefix`. Run as a script, this is the process that holds them.
"""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/%n.pid
SlurmctldLogFile={home}/controller.log
SlurmdLogFile={home}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=2000
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=5
GresTypes=gpu,licence
NodeName=DEFAULT CPUs={cores} RealMemory=8000
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 Gres=gpu:2,licence:1
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 Gres=gpu:2,licence:1
PartitionName=main Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=5
PartitionName=hidden Nodes=ALL Hidden=YES
"""
GRES = "Name=gpu File=/dev/null\nName=gpu File=/dev/zero\nName=licence Count=1\n"


@dataclass
class Slurm:
    prefix: list
    environment: dict

    def ask(self, *words):
        done = subprocess.run([*self.prefix, *words], env=self.environment, capture_output=True)
        return done.stdout.decode()

    def queue(self, *states):
        only = (f"--states={state}" for state in states)
        return self.ask("squeue", "--all", "-h", "-o", "%i", *only).split()


def is_possible():
    tools = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "nsenter", "unshare")
    if not all(map(shutil.which, tools)):
        return False
    return subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0


@contextlib.contextmanager
def two_nodes(cores=2):
    with tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp") as home:
        Path(home).chmod(0o755)
        Path(home, "slurm.conf").write_text(CONF.format(home=home, cores=cores))
        Path(home, "gres.conf").write_text(GRES)
        environment = os.environ | {"SLURM_CONF": f"{home}/slurm.conf", "XDG_STATE_HOME": home}
        words = ["unshare", "--net", sys.executable, __file__, home]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(words, env=environment, **pipes) as holder:
            assert holder.stdout.readline() == b"ready\n"
            yield Slurm(["nsenter", f"--net=/proc/{holder.pid}/ns/net"], environment)


def serve(home):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # With 127.0.0.1 alone, getaddrinfo finds no IPv4.
    subprocess.run(["ip", "addr", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    start_daemons(home, {"one": (), "two": ()})


def start_daemons(home, nodes):
    """`nodes` has the words that enter each one's host. It returns when its input ends."""
    Path(home, "munge.key").write_bytes(os.urandom(128))
    Path(home, "state").mkdir()
    files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
    munge = [f"--{option}={home}/munge.{name}" for option, name in files.items()]
    quiet = {
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
        "stdin": subprocess.DEVNULL,
    }
    subprocess.Popen(["munged", "-F", "--force", *munge], **quiet)
    while not Path(home, "munge.socket").exists():
        time.sleep(0.05)
    subprocess.Popen(["slurmctld", "-D"], **quiet)
    for name, inside in nodes.items():
        subprocess.Popen([*inside, "slurmd", "-D", "-N", name], **quiet)
    for _ in range(300):
        states = subprocess.run(
            ["sinfo", "-h", "-N", "-p", "main", "-o", "%t"], capture_output=True
        )
        if states.stdout.split() == [b"idle"] * 2:
            print("ready", flush=True)
            sys.stdin.read()
            return
        time.sleep(0.2)


@contextlib.contextmanager
def holding():
    """Ends all that the block starts."""
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # jobs leave their parents, and must come to this one
    try:
        yield
    finally:
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()


if __name__ == "__main__":
    with holding():
        serve(sys.argv[1])
