"""Two sets of outcomes on the same rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mootcourt.stats.intervals import Estimate, cluster_codes, mean

SIGNIFICANT = 0.05  # two-sided, so a gain is claimed by chance in at most half as many tests


class Paired(NamedTuple):
    difference: Estimate  # the second's share less the first's
    first_only: int  # rows that only the first got right
    second_only: int
    p_value: float  # two-sided


def compare_outcomes(first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None) -> Paired:
    """For outcomes that are true or false, such as right or wrong."""
    gains = np.asarray(second, bool).astype(int) - np.asarray(first, bool)
    by_cluster = np.bincount(cluster_codes(clusters, len(gains)), gains).astype(int)
    return Paired(
        share_difference(first, second, clusters), int(np.sum(gains < 0)), int(np.sum(gains > 0)), mcnemar(by_cluster)
    )


def share_difference(first: ArrayLike, second: ArrayLike, clusters: ArrayLike | None = None) -> Estimate:
    """The second's mean less the first's, for values from 0 to 1.

    One imagined win for each side (Bonett and Price) keeps the interval honest when few rows differ.
    """
    gains = np.asarray(second, float) - np.asarray(first, float)
    groups = cluster_codes(clusters, len(gains))
    _, low, high = mean(np.append(gains, [1, -1]), np.append(groups, [-1, -2]))
    value = float(gains.mean())
    return Estimate(value, max(-1.0, min(low, value)), min(1.0, max(high, value)))


def mcnemar(net_wins: np.ndarray) -> float:
    """The chance of so large a lead if each cluster's net wins could as well have gone to the other side.

    With one row to a cluster this is McNemar's exact test.
    """
    sizes, counts = np.unique(np.abs(net_wins), return_counts=True)
    stake = int(sizes @ counts)
    # The distribution of one side's wins is a convolution of a coin for each cluster, so multiply their transforms.
    angles = np.exp(-2j * np.pi * np.fft.rfftfreq(stake + 1))
    spectrum = np.ones_like(angles)
    for size, count in zip(sizes, counts, strict=True):
        spectrum *= ((1 + angles**size) / 2) ** count
    chance_of_winning = np.fft.irfft(spectrum, stake + 1) if stake else np.ones(1)
    losers_wins = (stake - abs(int(net_wins.sum()))) // 2
    return float(np.clip(2 * chance_of_winning[: losers_wins + 1].sum(), 0, 1).round(12))
