"""A report answers its reader's first question, on any screen."""

import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.pages.looking import downloaded
from tests.support import write

pytestmark = pytest.mark.slow
TRAIN = """
def train(rate: float, seed: int):
    assert rate < 5, f"{rate} diverges"
    for epoch in range(40):
        yield {"epoch": epoch, "loss": (rate - 1.5) ** 2 + seed / 10 + 1 / (1 + epoch)}
"""
SEARCH = "job.rate=tag(log,interval(0.5,4))", "search.minimize=results.loss", "search.trials=32"


@pytest.fixture
def train(cli):
    write("m.py", TRAIN)
    return lambda *words: cli("run", "job=m.py:train", "executor=inline", *words)


def test_a_sweep_gives_its_best_and_then_each_failure_once(train, visit):
    assert train("-m", "job.rate=1,3,6,7", "seed=range(4)", "name=s").status == 1
    page = visit("results/s/report.html")
    best, failed = page.locator("#answer p").all_inner_texts()
    assert "with rate=1" in best and "beyond the noise" in best and failed.startswith("8 points")
    expect(page.locator("pre", has_text="AssertionError")).to_have_count(1)
    expect(page.locator("#part1")).to_contain_text("7 other points failed there too")
    last = page.locator("#part2 h3").all_inner_texts()[-2:]
    assert "against" in last[0] and last[1] == "results"
    assert "rate=7" in page.locator("#part1 p", has_text="there too").inner_text()


def test_a_search_shows_its_winner_and_compares_with_a_sweep(train, cli, visit):
    train(*SEARCH, "name=search"), train("-m", "job.rate=1,3", "name=sweep")
    page = visit("results/search/report.html")
    expect(page.locator("#answer p")).to_contain_text(["The best config is rate=1."])
    best = page.locator('[data-name="The best trial\'s results"]').get_by_text("Download CSV")
    curve = list(csv.DictReader(downloaded(best).splitlines()))
    assert len(curve) == 40 and float(curve[-1]["loss"]) < 0.05
    expect(page.locator("[data-name=results] button").first).to_contain_text("first 1,000 rows")
    axes = "charts => charts.map(({layout: {xaxis}}) => [xaxis.title.text, xaxis.type])"
    assert ["rate", "log"] in page.eval_on_selector_all(".js-plotly-plot", axes)
    said = visit(cli("report", "sweep", "search").out.strip()).inner_text("#answer")
    assert "sweep is a sweep of 2 points. The lowest loss at the last epoch is 0.275" in said
    assert "search is a search. The best config" in said and "share no" in said


def test_each_answer_stands_under_its_question(cli, visit):
    write(
        "experiment/two.yaml",
        "sweeps:\n  - {job: grid, job.n: '7,8'}\n"
        "  - {job: life, job.rule: \"['3D4..7/6','3D5..7/6']\", job.pattern: cube.txt, "
        "job.census: true}",
    )
    write("cube.txt", "##\n##\n\n##\n##")
    out = cli("run", "experiment=two", "--config-dir", ".", "executor=inline", "name=two").out
    assert "Grid. On a black grid" in out and "min_white" not in out
    page = visit("results/two/report.html")
    said = page.inner_text("#answer")
    order = [
        said.index(words) for words in ("run of p blacks", "2 of 2", "(soups)", "1 still life")
    ]
    assert order == sorted(order)
    assert page.locator(".chart").first.locator(".xtick").all_text_contents() == ["7", "8"]


@pytest.fixture
def league(run):
    teams = ["Curaçao", *(f"The United Rovers of Town {n}" for n in range(19))]
    played = [f"{teams[n % 20]},{teams[(n * 3 + 1) % 20]},{n % 3},{n % 2}" for n in range(80)]
    write("l.csv", "\n".join(["home,away,home_goals,away_goals", *played, f"Curaçao,{teams[2]},,"]))
    return run("job=replay", "job.file=l.csv", "job.fit=true").path


def test_names_are_found_without_accents_and_blanks_sort_last(league, visit):
    page = visit(league, "report.html")
    expect(page.locator("#answer p").first).to_contain_text("The leaderboard is headed by")
    leaders = page.locator(".table", has=page.locator("th", has_text="losses"))
    leaders.locator("input").fill("curacao")
    expect(leaders.locator("tbody tr")).to_contain_text(["Curaçao"])
    scores = page.locator(".table", has=page.locator("th", has_text="log loss"))
    for _ in range(2):
        scores.locator("th", has_text="log loss").click()
        expect(scores.locator("tbody tr").last).to_contain_text("spicy")
    expect(page.locator("main")).to_contain_text("kalman is a Kalman filter")
    page.fill(".story input", "curacao")
    expect(page.locator(".story .record")).to_contain_text("Curaçao is number")
    expect(page.locator(".story .coming")).to_contain_text("Against The United Rovers of Town 1")


@pytest.mark.parametrize(
    "words",
    [
        "job=grid job.n=7 job.count=true",
        "job=life job.rule=4555 job.soups=50 job.census=true",
        "job=figures job.rule=4555",
        "job=season job.players=24 job.outcome=skill",
        "job=matchmaker job.hours=1",
        "job=replay job.file=l.csv job.fit=true",
    ],
)
def test_no_heading_is_a_columns_name(league, run, cli, words):
    run(*words.split(), "name=r")
    page = Path("results/r/report.html").read_text().partition("</main>")[0]
    headings = re.findall(r"<th\b[^>]*>([^<]*)", page)
    assert len(headings) > 10 and not [name for name in headings if "_" in name]
    assert not re.search(r"_.*\n─", cli("show").out)


def test_on_a_phone_no_figure_or_label_is_off_the_screen(league, visit):
    page = visit(league, "report.html", on_a_phone=True)
    past = "parts => parts.filter((part) => part.getBoundingClientRect().right > innerWidth).length"
    assert page.locator(".cards").count() and page.locator(".legendtext").count() > 6
    assert page.eval_on_selector_all("td, .legendtext", past) == 0
    scrolled = "bars => bars.filter((bar) => bar.getAttribute('height') > 0).length"
    assert page.eval_on_selector_all(".legend .scrollbar", scrolled) == 0
