"""Values that go to another Python and come back are what they were."""

import datetime
import io
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

import triptych
from tests.pythons.environments import old_and_new
from tests.slurm.cluster import is_possible, two_nodes
from tests.support import command, function, require, result_tables, values, write
from triptych.runtime import portable_pickle

FRAME = """
import datetime, numpy as np, pandas as pd

def frame():
    times = pd.to_datetime(["2024-03-10 01:00:00.000000001", "2024-11-03 12:00:00.5", None])
    return pd.DataFrame(
        {
            "small": np.array([1, 2, 3], "int8"),
            "text": ["a", None, "é"],
            "whole": pd.array([2**60, None, 3], "Int64"),
            "truth": pd.array([True, None, False], "boolean"),
            "level": pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
            "naive": times,
            "zoned": times.tz_localize("America/New_York"),
            "offset": times.tz_localize(datetime.timezone(datetime.timedelta(hours=2))),
            "span": pd.to_timedelta([250, 1, None], "ns"),
        },
        pd.Index([10, 20, 30], name="step"),
    )
"""


def across(value):
    portable_pickle.Pickler(file := io.BytesIO(), 5).dump(value)
    texts = {arg for _, arg, _ in pickletools.genops(file.getvalue()) if isinstance(arg, str)}
    assert not [text for text in texts if text.startswith(("numpy.", "pandas."))]
    return pickle.loads(file.getvalue())


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.array_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)
    )
)
def test_arrays(array):
    for each in (array, array.T, array[::2] if array.ndim else array[()]):
        back = across(each)
        assert (type(back), back.dtype, back.shape) == (type(each), each.dtype, each.shape)
        assert back.tobytes() == each.tobytes()


def test_frames_and_their_parts():
    exec(FRAME, home := {})
    frame = home["frame"]()
    frame["bin"] = pd.cut([1, 5, 9], [0, 4, 10])
    frame["month"] = pd.period_range("2024-01", periods=3, freq="M")
    for each in (frame, frame.iloc[:0], frame.set_index(["level", "small"]), pd.DataFrame()):
        pd.testing.assert_frame_equal(across(each), each, check_column_type=False)
    pd.testing.assert_series_equal(across(frame.zoned), frame.zoned)
    for cell in (frame.zoned[10], frame.span[10], frame.month[10], datetime.date.today()):
        assert across(cell) == cell and type(across(cell)) is type(cell)
    masked = across(np.ma.array([1, 2], mask=[False, True]))
    assert masked.tolist() == [1, None]


@pytest.mark.libraries
@pytest.mark.parametrize("executor", ["local", "slurm"])
def test_one_sweep_compares_numpy_1_on_python_3_10_with_the_newest_on_3_13(executor):
    body = """return {
    "python_3": sys.version_info[1], "numpy": int(np.__version__[0]), "eye": np.eye(n),
    "bytes": (np.float32(3) + 3.0).itemsize,
    "has_triptych": bool([*distributions(name="triptych")]),
}"""
    job = function(body, "import sys, numpy as np\nfrom importlib.metadata import distributions")
    words = "run", "-m", job, "job.n=2", f"python={','.join(old_and_new())}", f"executor={executor}"
    if executor == "slurm":
        require(is_possible(), "Slurm, munge and a network namespace")
        with two_nodes() as slurm:
            done = command(*words, prefix=slurm.prefix, env=slurm.environment)
    else:
        done = command(*words)
    assert done.returncode == 0, done.stderr
    seen = [values(name) for name in ("python_3", "numpy", "bytes", "has_triptych")]
    assert seen == [[10, 13], [1, 2], [8, 4], [False, False]]
    assert triptych.load("latest").array("eye").tolist() == [np.eye(2).tolist()] * 2
    assert "complete already" in command(*words[:-1]).stderr


@pytest.mark.libraries
def test_tables_cross_both_ways_between_versions_of_pandas():
    write("tables.py", FRAME + "\ndef same(data: pd.DataFrame): return data\n")
    exec(FRAME, home := {})
    home["frame"]().reset_index().to_parquet("in.parquet")
    for job in (["job=tables.py:frame"], ["job=tables.py:same", "job.data=in.parquet"]):
        runs = []
        for python in ["null", *old_and_new()]:
            done = command("run", *job, f"python={python}")
            assert done.returncode == 0, done.stderr
            runs.append(result_tables(triptych.load("latest")))
        assert runs[0] == runs[1] == runs[2]
