"""Runs on a cluster's head, sent as text: packs a run folder where the dashboard can serve it."""

import json
import logging
import signal
import sys
import tarfile
import time
import uuid
from pathlib import Path


def main() -> None:
    """Pack the run folder in `sys.argv[1]`, with its steps, as a tar among the head's logs.

    It prints the node's id and the file's name, and deletes the file when it is stopped or after an
    hour.
    """
    import ray

    folder = Path(sys.argv[1]).expanduser()
    if not (folder / "manifest.json").is_file():
        sys.exit("there is no finished run there")
    session = ray.init(address="auto", logging_level=logging.ERROR).address_info  # type: ignore[union-attr,attr-defined,unused-ignore]
    archive = Path(session["session_dir"], "logs", f"triptych-{uuid.uuid4().hex}.tar")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        with tarfile.open(archive, "w") as packed:
            steps = json.loads((folder / "manifest.json").read_bytes()).get("steps", ())
            for run in (
                folder,
                *(folder.parent / step["run"] for step in steps if step["version"]),
            ):
                packed.add(run.resolve(), run.name, filter=_without_versions)
        print("packed", ray.get_runtime_context().get_node_id(), archive.name, flush=True)
        time.sleep(3600)
    finally:
        archive.unlink(missing_ok=True)


def _without_versions(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if entry.name.endswith("/.versions") or entry.issym() else entry


if __name__ == "__main__":
    main()
