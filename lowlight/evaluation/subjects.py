"""What is evaluated, and what is known of its training."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from torch import nn

from lowlight.data.checks import LEAKS, Problems
from lowlight.data.listing import Listing
from lowlight.errors import LowlightError
from lowlight.inference.methods import Method, load_method
from lowlight.messages import log
from lowlight.models.outputs import OutputKey
from lowlight.models.weights import find_weights
from lowlight.runs.identity import run_settings
from lowlight.runs.stored import read_config, read_result
from lowlight.runs.training_images import read_training_images


@dataclass(frozen=True)
class Subject:
    """Without a `method`, the inputs are scored as they are."""

    method: Method | None
    about: dict[str, Any]  # flat settings, by which a table names it and groups its seeds
    trained_on: Collection[str] = ()  # digests of images, if it is a run's or is shipped
    run_result: dict[str, Any] = field(default_factory=dict)  # if that run has finished

    def own_test_set(self, listing: Listing) -> Listing:
        """If the listing is all of the run's own data, with no test folder: the pairs that the run held out."""
        result = self.run_result
        if listing.train or not result or self._fingerprint("data") != listing.fingerprint():
            return listing
        held_out = [pair for pair in listing.test if f"{pair.name}.png" in result["per_image"]]
        if not held_out:
            return listing
        log.info(f"the run trained on this data, so only its {len(held_out)} {result['scored_on']} images are scored")
        return replace(listing, test=held_out)

    def known_leaks(self, scored: str) -> Problems:
        """What the run found, if it scored these very images. Only it has seen the scenes that it trained on."""
        problems = self.run_result.get("data_problems", {}) if self._fingerprint("scored") == scored else {}
        return {heading: lines for heading, lines in problems.items() if heading in LEAKS}

    def _fingerprint(self, name: str) -> str | None:
        return self.run_result.get("fingerprints", {}).get(name)


def _is_run(folder: Path) -> bool:
    """People delete a finished run's checkpoint, which is its largest file."""
    with suppress(LowlightError, OSError):
        return (folder / "last.ckpt").exists() or (
            "stages" in read_result(folder) and (folder / "config.yaml").exists()
        )
    return False


def load_subject(
    weights: Path | None,
    method: str | None,
    model: str | nn.Module | None,
    precision: str | None,
    output_key: OutputKey | None = None,
    device: str = "auto",
) -> Subject:
    """A run's weights keep the precision that the run was scored in. Others default to float32."""
    if method == "input" and weights is None and model is None:
        return Subject(None, {"method": method})
    if method is not None:
        return Subject(load_method(weights, method, "float32", model, output_key=output_key), {"method": method})
    about: dict[str, Any] = {"weights": str(weights or "retinex_plus"), "model": model}
    if isinstance(model, nn.Module):
        about = {"weights": weights and str(weights), "model": type(model).__name__}
    path, result = find_weights(weights), {}
    if path.is_file() and _is_run(path.parent):
        command = read_config(path.parent)[0]
        about = run_settings(command) | {"file": path.name}
        precision = precision or command.settings.precision
        if (path.parent / "metrics.json").exists():
            result = read_result(path.parent)
    about |= {"evaluated_in": precision or "float32"} | ({} if output_key is None else {"output_key": output_key})
    loaded = load_method(weights, None, about["evaluated_in"], model, device, output_key)
    return Subject(loaded, about, read_training_images(path), result)
