"""Where to cut a score."""

import numpy as np
from numpy.typing import ArrayLike


def fit_threshold(scores: ArrayLike, good: ArrayLike) -> float:
    """The cut at which `score >= threshold` is right most often. It lies midway between two of the scores."""
    cuts, right = accuracy_by_cut(scores, good)
    best = np.flatnonzero(right == right.max())
    return float(cuts[best[len(best) // 2]])


def accuracy_by_cut(scores: ArrayLike, good: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Every cut that makes a difference, from passing all rows to passing none, and the share that each gets right."""
    values, codes = np.unique(np.asarray(scores, float), return_inverse=True)
    labels = np.asarray(good, bool)
    gains = np.bincount(codes, np.where(labels, -1, 1))  # of failing the rows that have each score
    right = labels.sum() + np.concatenate([[0], np.cumsum(gains)])
    between = np.maximum((values[:-1] + values[1:]) / 2, np.nextafter(values[:-1], np.inf))
    cuts = np.concatenate([[min(values[0], 0)], between, [np.nextafter(max(values[-1], 1), np.inf)]])
    return cuts, right / len(labels)
