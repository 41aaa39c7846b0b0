"""An edit recomputes only the tasks that can reach it, and always those."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, command, function, values, write

HELPER = "def used():\n    return {}\n\ndef unused():\n    return {}\n"
REACHED = {
    "an attribute": ("import helper", "helper.used()"),
    "an alias": ("from helper import used as other", "other()"),
    "a star": ("from helper import *", "used()"),
    "getattr": ("import helper", "getattr(helper, 'us' + 'ed'[n - 1:])()"),
    "vars": ("import helper", "[*vars(helper).values()][-2]()"),
    "a module as a value": (
        "import helper\ndef first(m): return getattr(m, dir(m)[-1])",
        "first(helper)()",
    ),
    "import_module": (
        "import importlib, helper",
        "getattr(importlib.import_module('helper'), 'desu'[::-1])()",
    ),
    "sys.modules": ("import sys, helper", "getattr(sys.modules['helper'], 'desu'[::-1])()"),
    "eval": ("import helper", "eval('repleh'[::-1] + '.desu'[:1] + 'desu'[::-1])()"),
    "a table": ("import helper\nTABLE = [helper.used]", "TABLE[0]()"),
    "a pickle": (
        "import pickle",
        "pickle.loads(b'c' + b'repleh'[::-1] + b'\\n' + b'desu'[::-1] + b'\\n.')()",
    ),
    "a module in between": ("import between", "between.other()"),
}


@pytest.mark.parametrize("case", REACHED)
def test_an_edit_to_a_function_is_seen_however_it_is_reached(sweep, case):
    write("between.py", "from helper import used as other")
    job = function(f"return {REACHED[case][1]}", REACHED[case][0])
    for value in (1, 2):
        write("helper.py", HELPER.format(value, 0))
        assert (sweep(job), values()) == (1, [value])


def test_comments_layout_and_unreachable_code_recompute_nothing(sweep, cli):
    write("helper.py", HELPER.format(1, 1))
    top = "import warnings\nfrom pathlib import Path\nfrom helper import used, unused"
    job = function("warnings.warn(str(Path(__file__).resolve()))\nreturn used() + n", top)
    sweep(job, "job.n=1,2")
    write("helper.py", "# A comment.\n\n" + HELPER.format("(\n1)", 2))
    more = (
        "\ndef plot(): pass\nclass Other: pass\nif __name__ == '__main__':\n    print(unused())\n"
    )
    write("sim.py", Path("sim.py").read_text().replace("+ n", "+   n  # why") + more)
    assert sweep(job, "job.n=1,2") == 0 and sweep(job, "job.n=1,2,3") == 1
    write("helper.py", HELPER.format(5, 2))
    assert "used in helper.py changed" in cli("run", job, "--dry-run").out


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + "\ndef sum(values): return -1",
        lambda text: text.replace('"A"', '"B"'),
        lambda text: text.replace("K = 1", "K = 2"),
        lambda text: text + "\n@HOOKS.append\ndef hook(): pass",
    ],
    ids=["a builtin taken over", "a docstring", "a global", "a decorated function"],
)
def test_edits_that_name_no_reached_function_still_count(sweep, edit):
    job = function('"A"\nreturn f"{sum([K])} {f.__doc__} {len(HOOKS)}"', "K = 1\nHOOKS = []")
    sweep(job)
    before = values()
    write("sim.py", edit(Path("sim.py").read_text()))
    assert sweep(job) == 1 and values() != before


def test_a_function_that_an_import_asked_for_in_vain_appears(sweep):
    top = "try:\n    from helper import fast\nexcept ImportError:\n    fast = None"
    job = function("return fast is None", top)
    for text, lacks in (("", True), ("def fast(): pass", False)):
        write("helper.py", text), sweep(job)
        assert values() == [lacks]


@pytest.mark.slow
def test_a_kernels_cache_does_not_make_comments_count(sweep):
    job = function("return g()", "import numba\n@numba.njit(cache=True)\ndef g(): return 1")
    sweep(job), write("sim.py", f"# A comment.\n{Path('sim.py').read_text()}")
    assert sweep(job) == 0


@pytest.mark.slow
def test_triptychs_own_code_counts_like_a_jobs():
    for part, home in {"lib/triptych": "", "conf": "conf", "jobs": "jobs"}.items():
        shutil.copytree(ROOT / part, Path("site/triptych", home), dirs_exist_ok=True)
    top = "from triptych.sdk import charts\nfrom triptych.sdk.sheets import plain"
    words = "run", function("return charts.text(plain('A b'))", top), "report=false"
    own = {"env": os.environ | {"PYTHONPATH": str(Path("site").absolute())}}

    def append(name, text):
        file = Path("site/triptych", name)
        file.write_text(file.read_text() + text)
        return command(*words, **own).stderr

    command(*words, **own)
    assert "complete already" in append("views/charts.py", "# A comment.\n")
    assert "headings.py changed" in append("sheets/headings.py", "def plain(text): return 'new'\n")
    assert values() == ["new"]
