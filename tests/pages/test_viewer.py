from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.life import naive
from tests.life.test_input import BAD_RULES, CELLS, RLE3, RULES
from tests.pages.looking import colours, downloaded
from tests.support import rows
from triptych.jobs.life.automaton.patterns import placed, read_pattern
from triptych.jobs.life.automaton.rle3 import write_rle3
from triptych.jobs.life.automaton.rule_names import NAMED
from triptych.jobs.life.automaton.rules import parse_rule

pytestmark = pytest.mark.slow


def enter(page, **values):
    """The driver's `fill` fires no change in Firefox."""
    for name, value in values.items():
        field = page.locator(f"#{name}")
        field.evaluate("(field, value) => { field.focus(); field.value = value; }", str(value))
        field.dispatch_event("input")
        field.dispatch_event("change")


def saved(page):
    return downloaded(page.locator("#save"))


def test_a_glider_drawn_by_hand_steps_as_in_the_kernel(run, cli, visit):
    page = visit(cli("view").out.strip())
    expect(page.locator("#status")).to_contain_text("518 cells")
    assert colours(page.locator("#cube")) > 50
    page.click("#clear")
    enter(page, rule=5766, size=16, steps=6)
    cell = page.locator("#editor").evaluate("canvas => canvas.clientWidth") / 16
    for x, y, z in [*CELLS, (7, 7, 0), (7, 7, 0)]:
        enter(page, slice=z + 7)
        page.click("#editor", position={"x": (x + 4.5) * cell, "y": (y + 5.5) * cell})
    Path("drawn.rle3").write_text(saved(page))
    assert Path("drawn.rle3").read_text() == write_rle3(
        np.array(CELLS) + np.array([4, 5, 7]), parse_rule("5766"), 16
    )
    page.click("#step")
    page.click("#run")
    expect(page.locator("#status")).to_contain_text("Step 7 ")
    results = run(
        "job=life",
        "job.pattern=drawn.rle3",
        "job.steps=7",
        "job.keep_final=true",
        "job.census=true",
    )
    assert saved(page) == rows(results, "life_finals")[0]["rle3"]
    assert rows(results, "life_objects")[0]["kind"] == "spaceship"
    page.click("#play")
    page.wait_for_function("state.generation > 9")
    page.click("#rewind")
    page.click("#clear")
    page.click("#rewind")
    assert saved(page) == Path("drawn.rle3").read_text()


@pytest.mark.parametrize("boundary", ["dead", "torus"])
def test_the_viewer_steps_every_neighbourhood_like_the_twin(cli, visit, boundary):
    page = visit(cli("view").out.strip())
    page.select_option("#boundary", boundary)
    for rule in ("3D5..9/4,7", "3D1,2/2F", "3D2..4/3E", "3D0,2/1,3C", "3D3/3H"):
        enter(page, rule=rule, size=25, region=100)
        page.click("#fill")
        before = read_pattern("", saved(page))
        page.click("#step")
        worlds = [
            naive.dense(placed(p, "", 25, None), 25)
            for p in (before, read_pattern("", saved(page)))
        ]
        assert np.array_equal(
            naive.step(worlds[0], parse_rule(rule), boundary == "torus"), worlds[1]
        )


def test_the_viewer_reads_what_python_reads_and_explains_the_rest(cli, visit):
    Path("<b>.rle3").write_text(RLE3)
    page = visit(cli("view", "<b>.rle3").out.strip())
    expect(page.locator("h1")).to_have_text("<b>.rle3")
    assert page.evaluate("texts => texts.map(text => ruleText(parseRule(text)))", [*RULES]) == [
        *RULES.values()
    ]
    for rule in BAD_RULES:
        enter(page, rule=rule)
        expect(page.locator("#rule-error")).to_contain_text(f'Cannot read the rule "{rule}"')
    original = saved(page)
    Path("bad.rle3").write_text(RLE3.replace("b2o", "99999999o"))
    page.set_input_files("#file", "bad.rle3")
    expect(page.locator("#file-error")).to_contain_text("Line 4")
    assert saved(page) == original
    page.click("#clear")
    page.set_input_files("#file", "<b>.rle3")
    expect(page.locator("#status")).to_contain_text("10 cells")
    assert saved(page) == original


def cells_of(page):
    return placed(pattern := read_pattern("", saved(page)), "", pattern.size, None).tolist()


def test_decay_and_names_are_as_in_python(cli, visit):
    page = visit(cli("view", "--rule", "Amoeba").out.strip())
    expect(page.locator("#status")).to_contain_text("518 cells · 9-26/5-7,12,13,15/5/M")
    texts = [*NAMED, "B36/S23", "B3/S22", "B10/S4", "B1/S12F", "4/4/5/H"]
    assert page.evaluate("all => all.map(text => ruleText(parseRule(text)))", texts) == [
        str(parse_rule(t)) for t in texts
    ]
    world = naive.dense(cells_of(page), 25).astype(int)
    for _ in range(7):
        page.click("#step")
        world = naive.aged(world, parse_rule("Amoeba"), False)
    assert np.array_equal(naive.dense(cells_of(page), 25), world == 1)
    expect(page.locator("#file-error")).to_contain_text(f"{(world > 1).sum():,} that are decaying")
    enter(page, rule="B3/S23")
    expect(page.locator("#rule-error")).to_contain_text("B3/S2,3")


