"""`libraries=[...]`, and a rerun in a rebuilt environment. uv installs from a folder."""

import shutil
import sys
from pathlib import Path

import pytest

import triptych
from tests.pythons.environments import bare, container, install, publish
from tests.support import OWN, command, function, own_job, python, values, write, xs


@pytest.fixture(autouse=True)
def _index(monkeypatch):
    publish(monkeypatch, rare={"1.0": "X = 1", "2.0": "X = 2"})


def environments():
    return list(Path("cache/triptych/environments").glob("*/pyvenv.cfg"))


def test_the_version_that_is_asked_for_runs_and_its_environment_is_built_once(cli):
    job = function("return rare.X + int(numpy.ones(1)[0])", "import numpy, rare")
    for version, builds in ((1, True), (2, True), (1, False)):
        status, _, err = cli("run", job, f"libraries=[rare=={version}.0]", "report=false")
        assert status == 0 and values() == [version + 1] and ("Building" in err) == builds, err
        (used,) = triptych.load("latest").manifest["pythons"].values()
        assert used["libraries"]["rare"] == f"{version}.0"
    assert len(environments()) == 2


def test_an_environment_is_left_alone_and_nothing_is_built_if_it_will_do(sweep):
    bare(rare=("2.0", "X = 2"), other=("1.0", "Y = 10"))
    job = function("return rare.X + other.Y", "import rare, other")
    assert sweep(job, "python=env", "libraries=[rare>=2]") and values() == [12]
    assert not environments()
    assert sweep(job, "python=env", "libraries=[rare<2]") and values() == [11]
    assert sweep(job, "python=env") == 0 and values() == [12]


def test_a_command_a_plan_and_a_typed_function_get_them_too(sweep):
    write("s.py", "import rare\nprint('y =', rare.X)"), write("s.sh", "python s.py")
    for words in (["python", "s.py"], ["sh", "s.sh"], [sys.executable, "-m", "s"]):
        assert sweep("libraries=[rare==1.0]", "--", *words) and values("y") == [1]
    own_job("import rare\nreturn rare.X")
    assert sweep(*OWN, "libraries=[rare==2.0]") and xs() == [2]
    script = """
        import numpy, triptych
        def f(data):
            import rare
            return rare.X + data.sum()
        print(*triptych.sweep(f, data=numpy.ones((2, 2)), libraries=["rare==1.0"]).frame().value)
    """
    assert python(script).stdout == "5.0\n"


def test_what_cannot_be_installed_is_refused(cli, refusal):
    job = function("return 1")
    status, _, err = cli("run", job, "libraries=[rare==3.0]")
    assert status == 2 and "cannot install rare==3.0" in err and "no version of rare" in err
    assert "is no library" in refusal(job, "libraries=['rare=3']")
    assert "Add it to the image" in refusal(job, "libraries=[rare]", f"python={container()}")
    assert not environments() and not Path("results").exists()


@pytest.mark.slow
def test_a_rebuilt_environment_has_a_scripts_editable_package(sweep):
    site = next(Path(bare()).glob("lib/*/site-packages"))
    write(site / "mine.pth", str(Path("package").absolute())), write("package/mine.py", "X = 4")
    write("src/s.py", "import mine\nprint('y =', mine.X)")
    assert sweep("--", "env/bin/python", "src/s.py") == 1
    shutil.rmtree("env"), shutil.rmtree("package")
    done = command("rerun", "--rebuild")
    assert done.returncode == 0 and "missing" not in done.stderr, done.stderr


@pytest.mark.slow
def test_a_rerun_can_rebuild_an_environment_that_has_moved_on_or_gone(sweep):
    bare(rare=("1.0", "X = 1"))
    sweep(function("return rare.X", "import rare"), "python=env")
    assert command("rerun").returncode == 0
    install("env", "rare", "2.0", "X = 2")
    done = command("rerun")
    assert done.returncode == 1 and "rare changed from 1.0 to 2.0" in done.stdout
    shutil.rmtree("env")
    assert "--rebuild" in command("rerun").stderr
    done = command("rerun", "--rebuild")
    assert done.returncode == 0 and "is reproduced" in done.stdout, done.stderr
    bare("other", rare=("1.0", "X = 1"))
    assert command("rerun", "python=other").returncode == 0
