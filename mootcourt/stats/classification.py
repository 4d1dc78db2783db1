"""How decisions and scores line up with gold labels. A figure that the rows do not define is left out.

The values equal scikit-learn's. They are worked out here because a clustered interval needs each row's part in them.
"""

import numpy as np
from numpy.typing import ArrayLike

from mootcourt.stats.figures import Bin, Cut, Reliability, Retrieval
from mootcourt.stats.intervals import Estimate, around, no_surer_than_a_share, proportion, share

CALIBRATION_BINS = 10
SWEEP_POINTS = 21


def precision_recall_f1(good: ArrayLike, passed: ArrayLike, clusters: ArrayLike | None = None) -> Retrieval:
    """Good is the positive class."""
    good, passed = np.asarray(good, bool), np.asarray(passed, bool)
    groups = np.arange(len(good)) if clusters is None else np.asarray(clusters)
    both, either, figures = good & passed, good | passed, Retrieval()
    if passed.any():
        figures["precision"], figures["precision_interval"] = share(both[passed], groups[passed]).stored
    if good.any():
        figures["recall"], figures["recall_interval"] = share(both[good], groups[good]).stored
    if either.any():  # F1 is a rising function of the Jaccard index, which is a share
        f1 = Estimate(*(2 * jaccard / (1 + jaccard) for jaccard in share(both[either], groups[either])))
        figures["f1"], figures["f1_interval"] = f1.stored
    return figures


def macro_f1(gold: np.ndarray, said: np.ndarray, clusters: ArrayLike | None = None) -> Estimate:
    """The mean F1 of the classes that either side uses."""
    names, codes = np.unique(np.append(gold, said), return_inverse=True)
    of_gold, of_said = codes.reshape(2, -1)
    right, uses = of_gold == of_said, np.bincount(codes)
    f1 = 2 * np.bincount(of_gold, right, len(names)) / uses
    influence = 2 * right / uses[of_gold] - f1[of_gold] / uses[of_gold] - f1[of_said] / uses[of_said]
    estimate = around(float(f1.mean()), influence * len(gold) / len(names), clusters)
    # Each class weighs the same, so the rare ones decide how many rows the figure is worth.
    return no_surer_than_a_share(estimate, len(names) ** 2 / float(np.sum(2 / uses)))


def kappa(first: np.ndarray, second: np.ndarray, clusters: ArrayLike | None = None) -> Estimate | None:
    """Cohen's kappa. Its interval is that of the agreement, rescaled, so it keeps its width at full agreement."""
    chance = sum(float(np.mean(first == label) * np.mean(second == label)) for label in np.unique(first))
    if chance == 1:
        return None
    return Estimate(*(max(-1.0, (agreed - chance) / (1 - chance)) for agreed in share(first == second, clusters)))


def auc(good: np.ndarray, scores: np.ndarray, clusters: ArrayLike | None = None) -> Estimate | None:
    """The chance that a good row outscores a bad one. DeLong's interval, clustered, on the logit scale."""
    from scipy.special import expit, logit

    if good.all() or not good.any():
        return None
    placements = np.empty(len(good))
    placements[good] = _share_below(scores[~good], scores[good])
    placements[~good] = 1 - _share_below(scores[good], scores[~good])
    value = float(placements[good].mean())
    if value in (0, 1):
        rarer = min(int(good.sum()), int((~good).sum()))
        return proportion(value * rarer, rarer)
    influence = (placements - value) / np.where(good, good.mean(), 1 - good.mean()) / (value * (1 - value))
    _, low, high = around(logit(value), influence, clusters)
    return Estimate(value, float(expit(low)), float(expit(high)))


def calibration(good: np.ndarray, probabilities: np.ndarray, clusters: np.ndarray) -> Reliability:
    """Brier's score, the expected calibration error, and the bins behind it."""
    places = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    bins = []
    for inside in (places == place for place in np.unique(places)):
        truly, interval = share(good[inside], clusters[inside]).stored
        score = float(probabilities[inside].mean())
        bins.append(Bin(rows=int(inside.sum()), score=score, good=truly, good_interval=interval))
    error = sum(each["rows"] * abs(each["score"] - each["good"]) for each in bins) / len(good)
    return {"brier": float(np.mean((probabilities - good) ** 2)), "ece": error, "bins": bins}


def threshold_sweep(good: np.ndarray, scores: np.ndarray) -> list[Cut]:
    """What `score >= threshold` would give, at thresholds spread evenly over the rows."""
    sweep: list[Cut] = []
    for threshold in np.unique(np.quantile(scores, np.linspace(0, 1, SWEEP_POINTS), method="nearest")):
        passed = scores >= threshold
        both = int(np.sum(passed & good))
        sweep.append(
            {
                "threshold": float(threshold),
                "passed": float(passed.mean()),
                "caught": float(np.mean(~passed[~good])),
                "accuracy": float(np.mean(passed == good)),
                "precision": both / int(passed.sum()),
                "recall": both / int(good.sum()),
                "f1": 2 * both / int(passed.sum() + good.sum()),
            }
        )
    return sweep


def _share_below(others: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """An equal score counts half."""
    ordered = np.sort(others)
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(others))
