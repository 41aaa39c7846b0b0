"""Reads and writes are seen with nothing declared, by the kernel and without it."""

import http.server
import os
import random
import shutil
import subprocess
import threading
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import triptych
from tests.support import (
    OWN,
    function,
    own_job,
    python,
    require,
    started,
    values,
    wait_for,
    write,
    xs,
)
from tests.tracking.edits import histories

slow = pytest.mark.slow
each_watch = pytest.mark.parametrize("watch", ["watch=kernel", "watch=python"])
TOP = "import os, subprocess\nfrom pathlib import Path"


def text(value):
    write("d.txt", str(value))


def parquet(value):
    pq.write_table(pa.table({"x": [value]}), "d.parquet")


def hdf5(value):
    with __import__("h5py").File("d.h5", "w") as file:
        file["x"] = value


def script(value):
    write("s.sh", "cat d.txt"), text(value)


def program(value):
    write("../bin/answer", f"#!/bin/sh\necho {value}")
    Path("../bin/answer").chmod(0o755)


def link(value):
    write(f"v{value}/d.txt", str(value))
    for name, target in (("latest.txt", f"v{value}/d.txt"), ("current", f"v{value}")):
        Path(name).unlink(missing_ok=True)
        Path(name).symlink_to(target)


def variable(value):
    os.environ["V"] = str(value)


def upstream(value):
    triptych.sweep(lambda: value, name="up", overwrite=True, report=False)


READS = {
    "Arrow": ("__import__('pyarrow').OSFile('d.txt').read()", text),
    "a shell's child": ("subprocess.check_output(['sh', 's.sh'])", script),
    "a name with a quote": (
        "subprocess.check_output(['cat', \"it's.txt\"])",
        lambda value: write("it's.txt", str(value)),
    ),
    "a program on PATH": ("subprocess.check_output(['answer'])", program),
    "a probe": ("2 if os.path.exists('d.txt') else 1", lambda value: value == 2 and text(2)),
    "a size": ("os.path.getsize('d.txt')", lambda value: text("x" * value)),
    "a link": ("Path('latest.txt').resolve().read_text()", link),
    "a linked folder": ("os.chdir('current') or Path('d.txt').read_text()", link),
    "a variable": ("os.environ['V']", variable),
    "an expanded variable": ("os.path.expandvars('$V')", variable),
    "a child's variable": ("subprocess.check_output('echo $V', shell=True)", variable),
    "linecache": ("__import__('linecache').getline('d.txt', 1)", text),
}
SLOW_READS = {
    "pandas": ("__import__('pandas').read_parquet('d.parquet').x[0]", parquet),
    "Polars": ("__import__('polars').read_parquet('d.parquet')['x'][0]", parquet),
    "DuckDB": ("__import__('duckdb').sql(\"from 'd.parquet'\").fetchall()[0][0]", parquet),
    "h5py": ("__import__('h5py').File('d.h5')['x'][()]", hdf5),
    "another run": ("__import__('triptych').load('up').frame().value[0]", upstream),
    "a joblib pool": (
        "(j := __import__('joblib')).Parallel(2)([j.delayed(Path('d.txt').read_text)()])[0]",
        text,
    ),
}


@pytest.fixture(autouse=True)
def _in_a_project(monkeypatch):
    Path("project").mkdir()
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    monkeypatch.setenv("V", "0")
    monkeypatch.chdir("project")


@each_watch
@pytest.mark.parametrize("case", [*READS, *(pytest.param(c, marks=slow) for c in SLOW_READS)])
def test_however_an_input_is_read_a_change_to_it_is_seen(sweep, watch, case):
    expression, make = (READS | SLOW_READS)[case]
    job = function(f"return int({expression})", TOP)
    for value in (1, 2):
        make(value)
        assert (sweep(job, watch, "job.n=1,2"), values()) == (2, [value] * 2)
    assert sweep(job, watch, "job.n=1,2") == 0


@each_watch
def test_a_file_in_shared_memory_or_named_by_a_text_key(sweep, watch):
    path = Path("/dev/shm", uuid.uuid4().hex)
    job = function("return int(pa.OSFile(name).read())", "import pyarrow as pa", "name: str")
    try:
        for value in (1, 2):
            path.write_text(str(value))
            assert (sweep(job, watch, f"job.name={path}"), values()) == (1, [value])
    finally:
        path.unlink()


