"""The callback, in a user's own LightningModule."""

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from lowlight.optim import MatrixSTNAdam
from lowlight.training import OutputWeights

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


class Mine(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.net, self.validated = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)), None
        self.data = TensorDataset(*torch.randn(2, 32, 3))

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch):
        return nn.functional.mse_loss(self(batch[0]), batch[1])

    def validation_step(self, _):
        self.validated = {name: tensor.clone() for name, tensor in self.state_dict().items()}

    def configure_optimizers(self):
        return MatrixSTNAdam(self.parameters(), lr=0.1, warmup=0, forgetting=1)


def fit(folder, epochs, *callbacks, resume=None):
    module, saver = Mine(), ModelCheckpoint(folder, save_last=True)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=epochs, callbacks=[*callbacks, saver], **quiet)
    trainer.fit(module, DataLoader(module.data, 4), DataLoader(module.data, 32), ckpt_path=resume)
    return module, trainer


def same(first, second):
    torch.testing.assert_close(dict(first), dict(second), rtol=0, atol=0)


def test_it_validates_saves_and_leaves_x_tilde_and_resumes_from_x(tmp_path):
    plain, trainer = fit(tmp_path / "plain", 2)
    with trainer.optimizers[0].output_weights(plain, DataLoader(plain.data, 4)):
        expected = {name: tensor.clone() for name, tensor in plain.state_dict().items()}
    assert not torch.equal(expected["net.0.weight"], plain.net[0].weight)

    module, trainer = fit(tmp_path / "whole", 2, OutputWeights())
    trainer.save_checkpoint(tmp_path / "after.ckpt")
    saved = [torch.load(tmp_path / name, weights_only=True) for name in ("whole/last.ckpt", "after.ckpt")]
    for found in (module.validated, module.state_dict(), *(checkpoint["state_dict"] for checkpoint in saved)):
        same(found, expected)
    for checkpoint in saved:
        same(checkpoint["callbacks"]["OutputWeights"]["x"], plain.state_dict())

    fit(tmp_path / "half", 1, OutputWeights())
    same(fit(tmp_path / "rest", 2, OutputWeights(), resume=tmp_path / "half/last.ckpt")[0].state_dict(), expected)
