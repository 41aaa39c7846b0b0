"""The board in a browser."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.board.serving import board
from tests.pages.conftest import DESKTOP, PHONE
from tests.support import end, family, function, started

pytestmark = pytest.mark.slow

TRAINING = """
assert rate, "no rate"
Image.new("RGB", (9, 9)).save(out / "epoch_0.png")
for epoch in range(12):
    while not os.path.exists(f"go/{epoch // 4}"):
        time.sleep(0.05)
    print("at epoch", epoch)
    yield {"epoch": epoch, "loss": rate / (epoch + 1)}
"""


@pytest.fixture
def opened(browser):
    """Opens a board. Any script's error fails the test."""
    faults = []
    with board() as address, browser.new_context(**DESKTOP) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(address)
        yield page
    assert not faults


def test_a_run_is_followed_from_its_start_through_a_kill_to_its_end(opened):
    page, top = opened, "import os, time, triptych\nfrom PIL import Image"
    job = function(TRAINING, top, "out: triptych.Folder, rate: int")
    words = "run", "-m", job, "job.rate=0,1,2", "name=x", "ignore=[go]", "executor.workers=2"
    expect(page.locator("#count")).to_contain_text("no run here yet")
    Path("go/0").mkdir(parents=True)
    with started(*words) as driver:
        expect(page.locator("#runs .running")).to_have_count(1)
        page.get_by_role("link", name="x").click()
        expect(page.locator("main")).to_contain_text("AssertionError: no rate")
        expect(page.locator("main")).to_contain_text("at epoch 3")
        expect(page.locator(".left-pictures img")).to_have_count(2)
        chart = "document.querySelector('[data-name=\"loss against epoch\"]')"
        page.wait_for_function(f"{chart}?.data?.length == 2 && {chart}.data[1].x.length == 4")
        area = page.locator('[data-name="loss against epoch"] .nsewdrag')
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        page.mouse.move(box["x"] + 100, box["y"] + 50), page.mouse.down()
        page.mouse.move(box["x"] + 400, box["y"] + 200, steps=5), page.mouse.up()
        page.wait_for_function(f"{chart}.layout.xaxis.autorange === false")
        zoom = page.evaluate(f"{chart}.layout.xaxis.range")
        Path("go/1").mkdir()
        page.wait_for_function(f"{chart}.data.every(trace => trace.x.length == 8)")
        assert page.evaluate(f"{chart}.layout.xaxis.range") == zoom
        assert area.bounding_box()["y"] == pytest.approx(box["y"], abs=2)
        end(family(driver))
    expect(page.locator("#answer")).to_contain_text("x was stopped")
    assert page.evaluate(f"{chart}.data[0].x.length") == 8
    Path("go/2").mkdir()
    with started(*words) as driver:
        assert driver.wait() == 1
    expect(page.locator("#answer")).to_contain_text("The lowest loss at the last epoch is 0.0833")
    page.locator('[data-name="Points"] a', has_text="2").click()
    expect(page.locator("h1")).to_have_text("x, point 2")
    expect(page.locator("main")).to_contain_text("at epoch 11")
    assert page.url.endswith("/runs/x/report.html?point=2")


def test_runs_are_filtered_and_compared_and_a_tasks_page_runs_no_script(opened, sweep):
    page = opened
    body = (
        "(out / 'a.html').write_text('<p>words<script>document.body.remove()</script>')\n"
        "return {'loss': rate + rng.normal(0, 0.01) * rate}"
    )
    job = function(body, "import triptych", "out: triptych.Folder, rng, rate: float")
    for name, rate in {"a": 1, "b <b>": 2, "c": 10}.items():
        sweep(job, f"job.rate={rate}", "seed=range(3)", f"name={name}")
    expect(page.locator("#runs li", has_text="loss averages")).to_have_count(3)
    page.fill("#filter", "rate=1")
    page.reload()
    expect(page.locator("#runs a")).to_have_text(["a"])
    page.get_by_label("Compare a").check(), page.fill("#filter", "")
    page.get_by_label("Compare b <b>").check(), page.click("#compare")
    expect(page.locator("#answer p").first).to_have_text(
        re.compile("a is better than b <b>: .*paired")
    )
    page.go_back(), page.set_viewport_size(PHONE["viewport"])
    page.wait_for_function("document.documentElement.scrollWidth <= 375")
    page.get_by_role("link", name="c", exact=True).click()
    page.get_by_role("link", name="a.html").first.click()
    expect(page.locator("p")).to_have_text("words")
