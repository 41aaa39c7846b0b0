"""What a function returns comes back as it was."""

import math
from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from omegaconf import OmegaConf
from scipy import optimize, stats

import triptych
from tests.outputs.tables import through_parquet
from tests.support import command, function
from triptych.runs.parquet import READS_MISSING_ARRAYS


def swept(function, **values):
    return triptych.sweep(function, executor="inline", report=False, **values)


@given(
    st.data(),
    st.sampled_from(["int8", "uint64", "bool", "float16", "float32", "complex64"]),
    st.integers(2, 3),
)
def test_arrays_keep_their_shape_and_type(data, dtype, dimensions):
    shapes = arrays.array_shapes(min_dims=dimensions, max_dims=dimensions, min_side=0, max_side=3)
    missing = st.none() if READS_MISSING_ARRAYS else st.nothing()
    given = data.draw(st.lists(missing | arrays.arrays(dtype, shapes), min_size=1, max_size=3))
    back = through_parquet(*({"a": None if a is None else np.asfortranarray(a)} for a in given)).a
    for array, found in zip(given, back, strict=True):
        if array is None:
            assert found is None
        else:
            np.testing.assert_array_equal(found, array, strict=True)


def test_a_missing_array_comes_back_or_is_refused_by_an_old_pyarrow(cli):
    job = function("return {'a': np.ones((2, 2)) if n else None}", "import numpy as np")
    ended = cli("run", "-m", job, "job.n=0,1", "name=r")
    if READS_MISSING_ARRAYS:
        missing, whole = triptych.load("r").frame().a
        assert missing is None and whole.tolist() == [[1, 1], [1, 1]]
    else:
        assert ended.status and "some rows have no array in a" in ended.err


@given(
    st.lists(
        st.integers() | st.integers(-(10**50), 10**50) | st.fractions(), min_size=1, max_size=4
    )
)
def test_whole_numbers_and_fractions_stay_exact(numbers):
    assert through_parquet(*({"x": number} for number in numbers)).x.tolist() == numbers


@pytest.mark.parametrize(
    ("returned", "right"),
    [
        ({"z": 1 + 1j}, {"z": [1 + 1j]}),
        ({"count": math.factorial(2000)}, {"count": [math.factorial(2000)]}),
        ({"p": Fraction(1, 3)}, {"p": [Fraction(1, 3)]}),
        ({"z": {"real": 1.0, "imag": 2.0}}, {"z": [{"real": 1.0, "imag": 2.0}]}),
        (xr.Dataset({"u": ("t", [1, 2])}, coords={"t": [10, 20]}), {"t": [10, 20], "u": [1, 2]}),
        ({"m": xr.DataArray([1.0, 3.0], dims="t").mean()}, {"m": [2.0]}),
        (
            pd.DataFrame({"s": [9, 7]}, index=["train", "test"]),
            {"index": ["train", "test"], "s": [9, 7]},
        ),
        (pd.DataFrame({"s": [9, 7]}).query("s < 8"), {"s": [7]}),
        (pd.DataFrame({"z": [1j], "k": [2]}), {"z": [1j], "k": [2]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_unusual_values(returned, right):
    assert through_parquet(returned).to_dict("list") == right


def test_scipys_results():
    test = stats.ttest_1samp([1, 2, 3, 4], 0)
    assert through_parquet(test).iloc[0].to_dict() == {
        "statistic": test.statistic,
        "pvalue": test.pvalue,
        "df": 3,
    }
    for method in ("L-BFGS-B", "Nelder-Mead", "BFGS"):
        found = through_parquet(optimize.minimize(lambda x: (x[0] - 2) ** 2, [0], method=method))
        assert found.x[0] == pytest.approx([2], abs=1e-3) and found.success[0]


@pytest.mark.libraries
def test_torchs_tensors():
    import torch

    found = through_parquet({"loss": torch.tensor(2.0, requires_grad=True), "w": torch.ones(2, 3)})
    assert found.loss[0] == 2 and (found.w[0].shape, found.w[0].dtype) == ((2, 3), np.float32)


def test_a_sweeps_arrays_stack_and_other_readers_see_them(cli):
    def lattice(side=4, heat=1, seed=0):
        return {"spins": np.full((side, side), heat + seed, np.int8), "energy": 10 * heat + seed}

    results = swept(lattice, heat=[1, 2], seed=[0, 5])
    spins = results.array("spins")
    assert (spins.shape, spins.dtype, spins[:, 0, 0].tolist()) == ((4, 4, 4), np.int8, [1, 6, 2, 7])
    assert pq.read_table(results.files("results")[0])["spins"].type == pa.fixed_shape_tensor(
        pa.int8(), [4, 4]
    )
    assert duckdb.sql(f"select len(spins) from '{results.files('results')[0]}'").fetchall()[0] == (
        16,
    )
    data = results.to_xarray()
    assert data.spins.dims[:2] == ("heat", "seed") and data.spins.dtype == np.int8
    assert data.energy.sel(heat=2, seed=5) == 25 and "int8 array (4, 4)" in cli("show").out
    sizes = swept(lattice, side=[2, 3])
    assert [each.shape for each in sizes.frame().spins] == [(2, 2), (3, 3)]
    with pytest.raises(triptych.InputError, match="differ in shape"):
        sizes.array("spins")


def test_a_curve_has_its_step_as_a_dimension():
    results = swept(lambda rate: [{"epoch": e, "loss": rate * e} for e in range(3)], rate=[1, 2])
    assert results.to_xarray().loss.sel(rate=2, epoch=2) == 4
    assert results.array("loss").tolist() == [[0, 1, 2], [0, 2, 4]]


def test_a_task_takes_a_dictconfig():
    for rate in (2, 5):
        config = OmegaConf.create({"opt": {"rate": rate}})
        results = swept(lambda cfg, k=1: cfg.opt.rate * k, cfg=config, k=[2, 3])
        assert results.frame().value.tolist() == [2 * rate, 3 * rate]


@pytest.mark.slow
def test_times_in_nanoseconds_are_summarised_by_the_command_line():
    body = "return {'at': np.datetime64('2020-01-01T00:00:00.000000001'), 'n': n}"
    done = command("run", "-m", function(body, "import numpy as np"), "job.n=1,2")
    assert "2020-01-01" in done.stdout and "The results are stored, but" not in done.stderr
