"""Which scores a judge can be trusted on, with a bound on its error there."""

from dataclasses import dataclass
from math import ceil, log
from typing import Self

import numpy as np

from mootcourt.records import BAD, GOOD, A, B
from mootcourt.stats.baselines import LEAN
from mootcourt.stats.intervals import cluster_codes, effective_rows

CONFIDENCE = 0.9  # that the bound holds, over the draw of the gold rows
STARTS = 3
CANDIDATES = 100


@dataclass(frozen=True, slots=True)
class Gate:
    """Sure of good (or A) from `high` up, and of bad (or B) from `low` down. None is sure of nothing."""

    high: float | None = None
    low: float | None = None

    @classmethod
    def fit(cls, scores: np.ndarray, labels: list[str], clusters: np.ndarray, max_error: float, *, pair: bool) -> Self:
        """Of the rows that the gate calls good, at most `max_error` are not, and likewise for bad."""
        gold, risk = np.array([LEAN[label] for label in labels]), _risk(pair)
        if pair:  # the sides are arbitrary, so they share one threshold
            margins, wrong = np.abs(scores - 0.5), np.sign(scores - 0.5) != gold
            margin = certified_threshold(margins, wrong, clusters, max_error, risk, above=0)
            return cls() if margin is None else cls(0.5 + margin, 0.5 - margin)
        high = certified_threshold(scores, gold < 0, clusters, max_error, risk)
        low = certified_threshold(-scores, gold > 0, clusters, max_error, risk, -np.inf if high is None else -high)
        return cls(high, None if low is None else -low)

    @property
    def shut(self) -> bool:
        return self.high is None and self.low is None

    def decide(self, score: float, *, pair: bool) -> str | None:
        if self.high is not None and score >= self.high:
            return A if pair else GOOD
        if self.low is not None and score <= self.low:
            return B if pair else BAD
        return None


def fewest_rows(max_error: float, *, pair: bool) -> int:
    """With fewer gold rows of a label than this, not even a perfect judge can be shown to meet the bound."""
    return _fewest(max_error, _risk(pair))


def certified_threshold(
    confidence: np.ndarray,
    wrong: np.ndarray,
    clusters: np.ndarray,
    max_error: float,
    risk: float,
    above: float = -np.inf,
) -> float | None:
    """A threshold from which the error rate is at most `max_error`, but for a chance of `risk`.

    Thresholds are tested from the strictest down with an exact binomial test. One that passes hands its share of the
    risk to the next, and one that fails loses it (Wiens's fallback procedure). The risk enters at several places, so
    that one early mistake does not end the search.
    """
    from scipy.special import betainc

    fewest, order = _fewest(max_error, risk), np.argsort(-confidence, kind="stable")
    if len(order) < fewest:
        return None
    confidence, wrong, clusters = confidence[order], wrong[order], clusters[order]
    starts = np.geomspace(fewest, max(fewest, len(order) / 3), STARTS).round().astype(int)
    wanted = np.union1d(starts, np.linspace(fewest, len(order), CANDIDATES).astype(int))
    threshold, best, level, entered = None, -np.inf, 0.0, 0
    for size in np.unique(np.searchsorted(-confidence, -confidence[wanted - 1], "right")):  # equal scores go together
        reached = int(np.sum(starts <= size))
        level, entered = level + (reached - entered) * risk / STARTS, reached
        if not level:
            continue
        groups, errors = cluster_codes(clusters[:size], size), int(wrong[:size].sum())
        rows = effective_rows(np.bincount(groups, wrong[:size]), np.bincount(groups), size)
        if betainc(rows - rows * errors / size, rows * errors / size + 1, 1 - max_error) > level:
            level = 0
            continue
        # A bound on the average would let very sure rows pay for guesses, so stop where twice the bound is wrong.
        worth = min(2 * max_error, 0.5) * size - errors
        if worth > best and confidence[size - 1] > above:
            threshold, best = float(confidence[size - 1]), worth
    return threshold


def _risk(pair: bool) -> float:
    return (1 - CONFIDENCE) / (1 if pair else 2)


def _fewest(max_error: float, risk: float) -> int:
    return ceil(log(risk / STARTS) / log(1 - max_error))
