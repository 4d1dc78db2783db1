"""Accuracy beside its baselines, gathered one verdict at a time."""

from array import array
from typing import Any

import numpy as np

from mootcourt.records import LEAN, Case, Verdict
from mootcourt.stats.baselines import length_hits, length_of, majority_hits
from mootcourt.stats.intervals import cluster_of, share


class Scorecard:
    """Rows without a gold label are passed over. A failed row is counted, and is neither right nor wrong."""

    def __init__(self) -> None:
        self._rows = array("q")  # four numbers each
        self._failed, self._pair = 0, False

    def add(self, case: Case, verdict: Verdict) -> None:
        if case.label is None:
            return
        if verdict.decision is None:
            self._failed += 1
            return
        self._pair = case.is_pair
        self._rows.extend((cluster_of(case), length_of(case), LEAN[case.label], LEAN[verdict.decision]))

    def summary(self) -> dict[str, Any]:
        rows = np.array(self._rows).reshape(-1, 4)
        counts = {"labelled": {"scored": len(rows), "failed": self._failed}}
        if not len(rows):
            return counts if self._failed else {}
        clusters, lengths, gold, decided = rows[np.lexsort(rows.T)].T
        baselines = {
            "majority": float(majority_hits(gold, pair=self._pair).mean()),
            "length": float(length_hits(gold, lengths, clusters, pair=self._pair).mean()),
        }
        return {**share(gold == decided, clusters).named("accuracy"), "baselines": baselines, **counts}
