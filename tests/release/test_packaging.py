import os
import shutil
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT, command, write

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
    if source == "git":
        done = command("run", "job=grid", "job.p=5", "executor=inline", env=environment)
        assert done.returncode == 0 and "needs 16 whites" in done.stdout
        return
    done = command("run", "-m", "job=life,season", env=environment)
    assert done.returncode == 0 and list(Path("results").glob("*/report.html")), done.stderr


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


@pytest.mark.lowest
def test_the_tour_needs_no_extra_and_a_run_that_does_is_told_which():
    for name in ("ortools", "pysat"):
        write(f"absent/{name}.py", "")  # no package, so none of its modules is found
    without = {"env": os.environ | {"PYTHONPATH": str(Path("absent").absolute())}}
    tour = command("run", **without)
    assert tour.returncode == 0, tour.stderr
    assert all(
        each in tour.stdout for each in ("needs 37 whites", "spaceship", "most even lobbies")
    )
    assert list(Path("results").glob("tour-*/report.html"))
    assert "triptych[solvers]" in command("run", "job=figures", **without).stderr


def test_the_default_install_has_at_most_65_packages():
    found, waiting = set(), [Requirement("triptych")]
    while waiting:
        found.add(canonicalize_name((asked := waiting.pop()).name))
        for needed in map(Requirement, requires(asked.name) or ()):
            extras = ({"extra": extra} for extra in ("", *asked.extras))
            is_needed = not needed.marker or any(map(needed.marker.evaluate, extras))
            if is_needed and canonicalize_name(needed.name) not in found:
                waiting.append(needed)
    assert 40 < len(found) <= 65 and not found & {"aiohttp", "ortools"}
