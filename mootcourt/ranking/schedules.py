"""Which pairs to compare. A schedule gives the next round from the comparisons so far, and none when it is done."""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations

from mootcourt.ranking.graph import Comparison, Graph
from mootcourt.ranking.rewards import bradley_terry

Round = list[tuple[int, int]]  # (shown first, shown second)


def all_pairs(size: int, made: Sequence[Comparison]) -> Round:
    """Each response is shown first in half of its comparisons, to within one."""
    return [] if made else [pair if sum(pair) % 2 else (pair[1], pair[0]) for pair in combinations(range(size), 2)]


def both_orders(size: int, made: Sequence[Comparison]) -> Round:
    return [] if made else list(permutations(range(size), 2))


def sparse(size: int, made: Sequence[Comparison]) -> Round:
    """A Swiss tournament of 2(G - 1) comparisons: a ring that links everyone, then rounds between near equals."""
    if size <= 4:
        return all_pairs(size, made)
    if not made:
        return [(response, (response + 1) % size) for response in range(size)]
    if not (left := 2 * (size - 1) - len(made)):
        return []
    strengths = bradley_terry(Graph.of(size, made), "")
    games, times_first = [0] * size, [0] * size
    for first, second, _ in made:
        games[first] += 1
        games[second] += 1
        times_first[first] += 1
        times_first[second] -= 1

    def dullness(pair: tuple[int, int]) -> float:
        return abs(strengths[pair[0]] - strengths[pair[1]]) + 0.3 * (games[pair[0]] + games[pair[1]])

    asked = {(min(first, second), max(first, second)) for first, second, _ in made}
    pairs, busy = [], set[int]()
    for one, other in sorted((pair for pair in combinations(range(size), 2) if pair not in asked), key=dullness):
        if busy.isdisjoint((one, other)):
            busy |= {one, other}
            pairs.append((one, other) if times_first[one] <= times_first[other] else (other, one))
    return pairs[: min(left, (size - 1) // 2)]


SCHEDULES: dict[str, Callable[[int, Sequence[Comparison]], Round]] = {
    "all-pairs": all_pairs,
    "both-orders": both_orders,
    "sparse": sparse,
}
