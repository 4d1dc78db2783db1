"""Rewards from a preference graph. A new one is a function of the graph and a seed, listed in GRAPH_REWARDS."""

from collections.abc import Callable, Iterator, Sequence
from math import fsum, sqrt
from random import Random

import numpy as np

from mootcourt.ranking.deconflict import deconflict
from mootcourt.ranking.graph import Graph, members
from mootcourt.ranking.strengths import DIGITS, fit_strengths, games_and_points

ELO_START, ELO_STEP, ELO_ROUNDS = 1500.0, 32, 30


def dgr(graph: Graph, seed: str) -> list[float]:
    return deconflict(graph).rewards


def net_wins(graph: Graph, seed: str) -> list[float]:
    return list(map(float, graph.net_wins))


def win_rate(graph: Graph, seed: str) -> list[float]:
    """A tie is half a win."""
    games = [met.bit_count() for met in graph.met]
    return [(count + net) / (2 * count) if count else 0.5 for net, count in zip(graph.net_wins, games, strict=True)]


def elo(graph: Graph, seed: str) -> list[float]:
    """Each round plays all games at once, so that their order cannot matter."""
    games, points = games_and_points(graph)
    step, won, ratings = ELO_STEP / np.maximum(games.sum(1), 1), points.sum(1), np.zeros(len(graph))
    for _ in range(ELO_ROUNDS):
        expected = games / (1 + 10 ** ((ratings - ratings[:, None]) / 400))
        ratings += step * (won - expected.sum(1))
    return (ELO_START + ratings).round(DIGITS).tolist()


def bradley_terry(graph: Graph, seed: str) -> list[float]:
    return fit_strengths(graph, by_side=False)[0].tolist()


def bradley_terry_sides(graph: Graph, seed: str) -> list[float]:
    """With a term for the judge's lean to one side, so that a win from the other side counts for more."""
    return fit_strengths(graph, by_side=True)[0].tolist()


def random_deletion(graph: Graph, seed: str) -> list[float]:
    return _break_cycles_at_random(graph, seed, closing_edge=0)


def edge_reversal(graph: Graph, seed: str) -> list[float]:
    return _break_cycles_at_random(graph, seed, closing_edge=-1)


GRAPH_REWARDS: dict[str, Callable[[Graph, str], list[float]]] = {
    reward.__name__.replace("_", "-"): reward
    for reward in (dgr, net_wins, win_rate, elo, bradley_terry, bradley_terry_sides, random_deletion, edge_reversal)
}

# What each reward that breaks cycles at random does to the edge that would close one.
AT_RANDOM = {"random-deletion": "Deleted", "edge-reversal": "Reversed"}


def advantages_of(rewards: Sequence[float | None]) -> list[float | None]:
    """Rewards standardised within their group; all zero where they are equal. A missing one stays missing."""
    known = [reward for reward in rewards if reward is not None]
    if len(set(known)) < 2:
        return [None if reward is None else 0.0 for reward in rewards]
    mean = fsum(known) / len(known)
    deviation = sqrt(fsum([(reward - mean) ** 2 for reward in known]) / len(known)) or 1.0
    return [None if reward is None else (reward - mean) / deviation for reward in rewards]


def closing_edges(graph: Graph, seed: str) -> Iterator[tuple[int, int]]:
    """Add the edges in a random order, and give the (winner, loser) of each one that would close a cycle."""
    random = Random(seed)
    for component in graph.cycles:
        edges = [(one, other) for one in component for other in members(graph.beats[one]) if other in component]
        random.shuffle(edges)
        reach = {response: 1 << response for response in component}
        for winner, loser in edges:
            if reach[loser] >> winner & 1:
                yield winner, loser
            elif not reach[winner] >> loser & 1:
                reach |= {one: reached | reach[loser] for one, reached in reach.items() if reached >> winner & 1}


def _break_cycles_at_random(graph: Graph, seed: str, closing_edge: int) -> list[float]:
    """An edge that would close a cycle counts as `closing_edge`, in place of 1."""
    rewards = net_wins(graph, seed)
    for winner, loser in closing_edges(graph, seed):
        rewards[winner] += closing_edge - 1
        rewards[loser] -= closing_edge - 1
    return rewards