def test_a_compiled_program_and_the_variable_that_it_asks_for(sweep):
    source = (
        "#include <stdio.h>\n#include <stdlib.h>\n"
        'int main(){printf("%%d",%d*atoi(getenv("SCALE")));}'
    )
    job, compiler = (
        function("return int(subprocess.check_output('./a.out'))", TOP),
        shutil.which("cc"),
    )
    with pytest.MonkeyPatch.context() as patch:
        for factor, scale in ((1, 1), (2, 1), (2, 3)):
            write("a.c", source % factor), patch.setenv("SCALE", str(scale))
            subprocess.run([require(compiler, "a C compiler"), "a.c"], check=True)
            assert (sweep(job), values()) == (1, [factor * scale])


def test_a_file_counts_only_for_the_points_that_read_it(sweep, monkeypatch):
    job = function("return int(Path(f'{n}.txt').read_text())", TOP)
    for n in range(4):
        write(f"{n}.txt", str(n))
    sweep(job, "job.n=range(4)"), write("0.txt", "9"), write("unread.txt", "")
    monkeypatch.setenv("UNREAD", "1")
    assert (sweep(job, "job.n=range(4)"), values()) == (1, [9, 1, 2, 3])


@pytest.mark.parametrize(
    "read", ["pa.OSFile('d.txt').read()", "pa.OSFile(f'{chr(100)}.txt').read()"]
)
def test_what_a_plan_reads_in_c_counts_too(sweep, read):
    own_job(plan=f"run.emit('t', {{'x': int({read})}})")
    for value in (1, 2):
        text(value), sweep(*OWN)
        assert xs() == [value]


def test_a_scripts_views_of_a_dict_are_part_of_its_function():
    python(
        """
        import types, triptych
        D = {}
        PROXY, VALUES = types.MappingProxyType(D), D.values()
        for D["x"] in (1, 2):
            for f in (lambda: PROXY["x"], lambda: sum(VALUES)):
                assert triptych.sweep(f, report=False).frame().value[0] == D["x"]
        """
    )


def test_none_is_a_value_like_any_other():
    import math

    def g(transform=math.sqrt):
        return 4.0 if transform is None else transform(4)

    assert triptych.sweep(g, report=False).frame().value[0] == 2
    assert triptych.sweep(g, transform=[None, math.log2], report=False).frame().value.tolist() == [
        4,
        2,
    ]
    assert triptych.sweep(g, transform=None, report=False).frame().value[0] == 4


@each_watch
def test_a_task_can_copy_bytecode(sweep, watch):
    write("d/a.pyc", "x")
    sweep(function("return str(shutil.copytree('d', 'e'))", "import shutil"), watch)
    assert Path("e/a.pyc").read_text() == "x"


@each_watch
def test_a_written_file_is_made_again_when_it_is_lost_or_is_another_configs(sweep, watch):
    job = function("Path('model.txt').write_text(str(n))", TOP)
    for n in (10, 99, 10):
        assert sweep(job, watch, f"job.n={n}") == 1 and Path("model.txt").read_text() == str(n)
    Path("model.txt").unlink()
    assert sweep(job, watch, "job.n=10") == 1 and Path("model.txt").read_text() == "10"


def test_logs_and_scratch_files_cost_nothing(sweep):
    body = (
        "os.makedirs('out', exist_ok=True)\nPath(f'out/{n}.tmp').write_text('1')\n"
        "os.replace(f'out/{n}.tmp', f'out/{n}.txt')\nis_new = not os.path.exists('all.log')\n"
        "print(n, is_new, file=open('all.log', 'a'))"
    )
    job = function(body, TOP)
    assert [sweep(job, "job.n=1,2") for _ in "ab"] == [2, 0]


def test_points_that_write_different_bytes_to_one_path_are_told_so(cli):
    job = function("Path('model.txt').write_text(str(n))", TOP)
    assert "different bytes to model.txt" in cli("run", "-m", job, "job.n=1,2").err


@each_watch
def test_an_input_that_changes_during_a_run_stops_it_and_nothing_wrong_is_kept(sweep, watch):
    body = (
        "if n == 2:\n    open('../waiting', 'a').close()\n"
        "    while os.listdir('/proc/self') and not os.system('test ! -e /dev/shm/' + FLAG):\n"
        "        pass\nreturn int(pa.OSFile(str(path)).read())"
    )
    flag = Path("/dev/shm", uuid.uuid4().hex)
    top = f"{TOP}\nimport pyarrow as pa\nFLAG = {flag.name!r}"
    words = function(body, top, "path: Path, n: int"), "job.path=d.txt", "job.n=1,2,3", watch
    words += (f"ignore=[{flag}]",)
    text(1)
    try:
        with started("run", "-m", *words, "executor=inline") as driver:
            wait_for(Path("../waiting").exists), text(2), flag.touch()
            assert driver.wait() == 1 and "d.txt" in driver.stderr.read()
        text(1), sweep(*words)
    finally:
        flag.unlink()
    assert values() == [1, 1, 1]


