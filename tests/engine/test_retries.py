"""`retries=N` tries a failed task again, with its checkpoint."""

import pytest

import triptych
from tests.support import function, rows, values

FLAKY = """
tries = len(os.listdir(out))
(out / str(tries)).touch()
if tries < n:
    {failure}
return tries
"""


def attempts():
    return [task["attempts"] for task in rows(triptych.load("latest"), "tasks")]


@pytest.mark.parametrize("failure", ["raise OSError('flaky')", "os._exit(3)"])
def test_a_task_goes_on_from_its_checkpoint_until_its_retries_run_out(cli, failure):
    body = FLAKY.format(failure=failure)
    job = function(body, "import os, triptych", "out: triptych.Folder, n: int")
    ended = cli("run", "-m", job, "job.n=0,2,3", "retries=2", "name=r")
    assert ended.status == 1 and "is tried again" in ended.err
    assert values() == [0, 2] and attempts() == [1, 3, 3]
    assert cli("run", "-m", job, "job.n=0,2,3", "name=r").status == 0
    assert values() == [0, 2, 3] and attempts() == [0, 0, 1]


def test_a_retry_that_adds_nothing_does_not_cost_the_checkpoint(sweep):
    body = (
        "is_resumed = (out / 'state').exists()\n"
        "is_resumed or (out / 'state').touch()\n"
        "os.mkdir(f'tries/{len(os.listdir(\"tries\"))}')\n"
        "assert len(os.listdir('tries')) > 2\n"
        "return is_resumed"
    )
    top = "import os, triptych\nos.makedirs('tries', exist_ok=True)"
    sweep(function(body, top, "out: triptych.Folder"), "retries=2", "ignore=[tries]")
    assert values() == [True]
