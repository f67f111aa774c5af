"""`lowlight validate`: choosing between models without a test set, on new scenes, known scenes and darkened photos."""

import random
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from lowlight.data.layouts import find_pairs
from lowlight.data.pairs import FilePair, match_folders
from lowlight.data.scenes import find_scenes, hold_out, signature
from lowlight.data.synthetic import Camera
from lowlight.errors import LowlightError
from lowlight.evaluation.pairs import evaluate_pairs
from lowlight.evaluation.scoring import Scorer, means
from lowlight.files import write_atomically
from lowlight.hardware.memory import keep_freed_memory
from lowlight.inference.methods import load_method
from lowlight.photos.colour import read_srgb
from lowlight.photos.finding import list_images
from lowlight.photos.photo import Photo, to_8_bits
from lowlight.photos.writing import write_photo
from lowlight.runs.outputs import check_ours

_SETS = {"new_scenes": "lol/val", "known_scenes": "lol/test", "darkened": "darkened"}
_NEW_FRACTION, _KNOWN_PAIRS = 0.08, 24
_WELL_LIT = 0.3  # the least mean level of a photo that is darkened
_LPIPS_SIDE = 160  # of the square in the middle of an image, which saves time
_CAMERA = Camera(min_stops=2.5, max_stops=7, full_well=20_000, read_noise=3)  # not the camera that training uses


def split(lol: Path, photos: Path, folder: Path) -> None:
    """Lays out LOL's training pairs in `folder`/lol, and darkened copies of the well-lit `photos` beside that."""
    check_ours("validate", folder, ["lol", "darkened"])
    pairs, paths = find_pairs(lol).train, list_images(photos)
    references = [pair.load()[1] for pair in pairs]
    scenes, new = hold_out(find_scenes(list(map(signature, references)), 30), _NEW_FRACTION, 50)
    rng = random.Random(0)
    known: list[int] = []
    for scene in rng.sample(scenes, len(scenes)):  # a pair whose scene stays in training, but whose reference does not
        own = [i for i in scene if sum(np.array_equal(references[i], references[j]) for j in scene) == 1]
        if len(scene) > 1 and own and len(known) < _KNOWN_PAIRS:
            known.append(rng.choice(own))
    parts = dict.fromkeys(new, "val") | dict.fromkeys(known, "test")
    for index, pair in enumerate(pairs):
        for side, path in zip(("low", "high"), pair.files, strict=True):
            place = folder / "lol" / parts.get(index, "train") / side
            write_atomically(place / f"{pair.name}{path.suffix}", path.read_bytes(), path)
    for index, path in enumerate(paths):
        if (high := to_8_bits(read_srgb(path))).mean() > 255 * _WELL_LIT:
            name = path.relative_to(photos).with_suffix(".png")
            for side, pixels in (("low", _CAMERA.darken(high, np.random.default_rng(index))), ("high", high)):
                write_photo(folder / "darkened" / side / name, Photo(pixels))


def score(folder: Path, weights: str, device: str = "auto") -> dict[str, Any]:
    """The means on each set of a `split`, and the `rule` that sums them up: higher is better."""
    for place in _SETS.values():
        if not (folder / place).is_dir():
            raise LowlightError(f"{folder / place} is missing; `lowlight validate split` makes it from enough images")
    keep_freed_memory()
    method = load_method(weights, None, "float32", device=device)
    scorer = Scorer(names=["psnr", "psnr_gt_mean", "ssim", "chroma"])
    lpips = Scorer(names=["lpips_vgg"], device=device)
    pairs = {name: match_folders(folder / place / "low", folder / place / "high") for name, place in _SETS.items()}
    sets = {}
    for name in _SETS:
        per_image = {}
        for pair, pixels, scored in evaluate_pairs(method, pairs[name], scorer):
            per_image[pair.name] = scored.scores
            if name == "known_scenes":
                per_image[pair.name] |= lpips(_middle(scored.output), _middle(pixels[1]))
        sets[name] = means(per_image)
    quality = fmean((own["psnr"] + own["psnr_gt_mean"]) / 2 + 20 * own["ssim"] for own in sets.values())
    rounded = {name: {key: round(value, 4) for key, value in own.items()} for name, own in sets.items()}

    # A well-lit photo is its own reference: it should come back unchanged.
    well_lit = [FilePair(pair.name, (pair.files[1], pair.files[1])) for pair in pairs["darkened"]]
    psnrs = [scored.scores["psnr"] for _, _, scored in evaluate_pairs(method, well_lit, Scorer(names=["psnr"]))]
    changed = {"photos": len(psnrs), "under_40_db": sum(psnr < 40 for psnr in psnrs)}
    return {"rule": round(quality - 20 * sets["known_scenes"]["lpips_vgg"], 3)} | rounded | {"well_lit": changed}


def _middle(pixels: np.ndarray) -> np.ndarray:
    top, left = (max(0, length - _LPIPS_SIDE) // 2 for length in pixels.shape[:2])
    return pixels[top : top + _LPIPS_SIDE, left : left + _LPIPS_SIDE]
