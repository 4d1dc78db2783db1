"""Which scores a judge can be trusted on, with a bound on its error there."""

from dataclasses import dataclass
from math import ceil, log
from typing import Self

import numpy as np

from mootcourt.stats.intervals import cluster_codes, effective_rows

CONFIDENCE = 0.9  # that the bound holds, over the draw of the gold rows
RISK = 1 - CONFIDENCE
NEAREST_TO_SURE = 1e-12
STARTS, LAST_START = 3, 2 / 3  # the places where the risk enters, and how far down the rows the last one lies
CANDIDATES = 100


@dataclass(frozen=True, slots=True)
class Gate:
    """Sure of a scale's high end from `high` up, and of its low end from `low` down. None is sure of nothing."""

    high: float | None = None
    low: float | None = None

    @classmethod
    def fit(cls, scores: np.ndarray, gold: np.ndarray, clusters: np.ndarray, max_error: float, symmetric: bool) -> Self:
        """Of the rows that the gate answers, at most `max_error` are wrong. Gold is 1, -1, or 0 for neither end."""
        if len(gold) < fewest_rows(max_error):
            return cls()
        # A pair's sides are arbitrary. A single response's score may lean: some models call nearly everything good.
        leans = scores - 0.5 if symmetric else _log_odds(scores, gold > 0)
        margin = certified_threshold(np.abs(leans), np.sign(leans) != gold, clusters, max_error)
        if margin is None:
            return cls()
        if symmetric:
            return cls(0.5 + margin, 0.5 - margin)
        high, low = scores[leans >= margin], scores[leans <= -margin]
        return cls(float(high.min()) if len(high) else None, float(low.max()) if len(low) else None)

    @classmethod
    def on_confidence(cls, confidence: np.ndarray, wrong: np.ndarray, clusters: np.ndarray, max_error: float) -> Self:
        """For a score that says how sure a verdict is, whatever the verdict."""
        enough = len(wrong) >= fewest_rows(max_error)
        return cls(certified_threshold(confidence, wrong, clusters, max_error) if enough else None)

    @property
    def shut(self) -> bool:
        return self.high is None and self.low is None

    def side(self, score: float) -> bool | None:
        """True for the high end, False for the low one, and None where the gate is not sure."""
        if self.high is not None and score >= self.high:
            return True
        return False if self.low is not None and score <= self.low else None


def fewest_rows(max_error: float) -> int:
    """With fewer gold rows than this, not even a perfect judge can be shown to meet the bound."""
    return ceil(log(RISK / STARTS) / log(1 - max_error))


def certified_threshold(
    confidence: np.ndarray, wrong: np.ndarray, clusters: np.ndarray, max_error: float
) -> float | None:
    """A confidence above 0 from which the error rate is at most `max_error`, but for a chance of `RISK`.

    Thresholds are tested from the strictest down with an exact binomial test. One that passes hands its share of the
    risk to the next, and one that fails loses it (Wiens's fallback procedure). The risk enters at several places, so
    that one early mistake does not end the search.
    """
    from scipy.special import betainc

    fewest, order = fewest_rows(max_error), np.argsort(-confidence, kind="stable")
    confidence, wrong, clusters = confidence[order], wrong[order], clusters[order]
    starts = np.geomspace(fewest, max(fewest, LAST_START * len(order)), STARTS).round().astype(int)
    wanted = np.union1d(starts, np.linspace(fewest, len(order), CANDIDATES).astype(int))
    threshold, best, level, entered = None, -np.inf, 0.0, 0
    for size in np.unique(np.searchsorted(-confidence, -confidence[wanted - 1], "right")):  # equal scores go together
        reached = int(np.sum(starts <= size))
        level, entered = level + (reached - entered) * RISK / STARTS, reached
        if not level:
            continue
        groups, errors = cluster_codes(clusters[:size], size), int(wrong[:size].sum())
        rows = effective_rows(np.bincount(groups, wrong[:size]), np.bincount(groups), size, for_exact_test=True)
        if betainc(rows - rows * errors / size, rows * errors / size + 1, 1 - max_error) > level:
            level = 0
            continue
        # A bound on the average would let very sure rows pay for guesses, so stop where twice the bound is wrong.
        worth = min(2 * max_error, 0.5) * size - errors
        if worth > best and confidence[size - 1] > 0:
            threshold, best = float(confidence[size - 1]), worth
    return threshold


def _log_odds(scores: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Of good, by Platt's scaling. They rise with the score, or are 0 where it says nothing."""
    from scipy.special import logit
    from sklearn.linear_model import LogisticRegression

    raw = logit(np.clip(scores, NEAREST_TO_SURE, 1 - NEAREST_TO_SURE))[:, None]
    if good.all() or not good.any():
        return np.zeros(len(good))
    scaling = LogisticRegression().fit(raw, good)
    return scaling.decision_function(raw) * (scaling.coef_[0, 0] > 0)
