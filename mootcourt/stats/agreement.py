"""How far labellers agree with one another, and a judge's scores with their ratings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mootcourt.stats.intervals import Estimate, around, cluster_codes, share


def labeller_agreement(labellers: Mapping[str, Sequence[Any]], clusters: np.ndarray) -> dict[str, Any] | None:
    """Krippendorff's alpha (nominal for labels, interval for ratings), and how often two labellers say the same."""
    given = list(labellers.values())
    values = sorted({value for column in given for value in column} - {None})
    on_scale = bool(values) and not isinstance(values[0], str)
    number = {None: np.nan, **{value: value if on_scale else code for code, value in enumerate(values)}}
    table = np.array([[number[value] for value in column] for column in given], float).T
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
    return {
        "labellers": list(labellers),
        "rows": len(table),
        "alpha": float(1 - observed / expected) if expected else None,
        **share(same / (counts * (counts - 1)), clusters).named("agreement"),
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


def correlations(scores: np.ndarray, ratings: np.ndarray, clusters: np.ndarray) -> dict[str, Any]:
    from scipy.stats import kendalltau, rankdata

    pearson = correlation(scores, ratings, clusters)
    spearman = correlation(rankdata(scores), rankdata(ratings), clusters)
    if pearson is None or spearman is None:
        return {}
    kendall = float(kendalltau(scores, ratings).statistic)
    return {**pearson.named("pearson"), **spearman.named("spearman"), "kendall": kendall}
