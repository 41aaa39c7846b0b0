import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.analysis.test_reading import HOSTILE
from tests.pages.looking import colours, downloaded
from tests.support import rows, write

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("keys", "answer", "charts"),
    [
        ("job=grid job.n=4,5,6 job.p=4,5", "6 of 6 grid sizes proved", 3),
        ("job=life job.rule=5766 job.series=true job.census=true", "100 soups", 2),
        ("job=life job.rule=all-2011 job.soups=1 job.size=3 job.steps=1", "a census", 2),
        ("job=invariants", "Found xs", 0),
        (
            "job=season job.roster=r.csv job.outcome=skill job.queue=fifo,window job.seasons=2",
            "in 4 seasons",
            6,
        ),
        ("job=replay job.file=r.csv", "too short", 2),
        ("job=matchmaker job.hours=2 job.repeats=2 job.queue=fifo,window", "even lobbies", 6),
        ("job=grid_formula job.p=5", "settled for every n from 5", 0),
        ("job=probe", "values has 4 rows", 0),
    ],
)
def test_each_jobs_report_opens_with_its_answer(run, visit, keys, answer, charts):
    with Path("r.csv").open("w") as file:
        csv.writer(file).writerows(
            [["name", "match", "rank"], *([name, 1, n] for n, name in enumerate(HOSTILE))]
        )
    results = run(*keys.split())
    page = visit(results.path, "report.html")
    expect(page.locator("#answer")).to_contain_text(answer)
    expect(page.locator(".js-plotly-plot")).to_have_count(charts)
    assert results.manifest["command"] in page.inner_text("main")
    assert "r.csv" not in keys or HOSTILE[0] in page.locator(
        ".chart"
    ).last.inner_text() + page.inner_text("main")
    assert (keys == "job=probe") != bool(page.locator(".about").count())
    assert Path(results.path, "report.html").stat().st_size < 15e6
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")


def test_a_command_in_a_note_is_set_as_code(run, visit):
    page = visit(run("job=grid", "job.n=8", "job.count=true").path, "report.html")
    note = page.locator("p", has_text="stored grids are drawn")
    expect(note.locator("code")).to_have_text("triptych export RUN --point K -o grid.svg")


def test_objects_play_and_download(run, visit):
    results = run("job=invariants", "job.want=oscillator")
    page = visit(results.path, "report.html")
    canvas = page.locator(".object canvas")
    first = canvas.evaluate("canvas => canvas.toDataURL()")
    page.wait_for_function(
        "first => document.querySelector('.object canvas').toDataURL() != first", arg=first
    )
    assert colours(canvas) > 20
    assert downloaded(page.locator(".object a").first) == rows(results, "life_objects")[0]["rle3"]


def report(visit, results, **options):
    return visit(results.path, "report.html", **options)


def figures(page):
    return page.eval_on_selector_all(
        ".js-plotly-plot",
        """charts => charts.map(chart => ({
          x: chart.layout.xaxis.title.text, names: chart.data.map(trace => trace.name),
          colours: chart._fullData.map(trace => trace.line?.color ?? trace.marker?.color),
          dashes: chart._fullData.map(trace => trace.line?.dash),
          bars: chart._fullData.map(trace => trace.error_y?.array?.some(Boolean)),
        }))""",
    )


def test_a_large_sweep_keeps_every_row_series_and_picture(run, visit):
    page = report(
        visit,
        run(
            "job=grid",
            "job.p=5",
            "job.n=range(5,16)",
            "job.cols=range(20,32)",
            "job.time_limit=1e-9",
        ),
    )
    chart = figures(page)[0]
    assert chart["x"] == "cols" and len(set(chart["colours"][:11])) == 11
    table = page.locator(".table", has_text="fewest found")
    expect(table).to_contain_text("of 132 entries")
    table.locator("th", has_text="fewest found").click()
    table.locator("th", has_text="fewest found").click()
    expect(table.locator("tbody tr").first).to_contain_text("93")
    table.locator(".dt-paging-button", has_text="2").click()
    expect(table).to_contain_text("16 to 30")
    table.locator("input").fill("93 15 31")
    (row,) = csv.DictReader(downloaded(table.get_by_text("Download CSV")).splitlines())
    assert (row["rows"], row["columns"], row["fewest found"]) == ("15", "31", "93")
    table.locator("summary").click()
    expect(table).to_contain_text("no grid has fewer whites")
    page.select_option(".pictures select", "15 x 31, p = 5: 93 whites")
    picture = page.locator(".pictures canvas")
    line = "canvas => [...canvas.getContext('2d').getImageData(0, 9, 1, 1).data]"
    assert picture.evaluate(line) == [0x8B, 0x95, 0xA3, 255]
    page.mouse.wheel(0, 10_000)
    page.wait_for_function("scrollY > 1000")
    expect(page.locator(".report > nav")).to_be_in_viewport()


