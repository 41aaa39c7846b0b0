import csv
import re
from pathlib import Path

import numpy as np
import pytest

import triptych
from tests.life import naive
from tests.support import computed, public_data, result_tables, rows
from triptych.jobs.life.automaton.catalogue import speed_of
from triptych.jobs.life.automaton.figures import classify_whole, figures_in
from triptych.jobs.life.automaton.open_space import tidied
from triptych.jobs.life.automaton.patterns import placed, read_pattern
from triptych.jobs.life.automaton.rle3 import write_rle3
from triptych.jobs.life.automaton.rules import parse_rule
from triptych.jobs.life.automaton.sparse import clusters
from triptych.jobs.life.automaton.symmetry import symmetries_of

OBJECTS = Path(__file__).parent / "objects"


def known(name):
    return read_pattern(name, (OBJECTS / f"{name}.rle3").read_text())


def code_of(name):
    return classify_whole(known(name).rule, known(name).cells).code


@pytest.mark.slow
@pytest.mark.parametrize("source", ["own", "public"])
def test_patterns_give_their_periods_displacements_and_populations(run, source):
    folder = OBJECTS if source == "own" else public_data("life/public")
    for expected in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        file = folder / expected["file"]
        pattern, populations = (
            read_pattern("", file.read_text()),
            [*map(int, expected["populations"].split())],
        )
        written = write_rle3(
            placed(pattern, "", pattern.size or 100, None), pattern.rule, pattern.size or 100
        )
        assert np.array_equal(tidied(read_pattern("", written).cells), tidied(pattern.cells))
        if corner := re.findall(r"\d+", expected["part"]):
            (part,) = [p for p in clusters(pattern.cells) if [*map(str, p.min(axis=0))] == corner]
            file = Path(f"part{'-'.join(corner)}.rle3")
            file.write_text(write_rle3(part, pattern.rule, 100))
        world = (
            ["job.boundary=torus"]
            if "torus" in expected["note"]
            else ["job.size=160", "job.position=centre"]
        )
        keys = f"job.pattern={file}", f"job.steps={len(populations) - 1}", "job.series=true"
        results = run("job=life", *keys, *world, f"job.census={bool(expected['period'])}")
        assert [row["population"] for row in rows(results, "life_series")] == populations
        if expected["period"]:
            (found,) = rows(results, "life_objects")
            names = ("rule", "period", "dx", "dy", "dz")
            assert [str(found[name]) for name in names] == [expected[name] for name in names]


def test_a_code_holds_for_every_phase_and_orientation_and_no_other_object():
    codes = set()
    for file in OBJECTS.glob("*.rle3"):
        rule, world = known(file.stem).rule, naive.dense(known(file.stem).cells + 5, 16)
        turns = symmetries_of("")[::5]
        views = [
            np.argwhere(phase) @ turn
            for phase in naive.history(world, rule, False, 3)
            for turn in turns
        ]
        (figures,) = {figures_in(rule, tidied(view.astype(np.int16)).tobytes()) for view in views}
        assert [figure.code for figure in figures] == [code_of(file.stem)]
        codes.add((rule, figures[0].code))
    assert len(codes) == len(list(OBJECTS.glob("*.rle3")))


def test_the_hexahedral_neighbourhood_tells_more_orientations_apart():
    pairs = [np.array([[0, 0, 0], step], np.int16) for step in ([1, -1, 0], [0, 1, -1], [1, 1, 0])]
    one, same, other = (classify_whole(parse_rule("3D0..12/H"), pair).code for pair in pairs)
    assert one == same != other and {len(symmetries_of(kind)) for kind in ("", *"FECH")} == {48}


def test_a_hexahedral_ship_has_one_code_and_one_speed_however_it_is_sheared():
    one, other = (
        read_pattern("f", f"x=3 y=2 z=3 rule=3D3/3H\n{runs}!")
        for runs in ("b2o$obo/o$2o", "2bo$b2o/2bo$o/2o")
    )
    views = [other.cells, *(one.cells @ symmetries_of("H"))]
    ships = [classify_whole(one.rule, view.astype(np.int16)) for view in views]
    assert len({(ship.dx, ship.dy, ship.dz) for ship in ships}) > 6
    assert len({(ship.code, speed_of(ship)) for ship in ships}) == 1
    east, south_east, north_east, *diagonals = (
        speed_of(ships[0]._replace(dx=x, dy=y, dz=z))
        for x, y, z in ((1, 0, 0), (1, -1, 0), (1, 1, 0), (1, 1, 1), (1, 1, -1))
    )
    assert east == south_east != north_east and diagonals[0] != diagonals[1]


