"""`lowlight.evaluate`, for scripts and notebooks. The command line calls it too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import nn

from lowlight.data.layouts import find_test_set
from lowlight.errors import LowlightError
from lowlight.evaluation.evaluate import evaluate_listings
from lowlight.evaluation.scoring import Scorer
from lowlight.evaluation.subjects import load_subject
from lowlight.hardware.memory import return_freed_memory
from lowlight.models.outputs import OutputKey


def evaluate(
    data: str | Path | Sequence[str | Path],
    weights: str | Path | None = None,
    *,
    model: str | nn.Module | None = None,
    method: str | None = None,
    output_key: OutputKey | None = None,
    metrics: Sequence[str] | None = None,
    lpips: str = "vgg",
    precision: str | None = None,
    output: str | Path | None = None,
    config_dirs: Sequence[str | Path] = (),
    device: str = "auto",
) -> dict[str, Any]:
    """Enhances a test set and scores the outputs. It returns what `lowlight evaluate --json` prints.

    Args:
        data: a folder or a CSV list. For a list of those, the result has each one's under its path.
        weights: a run folder, a file, or the name of shipped weights. By default `model` as it is, or Retinex+.
        model: a module; or the class of `weights` that are not for one of our networks, as in "mynet.Net".
        method: a classical method in place of a network, or "input".
        output: a new folder for the scores and the images, which `lowlight table` reads.
        device: for a network and for LPIPS, as for `Enhancer`. Classical methods run on the CPU.
    """
    if lpips not in ("vgg", "alex", "none"):
        raise LowlightError(f"lpips must be vgg, alex or none, not {lpips!r}")
    if precision not in (None, "auto", "float32", "bfloat16"):
        raise LowlightError(f"precision must be auto, float32 or bfloat16, not {precision!r}")
    roots = [Path(data)] if isinstance(data, str | Path) else list(map(Path, data))
    listings = {root: find_test_set(root) for root in roots}
    subject = load_subject(None if weights is None else Path(weights), method, model, precision, output_key, device)
    paired = any(listing.paired for listing in listings.values())
    names = metrics.split(",") if isinstance(metrics, str) else metrics
    scorer = Scorer(lpips if paired else "none", names, config_dirs, device=device)
    try:
        results = evaluate_listings(listings, subject, scorer, None if output is None else Path(output))
    finally:
        return_freed_memory()
    return results[str(roots[0])] if isinstance(data, str | Path) else results
