"""`hydra/launcher=triptych`: Hydra's own suites for plug-ins, then what this launcher adds."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hydra.extra.pytest_plugin import hydra_restore_singletons, hydra_sweep_runner  # noqa: F401
from hydra.test_utils import launcher_common_tests as common

import triptych
from tests.support import computed, rows, values, write

pytestmark = pytest.mark.slow
QUICK = "hydra.launcher.report=false"
APP = """
import logging, os, time, hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

class Tool:
    def __init__(self, size): self.size = size

@hydra.main(version_base=None, config_path="conf", config_name="app")
def main(cfg):
    logging.getLogger("app").info("rate is %s", cfg.rate)
    offset = int(open(hydra.utils.to_absolute_path("offset.txt")).read())
    with open(cfg.model, "w") as file:
        file.write(str(cfg.rate))
    while cfg.rate == 3 and os.path.exists("hang"):
        open(hydra.utils.to_absolute_path("hanging/now"), "w").close(), time.sleep(1)
    return 10 // cfg.rate * cfg.db.port * hydra.utils.instantiate(cfg.tool).size + offset

if __name__ == "__main__":
    OmegaConf.register_new_resolver("twice", lambda x: 2 * int(x))
    main()
"""
CONFIG = """defaults: [{db: small}, _self_]
rate: 1
password: hunter-2-hunter
model: ${hydra:runtime.output_dir}/model.txt
stamp: ${now:%H-%M-%S-%f}
tool: {_target_: __main__.Tool, size: "${twice:${oc.env:SIZE,1}}"}
"""


@pytest.mark.parametrize(("launcher_name", "overrides"), [("triptych", [QUICK])])
class TestAsALauncher(common.LauncherTestSuite):
    pass


@pytest.mark.parametrize(
    ("launcher_name", "overrides"), [("triptych", [QUICK, "hydra.sweeper.max_batch_size=2"])]
)
class TestUnderABatchedSweeper(common.BatchedSweeperTestSuite):
    pass


@pytest.mark.parametrize(
    ("task_launcher_cfg", "extra_flags"), [({}, ["-m", "hydra/launcher=triptych", QUICK])]
)
class TestInAnApp(common.IntegrationTestSuite):
    pass


def write_app():
    write("app.py", APP), write("conf/app.yaml", CONFIG), write("offset.txt", "0")
    write("conf/db/small.yaml", "port: 1"), write("conf/db/large.yaml", "port: 100")
    return [sys.executable, "app.py", "-m", "hydra/launcher=triptych", "hydra.launcher.name=r"]


def launched(*words, **variables):
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return 0 if "complete already" in done.stderr else len(computed(triptych.load("r"))), values()


def test_an_app_is_reused_whatever_its_dated_folder_and_recomputed_after_any_edit():
    words = *write_app(), QUICK, "db=small,large", "rate=1,2"
    assert launched(*words) == (4, [20, 10, 2000, 1000])
    results = triptych.load("r")
    assert [(p["job_db"], p["job_rate"]) for p in rows(results, "points")][1] == ("small", 2)
    assert "rate is 2" in rows(results, "tasks")[1]["log"]
    assert results.file(1, "model.txt").read_text() == "2"
    assert "artifacts/1/.hydra/config.yaml" in results.manifest["withheld"]["files"]
    write("conf/db/small.yaml", "port: 1  # as it was")
    assert launched(*words, "hydra.sweep.dir=later", "hydra.job.chdir=null")[0] == 0
    assert Path("later/3/model.txt").read_text() == "2" and Path("later/3/app.log").exists()
    write("conf/db/small.yaml", "port: 2")
    assert launched(*words) == (2, [40, 20, 2000, 1000])
    write("offset.txt", "1")
    assert launched(*words, "hydra.job.chdir=true") == (4, [41, 21, 2001, 1001])
    assert launched(*words, "hydra.job.chdir=true", SIZE="2") == (4, [81, 41, 4001, 2001])


def test_an_app_that_reads_its_jobs_number_is_not_reused_under_another():
    words = *write_app(), QUICK
    write("app.py", APP.replace("+ offset", "* 0 + HydraConfig.get().job.num"))
    assert launched(*words, "rate=1,2") == launched(*words, "rate=2,1") == (2, [0, 1])


def test_seeds_are_averaged_even_if_the_app_reads_its_number(cli):
    words = *write_app(), QUICK, "rate=1,2", "+seed=1,2"
    write("app.py", APP.replace("+ offset", "+ HydraConfig.get().job.num / 100"))
    launched(*words)
    assert "±" in (shown := cli("show", "r").out) and "number" not in shown


def test_a_copy_computes_nothing_and_an_edited_config_outdates_the_run(cli, monkeypatch):
    Path("first").mkdir(), monkeypatch.chdir("first")
    words = *write_app(), QUICK, "rate=1,2"
    write("app.py", "import os\nos.environ['ROOT'] = os.getcwd()\n" + APP)
    config = CONFIG.replace("password: hunter-2-hunter", "root: ${oc.env:ROOT}")
    write("conf/app.yaml", config.replace("${oc.env:SIZE,1}", "1"))
    assert launched(*words, DATA=str(Path.cwd()))[0] == 2
    monkeypatch.chdir(shutil.copytree(".", "../second"))
    assert launched(*words, DATA=str(Path.cwd()))[0] == 0
    write("conf/db/small.yaml", "port:  1  # as it was")
    assert "changed" not in cli("show", "r").out
    write("conf/db/small.yaml", "port: 2")
    assert "conf/db/small.yaml changed" in cli("show", "r").out


def test_batches_make_one_run_and_a_failure_is_a_short_message():
    words = *write_app(), "hydra.sweeper.max_batch_size=2"
    assert launched(*words, "rate=1,2,5")[1] == [20, 10, 4]
    assert [path.name for path in Path("results").glob("[!.]*")] == ["r"]
    done = subprocess.run([*words, "rate=1,0", "hydra.launcher.name=s"], capture_output=True)
    assert done.returncode == 1 and b"job 1 failed with ZeroDivisionError" in done.stderr
    assert b"Traceback" not in done.stderr and values(name="s") == [20]


def test_an_app_that_does_not_choose_the_launcher_imports_nothing_of_triptych():
    words = [sys.executable, "-X", "importtime", *write_app()[1:2]]
    imported = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert " hydra.core" in imported and " triptych" not in imported
