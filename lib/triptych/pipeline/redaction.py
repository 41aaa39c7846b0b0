"""Withholds secrets from what a run shows and writes. This is the only place that does.

The config and the engine work with real values, so withholding never changes a computation.
"""

import contextlib
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from ..base.text import redact
from ..config.request import Request
from ..config.request_file import REQUEST_FILE, packed, pickles_in
from ..config.run_setup import RunSetup
from ..config.source_files import SavedFiles
from ..definitions.config_builder import key_for
from ..definitions.key_types import CarriedPath
from ..definitions.keys import keys_of
from ..jobspec.points import LABELS, PYTHON, TARGET
from ..runs.differences import summed_up
from ..runs.manifest import Manifest
from ..runtime.facts.kinds import Fact, FileFact, VariableFact
from ..secrecy import rules
from ..secrecy.files import holds_a_secret
from ..secrecy.markers import MARKER, mapped
from ..secrecy.vault import Vault
from .folder_redaction import FolderRedaction

_FILES_SEARCHED, _BYTES_SEARCHED = 200, 100_000
"""Files of settings and of passwords are small."""


class Redactor:
    """Learns the secrets of a run, or of a study's steps, and puts markers in their place."""

    def __init__(self, setups: Sequence[RunSetup]) -> None:
        self._setups, self._vault = setups, Vault()
        jobs = [loaded for setup in setups for loaded in setup.jobs.values()]
        self._job_names = {loaded.module: loaded.job.name for loaded in jobs}
        self._keys = {loaded.job.name: keys_of(loaded.job.config) for loaded in jobs}
        self._declared_secret = {
            name for name, keys in self._keys.items() if any(key.secret for key in keys.values())
        }
        self._withheld: dict[str, list[str]] = {"files": [], "needed": [], "in_request": []}
        for setup in setups:
            for line in (*setup.executor.setup, *setup.executor.options):
                self._vault.learn_from_text("executor.setup", line)
            for python in (each for job in setup.jobs.values() for each in job.pythons if each):
                self._vault.learn_from_text(PYTHON, python)

    def parameters(self, values: Mapping[str, Any], job: str = "") -> dict[str, Any]:
        """Return some of a point's dotted keys with their secrets withheld."""
        job, shown = job or values["job"], dict(values)
        for name, value in values.items():
            may_be_secret = type(value) in (str, list, dict) or (
                job in self._declared_secret and type(value) in (int, float)
            )
            if name == PYTHON:
                shown[name] = mapped(value, self._vault.scrub)
            elif may_be_secret and name.startswith("job.") and name != TARGET:
                key = key_for(name.removeprefix("job."), self._keys[job])
                shown[name] = self._vault.mask(name, value, key.secret if key else None)
        return shown

    def description(self, about: Manifest) -> Manifest:
        """Return a manifest with the secrets withheld from its config and its command."""
        config = about["config"]
        shown = config | {
            "common": {job: self.parameters(own) for job, own in config["common"].items()},
            "points": [self.parameters(own) for own in config["points"]],
            "executor": mapped(config["executor"], self._vault.scrub),
        }
        command = shlex.join(self._command(self._setups[0].request))
        search = mapped(about["search"], self._vault.scrub_distinctive)
        fields: Manifest = {"config": shown, "command": command, "search": search}
        return about | fields

    def study_command(self, words: list[str]) -> list[str]:
        """Return a study's command without its overrides of secret keys, and with no secret."""
        points = [self._point(each) for setup in self._setups for each in setup.request.points]
        secret = {key for own in points for key, value in own.items() if MARKER.search(str(value))}
        for setup in self._setups:
            self._learn_from_flags(setup.request.program)
        kept = []
        for word in words:
            name, _, value = word.partition("=")
            key = name.split(".", 2)[-1] if name.startswith("steps.") else name
            if not (value and key in secret):
                kept.append(redact(self._vault.scrub_distinctive(word)))
        return kept

    def learn(self, saved: SavedFiles, facts: list[Fact], environment: Mapping[str, str]) -> None:
        """Learn the secrets in a run's config and source, and in the small things that it read."""
        (setup,), vault = self._setups, self._vault
        for name, value in setup.files.inherited_secrets.items():
            vault.add(name, value, is_certain=True)
        for name, text in saved.code.items():
            vault.learn_from_text(name, os.fsdecode(text), is_code=name.endswith(".py"))
        for name, data in saved.data.items():
            has_one = b"\0" not in data[:4096] and vault.learn_from_text(name, os.fsdecode(data))
            if has_one or rules.is_secret_file(name):
                self._withheld["files"].append(name)
        read = {fact.name for fact in facts if isinstance(fact, VariableFact)}
        vault.learn_from_environment({k: v for k, v in environment.items() if k in read})
        small = (fact for fact in facts if isinstance(fact, FileFact) and _is_small(fact.path))
        for fact in islice(small, _FILES_SEARCHED):
            with contextlib.suppress(OSError):
                vault.learn_from_text(fact.shown, os.fsdecode(Path(fact.path).read_bytes()))
        for data in pickles_in(setup.request):
            vault.learn_from_pickle(data, environment)

    def learn_from_environment(self, environment: Mapping[str, str]) -> None:
        """Learn the secrets in all variables, whether or not the job reads them."""
        self._vault.learn_from_environment(environment)

    def text(self, text: str) -> str:
        """Return a log or a message with its secrets withheld."""
        return self._vault.scrub_log(text)

    def source(self, saved: SavedFiles, request: Request) -> dict[str, bytes]:
        """Return the files of a run's `_source`, its request among them, with no secret.

        Code gets markers, which `rerun` fills in. A data file that holds a secret is left out.
        """
        vault, left_out = self._vault, self._withheld["files"]
        command, contents = self._command(request), {}
        for name, data in saved.data.items():
            if name not in left_out and holds_a_secret(data, vault):
                left_out.append(name)
            if name not in left_out:
                contents[name] = data
        earlier, vault.withheld = vault.withheld, {}
        for name, text in saved.code.items():
            contents[name] = os.fsencode(self._code(name, os.fsdecode(text)))
        in_code, vault.withheld = vault.withheld, {}
        values = (value for point in request.points for value in point.values())
        carries_files = any(isinstance(value, CarriedPath) for value in values)
        if not (carries_files and self._setups[0].files.inherited_secrets):
            points = [self._point(each) for each in request.points]
            shown = replace(request, command=command, points=points)
            contents[REQUEST_FILE] = packed(shown, self._text_or_pickle)
        self._withheld |= {"in_request": [*vault.withheld], "needed": [*in_code | vault.withheld]}
        vault.withheld |= earlier | in_code
        return contents

    def folder(
        self, draft: Path, manifest: Manifest, environment: Mapping[str, str], salt: str
    ) -> Manifest:
        """Withhold the secrets from a draft's tables and artifacts, and return its manifest."""
        vault, shown = self._vault, self.description(manifest)
        folder = FolderRedaction(draft, vault, manifest, shown)
        original = folder.keep_original(self._setups[0].out, salt)
        folder.redact_results()
        if vault.distinctive:
            shown["dependencies"] = mapped(shown["dependencies"], vault.scrub_distinctive)
        # A library or a program may print a variable that the job's own code never read.
        vault.learn_from_environment(environment)
        folder.redact_logs()
        shown["warnings"], shown["notes"] = mapped((shown["warnings"], shown["notes"]), self.text)
        withheld = self._withheld | {"files": self._withheld["files"] + folder.files}
        if vault.withheld or withheld["files"]:
            altered = [f"the column {name}" for own in folder.columns.values() for name in own]
            shown["withheld"] = {"secrets": [*vault.withheld], **withheld, "altered": altered}
            shown["withheld"] |= {"original": original} if original else {}
        return shown

    def _point(self, asked: dict[str, Any]) -> dict[str, Any]:
        job = self._job_names[asked[TARGET]]
        labels = {LABELS: self.parameters(asked[LABELS], job)} if LABELS in asked else {}
        return self.parameters(asked, job) | labels

    def _command(self, request: Request) -> list[str]:
        vault, words = self._vault, []
        if request.space:  # it may have no points yet, from which the secrets are learnt
            for name, dimension in request.space.items():
                self._point(request.points[0] | {name: dimension.choices})
        self._learn_from_flags(request.program)
        for word in request.command:
            name, equals, text = word.partition("=") if "=" in word else ("", "", word)
            is_secret = name.lstrip("+") in vault.withheld and "://" not in text
            scrubbed = vault.scrub(text)
            if is_secret and scrubbed == text:  # it is too short to be looked for
                scrubbed = f"<withheld {name.lstrip('+')}>"
            words.append(name + equals + (scrubbed if "<withheld" in scrubbed else redact(text)))
        return words

    def _learn_from_flags(self, program: list[str]) -> None:
        for flag, word in pairwise(["", *program]):
            name, _, value = word.partition("=") if "=" in word else (flag, "", word)
            if name.startswith("-") and "{" not in value:
                self._vault.mask(name.lstrip("-"), value, None)

    def _code(self, name: str, text: str) -> str:
        has_its_own = any(rules.by_name(text, name.endswith(".py"))) or any(rules.by_shape(text))
        return self._vault.scrub(text) if has_its_own else self._vault.scrub_distinctive(text)

    def _text_or_pickle(self, value: str | bytes) -> str | bytes:
        if isinstance(value, bytes):
            return self._vault.scrub_pickle(value)
        return self._vault.scrub_distinctive(value)


