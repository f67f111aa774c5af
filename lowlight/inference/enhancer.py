"""The Python interface to enhancing."""

import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from lowlight.errors import LowlightError
from lowlight.inference.methods import load_method
from lowlight.inference.plan import Job, plan
from lowlight.inference.tiles import enhance_layers
from lowlight.messages import log
from lowlight.photos.photo import Photo
from lowlight.photos.reading import read_photo
from lowlight.photos.writing import write_photo

_LAYERS = ("reflectance", "illumination")


class Enhancer:
    """The shipped network, the one in a `weights` file, or a classical `method`. `brightness` scales the result.

    `model` names the class of weights that are not for one of our networks, as in "mynet.Net".
    """

    def __init__(
        self,
        weights: str | Path | None = None,
        method: str | None = None,
        brightness: float = 1.0,
        precision: str = "auto",
        model: str | None = None,
    ) -> None:
        if not 0 < brightness < math.inf:
            raise LowlightError(f"brightness must be above 0, not {brightness}")
        self._method, self._brightness = load_method(weights, method, precision, model), brightness

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """(h, w, 3) RGB pixels, uint8 or uint16, in and out."""
        if pixels.dtype not in (np.uint8, np.uint16) or pixels.shape[2:] != (3,) or not pixels.size:
            raise LowlightError(f"pixels must be (h, w, 3) uint8 or uint16, not {pixels.shape} {pixels.dtype}")
        return enhance_layers(self._method, pixels, ["enhanced"], self._brightness)["enhanced"]

    def enhance_files(
        self,
        inputs: str | Path | Iterable[str | Path],
        output_dir: str | Path,
        *,
        layers: bool = False,
        compare: bool = False,
        overwrite: bool = False,
    ) -> list[Path]:
        """Takes files and folders, and returns the results' paths. If some fail, it does the rest and then raises."""
        sources = [Path(inputs)] if isinstance(inputs, str | Path) else [Path(path) for path in inputs]
        jobs = plan(sources, Path(output_dir), [*_LAYERS * layers, *["compare"] * compare])
        failures = []
        with logging_redirect_tqdm([log]):
            for job in tqdm(jobs, "enhancing", unit="photo", leave=False, disable=None):
                try:
                    self._do(job, overwrite)
                except LowlightError as error:
                    if len(jobs) == 1:
                        raise
                    log.error(error)
                    failures.append(job.source)
        if failures:
            raise LowlightError(f"{len(failures)} of {len(jobs)} photos were not enhanced, the first {failures[0]}")
        return [job.outputs["enhanced"] for job in jobs]

    def _do(self, job: Job, overwrite: bool) -> None:
        for path in job.outputs.values():
            if not overwrite and (path.exists() or path.is_symlink()):
                raise LowlightError(f"{path} exists; --overwrite replaces it")
        photo = read_photo(job.source)
        names = [name for name in job.outputs if name != "compare"]
        try:
            results = enhance_layers(self._method, photo.pixels, names, self._brightness)
        except LowlightError as error:
            raise LowlightError(f"{job.source}: {error}") from error
        for name, path in job.outputs.items():
            if name == "enhanced":
                write_photo(path, dataclasses.replace(photo, pixels=results[name]))
            else:
                pixels = np.hstack([photo.pixels, results["enhanced"]]) if name == "compare" else results[name]
                info = photo.info if photo.colours == "RGB" else {}
                write_photo(path, Photo(pixels, bits=8 * pixels.itemsize, info=info))
