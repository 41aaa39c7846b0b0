"""A hash of a config file, which comments and layout do not change."""

import hashlib
from pathlib import Path


def config_digest(path: Path) -> str:
    """Return a hash of a YAML file's content, or else of a file's bytes."""
    import yaml

    data = path.read_bytes()
    if path.suffix in (".yaml", ".yml"):
        try:
            data = repr(list(yaml.parse(data))).encode()
        except yaml.YAMLError:
            return "not YAML"
    return hashlib.sha256(data).hexdigest()[:16]
