import tempfile
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter


def f(k: int):
    with tempfile.TemporaryDirectory() as folder:
        with SummaryWriter(folder) as writer:
            writer.add_scalar("loss", k, 0)
        return len(list(Path(folder).iterdir()))
