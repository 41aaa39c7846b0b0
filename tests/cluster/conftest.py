import json
import os
import secrets
import socket
import subprocess
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.cluster.slow_s3 import slow_s3
from tests.support import end, family, free_port


@dataclass
class TwoNodes:
    url: str
    address: str
    environment: dict
    server: psutil.Popen

    def tell(self, line):
        """`kill` kills the second node; any other line adds it again, with that PYTHONPATH;
        `demand` gives the cores that an autoscaler is asked for."""
        print(line, file=self.server.stdin, flush=True)
        while not (answer := self.server.stdout.readline()).startswith("done"):
            assert answer
        return int(answer.split()[-1])


def thin_python(folder):
    """Sees this Python's libraries without holding them, since `--install` makes Ray copy it."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "all.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    return folder / "bin/python"


@pytest.fixture(scope="module")
def s3():
    with slow_s3() as query:
        yield query


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    port, environment = (
        free_port(),
        os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)},
    )
    python = thin_python(tmp_path_factory.mktemp("venv"))
    environment["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    # `--install` finds its libraries in this folder alone.
    wheels = tmp_path_factory.mktemp("wheels")
    environment |= {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheels),
        "PIP_CONFIG_FILE": os.devnull,
    }
    words = [python, Path(__file__).with_name("serve.py"), str(port), str(free_port())]
    server = psutil.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )
    try:
        ready = json.loads(next(line for line in server.stdout if line.startswith("{")))
        socket.create_connection(("127.0.0.1", port), 30).close()
        yield TwoNodes(
            f"http://127.0.0.1:{port}", ready["address"], environment | ready["guard"], server
        )
    finally:
        processes = family(server)
        server.communicate(timeout=60)
        end(processes)
