"""A share that is added up one cluster at a time."""

from collections import Counter

import numpy as np

from mootcourt.stats.intervals import Estimate, effective_rows, proportion


class ClusteredShare:
    """`intervals.share` without keeping the rows: clusters with the same totals are only counted."""

    def __init__(self) -> None:
        self._clusters = Counter[tuple[float, float]]()

    def add(self, hits: float, rows: float) -> None:
        if rows:
            self._clusters[hits, rows] += 1

    def named(self, name: str) -> dict[str, object]:
        return self.estimate().named(name) if self._clusters else {name: None}

    def estimate(self) -> Estimate:
        hits, rows, times = np.array([(*totals, times) for totals, times in sorted(self._clusters.items())], float).T
        total = float(times @ rows)
        value, effective = float(times @ hits) / total, effective_rows(hits, rows, total, times)
        return proportion(value * effective, effective)._replace(value=value)