def test_a_2d_rle_file_is_one_layer_under_the_jobs_rule(run):
    Path("g.rle").write_text("#N Glider\nx = 3, y = 3, rule = B3/S23\nbo$2bo$3o!")
    keys = "job=life", "job.rule=5766", "job.steps=2", "job.series=true"
    flat = result_tables(run(*keys, "job.pattern=g.rle"))
    Path("g.txt").write_text(".#.\n..#\n###")
    assert flat == result_tables(run(*keys, "job.pattern=g.txt"))


def test_neighbours_that_do_not_interact_are_counted_apart():
    cube = known("5766-rank1-xs_8")
    pair = tidied(np.concatenate([cube.cells, cube.cells + np.int16([3, 2, 0])]))
    assert [figure.code for figure in figures_in(cube.rule, pair.tobytes())] == [
        code_of("5766-rank1-xs_8")
    ] * 2


def test_a_figure_that_only_a_wall_holds_is_no_find(run):
    results = run(
        "job=life",
        "job.rule=3D7/4",
        "job.size=2",
        "job.region=100",
        "job.density=100",
        "job.soups=1",
        "job.census=true",
    )
    assert rows(results, "life_runs")[0]["outcome"] == "still" and not rows(results, "life_objects")


@pytest.mark.parametrize("boundary", ["dead", "torus"])
def test_a_ship_is_counted_once_whether_or_not_it_meets_a_wall(run, boundary):
    ship, cube = known("5766-glider-p4-10cells"), known("5766-rank1-xs_8")
    cells = np.concatenate([ship.cells + 9, cube.cells + np.int16([8, 8, 17])])
    Path("two.rle3").write_text(write_rle3(cells, ship.rule, 24))
    results = run(
        "job=life",
        "job.pattern=two.rle3",
        "job.census=true",
        f"job.boundary={boundary}",
        "job.steps=150",
    )
    found = {row["code"]: row["count"] for row in rows(results, "life_objects")}
    assert found == {code_of("5766-glider-p4-10cells"): 1, code_of("5766-rank1-xs_8"): 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "soups", "commonest"), [("5766", 500, "xs_8"), ("4555", 5000, "xs_6")]
)
def test_soups_give_bays_gliders_and_each_can_be_rerun_alone(run, cli, rule, soups, commonest):
    keys = "job=life", f"job.rule={rule}", "job.size=64", "job.density=15", "job.census=true"
    found = rows(run(*keys, f"job.soups={soups}"), "life_objects")
    assert found[0]["code"] == code_of(f"{rule}-rank1-{commonest}")
    (glider,) = [row for row in found if row["code"] == code_of(f"{rule}-glider-p4-10cells")]
    assert cli("export", "--object", glider["code"]).out == glider["rle3"]
    assert cli("export", "--soup", glider["first_soup"], "-o", "soup.rle3").status == 0
    for again in (
        [*keys, "job.soups=1", f"job.first_soup={glider['first_soup']}"],
        ["job=life", "job.pattern=soup.rle3", "job.census=true"],
    ):
        assert glider["code"] in [row["code"] for row in rows(run(*again), "life_objects")]


@pytest.mark.slow
def test_an_object_runs_by_its_code(run, refusal):
    found = run("job=life", "job.rule=5766,4555", "job.soups=50", "job.census=true", "name=found")
    objects = rows(found, "life_objects")
    rules = {row["code"]: [r for r in objects if r["code"] == row["code"]] for row in objects}
    own = next(row for row in objects if row["period"] > 1 and len(rules[row["code"]]) == 1)
    keys = "job=life", "job.pattern=found", "job.census=true"
    (again,) = rows(run(*keys, f"job.object={own['code']}"), "life_objects")
    assert [again[name] for name in ("code", "rule")] == [own["code"], own["rule"]]
    (bare,) = rows(run("job=life", f"job.pattern={own['code']}", "job.census=true"), "life_objects")
    assert bare == again and "has found it" in refusal("job=life", "job.pattern=xs1_a")
    mistyped = own["code"][:-1] + "_"
    assert f"Did you mean {own['code']}?" in refusal("job=life", f"job.pattern={mistyped}")
    assert "like job.object=x" in refusal(*keys) and "no xs1" in refusal(*keys, "job.object=xs1")
    assert "job.pattern=RUN" in refusal("job=life", "job.object=xs1")
    run("job=life", "job.rule=5/7/6/6,5/7/6/25", "job.soups=50", "job.census=true", "name=both")
    cube = rows(triptych.load("both"), "life_objects")[0]["code"]
    assert "Choose with job.rule" in refusal("job=life", "job.pattern=both", f"job.object={cube}")


