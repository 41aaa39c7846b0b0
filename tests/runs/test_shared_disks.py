"""Disks where `flock` holds on one node or on none, and stores that write in place."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
from pyarrow import fs

from tests.support import function, started, values, wait_for, write
from triptych import RunError
from triptych.base import leases
from triptych.base.location import Location
from triptych.runs.publish import claim, draft_of

NO_FLOCK = "import fcntl\nfcntl.flock = lambda *_: None"
HELD = """(out / 'saved').write_text('x')
print(file=open('starts.log', 'a'))
while os.path.exists('hold'): time.sleep(0.05)
return (out / 'saved').read_text()"""


@pytest.mark.slow
def test_runs_and_clean_keep_apart_where_flock_does_nothing(cli):
    write("site/sitecustomize.py", NO_FLOCK), write("hold", "")
    job = function(HELD, "import os, time, triptych", "out: triptych.Folder")
    words, env = ("run", job, "ignore=[hold]"), os.environ | {"PYTHONPATH": "site"}
    with started(*words, "name=a", env=env) as first:
        wait_for(Path("starts.log").exists)
        with started(*words, "name=a", env=env) as same, started(*words, env=env) as other:
            assert "Waiting for it" in same.stderr.readline()
            wait_for(lambda: len(list(Path("results/.store").glob("*/*/saved"))) == 2)
            assert cli("clean").status == 0
            Path("hold").unlink()
            assert [each.wait(60) for each in (first, same, other)] == [0, 0, 0]
    assert values(name="a") == ["x"] and Path("starts.log").read_text() == "\n\n"


def test_a_lock_left_by_another_node_is_taken_over_and_its_holder_publishes_nothing(monkeypatch):
    monkeypatch.setattr(leases, "SECONDS", 2.5)
    out, said = Location.parse("results"), []
    with claim(out, "a", said.append):
        marker = Path("results/.locks/a.lease").read_text()
    write("results/.locks/a.lease", re.sub(r"host(name)?=.*", r"host\1=another", marker))
    with claim(out, "a", said.append):
        assert said == ["Another process is running a. Waiting for it."]
        with pytest.raises(RunError, match="took over"), draft_of(out / "a") as draft:
            Path("results/.locks/a.lease").unlink()
            write("results/.locks/a.lease", marker)
    assert draft.exists() and not Path("results/a").exists()


def test_a_reader_never_meets_the_empty_file_of_a_store_that_writes_in_place(tmp_path, monkeypatch):
    system = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    (tmp_path / "run").mkdir()
    file = replace(Location.parse("run/manifest.json"), system=system, path="run/manifest.json")
    file.write(b"old")
    upload = Location._upload

    def killed_at_the_start(self, target, data):
        if target != file:
            return upload(self, target, data)
        system.open_output_stream(target.path).close()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Location, "_upload", killed_at_the_start)
        file.write(b"new")
    assert file.read() == b"new" and list(file.parent.files()) == ["manifest.json"]
    file.write(b"")
    assert file.read() == b"" and len(list(Path("run").iterdir())) == 1
