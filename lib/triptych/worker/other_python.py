"""Starts another Python, perhaps in a container, and talks to its bridge."""

import contextlib
import hashlib
import io
import os
import select
import socket
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..base.errors import InputError, both_ends
from ..runtime.capture import last_words
from ..runtime.channel import Channel
from ..runtime.folders import PACKAGE
from ..runtime.messages import (
    Bundle,
    Cause,
    JobSpec,
    Preload,
    Python,
    Reply,
    RunContext,
    TaskResult,
    WorkerFailure,
)
from .bridge import DONE, FAILED, ROWS
from .client import Services, Steps

_EXIT_SECONDS = 10
_POLL_MILLISECONDS = 200
_ACTIVATE_CONDA = (
    'for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ -f "$hook" ] && . "$hook"; done; '
    'exec "$0" "$@"'
)


class Bridge:
    """A process of another Python that answers requests. It needs nothing of Triptych's."""

    def __init__(
        self, python: Python, environment: Mapping[str, str], folder: str, is_inline: bool = False
    ) -> None:
        self._name, self._folder = python.name, folder
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        words, environment = _activated(python, dict(environment))
        boot = Path(PACKAGE, "runtime", "boot.py").read_text()
        self.socket, theirs = socket.socketpair()
        self._channel = Channel(self.socket)
        try:
            with theirs:
                self._process = subprocess.Popen(
                    [*words, "-c", boot, name_of_the_copy()],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=None if is_inline else self._log,
                    cwd=folder,
                    env=environment,
                )
        except OSError as error:
            self._channel.close()
            self._log.close()
            raise self._refusal(f"{words[0]}: {error.strerror}") from None

    def connect(self) -> None:
        """Wait until it has started, and send it Triptych if it has no copy."""
        try:
            while (line := self._channel.read_line()) not in (
                b"triptych: here\n",
                b"triptych: send\n",
            ):
                if not line:
                    raise EOFError
            archive = _archive() if line.endswith(b"send\n") else b""
            self.socket.sendall(b"z%d\n%s" % (len(archive), archive) if archive else b".")
            self._channel.receive()
        except (EOFError, ConnectionError):
            raise self._refusal(self.last_words() or "it ended without starting Python") from None
        try:
            self.ask("enter", self._folder)
        except InputError:
            raise self._refusal(
                f"it cannot see {self._folder}. Bind that at the same path"
            ) from None

    def ask(self, *request: Any) -> Any:
        """Call a method of the bridge's server."""
        try:
            kind, answer = self._channel.ask(*request)
        except (EOFError, ConnectionError):
            kind, answer = FAILED, self.last_words() or "it has ended"
        if kind == FAILED:
            raise self._refusal(answer)
        return answer

    def run(self, request: tuple[Any, ...], services: Services) -> Steps:
        """Run a bundle, as `TemplateProcess.run` does."""
        self._channel.send(("run", *request))
        arrival = select.poll()
        arrival.register(self.socket, select.POLLIN)
        while True:
            if not arrival.poll(_POLL_MILLISECONDS):
                yield []
                continue
            kind, *args = self._channel.receive()
            if kind == DONE:
                answer: Reply | WorkerFailure = args[0]
                return answer
            if kind == FAILED:
                raise self._refusal(args[0])
            self._channel.send(None if kind == ROWS else services[kind](*args))
            if kind == ROWS:
                yield args[0]

    @property
    def is_alive(self) -> bool:
        """Return whether its process is still running."""
        return self._process.poll() is None

    def last_words(self) -> str:
        """Return what it printed, or both ends of that."""
        return both_ends(last_words(self._log.fileno()))

    def hang_up(self) -> None:
        """End its tasks, from any thread. A signal might reach only a container's client."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def close(self, is_idle: bool = True) -> None:
        """End it. One that is idle first lets its job run its `atexit` functions."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if is_idle:
                self._channel.send(None)
                self._process.wait(_EXIT_SECONDS)
        self.hang_up()
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._channel.close()
        self._log.close()

    def _refusal(self, cause: str) -> InputError:
        host = socket.gethostname()
        return InputError(f"cannot use {self._name} on the host {host}: {cause.rstrip('.')}.")


