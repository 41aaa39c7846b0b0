import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import triptych
from tests.support import computed, is_alive, require, rows, started, values, wait_for, write

SIM = """#include <stdio.h>
#include <stdlib.h>
int scale(void);
int main(int count, char **words) {
    int offset; fscanf(fopen("offset.txt", "r"), "%d", &offset);
    printf("starting\\ny = %d\\n", atoi(words[1]) * scale() + offset + BUILD);
}"""


def script(text, name="sim.sh"):
    write(name, f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return f"./{name}"


@pytest.fixture
def swept(cli):
    """Gives the tasks that it computed."""

    def call(*words):
        status, _, err = cli("run", "-m", "report=false", *words)
        assert status == 0, err
        return 0 if "complete already" in err else len(computed(triptych.load("latest")))

    return call


def test_a_c_program_is_computed_again_when_it_or_its_library_or_its_data_changes(swept):
    cc = require(shutil.which("cc"), "a C compiler")

    def build(scale, number):
        write("scale.c", f"int scale(void) {{ return {scale}; }}"), write("sim.c", SIM)
        subprocess.run([cc, "-shared", "-fPIC", "-o", "libscale.so", "scale.c"], check=True)
        words = f"-w -DBUILD={number} -o sim sim.c -L. -lscale -Wl,-rpath,$ORIGIN".split()
        subprocess.run([cc, *words], check=True)

    def again():
        return swept("job.x=1,2", "--", "./sim", "{x}"), values("y")

    build(10, 0), write("offset.txt", "1")
    assert (again(), again()) == ((2, [11, 21]), (0, [11, 21]))
    write("offset.txt", "2")
    assert again() == (2, [12, 22])
    build(100, 0)
    assert again() == (2, [102, 202])
    build(100, 5)
    assert again() == (2, [107, 207])


def test_a_value_is_one_argument_whatever_it_holds(swept):
    code = "import json, sys; print(json.dumps(dict(words=sys.argv[1:])))"
    words = sys.executable, "-c", code, "{text}", "--n={n:03d}", "{{n}}", "${HOME}", "{seed}"
    swept("job.text='a b; touch $(x) *'", "job.n=7", "seed=4", "--", *words)
    assert values("words") == [["a b; touch $(x) *", "--n=007", "{n}", "${HOME}", "4"]]


def test_files_in_out_are_artifacts_and_all_output_is_logged(swept, cli):
    program = script('echo noise >&2; echo "t,y\n1,$1" > "$2/r.csv"; echo chatter')
    swept("job.x=1,2", "read.file=r.csv", "--", program, "{x}", "{out}")
    results = triptych.load("latest")
    assert values("y") == [1, 2] and results.file(1, "r.csv").read_text().endswith("1,2\n")
    assert sorted(rows(results, "tasks")[0]["log"].split()) == ["chatter", "noise"]
    assert "is reproduced" in cli("rerun").out


@pytest.mark.parametrize("words", [["cat", "{template}"], ["cat"]])
def test_a_template_is_filled_for_each_point_and_an_edit_to_it_shows(swept, words):
    for offset in (1, 2):
        write("deck.in", f"heat = {{heat}}\noffset = {offset}\n")
        assert swept("job.heat=5,6", "template=deck.in", "--", *words) == 2
        assert (values("heat"), values("offset")) == ([5, 6], [offset] * 2)


def test_a_command_in_a_job_file_has_defaults_and_can_be_searched_or_a_step(swept, cli):
    script('echo "y = $(( ($1 - $2) * ($1 - $2) ))"; [ -z "$3" ] || echo $1 > "$3/x"')
    write("job/sim.yaml", 'command: [./sim.sh, "{x}", "{goal}"]\nx: 0\ngoal: 3\n')
    swept("job=sim", "--config-dir", ".")
    assert values("y") == [9]
    keys = "job.x=range(6)", "search.minimize=results.y", "search.trials=12"
    swept("job=sim", "--config-dir", ".", *keys)
    assert min(values("y")) == 0
    write(
        "experiment/both.yaml",
        'steps:\n  first: {command: "./sim.sh {x} 0 {out}", job.x: [1, 2]}\n'
        '  then: {command: [sed, "s/^/x=/", "{file}"], each: first, job.file: first/x}\n',
    )
    assert cli("run", "experiment=both", "--config-dir", ".").status == 0
    assert values("x", "both-then") == [1, 2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("echo y=1; echo no such rate >&2; exit 3", "exited with 3. Its output ends: no such rate"),
        ("kill -SEGV $$", "was ended by SIGSEGV"),
        ("kill -40 $$", "was ended by signal 40"),
        ("echo all done", "no results were found in the output. Its output ends: all done"),
    ],
)
def test_a_command_that_gives_nothing_fails_its_point(cli, text, words):
    status, _, err = cli("run", "report=false", "--", script(text))
    assert status == 1 and words in err


