import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triptych.programs.output_parser import rows_in

CHATTER = ["Loading: done", "Warning: see http://127.0.0.1:80/a", "Hello, world", "at 12:30", ""]


def read(text, form="auto", pattern=None):
    return list(rows_in(text.splitlines(), form, pattern))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("y = 3\nz: -1.5e-3", [{"y": 3, "z": -0.0015}]),
        ("Total energy: -3.2 eV\nacc: 95%", [{"Total_energy": -3.2, "acc": 95}]),
        ('[1] "y = 3"\n E = 1.0D-02', [{"y": 3, "E": 0.01}]),
        ("[INFO] - n=1, y=.5\n[INFO] - n=2,y=.25.", [{"n": 1, "y": 0.5}, {"n": 2, "y": 0.25}]),
        ("n: 1 y: inf\nok=true how=fast", [{"n": 1, "y": math.inf, "ok": True, "how": "fast"}]),
        ("y = 3,5\nz: 1,234", [{"y": "3,5", "z": "1,234"}]),
        ("\x1b[32my\x1b[0m = 3\r\nrun = 2", [{"y": 3, "run_": 2}]),
        ('n = 9\n{\n  "y": [1, 2]\n}\n{"y": [3]}', [{"y": [1, 2]}, {"y": [3]}]),
        ("Hello, world\nt;y\n1;0,5\n2;NA", [{"t": 1, "y": 0.5}, {"t": 2, "y": None}]),
        ('"","y"\n"1",2', [{"row": 1, "y": 2}]),
        ("Hello, world\nx = 1, y = 2", [{"x": 1, "y": 2}]),
        ("Namespace(lr=0.1)\n{'acc': 0.9}", [{"acc": 0.9}]),
        ("Epoch 1/2 - y: 3\nEpoch 2/2 - y: 4", [{"epoch": 1, "y": 3}, {"epoch": 2, "y": 4}]),
        ("train y: 1 z: 2\ntest y: 3", [{"train_y": 1, "train_z": 2, "test_y": 3}]),
        ("\n".join(CHATTER), []),
    ],
)  # fmt: skip
def test_results_are_found_as_programs_print_them(text, rows):
    assert read(text) == rows


@given(
    st.lists(st.tuples(st.integers(), st.floats(allow_nan=False)), min_size=1, max_size=5),
    st.sampled_from(["pairs", "json", "csv"]),
    st.randoms(),
)
def test_any_numbers_come_back_from_among_chatter(pairs, form, rng):
    rows = [{"step": step, "y": y} for step, y in pairs]
    spelt = {"pairs": "step={step} y: {y}".format_map, "csv": "{step},{y}".format_map}
    lines = ["step,y"] * (form == "csv") + list(map(spelt.get(form, json.dumps), rows))
    for line in CHATTER:
        lines.insert(rng.randint(min(2, len(lines)), len(lines)), line)
    lines = CHATTER + lines
    assert read("\n".join(lines)) == read("\n".join(lines), form) == rows


def test_a_pattern_takes_only_what_it_names():
    found = read("x = 1\nin 5 steps\nin 6 steps", pattern=r"in (?P<steps>\d+)")
    assert found == [{"steps": 5}, {"steps": 6}]
