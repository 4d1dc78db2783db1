"""The deconflicted graph reward (DGR), averaged over every way of breaking the cycles at least cost."""

from dataclasses import dataclass
from functools import lru_cache

from mootcourt.ranking.annealing import sample_good_orderings
from mootcourt.ranking.exact import EXACT_UP_TO, Contradicted, count_best_orderings
from mootcourt.ranking.graph import Graph, narrowed

Dropped = tuple[int, int, float]  # winner, loser, and the share of the best orderings that contradict the edge


@dataclass(frozen=True, slots=True)
class Deconflicted:
    rewards: list[float]
    dropped: list[Dropped]
    exact: bool


def deconflict(graph: Graph) -> Deconflicted:
    rewards, dropped = list(map(float, graph.net_wins)), []
    for component in graph.cycles:
        orderings, contradicted = _best_orderings(narrowed(graph.beats, component))
        # Whole numbers until the last division, so that equal rewards are equal to the last bit.
        totals = [graph.net_wins[response] * orderings for response in component]
        for (winner, loser), count in contradicted.items():
            totals[winner] -= count
            totals[loser] += count
            dropped.append((component[winner], component[loser], count / orderings))
        for response, total in zip(component, totals, strict=True):
            rewards[response] = total / orderings
    return Deconflicted(rewards, dropped, all(len(component) <= EXACT_UP_TO for component in graph.cycles))


def _best_orderings(beats: tuple[int, ...]) -> tuple[int, Contradicted]:
    return _counted(beats) if len(beats) <= EXACT_UP_TO else sample_good_orderings(beats)


_counted = lru_cache(maxsize=4096)(count_best_orderings)  # most components are small, and small ones recur
