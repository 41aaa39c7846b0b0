"""A real Slurm on three hosts, used by someone who is not root.

Each host has its own network, name and mounts. A bridge joins them, inside a namespace that has
no route out. Run as a script, this is the login host, which starts the two nodes.
"""

import contextlib
import os
import stat
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.slurm.cluster import CONF, GRES, Slurm, holding, start_daemons
from tests.support import ROOT

ADDRESSES = {"login": "10.77.0.1", "one": "10.77.0.11", "two": "10.77.0.12"}
NOBODY = 65534
APART = "unshare", "--net", "--uts", "--mount"


@dataclass
class Hosts(Slurm):
    as_root: list
    folder: Path
    """The user's home, which every host shares."""

    def link(self, node, is_up):
        """Cuts a node's cable or mends it. Packets vanish, and neither end is told."""
        change = ["master", "switch"] if is_up else ["nomaster"]
        subprocess.run([*self.as_root, "ip", "link", "set", f"to-{node}", *change], check=True)


@contextlib.contextmanager
def three_hosts():
    with tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp") as home:
        Path(home).chmod(0o755)
        conf = CONF.format(home=home, cores=1).replace("localhost(127.0.0.1)", "login")
        Path(home, "slurm.conf").write_text(
            conf.replace("NodeHostname=localhost NodeAddr=127.0.0.1", "")
        )
        Path(home, "gres.conf").write_text(GRES)
        lines = (f"{address} {name}\n" for name, address in ADDRESSES.items())
        Path(home, "hosts").write_text("127.0.0.1 localhost\n" + "".join(lines))
        (folder := Path(home, "user")).mkdir()
        os.chown(folder, NOBODY, NOBODY)
        environment = {"PATH": os.environ["PATH"], "SLURM_CONF": f"{home}/slurm.conf"}
        words = [*APART, sys.executable, "-m", __name__, home]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(words, env=environment, cwd=ROOT, **pipes) as holder:
            assert holder.stdout.readline() == b"ready\n"
            as_root = ["nsenter", f"--target={holder.pid}", "--net", "--uts", "--mount"]
            as_user = [
                *as_root,
                f"--setuid={NOBODY}",
                f"--setgid={NOBODY}",
                "env",
                "-C",
                str(folder),
            ]
            yield Hosts(as_user, environment | {"HOME": str(folder)}, as_root, folder)


def sh(script, *prefix):
    subprocess.run([*prefix, "sh", "-ec", script], check=True)


def open_the_way_to(path):
    """Lets every user reach a folder that lies in root's home, as these hosts see it."""
    for above in reversed(path.parents):
        if not above.stat().st_mode & stat.S_IXOTH:
            below, kept = (
                above / path.relative_to(above).parts[0],
                tempfile.mkdtemp(dir=sys.argv[1]),
            )
            sh(f"mount -B {below} {kept}; mount -t tmpfs none {above}; mkdir {below}")
            sh(f"mount --move {kept} {below}")


def start_node(name, home):
    """Returns the words that enter it. It has another `cat` than the other hosts."""
    host = subprocess.Popen(
        [*APART, "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE
    )
    host.stdout.readline()
    inside = "nsenter", f"--target={host.pid}", "--net", "--uts", "--mount"
    sh(f"ip link add to-{name} type veth peer name cable netns {host.pid}")
    sh(f"ip link set to-{name} master switch up")
    sh(f"cp /usr/bin/cat {home}/cat-{name}; echo {name} >> {home}/cat-{name}")
    sh(f"hostname {name}; mount -B {home}/cat-{name} /usr/bin/cat", *inside)
    sh(
        f"ip link set lo up; ip addr add {ADDRESSES[name]}/24 dev cable; ip link set cable up",
        *inside,
    )
    return inside


def serve(home):
    sh(f"hostname login; mount -B {home}/hosts /etc/hosts; ip link set lo up")
    sh(f"ip link add switch up type bridge; ip addr add {ADDRESSES['login']}/24 dev switch")
    for path in (sys.base_prefix, sys.prefix, ROOT):
        open_the_way_to(Path(path))
    start_daemons(home, {name: start_node(name, home) for name in ("one", "two")})


if __name__ == "__main__":
    with holding():
        serve(sys.argv[1])
