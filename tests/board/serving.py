import contextlib
import http.client
from urllib.parse import urlsplit

from tests.support import started


@contextlib.contextmanager
def board(*words):
    """A board of its own process. Gives the address that it printed."""
    with started("board", "--port", "0", *words) as process:
        yield process.stdout.readline().strip()


def get(address, path, method="GET", token=True, **headers):
    parts = urlsplit(address)
    if token:
        headers["Cookie"] = f"triptych-{parts.port}={parts.query.removeprefix('token=')}"
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", parts.port)) as connection:
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        answer.text = answer.read().decode(errors="replace")
    return answer
