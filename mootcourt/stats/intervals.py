"""95% intervals. Rows that share a cluster, such as a prompt, are not taken for independent evidence."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from mootcourt.records import Case, Group, prompt_text

LEVEL = 0.95
Z = NormalDist().inv_cdf((1 + LEVEL) / 2)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def stored(self) -> tuple[float, list[float]]:
        """The value and its interval, as a summary holds them."""
        return self.value, [self.low, self.high]

    def named(self, name: str) -> dict[str, object]:
        return {name: self.value, f"{name}_interval": [self.low, self.high]}


def cluster_of(row: Case | Group) -> int:
    """The same number, in every process, for rows with the same prompt and context.

    A case's `group`, such as the task of which it is a trial, stands for those.
    """
    if isinstance(row, Case) and row.group:
        return crc32(row.group.encode(errors="replace"))
    return crc32(f"{prompt_text(row.prompt)}\0{row.context or ''}".encode(errors="replace"))


def proportion(hits: float, total: float) -> Estimate:
    """Wilson's interval for independent rows. `total` must be above 0."""
    value, spread = hits / total, Z * Z / total
    centre, radius = value + spread / 2, sqrt(spread * (value * (1 - value) + spread / 4))
    low, high = (centre - radius) / (1 + spread), (centre + radius) / (1 + spread)
    return Estimate(value, max(0.0, min(low, value)), min(1.0, max(high, value)))


def share(hits: ArrayLike, clusters: ArrayLike | None = None, weights: np.ndarray | None = None) -> Estimate:
    """The mean of values from 0 to 1: Wilson's interval on the effective sample size."""
    values = np.asarray(hits, float)
    weights = np.ones(len(values)) if weights is None else weights
    groups, value = cluster_codes(clusters, len(values)), float(np.average(values, weights=weights))
    unclustered = float(weights.sum() ** 2 / (weights @ weights))
    effective = effective_rows(np.bincount(groups, weights * values), np.bincount(groups, weights), unclustered)
    return proportion(value * effective, effective)._replace(value=value)


def effective_rows(
    hits: np.ndarray, sizes: np.ndarray, rows: float, times: np.ndarray | None = None, *, for_exact_test: bool = False
) -> float:
    """How many independent rows some clusters are worth (Korn and Graubard). Each may occur several `times`.

    An exact test already allows for rare outcomes, so for one they do not lower the degrees of freedom again.
    """
    times = np.ones(len(sizes)) if times is None else times
    total, clusters = float(times @ sizes), int(times.sum())
    if clusters == 1 or clusters >= rows:
        return rows
    value, least = float(times @ hits) / total, min(rows, total**2 / float(times @ sizes**2))
    if value in (0, 1):  # nothing varies, so nothing shows that a cluster is worth more than one row
        return least
    squares = (hits - value * sizes) ** 2 / (1 - sizes / total)
    variance = float(times @ squares) / total**2
    effective = min(rows, value * (1 - value) / variance) if variance else rows
    telling = clusters if for_exact_test else _telling_clusters(squares, times)
    return max(least, effective * min(1, t_quantile(round(rows)) / t_quantile(telling)) ** 2)


def mean(values: ArrayLike, clusters: ArrayLike | None = None) -> Estimate:
    """Student's interval on the cluster-robust standard error. One value gives an interval without ends."""
    numbers = np.asarray(values, float)
    return around(float(numbers.mean()), numbers - numbers.mean(), clusters)


def around(value: float, influence: np.ndarray, clusters: ArrayLike | None) -> Estimate:
    """The interval of any statistic whose error is, to first order, the mean of each row's `influence`."""
    if len(influence) < 2:
        return Estimate(value, -np.inf, np.inf)
    groups = cluster_codes(clusters, len(influence))
    totals = np.bincount(groups, influence)
    count = len(totals) if len(totals) == len(groups) else _telling_clusters(totals**2, np.ones(len(totals)))
    radius = t_quantile(count) * standard_error(influence, groups)
    return Estimate(value, value - radius, value + radius)


def no_surer_than_a_share(estimate: Estimate, rows: float, lowest: float = 0) -> Estimate:
    """For a figure that ends at 1. Where no row is wrong, `around` would give it an interval without width."""
    like_a_share = proportion(max(estimate.value, 0) * rows, rows)
    low, high = min(estimate.low, like_a_share.low), max(estimate.high, like_a_share.high)
    return Estimate(estimate.value, max(low, lowest), min(high, 1.0))


def cluster_codes(clusters: ArrayLike | None, rows: int) -> np.ndarray:
    """Clusters numbered from 0. Where all rows share one, the question is about that one, and each row counts."""
    if clusters is not None:
        names, codes = np.unique(clusters, return_inverse=True)
        if len(names) > 1:
            return codes
    return np.arange(rows)


def standard_error(centred: np.ndarray, groups: np.ndarray) -> float:
    """Of a mean. Each cluster's total is scaled up for its pull on that mean (Bell and McCaffrey's CR2)."""
    totals, weights = np.bincount(groups, centred), np.bincount(groups) / len(centred)
    return sqrt(float(np.sum(totals**2 / (1 - weights)))) / len(centred)


def t_quantile(clusters: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(clusters - 1, (1 + LEVEL) / 2))


def _telling_clusters(squares: np.ndarray, times: np.ndarray) -> float:
    """Where a few clusters hold most of the variance, it is known less well than their number says (Satterthwaite)."""
    clusters, total = float(times.sum()), float(times @ squares)
    excess = clusters * float(times @ squares**2) / total**2 - 1 if total else 0
    return min(clusters, 1 + 2 * clusters / excess) if excess > 0 else clusters
