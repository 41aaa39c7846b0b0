import re
import shlex
from pathlib import Path

import pytest

import triptych
from tests.release.keys_page import keys_page
from tests.support import ROOT, rows
from triptych.api import prepare
from triptych.cli.arguments import parse
from triptych.config.config_folders import Catalogue

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "results/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.mark.slow
@each_page
def test_the_commands_work(page, cli):
    printed = ""
    for file, language, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text)
        elif language == "python":
            exec(text, {})
        elif language == "sh":
            for _, *words in map(shlex.split, text.splitlines()):
                status, out, err = cli(*words)
                assert status == 0, (words, err)
                printed += f" {' '.join(out.split())}"
        elif language == "output":
            for line in text.splitlines():
                assert " ".join(line.strip("─").split()) in printed
        elif language == "bash":
            for line in re.findall(r"(?<![=\w])triptych (?!help)(\w.*)", text):
                args = parse(shlex.split(line.replace("s3://bucket/runs", "results")))
                if args.command in ("run", "submit"):
                    assert prepare(args.overrides, args.multirun, None).size
    if page.name == "own-job.md":
        assert max(row["steps"] for row in rows(triptych.load("latest"), "chains")) == 261


@each_page
def test_the_links_hold(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_keys_page_and_the_help_are_current(cli):
    assert (ROOT / "docs/keys.md").read_text() == keys_page()
    shown = cli("help").out
    assert all(f"  {key} " in shown for key in re.findall(r"^\| `(.*?)`", keys_page(), re.M))
    assert cli("--version").out == f"triptych {triptych.__version__}\n"


@pytest.mark.parametrize("job", Catalogue().options("job"))
def test_every_column_is_documented(job):
    text = (ROOT / "docs/analysis.md").read_text()
    module = (ROOT / f"conf/job/{job}.yaml").read_text().split()[-1]
    for name, schema in __import__(module, fromlist=["JOB"]).JOB.tables.items():
        columns = schema.names[:2] if name == "season_metrics" else schema.names
        assert f"| `{name}` | {', '.join(columns)} |" in text


def documented_minima():
    """By (p, n)."""
    found = {}
    for p, tens, cells in re.findall(
        r"^\| (\d) \| (\d+) \|(.*)\|$", (ROOT / "docs/grid.md").read_text(), re.M
    ):
        found |= {
            (int(p), int(tens) + i): int(cell)
            for i, cell in enumerate(cells.split("|"))
            if cell.strip()
        }
    return found


@pytest.mark.slow
def test_the_table_of_minima_is_what_the_experiment_gives(run):
    minima, points = documented_minima(), prepare(["experiment=grid_records"], False, None).points
    assert set(minima) == {
        (point.config.p, point.config.n) for point in points if point.config.p != 5
    }
    for row in rows(run("experiment=grid_records", "job.n=6,11"), "grid_optima"):
        assert row["min_white"] == minima.get((row["p"], row["rows"]), row["rows"] ** 2 // 5)
