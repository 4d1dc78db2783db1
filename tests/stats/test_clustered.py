import random

import pytest

from mootcourt.stats.clustered import ClusteredShare
from mootcourt.stats.intervals import share


@pytest.mark.parametrize("rate", [0.0, 0.3, 1.0])
def test_totals_give_the_interval_that_the_rows_give(rate):
    generator, totals, hits, clusters = random.Random(0), ClusteredShare(), [], []
    for cluster in range(30):
        own = [generator.random() < rate for _ in range(generator.randint(0, 9))]
        totals.add(sum(own), len(own))
        hits, clusters = hits + own, clusters + [cluster] * len(own)
    assert totals.estimate() == pytest.approx(share(hits, clusters))


def test_nothing_gives_no_share():
    assert ClusteredShare().named("ties") == {"ties": None}
