"""Who may read the board, and what it gives."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import psutil

import triptych
from tests.board.serving import board, get
from tests.support import function, started, wait_for, write


def test_it_needs_its_token_and_its_host_and_gives_nothing_outside_out(cli, sweep):
    body = "(out / 'a.html').write_text('<script>1</script>')\nreturn {'loss': n}"
    sweep(function(body, "import triptych", "out: triptych.Folder, n=1"), "job.n=1,2", "name=r")
    shutil.copytree("results/r", "results/linked"), shutil.copytree("results/r", "outside")
    write("private.txt", "private")
    Path("results/linked/artifacts/0/a.html").unlink()
    Path("results/linked/artifacts/0/a.html").symlink_to(Path("private.txt").absolute())
    Path("results/away").symlink_to(Path("outside").absolute())
    cli("tag", "r", "paper"), write("sim.py", "def f(out, n): return 0")
    before = {path: path.stat().st_mtime_ns for path in Path("results").rglob("*")}
    with board() as address:
        port = urlsplit(address).port
        listening = [c.laddr.ip for c in psutil.net_connections() if c.laddr.port == port]
        assert set(listening) == {"127.0.0.1"}
        assert [get(address, path, token=False).status for path in ("/", "/?token=x")] == [403, 403]
        assert get(address, "/", Host="example.org").status == 400
        assert get(address, "/", "POST").status == 405
        rows = {row["name"]: row for row in json.loads(get(address, "/rows").text)}
        assert rows.keys() == {"r", "linked"} and rows["r"]["tags"] == ["paper"]
        assert "sim.py" in rows["r"]["outdated"] and rows["r"]["keys"] == "n=1,2"
        assert "The lowest loss is 1" in get(address, "/answers?run=r").text
        file = get(address, "/runs/r/artifacts/0/a.html")
        assert file.status == 200 and file.headers["Content-Security-Policy"].startswith("sandbox;")
        for path in (
            "/runs/r/artifacts/../../../private.txt",
            "/runs/linked/artifacts/0/a.html",
            "/runs/away/report.html",
            "/runs/../report.html",
            "/compare?run=r&run=../outside",
            "/runs/r/report.html?point=2",
        ):
            assert get(address, path).status == 404, path
    assert {path: path.stat().st_mtime_ns for path in Path("results").rglob("*")} == before


def test_a_running_run_has_a_report_logs_and_failures_with_no_secret(cli):
    body = (
        "print('started', n, password)\nassert n\nyield {'epoch': 0, 'loss': n}\n"
        "while not os.path.exists('go'): time.sleep(0.05)\nprint('ended')"
    )
    job = function(body, "import os, time", "n=1, password='Xk29dmQ7zz'")
    with started("run", "-m", job, "job.n=0,1", "name=x", "ignore=[go]") as driver:
        wait_for(lambda: "started 1" in (said := cli("logs", "x").out) and "assert n" in said)
        wait_for(lambda: "loss" in cli("show", "x", "--point", "1").out)
        shown, page = cli("show", "x", "--point", "1").out, Path(cli("report", "x").out.strip())
        assert "started 1 <withheld job.password>" in shown and "assert n" not in shown
        assert page.name == "x-so-far.html" and "1 point failed" in page.read_text()
        assert "Xk29dmQ7zz" not in page.read_text() + cli("logs", "x").out
        with started("logs", "x", "-f", "--point", "1") as follower:
            wait_for(lambda: "started 1" in follower.stdout.readline())
            Path("go").touch()
            rest = follower.stdout.read()
        assert driver.wait() == 1 and "ended" in rest and "started" not in rest


def test_a_long_curve_is_whole_for_load_and_a_lightning_log_is_followed():
    body = (
        "os.makedirs('logs/version_0')\n"
        "open('logs/version_0/metrics.csv', 'w').write('step,val\\n0,5\\n1,4\\n')\n"
        "yield from ({'step': step, 'loss': 1} for step in range(900))\n"
        "while not os.path.exists('go'): time.sleep(0.05)"
    )

    def so_far():
        try:
            run = triptych.load("x")
        except triptych.InputError:
            return None
        return "logged" in run and (run.frame().step.tolist(), run.frame("logged").val.tolist())

    with started("run", function(body, "import os, time"), "name=x", "ignore=[go]"):
        wait_for(lambda: so_far() == (list(range(900)), [5, 4]), 60)