def test_the_pattern_is_not_written_over(cli):
    Path("a.rle3").write_text(RLE3)
    assert (
        cli("view", "a.rle3", "-o", "./a.rle3").status == 2 and Path("a.rle3").read_text() == RLE3
    )


@pytest.mark.parametrize(
    ("field", "bad", "good"), [("rule", "nonsense", "4555"), ("size", 999, 30)]
)
def test_an_error_stays_beside_its_field_and_nothing_runs(cli, visit, field, bad, good):
    page = visit(cli("view").out.strip(), on_a_phone=True)
    enter(page, **{field: bad})
    for button in ("play", "step", "run", "invariance"):
        page.click(f"#{button}")
    page.wait_for_timeout(300)
    expect(page.locator("#status")).to_contain_text("Step 0 · 518 cells")
    expect(error := page.locator(f"#{field}-error")).to_be_in_viewport()
    assert 0 < error.bounding_box()["y"] - page.locator(f"#{field}").bounding_box()["y"] < 60
    page.focus(f"#{field}")
    page.keyboard.press("Control+a")
    page.keyboard.type(str(good))
    page.click("#step")
    expect(page.locator("#status")).to_contain_text("Step 1 ")
    expect(error).to_be_hidden()


def test_files_bring_their_comments_and_rewind_takes_all_back(cli, visit):
    header, rest = write_rle3(np.array(CELLS), parse_rule("5766"), 20).split("\n", 1)
    Path("first.rle3").write_text(f"{header}\n#C A <b>glider</b>, size=999\n{rest}")
    Path("second.rle3").write_text(write_rle3(np.array(CELLS[:4]), parse_rule("4555"), 30))
    page = visit(cli("view", "first.rle3").out.strip())
    before = saved(page)
    page.set_input_files("#file", "second.rle3")
    expect(page.locator("h1")).to_have_text("second.rle3")
    page.click("#rewind")
    expect(page.locator("h1")).to_have_text("first.rle3")
    expect(page.locator("#rule")).to_have_value("3D5..7/6")
    expect(page.locator("#comments")).to_have_text("A <b>glider</b>, size=999")
    assert saved(page) == before and "\n#C A <b>glider</b>, size=999\n" in before
    enter(page, size=41)
    cells = np.array(cells_of(page))
    assert set(cells.min(axis=0) + cells.max(axis=0)) <= {39, 40}


def test_a_stroke_is_whole_is_one_undo_and_outlives_a_reload(cli, visit):
    page = visit(cli("view").out.strip())
    page.click("#clear")
    page.locator("#editor").scroll_into_view_if_needed()
    box = page.locator("#editor").bounding_box()
    for row in (5, 50):
        page.mouse.move(box["x"] + 2, box["y"] + row)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] - 2, box["y"] + row)
        page.mouse.up()
    expect(page.locator("#status")).to_contain_text("50 cells")
    page.click("#rewind")
    page.reload()
    assert cells_of(page) == [[x, 0, 12] for x in range(25)]
    page.click("#rewind")
    expect(page.locator("#status")).to_contain_text("· 0 cells")
    page.click("#redo")
    page.press("#editor", "Control+Shift+z")
    expect(page.locator("#status")).to_contain_text("50 cells")
    expect(page.locator("#redo")).to_be_disabled()


def test_the_editor_takes_keys_and_zooms(cli, visit):
    page = visit(cli("view").out.strip())
    page.click("#clear")
    width = page.locator("#editor").bounding_box()["width"]
    for key in ("Space", "ArrowRight", "PageUp", "Space", "ArrowDown", "Space", "Control+z", "+"):
        page.press("#editor", key)
    assert cells_of(page) == [[12, 12, 12], [13, 12, 13]]
    assert page.locator("#editor").bounding_box()["width"] > 1.8 * width


def test_invariance_finds_a_still_life_or_is_stopped(cli, visit):
    page = visit(cli("view", "--rule", "3D26/26").out.strip())
    before = saved(page)
    page.click("#invariance")
    expect(page.locator("#finding")).to_contain_text("Searching")
    page.click("#invariance")
    assert saved(page) == before
    drawing = cells_of(page)
    for interrupt in (
        lambda: enter(page, rule="3D25/26"),
        lambda: page.select_option("#boundary", "torus"),
        lambda: page.select_option("#boundary", "dead"),
        lambda: page.click("#rewind"),
    ):
        page.click("#invariance")
        expect(page.locator("#finding")).to_contain_text("Searching")
        interrupt()
        expect(page.locator("#invariance")).to_have_text("Invariance")
        assert cells_of(page) == drawing
    enter(page, rule="3D1..3/5")
    page.click("#invariance")
    expect(page.locator("#finding")).to_contain_text("Found a still", timeout=30_000)
    world = naive.dense(cells_of(page), 25)
    assert world.any() and np.array_equal(naive.step(world, parse_rule("3D1..3/5"), False), world)
