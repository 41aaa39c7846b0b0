from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grid import naive
from tests.support import rows, write
from triptych.jobs.grid import checker
from triptych.jobs.grid.config import Config
from triptych.jobs.grid.solver import core_guided, integer_program, local_search
from triptych.jobs.grid.solver.board import drawn, to_cells
from triptych.jobs.grid.solver.cubes import Prefix
from triptych.jobs.grid.solver.known_bounds import construct_relative
from triptych.jobs.grid.solver.puzzle import SYMMETRIES, Puzzle, orientations

TROMINOES = "###\n\n##\n#.\n"
TETROMINOES = "####\n\n##\n##\n\n###\n.#.\n\n###\n#\n\n.##\n##\n"
KINGS = "###\n\n##\n#.\n\n#..\n.#.\n..#\n\n#.#\n.#.\n\n##.\n..#\n"
# OEIS A337501, A337502 and A260090 (Rob Pratt), A261212 (Pohjola, Resta), A181019 (Hardin).
PUBLISHED = [
    (TROMINOES, "whites", [0, 2, 4, 8, 11, 18, 23]),
    (TETROMINOES, "whites", [0, 1, 3, 6, 9, 15]),
    (KINGS, "blacks", [1, 2, 4, 8, 12, 16, 21]),
]
SYMMETRIC = [1, 4, 4, 8, 16, 20, 25, 36, 41, 48, 64, 72, 81, 100, 109, 120]


def minima(results):
    optima = rows(results, "grid_optima")
    assert all(row["proved"] for row in optima)
    return [row["min_white"] for row in optima]


@given(
    st.lists(
        st.sets(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1), min_size=1, max_size=2
    ),
    st.booleans(),
    st.sampled_from(list(SYMMETRIES)),
)
@settings(max_examples=15)
def test_the_solvers_and_the_construction_agree_with_trying_every_grid(shapes, is_torus, symmetry):
    puzzle = Puzzle(3, 3, orientations([tuple(own) for own in shapes]), is_torus, symmetry)

    def whites(white):
        try:
            return checker.whites_in_relative([drawn(white)], *puzzle)[0]
        except ValueError:
            return 99

    every = (np.arange(512)[:, None] >> np.arange(9) & 1).reshape(-1, 3, 3)
    outcome = integer_program.solve(puzzle, 10, Prefix(), 10**9)
    assert outcome.lower == outcome.upper == whites(outcome.white) == min(map(whites, every))
    by_cores = core_guided.solve(puzzle, 10, Prefix(), 10**7)
    assert whites(by_cores.white) == by_cores.lower == outcome.upper
    assert core_guided.solve(puzzle, outcome.upper, Prefix(), 10**7).lower == outcome.upper
    assert whites(local_search.good_grid(puzzle, 0)) == outcome.upper
    quick = construct_relative(puzzle)
    assert quick.lower <= outcome.upper <= quick.upper == whites(to_cells(quick.grid, 3))


@pytest.mark.parametrize(("p", "n", "fewest"), [(9, 17, 32), (10, 17, 28), (12, 22, 40)])
def test_swaps_reach_the_packing_bound_where_the_constructions_do_not(run, p, n, fewest):
    results = run("job=grid", f"job.p={p}", f"job.n={n}")
    assert minima(results) == [fewest]
    assert [task["function"] for task in rows(results, "tasks")][-1] == "good_grid"


@pytest.mark.slow
@pytest.mark.parametrize(("shapes", "counted", "terms"), PUBLISHED)
def test_shapes_give_the_published_terms(run, cli, shapes, counted, terms):
    Path("shapes.txt").write_text(shapes)
    found = minima(run("job=grid", "job.shapes=shapes.txt", f"job.n=range(1,{len(terms) + 1})"))
    assert [w if counted == "whites" else n * n - w for n, w in enumerate(found, 1)] == terms
    assert cli("verify").status == 0
    last = "job=grid", "job.shapes=shapes.txt", f"job.n={len(terms)}"
    assert minima(run(*last, "job.method=core")) == found[-1:]
    assert "rests on CP-SAT" in cli("verify").out


@pytest.mark.slow
def test_cores_prove_what_the_relaxation_cannot(run):
    write("kings.txt", KINGS)
    assert minima(run("job=grid", "job.n=8", "job.shapes=kings.txt")) == [38]
    assert minima(run("job=grid", "job.n=23", "job.p=3", "job.symmetry=full")) == [273]
    assert minima(run("job=grid", "job.n=5", "job.cols=7", "job.method=core")) == minima(
        run("job=grid", "job.n=5", "job.cols=7")
    )


@pytest.mark.slow
def test_symmetric_grids_and_rectangles_give_the_published_terms(run):
    found = minima(run("job=grid", "job.p=3", "job.symmetry=full", "job.n=range(1,17)"))
    assert [n * n - whites for n, whites in enumerate(found, 1)] == SYMMETRIC
    found = minima(run("job=grid", "job.p=3", "job.n=4", "job.cols=range(1,9)", "job.method=highs"))
    assert [4 * n - whites for n, whites in enumerate(found, 1)] == [3, 6, 7, 9, 12, 13, 16, 18]


