"""Sends a run to a cluster through Ray's Jobs API, and asks after it."""

import contextlib
import json
import logging
import re
import shlex
import shutil
import tarfile
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import requires
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..base.errors import InputError, RunError, TriptychError
from ..base.fingerprint import fingerprint
from ..base.lazy import import_quietly
from ..base.location import Location
from ..config import source_files
from ..config.request import Request
from ..config.request_file import REQUEST_FILE, movable_request, packed
from ..config.run_setup import RunSetup
from ..config.study import Study
from ..executors.attached_ray import SEND_EVERY_FILE, SUBMITTED, check_reachable, wrong_token
from ..executors.private_ray import environment
from ..executors.ray_internals import token_headers
from ..runtime.facts.file_states import sha256
from ..runtime.facts.libraries import version_of
from ..runtime.facts.module_origins import find_module
from ..runtime.tracebacks import ON_A_CLUSTER, how_to_install
from ..worker.client import ONE_THREAD
from .queue import POLL_SECONDS, Queue, State, Submitted
from .staging import PACKAGE_BYTES, SENT_OF_A_KEYS_FOLDER, libraries_of, stage_job, stage_package

PIECES = "triptych-pieces.json"
HOME_ON_HEAD = "~/triptych"
"""A job's working folder is temporary, so a relative `out` goes here."""
_TIMEOUT_SECONDS = 10


