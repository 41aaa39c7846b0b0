"""A command's flags and optional arguments, and the counts that it prints."""

import pytest

from tests.support import values, write
from triptych.programs.output_parser import rows_in

SCRIPT = "import json, sys\nprint(json.dumps({'value': ' '.join(sys.argv[1:])}))"
TRAINING = """
import sys
lr = float(sys.argv[1])
for epoch in 1, 2:
    for done in 0, 128:
        print(f"Train Epoch: {epoch} [{done}/256 ({done / 2.56:.0f}%)]\\tLoss: {3 - lr * epoch}")
    right = int(10 + 15 * lr * epoch)
    print(f"Test set: Average loss: {2 - lr * epoch}, Accuracy: {right}/64 ({right / .64:.0f}%)")
"""


@pytest.mark.parametrize(
    "word, override, expected",
    [
        ("{--dry-run}", "job.dry_run=true,false", ["--dry-run", ""]),
        ("{-n:steps}", "job.steps=0,null", ["-n 0", ""]),
        ("{--layers}", "job.layers=[8,4],[2]", ["--layers 8 4", "--layers 2"]),
        ("--rate={rate:.2f?}", "job.rate=0.5,null", ["--rate=0.50", ""]),
        ("{file?}", "seed=0", [""]),
    ],
)
def test_a_word_can_be_a_flag_or_be_left_out(sweep, word, override, expected):
    write("echo.py", SCRIPT)
    sweep(override, "--", "python", "echo.py", word)
    assert values() == expected


@pytest.mark.parametrize(
    "line, row",
    [
        ("Accuracy: 16/64", {"Accuracy": 0.25}),
        ("epoch=3/10 kept: 1/4 (25%)", {"epoch": 3, "kept": 0.25}),
        ("rule=3/23 x=1", {"rule": "3/23", "x": 1}),
    ],
)
def test_a_count_out_of_a_whole_is_a_share(line, row):
    assert list(rows_in([line], "auto", None)) == [row]


def test_the_best_rate_is_found_in_a_training_log(cli):
    write("train.py", TRAINING)
    said = cli("run", "-m", "job.lr=0.1,1.0", "--", "python", "train.py", "{lr}").out
    assert "Accuracy at the last train_Epoch is 0.625, with lr=1.0" in said
    assert "with lr=0.1" not in said
