"""A lock that holds on any shared disk.

Cluster disks often make `flock` local to a node, or lack it. A lease is a file that its holder
keeps touching. Another process takes it at once if the holder has died on the same host, and
otherwise after it has stood still for `SECONDS`.
"""

from pathlib import Path

import filelock

SECONDS = 30


def lease(path: str | Path, timeout: float = -1) -> filelock.SoftFileLease:
    """Return a lock, not yet acquired, whose file is `path` with `.lease` added.

    `timeout` is the seconds to wait for it, and a negative one waits for ever.
    """
    return filelock.SoftFileLease(
        f"{path}.lease", lease_duration=SECONDS, heartbeat_interval=2, timeout=timeout
    )


def is_still_held(own: filelock.SoftFileLease) -> bool:
    """Return whether a lease is still ours. A process that was suspended may have lost it."""
    try:
        return own.token is not None and own.token in Path(own.lock_file).read_text()
    except OSError:
        return False
