"""`lowlight validate`: choosing between models without a test set, on LOL's training pairs and on photos."""

import random
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image

from lowlight.data.layouts import find_pairs
from lowlight.data.pairs import match_folders
from lowlight.data.scenes import find_scenes, hold_out, signature
from lowlight.data.synthetic import Camera
from lowlight.errors import LowlightError
from lowlight.evaluation.pairs import evaluate_pairs
from lowlight.evaluation.scoring import Scorer, means
from lowlight.files import write_atomically
from lowlight.hardware.memory import keep_freed_memory
from lowlight.inference.methods import Method, load_method
from lowlight.inference.tiles import enhance_pixels
from lowlight.photos.colour import read_srgb
from lowlight.photos.finding import list_images
from lowlight.photos.photo import Photo, to_8_bits
from lowlight.photos.writing import write_photo
from lowlight.runs.outputs import check_ours

_SETS = {"new_scenes": "lol/val", "known_scenes": "lol/test", "darkened": "darkened"}
_OTHER_CAMERAS, _BACKLIT = "other_cameras", "backlit"  # folders that the user may add to a split
_LIFTED, _SHADOW_SIDE = 1.4, 512
_NEW_FRACTION, _KNOWN_PAIRS, _DARKENED = 0.08, 24, 40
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
    lpips = Scorer(names=["lpips_vgg"], device=device)
    places = _SETS | ({_OTHER_CAMERAS: _OTHER_CAMERAS} if (folder / _OTHER_CAMERAS).is_dir() else {})
    pairs = {name: match_folders(folder / place / "low", folder / place / "high") for name, place in places.items()}
    sets = {}
    for name in places:
        per_image, darkened = {}, name == "darkened"  # some of those are gray, and have no chroma
        scorer = Scorer(names=["psnr", "psnr_gt_mean", "ssim", *["chroma"] * (not darkened)])
        for pair, pixels, scored in evaluate_pairs(method, pairs[name][: _DARKENED if darkened else None], scorer):
            per_image[pair.name] = scored.scores
            if name == "known_scenes":
                per_image[pair.name] |= lpips(_middle(scored.output), _middle(pixels[1]))
        sets[name] = means(per_image)
    quality = fmean((own["psnr"] + own["psnr_gt_mean"]) / 2 + 20 * own["ssim"] for own in sets.values())
    rule = quality - 20 * sets["known_scenes"]["lpips_vgg"]
    found: dict[str, Any] = {name: {key: round(value, 4) for key, value in own.items()} for name, own in sets.items()}

    well_lit = [_changed(method, pair.load()[1]) for pair in pairs["darkened"]]
    found["well_lit"] = {"photos": len(well_lit), "under_40_db": sum(well_lit)}
    rule -= 10 * fmean(well_lit)
    if (folder / _BACKLIT).is_dir():
        lifted = [_shadow_gain(method, path) >= _LIFTED for path in list_images(folder / _BACKLIT)]
        found[_BACKLIT] = {"photos": len(lifted), "lifted": sum(lifted)}
        rule -= 3 * (1 - fmean(lifted))
    return {"rule": round(rule, 3)} | found


def _changed(method: Method, photo: np.ndarray) -> bool:
    """Whether it comes back at less than 40 dB."""
    return bool(np.square(enhance_pixels(method, photo) - photo.astype(np.float32)).mean() > 255**2 / 10**4)


def _shadow_gain(method: Method, path: Path) -> float:
    """How many times brighter the darkest third of a reduced copy of the photo gets."""
    photo = Image.fromarray(to_8_bits(read_srgb(path)))
    photo.thumbnail((_SHADOW_SIDE, _SHADOW_SIDE))
    before, after = (pixels.mean(2) for pixels in (np.asarray(photo), enhance_pixels(method, np.asarray(photo))))
    darkest = before <= np.quantile(before, 1 / 3)
    return float(after[darkest].mean() / max(before[darkest].mean(), 0.01))


def _middle(pixels: np.ndarray) -> np.ndarray:
    top, left = (max(0, length - _LPIPS_SIDE) // 2 for length in pixels.shape[:2])
    return pixels[top : top + _LPIPS_SIDE, left : left + _LPIPS_SIDE]
