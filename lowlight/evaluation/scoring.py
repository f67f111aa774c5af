"""Scores of images at full size: each image first, then the mean."""

import inspect
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from lowlight.config.building import blame, build_callable
from lowlight.config.keys import nearest
from lowlight.config.schema import MIN_SIDE
from lowlight.data.pairs import match_folders
from lowlight.errors import LowlightError
from lowlight.evaluation.catalogue import Entry, catalogue
from lowlight.hardware.devices import choose_device
from lowlight.messages import log
from lowlight.photos.pixels import to_tensor
from lowlight.runs.stored import METRICS_VERSION

Scores = dict[str, Any]  # a number; or None, where a metric is not defined for an image


class Scorer:
    """Making one gets whatever weights its metrics need, so that a failed download shows before the work.

    Args:
        names: the metrics to use. By default all, and of LPIPS's the one that `lpips` names.
        validation: if so, by default only those that are quick enough for it.
        device: where LPIPS runs, as `choose_device` takes it. The other metrics run on the CPU.
        insists: whether a named metric that is not defined for some image is an error.
    """

    def __init__(
        self,
        lpips: str = "none",
        names: Sequence[str] | None = None,
        config_dirs: Sequence[str | Path] = (),
        validation: bool = False,
        device: str = "cpu",
        insists: bool = True,
    ) -> None:
        known = catalogue(config_dirs)
        for name in set(names or ()) - set(known):
            raise LowlightError(
                f"there is no metric {name}; did you mean {nearest(name, known) or ' or '.join(known)}?"
            )
        self._insists = insists and names is not None
        usual = [name for name, e in known.items() if e.lpips in (None, lpips) and (e.in_validation or not validation)]
        self.entries: dict[str, Entry] = {name: known[name] for name in names or usual}
        self._metrics = {name: build_callable(f"metric {name}", entry.recipe) for name, entry in self.entries.items()}
        self._paired = {name for name, metric in self._metrics.items() if _takes_a_reference(metric)}
        for metric in self._metrics.values():
            if isinstance(metric, nn.Module):
                metric.eval()
            elif hasattr(metric, "to"):
                metric.to(choose_device(device))

    def about(self, paired: bool) -> dict[str, Any]:
        """What a table needs to know of each metric that applies. The recipe is only compared, and never built."""
        shown = {"title", "better", "digits"}
        return {
            name: e.model_dump(include=shown) | {"recipe": json.dumps(e.recipe, sort_keys=True)}
            for name, e in self.entries.items()
            if paired or name not in self._paired
        }

    @torch.no_grad()
    def __call__(self, output: np.ndarray, reference: np.ndarray | None = None, name: object = "an image") -> Scores:
        """For (h, w, 3) sRGB pixels of 8 or 16 bits. Without a reference, only the metrics that need none."""
        if min(output.shape[:2]) < MIN_SIDE:
            raise LowlightError(f"{name} is too small to score: each side needs {MIN_SIDE} pixels")
        if self._insists and reference is None and self._paired:
            raise LowlightError(f"{min(self._paired)} needs a reference, and {name} has none")
        images, scores = [to_tensor(pixels) for pixels in (output, reference) if pixels is not None], {}
        for key, metric in self._metrics.items():
            if reference is not None or key not in self._paired:
                with blame(f"metric {key}, on {name}", Exception):
                    value = float(metric(*images[: 1 + (key in self._paired)]))
                if self._insists and not math.isfinite(value):
                    raise LowlightError(f"{key} is not defined for {name}")
                scores[key] = value if math.isfinite(value) else None
        return scores


def _takes_a_reference(metric: Any) -> bool:
    parameters = inspect.signature(metric.forward if isinstance(metric, nn.Module) else metric).parameters.values()
    needed = [p for p in parameters if p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return len(needed) != 1


def means(per_image: Mapping[str, Scores]) -> Scores:
    """None for a metric that some image lacks: a mean of the rest would compare with nothing."""
    columns = {name: [row.get(name) for row in per_image.values()] for row in per_image.values() for name in row}
    return {name: None if None in values else fmean(values) for name, values in columns.items()}  # type: ignore[arg-type]


def summarize(per_image: Mapping[str, Scores]) -> dict[str, Any]:
    overall = means(per_image)
    for metric in (name for name, value in overall.items() if value is None):
        picture = next(name for name, scores in per_image.items() if scores.get(metric) is None)
        log.warning(f"{metric} has no mean, since it is not defined for {picture}")
    return {"format_version": METRICS_VERSION, **overall, "per_image": dict(per_image)}


def describe(scores: Mapping[str, Any]) -> str:
    """Of means, or of a whole result."""
    names = next(iter(scores["per_image"].values())) if "per_image" in scores else scores
    return "  ".join(
        f"{name} {'undefined' if scores.get(name) is None else format(scores[name], '.4f')}" for name in names
    )


def score_folders(outputs: Path, references: Path, scorer: Scorer) -> dict[str, Any]:
    """Every output against the reference of its name. Unmatched names and sizes are refused."""
    per_image = {}
    for pair in tqdm(match_folders(outputs, references), "scoring", leave=False, unit="image", disable=None):
        output, reference = pair.load()
        per_image[pair.files[0].relative_to(outputs).as_posix()] = scorer(output, reference, pair.files[0])
    return summarize(per_image)
