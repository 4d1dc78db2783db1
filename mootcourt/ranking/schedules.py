"""Which pairs to compare. A schedule gives the next round from the comparisons so far, and none when it is done."""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations

import numpy as np

from mootcourt.ranking.graph import Comparison, Graph
from mootcourt.ranking.strengths import fit_strengths

Round = list[tuple[int, int]]  # (shown first, shown second)


def all_pairs(size: int, made: Sequence[Comparison]) -> Round:
    """Each response is shown first in half of its comparisons, to within one."""
    return [] if made else [pair if sum(pair) % 2 else (pair[1], pair[0]) for pair in combinations(range(size), 2)]


def both_orders(size: int, made: Sequence[Comparison]) -> Round:
    return [] if made else list(permutations(range(size), 2))


def sparse(size: int, made: Sequence[Comparison]) -> Round:
    """A Swiss tournament of 2(G - 1) comparisons. Each round pairs the responses whose order is most in doubt."""
    if size <= 4:
        return all_pairs(size, made)
    if not (left := 2 * (size - 1) - len(made)):
        return []
    graph, times_first = Graph.of(size, made), [0] * size
    for first, second, _ in made:
        times_first[first] += 1
        times_first[second] -= 1
    asked = {frozenset(comparison[:2]) for comparison in made}
    candidates = [pair for pair in _most_in_doubt(graph) if frozenset(pair) not in asked]
    linked, free, pairs = graph.linked(), set(range(size)), []
    # Rewards mean nothing between parts that no verdict links, so after two rounds linking them comes first.
    for must_link in (len(made) >= size - 1, False):
        for one, other in candidates:
            if one in free and other in free and not (must_link and linked[one] == linked[other]):
                free -= {one, other}
                joined = linked[one] | linked[other]
                linked = [joined if part & joined else part for part in linked]
                pairs.append((one, other) if times_first[one] <= times_first[other] else (other, one))
    return pairs[:left]


def _most_in_doubt(graph: Graph) -> Round:
    """All pairs. First come those whose difference in strength is both uncertain and likely to be near zero."""
    strengths, covariance = fit_strengths(graph, by_side=False)
    ones, others = np.triu_indices(len(graph), 1)
    variance = covariance[ones, ones] + covariance[others, others] - 2 * covariance[ones, others]
    doubt = variance * np.exp(-((strengths[ones] - strengths[others]) ** 2) / (2 * variance))
    order = np.argsort(-doubt.round(6), kind="stable")  # rounded, so that every processor breaks ties alike
    return list(zip(ones[order].tolist(), others[order].tolist(), strict=True))


SCHEDULES: dict[str, Callable[[int, Sequence[Comparison]], Round]] = {
    "all-pairs": all_pairs,
    "both-orders": both_orders,
    "sparse": sparse,
}
