import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.life import naive
from tests.support import computed, result_tables, rows
from triptych.jobs.life.automaton import flights
from triptych.jobs.life.automaton.bit_slicing import coefficients
from triptych.jobs.life.automaton.patterns import read_pattern
from triptych.jobs.life.automaton.rules import Rule, family, parse_rule
from triptych.jobs.life.automaton.ship_impossibility import CLUMPS, obstacle
from triptych.jobs.life.automaton.symmetry import ship_symmetries
from triptych.jobs.life.checker import faults
from triptych.jobs.life.sat.formula import DEAD, Formula

SOME = "job=ships", "job.rule=['3D/4','3D3/4',4555,'3D4/1','3D4/10','3D1..20/5','3D9/9','3D2/3H']"
masks = st.integers(0, 2**27 - 1)


@given(masks, masks)
def test_the_box_takes_a_rule_as_the_stepper_does(survival, birth):
    box, rule = flights.box_for(""), Rule(survival, birth & ~1)
    flights.begin(box, rule.lives)
    assert np.array_equal(box.coefficients, coefficients([rule])[0])


@given(
    st.sets(st.tuples(*[st.integers(0, 2)] * 3), min_size=2, max_size=9),
    st.sampled_from(["3D/3", "3D/4", "3D3/4", "4555", "3D2/3H", "3D/2E"]),
)
def test_a_flight_ends_as_its_twin_does(cells, text):
    rule = parse_rule(text)
    box = flights.box_for(rule.neighbourhood)
    flights.begin(box, rule.lives)
    for cell in cells:
        flights.put(box, *cell, 1)
    assert flights._follow(box, 256) == naive.flight(
        cells, rule, flights.SIDE - 2, flights.MOST_STEPS
    )


@pytest.mark.parametrize("name", ["4555-glider", "5766-glider"])
def test_a_known_glider_flies_in_the_box(name):
    file = next(Path(__file__).parent.glob(f"objects/{name}*"))
    pattern, box = read_pattern("", file.read_text()), flights.box_for("")
    flights.begin(box, pattern.rule.lives)
    for cell in pattern.cells.tolist():
        flights.put(box, *cell, 1)
    assert flights.fly(box, 0, 30, np.array([0, 0, 1]), np.uint64(0)) == 4


def test_each_symmetry_keeps_its_heading():
    groups = ship_symmetries("")
    assert all((group @ heading == heading).all() for group, heading in groups)
    assert {len(group) for group, _ in groups} == {1, 2, 3, 4, 6, 8}


@pytest.mark.slow
def test_an_atlas_has_a_verdict_for_each_rule_and_grows_with_its_seeds(run, cli):
    small = run(*SOME, "job.seeds=250000")
    verdicts = {
        row["rule"]: row["reason"] or row["verdict"] for row in rows(small, "life_verdicts")
    }
    assert [
        verdicts[rule] for rule in ("3D/4", "3D3/4", "3D4/1", "3D4/10", "3D1..20/5", "3D9/9")
    ] == [*("ship", "ship", "grows", "confined", "anchored", "open")]
    large = run(*SOME, "job.seeds=300000")
    assert len(computed(large)) == 2  # one more for each neighbourhood
    assert result_tables(run(*SOME, "job.seeds=300000", "out=fresh")) == result_tables(large)
    ships = rows(large, "life_ships")
    kinds = [
        (
            s["period"],
            *sorted(map(abs, (s["dx"], s["dy"], s["dz"]))),
            s["least_rule"],
            s["greatest_rule"],
        )
        for s in ships
    ]
    assert len(set(kinds)) == len(kinds)
    assert "flew" in cli("verify", large.name).out
    assert "3D3/4 has" in cli("show", large.name, "--rule", "B4/S3").out
    assert "can have no ship" in cli("show", large.name, "--rule", "3D4/1").out
    assert "is open" in cli("export", large.name, "--rule", "3D9/9", "-o", "a.gif").err
    assert cli("export", large.name, "--rule", "3D3/4", "-o", "ship.gif").status == 0
    assert Image.open("ship.gif").n_frames >= 8
    assert cli("export", large.name, "--rule", "3D3/4", "-o", "ship.rle3").status == 0
    (seen,) = rows(run("job=life", "job.pattern=ship.rle3", "job.census=true"), "life_objects")
    (named,) = [row for row in rows(large, "life_verdicts") if row["rule"] == "3D3/4"]
    assert (seen["rule"], seen["code"]) == ("3D3/4", named["code"])


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["4555", "5766"])
def test_bays_gliders_are_found(run, rule):
    ships = rows(run("job=ships", f"job.rule={rule}", "job.seeds=400000"), "life_ships")
    assert ("(1,1,0)c/4", 10) in {(ship["speed"], ship["cells"]) for ship in ships}


