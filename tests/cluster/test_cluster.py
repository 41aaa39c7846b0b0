import http.server
import os
import shutil
import sys
import threading
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import triptych
from tests.notebook import kernel
from tests.support import (
    OWN,
    PROBE,
    USER_DIR,
    command,
    computed,
    end,
    family,
    free_port,
    marked,
    marks,
    own_job,
    result_tables,
    rows,
    started,
    wait_for,
    write,
    xs,
)
from triptych.api import prepare
from triptych.base.location import Location
from triptych.cluster.ray_queue import requirements
from triptych.runtime.facts.libraries import version_of

pytestmark = pytest.mark.slow


def test_a_users_job_and_file_run_on_both_nodes_and_come_back_through_s3(cluster, s3, run):
    shutil.copytree(USER_DIR, "mine")
    Path("words.txt").write_text("from home")
    expected = result_tables(run("job=probe", "job.tasks=30", "job.file=words.txt", "out=calm"))
    keys = "job=probe", "job.tasks=30", "job.pause=0.2", "job.file=words.txt", marked(), "name=far"
    at, out = ("--address", cluster.url), f"out=s3://user:hush-hush@runs/a?{s3}"
    sent = command(
        "submit", *at, *keys, out, "--config-dir", "mine", "--detach", env=cluster.environment
    )
    assert sent.returncode == 0, sent.stderr
    shutil.rmtree("mine"), Path("words.txt").unlink()
    log = command("logs", *at, "--follow", env=cluster.environment).stdout
    status = command("status", *at, sent.stdout.strip(), env=cluster.environment).stdout
    assert "succeeded" in status and "values has 30 rows" in log, log
    assert command("fetch", *at, "far", env=cluster.environment).stdout == "results/far\n"
    assert result_tables(triptych.load("far")) == expected
    assert len({raylet for _, _, raylet in marks()}) == 2
    written = (
        sent.stderr
        + log
        + status
        + Path("results/far/manifest.json").read_text()
        + Path("results/far/report.html").read_text()
    )
    assert "hush-hush" not in written and cluster.environment["RAY_AUTH_TOKEN"] not in written


def test_a_stopped_run_resumes_and_a_plain_out_lasts_on_the_head(cluster):
    at, options = ("--address", cluster.url), {"env": cluster.environment}
    words = "submit", *at, *PROBE, "job.tasks=120", "job.pause=0.02", marked(), "name=near"
    write("hold", "However late the stop comes, the run has not ended.")
    words += (f"ignore=[{Path('hold').absolute()}]",)
    assert (
        "~/triptych/results/near on the head node" in command(*words, "--detach", **options).stderr
    )
    wait_for(lambda: len(marks()) > 60)
    assert "stopped" in command("stop", *at, **options).stdout
    Path("hold").unlink()
    assert command(*words, **options).returncode == 0
    results = triptych.load(Path(cluster.environment["HOME"], "triptych/results/near"))
    assert results["values"].count_rows() == 120 and len(computed(results)) < 120
    assert command("fetch", *at, **options).stdout == "results/near\n"
    assert result_tables(triptych.load("near")) == result_tables(results)


def test_one_node_of_two_is_killed_and_then_one_lacks_a_dependency(cluster, run):
    words = (
        "run",
        *PROBE,
        "job.tasks=40",
        "job.pause=0.2",
        marked(),
        f"executor.address={cluster.address}",
    )
    with started(*words, env=cluster.environment) as driver:
        wait_for(lambda: len({raylet for _, _, raylet in marks()}) == 2)
        cluster.tell("kill")
        _, err = driver.communicate()
    assert driver.returncode == 0, err
    assert result_tables(triptych.load("latest")) == result_tables(
        run("job=probe", "job.tasks=40", "out=calm")
    )

    Path("broken").mkdir()
    Path("broken/numba.py").write_text("raise ImportError(name='numba')")
    cluster.tell(Path("broken").absolute())
    own = command(*words, "job.salt=1", "job.pause=0", env=cluster.environment)
    refused = command("run", "job=grid", words[-1], env=cluster.environment)
    cluster.tell("kill")
    cluster.tell("")
    assert (own.returncode, refused.returncode) == (0, 1), own.stderr
    assert all(words in refused.stderr for words in ("node ", "lacks numba", "--install"))


@pytest.mark.parametrize(
    "token", [{"RAY_AUTH_TOKEN": "wrong"}, {"RAY_AUTH_MODE": "disabled", "RAY_AUTH_TOKEN": ""}]
)
@pytest.mark.parametrize("way", ["submit", "attach"])
def test_a_refused_token_is_a_clear_error(cluster, token, way):
    words = (
        ("submit", "--address", cluster.url)
        if way == "submit"
        else ("run", f"executor.address={cluster.address}")
    )
    done = command(*words, *PROBE, marked(), env=cluster.environment | token)
    assert done.returncode == 2 and "RAY_AUTH_TOKEN" in done.stderr and not marks(), done.stderr
    assert len(done.stderr.splitlines()) <= 2


