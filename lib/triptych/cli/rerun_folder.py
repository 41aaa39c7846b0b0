"""Lays a stored run's code and inputs out in a scratch folder, for `rerun`.

The rerun's tasks may write there, so what it takes from the user's own folders is copied.
"""

import os
import shlex
import shutil
from pathlib import Path

from ..base.errors import InputError, TriptychError
from ..base.text import say
from ..config.source_files import place_of_input, write_files
from ..definitions.input_reader import InputFiles
from ..runs.file_names import SAVED
from ..runs.results import Results
from ..runtime.facts import file_states
from ..runtime.facts.code import ModuleFact, SearchFact
from ..runtime.facts.kinds import (
    HOME,
    CachedFileFact,
    Fact,
    FolderFact,
    OutputFact,
    PathFact,
    PatternFact,
)
from ..secrecy.markers import MARKER, with_secrets

_COPIED_UP_TO = 10**8
"""A larger file that the run only read is linked to."""


def restore(
    run: Results, folder: Path, out: str, secrets: dict[str, str], project: Path | None
) -> list[str]:
    """Lay a run's saved code and inputs out in `folder`, and return the names of missing files.

    Its secrets are put back. A file that the run knows only by its hash is taken from a pack's
    `project`, or the working folder, or from where it was.
    """
    facts = [Fact.from_json(entry) for entry in run.manifest["dependencies"]]
    saved = {name: (run.location / SAVED / name).read() for name in run.manifest["saved"]}
    write_files(_with_secrets(run, saved, facts, secrets), folder)
    _restore_inputs(run, folder, out, project)
    homes = {fact.name: Path(fact.shown).parent for fact in facts if isinstance(fact, ModuleFact)}
    outputs = {fact.path: fact for fact in facts if isinstance(fact, OutputFact)}
    for output in outputs.values():
        _refuse_if_in_the_way(output)
    pythons = [f"{each['executable']}/" for each in run.manifest.get("pythons", {}).values()]
    inputs = [
        fact
        for fact in facts
        if isinstance(fact, PathFact)
        and not isinstance(fact, OutputFact | PatternFact | SearchFact | CachedFileFact)
        if fact.digest != file_states.ABSENT
        if isinstance(fact, FolderFact) or not any(p.startswith(f"{fact.path}/") for p in pythons)
        if not (fact.is_contained and fact.subject[1].startswith(("..", "/")))
    ]
    inputs += [
        PathFact(fact.shown, fact.digest, fact.path)
        for fact in facts
        if isinstance(fact, ModuleFact) and fact.path and not fact.is_triptychs
    ]

    def places_of(fact: PathFact) -> list[Path]:
        anchored = [
            Path(homes.get(module, ""), path) for module, path in fact.anchors if module != HOME
        ]
        return anchored or [Path(fact.name)]

    # A run from before outputs were recorded may have written to anything.
    may_link, missing = "attempt" in run.manifest, []
    for fact in sorted(inputs, key=lambda fact: isinstance(fact, FolderFact)):
        places = places_of(fact)
        packed = [project / place for place in places if project and ".." not in place.parts]
        source = next((each for each in (*packed, *places, Path(fact.path)) if _exists(each)), None)
        targets = [_inside(folder, place) for place in places]
        for target in (each for each in targets if source and folder.parent in each.parents):
            assert source
            _bring(source, target, may_link and fact.path not in outputs)
            if isinstance(fact, FolderFact):
                _fill(source, target, fact, {Path(path) for path in outputs})
        if not source and fact.digest == file_states.FOLDER:  # the run only saw that it was there
            for target in (each for each in targets if folder in each.parents):
                target.mkdir(parents=True, exist_ok=True)
        if not source and not any(target.exists() for target in targets):
            missing.append(fact.shown)
            say(
                f"{fact.shown} is missing. The run read it, but saved only its hash, as it was "
                "not declared, was over 10 MB or held a secret. Put it in the working folder."
            )
    for output in outputs.values():
        for above in (_inside(folder, place).parent for place in places_of(output)):
            if folder in above.parents and os.path.dirname(output.path) not in outputs:
                above.mkdir(parents=True, exist_ok=True)
    return missing


