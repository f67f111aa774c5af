"""Faults in a data set that no decoder would notice. They are named, and the data stays: LOL itself has some."""

import filecmp
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from lowlight.data.leaks import find_twins
from lowlight.data.listing import Listing, origin
from lowlight.data.scenes import SAME_DETAIL, Signature
from lowlight.data.traces import Trace, short_digests
from lowlight.messages import log

_UNRELATED = 0.25  # below this, the details of a pair's two images have nothing in common
_BRIGHTER, _MUCH_BRIGHTER = 1.1, 2
_SHOWN = 5
# The folders of known data sets, with their numbers of pairs.
_KNOWN = {
    ("our485",): ("LOL-v1's training set", 485),
    ("eval15",): ("LOL-v1's test set", 15),
    ("real_captured", "train"): ("LOL-v2-real's training set", 689),
    ("real_captured", "test"): ("LOL-v2-real's test set", 100),
}

LEAKS = (  # metrics.json stores these headings, so their words must stay
    "a held-out picture is in the training set",
    "a held-out scene is in the training set",
    "a test image is in the validation set",
    "a test scene is in the validation set",
    "the starting weights were trained on a held-out image",
)
MAY_BE_REFERENCE = "a photo is a much brighter view of another, and may be its reference"

Problems = dict[str, list[str]]  # under each heading, a line for each case


def find_problems(
    listing: Listing, train: Sequence[Trace], validation: Sequence[Trace], test: Sequence[Trace]
) -> Problems:
    every = [*train, *validation, *test]
    pairs = [item for item in every if len(item.levels) == 2 and not listing.synthetic]
    problems = {
        "a known data set has other pairs than it should": _miscounted(listing),
        "the reference shows another scene or view": [str(item.file) for item in pairs if _unrelated(*item.signatures)],
        "the dark picture is the brighter one": [str(x.file) for x in pairs if x.levels[0] > _BRIGHTER * x.levels[1]],
        MAY_BE_REFERENCE: _brighter_views([item for item in every if len(item.levels) == 1]),
    }
    problems |= zip(LEAKS, (*_leaks([*validation, *test], train), *_leaks(test, validation)), strict=False)
    return {heading: lines for heading, lines in problems.items() if lines}


def seen_before(traces: Sequence[Trace], digests: Collection[str]) -> list[str]:
    """Those with an image among the `short_digests` of a run's training images."""
    return [str(item.file) for item in traces if any(digest in digests for digest in short_digests([item]))]


def trained_on(listing: Listing, tested: Sequence[Trace], digests: Collection[str], own_run: bool) -> Problems:
    """The test pairs with an image among the weights' `digests`, or with a copy in the training folder.

    The digests of a user's `own_run` are the whole truth, since that run may have left such copies out.

    It decodes no training image, so unlike `find_problems` it does not see other views of a training scene.
    """
    copied = [] if own_run and digests else _copied_files(listing)
    leaked = list(dict.fromkeys([*seen_before(tested, digests), *copied]))
    return {LEAKS[0]: leaked} if leaked else {}


def _copied_files(listing: Listing) -> list[str]:
    by_size = defaultdict(list)
    for file in (file for pair in listing.train for file in pair.files):
        by_size[file.stat().st_size].append(file)
    return [
        str(origin(pair))
        for pair in listing.test
        if any(filecmp.cmp(file, other, False) for file in pair.files for other in by_size[file.stat().st_size])
    ]


def report(problems: Problems) -> Problems:
    for heading, lines in problems.items():
        more = f", and {len(lines) - _SHOWN} more (`lowlight check` lists them)" if lines[_SHOWN:] else ""
        log.warning(f"warning: {heading}: {', '.join(lines[:_SHOWN])}{more}")
    return problems


def _unrelated(low: Signature, high: Signature) -> bool:
    """An image that is mostly flat, or lost in its noise, has too little detail to judge by."""
    detailed = min(np.count_nonzero(item.detail.round(2)) / item.detail.size for item in (low, high)) > 0.3
    return bool(detailed and low.detail @ high.detail < _UNRELATED)


def _leaks(items: Sequence[Trace], others: Sequence[Trace]) -> tuple[list[str], list[str]]:
    """The copies, and the other views of a scene."""
    twins = [twin for twin in find_twins(items, others) if twin]
    return [str(twin) for twin in twins if twin.is_copy], [str(twin) for twin in twins if not twin.is_copy]


def _brighter_views(photos: Sequence[Trace]) -> list[str]:
    details, levels = np.array([x.signatures[0].detail for x in photos]), np.array([x.levels[0] for x in photos])
    lines = []
    for photo, detail, level in zip(photos, details, levels, strict=True):
        if (darker := np.flatnonzero((details @ detail > SAME_DETAIL) & (_MUCH_BRIGHTER * levels < level))).size:
            lines.append(f"{photo.file} (of {photos[int(darker[0])].file})")
    return lines


def _miscounted(listing: Listing) -> list[str]:
    lines = []
    for whole in filter(None, listing.parts):
        part = [pair for pair in whole if listing.sets.get(origin(pair)) == listing.sets.get(origin(whole[0]))]
        folders = [name.lower() for name in origin(part[0]).absolute().parts]
        for names, (title, count) in _KNOWN.items():
            if tuple(folders[-2 - len(names) : -2]) == names and len(part) != count:
                lines.append(f"{title} has {count} pairs, and this {names[-1]} has {len(part)}")
    return lines
