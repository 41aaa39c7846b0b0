"""Any Python function is a sweep."""

import dataclasses
import enum
import functools
import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import triptych
from tests.support import command, computed, function, rows, values, write

SIM = """
def simulate(n: int = 100, rate=0.1, seed=0):
    return {"loss": rate / n + seed, "steps": n}
"""


def sweep(function, *overrides, **values):
    return triptych.sweep(function, *overrides, executor="inline", report=False, **values)


@dataclasses.dataclass
class Pair:
    a: int
    b: str


@pytest.mark.slow
@pytest.mark.parametrize(
    "naming",
    [
        "job=sim.py:simulate",
        "job=sim:simulate",
        "job=by_dots --config-dir .",
        "job=by_file --config-dir .",
        "experiment=e --config-dir .",
    ],
)
def test_every_way_to_name_a_function_runs_it_and_widens_it(cli, naming):
    write("sim.py", SIM), write("experiment/e.yaml", "job: sim.py:simulate")
    (
        write("job/by_dots.yaml", "_target_: sim.simulate"),
        write("job/by_file.yaml", "_target_: sim.py:simulate"),
    )
    for seeds, new in ((2, 4), (3, 2)):
        words = "job.n=1e1,100", f"seed=range({seeds})", "executor=inline"
        assert cli("run", "-m", *naming.split(), *words).status == 0
        assert len(computed(triptych.load("latest"))) == new
    frame = triptych.load("latest").frame("results")
    assert list(frame) == ["point", "job", "seed", "job_n", "job_rate", "loss", "steps"]
    assert list(frame.loss) == [0.1 / n + seed for n in (10, 100) for seed in range(3)]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("job=sim.py:simulat", "Did you mean simulate?"),
        ("job=sin.py:simulate", "there is no file sin.py"),
        ("job=sim.py", "like job=sim.py:simulate"),
        ("job=sim.py:simulate job.n=x", "job.n=x: it must be a whole number"),
        ("job=sim.py:simulate job.seed=1", "Did you mean seed?"),
        ("job=json.py:f", "name of another Python module"),
        ("job=broken.py:f", "SyntaxError"),
    ],
)
def test_mistakes(refusal, words, advice):
    write("sim.py", SIM), write("json.py", "def f(): pass"), write("broken.py", "def f(:")
    assert advice in refusal(*words.split())


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.float32(0.5), [{"value": 0.5}]),
        (None, []),
        ([2, 1], [{"value": 2}, {"value": 1}]),
        ((1, "x"), [{"value_0": 1, "value_1": "x"}]),
        (Pair(1, "é"), [{"a": 1, "b": "é"}]),
        ([Pair(1, "x"), {"a": 2.5}], [{"a": 1, "b": "x"}, {"a": 2.5, "b": None}]),
        ({"v": np.arange(2), "m": np.eye(1), "e": []}, [{"v": [0, 1], "m": [1], "e": []}]),
        ({"inner": {"a": 1}}, [{"inner": {"a": 1}}]),
        (
            pd.DataFrame({"a": [2, 1], "b": "x"}).set_index("b"),
            [{"b": "x", "a": 2}, {"b": "x", "a": 1}],
        ),
        (pa.table({"a": [1]}), [{"a": 1}]),
        (
            pd.DataFrame({"rate": [0.5, 0.5, 2], "y": [1, 2, 4]}).groupby("rate").y.mean(),
            [{"rate": 0.5, "y": 1.5}, {"rate": 2, "y": 4}],
        ),
        (
            pd.DataFrame({"n": [5, 5]}).groupby("n").n.count(),
            [{"n": 5, "n_result": 2}],
        ),
        (pd.Series([3, 4]), [{"value": [3, 4]}]),
    ],
)
def test_what_a_function_may_return(value, expected):
    assert rows(sweep(lambda: value), "results") == [{"point": 0, **row} for row in expected]


def test_yielded_rows_keep_their_order_and_the_schema_widens_across_points():
    def walk(n):
        row = {}
        for step in range(n):
            row.update(step=step, x=None if n == 1 else step if n == 2 else step / 2)
            yield row

    frame = sweep(walk, n=[1, 2, 100]).frame()
    assert list(frame.step) == [0, 0, 1, *range(100)] and frame.x.dtype == float
    assert list(frame.x[1:]) == [0, 1, *np.arange(100) / 2]


def test_a_clash_of_types_is_explained_and_loses_nothing():
    def mixed(n):
        return "n/a" if n == 2 else n

    with pytest.raises(
        triptych.RunError, match="value is string here, and int64 in point 0"
    ) as caught:
        sweep(mixed, n=[1, 2, 3])
    assert list(caught.value.results.frame().value) == [1, 3]
    assert not computed(sweep(mixed, n=2))


def test_every_generator_is_seeded_from_the_point():
    def draw(k, rng):
        return {"own": rng.random(), "numpy": np.random.rand(), "python": random.random()}

    frame = sweep(draw, k=[0, 1], seed=[5, 2**40]).frame()
    assert frame.own[0] == np.random.default_rng(5).random()
    assert frame.numpy[0] == np.random.RandomState(5).rand()
    assert list(frame.python) == [random.Random(seed).random() for seed in (5, 2**40)] * 2


