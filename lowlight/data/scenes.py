"""Splitting pairs by scene, so that no held-out picture has a near copy among the training pictures."""

import random
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# Correlations between thumbnails above which two references show one scene. Shots of a scene usually have neighbouring
# names, so neighbours need less.
_ANY_PAIR, _NEIGHBOURS = 0.85, 0.5


def signature(reference: np.ndarray) -> np.ndarray:
    """A 12x8 gray thumbnail with mean 0 and length 1, so exposure does not matter."""
    thumbnail = np.asarray(Image.fromarray(reference).convert("F").resize((12, 8), Image.Resampling.BOX), float).ravel()
    centred = thumbnail - thumbnail.mean()
    return centred / max(float(np.linalg.norm(centred)), 1e-6)


def find_scenes(signatures: Sequence[np.ndarray]) -> list[list[int]]:
    """Groups of indices that show one scene, for references in the order of their names."""
    matrix = np.stack(signatures)
    links: list[tuple[int, int]] = []
    for index, row in enumerate(matrix):
        needed = np.full(len(matrix) - index, _ANY_PAIR)
        needed[:2] = (-np.inf, _NEIGHBOURS)[: len(needed)]
        links += [(index, index + int(offset)) for offset in np.flatnonzero(matrix[index:] @ row > needed)]
    count, labels = connected_components(coo_array((np.ones(len(links)), np.array(links).T)), directed=False)
    return [np.flatnonzero(labels == scene).tolist() for scene in range(count)]


def hold_out(scenes: list[list[int]], fraction: float) -> tuple[list[list[int]], list[int]]:
    """The scenes that stay, and the indices of whole scenes that make up at least `fraction` of the pairs.

    One scene always stays. The choice ignores the run's seed, so all runs on a data set are judged alike.
    """
    staying = random.Random("scenes").sample(scenes, len(scenes))
    wanted = fraction * sum(map(len, scenes))
    held: list[int] = []
    while len(held) < wanted and len(staying) > 1:
        held += staying.pop()
    return sorted(staying), sorted(held)
