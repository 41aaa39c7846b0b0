"""moto's S3 server on 127.0.0.1, answering each request after a delay."""

import contextlib
import subprocess
import sys
import time

import psutil

from tests.support import ROOT, free_port, wait_for
from triptych.executors.private_ray import environment


@contextlib.contextmanager
def slow_s3(delay=0.03):
    """Gives the query of URLs that lead to its bucket, `runs`."""
    import boto3

    port = free_port()
    words = [sys.executable, "-m", "tests.cluster.slow_s3", str(port), str(delay)]
    server = psutil.Popen(words, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
    }
    try:
        wait_for(server.net_connections)
        with environment(variables):
            boto3.client("s3").create_bucket(Bucket="runs")
            yield f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def serve(port, delay):
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import run_simple

    moto = DomainDispatcherApplication(create_backend_app)

    def delayed(request, respond):
        time.sleep(delay)
        return moto(request, respond)

    run_simple("127.0.0.1", port, delayed, threaded=True)


if __name__ == "__main__":
    serve(int(sys.argv[1]), float(sys.argv[2]))