def _exists(path: Path) -> bool:
    """Return whether a path exists, which one in a folder that this user may not read does not."""
    return os.path.exists(path)


def _with_secrets(
    run: Results, saved: dict[str, bytes], facts: list[Fact], secrets: dict[str, str]
) -> dict[str, bytes]:
    """Return the saved files with their secrets put back. Raises InputError if any is missing.

    A module with a secret in it is taken from the user's folder, if it is there unchanged.
    """
    missing = set(run.manifest.get("withheld", {}).get("needed", ())) - secrets.keys()
    modules = {fact.shown: fact for fact in facts if isinstance(fact, ModuleFact)}
    for name in (name for name, data in saved.items() if b"<withheld " in data):
        text, own = os.fsdecode(saved[name]), modules.get(name)
        places = [name, own.path] if own else []
        if same := [path for path in places if own and file_states.content(path) == own.digest]:
            saved[name] = Path(same[0]).read_bytes()
            missing -= set(MARKER.findall(text)) - set(run.manifest["withheld"]["in_request"])
        else:
            saved[name] = os.fsencode(with_secrets(text, secrets))
    if missing:
        example = shlex.join(f"{name}=VALUE" for name in sorted(missing)[:5])
        raise InputError(
            f"{run.name} needs secrets that were withheld from it. Give each by its name, "
            f"like `triptych rerun {run.name} {example}`, or set a variable of that name."
        )
    return saved


def _inside(folder: Path, place: Path) -> Path:
    return Path(os.path.normpath(folder / place))


def _restore_inputs(run: Results, folder: Path, out: str, project: Path | None) -> None:
    for name, digest in run.manifest["inputs"].items():
        if (place := place_of_input(name, digest)) not in run.manifest["saved"]:
            source = (run.manifest.get("sources") or {}).get(name)
            found = f"{source['run']}@{source['version']}:{source['table']}" if source else name
            if project and (project / name).is_file():
                found = str(project / name)
            elif source and (beside := run.home.parent / Path(source["run"]).name).exists():
                found = f"{beside}@{source['version']}:{source['table']}"
            try:
                write_files({place: InputFiles(None, {}, out).open(found, many=True).data}, folder)
            except InputError as error:
                raise TriptychError(f"{name} was not saved (SHA-256 {digest}): {error}") from None


def _refuse_if_in_the_way(output: OutputFact) -> None:
    """Raise if a file that the run wrote by its absolute path has changed since.

    The job may name it by that path again, and would then write over the user's edit.
    """
    if os.path.isabs(output.name) and file_states.content(output.path) not in (
        output.digest,
        file_states.ABSENT,
    ):
        raise TriptychError(
            f"the run wrote {output.path}, which has changed since, and a rerun could write over "
            "it. Move it away first."
        )


def _bring(source: Path, target: Path, may_link: bool) -> None:
    if os.path.lexists(target):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        target.mkdir()
    elif not source.is_file() or (may_link and source.stat().st_size > _COPIED_UP_TO):
        target.symlink_to(source.absolute())
    else:
        shutil.copy2(source, target)


def _fill(source: Path, target: Path, listing: FolderFact, outputs: set[Path]) -> None:
    """Give the folder `target` the names that a task saw in `source`.

    What the task wrote there may not have been among them, so its outputs are copied only until the
    listing matches.
    """
    entries = [Path(entry.path) for entry in file_states.entries(str(source))]
    for entry in sorted(entries, key=lambda each: Path(listing.path, each.name) in outputs):
        is_output = Path(listing.path, entry.name) in outputs
        if is_output and listing.look_at(str(target)) == listing.digest:
            return
        if entry.is_file() and entry.stat().st_size > _COPIED_UP_TO:
            if not os.path.lexists(target / entry.name):  # it was never opened
                (target / entry.name).touch()
                os.truncate(target / entry.name, entry.stat().st_size)
        else:
            _bring(entry, target / entry.name, may_link=False)