def test_directions_and_the_torus_keep_the_boards_own_orientation(run, cli):
    shape = "job=grid", "job.n=3", "job.cols=7", "job.p=3"
    assert minima(run(*shape, "job.directions=[rows]")) == [6]
    assert minima(run(*shape, "job.directions=Columns")) == [7]
    assert minima(run(*shape, "job.directions=[rows]", "job.boundary=torus")) == [9]
    assert cli("verify").status == 0 and "boundary = torus" in cli("show").out


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("job.directions=up", "is no direction"),
        ("job.symmetry=full job.cols=4", "needs a square"),
        ("job.boundary=torus job.count=true", "Drop job.count"),
        ("job.boundary=torus job.method=doll", "only the plain puzzle"),
        ("job.n=70 job.count=true", "too large to search"),
        ("job.shapes=bad.txt", "bad.txt, line 3"),
    ],
)
def test_what_cannot_be_done_is_refused(cli, keys, words):
    Path("bad.txt").write_text("##\n\n#x\n")
    refused = cli("run", "job=grid", *keys.split())
    assert refused.status == 2 and words in refused.err


@pytest.mark.slow
def test_highs_proves_what_the_doll_left_open_and_splits_to_the_same_minimum(run):
    assert minima(run("job=grid", "job.p=8", "job.n=12", "job.method=highs")) == [18]
    split = run("job=grid", "job.p=3", "job.n=6", "job.method=highs", "job.batch=1")
    assert minima(split) == [16] and len(rows(split, "tasks")) > 4
    assert minima(run("job=grid", "job.p=3", "job.n=4", "job.method=highs")) == [
        naive.fewest_whites(4, 4, 3)
    ]


def test_a_task_that_the_time_limit_cuts_short_claims_nothing_and_hands_back_its_work():
    outcome = integer_program.solve(Config(n=12, p=8).puzzle, 20, Prefix(), 10**12, seconds=1e-9)
    assert outcome.lower <= 18 <= outcome.upper and len(outcome.children) == 16


@pytest.mark.parametrize(
    ("keys", "method"),
    [
        ({"n": 11, "p": 6}, "branch"),
        ({"n": 11, "p": 6, "count": True}, "doll"),
        ({"n": 8, "cols": 12, "p": 6}, "doll"),
        ({"n": 16, "p": 6}, "branch"),
        ({"n": 30, "p": 7}, "highs"),
        ({"n": 7, "p": 4, "boundary": "torus"}, "branch"),
        ({"n": 20, "p": 3, "symmetry": "full"}, "core"),
        ({"n": 9, "p": 5}, "doll"),
    ],
)
def test_auto_chooses_from_the_config(keys, method):
    assert Config(**keys).search == method


@pytest.mark.slow
@pytest.mark.parametrize("p", [6, 8])
def test_a_shorter_time_limit_never_loosens_stored_bounds(run, p):
    keys = "job=grid", f"job.p={p}", "job.n=20"
    (fresh,) = rows(run(*keys, "job.time_limit=1e-9", "out=fresh"), "grid_optima")
    (long,) = rows(run(*keys, "job.time_limit=3"), "grid_optima")
    (short,) = rows(run(*keys, "job.time_limit=1e-9"), "grid_optima")
    assert short == long and (p == 6 or short != fresh)


def test_stored_bounds_keep_the_name_of_the_method_that_found_them(run):
    write("shapes.txt", TROMINOES)
    keys = "job=grid", "job.n=5", "job.shapes=shapes.txt"
    (long,) = rows(run(*keys, "job.time_limit=600", "name=long"), "grid_optima")
    (short,) = rows(run(*keys, "job.time_limit=1e-9", "name=short"), "grid_optima")
    assert (long["method"], long["proved"]) == ("branch", True)
    assert short == long


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "whites"), [("job.n=30 job.p=4", 224), ("job.n=11 job.p=5 job.boundary=torus", 33)]
)
def test_rows_and_columns_alone_are_settled_by_one_task_of_highs(run, keys, whites):
    results = run("job=grid", "job.directions=[rows,columns]", *keys.split())
    (row,) = rows(results, "grid_optima")
    assert (row["min_white"], row["proved"], row["method"]) == (whites, True, "highs")
    assert results["tasks"].count_rows() == 2  # after the construction


@pytest.mark.parametrize(
    ("keys", "bounds"),
    [
        ("job.n=60 job.p=7 job.directions=[rows,columns]", (512, 513)),
        ("job.n=20 job.cols=30 job.p=5 job.boundary=torus", (120, 120)),
        ("job.n=20 job.p=4 job.symmetry=full", (90, 160)),
    ],
)
def test_a_relative_has_useful_bounds_with_no_search(run, cli, keys, bounds):
    (row,) = rows(run("job=grid", *keys.split(), "job.time_limit=0"), "grid_optima")
    least, minimum = bounds
    assert least <= row["lower_bound"] <= minimum <= row["min_white"] < 2 * minimum
    assert cli("verify").status == 0
