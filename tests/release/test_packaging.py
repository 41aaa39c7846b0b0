import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import ROOT, command, require, values

pytestmark = pytest.mark.slow
HOMES = {"lib/triptych": "triptych", "conf": "triptych/conf", "jobs": "triptych/jobs"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_is_complete_and_runs_outside_the_checkout(source):
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "results", "tests")
    copy = shutil.copytree(ROOT, Path("copy").absolute(), ignore=litter)
    expected = {
        Path(home, file.relative_to(copy / part))
        for part, home in HOMES.items()
        for file in (copy / part).rglob("*.*")
    }
    uv, options = (
        [sys.executable, "-m", "uv", "--quiet", "--no-cache"],
        ["--no-build-isolation", "--no-index", "--python", sys.executable],
    )
    if source == "wheel":
        subprocess.run([*uv, "build", "--wheel", *options, "-o", "dist", copy], check=True)
        (package,) = Path("dist").glob("*.whl")
    else:
        for words in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"],
        ):
            subprocess.run(["git", "-C", copy, *words], check=True, capture_output=True)
        package = f"git+{copy.as_uri()}"
    subprocess.run(
        [*uv, "pip", "install", *options, "--no-deps", "--target", "site", package], check=True
    )
    shutil.rmtree(copy)
    assert {file.relative_to("site") for file in Path("site/triptych").rglob("*.*")} == expected
    assert {path.name.split("-")[0] for path in Path("site").glob("[!.]*")} == {
        "bin",
        "hydra_plugins",
        "triptych",
    }

    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    where = [sys.executable, "-c", "import triptych.jobs.grid as job; print(job.__file__)"]
    assert subprocess.check_output(where, env=environment, text=True).startswith(
        environment["PYTHONPATH"]
    )
    if source == "git":  # the same files as the wheel's, so one tour serves both
        done = command("run", "job=grid", "job.p=5", "executor=inline", env=environment)
        assert done.returncode == 0 and "needs 16 whites" in done.stdout
        return
    tour = command("run", env=environment)
    assert tour.returncode == 0, tour.stderr
    assert all(
        words in tour.stdout for words in ("needs 37 whites", "spaceship", "most even lobbies")
    )
    assert list(Path("results").glob("tour-*/report.html"))


def test_the_other_subjects_run_with_one_deleted_and_behind_a_link():
    litter = shutil.ignore_patterns(
        "__pycache__", "life", "life*.yaml", "invariants.*", "ships.*", "figures.yaml"
    )
    for part, home in HOMES.items():
        shutil.copytree(ROOT / part, Path("site", home), ignore=litter)
    Path("link").symlink_to("site")  # as a home folder on a cluster often is
    without = {"env": os.environ | {"PYTHONPATH": str(Path("link").absolute())}}
    done = command("run", "-m", "job=grid,season", "job.p=5", "executor=inline", **without)
    assert done.returncode == 0 and "needs 16 whites" in done.stdout and "matches" in done.stdout
    assert [command(word, **without).returncode for word in ("show", "verify", "view")] == [0, 0, 2]
    assert "Life" not in command("help", **without).stdout + command("list", **without).stdout


def test_the_systems_python_runs_a_command_if_it_is_of_this_series():
    """Debian 12 has 3.11.2, whose `inspect` differs from later ones."""
    system = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    require(system.exists(), f"{system}")
    subprocess.run([system, "-m", "venv", "--without-pip", "own"], check=True)
    ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    next(Path("own/lib").glob("*/site-packages")).joinpath("ours.pth").write_text(ours)
    words = "-m", "triptych", "run", "job.x=4", "--", "echo", "y={x}"
    subprocess.run(["own/bin/python", *words], check=True)
    assert values("y") == [4]
