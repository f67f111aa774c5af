"""The Python interface to enhancing."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from torch import nn

from lowlight.errors import LowlightError
from lowlight.inference.batch import Batch, Options
from lowlight.inference.images import AnyImage, through_pixels
from lowlight.inference.methods import load_method
from lowlight.inference.plan import plan
from lowlight.inference.tiles import enhance_layers
from lowlight.models.outputs import OutputKey

_LAYERS = ("reflectance", "illumination")
_MOST_STOPS = 8


class Enhancer:
    """The shipped network, the one in a `weights` file, or a classical `method`.

    `strength` blends the input (0) with the enhanced image (1). `exposure` then makes that brighter or darker, in
    stops, and clips nothing. `brightness` multiplies the result.
    `model` is a module, which is used as it is unless `weights` fill it. Or it names the class of weights that are not
    for one of our networks, as in "mynet.Net". `output_key` says which item of its tuple or dict is the image.
    `device` is "cpu", "cuda", "cuda:N" or "mps". "auto" takes a CUDA GPU if there is one, but does not move a module.
    """

    def __init__(
        self,
        weights: str | Path | None = None,
        method: str | None = None,
        brightness: float = 1.0,
        precision: str = "auto",
        model: str | nn.Module | None = None,
        exposure: float = 0.0,
        device: str = "auto",
        output_key: OutputKey | None = None,
        strength: float = 1.0,
    ) -> None:
        if not 0 <= strength <= 1:
            raise LowlightError(f"strength must be from 0 to 1, not {strength}")
        if not 0 < brightness < math.inf:
            raise LowlightError(f"brightness must be above 0, not {brightness}")
        if not abs(exposure) <= _MOST_STOPS:
            raise LowlightError(f"exposure must be from -{_MOST_STOPS} to {_MOST_STOPS} stops, not {exposure}")
        self._method = load_method(weights, method, precision, model, device, output_key)
        self._layers = partial(
            enhance_layers, self._method, brightness=brightness, exposure=exposure, strength=strength
        )

    def __call__(self, pixels: AnyImage) -> AnyImage:
        """Takes an sRGB image, and returns one of the same kind.

        It is an (h, w, 3) array of uint8 or uint16; a PIL image; or a (3, h, w) or (n, 3, h, w) tensor, of uint8 or
        of floats in [0, 1].
        """
        return through_pixels(pixels, lambda own: self._layers(own, ["enhanced"])["enhanced"])

    def enhance_files(
        self,
        inputs: str | Path | Iterable[str | Path],
        output_dir: str | Path,
        *,
        layers: bool = False,
        compare: bool = False,
        overwrite: bool = False,
        skip_existing: bool = False,
        format: str | None = None,
        quality: int | None = None,
        strip_location: bool = False,
        sequence: bool = False,
    ) -> list[Path]:
        """Takes files and folders, and returns the results' paths. If some fail, it does the rest and then raises."""
        if quality is not None and quality not in range(1, 101):
            raise LowlightError(f"quality must be a whole number from 1 to 100, not {quality}")
        if overwrite and skip_existing:
            raise LowlightError("give overwrite or skip_existing, not both")
        sources: Sequence[str | Path] = [inputs] if isinstance(inputs, str | Path) else list(inputs)
        if not sources:
            return []
        planned = plan(list(map(Path, sources)), Path(output_dir), [*_LAYERS * layers, *["compare"] * compare], format)
        options = Options(overwrite, skip_existing, quality, strip_location, sequence)
        Batch(self._method, self._layers, options).run(planned)
        return [job.outputs["enhanced"] for job in planned.jobs]
