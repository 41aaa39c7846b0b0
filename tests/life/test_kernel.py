import itertools
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import triptych
from tests.life import naive
from tests.support import command, result_tables, rows
from triptych.jobs.life.automaton import open_space
from triptych.jobs.life.automaton.crew import helpers
from triptych.jobs.life.automaton.evolve import advance, engine_for, evolve
from triptych.jobs.life.automaton.layout import cells_of, place
from triptych.jobs.life.automaton.rules import Rule, parse_rule
from triptych.jobs.life.automaton.soups import Setup, starting_cells
from triptych.jobs.life.automaton.stepper import compile_stepper
from triptych.jobs.life.automaton.symmetry import SOUP_SYMMETRIES

KINDS = ["", "F", "E", "C", "H"]


def random_rule(random, kind):
    survival, birth = random.integers(0, 2 << len(naive.neighbours(kind)), 2).tolist()
    return Rule(survival, birth & ~1, kind)


def check_two_steps(size, kind, torus, own_code, wide, seed):
    random = np.random.default_rng(seed)
    rule = random_rule(random, kind)
    world = random.random((size,) * 3) < np.linspace(0.02, 1, size)
    stepper = compile_stepper(size + 2 * torus, kind, rule if own_code else None, wide)
    engine = engine_for(size, torus, rule, 2, 0)._replace(address=stepper.address)
    place(engine.layout, np.argwhere(world).astype(np.int16), engine.start)
    advance(engine, engine.start, engine.ring[0])
    advance(engine, engine.ring[0], engine.ring[1])
    found = naive.dense(cells_of(engine.layout, engine.ring[1], engine.layout.inside), size)
    assert np.array_equal(found, naive.history(world, rule, torus, 2)[-1])


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "torus"), list(itertools.product(KINDS, [False, True])))
@settings(max_examples=12)
@given(
    size=st.integers(1, 40), own_code=st.booleans(), wide=st.booleans(), seed=st.integers(0, 999)
)
def test_the_stepper_agrees_with_its_twin(kind, torus, size, own_code, wide, seed):
    check_two_steps(size, kind, torus, own_code, wide, seed)


@pytest.mark.slow
@pytest.mark.parametrize("size", [15, 16, 30, 31, 32, 33, 62, 63, 64, 65, 97, 130, 240])
@pytest.mark.parametrize("torus", [False, True])
def test_sizes_around_word_vector_and_block_edges(size, torus):
    check_two_steps(size, "", torus, own_code=size % 2, wide=True, seed=size)


def check_passes(world, rule, torus, steps, threads, repeats):
    size = len(world)
    engine = engine_for(size, torus, rule, steps, 0, in_slabs=True)
    place(engine.layout, np.argwhere(world).astype(np.int16), engine.start)
    worlds = naive.history(world, rule, torus, steps)
    _, period, settled_at = naive.fate(worlds)
    with helpers(threads, engine.board, engine.address, engine.coefficients):
        for _ in range(repeats):
            fate = evolve(engine, steps, np.empty(0, np.int64))
            found = cells_of(engine.layout, engine.ring[0], engine.layout.inside)
            assert np.array_equal(naive.dense(found, size), worlds[-1])
            assert fate == (
                (0, steps) if settled_at in (None, steps) else (period or 1, settled_at)
            )


@pytest.mark.slow
@settings(max_examples=16)
@given(
    st.sampled_from(KINDS),
    st.integers(16, 70),
    st.booleans(),
    st.integers(0, 70),
    st.integers(0, 3),
)
def test_passes_that_threads_share_agree_with_the_twin(kind, size, torus, steps, threads):
    random = np.random.default_rng(size)
    rule, world = random_rule(random, kind), random.random((size,) * 3) < 0.3
    check_passes(world, rule, torus, steps, threads, repeats=10)  # so that the helpers wake


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["5766", "4555", "3D2,3/3H", "3D1/1C", "3D0,2/2E", "3D/1F"])
def test_a_cycle_is_found_wherever_in_a_pass_it_begins(rule):
    random = np.random.default_rng(0)
    for steps in range(100):
        world = random.random((random.integers(3, 9),) * 3) < 0.3
        check_passes(world, parse_rule(rule), False, steps, 0, repeats=2)


