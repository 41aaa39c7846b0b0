"""Guns, puffers and replicators: the census names them, and the checker confirms each."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.life import naive
from tests.support import rows, write
from triptych.jobs.life.automaton import sparse
from triptych.jobs.life.automaton.growth import growths_in
from triptych.jobs.life.automaton.open_space import Law
from triptych.jobs.life.automaton.rle3 import read_rle3
from triptych.jobs.life.automaton.rules import parse_rule
from triptych.jobs.life.growth_checker import grows_as_stated

HEAD = "3D version=1 size=25 pos=5,5,5\nx=3 y=11 z=11 rule="
PATTERNS = {
    "gun": HEAD + "3D16..18/4,6\n2$bo6$bo/3o4$3o2$3o4$3o/3o4$3o2$3o4$3o/2$bo6$bo!\n",
    "puffer": HEAD + "3D5..11/5\n" + "bo$3o$bo/" * 2 + "bo$obo$bo/" * 7 + "bo$3o$bo/$bo!\n",
    "replicator": HEAD + "3D3/4\n2o$2o$2o/2o$2o$2o!\n",
}
FACTS = {
    "gun": (37, 16, "2 x xq1_"),
    "puffer": (2, 8, "a trail"),
    "replicator": (3, 12, "2 copies"),
}
CELLS = st.sets(st.tuples(*[st.integers(-3, 3)] * 3), min_size=1, max_size=60)


def named(kind, change=lambda cells: cells):
    pattern = read_rle3(PATTERNS[kind])
    (found,) = growths_in(pattern.rule, change(pattern.cells))
    return {"rule": str(pattern.rule), **found._asdict()}


@given(CELLS, st.sampled_from(["4555", "3D0,2/3", "3D3/3H", "3D1/1,2F"]))
def test_the_sparse_step_agrees_with_the_naive_one(cells, text):
    keys = sparse.next_keys(Law.of(parse_rule(text)), sparse.to_keys(np.array(list(cells))))
    assert set(map(tuple, sparse.to_cells(keys).tolist())) == naive.free_step(
        cells, parse_rule(text)
    )


@pytest.mark.parametrize("kind", PATTERNS)
def test_growth_is_named_alike_in_any_orientation_and_beside_other_things(kind):
    row, (period, gain, leaves) = named(kind), FACTS[kind]
    assert (row["kind"], row["period"], row["gain"]) == (kind, period, gain)
    assert row["leaves"].startswith(leaves) and grows_as_stated(row)
    turned = named(kind, lambda cells: np.vstack([-cells[:, [2, 0, 1]], [[40, 40, 40]]]))
    assert turned["code"] == row["code"] and grows_as_stated(turned)


@pytest.mark.parametrize("kind", PATTERNS)
def test_the_checker_refuses_each_false_claim(kind):
    row = named(kind)
    claims = [{name: row[name] + 1} for name in ("cells", "period", "dx", "gain")]
    claims += [{"kind": other} for other in PATTERNS if other != kind]
    claims += [{"leaves": "3 x xq1_a"}, {"rule": "3D4,5/5"}]
    assert [claim for claim in claims if grows_as_stated(row | claim)] == []


def test_chaos_ash_and_ships_are_not_named():
    soup = np.argwhere(np.random.default_rng(0).random((6, 6, 6)) < 0.3)
    glider = np.array(
        [(x, y, z) for x, y in [(2, 0), (0, 1), (2, 1), (1, 2), (2, 2)] for z in (0, 1)]
    )
    assert growths_in(parse_rule("3/4/4/4"), soup) == growths_in(parse_rule("5766"), soup) == []
    assert growths_in(parse_rule("5766"), glider) == []


@pytest.mark.slow
def test_a_census_of_soups_finds_a_gun_that_can_be_checked_exported_and_run(run, cli):
    keys = "job.size=10", "job.symmetry=mirror2", "job.soups=5", "job.boundary=open"
    found = run("job=life", "job.rule='3D16..18/4,6'", *keys, "job.census=true")
    (gun,) = rows(found, "life_growth")
    assert (gun["code"], gun["first_soup"]) == (named("gun")["code"], 3)
    assert "Growth that repeats: 1 gun." in cli("show").out
    assert "1 pattern grew as stated" in cli("verify").out
    assert "Warning" not in cli("export", "--object", gun["code"], "-o", "gun.gif").err
    with Image.open("gun.gif") as picture:
        assert picture.n_frames > 2 * gun["period"]
    write("gun.rle3", cli("export", "--object", gun["code"]).out)
    for pattern in ("gun.rle3", gun["code"]):
        (again,) = rows(run("job=life", f"job.pattern={pattern}", "job.census=true"), "life_growth")
        assert again["code"] == gun["code"]