class RayQueue(Queue):
    """The runs on one Ray cluster, reached through the URL of its dashboard."""

    def __init__(self, address: str) -> None:
        self.address = address = address if "://" in address else f"http://{address}"
        self.name, self.flags = address, ["--address", address]
        advice = "Give the dashboard's URL, like http://127.0.0.1:8265"
        try:
            url = urlsplit(address)
            port = url.port or {"http": 80, "https": 443}[url.scheme]
        except (ValueError, KeyError):
            raise InputError(f"--address {address} is not an HTTP address. {advice}.") from None
        check_reachable(f"{url.hostname}:{port}", f"--address {address}. {advice}")
        if not find_module("aiohttp_cors"):  # Ray's client asks for all of `ray[default]`
            raise InputError(f"--address needs Ray's client for jobs. {how_to_install('cluster')}.")
        jobs = import_quietly("ray.job_submission")
        for name in ("ray", "ray.dashboard.modules.dashboard_sdk"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._check_version()
        # The client would let these variables override the address that the user typed.
        with self._explained(), environment({"RAY_ADDRESS": "", "RAY_API_SERVER_ADDRESS": ""}):
            self._client: Any = jobs.JobSubmissionClient(address)

    def submit(
        self, name: str, setups: list[RunSetup], study: Study | None, install: bool
    ) -> Submitted:
        """Start a run, or a study with a set-up for each step. Find it if it is running already."""
        is_shared = "://" in setups[0].settings.out
        folder = str(setups[0].out / name) if is_shared else _on_head(setups[0], name)
        about = {"triptych_run": name, "folder": folder}
        with tempfile.TemporaryDirectory() as scratch:
            own, parts = _stage(name, setups, study, Path(scratch))
            about["content"] = _hash_of(sorted(path for path in own.rglob("*") if path.is_file()))
            for job in self._jobs():
                if not job.status.is_terminal() and about.items() <= job.metadata.items():
                    return _as_submitted(job)
            runtime = {
                "py_modules": [str(each) for each in (stage_package(Path(scratch)), *parts)],
                "working_dir": str(own),
                "env_vars": {
                    **ONE_THREAD,
                    SUBMITTED: "1",
                    ON_A_CLUSTER: "1",
                    "PYTHONUNBUFFERED": "1",
                },
                **(
                    {"pip": sorted({line for each in setups for line in requirements(each)})}
                    if install
                    else {}
                ),
            }
            name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:60]}-{uuid.uuid4().hex[:6]}"
            with self._explained(), environment(SEND_EVERY_FILE):
                self._client.submit_job(
                    entrypoint="python -m triptych.cli.saved_run_driver",
                    submission_id=name,
                    runtime_env=runtime,
                    metadata=about,
                )
        return self.find(name)

    @contextlib.contextmanager
    def copy_of(self, job: Submitted) -> Iterator[Path]:
        """Yield a temporary copy of a run folder from the head's disk.

        The Jobs API sends no files but logs, so a short job packs the folder among the head's logs,
        and deletes that when it is stopped.
        """
        packer = Path(__file__).with_name("packer.py").read_text()
        with self._explained():
            words = ["python", "-c", packer, job.folder]
            name = self._client.submit_job(entrypoint=shlex.join(words))
        with tempfile.TemporaryDirectory() as scratch:
            try:
                node, file = self._packed_by(name, job)
                with self._explained(), Path(scratch, "run.tar").open("wb") as archive:
                    asked = {"node_id": node, "filename": file, "lines": -1, "timeout": 3600}
                    with self._get("v0/logs/file", params=asked, stream=True) as answer:
                        answer.raise_for_status()
                        archive.writelines(answer.iter_content(1 << 20))
            finally:
                with contextlib.suppress(RuntimeError, OSError):
                    self._client.stop_job(name)
            try:
                with tarfile.open(Path(scratch, "run.tar")) as whole:
                    _unpack(whole, Path(scratch, "run"))
            except tarfile.TarError:
                raise RunError("the copy from the head was cut short. Fetch it again.") from None
            yield Path(scratch, "run", Path(job.folder).name)

    def _packed_by(self, packer: str, job: Submitted) -> tuple[str, str]:
        while True:
            with self._explained():
                has_ended = self._client.get_job_status(packer).is_terminal()
                log = self._client.get_job_logs(packer)
            if found := re.search(r"^packed (\w+) (\S+)$", log, re.M):
                return found[1], found[2]
            if has_ended:
                cause = (log.strip().splitlines() or ["it gave no reason"])[-1]
                raise RunError(f"cannot fetch {job.folder} from the head: {cause}.")
            time.sleep(POLL_SECONDS)

    def submissions(self) -> list[Submitted]:
        """Return the cluster's jobs that Triptych submitted, oldest first."""
        return [_as_submitted(job) for job in self._jobs()]

    def _jobs(self) -> list[Any]:
        with self._explained():
            jobs = [
                job for job in self._client.list_jobs() if "triptych_run" in (job.metadata or {})
            ]
        return sorted((job for job in jobs if job.submission_id), key=lambda job: job.start_time)

    def _log_of(self, job: Submitted) -> str:
        with self._explained():
            return str(self._client.get_job_logs(job.id))

    def _has_ended(self, job: Submitted) -> bool:
        with self._explained():
            return bool(self._client.get_job_status(job.id).is_terminal())

    def stop(self, job: Submitted) -> None:
        """Ask Ray to stop a run, and wait a little for it to end."""
        with self._explained():
            self._client.stop_job(job.id)
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not self._has_ended(job) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def _get(self, path: str, **options: Any) -> Any:
        """GET a path of the dashboard's API with a time limit, which Ray's client does not set."""
        import requests  # type: ignore[import-untyped,unused-ignore]

        url = f"{self.address.rstrip('/')}/api/{path}"
        return requests.get(url, headers=token_headers(), timeout=_TIMEOUT_SECONDS, **options)

    def _check_version(self) -> None:
        with self._explained():
            answer = self._get("version")
            if answer.status_code in (401, 403):
                raise InputError(wrong_token(self.address))
            try:
                theirs, ours = str(answer.json()["ray_version"]), str(version_of("ray"))
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"something answers at {self.address}, but it is not Ray's dashboard. "
                    "Give its URL, like http://127.0.0.1:8265."
                ) from None
        if theirs.split(".")[:2] != ours.split(".")[:2]:
            raise InputError(
                f"the cluster at {self.address} runs Ray {theirs}, and Triptych needs {ours}. "
                "Start the cluster with that version."
            )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            raise InputError(wrong_token(self.address)) from None
        except TriptychError:
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:200]
            raise RunError(
                f"Ray's Jobs API at {self.address} did not answer as it should ({cause}). "
                "Check that this is the dashboard's URL."
            ) from None


def _unpack(archive: tarfile.TarFile, folder: Path) -> None:
    """Write out plain files alone. Python 3.11.2 has no filter that keeps them in the folder."""
    for member in archive:
        target = (folder / member.name).resolve()
        is_inside = target.is_relative_to(folder.resolve())
        if (
            is_inside
            and (member.isfile() or member.islnk())
            and (data := archive.extractfile(member))
        ):
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(data, file)
            target.chmod(0o755 if member.mode & 0o100 else 0o644)