@pytest.mark.parametrize("before", [27, 28, 29, 30, 31, 59, 60])
def test_a_cycle_that_begins_as_a_pass_ends(before):
    """A rod loses both ends at each step, and a pair of cells beside it blinks."""
    world = np.zeros((2 * before + 4,) * 3, bool)
    world[: 2 * before, 0, 0] = world[5, 5, 5] = world[6, 6, 5] = True
    rule = parse_rule("3D2/2F")
    engine = engine_for(len(world), False, rule, 200, 0, in_slabs=True)
    place(engine.layout, np.argwhere(world).astype(np.int16), engine.start)
    assert evolve(engine, 200, np.empty(0, np.int64)) == (2, before)


def test_a_worlds_hash_is_the_same_wherever_it_is_cut():
    hashes = []
    for in_slabs in (False, True):
        engine = engine_for(40, False, parse_rule("3/4/4/4"), 50, 0, in_slabs)
        world = np.random.default_rng(0).random((40,) * 3) < 0.2
        place(engine.layout, np.argwhere(world).astype(np.int16), engine.start)
        evolve(engine, 50, np.empty(0, np.int64))
        hashes.append(engine.hashes.tolist())
    assert hashes[0] == hashes[1] and len(set(hashes[0])) == 51


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys", ["job.rule=4555 job.census=true", "job.boundary=torus", "job.rule=Pyroclastic"]
)
def test_a_large_world_gives_the_same_tables_on_two_cores(run, keys):
    keys = "job=life", "job.size=135", "job.soups=1", "job.series=true", *keys.split()
    two = triptych.run([*keys, "executor=local", "executor.workers=2", "out=two"])
    assert result_tables(two) == result_tables(run(*keys))


@given(st.sampled_from(KINDS), st.integers(0, 999))
def test_open_space_agrees_with_its_twin(kind, seed):
    random = np.random.default_rng(seed)
    rule, world = random_rule(random, kind), np.pad(random.random((5, 5, 5)) < 0.4, 1)
    cells = open_space.next_cells(open_space.Law.of(rule), np.argwhere(world).astype(np.int16))
    assert np.array_equal(naive.dense(cells, 7), naive.step(world, rule, False))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("boundary", "steps"), [("dead", 0), ("dead", 7), ("dead", 61), ("torus", 40)]
)
def test_fates_and_series_agree_with_the_twin(run, boundary, steps):
    keys = f"job.boundary={boundary}", f"job.steps={steps}", "job.size=6", "job.region=100"
    rules = "job.rule=[4555,5766,'3D2,3/3H',3D/1F,3D1/1C,'3D0,2/2E']"
    results = run("job=life", rules, *keys, "job.soups=25", "job.series=true", "job.batch=7")
    series = results["life_series"].to_table()["population"].to_numpy().reshape(-1, steps + 1)
    setup = Setup(0, 6, "dead", 100, 30, "none", 0, None)
    for row, populations in zip(rows(results, "life_runs"), series, strict=True):
        start = naive.dense(starting_cells(setup, row["soup"]), 6)
        worlds = naive.history(start, parse_rule(row["rule"]), boundary == "torus", steps)
        assert (row["outcome"], row["period"], row["settled_at"]) == naive.fate(worlds)
        assert populations.tolist() == [world.sum() for world in worlds]
        assert (row["initial_population"], row["final_population"]) == (
            start.sum(),
            worlds[-1].sum(),
        )


