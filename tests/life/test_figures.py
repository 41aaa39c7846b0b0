import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.life import naive
from tests.life.test_input import CELLS
from tests.support import result_tables, rows, write
from triptych.jobs.life.automaton.rle3 import write_rle3
from triptych.jobs.life.automaton.rules import Rule, parse_rule
from triptych.jobs.life.checker import faults
from triptych.jobs.life.reasons_checker import unfounded
from triptych.jobs.life.sat.boxes import SYMMETRIES, Motion, boxes_of
from triptych.jobs.life.sat.questions import ANY_SIZE, search_box


def fewest_by_trying_all(box, motion, rule):
    cells, sizes = np.argwhere(np.ones(box.sides)), []
    centred = 2 * cells - np.array(box.sides) + 1
    orbits = [min(map(tuple, cell @ box.group)) for cell in centred]
    orbit = np.unique(orbits, axis=0, return_inverse=True)[1]
    side = max(box.sides) + 6

    def placed(own, phase):
        return naive.dense(own + 2 + np.array(motion.shift) * phase // motion.period, side)

    for bits in itertools.product((False, True), repeat=orbit.max() + 1):
        own = cells[np.array(bits)[orbit]]
        worlds = naive.history(placed(own, 0), rule, False, motion.period)
        if len(own) and (worlds[-1] == placed(own, motion.period)).all():
            shapes = [(np.argwhere(w) - np.argwhere(w)[0]).tobytes() for w in worlds[:-1]]
            fits = all((world <= placed(cells, at)).all() for at, world in enumerate(worlds))
            sizes += [len(own)] * (fits and shapes.count(shapes[0]) == 1)
    return min(sizes, default=None)


SMALL_BOXES = [
    ((2, 2, 2), "none"),
    ((1, 2, 3), "none"),
    ((3, 2, 2), "mirror"),
    ((2, 3, 3), "square"),
]
SMALL_BOXES += [((3, 3, 3), "pyrite"), ((2, 4, 4), "square"), ((2, 2, 3), "half_turn")]
MOTIONS = [(1, (0, 0, 0)), (2, (0, 0, 0)), (1, (1, 0, 0)), (2, (1, 0, 0)), (3, (0, 0, 0))]


@settings(max_examples=40)
@given(
    st.sampled_from(SMALL_BOXES),
    st.sampled_from(MOTIONS),
    st.sampled_from(["", "", "F", "H"]),
    st.lists(st.tuples(st.integers(0, 127), st.integers(0, 31)), min_size=4, max_size=4),
)
def test_the_solver_agrees_with_trying_every_figure(shape, moves, neighbourhood, masks):
    motion = Motion(*moves, neighbourhood)
    rules = [Rule(survival, birth << 2, neighbourhood) for survival, birth in masks]
    lives, sizes = np.array([rule.lives for rule in rules]), np.full(len(rules), ANY_SIZE)
    for box in boxes_of(*shape, motion):
        finds, is_closed = search_box(box, motion, lives, sizes, True, 10**6)
        assert is_closed.all()
        for rule in rules:
            found = [find.figure.cells for find in finds if find.rules.admits(rule)]
            assert min(found, default=None) == fewest_by_trying_all(box, motion, rule)


def test_each_symmetry_is_the_group_that_the_manual_names():
    orders = [len(boxes_of((5, 5, 5), name, Motion())[0].group) for name in SYMMETRIES]
    assert orders == [1, 2, 4, 8, 2, 4, 2, 2, 6, 8, 12, 16, 24, 24, 24, 48]
    assert len(boxes_of((3, 4, 5), "mirror", Motion())) == 3
    assert len(boxes_of((3, 4, 5), "mirror", Motion(2, (1, 0, 0)))) == 2


def test_the_known_smallest_still_lifes(run, cli):
    results = run("job=figures", "job.rule=[3/4/4/4,4555,5766]", "job.box=4", "job.fewest=true")
    cells = {row["code"]: row["cells"] for row in rows(results, "figures")}
    verdicts = rows(results, "figure_verdicts")
    assert {row["rule_name"]: cells[row["code"]] for row in verdicts} == {
        "3/4/4/4": 5,
        "4555": 6,
        "5766": 7,
    }
    assert {(row["ruled_out"], row["undecided"]) for row in verdicts} == {("4x4x4", 0)}
    assert cli("verify").status == 0
    assert "5766 (3D5..7/6) has a still life. It has 7 cells" in " ".join(cli("show").out.split())
    assert "rule=3D4,5/5\n" in cli("export", "--rule", "4555").out


def test_with_no_box_cubes_grow_until_one_holds_a_figure(run, cli):
    verdicts = rows(run("job=figures", "job.rule=[4555,3D9..25/25,3D3/3H]"), "figure_verdicts")
    assert {row["verdict"] for row in verdicts} == {"found"} and cli("verify").status == 0


def test_bays_glider_is_found(run, cli):
    asked = "job.rule=5766", "job.period=4", "job.displacement=1,1,0", "job.box=4x4x2"
    (ship,) = rows(run("job=figures", *asked, "job.fewest=true"), "figures")
    assert [ship[name] for name in ("kind", "cells", "dx", "dy")] == ["spaceship", 10, 1, 1]
    assert cli("verify").status == 0


def test_every_verdict_is_checked_and_any_lie_is_caught(run):
    asked = "job.rule=[4555,3D4/1,3D14..20/5,3D11/2,3D8/9]", "job.box=[3,4]", "job.symmetry=cube"
    results = run("job=figures", *asked)
    figures, verdicts = rows(results, "figures"), rows(results, "figure_verdicts")
    found, grows, lonely, crowded, unknown = verdicts
    assert [row["verdict"] for row in verdicts] == ["found", *["impossible"] * 3, "open"]
    assert unknown["ruled_out"] == "3x3x3 cube, 4x4x4 cube"
    assert result_tables(run("job=figures", *asked, "out=again")) == result_tables(results)

    def caught(figures, verdicts):
        return [*faults(figures, verdicts, "found"), *unfounded(verdicts, 1, (0, 0, 0))]

    assert not caught(figures, verdicts)
    assert caught([figures[0] | {"rle3": figures[0]["rle3"].replace("!", "o!")}], verdicts)
    for lie in (
        unknown | {"verdict": "found", "code": found["code"]},
        found | {"verdict": "open", "code": None},
        unknown | {"verdict": "impossible"},
        unknown | {"verdict": "impossible", "reason": "confined"},
        *(row | {"rule": "3D5..7/6"} for row in (grows, lonely, crowded)),
    ):
        assert caught(figures, [lie])
    assert list(unfounded([crowded], 2, (0, 0, 0)))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("job.box=4x4", "like 5 or 7x9x9"),
        ("job.box=30", "job.symmetry"),
        ("job.box=3x4x5 job.symmetry=cube", "does not fit"),
        ("job.displacement=2,0,0", "job.period"),
        ("job.symmetry=round", "mirror"),
        ("job.rule=Amoeba", "two states"),
    ],
)
def test_a_bad_question_is_refused(cli, keys, said):
    status, _, err = cli("run", "job=figures", *keys.split())
    assert status == 2 and said in err


def test_a_search_for_invariants_stops_at_once_or_falls_back_on_the_solver(run):
    results = run("job=invariants", "job.rule=[3D15/5,3D9..25/25]", "job.attempts=3")
    hopeless, hard = rows(results, "life_searches")
    assert (hopeless["attempts"], hopeless["reason"][:10]) == (0, "first cell")
    assert (hard["attempts"], hard["strategy"]) == (3, "solver")


@pytest.mark.parametrize(("boundary", "steps"), [("dead", 8), ("torus", 46), ("open", 8)])
def test_a_lone_glider_is_a_spaceship(run, boundary, steps):
    write("g.rle3", write_rle3(np.array(CELLS) + 11, parse_rule("5766"), 25))
    results = run(
        "job=life", "job.pattern=g.rle3", f"job.boundary={boundary}", f"job.steps={steps}"
    )
    assert [(row["outcome"], row["period"]) for row in rows(results, "life_runs")] == [
        ("spaceship", 4)
    ]
