"""Sampling orderings that contradict few edges, for components too large to count them."""

from collections.abc import Sequence

import numpy as np

from mootcourt.ranking.exact import Contradicted, contradictions
from mootcourt.ranking.graph import as_matrix

CHAINS = 16
HOT, COOL, FROZEN = 0.6, 0.15, 0.01
COOLING_SWEEPS, FROZEN_SWEEPS = 24, 8


def sample_good_orderings(beats: Sequence[int]) -> tuple[int, Contradicted]:
    """The best orderings that annealing finds. The result depends on the graph alone, not on its numbering."""
    edges = as_matrix(beats)
    kinds = _kinds(edges)
    belongs = np.eye(kinds.max() + 1, dtype=np.int64)[kinds]
    places = _anneal(belongs.T @ edges @ belongs)[:, kinds]
    # Responses of one kind share a place, so each ordering counts twice: once with either of them ahead.
    ahead = (1 + np.sign(places[:, None, :] - places[:, :, None])).sum(0)
    return 2 * len(places), contradictions(edges, ahead)


def _kinds(edges: np.ndarray) -> np.ndarray:
    """Colour refinement: number the responses by their wins and losses, then by their opponents', and so on."""
    kinds = np.zeros(len(edges), np.int64)
    while True:
        belongs = np.eye(kinds.max() + 1)[kinds]
        records = np.column_stack([kinds, edges @ belongs, edges.T @ belongs])
        refined = np.unique(records, axis=0, return_inverse=True)[1].ravel()
        if refined.max() == kinds.max():
            return kinds
        kinds = refined


def _anneal(weights: np.ndarray) -> np.ndarray:
    """Each node's place in each of the best orderings found. A move takes a node out and puts it back anywhere."""
    size, margins = len(weights), weights - weights.T
    random = np.random.RandomState(0)  # its stream is frozen, so a replay gives the same under any NumPy
    slots, chains = np.arange(size), np.arange(CHAINS)[:, None]
    orders = np.tile(np.argsort(-margins.sum(1), kind="stable"), (CHAINS, 1))
    saving, found = np.zeros((CHAINS, size)), []
    for temperature in [*np.linspace(HOT, COOL, COOLING_SWEEPS), *[FROZEN] * FROZEN_SWEEPS]:
        noise = temperature * random.gumbel(size=(CHAINS, 2 * size))
        for node in random.permutation(size):
            others = orders[orders != node].reshape(CHAINS, size - 1)
            np.cumsum(margins[others, node], axis=1, out=saving[:, 1:])
            slot = (saving + noise[:, node : node + size]).argmax(1)[:, None]
            orders[slots != slot] = others.ravel()
            orders[chains, slot] = node
        if temperature == FROZEN:
            found.append(orders.argsort(1))
    places = np.concatenate(found)
    costs = np.array([weights[place[:, None] > place].sum() for place in places])
    return places[costs == costs.min()]