def test_a_result_file_from_an_earlier_point_is_not_taken(cli):
    write("r.txt", "y = 1")
    assert "did not write r.txt" in cli("run", "read.file=r.txt", "--", "true").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("job.x=1 job.y=2 -- echo {x}", "the command has no {y}"),
        ("-- echo {x}", "job.x is required"),
        ("-- ./absent", "there is no program"),
        ("--", "the command is empty"),
        ("job.lambda=1 -- echo {lambda}", "Write {lambda_}"),
        ("read.pattern=( -- echo", "read.pattern="),
        ("job=grid read.format=csv", "read.format is for a command"),
    ],
)
def test_a_faulty_command_is_refused(cli, words, message):
    status, _, err = cli("run", *words.split())
    assert status == 2 and message in err and not Path("results").exists()


def test_a_secret_in_a_command_stays_out_of_the_run(swept):
    swept("--", script("echo y=1 $2"), "--api-key", "s3cret-Value-77")
    files = [path for path in Path(triptych.load("latest").path).rglob("*") if path.is_file()]
    assert files and not any(b"s3cret-Value" in path.read_bytes() for path in files)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["timeout", "interrupt", "kill"])
def test_nothing_that_a_command_started_outlives_it(how):
    program = script("setsid sleep 600 & echo $! > pid.new; mv pid.new pid; sleep 600")
    with started("run", *["executor.timeout=2"] * (how == "timeout"), "--", program) as driver:
        wait_for(Path("pid").exists)
        sleeper = psutil.Process(int(Path("pid").read_text()))
        {"timeout": driver.wait, "interrupt": driver.terminate, "kill": driver.kill}[how]()
        wait_for(lambda: not is_alive(sleeper), 30)


def test_results_that_the_chosen_form_leaves_out_are_named(cli):
    err = cli("run", "--", script("""echo '{"lr": 1}'; echo accuracy = 0.9""")).err
    assert "read as json, which leaves out accuracy" in err


@pytest.mark.parametrize(
    ("code", "counts"),
    [
        ("import argparse\nprint('y = 1')", False),
        ("import argparse, os\nprint('y =', len(os.listdir()))", True),
        ("import os\nprint('y =', len(os.listdir()))\nimport argparse", True),
        ("import argparse, os\nopen('new', 'w')\nprint('y =', len(os.listdir()))", True),
    ],
)
def test_a_new_file_beside_a_python_script_counts_only_if_it_could_matter(swept, code, counts):
    write("sim.py", code)
    swept("--", sys.executable, "sim.py"), write("notes.txt", "")
    assert swept("--", sys.executable, "sim.py") == counts
    write("argparse.py", "print('z = 1')")
    assert swept("--", sys.executable, "sim.py") == 1 and values("z") == [1]


def test_each_program_has_its_own_peak_memory():
    program = "echo n = $(head -c {mb}000000 /dev/zero | sort | wc -c)"
    results = triptych.run(["-m", "job.mb=300,1", "executor.workers=1", "--", "sh", "-c", program])
    large, small = (row["peak_memory"] for row in rows(results, "tasks"))
    assert large > 300e6 > 2 * small