def test_what_is_left_out_is_counted(run, visit):
    page = report(visit, run("job=grid", "job.n=6", "job.p=6", "job.count=true"))
    expect(page.locator("main")).to_contain_text("24 of the 100 stored grids are drawn")
    page = report(
        visit, run("job=life", "job.density=range(1,19)", "job.series=true", "job.soups=1")
    )
    expect(page.locator("main")).to_contain_text("The first 16 of 18 are drawn")


def test_an_error_is_whole_and_a_formula_stays_text(cli, visit):
    Path("f.py").write_text(
        "def f(n):\n    assert n, 'x' * 500 + 'END'\n    return {'a': '=1+1'}\n"
    )
    assert cli("run", "-m", "job=f.py:f", "job.n=0,1", "executor=inline", "name=f").status == 1
    page = visit("results/f/report.html")
    expect(page.locator("#part1")).to_contain_text("x" * 500 + "… (the traceback has the rest)")
    expect(page.locator("main")).to_contain_text("xEND")
    button = page.locator(".table", has_text="=1+1").get_by_text("Download CSV")
    assert '"\'=1+1"' in downloaded(button)


def test_parameters_sort_and_filter_as_numbers_and_intervals_download_as_numbers(run, visit):
    Path("f.py").write_text("def f(k, a, b, seed):\n    return k + seed\n")
    keys = "job.k=10,-2,5,0.25,1e-07,15,50,0.5", "job.a=1,2", "job.b=7,8", "seed=0,2"
    page = report(visit, run("job=f.py:f", *keys))
    table = page.locator(".table").first
    table.locator("th").first.click()
    found = list(csv.DictReader(downloaded(table.get_by_text("Download CSV")).splitlines()))
    assert [float(row["k"]) for row in found[::4]] == [-2, 1e-7, 0.25, 0.5, 5, 10, 15, 50]
    assert float(found[0]["value"]) == -1
    assert float(found[0]["value ±"]) == pytest.approx(12.706, abs=0.001)
    table.locator("input").fill("5")
    expect(table.locator("tbody td:first-child")).to_have_text([re.compile(r"^5(\.0)?$")] * 4)
    assert all(all(chart["bars"]) for chart in figures(page)[:3])
    assert "k=10" in page.locator(".chart").nth(2).evaluate("chart => chart.data[0].text[0]")


def test_curves_have_intervals_and_do_not_hide_one_another(run, visit):
    keys = "job=season", "job.outcome=skill", "job.players=120", "job.seasons=3", "job.rounds=20"
    curves, *_, waits = figures(report(visit, run(*keys, "job.queue=fifo,priority")))[:4]
    assert all(curves["bars"]) and len(set(curves["dashes"])) == 2 and "99th" in waits["x"]


def test_a_comparison_leads_with_what_differs_and_overlays_charts(run, cli, visit):
    keys = "job=life", "job.soups=3", "job.series=true"
    run(*keys, "job.density=10", "name=result"), run(*keys, "job.density=20", "name=b")
    page = visit(cli("report", "result", "b").out.strip())
    expect(page.locator("#answer p").first).to_have_text(
        "The runs differ in job.density (10.0 against 20.0)."
    )
    assert figures(page)[0]["names"] == ["result", "b"]
    table = page.locator(".table").last
    assert table.locator("th").all_inner_texts() == ["result", "result (run)", "b"]
    expect(table.locator("td").first).to_have_text("final population")


