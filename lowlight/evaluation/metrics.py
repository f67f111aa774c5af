"""Scores of 8-bit pictures at full size: each image first, then the mean."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import piq
from kornia.color import rgb_to_grayscale
from torch import Tensor
from tqdm import tqdm

from lowlight.data.pairs import match_folders
from lowlight.errors import LowlightError
from lowlight.evaluation.perceptual import LPIPS, MAX_PIXELS, load_lpips
from lowlight.messages import log
from lowlight.photos.pixels import to_tensor
from lowlight.settings.folder import METRICS_VERSION
from lowlight.settings.schema import MIN_SIDE

Scores = dict[str, float]


def score(output: np.ndarray, reference: np.ndarray, lpips: LPIPS | None = None) -> Scores:
    """For two (h, w, 3) pictures. Identical ones get a PSNR of 80 dB."""
    x, y = to_tensor(output), to_tensor(reference)
    scores = {"psnr": piq.psnr(x.double(), y.double()).item(), "ssim": _ssim(x, y), "ssim_y": _ssim(_luma(x), _luma(y))}
    if lpips is not None and x[0, 0].numel() > MAX_PIXELS:
        log.warning(
            f"LPIPS is left out for a picture of more than {MAX_PIXELS // 10**6} megapixels, and so is its mean"
        )
    elif lpips is not None:
        scores[lpips.name] = lpips(x, y)
    return scores


def _ssim(x: Tensor, y: Tensor) -> float:
    return float(piq.ssim(x, y, downsample=False))  # by default piq pools large images, which hides noise


def _luma(image: Tensor) -> Tensor:
    """BT.601, from 16 to 235."""
    return (16 + 219 * rgb_to_grayscale(image)) / 255


def means(per_image: Mapping[str, Scores]) -> Scores:
    """Of the metrics that every image has."""
    rows = list(per_image.values())
    return {name: fmean(row[name] for row in rows) for name in rows[0] if all(name in row for row in rows)}


def summarize(per_image: Mapping[str, Scores]) -> dict[str, Any]:
    return {"format_version": METRICS_VERSION, **means(per_image), "per_image": dict(per_image)}


def describe(scores: Mapping[str, Any]) -> str:
    names = [name for name in scores if name.startswith(("psnr", "ssim", "lpips_", "loss"))]
    return "  ".join(f"{name} {scores[name]:.4f}" for name in names)


def score_folders(outputs: Path, references: Path, lpips: str = "vgg") -> dict[str, Any]:
    """Every output against the reference of its name. Unmatched names and sizes are refused."""
    pairs = match_folders(outputs, references)
    network = load_lpips(lpips)
    per_image = {}
    for pair in tqdm(pairs, "scoring", leave=False, unit="image", disable=None):
        output, reference = pair.load()
        if min(output.shape[:2]) < MIN_SIDE:
            raise LowlightError(f"{pair.files[0]} is too small to score: each side needs {MIN_SIDE} pixels")
        per_image[pair.files[0].relative_to(outputs).as_posix()] = score(output, reference, network)
    return summarize(per_image)
