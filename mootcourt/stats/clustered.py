"""A share that is added up one cluster at a time."""

from collections import Counter
from math import fsum
from typing import Any

from mootcourt.stats.intervals import Estimate, proportion, t_quantile


class ClusteredShare:
    """`intervals.share` without keeping the rows: clusters with the same totals are only counted."""

    def __init__(self) -> None:
        self._clusters = Counter[tuple[float, float]]()

    def add(self, hits: float, rows: float) -> None:
        if rows:
            self._clusters[hits, rows] += 1

    def named(self, name: str) -> dict[str, Any]:
        return self.estimate().named(name) if self._clusters else {name: None}

    def estimate(self) -> Estimate:
        tally = [(hits, rows, times) for (hits, rows), times in self._clusters.items()]
        total, clusters = fsum(rows * times for _, rows, times in tally), self._clusters.total()
        value = fsum(hits * times for hits, _, times in tally) / total
        if clusters == 1:
            effective = total
        elif value in (0, 1):
            effective = total**2 / fsum(rows**2 * times for _, rows, times in tally)
        else:
            spread = fsum(times * (hits - value * rows) ** 2 / (1 - rows / total) for hits, rows, times in tally)
            effective = min(total, value * (1 - value) * total**2 / spread) if spread else total
            effective *= (t_quantile(max(round(total), clusters)) / t_quantile(clusters)) ** 2
        return proportion(value * effective, effective)._replace(value=value)