@pytest.mark.parametrize("in_slabs", [False, True])
def test_a_hash_collision_is_not_taken_for_a_repeat(in_slabs):
    """One cell is invisible to the hash here, since it lies in the dead plane below the world."""
    engine = engine_for(8, False, Rule(0, 0), 9, 0, in_slabs)
    engine.start[0, 0, 0] = 1
    assert evolve(engine, 9, np.empty(0, np.int64)) == (1, 1)
    assert engine.hashes[0] == engine.hashes[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("region", "density", "cells", "side"),
    [(100, 50, 7812, 25), (50, 30, 518, 12), (1, 1, 1, 1), (40, 2.9, 29, 10)],
)
def test_the_fill_is_exact_and_centred(run, region, density, cells, side):
    results = run("job=life", f"job.region={region}", f"job.density={density}", "job.soups=5")
    assert {row["initial_population"] for row in rows(results, "life_runs")} == {cells}
    placed = np.concatenate(
        [
            starting_cells(Setup(0, 25, "dead", region, density, "none", 0, None), s)
            for s in range(9)
        ]
    )
    assert (placed.min(), placed.max()) == ((25 - side) // 2, (25 - side) // 2 + side - 1)


def test_every_cell_is_as_likely_as_any_other():
    from scipy.stats import chisquare

    setup = Setup(5, 4, "dead", 100, 25, "none", 0, None)
    counts = sum(naive.dense(starting_cells(setup, soup), 4).astype(int) for soup in range(2000))
    assert chisquare(counts.ravel()).pvalue > 0.01


@pytest.mark.parametrize("size", [8, 9])
def test_symmetric_soups(size):
    mirrors = [lambda w, axis=axis: np.flip(w, axis) for axis in range(3)]
    moves = {
        "mirror": mirrors[:1],
        "mirror2": mirrors[:2],
        "mirror3": mirrors,
        "inversion": [np.flip],
        "half_turn": [lambda w: np.rot90(w, 2)],
        "quarter_turn": [np.rot90],
    }
    assert {"none", *moves} == set(SOUP_SYMMETRIES)
    for name, own in moves.items():
        world = naive.dense(starting_cells(Setup(0, size, "dead", 100, 30, name, 0, None), 1), size)
        assert (
            all(np.array_equal(world, move(world)) for move in own) and 0.15 < world.mean() < 0.45
        )


@pytest.mark.slow
def test_batches_change_nothing(run):
    keys = (
        "job=life",
        "job.rule=[4555,5766,3/4/4/4]",
        "job.soups=40",
        "job.census=true",
        "job.keep_final=true",
    )
    tables = [result_tables(run(*keys, f"job.batch={size}", f"out={size}")) for size in (1, 17, 90)]
    assert tables[0] == tables[1] == tables[2]


def test_behaviours_and_ranking(run):
    results = run(
        "job=life",
        "job.rule=[3D/26,3D0..26/,3/4/4/4,3D0..26/1..26,5766]",
        "job.soups=9",
        "job.steps=100",
    )
    rules = rows(results, "life_rules")
    assert [rule["behaviour"] for rule in rules[:4]] == ["dies", "freezes", "chaotic", "fills"]
    assert [rule["density"] for rule in rules[:2]] == [0, 518 / 25**3] and rules[3]["density"] == 1
    assert rules[2]["activity"] > 0.1 and rules[1]["activity"] == 0 and rules[4]["rank"] == 1


@pytest.mark.slow
def test_a_family_is_one_point(run, cli):
    results = run("job=life", "job.rule=all-2011", "job.soups=1", "job.size=4", "job.steps=2")
    assert [results[t].count_rows() for t in ("points", "life_rules", "life_runs")] == [
        1,
        105_625,
        105_625,
    ]
    assert "Rules most worth a census" in cli("show").out


@pytest.mark.slow
def test_a_second_process_compiles_no_kernel():
    keys = "job=life", "job.soups=1", "job.census=true", "executor=inline"
    logging = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    _, second = (command("run", *keys, f"out={out}", env=logging) for out in "ab")
    log = second.stdout + second.stderr
    assert "data loaded" in log and "data saved" not in log


@pytest.mark.slow
def test_a_world_with_a_padding_word_agrees_with_open_space():
    rule, size = parse_rule("3/4/4/4"), 512
    corner = np.argwhere(np.random.default_rng(0).random((40, 6, 6)) < 0.2).astype(np.int16)
    cells = np.concatenate([corner + 8, size - 9 - corner])
    engine = engine_for(size, False, rule, 8, 0, in_slabs=True)
    place(engine.layout, cells, engine.start)
    evolve(engine, 8, np.empty(0, np.int64))
    expected = [corner + 8, size - 9 - corner]
    for _ in range(8):
        expected = [open_space.next_cells(open_space.Law.of(rule), own) for own in expected]
    found = cells_of(engine.layout, engine.ring[0], engine.layout.inside)
    assert len(found) and sorted(found.tolist()) == sorted(np.concatenate(expected).tolist())
