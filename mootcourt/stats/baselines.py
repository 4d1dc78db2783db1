"""What a judge has to beat: rules that never read the response."""

import numpy as np
from numpy.typing import ArrayLike

from mootcourt.records import Case
from mootcourt.stats.intervals import Estimate, cluster_codes, share
from mootcourt.stats.threshold import accuracy_by_cut, fit_threshold

FOLDS = 10
LENGTH_BANDS = 10


def length_of(case: Case) -> int:
    """In characters. For a pair, how much longer A is than B."""
    return len(case.judged_text) - len(case.rival or "")


def majority_hits(gold: np.ndarray, *, pair: bool) -> np.ndarray:
    """Each row's credit for always giving the commonest label. A pair's sides are arbitrary, so a side is a coin."""
    if not pair:
        return (gold == (1 if gold.sum() >= 0 else -1)).astype(float)
    return max((gold != 0) / 2, (gold == 0).astype(float), key=np.sum)


def length_hits(gold: np.ndarray, lengths: np.ndarray, clusters: ArrayLike | None, *, pair: bool) -> np.ndarray:
    """Each row's credit for going by length alone, in whichever direction does better.

    A single response is cut at a threshold that was fitted on other prompts. In a pair the longer or shorter wins.
    """
    if pair:
        coin = (lengths == 0) * (gold != 0) / 2
        return max((np.sign(lengths) * gold > 0) + coin, (np.sign(lengths) * gold < 0) + coin, key=np.sum)
    good, folds = gold > 0, cluster_codes(clusters, len(gold)) % FOLDS
    hits = np.full(len(gold), 0.5)
    for fold in np.unique(folds):
        held = folds == fold
        if not held.all():
            right = accuracy_by_cut(lengths[~held], good[~held])[1]
            long_ones = good if right.max() >= 1 - right.min() else ~good
            hits[held] = (lengths[held] >= fit_threshold(lengths[~held], long_ones[~held])) == long_ones[held]
    return hits


def length_matched_weights(gold: np.ndarray, lengths: np.ndarray, *, pair: bool) -> np.ndarray:
    """Row weights under which length says nothing about the label, so that going by length scores about a half.

    In each band of length, the two labels weigh the same: as much as the rarer one has rows. For pairs the two
    kinds of row are those where the longer response is the better, and those where it is the worse.
    """
    if pair:
        sides, sizes = np.where(lengths == 0, gold, np.sign(lengths) * gold), np.abs(lengths)
    else:
        sides, sizes = gold, lengths
    bands = np.searchsorted(np.quantile(sizes, np.arange(1, LENGTH_BANDS) / LENGTH_BANDS), sizes)
    ahead, behind = (np.bincount(bands, sides == side)[bands] for side in (1, -1))
    return np.minimum(ahead, behind) / np.maximum(np.where(sides > 0, ahead, behind), 1) * (sides != 0)


def length_matched_accuracy(
    right: ArrayLike, gold: np.ndarray, lengths: np.ndarray, clusters: ArrayLike | None = None, *, pair: bool
) -> Estimate | None:
    """Accuracy where length is no clue, so that chance is a half. None where length gives every label away."""
    weights = length_matched_weights(gold, lengths, pair=pair)
    kept = weights > 0
    if not kept.any():
        return None
    return share(np.asarray(right)[kept], None if clusters is None else np.asarray(clusters)[kept], weights[kept])
