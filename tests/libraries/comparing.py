"""Runs a module's `f(k)` alone in a plain Python and in a sweep, for the two to be compared."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import write

HABITS = Path(__file__).with_name("habits")
NAMES = sorted(path.stem for path in HABITS.glob("*.py"))
POINTS = 0, 1, 2


def lay_out(name):
    """Copies a habit here, and gives the words that sweep it."""
    shutil.copy(HABITS / f"{name}.py", ".")
    wrapper = f"def run_{name}(k: int):\n    return repr({name}.f(k))"
    write(f"run_{name}.py", f"import {name}\n\n{wrapper}\n\nf = run_{name}\n")
    return f"job=run_{name}.py:run_{name}", f"job.k={','.join(map(str, POINTS))}", "report=false"


def alone(name, points=POINTS):
    """What each point gives in a new Python, which works in a folder of its own."""
    Path("alone").mkdir(exist_ok=True)
    for file in (f"{name}.py", f"run_{name}.py"):
        shutil.copy(file, "alone")
    given = []
    for k in points:
        code = f"import json, run_{name} as job; json.dump(job.f({k}), open('value.json', 'w'))"
        subprocess.run([sys.executable, "-c", code], cwd="alone", check=True, timeout=600)
        given.append(json.loads(Path("alone/value.json").read_text()))
    return given
