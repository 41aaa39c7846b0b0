import pytest

from tests.support import command, write


def test_the_help_fits_a_screen(cli):
    lines = cli("--help").out.splitlines()
    assert len(lines) <= 45 and "Use a cluster:" in lines


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("triptych re", ["report ", "rerun "]),
        ("triptych run job=gr", ["grid ", "grid_formula "]),
        ("triptych run experiment=life_sti", ["life_stills "]),
        ("triptych run job=grid job.co", ["job.cols=", "job.count="]),
        ("triptych run job.file=", []),
        ("triptych run --dr", ["--dry-run "]),
        ("triptych show m", ["mine "]),
    ],
)
def test_tab_completes_commands_keys_and_runs(cli, monkeypatch, line, offered):
    write("results/mine/manifest.json", "{}")
    monkeypatch.setenv("COMP_LINE", line)
    assert cli("completion", "triptych", line.split()[-1], "run").out.splitlines() == offered


@pytest.mark.slow
def test_the_tour_fits_a_screen():
    done = command("run")
    assert done.returncode == 0 and "Next, sweep a function" in done.stdout
    assert sum(1 + len(line) // 100 for line in done.stdout.splitlines()) <= 30