NESTED = """
import dataclasses, enum, pathlib, typing

class Kind(enum.Enum):
    PLAIN = 1
    FANCY = 2

@dataclasses.dataclass(frozen=True)
class Optimiser:
    rate: float = 0.1
    betas: tuple[float, float] = (0.9, 0.99)

def train(opt: Optimiser = Optimiser(rate=0.5), kind: Kind = Kind.PLAIN,
          extra: dict[str, int] = {"a": 1}, path: pathlib.Path = pathlib.Path("x"),
          kinds: tuple[Kind, ...] = (), free=None, act=abs):
    return repr((opt, kind.name, extra, path.suffix, [k.name for k in kinds], free, act(-1)))
"""


@pytest.mark.slow
def test_nested_configs(cli, refusal):
    write("nested.py", NESTED)
    words = (
        "job.opt.betas=[1,2] job.kind=FANCY job.extra.b=2,3 job.path=a.txt job.kinds=[FANCY] "
        "job.free.x=[1] job.opt.rate=logspace(1e-2,1,3)"
    )
    assert cli("run", "-m", "job=nested.py:train", *words.split(), "executor=inline").status == 0
    frame = triptych.load("latest").frame()
    assert frame.value[0] == (
        "(Optimiser(rate=0.01, betas=(1.0, 2.0)), 'FANCY', {'a': 1, 'b': 2}, '.txt', ['FANCY'], "
        "{'x': [1]}, 1)"
    )
    assert list(frame.job_opt_rate) == [0.01, 0.1, 1] * 2 and list(frame.job_extra_b[2:4]) == [2, 3]
    assert cli("rerun").status == 0
    for bad, advice in {
        "job.opt.rat=1": "Did you mean job.opt.rate?",
        "job.opt.betas=[1]": "job.opt.betas=[1]: at 1, field required",
        "job.extra.b=x": "valid integer",
        "job.kind=FANC": "Did you mean FANCY?",
    }.items():
        assert advice in refusal("job=nested.py:train", bad)


def test_python_can_pass_what_no_command_line_could():
    class Shade(enum.Enum):
        DARK = 2

    def fit(data, model, layers: list[int], shade: Shade, pair: Pair, name="a", power=1):
        return model(data) ** power * sum(layers) * shade.value * pair.a

    fixed = {"layers": [1, 2], "shade": Shade.DARK, "pair": {"a": [1, 10], "b": "x"}, "name": "b"}
    for data, totals in ((np.eye(2), [12, 120, 6, 60]), (np.ones((2, 2)), [24, 240, 6, 60])):
        results = sweep(functools.partial(fit, power=1), data=data, model=[np.sum, np.max], **fixed)
        assert list(results.frame().value) == totals


def figures(results):
    page = Path(results.path, "report.html").read_text()
    found = re.findall(r'<h3>([^<]*)</h3>\s*<div class="chart".*?><script.*?>(.*?)</script>', page)
    return {title: json.loads(figure) for title, figure in found}, page


def test_the_report_draws_each_result_against_each_key():
    def area(w, h, seed):
        return {"area": float("nan") if (w, h, seed) == (1, 1, 0) else w * h + seed, "w": w}

    drawn, page = figures(
        triptych.sweep(area, w=[1, 2, 3], h=[1, 10, 100], seed=range(3), executor="inline")
    )
    assert drawn["area by w and h"]["data"][0]["z"] == [[2.5, 3, 4], [11, 21, 31], [101, 201, 301]]
    against_h = drawn["area against h (95% intervals over seeds)"]
    line = against_h["data"][1]
    assert (line["name"], line["y"], against_h["layout"]["xaxis"]["type"]) == (
        "w=2",
        [3, 21, 201],
        "log",
    )
    assert line["error_y"]["array"] == pytest.approx([4.302653 / 3**0.5] * 3)
    assert "Left out of area: 1 row" in page and not [t for t in drawn if t.startswith("w ")]


@pytest.mark.slow
def test_a_function_in_a_package_runs_on_ray():
    write("lab/__init__.py", ""), write("lab/util.py", "K = 3")
    write("lab/sim.py", "from .util import K\ndef f(n): return n * K")
    assert command("run", "-m", "job=lab/sim.py:f", "job.n=range(3000)").returncode == 0
    assert list(triptych.load("latest").frame().value) == list(range(0, 9000, 3))


def test_names_that_differ_only_in_case_are_never_taken_for_each_other(cli, refusal):
    write("m.py", "def f(T=1, t=1): return {'Y': T, 'y': t}\ndef w(*args, **kwargs): pass")
    words = "-m", "job=m.py:f", "job.T=1,9", "job.t=5,6"
    assert "job_T_1, job_t_2" in refusal(*words, "where=job_t > 5")
    assert cli("run", *words, "where=job_t_2 > 5", "executor=inline").status == 0
    sql = "select job_T_1, job_t_2, Y_1, y_2 from results order by 1"
    assert cli("query", sql, "--csv").out.split()[1:] == ["1,6,1,6", "9,6,9,6"]
    assert cli("query", "select y from results").status == 2
    assert "functools.wraps" in refusal("job=m.py:w")


def test_a_value_with_no_annotation_arrives_as_it_was_given():
    def f(c=1, n=1, w=None):
        return repr((c, n, w))

    assert list(sweep(f, "job.n=1e3", c=1.0, w=(3, 4)).frame().value) == ["(1.0, 1000, (3, 4))"]


@pytest.mark.slow
def test_a_function_that_imports_pandas_as_it_runs_is_reused_from_the_command_line():
    job = function("import pandas\nreturn pandas.DataFrame({'a': [n]})")
    assert command("run", job).returncode == 0 and values("a") == [1]
    assert "complete already" in command("run", job).stderr
