"""Counting the orderings that contradict the fewest edges, by dynamic programming over subsets.

An ordering is a path from the empty set to the full one that places a response at each step. Placing it contradicts
its losses to all that are still unplaced. The best paths through a step are those to it times those from it.
"""

from collections.abc import Sequence

import numpy as np

EXACT_UP_TO = 20  # 20! is the last factorial to fit in 64 bits

Contradicted = dict[tuple[int, int], int]  # by (winner, loser): the orderings that put the loser first


def count_best_orderings(beats: Sequence[int]) -> tuple[int, Contradicted]:
    size = len(beats)
    numbers = np.arange(size)
    bits, wins = (1 << numbers).astype(np.uint32), np.array(beats, np.uint32)
    edges = (wins[:, None] & bits) > 0
    losses = bits @ edges
    # In a best ordering a response gains nothing by moving to the front or to the back. So it beats no fewer of the
    # unplaced than beat it, and by at least its net wins overall. That rules out most subsets.
    least_lead = np.maximum(edges.sum(1) - edges.sum(0), 0).astype(np.uint8)

    everyone = (1 << size) - 1
    # These are indexed by the set of unplaced responses. No path that costs more than a greedy one is followed.
    cost = np.full(everyone + 1, _greedy_cost(beats, losses.tolist()), np.uint8)
    ways_to, ways_from, last_step = np.zeros((3, everyone + 1), np.int64)
    cost[everyone], ways_to[everyone], ways_from[0] = 0, 1, 1
    layer, steps = np.array([everyone], np.uint32), []
    for _ in range(size):
        unplaced = layer[:, None]
        lost = np.bitwise_count(unplaced & losses)
        rows, placed = np.nonzero((np.bitwise_count(unplaced & wins) >= lost + least_lead) & (unplaced & bits > 0))
        before = layer[rows]
        after, paid = before ^ bits[placed], cost[before] + lost[rows, placed]
        np.minimum.at(cost, after, paid)
        best = paid == cost[after]
        before, after = before[best], after[best]
        np.add.at(ways_to, after, ways_to[before])
        steps.append((before, after, placed[best]))
        last_step[after] = taken = np.arange(len(after))  # each set once, several times faster than np.unique
        layer = after[last_step[after] == taken]

    for before, after, _ in reversed(steps):
        np.add.at(ways_from, before, ways_from[after])
    before, after, placed = (np.concatenate(column) for column in zip(*steps, strict=True))
    through = ways_to[before] * ways_from[after]
    used = through > 0
    after, placed, through = after[used], placed[used], through[used]
    ahead = np.zeros((size, size), np.int64)  # [one, other]: the orderings that put one ahead of the other
    np.add.at(ahead, placed, through[:, None] * (after[:, None] & bits > 0))
    return int(ways_to[0]), contradictions(edges, ahead)


def _greedy_cost(beats: Sequence[int], beaten_by: Sequence[int]) -> int:
    """The edges contradicted by always placing the response with the fewest losses to the unplaced."""
    left, unplaced, cost = set(range(len(beats))), (1 << len(beats)) - 1, 0
    while left:
        lost, _, response = min(
            ((beaten_by[at] & unplaced).bit_count(), -(beats[at] & unplaced).bit_count(), at) for at in left
        )
        left.remove(response)
        unplaced, cost = unplaced ^ 1 << response, cost + lost
    return cost


def contradictions(edges: np.ndarray, ahead: np.ndarray) -> Contradicted:
    against = ahead.T * edges
    winners, losers = against.nonzero()
    return dict(
        zip(zip(winners.tolist(), losers.tolist(), strict=True), against[winners, losers].tolist(), strict=True)
    )
