"""The images that every cell shares."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from lowlight.config.building import build
from lowlight.config.keys import Values
from lowlight.data.layouts import Listing, find_pairs
from lowlight.data.pairs import Pair
from lowlight.errors import LowlightError
from lowlight.photos.photo import Photo
from lowlight.photos.writing import write_photo
from lowlight.studies.reproduction.settings import training_command


@dataclass(frozen=True)
class Dataset:
    root: Path | None  # None for the downloaded LOL
    test: list[Pair]
    showcase: dict[str, Pair]
    hash: str  # of the files as they were given


def prepare(settings: Values) -> Dataset:
    root = settings["data"]["root"] and Path(settings["data"]["root"]).absolute()
    listing: Listing = build("data.source", training_command(settings, root).settings.data.source)
    if not listing.test:
        raise LowlightError(f"data.root: {root} needs a test part, in eval15/ or test/, for the methods to share")
    digest = listing.fingerprint()
    side, count = settings["budget"]["crop_to"], settings["budget"]["max_pairs"]
    if side or count:
        root = Path(settings["run_dir"], "data", f"{digest[:8]}-{side}-{count}").absolute()
        _write_reduced(listing, root, side, count)
        listing = find_pairs(root)
    return Dataset(root, list(listing.test), _showcase(settings["showcase"], list(listing.test)), digest)


def _write_reduced(listing: Listing, root: Path, side: int | None, count: int | None) -> None:
    train = listing.train[:: max(1, len(listing.train) // (count or len(listing.train)))][:count]
    parts = {"train": train, "val": listing.validation[:count], "test": listing.test}
    pairs = [(part, pair) for part, members in parts.items() for pair in members]
    for part, pair in tqdm(pairs, "cropping", leave=False, unit="pair", disable=None):
        paths = [root / part / kind / f"{pair.name}.png" for kind in ("low", "high")]
        if not all(path.exists() for path in paths):
            pictures = pair.load()
            square = busiest_square(pictures[1], side or max(pictures.shape))
            for path, pixels in zip(paths, pictures, strict=True):
                write_photo(path, Photo(pixels[square]), source=pair.files)


def busiest_square(pixels: np.ndarray, side: int) -> tuple[slice, slice]:
    """Where an image has the most edges, among squares half a side apart."""
    edges = np.hypot(*np.gradient(pixels.mean(2)))
    spans = [
        [slice(at, at + side) for at in range(0, max(0, length - side) + 1, -(-side // 2))] for length in edges.shape
    ]
    return max(itertools.product(spans[0], spans[1]), key=lambda square: edges[square].sum())


def _showcase(wanted: dict[str, str], test: list[Pair]) -> dict[str, Pair]:
    """In a data set that has none of the wanted images, its first and last stand in, under their own names."""
    by_name = {pair.name: pair for pair in test}
    missing = [label for label, name in wanted.items() if str(name) not in by_name]
    if len(missing) == len(wanted):
        return {f"Picture {pair.name}": pair for pair in (test[0], test[-1])}
    if missing:
        raise LowlightError(f"showcase.{missing[0]}: no test pair is called {wanted[missing[0]]}")
    return {f"{label} ({name})": by_name[str(name)] for label, name in wanted.items()}
