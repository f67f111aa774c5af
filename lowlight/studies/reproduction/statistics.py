"""Telling a gap from noise."""

import numpy as np
from scipy import stats


def paired_interval(differences: np.ndarray) -> tuple[float, float | None]:
    """The mean of (seeds, pictures) paired differences, and the half-width of its 95% interval.

    Seeds and pictures are both samples, so the variances of the two means add; the degrees of freedom are Welch's.
    That counts the residual twice, so it errs on the wide side. A single seed or picture adds nothing.
    """
    samples = [means for means in (differences.mean(1), differences.mean(0)) if len(means) > 1]
    parts = [(means.var(ddof=1) / len(means), len(means) - 1) for means in samples]
    mean, variance = float(differences.mean()), sum(part for part, _ in parts)
    if variance == 0:
        return mean, 0.0 if samples else None
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in parts)
    return mean, float(stats.t.ppf(0.975, freedom) * np.sqrt(variance))
