"""Splitting pairs by scene, so that no held-out image has a near copy among the training images."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

from lowlight.photos.photo import to_8_bits

# Correlations between layouts above which two references show one scene. Shots of a scene usually have neighbouring
# names, so neighbours need less.
_ANY_PAIR, _NEIGHBOURS = 0.85, 0.5
SAME_DETAIL = 0.5  # unrelated images' details correlate at about 0
_ROWS_AT_ONCE = 64


class Signature(NamedTuple):
    """Each has mean 0 and length 1, so exposure does not matter."""

    layout: np.ndarray  # a 12x8 gray thumbnail
    detail: np.ndarray  # whether each pixel of a 24x16 one is brighter than those around it


def signature(reference: np.ndarray) -> Signature:
    gray = Image.fromarray(to_8_bits(reference)).convert("F")
    layout, finer = (np.asarray(gray.resize(size, Image.Resampling.BOX), float) for size in ((12, 8), (24, 16)))
    detail = np.sign((finer - uniform_filter(finer, 3)).round(3))[1:-1, 1:-1]
    return Signature(_unit(layout), _unit(detail).astype(np.float32))


def _unit(values: np.ndarray) -> np.ndarray:
    centred = values.ravel() - values.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-6)


def largest_scene(count: int, held_out: float, rule: int) -> float:
    """How many of `count` pairs may be held out for one part. Rule 1, of runs from before 0.4.0, had no limit."""
    return math.inf if rule == 1 else max(2 * held_out * count, min(10, count / 4))


def find_scenes(signatures: Sequence[Signature], largest: float) -> list[list[int]]:
    """Groups of indices that show one scene, for references in the order of their names.

    Look-alikes, such as skies over ground, chain into one group. So one above `largest` is regrouped by its details.
    """
    scenes = []
    for group in _link([item.layout for item in signatures], _ANY_PAIR, _NEIGHBOURS):
        if len(group) <= largest:
            scenes.append(group)
        else:
            parts = _link([signatures[index].detail for index in group], SAME_DETAIL, SAME_DETAIL)
            scenes += [[group[index] for index in part] for part in parts]
    return sorted(scenes)


def _link(vectors: Sequence[np.ndarray], any_pair: float, neighbours: float) -> list[list[int]]:
    """Connected groups, found in memory that grows only with their number."""
    matrix, labels = np.stack(vectors), np.arange(len(vectors))
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        for index, row in enumerate(matrix[start : start + _ROWS_AT_ONCE] @ matrix.T, start):
            linked = row > any_pair
            linked[index : index + 2] |= row[index : index + 2] > neighbours
            if (others := labels[linked & (labels != labels[index])]).size:
                labels[np.isin(labels, others)] = labels[index]
    order = np.argsort(labels, kind="stable")
    return [group.tolist() for group in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)]


def hold_out(scenes: list[list[int]], fraction: float, largest: float) -> tuple[list[list[int]], list[int]]:
    """The scenes that stay, and the indices of whole scenes that make up `fraction` of the pairs, or a little more.

    A scene that would take them past `largest` stays, unless all would. One scene always stays. The choice ignores the
    run's seed, so all runs on a data set are judged alike.
    """
    waiting = random.Random("scenes").sample(scenes, len(scenes))
    wanted = fraction * sum(map(len, scenes))
    staying: list[list[int]] = []
    held: list[int] = []
    while waiting and len(held) < wanted and len(waiting) + len(staying) > 1:
        scene = waiting.pop()
        if len(held) + len(scene) <= largest:
            held += scene
        else:
            staying.append(scene)
    staying += waiting
    if not held and len(staying) > 1:
        held = min(staying, key=len)
        staying.remove(held)
    return sorted(staying), sorted(held)
