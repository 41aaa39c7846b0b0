"""Charts and tables can be read at both widths, and saved."""

import csv
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.pages.looking import downloaded
from tests.support import function

pytestmark = pytest.mark.slow

MISPLACED = """() => [...document.querySelectorAll(".js-plotly-plot")].flatMap((chart) => {
  const boxes = (selector) => [...chart.querySelectorAll(selector)].filter((each) => !each.getAttribute("transform")?.includes("rotate"))
    .map((each) => [each.textContent, each.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const crowded = [".xtick text", ".ytick text"].map(boxes).flatMap((own) => own.filter(([, a], at) => own.slice(0, at).some(([, b]) => meet(a, b))));
  const frame = chart.getBoundingClientRect();
  const lost = boxes(".legendtext").filter(([, box]) => box.left < 0 || box.right > innerWidth || box.top < frame.top || box.bottom > frame.bottom);
  return [...crowded, ...lost].map(([text]) => `${chart.dataset.name}: ${text}`);
})"""  # noqa: E501


@pytest.mark.parametrize("on_a_phone", [False, True])
def test_no_label_covers_another_and_no_legend_leaves_the_screen(run, visit, on_a_phone):
    job = function("return {'loss': rate * len(name)}", parameters="rate=0.1, name='a'")
    for keys in (
        [job, "job.rate=0.003,0.01,0.03,0.1,0.3", f"job.name=a,{'W_long_' * 9}"],
        [job, "job.rate=logspace(1e-9,10,8)"],
        [
            "job=tournament",
            "job.format=knockout,round_robin,lobbies",
            "job.players=24",
            "job.repeats=20",
        ],
    ):
        page = visit(run(*keys).path, "report.html", on_a_phone=on_a_phone)
        assert page.locator(".xtick").count() > 2 and page.evaluate(MISPLACED) == []
    assert "whole lobbies" in page.inner_text("main")


def test_keys_are_ranked_any_two_are_drawn_and_a_chart_is_saved_with_its_data(run, visit):
    job = function("return {'loss': a + 10 * b}", parameters="a=1.0, b=1, c='x'")
    page = visit(run(job, "job.a=1.0,2,3", "job.b=1,2,3", "job.c=x,=y").path, "report.html")
    ranks = page.locator('[data-name^="Which keys"] tbody tr')
    expect(ranks).to_have_text(["b99.0%", "a1.0%", "c0.0%"])
    block = page.locator(".block", has_text="by any two keys")
    block.locator(".updatemenu-header").click()
    block.locator(".updatemenu-dropdown-button", has_text="a and c").click()
    expect(block.locator(".ytitle")).to_have_text("c")
    rows = list(csv.DictReader(downloaded(block.get_by_text("Save data")).splitlines()))
    assert rows[0] == {"name": "a and c", "x": "1.0", "y": "'=y", "value": "21"} and len(rows) == 6
    figure = ElementTree.fromstring(downloaded(block.get_by_text("Save SVG")))
    assert figure.find(".//{*}image") is None and len(figure.findall(".//{*}rect")) > 3
    assert "a and c" in figure.find("{*}metadata").text
    table = page.locator('[data-name="results"]')
    table.locator("input").fill("a=1 b=2")
    expect(table.locator("tbody tr")).to_have_count(2)


def test_a_wide_table_says_so_and_the_gallery_starts_with_the_best(run, visit):
    body = (
        "for e in range(40):\n    Image.new('RGB', (2, 2), n).save(out / f'epoch_{e}.png')\n"
        "return {'loss': -n} | {f'a_long_column_{k}': 'text' for k in range(12)}"
    )
    job = function(body, "import triptych\nfrom PIL import Image", "out: triptych.Folder, n=1")
    page = visit(run(job, "job.n=range(20)").path, "report.html")
    table = page.locator('[data-name="results"]')
    expect(table.locator(".cue")).to_be_visible()
    expect(table.locator("tbody tr")).to_have_count(20)
    assert page.locator(".left h3").all_inner_texts()[:4] == [f"epoch_{n}.png" for n in range(4)]
    expect(page.locator(".left figcaption").first).to_have_text("n=19")
    page.locator(".left input").fill("epoch_2 n=19")
    expect(page.locator(".left figure:visible")).to_have_count(1)
