"""Imports, variables, programs and containers count when they matter, and only then."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import triptych
from tests.support import command, function, require, values, write

slow = pytest.mark.slow
TOP = "import configparser, ctypes, os, subprocess, sys, tempfile\nfrom pathlib import Path"


def install(site, name, version, text):
    for old in Path(site).glob(f"{name}-*"):
        shutil.rmtree(old)
    write(f"{site}/{name}.py", text)
    write(f"{site}/{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}")
    write(f"{site}/{name}-{version}.dist-info/RECORD", f"{name}.py,sha256=old,1\n")


@pytest.fixture
def site(monkeypatch):
    Path("site-packages").mkdir()
    monkeypatch.syspath_prepend(Path("site-packages").absolute())
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return "site-packages"


@pytest.mark.parametrize("name", ["colorsys", "random"])
def test_a_new_file_that_hides_a_module_of_pythons_is_seen(sweep, name):
    job = function(f"import {name}\nreturn getattr({name}, 'MINE', 111)")
    sweep(job), write(f"{name}.py", "MINE = 222")
    assert (sweep(job), values()) == (1, [222])


def test_a_librarys_optional_import_that_is_installed_later_is_seen(sweep, site):
    install(site, "outer", 1, "try:\n    from fast import X\nexcept ImportError:\n    X = 111")
    job = function("import outer\nreturn outer.X")
    sweep(job), install(site, "unused", 1, "")
    assert sweep(job) == 0
    install(site, "fast", 1, "X = 222")
    assert (sweep(job), values()) == (1, [222])


def test_an_edit_inside_an_installed_library_is_seen(sweep, site):
    install(site, "lib", 1, "X = 111")
    job = function("import lib\nreturn lib.X")
    sweep(job), write(f"{site}/lib.py", "X = 222")
    assert (sweep(job), values(), sweep(job)) == (1, [222], 0)


LOOK_UPS = {
    "as bytes": "os.environb.get(b'RATE_A', 0)",
    "in a copy": "dict(os.environ).get('RATE_' + 'A', 0)",
    "by a prefix": "sum(int(v) for k, v in os.environ.items() if k.startswith('RATE_'))",
    "by ConfigParser": (
        "(c := configparser.ConfigParser(os.environ, "
        "interpolation=None)).defaults().get('rate_a', 0)"
    ),
    "by a library": "__import__('lib').X",
    "by a shell": "subprocess.check_output('a=A; eval echo 0\\\\$RATE_$a', shell=True)",
    "by another Python's library": "subprocess.check_output([sys.executable, 'child.py'])",
    "in a fork": (
        "__import__('multiprocessing').get_context('fork').Pool(1).apply(os.getenv, "
        "['A_ETAR'[::-1], 0])"
    ),
}


@pytest.mark.parametrize("case", LOOK_UPS)
def test_a_variable_counts_however_it_is_looked_up_and_an_unused_one_does_not(
    sweep, site, monkeypatch, case
):
    install(site, "lib", 1, "import os\nCOPY = dict(os.environ)\nX = os.getenv('A_ETAR'[::-1], 0)")
    write("child.py", f"import sys; sys.path.append('{site}'); import lib; print(lib.X)")
    job = function(f"return int({LOOK_UPS[case]})", TOP)
    monkeypatch.setenv("NOBODYS_BUSINESS", "1"), sweep(job)
    for value in (111, 222):
        monkeypatch.setenv("RATE_A", str(value))
        assert (sweep(job), values()) == (1, [value])
    monkeypatch.delenv("NOBODYS_BUSINESS")
    assert sweep(job) == 0


def test_a_variable_that_python_or_machine_code_reads_counts(sweep, monkeypatch):
    write("m.c", '#include <stdlib.h>\nint g(){return getenv("C_MODE") != 0;}')
    subprocess.run(
        [require(shutil.which("cc"), "a C compiler"), "-shared", "-o", "m.so", "m.c"], check=True
    )
    job = function("return f\"{__debug__} {ctypes.CDLL('./m.so').g()}\"", TOP)
    sweep(job)
    for name, value in (("C_MODE", "True 1"), ("PYTHONOPTIMIZE", "False 1")):
        monkeypatch.setenv(name, "1")
        assert (sweep(job), values()) == (1, [value])


def test_a_command_follows_the_environment_that_is_active(sweep, monkeypatch):
    write("job.py", "import lib\nprint('y =', lib.X)")
    usual = os.environ["PATH"]
    for name, version, count in (("a", 111, 1), ("b", 222, 1), ("c", 222, 0)):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", name], check=True)
        install(next(Path(name).glob("lib/*/site-packages")), "lib", version, f"X = {version}")
        monkeypatch.setenv("PATH", f"{Path(name, 'bin').absolute()}:{usual}")
        assert (sweep("--", "python", "job.py"), values("y")) == (count, [version])
        facts = triptych.load("latest").manifest["dependencies"]
        assert [fact["digest"] for fact in facts if fact["name"] == "lib"] == [str(version)]
        shutil.rmtree(name)


def test_a_link_that_the_task_makes_and_a_scripts_interpreter_are_followed(sweep):
    body = (
        "link = Path(tempfile.mkdtemp(), 'link')\nlink.symlink_to(Path('d.txt').absolute())\n"
        "value = int(link.read_text())\nlink.unlink(), link.parent.rmdir()\n"
        "return value + int(subprocess.check_output('./script'))"
    )
    write("script", f"#!{Path('runner').absolute()}\n"), Path("script").chmod(0o755)
    job = function(body, TOP)
    for data, runner in ((1, 10), (2, 10), (2, 20)):
        write("d.txt", str(data)), write("runner", f"#!/bin/sh\necho {runner}")
        Path("runner").chmod(0o755)
        assert (sweep(job), values()) == (1, [data + runner])


CONTAINERS = {
    "unshare": ["unshare", "-Urm", "sh", "-c", "mount --bind data /mnt && cat /mnt/x"],
    "bwrap": [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--ro-bind",
        "data",
        "/mnt",
        "--chdir",
        "/mnt",
        "cat",
        "x",
    ],
}


@slow
@pytest.mark.parametrize("tool", CONTAINERS)
def test_a_file_that_is_bound_into_a_container_is_seen(sweep, tool):
    require(shutil.which(tool), tool)
    job = function(f"return int(subprocess.check_output({CONTAINERS[tool]}))", TOP)
    for value in (111, 222):
        write("data/x", str(value))
        assert (sweep(job), values()) == (1, [value])
    assert sweep(job) == 0


@slow
def test_an_old_kernel_watches_too():
    job = function(
        "return int(pa.OSFile(os.environ['SCRATCH'] + '/x').read())", "import os, pyarrow as pa"
    )
    own = {
        "prefix": ["setarch", "--uname-2.6"],
        "env": os.environ | {"SCRATCH": str(Path("far").absolute())},
    }
    for value in (111, 222):
        write("far/x", str(value))
        assert "will not watch" not in command("run", job, **own).stderr and values() == [value]


def test_a_new_file_beside_a_script_costs_nothing_unless_the_script_lists_it(sweep):
    top = "import importlib.metadata, json, os\nimportlib.metadata.entry_points(group='none')\n"
    write("train.py", f"{top}print('y =', getattr(json, 'Y', 1))")
    write("lists.py", f"{top}print('y =', len(os.listdir(os.path.dirname(__file__))))")
    quiet, listing = (("--", sys.executable, name) for name in ("train.py", "lists.py"))
    sweep(*quiet), sweep(*listing), write("NOTES.md", ""), write("plots.py", "")
    assert (sweep(*quiet), sweep(*listing)) == (0, 1)
    write("json.py", "Y = 2")
    assert (sweep(*quiet), values("y")) == (1, [2])


def test_logs_that_are_numbered_by_listing_their_folder_cost_nothing(sweep):
    body = (
        "os.makedirs('logs', exist_ok=True)\n"
        "count = sum(os.path.isdir(f'logs/{name}') for name in os.listdir('logs'))\n"
        "os.mkdir(f'logs/version_{count}')\nPath(f'logs/version_{count}/metrics.csv').write_text(str(n))"
    )
    job = function(body, TOP)
    assert [sweep(job, "job.n=1,2,3") for _ in "ab"] == [3, 0]


def test_caches_and_the_name_service_cost_nothing_but_changed_data_in_a_cache_counts(
    sweep, monkeypatch
):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    body = (
        "with open(Path.home() / '.nv/index', 'r+') as index: index.write(index.read() + 'x')\n"
        "socket.socket(socket.AF_UNIX).connect('var/sss/pipes/nss')\n"
        "cached = Path.home() / '.cache/data'\n"
        "return cached.read_text() if cached.exists() else 'one'"
    )
    (
        write("home/.nv/index", ""),
        write("home/.cache/data", "one"),
        Path("var/sss/pipes").mkdir(parents=True),
    )
    job = function(body, f"{TOP}\nimport socket")
    with socket.create_server("var/sss/pipes/nss", family=socket.AF_UNIX):
        assert [sweep(job, "job.n=1,2") for _ in "ab"] == [2, 0]
        Path("home/.cache/data").unlink()
        assert sweep(job, "job.n=1,2") == 0
        write("home/.cache/data", "two")
        assert (sweep(job, "job.n=1,2"), values()) == (2, ["two"] * 2)


def test_a_server_that_comes_up_after_the_task_first_asks_is_still_its_own(sweep):
    body = (
        "with socket.create_server(('127.0.0.1', 0)) as free: address = free.getsockname()\n"
        "socket.socket().connect_ex(address)\n"
        "with socket.create_server(address): socket.create_connection(address)"
    )
    assert [sweep(function(body, "import socket")) for _ in "ab"] == [1, 0]


@slow
def test_a_co_author_with_another_home_and_another_python_computes_nothing():
    body = (
        "subprocess.check_call([sys.executable, '-c', 'import helper, numpy'])\n"
        "return np.loadtxt(Path(__file__).with_name('d.txt')) + os.path.exists('flag') + helper.X"
    )
    job = function(body, f"{TOP}\nimport helper, numpy as np", file="a/project/sim.py").replace(
        "a/project/", ""
    )
    for name, text in {"d.txt": "1", "flag": "", "helper.py": "X = 1"}.items():
        write(f"a/project/{name}", text)

    def run_as(user):
        Path(user, "python").symlink_to(sys.prefix)
        own = os.environ | {"HOME": str(Path(user).absolute()), "USER": user, f"{user}_TOOL": "1"}
        words = [Path(user, "python/bin/python").absolute(), "-m", "triptych", "run", job]
        return subprocess.run(
            words, cwd=f"{user}/project", env=own, capture_output=True, text=True
        ).stderr

    assert "1 tasks computed" in run_as("a")
    shutil.copytree("a/project", "b/project", copy_function=shutil.copy), shutil.rmtree("a")
    assert "complete already" in run_as("b")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("b/project")
        assert "date" not in command("show").stdout


def test_a_variable_that_names_the_project_may_name_a_copy_of_it(sweep, monkeypatch):
    Path("first").mkdir(), monkeypatch.chdir("first"), write("data/x", "1"), write("other/x", "2")
    job = function("return int(open(os.environ['DATA'] + '/x').read())", "import os")
    monkeypatch.setenv("DATA", str(Path("data").absolute())), sweep(job)
    monkeypatch.chdir(shutil.copytree(".", "../second"))
    monkeypatch.setenv("DATA", str(Path("data").absolute()))
    assert sweep(job) == 0
    write("data/x", "3")
    assert (sweep(job), values()) == (1, [3])
    monkeypatch.setenv("DATA", str(Path("other").absolute()))
    assert (sweep(job), values()) == (1, [2])
