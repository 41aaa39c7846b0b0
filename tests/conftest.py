import contextlib
import io
import os
import signal
from typing import NamedTuple

import pytest
from hydra.core.singleton import Singleton
from hydra.version import VersionBase
from hypothesis import HealthCheck, settings

import triptych
from tests.support import USER_DIR, computed
from tests.warm import KeptProcess
from triptych.cli.main import main

# Hundreds of task processes start, and each would compile Triptych's source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A shell's background job ignores Ctrl-C, and so would the plain Pythons that tasks are held to.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Ray's workers would run at low priority, and starve beside the other tests.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=20_000, derandomize=False
)
settings.load_profile("quick")


class Output(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr("triptych.worker.slot.TemplateProcess", KeptProcess)


@pytest.fixture(autouse=True)
def _with_hydra_as_it_starts():
    """Hydra keeps the last `version_base` for the whole process, and later jobs would obey it."""
    yield
    vars(Singleton)["_instances"].pop(VersionBase, None)


@pytest.fixture
def cli():
    """The command line, in this process."""

    def call(*words):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                status = main([str(word) for word in words])
            except SystemExit as stop:
                status = stop.code
        out.seek(0)
        return Output(status, out.read(), err.getvalue())

    return call


@pytest.fixture
def run():
    """An inline run, with the tests' own job at hand."""

    def call(*overrides):
        return triptych.run([*overrides, "executor=inline"], multirun=True, config_dir=USER_DIR)

    return call


@pytest.fixture
def sweep(cli):
    """A sweep in one task process that must end well. Gives the tasks that it computed."""

    def call(*words):
        status, _, err = cli("run", "-m", "executor=inline", "report=false", *words)
        assert status == 0, err
        return 0 if "complete already" in err else len(computed(triptych.load("latest")))

    return call


@pytest.fixture
def refusal(cli):
    """The message for a run that must be refused before any work."""

    def call(*words):
        status, out, err = cli("run", *words, "executor=inline")
        assert (status, out) == (2, ""), err
        assert err.startswith("error: ") and len(err) < 600
        return err

    return call
