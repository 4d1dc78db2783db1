"""Pass rates corrected by gold labels on a random sample of the rows: prediction-powered inference (PPI++)."""

from typing import NamedTuple, Self

import numpy as np

from mootcourt.stats.intervals import Estimate, cluster_codes, standard_error, t_quantile


class CorrectedRate(NamedTuple):
    value: float
    influence: np.ndarray
    labelled: np.ndarray

    @classmethod
    def of(cls, passed: np.ndarray, good: np.ndarray) -> Self:
        """`good` is 1, 0, or NaN for a row without gold. The judge counts for as much as it agrees with the gold."""
        labelled, passed = ~np.isnan(good), passed.astype(float)
        sample, truth = passed[labelled], good[labelled]
        slope = float(np.mean((sample - sample.mean()) * truth) / sample.var()) if sample.var() else 0
        trusted = np.clip(slope, 0, 1) * passed
        residuals = good - trusted
        correction = float(residuals[labelled].mean())
        influence = trusted - trusted.mean() + np.nan_to_num(residuals - correction) / labelled.mean()
        return cls(float(trusted.mean()) + correction, influence, labelled)

    def estimate(self, clusters: np.ndarray) -> Estimate:
        return Estimate(*np.clip(_interval(self.value, self.influence, clusters, [self.labelled]), 0, 1).tolist())

    def gain_over(self, other: Self, clusters: np.ndarray) -> Estimate:
        """The two lie over the same prompts, row for row, but their gold samples need not."""
        samples = [self.labelled, other.labelled]
        found = _interval(self.value - other.value, self.influence - other.influence, clusters, samples)
        return Estimate(*np.clip(found, -1, 1).tolist())


def _interval(value: float, influence: np.ndarray, clusters: np.ndarray, samples: list[np.ndarray]) -> Estimate:
    groups = cluster_codes(clusters, len(influence))
    # One imagined mistake each way, or a small sample on which the judge happens to be perfect would prove it so.
    imagined = sum(2 / int(sample.sum()) ** 2 for sample in samples)
    fewest = min(len(np.unique(groups[sample])) for sample in samples)
    radius = t_quantile(max(fewest, 2)) * np.sqrt(standard_error(influence, groups) ** 2 + imagined)
    return Estimate(value, value - radius, value + radius)
