"""Units, categories, times and pandas' other types come back as they went in, or are refused."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pint
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import triptych
from tests.outputs.tables import through_parquet
from tests.support import function, rows, write

Q = pint.Quantity
LEVELS = pd.CategoricalDtype(["low", "mid", "high", "unused"], ordered=True)
NEW_YORK = "America/New_York"
INSTANTS = st.integers(-(2**62), 2**62)


def of(dtype, values):
    return st.lists(values, min_size=1, max_size=5).map(lambda own: pd.Series(own, dtype=dtype))


def whole(dtype):
    limits = np.iinfo(dtype.lower())
    return st.integers(int(limits.min), int(limits.max))


def categories(values, ordered):
    return of(pd.CategoricalDtype(values, ordered), st.sampled_from([*values, None]))


SERIES = st.one_of(
    *(of(name, whole(name)) for name in ("int8", "uint16", "int64", "uint64")),
    *(of(name, whole(name) | st.none()) for name in ("Int8", "UInt32", "Int64", "UInt64")),
    *(of(f"float{bits}", st.floats(width=bits)) for bits in (16, 32, 64)),
    of("Float32", st.floats(width=32, allow_nan=False) | st.none()),
    of("complex128", st.complex_numbers(allow_nan=False)),
    of("bool", st.booleans()),
    of("boolean", st.booleans() | st.none()),
    of(None, st.text()),
    *(of(f"{kind}64[ns]", INSTANTS | st.none()) for kind in ("datetime", "timedelta")),
    of("datetime64[ms]", st.datetimes().map(lambda own: own.replace(microsecond=0))),
    of("datetime64[ns]", INSTANTS).map(lambda s: s.dt.tz_localize("UTC").dt.tz_convert(NEW_YORK)),
    of("period[M]", st.dates(dt.date(1900, 1, 1), dt.date(2200, 1, 1)).map(str)),
    of("interval[int64, left]", st.integers(0, 9).map(lambda n: pd.Interval(n, 2 * n, "left"))),
    *(categories(["b", "c", "a"], ordered) for ordered in (True, False)),
    *(categories([3, 1, 2], ordered) for ordered in (True, False)),
    categories(pd.interval_range(0.0, 20.0, 4), True),
    categories(pd.to_datetime([10**18, 5]).tz_localize(NEW_YORK), True),
)
CELLS = st.one_of(
    st.booleans(),
    st.integers(-(2**65), 2**65) | st.sampled_from([2**53 + 1, 2**63]),
    st.floats(allow_nan=False),
    st.text(max_size=2),
    st.binary(max_size=2),
    st.decimals(-99, 99, places=1).filter(lambda own: own * 2 % 1),
    st.dates(),
    st.datetimes(timezones=st.none() | st.just(dt.timezone.utc)),
    st.times(timezones=st.none() | st.just(dt.timezone.utc)),
    st.timedeltas(dt.timedelta(-(10**6)), dt.timedelta(10**6)),
    INSTANTS.map(pd.Timedelta),
    INSTANTS.map(pd.Timestamp),
    INSTANTS.map(lambda n: pd.Timestamp(n, tz=NEW_YORK)),
    st.integers(0, 5).map(lambda n: pd.Interval(n, n + 1)),
    st.integers(0, 9).map(lambda n: np.datetime64(n, "h")),
    INSTANTS.map(lambda n: np.timedelta64(n, "ns")),
    arrays.from_dtype(np.dtype("float32"), allow_nan=False),
    st.just(np.longdouble(1) / 3),
    st.builds(Q, st.integers(1, 9), st.sampled_from(["m", "km", "s"])),
)


def swept(function, **values):
    return triptych.sweep(function, executor="inline", report=False, **values)


@settings(max_examples=200)
@given(SERIES)
def test_a_column_of_any_dtype_comes_back_the_same_from_two_points(series):
    frame = pd.DataFrame({"x": series, "fold": 0})
    back = through_parquet(frame, frame[::-1].reset_index(drop=True)).x
    pd.testing.assert_series_equal(back, pd.concat([frame.x, frame.x[::-1]], ignore_index=True))


@settings(max_examples=400)
@given(st.lists(CELLS, min_size=1, max_size=2), st.booleans())
def test_any_values_come_back_equal_or_are_refused(cells, are_apart):
    returned = [{"x": cell} for cell in cells]
    try:
        back = through_parquet(*returned if are_apart else [returned]).x.tolist()
    except TypeError:
        assert len(cells) > 1 or isinstance(cells[0], np.longdouble) or cells[0].tzinfo
    else:
        assert back == [each.item() if type(each) is np.float32 else each for each in cells]


def test_units_are_kept_and_compared(cli):
    body = "return {'error': pint.Quantity(*[(500, 'm'), (2, 'km'), (1, 's')][n])}"
    ended = cli("run", "-m", function(body, "import pint"), "job.n=0,1,2", "name=r")
    assert "The lowest error [meter] is 500, with n=0" in ended.out
    assert "is in second here, and in meter in point 0" in ended.err and ended.status == 1
    results = triptych.load("r")
    assert results.frame().error.tolist() == [Q(500, "m"), Q(2, "km")]
    assert results.best("error", "min") == 0
    assert results.schema("results").field("error").metadata[b"unit"] == b"meter"
    cli("run", "job=sim.py:f", "job.n=1", "name=km")
    assert cli("query", "r", "km", "select sum(error) s from results", "--csv").out == "s\n4500.0\n"


def test_arrays_temperatures_and_yielded_values_keep_their_units():
    def curve(unit):
        for step in range(2):
            yield {"step": step, "heat": Q(20.0, unit), "path": Q(np.ones((2, 2)), "cm")}

    results = swept(curve, unit=["degC", "kelvin"])
    heats = results.frame().heat
    assert heats[0] == Q(20, "degC") and heats[2].to("kelvin").magnitude == pytest.approx(20)
    assert results.array("path").units == "centimeter"


def test_a_later_step_and_other_readers_get_the_types(cli):
    write(
        "steps.py",
        """import pandas as pd, pint, polars as pl
