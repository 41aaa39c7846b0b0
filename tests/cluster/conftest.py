import json
import os
import secrets
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import boto3
import psutil
import pytest

from tests.support import end, family, free_port, wait_for


@dataclass
class TwoNodes:
    url: str
    address: str
    environment: dict
    server: psutil.Popen

    def tell(self, line):
        """`kill` kills the second node; any other line adds it again, with that PYTHONPATH."""
        print(line, file=self.server.stdin, flush=True)
        while (answer := self.server.stdout.readline()) != "done\n":
            assert answer


@pytest.fixture(scope="module")
def s3():
    """The query of URLs that lead to a bucket named `runs` on moto's server."""
    port = free_port()
    words = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    server = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(server.net_connections)
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        boto3.client("s3").create_bucket(Bucket="runs")
        yield f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{port}"
    server.kill()
    server.wait()


@pytest.fixture(scope="module")
def cluster(s3):
    port, environment = (
        free_port(),
        os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)},
    )
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    words = [sys.executable, Path(__file__).with_name("serve.py"), str(port)]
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
