"""A summary answers for each problem, and does not take an easy problem for a good setting."""

import pytest

import triptych
from tests.support import function

BODY = (
    "return {{'loss': {{'easy': 0, 'hard': 5}}[{0}] + abs(rate - len({0} + 'xy' * ({0} < 'f')))}}"
)


def job(key):
    return function(BODY.format(key), parameters=f"{key}='easy', rate=1"), f"job.{key}=easy,hard"


@pytest.mark.parametrize("key, is_warned", [("dataset", True), ("organ", True), ("model", False)])
def test_the_easier_problem_is_warned_of(cli, key, is_warned):
    said = cli("run", "-m", *job(key), "job.rate=4,6").out
    assert (f"{key}=easy is the easier problem" in said and f"by=job.{key}" in said) == is_warned


def test_by_gives_an_answer_for_each_problem(cli, refusal):
    words = "-m", *job("dataset"), "job.rate=4,6", "name=r"
    cli("run", *words)
    said = cli("run", *words, "by=job.dataset").out
    assert "For dataset=easy, the lowest loss is 0, with rate=6" in said
    assert "For dataset=hard, the lowest loss is 5, with rate=4" in said and "Warning" not in said
    assert triptych.load("r").best("loss", "min", dataset="hard") == 2
    with pytest.raises(triptych.InputError, match="like dataset='easy'"):
        triptych.load("r").best("loss", "min")
    assert "Did you mean job.dataset" in refusal(*words, "by=job.datset")
