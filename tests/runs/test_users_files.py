"""No command loses a user's file: only what Triptych wrote, and can recognise, may go."""

from pathlib import Path

import pytest

import triptych
from tests.support import function, write

each_kind = pytest.mark.parametrize("kind", ["file", "folder", "link"])


def put(kind, place):
    """Puts something of the user's at a place, and gives a check that it is still there."""
    write(target := Path("elsewhere/mine.txt").absolute(), "mine")
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    if kind == "link":
        Path(place).symlink_to(target)
    else:
        write(f"{place}/notes.txt" if kind == "folder" else place, "mine")

    def is_there(where=place):
        own = Path(where, "notes.txt") if kind == "folder" else Path(where)
        return own.read_text() == target.read_text() == "mine" and own.is_symlink() == (
            kind == "link"
        )

    return is_there


@pytest.fixture
def r(sweep):
    job = function(
        "(out / 'a').write_bytes(bytes(99_999))\nreturn n",
        "import triptych",
        "out: triptych.Folder, n=1",
    )
    return lambda *more: sweep(job, "name=x", *more)


@each_kind
@pytest.mark.parametrize("flags", [[], ["--unused"], ["--older-than", "0"]], ids=str)
def test_clean_leaves_what_else_a_linked_store_holds(cli, r, kind, flags):
    (
        Path("scratch").mkdir(),
        Path("results").mkdir(),
        Path("results/.store").symlink_to("../scratch"),
    )
    places = (
        "thesis",
        "results/paper",
        "tasks/f/todo",
        "parts/list",
        "files/scan",
        "uses/x2",
        "work/plan",
    )
    checks = [put(kind, f"scratch/{place}") for place in places]
    r()
    assert cli("clean", *flags).status == 0 and all(check() for check in checks)
    assert r("name=y") == (0 if flags == ["--unused"] else 1)


@each_kind
def test_clean_versions_leaves_notes_and_edits(cli, r, kind):
    r(), r("job.n=2", "overwrite=true")
    check = put(kind, "results/x/.versions/1/results/notes")
    write("results/x/.versions/1/_source/sim.py", "edited")
    assert "Kept" in cli("clean", "--versions", "x").out and check()
    assert Path("results/x/.versions/1/_source/sim.py").read_text() == "edited"
    assert not list(Path("results/x/.versions").rglob("*.parquet"))


@pytest.mark.parametrize("file", ["_source/sim.py", "results/part-00000.parquet", "artifacts/0/a"])
def test_an_edit_inside_a_run_folder_is_kept_in_a_version(cli, r, file):
    r(), write(f"results/x/{file}", "edited"), r()
    assert Path("results/x/.versions/1", file).read_text() == "edited"
    assert cli("verify", "x").status == 0


def test_fetch_keeps_an_edited_copy(cli, r):
    r(), Path("results").rename("far"), cli("fetch", "far/x")
    write("results/x/_source/sim.py", "edited")
    assert cli("fetch", "far/x").status == 0
    assert Path("results/x/.versions/1/_source/sim.py").read_text() == "edited"


@each_kind
@pytest.mark.parametrize("place", ["results/x", "results/.x.new", "results/.x.old"])
def test_something_in_a_runs_place_is_refused_and_stays(cli, kind, place):
    check = put(kind, place)
    status, _, err = cli("run", function("return 1"), "name=x")
    assert status == 2 and "Traceback" not in err and check()


@each_kind
@pytest.mark.parametrize(
    ("words", "page"),
    [
        ("report x y", "comparison.html"),
        ("report x", "results/x/report.html"),
        ("view p.txt", "view.html"),
    ],
)
def test_a_page_with_no_output_flag_goes_beside_the_users_own(cli, r, kind, words, page):
    r(), r("name=y"), write("p.txt", "3D version=1 size=5\nx=1 y=1 z=1 rule=3D5..7/6\no!")
    check = put(kind, page)
    for _ in "ab":  # the second time, it replaces its own
        assert Path(cli(*words.split()).out.strip()) == Path(page.replace(".html", "-2.html"))
        assert check()


def test_an_edited_report_outlives_the_run_that_replaces_it(cli, r):
    r("report=true")
    page = Path("results/x/report.html")
    page.write_text(edited := page.read_text().replace("<h1>", "<h1>Figure 2: "))
    Path("results/x/tasks/part-00000.parquet").unlink()
    r("report=true")
    assert page.read_text() == edited and triptych.load("x").version == 1


@pytest.mark.slow
def test_rerun_writes_only_to_copies(cli, sweep):
    body = (
        "names = [n for n in os.listdir('data')]\n"
        "open('data/summary.txt', 'w').write('made')\nreturn len(names)"
    )
    write("data/a.txt", ""), sweep(function(body, "import os"), "name=x")
    write("data/summary.txt", "edited")
    assert (
        "is reproduced" in cli("rerun", "x").out
        and Path("data/summary.txt").read_text() == "edited"
    )


def test_rerun_will_not_write_over_an_edit_at_a_whole_path(cli, sweep):
    place = Path("model.txt").absolute()
    sweep(function(f"open({str(place)!r}, 'w').write('made')"), "name=x"), write(place, "edited")
    assert "Move it away" in cli("rerun", "x").err and place.read_text() == "edited"
