"""A small project whose code, data, links and environment are edited at random."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import write

JOB = """
import os, subprocess
from pathlib import Path
import pyarrow.parquet as pq
import helper

def unused(): return {unused}

def f(n: int = 0):
    # {comment}
    if n == 0: return helper.scale({job})
    if n == 1: return pq.ParquetFile("data/table.parquet").read()["x"][0].as_py()
    if n == 2: return int(subprocess.check_output(["sh", "data/script.sh"]))
    if n == 3: return int(Path("data/latest").resolve().read_text())
    if n == 4: return len(list(Path("data/many").glob("*.txt"))) + os.path.exists("data/flag")
    if n == 5: return int(os.environ.get("SETTING", 0))
"""
PARTS = "job", "unused", "comment", "helper", "table", "child", "link", "many", "flag", "variable"


def lay_out(state):
    """Returns the environment to run in, and each point's right value."""
    files = {
        "sim.py": JOB.format(**state),
        "helper.py": f"def scale(x): return x * {state['helper']}",
        "data/script.sh": "cat data/child.txt",
        "data/child.txt": str(state["child"]),
        **{f"data/v{n}.txt": str(10 * n) for n in (1, 2, 3)},
        **{f"data/many/{n}.txt": "" if n <= state["many"] else None for n in (1, 2, 3)},
        "data/flag": "" if state["flag"] == 2 else None,
    }
    for name, text in files.items():
        if text is None:
            Path(name).unlink(missing_ok=True)
        elif not Path(name).exists() or Path(name).read_text() != text:
            write(name, text)
    pq.write_table(pa.table({"x": [state["table"]]}), "data/table.parquet")
    Path("data/latest").unlink(missing_ok=True)
    Path("data/latest").symlink_to(f"v{state['link']}.txt")
    right = [state["job"] * state["helper"], state["table"], state["child"], 10 * state["link"]]
    right += [state["many"] + (state["flag"] == 2), state["variable"]]
    return os.environ | {"SETTING": str(state["variable"])}, right


def histories(rng, count):
    state = dict.fromkeys(PARTS, 1)
    for _ in range(count):
        yield lay_out(state)
        state |= {name: rng.randint(1, 3) for name in rng.sample(PARTS, rng.randint(1, 3))}