def test_an_address_that_does_not_answer_is_never_a_local_run(cli):
    dead = f"127.0.0.1:{free_port()}"
    for words in (("run", f"executor.address={dead}"), ("submit", "--address", dead)):
        status, _, err = cli(*words, *PROBE, marked())
        assert status == 2 and "no Ray cluster answers" in err and not marks()
    assert "job.n=0" in cli("submit", "--address", dead, "job=grid", "job.n=0").err


def test_another_version_of_ray_is_refused(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")

    class OldDashboard(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"ray_version": "2.9.0"}')

    with http.server.HTTPServer(("127.0.0.1", 0), OldDashboard) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = command("submit", "--address", f"127.0.0.1:{server.server_port}", *PROBE)
        server.shutdown()
    assert done.returncode == 2 and "runs Ray 2.9.0" in done.stderr


def test_install_pins_this_machines_versions_only_for_its_python():
    wanted = [Requirement(line) for line in requirements(prepare(["job=grid"], False, None))]

    def for_python(version):
        chosen = (each for each in wanted if each.marker.evaluate({"python_version": version}))
        return {each.name: str(each.specifier) for each in chosen}

    own, other = for_python(".".join(map(str, sys.version_info[:2]))), for_python("3.99")
    assert own["numba"] == f"=={version_of('numba')}" and not {"ray", "pytest"} & set(own)
    assert "<" in other["numba"] and not [pin for pin in other.values() if "==" in pin]


def test_install_brings_a_library_that_the_job_names(cluster):
    with zipfile.ZipFile(
        Path(cluster.environment["PIP_FIND_LINKS"], "rare-2-py3-none-any.whl"), "w"
    ) as wheel:
        wheel.writestr("rare.py", "X = 42")
        wheel.writestr(
            "rare-2.dist-info/METADATA", "Metadata-Version: 2.1\nName: rare\nVersion: 2\n"
        )
        wheel.writestr("rare-2.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("rare-2.dist-info/RECORD", "")
    write("sim.py", "def f():\n    import rare\n    return rare.X")
    words = "submit", "--address", cluster.url, "job=sim.py:f", "libraries=[rare]", "name=rare"
    assert "lacks rare" in command(*words, env=cluster.environment).stdout
    cluster.tell("kill")  # these nodes share a disk, and each would build the one environment
    done = command(*words, "--install", env=cluster.environment)
    cluster.tell("")
    assert done.returncode == 0 and "42" in done.stdout, done.stdout + done.stderr


def test_a_function_is_sent_with_its_imports_and_files_and_resumes_and_widens(cluster):
    write("far/helper.py", "K = 1000"), write("data/d.txt", "20"), write("unsent.txt", "0")
    Path("big").write_bytes(os.urandom(1000) * 110_000)
    write(
        "sim.py",
        "import triptych\ndef f(n, big: triptych.InputFile | None = None):\n    import helper\n"
        "    data = open('data/d.txt' if n else 'unsent.txt').read()\n"
        "    return helper.K + int(data) + n + (len(big.data) if big else 0)",
    )
    at, options = ("--address", cluster.url), {"env": cluster.environment | {"PYTHONPATH": "far"}}
    words = "submit", *at, "-m", "job=sim.py:f", "files=[data]"
    assert "value = 110001021." in command(*words, "job.n=1", "job.big=big", **options).stdout
    failed = command(*words, "job.n=0,1,2", **options)
    assert failed.returncode == 1 and "name it in files=[...]" in failed.stdout
    assert "1 tasks computed, 2 from the store" in command(*words, "job.n=1,2,3", **options).stdout
    assert command("fetch", *at, **options).returncode == 0
    assert list(triptych.load("latest").frame().value) == [1021, 1022, 1023]
    assert command("rerun", "executor=inline").returncode == 0


def test_a_function_and_a_folder_that_keys_name_are_sent(cluster):
    write("rules/step.py", "STEP = 7\n")
    write("rules/mine.py", "import step\ndef f(teams, ranks): teams[0][0]['rating'] += step.STEP\n")
    write("data/1.csv", "winner,loser\nA,B\n"), write("data/2.csv", "winner,loser\nA,C\n")
    keys = "job=replay", "job.file=data", "job.scores=[rules/mine.py:f]", "name=keyed"
    at, options = ("--address", cluster.url), {"env": cluster.environment}
    sent = command("submit", *at, *keys, **options)
    assert sent.returncode == 0, sent.stderr
    assert command("fetch", *at, "keyed", **options).returncode == 0
    assert [row["rating"] for row in rows(triptych.load("keyed"), "replay_ratings")][-3:] == [
        14,
        0,
        0,
    ]


def test_a_cells_function_is_submitted_and_comes_home(cluster):
    with kernel(cluster.environment) as cell:
        cell("import triptych\nK = 3\ndef f(n): return n * K")
        for last in (3, 4):
            cell(f"results = triptych.sweep(f, n=range({last}), submit={cluster.url!r})")
    assert list(triptych.load("latest").frame().value) == [0, 3, 6, 9]
    assert len(computed(triptych.load("latest"))) == 1


def test_a_run_on_slow_s3_survives_a_lost_node_late_nodes_and_a_killed_driver(cluster, s3, run):
    def nodes():
        return {raylet for _, _, raylet in marks()}

    keys, out = ("job.tasks=400", "job.padding=5000"), f"s3://runs/faults?{s3}"
    words = (
        "run",
        *PROBE,
        *keys,
        "job.pause=0.05",
        "ignore=[hold]",
        marked(),
        f"out={out}",
        f"executor.address={cluster.address}",
    )
    write("other/sitecustomize.py", "import numpy\nnumpy.__version__ = '2.4.0'")
    write("hold", "However slowly the nodes come, the tasks do not run out.")
    with started(*words, env=cluster.environment) as driver:
        wait_for(lambda: len(nodes()) == 2 and cluster.tell("demand") > 50)
        cluster.tell("kill"), cluster.tell(Path("other").absolute())
        said = ""
        while "late node" not in said and (line := driver.stderr.readline()):
            said += line
        assert "has numpy 2.4.0 where the driver has" in said, said
        before = nodes()
        cluster.tell("kill"), cluster.tell("")
        wait_for(lambda: nodes() - before)
        end(family(driver))
    Path("hold").unlink()
    done = command(*words, env=cluster.environment)
    assert done.returncode == 0 and cluster.tell("demand") == 0, done.stderr
    results = triptych.load("latest", out)
    assert result_tables(results) == result_tables(run("job=probe", *keys))
    assert 0 < len(computed(results)) < 390


def test_a_crash_and_a_traceback_come_home_from_a_cluster(cluster, cli):
    own_job(
        "print('before')\nreturn 1 / (n - 1) if n < 3 else ctypes.string_at(0)", "import ctypes"
    )
    command(
        "run",
        "-m",
        *OWN,
        "job.n=1,2,3",
        f"executor.address={cluster.address}",
        env=cluster.environment,
    )
    assert xs() == [1] and "ZeroDivisionError" in cli("show", "--point", 0).out
    assert all(words in cli("show", "--point", 2).out for words in ("before", "own.py, line 14"))


@pytest.mark.parametrize("way", ["submit", "attach"])
def test_a_port_that_is_not_ray_is_named(way, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        words = (
            ("submit", "--address", address)
            if way == "submit"
            else ("run", f"executor.address={address}")
        )
        done = command(*words, *PROBE)
        server.shutdown()
    assert done.returncode == 2 and "but it is not" in done.stderr


def test_a_run_on_s3_is_read_in_place_and_never_half_written(s3, run, cli, monkeypatch):
    out, url = f"s3://runs/b?{s3}", f"s3://runs/b/x?{s3}"
    run("job=probe", f"out={out}", "name=x")
    assert cli("query", url, 'select sum(value) from "values"', "--csv").out.split()[-1] == "14"
    assert "complete" in cli("list", "--out", out).out and cli("verify", url).status == 0
    words = "run", *PROBE, "executor=inline", "job.salt=1", f"out={out}", "name=x", "overwrite=true"
    with monkeypatch.context() as patch:
        copy = Location.copy_to

        def copy_unless_new(source, target):
            if source.is_local:
                raise KeyboardInterrupt
            copy(source, target)

        patch.setattr(Location, "copy_to", copy_unless_new)
        assert cli(*words).status == 130
    assert "half written" in cli("show", url).err and cli("fetch", url).status == 2
    assert rows(triptych.load(url), "values")[0]["value"] == 0
    assert cli(*words).status == 0 and not computed(triptych.load(url))
    assert rows(triptych.load("x@1", out), "values")[0]["value"] == 0
    assert "job.salt changed from 0 to 1" in cli("history", url).out
    assert cli("rerun", "x@1", "--out", out).status == cli("freeze", url).status == 0
    assert "frozen" in cli(*words, "--force").err
    assert "Freed" in cli("clean", "--out", out).out and cli("fetch", url).status == 0
    assert result_tables(triptych.load("x")) == result_tables(
        run("job=probe", "job.salt=1", "out=calm")
    )
