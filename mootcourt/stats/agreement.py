"""How far labellers agree with one another, and a judge's scores with their ratings."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mootcourt.stats.figures import Agreement
from mootcourt.stats.intervals import Estimate, around, cluster_codes, no_surer_than_a_share, share


def labeller_agreement(labellers: Mapping[str, Sequence[str | float | None]], clusters: np.ndarray) -> Agreement | None:
    """Krippendorff's alpha (nominal for labels, interval for ratings), and how often two labellers say the same."""
    given = list(labellers.values())
    values = sorted({value for column in given for value in column if value is not None}, key=str)
    on_scale = bool(values) and not isinstance(values[0], str)
    number: dict[object, object] = {value: value if on_scale else code for code, value in enumerate(values)}
    table = np.array([[number.get(value) for value in column] for column in given], float).T
    shared = np.sum(~np.isnan(table), axis=1) > 1
    if not shared.any():
        return None
    table, clusters = table[shared], clusters[shared]
    counts = np.sum(~np.isnan(table), axis=1)
    same = sum(np.sum(table == column[:, None], axis=1) for column in table.T) - counts  # ordered pairs in each row
    pooled = table[~np.isnan(table)]
    if on_scale:
        observed, expected = np.sum(counts * np.nanvar(table, axis=1, ddof=1)), len(pooled) * np.var(pooled, ddof=1)
    else:
        totals = np.bincount(pooled.astype(int))
        observed = np.sum(counts - same / (counts - 1))
        expected = (len(pooled) ** 2 - totals @ totals) / (len(pooled) - 1)
    agreement, interval = share(same / (counts * (counts - 1)), clusters).stored
    return {
        "labellers": list(labellers),
        "rows": len(table),
        "alpha": float(1 - observed / expected) if expected else None,
        "agreement": agreement,
        "agreement_interval": interval,
    }


def correlation(first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None) -> Estimate | None:
    """Pearson's, with a clustered interval on Fisher's scale. None where either side never varies."""
    x, y = np.asarray(first, float), np.asarray(second, float)
    if len(x) < 4 or not np.ptp(x) or not np.ptp(y):
        return None
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    value = float(np.clip(np.mean(x * y), -1, 1))
    if 1 - abs(value) < 1e-12:
        return Estimate(value, value, value)
    count = int(cluster_codes(clusters, len(x)).max()) + 1
    influence = (x * y - value * (x * x + y * y) / 2) / (1 - value**2) * np.sqrt(count / max(count - 3, 1))
    _, low, high = around(np.arctanh(value), influence, clusters)
    return Estimate(value, float(np.tanh(low)), float(np.tanh(high)))


def rank_correlation(first: np.ndarray, second: np.ndarray, clusters: ArrayLike | None = None) -> Estimate | None:
    """Spearman's."""
    from scipy.stats import rankdata

    return correlation(rankdata(first), rankdata(second), clusters)


def weighted_kappa(first: np.ndarray, second: np.ndarray, clusters: ArrayLike | None = None) -> Estimate | None:
    """Cohen's kappa, with each miss weighted by its square. None where both sides always give one and the same mark."""
    misses = (first - second) ** 2
    # Each row's part in the squared miss that chance alone would give.
    by_chance = (first - second.mean()) ** 2 + (second - first.mean()) ** 2 - (first.mean() - second.mean()) ** 2
    if not np.ptp(np.append(first, second)):
        return None
    ratio = float(misses.mean() / by_chance.mean())
    estimate = around(1 - ratio, (ratio * by_chance - misses) / by_chance.mean(), clusters)
    return no_surer_than_a_share(estimate, len(first), lowest=-1)