def make(n=0):
    level = pd.Categorical(["high", "mid"], ["low", "mid", "high"], ordered=True)
    return pd.DataFrame({"level": level, "count": pd.array([2**60 + 1, None]),
                         "far": [pint.Quantity(500, "m"), pint.Quantity(2, "km")]})
def use(a: pd.DataFrame, b: pl.DataFrame):
    return {"pandas": a.level.max(), "polars": b["level"].max(), "count": a["count"].max(),
            "far": a.far.max().to("km").magnitude}
""",
    )
    write(
        "mine/experiment/s.yaml",
        "steps:\n  make: {job: 'steps.py:make'}\n"
        "  use: {job: 'steps.py:use', job.a: make, job.b: make}\n",
    )
    ended = cli("run", "experiment=s", "--config-dir", "mine", "name=s")
    assert ended.status == 0, ended.err
    (row,) = rows(triptych.load("s").step("use"), "results")
    assert row == {"point": 0, "pandas": "high", "polars": "high", "count": 2**60 + 1, "far": 2}
    assert cli("query", "s-make", "select max(level) m from results", "--csv").out == "m\nhigh\n"
    file = "results/s-make/results/part-00000.parquet"
    plain = pd.read_parquet(file)
    assert plain.level.max() == "high" and plain["count"].dtype == "Int64"
    assert pl.read_parquet(file)["far"].to_list() == [500, 2000]
    assert duckdb.sql(f"select min(far) from '{file}'").fetchall() == [(500,)]


def test_times_with_zones_keep_their_instants_and_cannot_join_naive_ones():
    noon = dt.datetime(2020, 1, 1, 12)
    here, there = (pd.Timestamp(noon, tz=zone) for zone in (NEW_YORK, "Asia/Tokyo"))
    assert through_parquet({"t": here}, {"t": there}).t.tolist() == [here, there]
    for mixed in ([{"t": noon}, {"t": here}],), ({"t": noon}, {"t": here}), ({"t": [noon, here]},):
        with pytest.raises(TypeError, match="no zone"):
            through_parquet(*mixed)
    assert through_parquet({"t": [pd.Timedelta(250)]}).t[0][0] == pd.Timedelta(250)


def test_a_mean_by_bins_gives_a_row_for_each_bin(cli):
    body = "x = pd.Series(range(1, 21), name='x')\nreturn x.groupby(pd.cut(x, 2 * n)).mean()"
    assert cli("run", "-m", function(body, "import pandas as pd"), "job.n=1,2").status == 0
    frame = triptych.load("latest").frame()
    assert frame.x_result.tolist() == [5.5, 15.5, 3, 8, 13, 18]
    assert frame.x[1] == pd.Interval(10.5, 20) and frame.x.cat.ordered


def test_categories_in_another_order_fail_one_point():
    frames = [pd.DataFrame({"x": pd.Categorical(["a"], o, True)}) for o in (["a", "b"], ["b", "a"])]
    with pytest.raises(TypeError, match="a category of b < a here"):
        through_parquet(*frames)


def test_a_huge_number_after_a_float_keeps_both():
    numbers = [0.5, 2**53 + 1]
    assert swept(lambda n: numbers[n], n=[0, 1]).frame().value.tolist() == numbers
    assert through_parquet({"x": Decimal("0.1")}, {"x": 2}).x.tolist() == [Decimal("0.1"), 2]


def test_an_unnamed_index_is_a_step_for_a_series_and_not_for_samples(cli):
    def walk(rng, rate=0.1):
        return pd.DataFrame({"loss": 2 - np.cumsum(rate * rng.random(30))})

    def draws(rng, rate=0.1):
        return pd.DataFrame({"loss": rate + rng.random(30)})

    def by_size(rng, rate=0.1):
        return pd.DataFrame({"size": 2 ** np.arange(9), "loss": rate / np.arange(1, 10)})

    sweeps = [swept(each, rate=[0.1, 0.2], seed=range(4)) for each in (walk, draws, by_size)]
    assert [each.layout("results").step for each in sweeps] == ["step", None, "size"]
    assert ["step" in each.frame() for each in sweeps] == [True, False, False]
    assert "The lowest loss at the last step" in cli("show", sweeps[0].name).out
