import random
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import triptych
from tests.support import OWN, PROBE, computed, marked, marks, own_job, started, wait_for, write, xs
from triptych.base.location import Location
from triptych.store.packing import PART_BYTES
from triptych.store.segment_log import SegmentLog


@pytest.mark.slow
@given(st.randoms(use_true_random=True))
def test_logs_agree_with_a_dict_through_writes_merges_and_other_writers(tmp_path_factory, rng):
    folder = Location.parse(str(tmp_path_factory.mktemp("log")))
    logs, written, own = [SegmentLog(folder), SegmentLog(folder)], {}, [{}, {}]
    for _ in range(120):
        which, key, value = rng.randrange(2), rng.randbytes(20), rng.randbytes(rng.randrange(50))
        logs[which].put(key, value)
        own[which][key] = value
        if rng.random() < 0.8:
            logs[which].write(), logs[which].merge()
            written |= own[which]
        if rng.random() < 0.05:
            logs[which], own[which] = SegmentLog(folder), dict(written)
        for asked in rng.sample(list(own[which]), min(2, len(own[which]))):
            assert set(logs[which].get(asked)) == {own[which][asked]}
    fresh = SegmentLog(folder)
    assert all(set(fresh.get(key)) == {value} for key, value in written.items())
    assert not list(fresh.get(b"x" * 20))


def test_segments_stay_few_however_many_are_written():
    log, keys = (
        SegmentLog(Location.parse("log")),
        [random.Random(n).randbytes(20) for n in range(999)],
    )
    for key in keys:
        log.put(key, key), log.write(), log.merge()
    assert len(list(Path("log").iterdir())) <= 45
    assert all(list(log.get(key)) == [key] for key in keys)


def test_a_large_result_is_stored_in_parts_and_a_lost_part_is_computed_again(cli):
    plan = "run.emit('t', {'x': (await run.one(task, 1))[:9000]})"
    own_job(f"return np.arange({PART_BYTES // 8 * 2}, dtype=float)", plan=plan)
    for n, tasks in ((1, 1), (2, 0), (3, 1)):
        assert cli("run", *OWN, f"job.n={n}", "executor=inline").status == 0
        assert xs() == list(range(9000)) and len(computed(triptych.load("latest"))) == tasks
        parts = list(Path("results/.store/parts").iterdir())
        assert len(parts) >= 2
        n == 2 and parts[0].write_bytes(b"damaged")


def test_points_that_ask_for_one_task_at_once_share_it(cli, monkeypatch):
    monkeypatch.setattr("triptych.executors.inline.InlineExecutor.capacity", 4)
    plan = (
        "async for x in run.stream(task, [7, 8, 9]):\n    run.emit('t', {'x': x})\n"
        "    if cfg.n == 1: break"
    )
    own_job(plan=plan)
    assert cli("run", "-m", *OWN, "job.n=1,2,3", "executor=inline").status == 0
    assert xs() == [7, 7, 8, 9, 7, 8, 9] and len(computed(triptych.load("latest"))) <= 3


@pytest.mark.slow
@pytest.mark.parametrize("executor", ["inline", "ray"])
def test_a_kill_keeps_what_was_finished_some_seconds_before(run, executor):
    keys = "job.tasks=400", "job.pause=0.02", marked()
    with started("run", *PROBE, *keys, f"executor={executor}") as driver:
        wait_for(lambda: len(marks()) > 20)
        finished = len(marks()) - 2
        time.sleep(3)
        driver.kill()
    assert len(computed(run("job=probe", *keys))) <= 400 - finished


def test_an_old_store_does_no_harm_and_clean_removes_it(run, cli):
    write(old := f"results/.store/ab/{'c' * 38}", "from an earlier release")
    assert len(computed(run("job=probe"))) == 4
    assert cli("clean", "--unused").status == 0 and not Path(old).exists()


@pytest.mark.slow
def test_clean_shows_sizes_and_can_drop_only_the_old_or_the_unused(run, cli):
    def stored():
        return cli("run", "-m", *PROBE, "job.salt=1,2", "--dry-run").out.count(" yes")

    run("job=probe", "job.salt=1"), Path(run("job=probe", "job.salt=2").path).rename("gone")
    shown = cli("clean", "--dry-run").out
    assert "results of probe" in shown and "Would free" in shown and stored() == 2
    assert cli("clean", "--older-than", "1").status == 0 and stored() == 2
    assert cli("clean", "--unused").status == 0 and stored() == 1
    assert cli("clean", "--older-than", "0").status == 0 and stored() == 0
