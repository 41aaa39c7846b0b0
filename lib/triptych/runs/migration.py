"""Names in stored runs that have since moved. They are mapped as a run is read."""

import pickletools
from typing import Any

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
    for job in manifest["jobs"].values():
        job["module"] = current_target(job["module"])
    return manifest


def current_target(target: str) -> str:
    return _JOBS.get(target, target)


def current_pickle(data: bytes) -> bytes:
    """The same pickle, with today's names for Triptych's modules. Nothing in it is run."""
    if not any(name.encode() in data for name in _MODULES):
        return data
    steps = list(pickletools.genops(data))
    ends = [start for _, _, start in steps[1:]]
    pieces = []
    for (step, value, start), end in zip(steps, [*ends, len(data)], strict=True):
        if step.name == "SHORT_BINUNICODE" and value in _MODULES:
            name = _MODULES[value].encode()
            pieces.append(b"\x8c" + bytes([len(name)]) + name)
        elif step.name != "FRAME":  # frames are optional, and their lengths would now be wrong
            pieces.append(data[start:end])
    return b"".join(pieces)
