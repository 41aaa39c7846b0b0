import lightning
import torch


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3, 1)

    def training_step(self, batch, _):
        loss = (self.layer(batch) ** 2).mean()
        self.log("loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def f(k: int):
    lightning.seed_everything(k)
    trainer = lightning.Trainer(max_epochs=2, enable_progress_bar=False, log_every_n_steps=1)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.randn(8, 3), batch_size=4))
    return round(float(trainer.callback_metrics["loss"]), 5)
