"""Finding the pairs of a data set in its folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lowlight.data.pairs import Pair, match_folders
from lowlight.errors import LowlightError
from lowlight.photos.finding import is_stray

_LOW, _HIGH = ("low", "input"), ("high", "normal", "target", "gt")
_TRAIN, _VALIDATION, _TEST = ("our485", "train"), ("val", "validation"), ("eval15", "test", "eval")


@dataclass(frozen=True)
class Listing:
    """A data set before it is decoded. An empty part is filled with scenes held out from `train`."""

    train: Sequence[Pair]
    validation: Sequence[Pair] = ()
    test: Sequence[Pair] = ()
    synthetic: bool = False

    @property
    def parts(self) -> tuple[Sequence[Pair], ...]:
        return self.train, self.validation, self.test


def find_pairs(root: Path) -> Listing:
    """Reads root/{low,high} or root/{train,val,test}/{low,high}, under their usual names and in any letter case."""
    if not root.is_dir():
        raise LowlightError(f"data.root: {root} is not a folder")
    candidates = [root] if _is_data_set(root) else [child for child in _children(root) if _is_data_set(child)]
    if len(candidates) > 1:
        raise LowlightError(f"data.root holds several data sets; name one of {', '.join(map(str, candidates))}")
    if not candidates:
        raise LowlightError(
            f"data.root: {root} holds neither low/ and high/, nor our485/ or train/ with those inside. "
            "For a folder of well-lit photos, add data=synthetic"
        )
    train, validation, test = (_child(candidates[0], names) for names in (_TRAIN, _VALIDATION, _TEST))
    return Listing(_pairs(train or candidates[0]), _pairs(validation), _pairs(test))


def _children(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if child.is_dir() and not is_stray(child.name))


def _child(folder: Path, names: Sequence[str]) -> Path | None:
    found = [child for child in _children(folder) if child.name.lower() in names]
    if len(found) > 1:
        raise LowlightError(f"{found[0]} and {found[1]} play the same part; keep one")
    return found[0] if found else None


def _is_data_set(folder: Path) -> bool:
    return bool(_child(folder, _TRAIN) or _child(folder, _LOW))


def _pairs(folder: Path | None) -> Sequence[Pair]:
    if folder is None:
        return ()
    return match_folders(_child(folder, _LOW) or folder / "low", _child(folder, _HIGH) or folder / "high")
