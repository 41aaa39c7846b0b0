"""Maps the old names of modules and classes in a stored run to their current ones."""

from typing import Any

from ..base.pickle_strings import with_strings_replaced

_JOBS = {
    "triptych.jobs.grid_formula": "triptych.jobs.grid.formula",
    "triptych.jobs.invariants": "triptych.jobs.life.invariants",
    "triptych.jobs.replay": "triptych.jobs.season.replay",
    "triptych.jobs.ships": "triptych.jobs.life.ships",
}
_MODULES = {
    f"triptych.{old}": f"triptych.{new}"
    for old, new in {
        "sdk.blocks": "views.blocks",
        "sdk.commands": "views.commands",
        "sdk.statistics": "views.statistics",
        "sdk.job": "definitions.job",
        "sdk.keys": "definitions.keys",
        "sdk.run": "definitions.run",
        "sdk.inputs": "definitions.input_file",
        "sdk.kinds": "definitions.key_types",
        "sdk.own_code": "definitions.function_key",
        "definitions.inputs": "definitions.input_file",
        "definitions.kinds": "definitions.key_types",
        "definitions.own_code": "definitions.function_key",
        "programs.printed": "programs.output_parser",
        "runtime.crossing": "runtime.portable_pickle",
    }.items()
}
_CLASSES = {"Given": "PythonObject", "GivenFiles": "CarriedPath"}


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Bring an older manifest's modules up to date, in place, and return it."""
    for job in manifest["jobs"].values():
        job["module"] = current_target(job["module"])
    if "home" not in manifest:  # before 1.2, Triptych's own modules were known by their names
        for entry in manifest.get("dependencies", ()):
            if entry["kind"] == "module" and entry["name"].partition(".")[0] == "triptych":
                entry["is_triptychs"] = True
    return manifest


def current_target(target: str) -> str:
    """Return the current name of a shipped job's module. Any other target is unchanged."""
    return _JOBS.get(target, target)


def current_class(name: str) -> str:
    """Return the current name of one of Triptych's classes that a stored request holds."""
    return _CLASSES.get(name, name)


def current_pickle(data: bytes) -> bytes:
    """Return a pickle with the current names for Triptych's modules. Nothing in it is run."""
    if not any(name.encode() in data for name in _MODULES):
        return data
    return with_strings_replaced(data, lambda text: _MODULES.get(text, text))
