import pytest

from tests.support import free_port, write
from triptych.base import machine
from triptych.base.text import redact
from triptych.runs.duckdb_connection import connect


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/a/b", "a/memory.max"),
        ("4:memory:/slurm/job", "memory/slurm/job/memory.limit_in_bytes"),
    ],
)
def test_memory_is_the_control_groups(tmp_path, monkeypatch, groups, file):
    monkeypatch.setattr(machine, "SYSTEM_ROOT", tmp_path)
    write("proc/self/cgroup", groups), write(f"sys/fs/cgroup/{file}", "123000000")
    assert machine.total_memory() == 123_000_000


def test_memory_is_slurms_and_is_not_judged_for_a_cluster(monkeypatch, cli):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "50"), monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    assert "this machine has 104.9 MB" in cli("run", "job=grid", "job.n=64").err
    nowhere = f"127.0.0.1:{free_port()}"
    assert "no Ray cluster" in cli("submit", "--address", nowhere, "job=grid", "job.n=64").err


def test_duckdb_keeps_its_own_limit_where_that_is_lower():
    with connect(memory_limit="64MiB") as connection:
        assert connection.sql("select current_setting('memory_limit')").fetchall() == [
            ("64.0 MiB",)
        ]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (
            "abfss://box@acct.dfs.core.windows.net/runs",
            "abfss://box@acct.dfs.core.windows.net/runs",
        ),
        ("abfs://acct:key@host/box?sv=1&sig=s", "abfs://host/box?sv=1&sig=***"),
        ("s3://id:se/cret@bucket/x", "s3://bucket/x"),
        ("s3://bucket/x@1", "s3://bucket/x@1"),
    ],
)
def test_credentials_alone_are_cut_from_a_url(url, shown):
    assert redact(url) == shown