def test_a_mapped_file_that_changes_with_no_call_to_see_stops_the_run(cli):
    text(1)
    top = (
        f"{TOP}\nimport mmap, functools\n@functools.cache\n"
        f"def data(): return mmap.mmap(os.open('d.txt', 0), 0, prot=1)"
    )
    job = function(
        "x = data()[:1]\nn == 2 and open('../waiting', 'a').close()\n"
        "n == 2 and __import__('time').sleep(1)\nreturn int(x)",
        top,
    )
    editor = threading.Thread(
        target=lambda: (
            wait_for(Path("../waiting").exists),
            os.write(os.open("d.txt", os.O_WRONLY), b"2"),
        )
    )
    editor.start()
    status, _, err = cli("run", "-m", job, "job.n=1,2,3", "executor=inline")
    editor.join()
    assert status == 1 and "d.txt" in err


@pytest.fixture
def server():
    class Counting(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.count += 1
            self.send_response(200), self.end_headers()
            self.wfile.write(str(self.server.count).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Counting) as own:
        own.count = 0
        threading.Thread(target=own.serve_forever, daemon=True).start()
        yield own
        own.shutdown()


@each_watch
def test_a_task_that_asked_a_server_is_reused_only_to_resume(cli, sweep, server, watch):
    body = (
        f"(c := http.client.HTTPConnection(*{server.server_address})).request('GET', '/')\n"
        "count = int(c.getresponse().read())\nassert count != 2\nreturn count"
    )
    words = function(body, "import http.client"), watch, "job.n=1,2"
    status, _, err = cli("run", "-m", *words, "executor=inline")
    assert status == 1 and f"connected to 127.0.0.1:{server.server_port}" in err
    assert (sweep(*words), values()) == (1, [1, 3])
    assert "it connected to" in cli("run", "-m", *words, "--dry-run").out
    assert (sweep(*words), values()) == (2, [4, 5])
    assert sweep(*words, "ignore=[network]") == 0


@each_watch
def test_a_tasks_own_server_is_no_input(sweep, watch):
    body = (
        "own = socket.create_server(('127.0.0.1', 0))\nsocket.create_connection(own.getsockname())"
    )
    job = function(body, "import socket")
    assert [sweep(job, watch) for _ in "ab"] == [1, 0]


def test_ignore_takes_paths_and_variables(sweep):
    job = function("return Path('logs/a.txt').read_text() + os.environ['V']", TOP)
    write("logs/a.txt", "1"), sweep(job), write("logs/a.txt", "2"), variable(5)
    assert sweep(job, "ignore=[logs,V]") == 0 and sweep(job, "ignore=[logs]") == 1


def test_declared_folders_patterns_and_links_are_whole(sweep):
    job = function("return n")
    write("data/a.csv", "1"), write("../far/b.txt", "1"), Path("data/far").symlink_to("../../far")
    for declared, edit in (("data/*.csv", "data/new.csv"), ("data", "../far/b.txt")):
        words = job, f"files=['{declared}']"
        sweep(*words)
        assert sweep(*words) == 0
        write(edit, "2")
        assert sweep(*words) == 1
    assert "data/far/b.txt" in triptych.load("latest").manifest["saved"]


def test_a_folder_in_a_path_key_is_watched_and_saved(sweep):
    job = function(
        "return int(pa.OSFile(f'{data}/d.txt').read())",
        f"{TOP}\nimport pyarrow as pa",
        "data: Path",
    )
    for value in (1, 2):
        write("data/d.txt", str(value)), sweep(job, "job.data=data")
        assert values() == [value] and "data/d.txt" in triptych.load("latest").manifest["saved"]


@each_watch
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=slow) for n in (1, 2, 3))])
def test_after_random_edits_a_run_gives_what_an_empty_store_gives(sweep, monkeypatch, watch, seed):
    rng = random.Random(seed)
    for environment, right in histories(rng, 15 if seed else 5):
        monkeypatch.setenv("SETTING", environment["SETTING"])
        points = rng.sample(range(6), 4)
        words = "job=sim.py:f", f"job.n={','.join(map(str, points))}", watch
        sweep(*words)
        assert values() == [right[n] for n in points]
    sweep(*words, "out=empty")
    assert values(out="empty") == values()


def test_a_librarys_own_look_ups_are_no_facts(sweep):
    """One searches for plug-ins, and one is compiled, so its code has no file on this machine."""
    top = "import charset_normalizer.api, importlib.metadata"
    assert sweep(function("return len(importlib.metadata.entry_points(group='none'))", top)) == 1
    facts = triptych.load("latest").manifest["dependencies"]
    assert not [fact for fact in facts if fact["kind"] == "folder" or fact["name"] == "pytest"]
