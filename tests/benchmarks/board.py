"""The board: how soon it opens and shows a row, and what it costs a run."""

import shutil
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from tests.benchmarks.measure import Figure, in_turns, ratio, seconds
from tests.board.serving import board, get
from tests.support import command, function, started, wait_for

CHART = "document.querySelector('.js-plotly-plot')"


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def many_runs():
    command("run", "-m", function("return {'loss': n}"), "job.n=1,2", "name=r", "report=false")
    for number in range(999):
        shutil.copytree("results/r", f"results/r{number}")
    with browser_page() as page, board() as address:

        def opening():
            page.goto(address)
            page.wait_for_selector("#runs li")

        first, again = seconds(opening), seconds(opening, 3)
    yield Figure(
        "the board opens on 1,000 runs, the moment it has started",
        first,
        "s",
        None,
        1,
        f"again: {again:.2g} s",
    )


def new_rows():
    body = (
        "for step in range(20):\n    yield {'step': step, 'at': time.time()}\n    time.sleep(1.3)"
    )
    with (
        browser_page() as page,
        board() as address,
        started("run", function(body, "import time"), "name=x"),
    ):
        page.goto(address)
        page.get_by_role("link", name="x").click()
        delays = []
        for count in range(5, 15):
            page.wait_for_function(f"{CHART}?.data?.[0].y.length >= {count}", polling=50)
            delays.append(time.time() - page.evaluate(f"{CHART}.data[0].y[{count - 1}]"))
    yield Figure(
        "a new row is drawn, at worst of 10",
        max(delays),
        "s",
        None,
        2,
        f"median {median(delays):.2g} s",
    )


def long_curves():
    body = (
        "while n == 1000 and not os.path.exists('go'): time.sleep(0.1)\n"
        "return pd.DataFrame({'step': range(10_000), 'loss': n / np.arange(1, 10_001)})"
    )
    job = function(body, "import os, time, numpy as np, pandas as pd")
    words = "run", "-m", job, "job.n=range(1,1001)", "name=x", "ignore=[go]", "report=false"
    with browser_page() as page, board() as address, started(*words) as driver:
        page.goto(address)

        def opening():
            page.goto(address.partition("?")[0] + "runs/x/report.html", timeout=120_000)
            page.wait_for_selector("body[data-tables][data-charts] .js-plotly-plot")

        wait_for(lambda: "999 of" in get(address, "/rows").text, 600)
        time.sleep(5)
        first, again = seconds(opening), seconds(opening, 2)
        yield Figure(
            "1,000 curves of 10,000 rows open, while they run",
            first,
            "s",
            detail=f"again: {again:.2g} s",
        )
        page.goto("about:blank"), Path("go").touch(), driver.communicate()
        first, again = seconds(opening), seconds(opening, 2)
        yield Figure("… and once they have ended", first, "s", detail=f"again: {again:.2g} s")


def cost_to_a_run():
    body = (
        "for step in range(100):\n    yield {'step': step, 'loss': sum(range(n + 1_200_000)) % 97}"
    )
    words = "run", "-m", function(body), "job.n=range(8)", "name=x", "report=false"
    with board() as address:

        def run(is_watched):
            shutil.rmtree("results", ignore_errors=True)
            with started(*words) as driver:
                stamp = ""
                while is_watched and driver.poll() is None:
                    answer = get(address, "/runs/x/report.html", **{"X-Stamp": stamp})
                    stamp = answer.headers.get("X-Stamp", stamp)
                    with suppress(psutil.TimeoutExpired):
                        driver.wait(0.4)
                driver.communicate()

        run(True)
        times = in_turns(lambda: run(True), lambda: run(False))
    yield ratio(
        "a run on both cores: time with its page open elsewhere, over without", *times, None, 1.03
    )


BENCHMARKS = (many_runs, new_rows, long_curves, cost_to_a_run)
