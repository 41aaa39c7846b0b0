"""`triptych table`."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest
from scipy import stats

import triptych
from tests.support import require, write

HOSTILE = [r"[a]_b & 5% \input{x} #$ ^~", "=α|β <b>*名* --"]  # noqa: RUF001
TABLE = "table", "r", "--value", "acc", "--rows", "method", "--columns", "job.data", "--best", "max"


def score(rng, seed, method, data, size=1):
    place = ["best", "close", *HOSTILE].index(method)
    noise = rng.normal(0, 0.01, 4)[place]
    is_lost = (place, data, seed) == (3, "b", 0)
    return {"acc": float("nan") if is_lost else [0.9, 0.895, 0.8, 0.7][place] + noise}


@pytest.fixture(autouse=True)
def results():
    keys = {"method": ["best", "close", *HOSTILE], "data": ["a", "b"], "seed": range(6)}
    return triptych.sweep(score, **keys, name="r", report=False, executor="inline")


def test_bold_follows_paired_tests_with_holms_correction(cli, results):
    assert cli(*TABLE, "-o", "t.csv").status == 0
    rows = [
        row for row in csv.DictReader(Path("t.csv").read_text().splitlines()) if row["data"] == "a"
    ]
    frame = results.frame().query("job_data == 'a'")
    own = [frame.acc[frame.job_method == name] for name in ("best", "close", *HOSTILE)]
    own[:2] = sorted(own[:2], key=lambda each: -each.mean())
    ps = sorted(stats.ttest_rel(own[0], each).pvalue for each in own[1:])
    expected = [3 * ps[0], max(3 * ps[0], 2 * ps[1]), ps[2]]
    assert sorted(float(row["p_holm"]) for row in rows if row["p_holm"]) == pytest.approx(expected)
    assert [row["bold"] for row in rows] == ["true", "true", "false", "false"]
    assert float(rows[2]["sd"]) == pytest.approx(own[2].std()) and rows[3]["method"][:2] == "'="


def test_markdown_says_what_it_shows_and_what_is_missing(cli):
    text = cli(*TABLE, "--spread", "ci").out
    assert "95% confidence interval over 6 seeds" in text and "(5/6) |" in text
    assert text.count("**") == 8 and r"\|β \<b\>\*" in text


@pytest.mark.slow
def test_the_latex_compiles(cli):
    assert cli(*TABLE, "-o", "t.tex").status == 0
    write(
        "p.tex",
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}",
    )
    words = [require(shutil.which("pdflatex"), "pdflatex"), "-halt-on-error", "p.tex"]
    done = subprocess.run(words, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-900:]
    assert Path("t.tex").read_text().count("boldmath") == 4


def test_a_key_that_is_left_out_is_never_averaged_over(cli):
    assert "--only data=a" in cli(*TABLE[:6]).err
    assert "With data=b" in cli(*TABLE[:6], "--only", "data=b").out
    assert "Did you mean acc" in cli("table", "r", "--value", "ac", "--rows", "method").err
