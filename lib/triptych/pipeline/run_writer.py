"""Writes a run's folder, and is the only way that its config and results leave the process."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

from ..base.location import Location
from ..base.text import as_text
from ..config import source_files
from ..config.request_file import REQUEST_FILE, movable_request
from ..config.sweep import Sweep
from ..engine.outcomes import Computed
from ..jobspec.loading import view_facts
from ..jobspec.points import Point
from ..jobspec.session import current
from ..runs.file_names import SAVED, STORE
from ..runs.manifest import Manifest
from .description import declared_kinds, description_of, pythons_of
from .redaction import Redactor
from .run_tables import write_run


class RunWriter:
    """Describes a sweep and writes its run folder, with its secrets withheld from both."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._redactor = sweep, Redactor([sweep])

    def description(self) -> Manifest:
        """Return the manifest's fields that come from the config, for the points so far."""
        return self._redactor.description(description_of(self._sweep))

    def parameters(self, point: Point) -> dict[str, Any]:
        """Return a point's parameters, fit to show."""
        return self._redactor.parameters(point.parameters)

    def label(self, point: Point) -> str:
        """Return, as one line, the overrides that tell a point from the others."""
        varying = self._redactor.parameters(self._sweep.points.varying(point))
        return " ".join(f"{name}={as_text(value)}" for name, value in varying.items())

    def scrub(self, text: str) -> str:
        """Return a log or a message of the running run, with the secrets known so far withheld."""
        return self._for_logs.text(text)

    @cached_property
    def _for_logs(self) -> Redactor:
        """Return a redactor of its own, so that what it withholds is not listed in the manifest."""
        sweep, redactor = self._sweep, Redactor([self._sweep])
        redactor.description(description_of(sweep))
        facts = [fact for loaded in sweep.jobs.values() for fact in loaded.code_facts()]
        code = source_files.SavedFiles(source_files.sources(facts), {}, {})
        redactor.learn(code, [], current().environment)
        redactor.learn_from_environment(current().environment)
        return redactor

    def write(self, draft: Path, computed: Computed, attempt: str, salt: str) -> Manifest:
        """Write a run's tables, files and source into an empty folder, and return its manifest."""
        sweep, redactor = self._sweep, self._redactor
        about = description_of(sweep) | source_files.origin_of(sweep)
        for name, loaded in sweep.jobs.items():
            about["jobs"][name] |= view_facts(loaded, sweep.request.config_dir)
        about |= {"attempt": attempt, "home": _home(sweep.out), "pythons": pythons_of(sweep)}
        manifest = write_run(draft, about, declared_kinds(sweep), computed, sweep.out / STORE)

        if sweep.is_adaptive:  # its new points may hold secrets
            redactor.description(about)
        saved = source_files.saved_files(sweep, computed.all_facts)
        redactor.learn(saved, computed.all_facts, current().environment)
        settings: dict[str, Any] = {"name": sweep.name}
        if sweep.request.space and sweep.search.time_limit is not None:  # a clock does not repeat
            trials = computed.findings.get("stopped", {}).get("trials", sweep.search.trials)
            settings |= {"search.trials": trials, "search.time_limit": None}
        request = movable_request(sweep, saved.shipped, **settings)
        contents = redactor.source(saved, request)
        if len(contents.get(REQUEST_FILE, b"")) > 5 * source_files.SAVED_UP_TO:
            del contents[REQUEST_FILE]
        source_files.write_files(contents, draft / SAVED)
        manifest = redactor.folder(draft, manifest, current().environment, salt)
        manifest["saved"] = {n: hashlib.sha256(contents[n]).hexdigest() for n in sorted(contents)}
        if "withheld" not in manifest:  # a hash would let someone test guesses at a secret
            manifest["config_files"] = source_files.config_digests(sweep)
        return manifest


def _home(out: Location) -> dict[str, str | None]:
    """Return the working folder, and the path from there to `out` if that is inside it."""
    folder, whole = Path.cwd(), Path(out.path).absolute()
    is_inside = out.is_local and folder in whole.parents
    return {"folder": str(folder), "out": str(whole.relative_to(folder)) if is_inside else None}