class SecretFiles:
    """Finds which of a project's files hold a secret."""

    def __init__(self, environment: Mapping[str, str], known: Mapping[str, str]) -> None:
        self._vault = Vault()
        self._vault.learn_from_environment(environment)
        for name, value in known.items():
            self._vault.add(name, value, is_certain=True)

    def among(self, files: Mapping[str, Path]) -> set[str]:
        """Return the names of the files with a secret, even one that only another gives away."""
        found = set(filter(rules.is_secret_file, files))
        for name, path in files.items():
            data = path.read_bytes()
            if b"\0" not in data[:4096] and self._vault.learn_from_text(name, os.fsdecode(data)):
                found.add(name)
        return found | {n for n, p in files.items() if holds_a_secret(p.read_bytes(), self._vault)}


def in_words(withheld: dict[str, Any]) -> str:
    """Return the message that tells the user what was withheld from a run folder."""
    secrets, files, altered = (
        summed_up(withheld[name]).replace(";", ",") for name in ("secrets", "files", "altered")
    )
    sentences = []
    if withheld["secrets"]:
        sentences.append(f"Withheld from the run folder, as secret: {secrets}.")
    if withheld["files"]:
        sentences.append(f"Left out, since they hold a secret: {files}.")
    if withheld["altered"]:
        sentences.append(f"Markers stand for them in {altered}.")
    if withheld.get("original"):
        sentences.append("If a key is no secret, give it triptych.key(secret=False).")
    return " ".join(sentences)


def _is_small(path: str) -> bool:
    with contextlib.suppress(OSError):
        return Path(path).is_file() and Path(path).stat().st_size <= _BYTES_SEARCHED
    return False
