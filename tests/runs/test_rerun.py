"""A folder is enough."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import triptych
from tests.support import OWN, command, own_job, python, write


def saved(name="latest"):
    return set(triptych.load(name).manifest["saved"]) - {"triptych-request.json.gz"}


@pytest.mark.slow
def test_a_copied_run_is_confirmed_with_its_source_and_inputs_deleted(cli):
    keys = "file: triptych.InputFile | None = None\npath: Path | None = None"
    task = (
        "import far\nreturn far.X + float(n.file.text()) + float(n.path.read_text()) + "
        "float(open('d/t.txt').read())"
    )
    own_job(task, keys=keys, plan="run.emit('t', {'x': await run.one(task, cfg)})")
    write("mine/experiment/e.yaml", "job: own\nfiles: [d]\nsweeps: [{job.n: '1,2'}]")
    (
        write("lib/far.py", "X = 1"),
        write("in.txt", "20"),
        write("p.txt", "300"),
        write("d/t.txt", "4000"),
    )
    words = (
        "experiment=e",
        "job.file=in.txt",
        f"job.path={Path('p.txt').absolute()}",
        "executor=inline",
    )
    done = command(
        "run", *words, "--config-dir", "mine", "name=x", env=os.environ | {"PYTHONPATH": "lib"}
    )
    assert done.returncode == 0, done.stderr
    assert saved() >= {"own.py", "far.py", "job/own.yaml", "experiment/e.yaml", "d/t.txt"}
    shutil.copytree("results/x", "paper/x")
    for name in ("mine", "lib", "d", "results"):
        shutil.rmtree(name)
    Path("in.txt").unlink(), Path("p.txt").unlink()
    before = {path: path.stat().st_mtime_ns for path in Path("paper").rglob("*")}
    done = command("rerun", "x", cwd="paper")
    assert (
        done.returncode == 0
        and "is reproduced" in done.stdout
        and "Running the code" in done.stderr
    )
    assert before == {path: path.stat().st_mtime_ns for path in Path("paper").rglob("*")}


@pytest.mark.slow
def test_a_file_that_a_task_merely_opened_is_known_by_its_hash_alone(cli):
    own_job("return float(open('secret.txt').read())")
    write("secret.txt", "1")
    cli("run", *OWN, "executor=inline")
    assert saved() == {"own.py", "job/own.yaml"} and cli("rerun").status == 0
    write("secret.txt", "2")
    status, out, _ = cli("rerun")
    assert status == 1 and "secret.txt changed" in out and "1 row only in the rerun" in out
    Path("secret.txt").unlink()
    status, _, err = cli("rerun")
    assert status == 1 and "secret.txt is missing" in err


@pytest.mark.slow
def test_a_large_input_is_known_by_its_hash(cli):
    write("sim.py", "import triptych\ndef f(file: triptych.InputFile): return len(file.data)")
    Path("big").write_bytes(bytes(10**7 + 1))
    cli("run", "job=sim.py:f", "job.file=big", "executor=inline")
    assert saved() == {"sim.py"} and cli("rerun").status == 0
    Path("big").unlink()
    assert "big was not saved" in cli("rerun").err


@pytest.mark.slow
def test_a_function_from_a_script_is_saved_whole(cli):
    write("helper.py", "K = 2\ndef scale(n): return n * K")
    python(
        """
        import helper, triptych
        triptych.sweep(helper.scale, n=1, executor="inline")
        helper.K = 3
        triptych.sweep(lambda n: helper.scale(n), n=[1, 2], executor="inline")
        """
    )
    Path("helper.py").unlink(), Path("script.py").unlink()
    assert list(triptych.load("latest").frame().value) == [3, 6] and cli("rerun").status == 0


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_is_recorded_with_whether_the_tree_was_clean(cli):
    def git(*words):
        return subprocess.check_output(
            ["git", "-c", "user.name=a", "-c", "user.email=", *words], text=True
        )

    write("sim.py", "def f(): return 1")
    git("init"), git("add", "."), git("commit", "-m", "First")
    for is_clean in (True, False):
        cli("run", "job=sim.py:f", "executor=inline")
        state = {"commit": git("rev-parse", "HEAD").strip(), "clean": is_clean}
        assert triptych.load("latest").manifest["git"] == state
        write("sim.py", "def f(): return 2")
