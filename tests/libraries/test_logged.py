"""Metrics that code logs for TensorBoard or Lightning become curves."""

import pytest

import triptych
from tests.support import command, function, python, rows, write

pytestmark = pytest.mark.libraries

APP = """
import lightning as L, torch
from lightning.pytorch.loggers import CSVLogger

class Line(L.LightningModule):
    def __init__(self, rate):
        super().__init__()
        self.rate, self.w = rate, torch.nn.Parameter(torch.zeros(1))

    def training_step(self, batch):
        self.log("train_loss", loss := ((self.w - batch) ** 2).mean())
        return loss

    def validation_step(self, batch):
        self.log("val_loss", ((self.w - batch) ** 2).mean())

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.rate)

def train(rate: float = 0.1, as_csv: bool = False):
    data = torch.utils.data.DataLoader(torch.ones(8), 4)
    quiet = dict(enable_progress_bar=False, enable_model_summary=False, log_every_n_steps=1)
    logger = CSVLogger("logs") if as_csv else True
    L.Trainer(max_epochs=9, logger=logger, **quiet).fit(Line(rate), data, data)
"""
HYDRA_APP = """
import hydra
from torch.utils.tensorboard import SummaryWriter

@hydra.main(version_base="1.3")
def main(cfg):
    home = hydra.core.hydra_config.HydraConfig.get().runtime.output_dir
    for part, more in ("train", 0), ("test", 1):
        writer = SummaryWriter(f"{home}/{part}")
        for step in range(3):
            writer.add_scalar("loss", cfg.rate * step + more, step, new_style=bool(more))
            writer.add_text("note", "words", step)
    return 7

main()
"""


@pytest.mark.parametrize("as_csv", ["true", "false"])
def test_a_lightning_app_that_returns_nothing_is_searched_and_pruned(as_csv):
    write("app.py", APP)
    ended = command(
        *(
            "run",
            "job=app.py:train",
            "job.rate=tag(log,interval(1e-3,0.1))",
            f"job.as_csv={as_csv}",
        ),
        *("search.minimize=logged.val_loss", "search.trials=8", "search.prune=epoch", "name=r"),
    )
    assert ended.returncode == 0, ended.stderr
    points, logged = (triptych.load("r").frame(table) for table in ("points", "logged"))
    done = points[points.state == "done"]
    assert done.objective.tolist() == pytest.approx((1 - 2 * done.job_rate) ** 36, rel=1e-3)
    epochs = logged.groupby("point").epoch.max()
    assert set(epochs[done.point]) == {8} and len(epochs.drop(done.point)[lambda e: e < 8]) > 0


def test_a_hydra_apps_event_files_are_read_beside_what_it_returns():
    python(
        HYDRA_APP.replace("main()", "import sys; sys.argv += WORDS; main()").replace(
            "WORDS", "['-m', '+rate=1,2', 'hydra/launcher=triptych']"
        )
    )
    results = triptych.load("latest")
    last = {"point": 1, "step": 2, "train/loss": 4.0, "test/loss": 5.0}
    assert rows(results, "logged")[-1] == last and results.frame().value.tolist() == [7, 7]


def test_a_resumed_task_continues_its_curve_and_a_hopeless_one_is_ended(cli):
    body = """
first = 2 * (out / "version_0").exists()
writer = SummaryWriter(out / f"version_{first}")
for step in range(first, 9):
    writer.add_scalar("loss", rate + first, step)
    writer.flush()
    assert first or step < 3 or rate > 5
    time.sleep(1000 * (step == 5 and rate > 5))
"""
    top = "import time, triptych\nfrom torch.utils.tensorboard import SummaryWriter"
    job = function(body, top, "out: triptych.Folder, rate=0")
    write("first.csv", "rate\n0\n1\n9\n")
    search = "search.minimize=results.loss", "search.prune=step", "search.trials=3"
    ended = cli("run", job, "job.rate=0,1,9", "points=first.csv", *search, "retries=1")
    assert ended.status == 0, ended.err
    curves = triptych.load("latest").frame("logged").groupby("job_rate").loss.agg(list)
    assert curves[0] == [0, 0, *[2] * 7] and curves[9] == [9]
