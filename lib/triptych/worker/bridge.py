"""Serves a driver from inside another Python: describes itself, checks facts and runs tasks.

It talks over its standard input and output, which every kind of container passes on.
"""

import contextlib
import importlib
import os
import select
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from ..runtime.channel import Channel
from ..runtime.facts import libraries, module_origins
from ..runtime.facts.checking import Checker
from ..runtime.messages import Bundle, JobSpec, Preload, Reply, RunContext, WorkerFailure
from ..runtime.tracebacks import describe
from .client import TemplateProcess, interpreter_here, to_the_end

DONE, FAILED, ROWS = "done", "failed", "rows"
"""The kinds of message to the driver, beside the names of its services."""
_SERVICES = ("shared", "deliver", "write", "input")


class About(NamedTuple):
    """What a Python says of itself."""

    version: str
    executable: str
    prefix: str
    sites: list[str]
    """The folders that its libraries are installed in."""
    libraries: dict[str, str]
    environment: dict[str, str]


def about() -> About:
    """Describe this Python."""
    sites = [
        path for path in sys.path if module_origins.SITE.match(f"{path}/.") and os.path.isdir(path)
    ]
    version = "{}.{}.{}".format(*sys.version_info)
    return About(
        version, sys.executable, sys.prefix, sites, libraries.installed(), dict(os.environ)
    )


def serve() -> None:
    """Answer requests until the driver hangs up."""
    driver = Channel.over(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the tasks
    with contextlib.closing(_Server(driver)) as server, contextlib.suppress(EOFError, OSError):
        threading.Thread(target=server.end_with_the_driver, daemon=True).start()
        message = driver.ask(DONE, None)
        while message:
            try:
                answer = DONE, getattr(server, message[0])(*message[1:])
            except Exception as error:
                answer = FAILED, describe(error)
            message = driver.ask(*answer)


class _Server:
    def __init__(self, driver: Channel) -> None:
        self._driver, self._path = driver, list(sys.path)
        self._checkers: dict[str, tuple[list[str], Checker]] = {}
        self._process: TemplateProcess | None = None

    def about(self) -> About:
        return about()

    def enter(self, folder: str) -> None:
        os.chdir(folder)

    def begin_checks(self, name: str, folders: list[str], *settings: Any) -> None:
        module_origins.forget_installs()
        libraries.forget_versions()
        importlib.invalidate_caches()
        self._checkers[name] = folders, Checker(*settings)

    def check(self, name: str, method: str, *args: Any) -> Any:
        folders, checker = self._checkers[name]
        return self._with_folders(folders, lambda: getattr(checker, method)(*args))

    def run(
        self, context: RunContext, job: JobSpec, preload: Preload, bundle: Bundle
    ) -> Reply | WorkerFailure:
        def start() -> TemplateProcess:
            here = interpreter_here(os.environ, ["", *self._path])
            return TemplateProcess(context._replace(interpreter=here), job, preload)

        assert job.python
        if not (self._process and self._process.is_alive):
            self.close()
            self._process = self._with_folders(list(job.python.folders), start)
        assert self._process
        services = {name: self._service(name) for name in _SERVICES}
        return to_the_end(self._process.run(bundle, services), self._service(ROWS))

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()

    def end_with_the_driver(self) -> None:
        hang_up = select.poll()
        hang_up.register(self._driver.descriptor, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
        hang_up.poll()
        if process := self._process:
            process.kill()

    def _service(self, name: str) -> Callable[..., Any]:
        return lambda *args: self._driver.ask(name, *args)

    def _with_folders(self, folders: list[str], action: Callable[[], Any]) -> Any:
        """Call an action with the job's folders on the path.

        They are there only meanwhile, as they may hold a `random.py`.
        """
        sys.path[:0] = folders
        try:
            return action()
        finally:
            sys.path[:] = self._path