def test_an_atlas_names_its_points_and_no_winner_of_a_tie(run, visit):
    rules = ",".join(f"'3D2,{n}/{birth}'" for n in range(17, 26) for birth in (24, 25, 26))
    page = report(visit, run("job=life", f"job.rule=[{rules}]", "job.soups=1", "job.density=10,20"))
    for density in (10, 20):
        expect(page.locator("h3", has_text=f"Behaviour by rule, density={density}")).to_have_count(
            1
        )
    assert "27 rules tie" in page.inner_text("#answer")
    page.fill(".finder input", "3D2,25/26")
    page.click(".finder .watch")
    expect(page.locator(".verdict")).to_contain_text("A soup most often")
    expect(page.frame_locator("iframe").locator("#status")).to_contain_text(
        re.compile("Step [1-9].*3D2,25/26")
    )


@pytest.fixture
def ships(run):
    return run("job=ships", "job.rule=['3D3/4','3D3/1','3D9/9','3D9/1']", "job.seeds=20000")


def test_any_rule_leads_to_its_verdict_and_its_ships_fly(ships, visit):
    page = report(visit, ships)
    for rule, words in {
        "B1/S3": "grows for ever",
        "3D9/9": "Open",
        "3D8/8": "not in this run",
        "x": "Cannot read",
    }.items():
        page.fill(".finder input", rule)
        page.click(".finder .main")
        expect(page.locator(".verdict")).to_contain_text(words)
    page.locator(".chart").scroll_into_view_if_needed()
    box = page.locator(".chart .nsewdrag").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] * 0.75)
    expect(page.locator(".verdict")).to_contain_text(re.compile("3D3/4. It has .* ship"))
    ship = page.locator(".finder .object").first
    ship.scroll_into_view_if_needed()
    page.wait_for_function("[...inSight].some(each => each.flown.some(far => Math.abs(far) > 2))")
    ship.get_by_text("Pause").click()
    still = ship.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    page.wait_for_timeout(600)
    assert ship.locator("canvas").evaluate("canvas => canvas.toDataURL()") == still
    ship.get_by_text("Open").click()
    expect(page.frame_locator("iframe").locator("#status")).to_contain_text("3D3/4")
    page.get_by_text("Back to the report").click()
    expect(page.locator("iframe")).to_have_count(0)


def test_a_finger_scrolls_past_pictures(ships, cli, visit, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium's protocol can move a finger")
    for page, parts in (
        (report(visit, ships, on_a_phone=True), (".object canvas", ".chart")),
        (visit(cli("view").out.strip(), on_a_phone=True), ("#cube",)),
    ):
        touch = page.context.new_cdp_session(page)
        for part in parts:
            page.locator(part).first.evaluate("it => it.scrollIntoView({block: 'center'})")
            box, before = page.locator(part).first.bounding_box(), page.evaluate("scrollY")
            x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            for kind, rise in [("Start", 0), *(("Move", 15 * n) for n in range(1, 8))]:
                touch.send(
                    "Input.dispatchTouchEvent",
                    {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y - rise}]},
                )
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            page.wait_for_function(f"scrollY > {before + 40} /* {part} */", timeout=10_000)


def test_no_webgl_is_explained(ships, visit):
    page = report(visit, ships, webgl=False)
    expect(page.locator(".object").first).to_contain_text("WebGL switched off")
    expect(page.locator(".object canvas")).to_have_count(0)


def test_a_studys_page_draws_its_steps_and_leads_to_their_curves_and_pictures(cli, visit):
    write(
        "study.py",
        "import triptych\nfrom PIL import Image\ndef first(): return 1\n"
        "def train(given: triptych.InputFile, out: triptych.Folder, rate: int):\n"
        "    Image.new('RGB', (9, 9)).save(out / '<b>.png')\n"
        "    return [{'epoch': e, 'loss': 1 / (rate + e)} for e in range(5)]",
    )
    write(
        "experiment/s.yaml",
        'steps:\n  first: {job: "study.py:first"}\n'
        '  train: {job: "study.py:train", job.given: first, job.rate: [1, 2]}',
    )
    assert cli("run", "experiment=s", "--config-dir", ".").status == 0
    page = visit("results/s", "report.html")
    expect(page.locator("#answer")).to_contain_text("2 steps, all complete")
    page.locator("svg a", has_text="train").click()
    expect(page.locator("#answer")).to_contain_text("rate=2")
    expect(page.locator(".js-plotly-plot").first).to_contain_text("epoch")
    assert page.evaluate("[...document.images].map(each => each.naturalWidth)") == [9, 9]
    assert "<b>.png" in page.inner_text("main")
