"""The everyday use of other people's libraries gives in a sweep what it gives in plain Python."""

import re
import subprocess
import sys

import h5py
import pytest

from tests.libraries.comparing import HABITS, NAMES, alone, lay_out
from tests.support import command, values, write

pytestmark = pytest.mark.libraries
WRITES_ONE_PATH = {"ctypes_library"}


@pytest.mark.parametrize("name", NAMES)
def test_a_sweep_gives_what_plain_python_gives_and_is_then_reused(name):
    words = "run", "-m", *lay_out(name), "executor.workers=1", "executor.timeout=500"
    right, done = alone(name), command(*words)
    assert done.returncode == 0, done.stderr
    assert values() == right
    write("NOTES.md", "A new file costs nothing.")
    if name not in WRITES_ONE_PATH:
        assert "3 points, 3 stored" in (asked := command(*words, "--dry-run").stdout), asked
    if name == "h5py_left_open":
        assert h5py.File("left2.h5")["x"][()] == 2


@pytest.mark.parametrize("name", NAMES)
def test_a_script_that_starts_warm_gives_the_same(name):
    """The habit's own text is the script, so its imports lead and its classes are `__main__`'s."""
    ending = 'if __name__ == "__main__":\n    print("\\ngave", repr(f(int(sys.argv.pop()))), "!")'
    text = f"{(HABITS / f'{name}.py').read_text()}\nimport sys\n{ending}\n"
    write("script.py", text), write("alone/script.py", text)
    pattern, words = r"^gave (?P<value>.* !)$", (sys.executable, "script.py")
    keys = "job.k=0,1", f"read.pattern={pattern}", "executor.workers=1", "executor.timeout=500"
    done = command("run", "-m", *keys, "report=false", "--", *words, "{k}")
    assert done.returncode == 0, done.stderr
    right = subprocess.check_output([*words, "1"], cwd="alone", text=True, timeout=600)
    assert values()[1:] == re.findall(pattern, right, re.M)


@pytest.mark.parametrize("name", ["functools", "logging", "signal", "subprocess"])
def test_pythons_own_tests_end_as_they_do_in_plain_python(name):
    write(
        f"own_{name}.py",
        f"""import unittest
from test import support, test_{name}

def f(k: int):
    support.use_resources, result = [], unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromModule(test_{name}).run(result)
    return result.testsRun, sorted(str(test) for test, _ in result.errors + result.failures)
""",
    )
    write(f"run_own_{name}.py", f"import own_{name}\ndef f(k: int): return repr(own_{name}.f(k))")
    done = command("run", f"job=run_own_{name}.py:f", "job.k=0", "report=false")
    assert done.returncode == 0, done.stderr
    assert values() == alone(f"own_{name}", points=[0])
