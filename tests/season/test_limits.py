"""Outsized tables are refused within a cap on time and memory."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.sdk.capped import capped_refusal
from triptych import InputError
from triptych.jobs.season.roster import read_roster
from triptych.sheets.formats import MAX_CELL, MAX_COLUMNS

ROSTER, HISTORY = "job=season job.roster=f", "job=replay job.file=f"
LONG_LINE = "it has over 1,000,000 characters"
# Each file is a start, a piece, the number of times that it comes, and an end.
FILES = {
    "wide roster": (ROSTER, "name", ",note", 500_000, "\nA\n", f"line 1: {LONG_LINE}"),
    "wide history": (HISTORY, "", "note,", 500_000, "match,player,rank\n", f"line 1: {LONG_LINE}"),
    "short headings": (ROSTER, "Club\n", ";", 500_000, "name\n", "line 2: it has 500,001 columns"),
    "wide titles": (ROSTER, "", "a,b;" * 10_000 + "\n", 500, "", "no column is headed 'name'"),
    "wide row": (ROSTER, "name\nA\n", "ab,", 7 * 10**6, "\n", f"line 3: {LONG_LINE}"),
    "long number": (ROSTER, "name,elo\nA,", "1", 130_000, "x\n", "line 2: the elo has over 1,000"),
    "long course number": (ROSTER, "1\nA 1 ", "1", 10**6, "x 0 0 0 0\n", "line 2: spicy_index is"),
    "accents": (ROSTER, "name\nA", "\u0301\u0323", 65_000, "\n", "line 2: the name has over 1,000"),
    "open quote": (ROSTER, 'name\n"', "A\n", 10**7, "", "line 2: a quote is misplaced"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n != "wide roster")) for n in FILES]
)
def test_an_outsized_table_is_refused(name):
    keys, start, piece, times, end, words = FILES[name]
    Path("f").write_text(start + piece * times + end, "utf-8")
    assert words in capped_refusal(*keys.split())


@pytest.mark.slow
def test_a_small_parquet_file_that_repeats_a_long_text_is_refused():
    names = pa.DictionaryArray.from_arrays([0] * 1500 + [1] * 10**6, ["A", "B" * 20_000])
    pq.write_table(pa.table({"name": names}), "f", store_schema=False)
    assert "f, row 1501: the name has over 1,000" in capped_refusal(*ROSTER.split())


def test_a_parquet_column_may_unpack_to_no_more_than_a_file_may_hold(monkeypatch):
    monkeypatch.setattr("triptych.sheets.parquet_and_excel.MAX_INPUT_BYTES", 10**6)
    pq.write_table(pa.table({"name": ["A" * 100] * 20_000}), "f")
    with pytest.raises(InputError, match="the column name unpacks to over"):
        read_roster("f", Path("f").read_bytes())


@pytest.mark.slow
def test_a_table_at_the_limits_is_read():
    others = "".join(f",note {number}" for number in range(MAX_COLUMNS - 1))
    text = f"name{others}\n{'A' * MAX_CELL},{'b' * 100_000}\n"
    assert read_roster("f", text.encode()).names == ["A" * MAX_CELL]
    with pytest.raises(InputError, match="line 1: it has 16,385 columns"):
        read_roster("f", f"first,{text}".encode())