def _as_submitted(job: Any) -> Submitted:
    known = job.submission_id, job.metadata["triptych_run"], job.metadata["folder"]
    state, status = State(job.status.value.lower()), job.driver_exit_code
    cause = " ".join(job.message.split())[-400:] if state is State.FAILED and not status else ""
    return Submitted(*known, state, job.start_time / 1000, status, cause)


def pinned_dependencies() -> list[str]:
    """Return Triptych's dependencies, pinned to this machine's versions.

    Ray is left out, since the cluster runs it.
    """
    needed = [Requirement(line) for line in requires("triptych") or [] if "extra ==" not in line]
    return [f"{each.name}=={version_of(each.name)}" for each in needed if each.name != "ray"]


def requirements(setup: RunSetup) -> list[str]:
    """Return the requirements that `submit --install` has pip install for a run.

    The pins hold on this machine's Python. Another may not have those versions at all, and gets the
    newest that Triptych allows.
    """
    allowed = [Requirement(line) for line in requires("triptych") or [] if "extra ==" not in line]
    bounds: dict[str, str] = {canonicalize_name(each.name): str(each) for each in allowed}
    declared, python = libraries_of(setup, declared_only=True), version_of("python")
    pins = {canonicalize_name(Requirement(pin).name): pin for pin in pinned_dependencies()}
    lines = []
    for name, pin in (libraries_of(setup) | pins | declared).items():
        if pin in (
            *setup.settings.libraries,
            *(n for j in setup.jobs.values() for n in j.job.libraries),
        ):
            lines.append(pin)
        else:
            lines.append(f"{pin}; python_version == '{python}'")
            lines.append(f"{bounds.get(name, name)}; python_version != '{python}'")
    return lines


def _hash_of(paths: list[Path]) -> str:
    return fingerprint([(path.name, sha256(str(path))) for path in paths])


def _on_head(setup: RunSetup, *below: str) -> str:
    out = setup.settings.out
    return str(Path("" if out.startswith("~") else HOME_ON_HEAD, out, *below))


def _stage(
    run: str, setups: list[RunSetup], study: Study | None, scratch: Path
) -> tuple[Path, list[Path]]:
    """Write what a submission sends, and return its working folder and its input packages.

    The input files are cut into packages of a size that Ray takes.
    """
    folder, parts, pieces = scratch / "user", list[Path](), dict[str, list[str]]()
    requests: list[Request] = []
    for setup in setups:
        stage_job(setup, folder)
        shipped = source_files.declared_files(setup, SENT_OF_A_KEYS_FOLDER)[1]
        for name, file in setup.files.opened.items():
            shipped[name] = source_files.place_of_input(name, file.sha256)
            pieces[shipped[name]] = []
            for start in range(0, len(file.data), PACKAGE_BYTES):
                parts.append(scratch / f"triptych_input_{file.sha256[:16]}_{len(parts)}")
                piece = file.data[start : start + PACKAGE_BYTES]
                source_files.write_files({"__init__.py": b"", "data": piece}, parts[-1])
                pieces[shipped[name]].append(parts[-1].name)
        out = setup.settings.out if "://" in setup.settings.out else _on_head(setup)
        where = {"out": out, "executor.kind": "ray", "executor.address": "auto"}
        request = movable_request(setup, shipped, name=setup.settings.name or run, **where)
        requests.append(replace(request, origin=source_files.origin_of(setup)))
    sent: Request | Study = requests[0]
    if study:
        steps = zip(study.steps.items(), requests, strict=True)
        sent = replace(study, steps={n: replace(step, request=own) for (n, step), own in steps})
    source_files.write_files(
        {REQUEST_FILE: packed(sent), PIECES: json.dumps(pieces).encode()}, folder
    )
    return folder, parts


def join_inputs() -> None:
    """On the head: put each input file together from its packages."""
    for place, packages in json.loads(Path(PIECES).read_text()).items():
        data = b"".join((files(package) / "data").read_bytes() for package in packages)
        Location.parse(place).write(data)
