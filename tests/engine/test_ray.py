import ipaddress
import itertools
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

import triptych
from tests.support import (
    OWN,
    PROBE,
    TRIPTYCH,
    command,
    computed,
    family,
    marked,
    marks,
    own_job,
    require,
    result_tables,
    rows,
    started,
    wait_for,
)
from triptych.base.machine import total_memory

pytestmark = pytest.mark.slow
EVERY_JOB = """
sweeps:
  - {job: grid, job.n: "range(4,12)", job.count: true}
  - {job: grid, job.n: 9, job.p: 6, job.count: true}
  - {job: life, job.rule: [4555, 5766], job.soups: 60, job.census: true, job.series: true}
  - {job: invariants, job.want: oscillator}
  - {job: season, job.players: 300, job.rounds: 5, job.queue: window,
     job.outcome: skill, job.history: true}
  - {job: replay, job.file: h.csv}
  - {job: matchmaker, job.hours: 0.1, job.repeats: 2, job.queue: window}
"""


def test_every_job_gives_the_same_tables_inline_and_on_one_worker_or_two():
    Path("h.csv").write_text("match,player,rank\n1,A,1\n1,B,2\n")
    runs = []
    for number, (how, batches) in enumerate(
        [
            ("executor=inline", "null null null"),
            ("executor.workers=1", "9000 50 9"),
            ("executor=ray executor.workers=2", "1500 7 4"),
        ]
    ):
        grid, life, season = batches.split()
        text = EVERY_JOB
        for job, batch in {
            "grid": grid,
            "life": life,
            "invariants": life,
            "season": season,
        }.items():
            text = text.replace(f"job: {job},", f"job: {job}, job.batch: {batch},")
        Path("experiment").mkdir(exist_ok=True)
        Path("experiment/all.yaml").write_text(text)
        done = command("run", "experiment=all", "--config-dir", ".", *how.split(), f"out={number}")
        assert done.returncode == 0, done.stderr
        assert all(
            re.match(r"Starting Ray|\d+/14 points|h.csv: read as", line)
            for line in done.stderr.splitlines()
        )
        runs.append(triptych.load("latest", out=str(number)))
    assert result_tables(runs[0]) == result_tables(runs[1]) == result_tables(runs[2])
    optima = rows(runs[2], "grid_optima")[:8]
    assert [row["min_white"] for row in optima] == [4, 7, 10, 13, 20, 25, 32, 37] and optima[5][
        "grids"
    ] == 2
    rounds = [task for task in computed(runs[2]) if task["function"] == "play_round"]
    assert len({task["worker"] for task in rounds}) >= 2


def test_ray_is_not_even_imported_when_all_is_stored(run):
    results = run("job=probe")
    for _ in ("from the folder", "from the store"):
        done = command("run", *PROBE, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0 and not re.search(r"\| +ray$", done.stderr, re.M)
        assert re.search(r"\| +pyarrow$", done.stderr, re.M)
        shutil.rmtree(results.path)


def safe_home():
    home = Path("home").absolute()
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.mark.lowest
def test_ray_gets_a_private_home_and_loopback_sockets_and_tasks_get_the_real_home():
    environment = safe_home()
    with started(
        "run", *PROBE, "executor=ray", marked(), "job.pause=1", "job.tasks=100", env=environment
    ) as driver:
        wait_for(lambda: len(marks()) > 2)
        servers = [p for p in family(driver) if p.name() in ("raylet", "gcs_server")]
        (home,) = {process.environ()["HOME"] for process in servers}
        assert len(servers) == 2 and home != environment["HOME"]
        assert Path(home, "ray_bootstrap_config.yaml").read_text().strip() == "{}"
        guard = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_GRAFANA_HOST": "DISABLED"}.items()
        assert all(guard <= process.environ().items() for process in servers)
        ids = {process.pid for process in family(driver)}
        ends = [
            end.ip
            for c in psutil.net_connections()
            if c.pid in ids
            for end in (c.laddr, c.raddr)
            if end
        ]
        assert ends and all(map(is_loopback, ends))
        driver.terminate()
        driver.wait()
    assert {path.read_text() for path in Path("marks").iterdir()} - {""} == {environment["HOME"]}
    assert not Path(home).exists()


@pytest.mark.lowest
def test_a_whole_run_connects_to_nothing_outside():
    strace = require(shutil.which("strace"), "strace")
    tracing = [strace, "-f", "--seccomp-bpf", "-e", "trace=connect,sendto", "-o", "calls"]
    assert command("run", *PROBE, "executor=ray", prefix=tracing, env=safe_home()).returncode == 0
    peers = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', Path("calls").read_text())
    assert peers and all(map(is_loopback, peers))


def test_large_tasks_take_turns_and_an_impossible_one_is_reported():
    memory = int(0.45 * total_memory())
    sizes = f"job.memory={memory},{10**15}"
    done = command("run", "-m", *PROBE, sizes, marked(), "job.pause=0.4", "executor.workers=2")
    assert (
        done.returncode == 1 and "needs 1,000,000.0 GB, and the largest node offers" in done.stderr
    )
    starts = sorted(int(path.name.split("-")[-1]) for path in Path("marks").iterdir())
    assert len(starts) == 4 and min(b - a for a, b in itertools.pairwise(starts)) >= 0.4e9


def test_a_terminal_gets_a_live_display():
    screen, terminal = pty.openpty()
    words = ["run", *PROBE, "job.pause=0.3", "executor=inline"]
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(
        [*TRIPTYCH, *words], stderr=terminal, stdout=subprocess.DEVNULL, env=environment, check=True
    )
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen), os.close(terminal)
    assert "tasks computed" in shown and "\x1b[2K" in shown


def test_a_task_that_the_memory_monitor_kills_is_tried_a_few_times_and_named():
    own_job(
        "if n == 2:\n    held = np.ones(2 * 10**8)\n    time.sleep(60)\nreturn n", "import time"
    )
    threshold = {"RAY_memory_usage_threshold": "0.001", "RAY_min_memory_free_bytes": "-1"}
    threshold["RAY_memory_monitor_refresh_ms"] = "2000"
    done = command(
        "run", *OWN, "job.n=2", "executor=ray", "executor.workers=1", env=os.environ | threshold
    )
    assert done.returncode == 1 and "memory monitor killed task" in done.stderr
    assert re.search(r"It needs more than [\d.]+ [MG]B", done.stderr)
