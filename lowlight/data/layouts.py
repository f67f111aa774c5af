"""Finding the pairs of a data set in its folder. What plays no part there is refused or named."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lowlight.data.pairs import (
    HIGH,
    LOW,
    FilePair,
    Pair,
    fingerprint,
    images_by_name,
    match_folders,
    match_in_one_folder,
)
from lowlight.errors import LowlightError
from lowlight.photos.finding import is_stray

_TRAIN = ("our485", "train", "training", "trainset", "train_set")
_VALIDATION = ("val", "valid", "validation", "validate", "valset", "val_set", "dev")
_TEST = ("eval15", "test", "testing", "testset", "test_set", "eval", "evaluation")
_CLUTTER = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Listing:
    """A data set before it is decoded. An empty part is filled with scenes held out from `train`."""

    train: Sequence[Pair]
    validation: Sequence[Pair] = ()
    test: Sequence[Pair] = ()
    synthetic: bool = False
    paired: bool = True
    unused: Sequence[Path] = ()  # files and folders that are in no pair

    @property
    def parts(self) -> tuple[Sequence[Pair], ...]:
        return self.train, self.validation, self.test

    def fingerprint(self) -> str:
        """Of all its files' contents."""
        return fingerprint(path for part in self.parts for pair in part for path in pair.files)


def find_pairs(root: Path) -> Listing:
    """Reads root/{low,high} or root/{train,val,test}/{low,high}, under their usual names and in any letter case."""
    if not root.is_dir():
        raise LowlightError(f"data.root: {root} is not a folder")
    candidates = [root] if _is_data_set(root) else [child for child in _children(root) if _is_data_set(child)]
    if len(candidates) > 1:
        raise LowlightError(
            f"data.root holds several data sets; name one of {', '.join(map(str, candidates))}. "
            "If they are the splits of one, call them train/, val/ and test/"
        )
    if not candidates:
        raise LowlightError(
            f"data.root: {root} holds neither low/ and high/, nor our485/ or train/ with those inside. "
            "For a folder of well-lit photos add data=synthetic, and for dark ones alone data=unpaired"
        )
    top = candidates[0]
    train, validation, test = _splits(top)
    if train and _holds_pairs(top):
        raise LowlightError(f"{top} holds pairs of its own beside those in {train}. Move them into a split, or away")
    for child in _children(top):
        if child not in (train, validation, test) and child.name.lower() not in LOW + HIGH and _is_data_set(child):
            raise LowlightError(
                f"{child} holds pairs, but its name is no split's. Call it train, val or test, or move it away"
            )
    return _listing(root, _pairs(train or top), _pairs(validation), _pairs(test))


def find_unpaired(root: str | None) -> Listing:
    """Dark photos in root, or in root/{train,val,test}. Where such a folder has a low/, they are the ones in that."""
    if root is None:
        raise LowlightError("data=unpaired needs data.root, a folder of dark photos")
    if not Path(root).is_dir():
        raise LowlightError(f"data.root: {root} is not a folder")
    train, validation, test = _splits(Path(root))
    folders = [folder and (_child(folder, LOW) or folder) for folder in (train or Path(root), validation, test)]
    found = [images_by_name(folder) if folder else {} for folder in folders]
    held_out = {path for part in found[1:] for path in part.values()}
    found[0] = {name: path for name, path in found[0].items() if path not in held_out}
    if not found[0]:
        raise LowlightError(f"data.root: {root} holds no photos to train on")
    return _listing(Path(root), *([FilePair(name, (path,)) for name, path in part.items()] for part in found))


def find_test_set(root: Path) -> Listing:
    """A data set's test folder; or else all the pairs in `root`; or else all its photos, without references."""
    if not root.is_dir():
        raise LowlightError(f"{root}: no such folder")
    folder = _child(root, _TEST)
    if folder is not None and not _child(root, _TRAIN) and not _holds_pairs(root):
        return find_test_set(folder)
    tops = [top for top in (root, *_children(root)) if _is_data_set(top)]
    paired = any(
        _child(part, HIGH) or match_in_one_folder(part) for top in tops for part in (top, *filter(None, _splits(top)))
    )
    listing = find_pairs(root) if paired else find_unpaired(str(root))
    if listing.test:
        return listing
    if any(_child(top, _TRAIN) for top in (root, *tops)):
        raise LowlightError(f"{root} has no test folder. Name the split to evaluate")
    return replace(listing, train=(), validation=(), test=listing.train)


def _listing(root: Path, train: Sequence[Pair], validation: Sequence[Pair], test: Sequence[Pair]) -> Listing:
    used = {path for part in (train, validation, test) for pair in part for path in pair.files}
    used |= {parent for path in used for parent in path.parents}
    unused = []
    for parent, folders, files in os.walk(root, followlinks=True):
        inside = [Path(parent, name) for name in folders + files if not is_stray(name) and name.lower() not in _CLUTTER]
        unused += [path for path in inside if path not in used]
        folders[:] = [name for name in folders if Path(parent, name) in used]
    return Listing(train, validation, test, paired=len(train[0].files) == 2, unused=sorted(unused))


def _splits(folder: Path) -> list[Path | None]:
    return [_child(folder, names) for names in (_TRAIN, _VALIDATION, _TEST)]


def _children(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if child.is_dir() and not is_stray(child.name))


def _child(folder: Path, names: Sequence[str]) -> Path | None:
    found = [child for child in _children(folder) if child.name.lower() in names]
    if len(found) > 1:
        raise LowlightError(f"{found[0]} and {found[1]} play the same part; keep one")
    return found[0] if found else None


def _is_data_set(folder: Path) -> bool:
    return bool(_child(folder, _TRAIN)) or _holds_pairs(folder)


def _holds_pairs(folder: Path) -> bool:
    return bool(_child(folder, LOW) or match_in_one_folder(folder))


def _pairs(folder: Path | None) -> Sequence[Pair]:
    if folder is None:
        return ()
    low, high = _child(folder, LOW), _child(folder, HIGH)
    if low is None and (mixed := match_in_one_folder(folder)):
        return mixed
    if low is not None and high is None:
        raise LowlightError(f"{folder / 'high'}: no such folder. To train on dark photos alone, add data=unpaired")
    return match_folders(low or folder / "low", high or folder / "high")
