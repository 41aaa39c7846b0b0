"""The viewer loses nothing, and draws only what was meant."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.life.test_input import CELLS
from tests.pages.test_viewer import cells_of, enter, saved
from tests.support import rows
from triptych.jobs.life.automaton.rle3 import write_rle3
from triptych.jobs.life.automaton.rules import parse_rule

pytestmark = pytest.mark.slow
WHOLE = "[state.generation, state.world.alive.join(''), state.world.stage.join('')]"


@pytest.fixture
def blank(cli, visit):
    page = visit(cli("view").out.strip())
    page.click("#clear")
    return page


@pytest.fixture
def glider(cli, visit):
    Path("g.rle3").write_text(write_rle3(np.array(CELLS) + 11, parse_rule("5766"), 25))
    return visit(cli("view", "g.rle3").out.strip())


def run_for(page, steps):
    end = page.evaluate("state.generation") + steps
    enter(page, steps=steps)
    page.click("#run")
    expect(page.locator("#status")).to_contain_text(f"Step {end} ")


def spot(page, x, y):
    page.locator("#editor").scroll_into_view_if_needed()
    box = page.locator("#editor").bounding_box()
    return box["x"] + (x + 0.5) * box["width"] / 25, box["y"] + (y + 0.5) * box["height"] / 25


def test_two_tabs_each_keep_their_drawing(cli, browser):
    url = Path(cli("view").out.strip()).absolute().as_uri()
    with browser.new_context() as context:
        first, second, third = (context.new_page() for _ in range(3))
        first.goto(url), second.goto(url), first.click("#clear")
        for x in (3, 4):
            first.mouse.click(*spot(first, x, 3))
        second.select_option("#boundary", "torus")
        first.reload(), second.reload()
        assert cells_of(first) == [[3, 3, 12], [4, 3, 12]]
        expect(second.locator("#boundary")).to_have_value("torus")
        third.goto(url)
        assert third.evaluate("drafts.all.some((draft) => draft.rle3.includes('x=2 y=1 z=1'))")
        first.click("#rewind")
        assert cells_of(first) == [[3, 3, 12]]


def test_history_and_a_new_size_hold_the_decaying_cells(cli, visit):
    page = visit(cli("view", "--rule", "Amoeba").out.strip())
    run_for(page, 4), page.mouse.click(*spot(page, 3, 3)), run_for(page, 2)
    before = page.evaluate(WHOLE)
    page.click("#rewind"), run_for(page, 2)
    assert page.evaluate(WHOLE) == before
    enter(page, size=40)
    assert page.evaluate(WHOLE)[2].replace("0", "") == before[2].replace("0", "") != ""
    saved(page)
    expect(page.locator("#file-error")).to_contain_text("decaying")
    enter(page, rule=5766)
    assert set(page.evaluate(WHOLE)[2]) == {"0"}
    expect(page.locator("#file-error")).to_be_hidden()


@pytest.mark.parametrize(("walls", "other"), [("dead", "torus"), ("torus", "dead")])
def test_a_saved_file_runs_alike_in_the_page_and_in_the_job(glider, run, cli, walls, other):
    glider.select_option("#boundary", walls), run_for(glider, 3)
    Path("saved.rle3").write_text(saved(glider))
    glider.select_option("#boundary", other), glider.set_input_files("#file", "saved.rle3")
    expect(glider.locator("#boundary")).to_have_value(walls)
    run_for(glider, 70)
    run("job=life", "job.pattern=saved.rle3", "job.steps=70", "job.keep_final=true")
    assert saved(glider) == cli("export", "--final", "0").out and "gen=73" in saved(glider)


def test_a_figure_across_the_edge_is_moved_whole(glider):
    glider.select_option("#boundary", "torus")
    while np.ptp(cells_of(glider), axis=0).max() < 20:
        run_for(glider, 4)
    enter(glider, size=40), run_for(glider, 4)
    cells = np.array(cells_of(glider))
    assert len(cells) == 10 and np.abs(cells - 19.5).max() < 4


def test_only_the_cell_that_was_meant_is_drawn(blank):
    blank.mouse.click(*spot(blank, 1, 1)), blank.reload()
    at = spot(blank, 5, 5)
    blank.mouse.click(*at), blank.mouse.click(at[0] + 14, at[1])
    assert cells_of(blank) == (meant := [[1, 1, 12], [5, 5, 12], [6, 5, 12]])
    blank.mouse.click(*spot(blank, 9, 9), button="right")
    x, y = spot(blank, 9, 9)
    blank.mouse.move(x, y), blank.mouse.down(), blank.mouse.move(x + 30, y)
    blank.dispatch_event("#editor", "pointerdown", {"isPrimary": False})
    blank.mouse.move(x + 60, y), blank.mouse.up()
    assert cells_of(blank) == meant
    blank.focus("#size"), blank.keyboard.press("Control+a"), blank.keyboard.type("40")
    blank.mouse.click(*spot(blank, 20, 20))
    assert len(cells_of(blank)) == 3 and blank.evaluate("state.world.size") == 40


def test_a_run_is_redone_and_ctrl_z_works_from_the_slider(glider):
    run_for(glider, 20)
    later = saved(glider)
    glider.click("#rewind"), glider.click("#redo")
    assert saved(glider) == later
    glider.press("#slice", "ArrowRight"), glider.keyboard.press("Control+z")
    expect(glider.locator("#status")).to_contain_text("Step 0 ")


def test_a_bad_file_s_message_is_seen_and_then_goes(blank):
    blank.set_viewport_size({"width": 1366, "height": 650})
    Path("bad.rle3").write_text("nonsense")
    blank.set_input_files("#file", "bad.rle3")
    expect(blank.locator("#file-error")).to_be_in_viewport(ratio=1)
    blank.click("#clear")
    expect(blank.locator("#file-error")).to_be_hidden()


def test_a_figure_that_a_wall_holds_is_no_find(blank):
    held = "3D version=1 size=25 pos=21,23,1\nx=2 y=2 z=2 rule=3D3,4/4\no$2o/$2o!"
    ask = """(text) => {
        const { world, rule } = readRle3(text), before = world.alive.join();
        world.step(rule, false);
        return [world.alive.join() === before, standsAlone(world, rule, false)];
    }"""
    assert blank.evaluate(ask, held) == [True, False]
    assert blank.evaluate(ask, "x=2 y=2 z=2 rule=5766\n2o$2o/2o$2o!") == [True, True]


def test_the_title_says_which_soup_and_when_it_died(run, cli, visit):
    results = run("job=life", "job.rule=3D20/20", "job.soups=4", "job.keep_final=true", "name=x")
    died = rows(results, "life_runs")[3]["settled_at"]
    titles = [
        visit(cli("view", f, "3").out.strip()).inner_text("h1") for f in ("--soup", "--final")
    ]
    assert titles == ["x: the start of soup 3", f"x: the end of soup 3, which died at step {died}"]


def test_the_report_of_figures_looks_up_any_rule(run, visit):
    results = run(
        "job=figures", "job.rule=[4555,3D15/5,3D8/9]", "job.box=[3,4]", "job.symmetry=cube"
    )
    page = visit(str(results.path), "report.html")
    for rule, said in {"3D15/5": "of any size", "3D8/9": "4x4x4 cube", "4555": "1 figure"}.items():
        page.fill(".finder input", rule), page.click(".finder .main")
        expect(page.locator(".verdict")).to_contain_text(said)
    expect(page.locator(".finder .object")).to_have_count(1)


def test_a_second_click_on_invariance_only_stops_it(glider):
    enter(glider, rule="3D/1")  # no still life, so the search goes on
    before, box = cells_of(glider), glider.locator("#invariance").bounding_box()
    for _ in range(2):
        glider.mouse.click(box["x"] + 3, box["y"] + 9)
    expect(glider.locator("#invariance")).to_have_text("Invariance")
    assert cells_of(glider) == before


def test_a_tab_that_only_ran_hides_no_drawing_and_reset_brings_the_start_back(cli, browser):
    Path("g.rle3").write_text(write_rle3(np.array(CELLS) + 11, parse_rule("5766"), 25))
    url = Path(cli("view", "g.rle3").out.strip()).absolute().as_uri()
    with browser.new_context() as context:
        first, second, third = (context.new_page() for _ in range(3))
        first.goto(url), second.goto(url)
        start = cells_of(first)
        first.click("#clear"), first.mouse.click(*spot(first, 3, 3))
        second.click("#step"), second.click("#rewind")
        third.goto(url)
        assert cells_of(third) == cells_of(first) != start
        third.click("#reset")
        assert cells_of(third) == start
        third.click("#rewind")
        assert cells_of(third) == cells_of(first)


def test_what_a_file_leaves_open_is_told_in_a_notice_that_closes(cli, visit):
    Path("g.rle3").write_text(write_rle3(np.array(CELLS) + 11, parse_rule("5766"), 25))
    page = visit(cli("view", "g.rle3").out.strip(), on_a_phone=True)
    expect(page.locator("#finding")).to_contain_text("set Walls to torus")
    Path("flat.rle").write_text("x = 3, y = 3, rule = B3/S23\nbo$2bo$3o!")
    page.set_input_files("#file", "flat.rle")
    expect(page.locator("#finding")).to_contain_text("no 3D rule")
    expect(page.locator("#rule")).to_have_value("3D3,4/4")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    button, notice = (page.locator(name).bounding_box() for name in ("#save", ".notices"))
    assert button["y"] + button["height"] <= notice["y"]
    page.tap("#dismiss")
    expect(page.locator(".notices")).to_be_hidden()
