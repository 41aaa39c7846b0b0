import tempfile
from pathlib import Path

SCRATCH = tempfile.TemporaryDirectory()


def f(k: int):
    Path(SCRATCH.name, str(k)).touch()
    return [path.name for path in Path(SCRATCH.name).iterdir()]
