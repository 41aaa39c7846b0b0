import contextlib
import os
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

import triptych

ROOT = Path(__file__).parent.parent
USER_DIR = ROOT / "tests" / "userdir"
TRIPTYCH = [sys.executable, "-m", "triptych"]
PROBE = ["job=probe", "--config-dir", str(USER_DIR)]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def rows(results, table):
    return results[table].to_table().to_pylist()


def result_tables(results):
    return {name: results[name].to_table() for name in results if name not in ("points", "tasks")}


def computed(results):
    return [task for task in rows(results, "tasks") if not task["cached"]]


def require(tool, what):
    """Skip for want of a tool, except where everything must run."""
    if not tool:
        (pytest.fail if os.getenv("TRIPTYCH_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")
    return tool


def public_data(part):
    folder = Path(os.getenv("TRIPTYCH_PUBLIC_DATA", "absent"), part)
    if not folder.is_dir():
        pytest.skip("other people's data: TRIPTYCH_PUBLIC_DATA does not name its folder")
    return folder


def command(*words, prefix=(), **options):
    """The command line as a process of its own."""
    words = [*prefix, *TRIPTYCH, *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=900, **options)


def limited(**limits):
    """A prefix that sets limits. `preexec_fn` would fork the tests' process, which is large."""
    return ["prlimit", *(f"--{name}={value}" for name, value in limits.items())]


@contextlib.contextmanager
def started(*words, prefix=(), **options):
    """A running command. Whatever it started is ended afterwards, by id."""
    process = psutil.Popen(
        [*prefix, *TRIPTYCH, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )
    try:
        yield process
    finally:
        end(family(process))
        process.communicate()


def family(process):
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def end(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def marks():
    """The probe job's tasks so far, as (number, worker's id, its parent's id)."""
    return [tuple(map(int, path.name.split("-")[:3])) for path in Path("marks").glob("*")]


def marked():
    """The override that makes the probe job leave marks here."""
    Path("marks").mkdir(exist_ok=True)
    return f"job.marks={Path('marks').absolute()}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


JOB = """
from dataclasses import dataclass
from pathlib import Path
import numpy as np, pyarrow as pa, triptych
{top}

@dataclass
class Config:
    n: int = 1
    {keys}

def task(n):
    {task}

async def plan(cfg, run):
    {plan}

JOB = triptych.Job("own", Config, {{"t": pa.schema({schema})}}, plan)
"""
OWN = "job=own", "--config-dir", "mine"


def own_job(
    task="return n",
    top="",
    keys="",
    plan="run.emit('t', {'x': await run.one(task, cfg.n)})",
    schema="{'x': pa.float64()}",
):
    """Writes a user's job into `mine`."""
    parts = {"task": task, "keys": keys, "plan": plan}
    indented = {name: text.replace("\n", "\n    ") for name, text in parts.items()}
    write("mine/job/own.yaml", "_target_: own\n")
    write("mine/own.py", JOB.format(top=top, schema=schema, **indented))


def xs(name="latest", **where):
    return [row["x"] for row in rows(triptych.load(name, **where), "t")]


def values(column="value", name="latest", **where):
    """A column of a bare function's results."""
    return [row[column] for row in rows(triptych.load(name, **where), "results")]


def function(body, top="", parameters="n: int = 1", file="sim.py"):
    """Writes the function `f`, and gives the override that names it."""
    write(file, f"{top}\n\ndef f({parameters}):\n{textwrap.indent(body, '    ')}\n")
    return f"job={file}:f"


def python(script, **options):
    """A script in a process of its own, which must end well."""
    write("script.py", textwrap.dedent(script))
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done
