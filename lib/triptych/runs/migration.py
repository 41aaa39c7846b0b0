"""Maps the old names of modules in stored runs to their current ones, as a run is read."""

from typing import Any

from ..base.pickles import with_strings_replaced

_JOBS = {
    "triptych.jobs.grid_formula": "triptych.jobs.grid.formula",
    "triptych.jobs.invariants": "triptych.jobs.life.invariants",
    "triptych.jobs.replay": "triptych.jobs.season.replay",
    "triptych.jobs.ships": "triptych.jobs.life.ships",
}
_MODULES = {
    f"triptych.sdk.{name}": f"triptych.definitions.{name}"
    for name in ("inputs", "job", "keys", "kinds", "own_code", "run")
} | {
    f"triptych.sdk.{name}": f"triptych.views.{name}"
    for name in ("blocks", "commands", "statistics")
}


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


def current_pickle(data: bytes) -> bytes:
    """Return a pickle with the current names for Triptych's modules. Nothing in it is run."""
    if not any(name.encode() in data for name in _MODULES):
        return data
    return with_strings_replaced(data, lambda text: _MODULES.get(text, text))