def test_a_seed_gives_the_ships_that_it_gave_in_the_last_release(run):
    """1.0 left two of these rules open, which are now proved to have no ship."""
    atlas = run("job=ships", "job.rule=['3D1..18/4','3D3/4',4555,'3D1..20/2']", "job.seeds=100000")
    assert [ship["first_seed"] for ship in rows(atlas, "life_ships")] == [4639, 4032, 2948]
    assert [row["verdict"] for row in rows(atlas, "life_verdicts")].count("impossible") == 2


def test_the_check_rejects_each_kind_of_lie(run):
    atlas = run("job=ships", "job.rule=['3D3/4','3D9/9']", "job.seeds=20000")
    ships, verdicts = rows(atlas, "life_ships"), rows(atlas, "life_verdicts")
    assert not list(faults(ships, verdicts, "ship"))
    ship = ships[0]
    for lie in (
        {"period": ship["period"] * 2, **{axis: 2 * ship[axis] for axis in ("dx", "dy", "dz")}},
        {"dx": ship["dx"] + 1},
        {"cells": ship["cells"] - 1},
        {"greatest_rule": "3D0..26/1..26"},
        {"least_rule": "3D/"},
        {"rle3": ship["rle3"].replace("!", "o!")},
    ):
        assert "does not run" in next(faults([ship | lie], verdicts, "ship"))
    for wrong in (
        verdicts[0] | {"verdict": "impossible"},
        verdicts[0] | {"code": "xq1_other"},
        verdicts[1] | {"verdict": "ship", "code": ship["code"]},
    ):
        assert "bear out" in next(faults(ships, [wrong], "ship"))


def touch(cells):
    return all(np.abs(np.subtract(*pair)).max() == 1 for pair in itertools.combinations(cells, 2))


@pytest.mark.parametrize("size", CLUMPS)
def test_the_numbers_in_the_proof_of_anchoring(size):
    import highspy

    _, most = CLUMPS[size]
    around = list(itertools.product((-1, 0, 1), repeat=3))
    clumps = list(filter(touch, itertools.combinations(around, size)))
    sums = {clump: tuple(np.sum(clump, axis=0)) for clump in clumps}
    largest = 0
    for rearmost in (clump for clump in clumps if (0, 0, 0) in clump):
        model = highspy.Highs()
        model.silent()
        alive = {cell: model.addIntegral(lb=cell in rearmost, ub=1) for cell in around}
        for clump in (clump for clump in clumps if sums[clump] < sums[rearmost]):
            model.addConstr(sum(alive[cell] for cell in clump) <= size - 1)
        model.maximize(sum(alive.values()))
        if model.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            largest = max(largest, round(model.getObjectiveValue()) - 1)
    assert largest == most


def can_advance_without_a_clump(size, rule, free):
    """Whether a cell can be born past the plane x = 0. The counts in `free` may be either way."""
    formula = Formula("")
    now = {c: formula.new() for c in itertools.product((-2, -1), range(-2, 3), range(-2, 3))}
    later = {c: formula.new() for c in itertools.product((-1, 0), range(-1, 2), range(-1, 2))}
    for cell, literal in later.items():
        formula.step(lambda each: now.get(each, DEAD), cell, literal)
    for world in (now, later):
        for corner in world:
            block = (tuple(np.add(corner, step)) for step in itertools.product((0, 1), repeat=3))
            for clump in itertools.combinations([world[c] for c in block if c in world], size):
                formula.add(*(-literal for literal in clump))
    fixed = {*formula.rule(rule.lives & ~free)} & {*formula.rule(rule.lives | free)}
    return formula.ask([*fixed, later[0, 0, 0]], 10**6)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_a_ship_of_an_anchored_rule_must_have_a_clump(size):
    survival = (2 << CLUMPS[size][1]) - (1 << size - 1)
    for birth in [*(1 << lowest for lowest in range(2, 10)), 0b11000]:
        rule, free = Rule(survival, birth), (1 << 27) - (1 << birth.bit_length())
        free |= ((1 << 27) - 1 - survival) << 32
        assert can_advance_without_a_clump(size, rule, free) is (obstacle(rule) is None)


def test_the_reasons_settle_their_share_of_the_family():
    reasons = [obstacle(rule) for rule in family("all-2011")]
    assert [reasons.count(each) for each in ("grows", "confined", "anchored")] == [
        8125,
        44200,
        1611,
    ]
    slanted = [
        obstacle(parse_rule(text)) for text in ("3D2/3E", "3D2/4E", "3D2/2C", "3D2/3C", "3D2/2F")
    ]
    assert slanted == [None, "confined", None, "confined", "confined"]
