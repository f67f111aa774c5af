"""Means, spreads, and telling a gap from noise."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from scipy import stats


class Sample(NamedTuple):
    """One run's scores."""

    seed: int | None  # None for a method that is not trained: it pairs with every seed
    per_image: Mapping[str, Mapping[str, Any]]

    def values(self, metric: str) -> list[float] | None:
        """By the images' names. None unless every image has it."""
        values = [scores.get(metric) for _, scores in sorted(self.per_image.items())]
        return None if None in values else values  # type: ignore[return-value]


def compare(samples: Sequence[Sample], baseline: Sequence[Sample], metrics: Mapping[str, str]) -> dict[str, Any]:
    """For each `{column: metric}`: its mean and spread over seeds, and its paired gap to the baseline with a margin."""
    pairs = [(a, b) for a in samples for b in baseline if None in (a.seed, b.seed) or a.seed == b.seed]
    line: dict[str, Any] = {}
    for column, metric in metrics.items():
        means = [fmean(row) for row in _all(sample.values(metric) for sample in samples)]
        own, other = (_all(pair[side].values(metric) for pair in pairs) for side in (0, 1))
        gap = paired_interval(np.subtract(own, other)) if own and other else (None, None)
        line |= {column: fmean(means) if means else None, f"{column}_spread": stdev(means) if means[1:] else None}
        line |= {f"{column}_gap": gap[0], f"{column}_gap_margin": gap[1]}
    return line


def _all(rows: Iterable[list[float] | None]) -> list[Any]:
    found = list(rows)
    return [] if None in found else found


def paired_interval(differences: np.ndarray) -> tuple[float, float | None]:
    """The mean of (seeds, images) paired differences, and the half-width of its 95% interval.

    Seeds and images are both samples. Each gives Student's half-width, and the two add in squares (Banerjee, 1960).
    That covers at least 95% for any ratio of their variances, where Welch's degrees of freedom fall short with three
    seeds. A single seed or image adds nothing.
    """
    samples = [means for means in (differences.mean(1), differences.mean(0)) if len(means) > 1]
    squares = [stats.t.ppf(0.975, len(means) - 1) ** 2 * means.var(ddof=1) / len(means) for means in samples]
    return float(differences.mean()), float(np.sqrt(sum(squares))) if samples else None
