from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.life import naive
from tests.support import computed, result_tables, rows
from triptych.jobs.life.automaton.rules import parse_rule
from triptych.jobs.life.automaton.soups import Setup, starting_cells

GLIDER = np.array([(x, y, z) for x, y in [(2, 0), (0, 1), (2, 1), (1, 2), (2, 2)] for z in (0, 1)])
CUBE = np.argwhere(np.ones((2, 2, 2)))


def pattern(*parts):
    Path("cells.csv").write_text("".join(f"{x},{y},{z}\n" for x, y, z in np.concatenate(parts)))
    return "job=life", "job.rule=5766", "job.pattern=cells.csv", "job.census=true"


def kinds(results):
    found = Counter()
    for row in rows(results, "life_objects"):
        found[row["kind"] == "spaceship", row["period"], row["cells"]] += row["count"]
    return found


@pytest.mark.parametrize("steps", [40, 200, 203])
@pytest.mark.parametrize("apart", [(11, 0, 0), (11, 11, 0), (0, 11, 2)])
@pytest.mark.slow
def test_a_torus_keeps_its_gliders(run, steps, apart):
    keys = pattern(GLIDER, GLIDER + apart, CUBE + np.array([17, 0, 0]) + [0, 0, 12])
    results = run(*keys, "job.size=24", "job.boundary=torus", f"job.steps={steps}")
    assert kinds(results) == {(True, 4, 10): 2, (False, 1, 8): 1}


def test_a_ship_escapes_an_open_world_and_the_rest_stays(run):
    results = run(*pattern(GLIDER + 15, CUBE), "job.boundary=open", "job.series=true")
    (soup,) = rows(results, "life_runs")
    assert (soup["outcome"], soup["final_population"], soup["escaped"]) == ("still", 8, 1)
    assert kinds(results) == {(True, 4, 10): 1, (False, 1, 8): 1}
    populations = [row["population"] for row in rows(results, "life_series")]
    assert populations == [18] * soup["settled_at"] + [8] * (201 - soup["settled_at"])
    (ship,) = [row for row in rows(results, "life_objects") if row["kind"] == "spaceship"]
    assert ship["least_rule"] == "3D5,7/6" and parse_rule(ship["greatest_rule"]).birth >> 26


def test_a_soup_that_outgrows_an_open_world_claims_no_more_than_is_known(run, cli):
    results = run("job=life", "job.soups=1", "job.boundary=open", "job.series=true")
    (soup,) = rows(results, "life_runs")
    assert (soup["outcome"], soup["final_population"], soup["period"]) == ("outgrown", None, None)
    known = [r["population"] for r in rows(results, "life_series") if r["population"] is not None]
    wide = run("job=life", "job.soups=1", "job.size=120", "job.region=10", "job.series=true")
    assert 15 < len(known) < 200
    assert known == [row["population"] for row in rows(wide, "life_series")][: len(known)]
    assert "1 outgrown" in cli("show", results.name).out


def test_an_outgrown_soup_is_not_counted_as_settled(run):
    results = run("job=life", "job.soups=1", "job.boundary=open")
    (view,) = results.views.of(results, None)
    assert view.key_results()[0]["share that settles"].mean == 0


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["5766", "4555"])
def test_the_open_census_equals_its_twin(run, rule):
    keys = "job=life", f"job.rule={rule}", "job.census=true", "job.boundary=open", "job.density=15"
    soups = rows(run(*keys, "job.region=100", "job.soups=1500"), "life_runs")
    chosen = [row["soup"] for row in soups if row["escaped"]][:2]
    assert chosen
    for soup in [*chosen, 0, 1, 2]:
        cells = starting_cells(Setup(0, 25, "dead", 100, 15, "none", 0, None), soup)
        expected = naive.census(set(map(tuple, cells.tolist())), parse_rule(rule), 200)
        assert (
            kinds(run(*keys, "job.region=100", "job.soups=1", f"job.first_soup={soup}")) == expected
        )


@pytest.mark.parametrize("rule", ["4555", "[4555,5766,'3D5/5']"])
@pytest.mark.slow
def test_more_soups_compute_only_the_new_ones(run, rule):
    keys = "job=life", f"job.rule={rule}", "job.census=true", "job.size=12", "job.steps=30"
    run(*keys, "job.soups=1000")
    more = run(*keys, "job.soups=2000")
    assert len(computed(more)) == 1
    assert result_tables(more) == result_tables(
        run(*keys, "job.soups=2000", "job.batch=700", "out=b")
    )


def test_the_gallery_counts_as_the_table_does(run, cli):
    results = run("job=life", "job.rule=5766", "job.census=true", "job.density=20,30")
    totals = Counter()
    for row in rows(results, "life_objects"):
        totals[row["code"]] += row["count"]
    assert cli("report", results.name).status == 0
    page, most = Path(results.path, "report.html").read_text(), max(totals.values())
    assert f"seen {most}x" in page and f" {most}\n" in cli("show", results.name).out
