"""Scoring and timing one method or network for both tables, and keeping its images for the figures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from lowlight.config.keys import Values
from lowlight.evaluation.pairs import enhance_and_score, evaluate_pairs
from lowlight.evaluation.scoring import Scorer
from lowlight.hardware.devices import choose_device
from lowlight.hardware.memory import keep_freed_memory
from lowlight.inference.methods import Learned, Method, load_method
from lowlight.inference.tiles import enhance_layers
from lowlight.models import Network, Survey, load_model
from lowlight.photos.photo import Photo
from lowlight.photos.writing import write_photo
from lowlight.studies.reproduction.dataset import Dataset
from lowlight.studies.reproduction.figures import ADJUSTED_WHITE
from lowlight.studies.reproduction.rows import DENOISERS


def table_scorer(settings: Values) -> Scorer:
    names = ["psnr", "ssim", "ssim_y"]
    if settings["lpips"] != "none":
        names.append(f"lpips_{settings['lpips']}")
    return Scorer(names=names, device=settings["device"])


@dataclass(frozen=True)
class _Shown:
    """Scales the adjusted illumination down. It is mostly above 1, and would be stored as plain white."""

    method: Method

    @property
    def grid(self) -> tuple[int, int] | None:
        return self.method.grid

    def survey(self, overview: Tensor) -> Survey | None:
        return self.method.survey(overview)

    def __call__(self, image: Tensor, survey: Survey | None = None) -> dict[str, Tensor]:
        layers = dict(self.method(image, survey))
        return layers | {"adjusted": layers["adjusted"] / ADJUSTED_WHITE}


def add_noise(pixels: np.ndarray, sigma: float, seed: int) -> np.ndarray:
    white = np.iinfo(pixels.dtype).max
    noisy = pixels + np.random.default_rng(seed).normal(0, sigma * (white // 255), pixels.shape)
    return noisy.round().clip(0, white).astype(pixels.dtype)


def measure_x(weights: Path, checkpoint: dict[str, Any] | None, data: Dataset, device: str) -> dict[str, Any]:
    """If the run's result is x~: PSNR and SSIM of x, the weights at which it took its last gradient step."""
    if not checkpoint:
        return {}
    optimizer = checkpoint["stage"]["optimizer"]
    rule = optimizer.get("inner", optimizer)  # in whitened coordinates
    if not any("output" in own for own in rule["state"].values()):
        return {}
    model = load_model(weights)
    model.load_state_dict(checkpoint["state_dict"])
    method, scorer = Learned(Network(model.to(choose_device(device)))), Scorer(names=["psnr", "ssim"])
    return {"x": {pair.name: scored.scores for pair, _, scored in evaluate_pairs(method, data.test, scorer)}}


def measure(row: str, weights: Path | None, settings: Values, data: Dataset, pictures: Path) -> dict[str, Any]:
    """Without `weights`, the row is a classical method or "input". Networks run in float32 on all hardware."""
    keep_freed_memory()
    scorer = table_scorer(settings)
    method: Method | None
    if weights is not None:
        method = load_method(weights, None, "float32", device=settings["device"])
    else:
        method = None if row == "input" else load_method(None, row, "float32")
    shown = {pair.name: index for index, pair in enumerate(data.showcase.values())}
    per_image, noisy = {}, {}
    for pair, pixels, scored in evaluate_pairs(method, data.test, scorer):
        per_image[pair.name] = scored.scores | {"seconds": scored.seconds}
        if pair.name not in shown:
            continue
        images = {"low-enhanced": scored.output} | _layers(row, method, *pixels)
        if row in ("input", *DENOISERS):
            noisy_pair = np.stack([add_noise(pixels[0], **settings["noise"]), pixels[1]])
            scored = enhance_and_score(method, noisy_pair, scorer, pair.files[0])
            noisy[pair.name] = scored.scores | {"seconds": scored.seconds}
            images["noisy-enhanced"] = scored.output
        for name, image in images.items():
            write_photo(pictures / f"{shown[pair.name]}-{name}.png", Photo(image), source=pair.files)
    return {"per_image": per_image, "noisy": noisy}


def _layers(row: str, method: Method | None, low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    """What the figures show of a row besides its outputs: the references, and the layers of networks and of LIME."""
    if method is None:
        return {"high-enhanced": high}
    if not isinstance(method, Learned) and row != "lime":
        return {}
    inputs = {"low": low, "high": high} if row == "stnadam_sarah" else {"low": low}
    return {
        f"{kind}-{layer}": image
        for kind, pixels in inputs.items()
        for layer, image in enhance_layers(_Shown(method), pixels, ["reflectance", "illumination", "adjusted"]).items()
    }
