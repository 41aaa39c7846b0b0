"""An edit computes only the tasks that ran what was edited, and always those."""

import os
import shutil
from pathlib import Path

import pytest

import triptych
from tests.support import ROOT, command, computed, function, python, values, write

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


METHODS = """
def knn(x, k=3): return x * k + {fix}
def tree(x): return x + 1
def linear(x): return x + 2
def f(method: str, data: int, seed: int):
    {first}
    if method == "knn": return knn(data + seed)
    if method == "tree": return tree(data + seed)
    return linear(data + seed)
def mean(trials: __import__("triptych").InputFile): return sum(trials.table()["value"].to_pylist())
"""


@pytest.mark.parametrize("first", ["pass", "import json"], ids=["shared", "forked"])
def test_fixing_one_method_computes_its_points_and_the_steps_after_them(cli, first):
    steps = (
        "steps:\n  fit: {job: 'sim.py:f', job.method: [knn, tree, linear], job.data: [1, 2, 3], "
        "seed: 'range(5)'}\n  mean: {job: 'sim.py:mean', job.trials: fit}"
    )
    write("mine/experiment/study.yaml", steps)
    for fix in (0, 1):
        write("sim.py", METHODS.format(fix=fix, first=first))
        said = cli("run", "experiment=study", "--config-dir", "mine", "name=s", "report=false").out
    assert "15 computed, 30 reused" in said and values(name="s-mean") == [360]


def test_so_does_fixing_a_default_or_a_function_in_a_script(sweep):
    script = METHODS.format(fix=0, first="pass").replace("def mean", "#") + (
        "import triptych\ntriptych.sweep(f, method=['knn', 'tree', 'linear'], data=1, report=False)"
    )
    for text, count in ((script, 3), (script.replace("k=3", "k=5"), 1)):
        python(text)
        assert len(computed(triptych.load("latest"))) == count
    assert values() == [5, 2, 3]


FOUND_BY_NAME = {
    "instantiate": ("from hydra.utils import instantiate", "instantiate({'_target_': key})"),
    "globals": ("from models import g", "globals()[key[-1]]()"),
    "runpy": ("import runpy", "runpy.run_path('train.py')['VALUE']"),
    "a name like ours": ("import triptych_sim", "triptych_sim.g()"),
}


@pytest.mark.parametrize("case", FOUND_BY_NAME)
def test_a_function_that_nothing_names_is_seen(sweep, case):
    (
        write("models/__init__.py", "from .a import g"),
        write("train.py", "import models\nVALUE = models.g()"),
    )
    job = function(f"return {FOUND_BY_NAME[case][1]}", FOUND_BY_NAME[case][0], "key: str")
    for value in (111, 222):
        for file in ("models/a.py", "triptych_sim.py"):
            write(file, f"def g(): return {value}")
        assert (sweep(job, "job.key=models.g"), values()) == (1, [value])
    saved = triptych.load("latest").manifest["saved"]
    assert ("triptych_sim.py" if "ours" in case else "models/a.py") in saved


READERS = {
    "Numba": ("import numba", "numba.njit(g)(1)"),
    "a formula": ("import patsy", "patsy.dmatrix('g(x)'[::-1][::-1], {'x': [1]})[0, 1]"),
    "torch.compile": ("import torch", "torch.compile(g, backend='eager')(torch.ones(1)).item()"),
    "a compiled module": (
        "import torch\nclass M(torch.nn.Module):\n    def forward(self, x): return x * VALUE",
        "torch.compile(M(), backend='eager')(torch.ones(1)).item()",
    ),
    "TorchScript": ("import torch", "torch.jit.script(g)(torch.ones(1)).item()"),
    "joblib": ("import joblib", "joblib.Parallel(2)([joblib.delayed(g)(1)])[0]"),
}


@pytest.mark.libraries
@pytest.mark.parametrize("case", READERS)
def test_a_function_that_is_read_or_compiled_and_never_called_is_seen(sweep, case):
    top, call = READERS[case]
    for value in (111, 222):
        own = (
            f"{top}\ndef g(x): return x[0] * VALUE"
            if case == "a formula"
            else f"{top}\ndef g(x): return x * VALUE"
        )
        job = function(f"return {call}", own.replace("VALUE", str(value)))
        assert (sweep(job), values()) == (1, [value])


def test_points_that_choose_a_module_by_its_folder_each_follow_their_own(sweep):
    write("model.py", "X = 0"), write("v1/model.py", "X = 1"), write("v2/model.py", "X = 2")
    job = function("sys.path.insert(0, f'v{n}')\nimport model\nreturn model.X", "import sys")
    assert [sweep(job, "job.n=1,2") for _ in "ab"] == [2, 0]
    write("v2/model.py", "X = 3")
    assert (sweep(job, "job.n=1,2"), values()) == (1, [1, 3])