class BridgedProcess:
    """A template in another Python. It is used as a `TemplateProcess` is."""

    def __init__(self, context: RunContext, job: JobSpec, preload: Preload) -> None:
        assert job.python
        self._here, self._python = context.interpreter, job.python
        if not self._here:  # a node of a Ray cluster has the job's files in its working folder
            job = job._replace(python=job.python._replace(folders=(os.getcwd(),)))
        variables = context.variables and self._python.variables
        self._context = context._replace(
            interpreter=None, python=self._python.tag, variables=variables
        )
        self._job, self._preload = job, preload
        self._bridge: Bridge | None = None
        self._is_idle = False

    @property
    def is_alive(self) -> bool:
        """Return whether it can take another bundle."""
        return bool(self._bridge and self._bridge.is_alive and self._is_idle)

    def run(self, bundle: Bundle, services: Services) -> Steps:
        """Run a bundle. If the Python cannot start on this machine, each task fails and says so."""
        self._is_idle = False
        try:
            if not self._bridge:
                folder, environment = self._here[:2] if self._here else (os.getcwd(), os.environ)
                self._bridge = Bridge(self._python, environment, folder, self._context.is_inline)
                self._bridge.connect()
            request = self._context, self._job, self._preload, bundle
            answer = yield from self._bridge.run(request, services)
        except InputError as error:
            return Reply([tuple(TaskResult(b"", str(error)))] * len(bundle.calls), {})
        except (EOFError, ConnectionError):
            return WorkerFailure(Cause.KILLED, detail=f"{self._python.name} ended")
        self._is_idle = True
        return answer

    def kill(self) -> None:
        """End its tasks, from any thread. A `run` that is under way returns a failure."""
        if self._bridge:
            self._bridge.hang_up()

    def close(self) -> None:
        """End it, and wait until it has gone."""
        if self._bridge:
            self._bridge.close(self._is_idle)


def _activated(python: Python, environment: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Return the words that start a Python, and the variables of a shell that has activated it."""
    words, prefix = list(python.words), python.prefix
    is_conda = os.path.isdir(f"{prefix}/conda-meta")
    variable = "CONDA_PREFIX" if is_conda else "VIRTUAL_ENV"
    if not prefix or environment.get(variable) == prefix:
        return words, environment
    for name in ("PYTHONHOME", "VIRTUAL_ENV"):
        environment.pop(name, None)
    environment |= {variable: prefix, "PATH": f"{prefix}/bin:{environment.get('PATH', os.defpath)}"}
    return ["bash", "-c", _ACTIVATE_CONDA, *words] if is_conda else words, environment


@cache
def _own_files() -> dict[str, str]:
    """Return the path of each of Triptych's modules, by its place in a copy."""
    found: dict[str, str] = {}
    for home, place in ((PACKAGE, "triptych"), (str(files("triptych.jobs")), "triptych/jobs")):
        for folder, inner, names in os.walk(home):
            inner[:] = [name for name in inner if name != "__pycache__"]
            own = (f"{folder}/{name}" for name in names if name.endswith(".py"))
            found |= {place + path.removeprefix(home): path for path in own}
    return found


@cache
def name_of_the_copy() -> str:
    """Return a name that differs whenever one of Triptych's files does."""
    statuses = sorted((path, os.stat(path)) for path in _own_files().values())
    stamps = [(path, status.st_size, status.st_ctime_ns) for path, status in statuses]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]


@cache
def _archive() -> bytes:
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        for place, path in _own_files().items():
            archive.writestr(place, Path(path).read_bytes())
    return whole.getvalue()