def test_a_final_world_is_exported(run, cli):
    run("job=life", "job.soups=2", "job.steps=9", "job.keep_final=true")
    start, end = (read_pattern("", cli("export", flag, 1).out) for flag in ("--soup", "--final"))
    start, end = (naive.dense(placed(pattern, "", 25, None), 25) for pattern in (start, end))
    assert np.array_equal(naive.history(start, parse_rule("3/4/4/4"), False, 9)[-1], end)
    assert "job.keep_final" in cli("export", "--final", 7).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "want"),
    [
        pytest.param("", "still", marks=pytest.mark.slow),
        ("job.strategy=pruning", "still"),
        pytest.param("job.want=oscillator", "oscillator", marks=pytest.mark.slow),
        ("job.rule=5766 job.want=spaceship job.strategy=soup", "spaceship"),
    ],
)
def test_the_search_finds_the_same_true_figure_for_any_batch(run, keys, want):
    results = run("job=invariants", *keys.split())
    (found,) = rows(results, "life_objects")
    pattern = read_pattern("", found["rle3"])
    worlds = naive.history(
        naive.dense(placed(pattern, "", 25, None), 25), pattern.rule, False, found["period"]
    )
    shift = found["dx"], found["dy"], found["dz"]
    assert found["kind"] == want and np.array_equal(
        np.roll(worlds[0], shift, (0, 1, 2)), worlds[-1]
    )
    assert result_tables(
        run("job=invariants", *keys.split(), "job.batch=37", "out=b")
    ) == result_tables(results)


def test_view_opens_a_runs_only_object_and_says_when_it_has_none(run, cli):
    (found,) = rows(run("job=invariants"), "life_objects")
    assert (
        cli("view", "latest").status == 0
        and found["rle3"].split()[-1] in Path("view.html").read_text()
    )
    run("job=grid", "job.p=5")
    assert "view is for another job" in cli("view", "latest").err


def test_a_search_that_runs_out_says_so_and_more_attempts_carry_on(run, cli):
    keys = "job=invariants", "job.rule=3D/26", "job.batch=50", "job.conflicts=0"
    assert not rows(run(*keys, "job.attempts=200"), "life_objects")
    assert "No such figure" in cli("show").out
    assert len(computed(run(*keys, "job.attempts=300"))) == 2


@pytest.mark.slow
def test_a_ship_of_a_search_runs_by_its_code(run):
    ship = rows(run("job=ships", "job.rule=5766", "job.seeds=100000"), "life_ships")[0]
    flown = run("job=life", f"job.pattern={ship['code']}", "job.rule=5766", "job.census=true")
    (found,) = rows(flown, "life_objects")
    assert (found["code"], found["kind"]) == (ship["code"], "spaceship")


def test_a_flat_pattern_says_that_its_rule_is_not_used(run):
    Path("flat.rle").write_text("x = 3, y = 3, rule = B3/S23\nbo$2bo$3o!")
    keys = "job=life", "job.pattern=flat.rle", "job.steps=1"
    (warning,) = run(*keys).manifest["warnings"]
    assert "its own rule is not used" in warning
    assert not run(*keys, "job.rule=4555").manifest["warnings"]


@pytest.mark.slow
def test_a_pattern_that_flies_away_is_not_just_called_extinct(run, cli):
    Path("g.rle3").write_text(
        "3D version=1 size=9\nx=3 y=3 z=2 rule=3D5..7/6\nbo$2bo$3o/bo$2bo$3o!"
    )
    run("job=life", "job.pattern=g.rle3", "job.boundary=open")
    assert "1 ship that flew away" in " ".join(cli("show").out.split())
