"""`-- python script.py` starts warm, and gives what a new Python gives."""

import subprocess
import sys
from pathlib import Path

import pytest

import triptych
from tests.pythons.environments import bare
from tests.support import command, rows, values, write

SCRIPTS = {
    "names": """'''Its text.'''
import sys, os, __main__
print(sorted(globals()), __doc__, __file__, __name__, __spec__, __package__, type(__loader__))
print(sys.argv, sys.orig_argv[1:], sys.path[0], vars(__main__) is globals(), sys.flags.optimize)
print(repr(sys.stdin.read()), sys.stdout.isatty(), sys.stdout.line_buffering, sys.stdout.errors)
""",
    "order": "import os\nprint('first')\nos.system('echo second')\nos.write(1, b'third\\n')",
    "ending": """import atexit, threading, time
class Last:
    def __del__(self): print("deleted", time.__name__)
last = Last()
atexit.register(print, "at exit")
threading.Thread(target=lambda: (time.sleep(0.1), print("joined"))).start()
""",
    "exit 0": "import sys\nprint('before')\nsys.exit()",
    "exit at once": "import os\nprint('gone', flush=True)\nos._exit(0)",
    "replaced": "import os\nos.execvp('echo', ['echo', 'another program'])",
    "pools": """import multiprocessing as mp
def square(x): return x * x
if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with mp.get_context(method).Pool(1) as pool: print(pool.map(square, [1, 2]))
""",
    "own fork": "import os\nif not os.fork(): print('child')\nelse: os.wait(); print('parent')",
    "pickled class": "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
    "variable first": "import os\nos.environ['TZ'] = 'UTC'\nimport helper\nprint(helper.ZONE)",
    "helper first": "import setter\nimport numpy\nprint(numpy.__name__, setter.HAD)",
    "imports itself": "print(__name__)\nimport script",
    "native output": "import ctypes\nctypes.CDLL(None).printf(b'from C\\n')",
    "logging": "import logging, sys\nlogging.basicConfig(stream=sys.stdout)\nlogging.error('a')",
}
HELPERS = {
    "helper.py": "import os\nZONE = os.environ.get('TZ')",
    "setter.py": "import sys\nHAD = 'numpy' in sys.modules",
}


def script(text, *words, file="script.py"):
    write(file, text)
    return *words, "--", sys.executable, file, "{n}"


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_prints_what_it_does_in_plain_python(cli, name):
    for file, text in HELPERS.items():
        write(f"src/{file}", text)
    words = script(SCRIPTS[name], "job.n=1,2", "read.pattern=(?P<line>.+)", file="src/script.py")
    status, _, err = cli("run", "-m", "executor.workers=1", "report=false", *words)
    plain = (
        subprocess.run(
            [sys.executable, "src/script.py", n], capture_output=True, text=True, input=""
        )
        for n in "12"
    )
    assert status == 0, err
    assert values("line") == [line for done in plain for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("import sys\nsys.exit(3)", "exited with 3"),
        ("import sys\nsys.exit('no data')", "exited with 1. Its output ends: no data"),
        ("import json\n1 / 0", 'script.py", line 2, in <module>'),
        ("import nothing_of_the_kind", "No module named 'nothing_of_the_kind'"),
        ("import os\nos.abort()", "was ended by SIGABRT"),
        ("def f(:", "SyntaxError"),
    ],
)
def test_a_script_fails_as_it_does_in_plain_python(cli, text, said):
    status, _, err = cli("run", *script(text, "job.n=1"))
    (task,) = rows(triptych.load("latest"), "tasks")
    assert status == 1 and said in err and "triptych/runtime" not in (task["log"] or "")


def test_leading_imports_are_done_once_and_nothing_else_is_shared(sweep):
    counting = "import os\nopen('imports.log', 'a').write('.')\nSEEN = []"
    bare(rare=("1.0", counting)), write("model.py", "import rare\ndef g(): return 1")
    text = "import random, model, rare\nrare.SEEN.append(1)\n"
    text += "print(f'k={len(rare.SEEN)} r={random.random()}')"
    write("script.py", text)
    assert sweep("job.n=range(4)", "--", "env/bin/python", "script.py", "{n}") == 4
    assert Path("imports.log").read_text() == "." and values("k") == [1] * 4
    assert len(set(values("r"))) == 4


def test_a_librarys_exit_function_runs_once_for_each_script(sweep):
    bare(rare=("1.0", "import atexit\natexit.register(print, 'goodbye')"))
    write("script.py", "import rare\nprint('k = 1')")
    sweep("job.n=1,2", "--", "env/bin/python", "script.py", "{n}")
    logs = [task["log"] for task in rows(triptych.load("latest"), "tasks")]
    assert [log.count("goodbye") for log in logs] == [1, 1]


def test_a_script_is_reused_as_a_function_is(sweep):
    text = """import sys, helper
def unused(): return {unused}
if __name__ == "__main__":
    print("y =", helper.g() if sys.argv[1] == "1" else {guarded}) {comment}
"""
    parts = {"unused": 1, "guarded": 0, "comment": "", "g": 5}
    for edit, count, right in [
        ({}, 2, [0, 5]),
        ({"comment": "# why", "unused": 2}, 0, [0, 5]),
        ({"g": 6}, 1, [0, 6]),
        ({"guarded": 1}, 2, [1, 6]),
    ]:
        parts |= edit
        write("src/helper.py", "def g(): return {g}".format(**parts)), write("NOTES.md", str(edit))
        assert sweep(*script(text.format(**parts), "job.n=0,1", file="src/script.py")) == count
        assert values("y") == right
    Path("src/helper.py").unlink()
    assert command("rerun").returncode == 0


@pytest.mark.parametrize("module", ["colorsys", "random"])
def test_a_new_module_beside_the_script_takes_the_place_of_pythons(sweep, module):
    words = script(f"import {module}\nprint('y =', getattr({module}, 'X', 0))", "job.n=1")
    assert sweep(*words) == 1 and values("y") == [0]
    write(f"{module}.py", "X = 1")
    assert sweep(*words) == 1 and values("y") == [1]
    write(f"{module}.py", "X = 2")
    assert sweep(*words) == 1 and values("y") == [2]


def test_a_script_that_a_library_cuts_off_is_never_reused(sweep):
    write("helper.py", "import os\ndef leave(): os._exit(0)")
    for value in (1, 2):
        write("data.py", f"X = {value}")
        text = "import helper, data\nprint('y =', data.X, flush=True)\nhelper.leave()"
        assert sweep(*script(text, "job.n=1")) == 1 and values("y") == [value]
