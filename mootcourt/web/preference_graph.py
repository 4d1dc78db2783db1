"""A group's preferences as an arc diagram. The responses stand in a line, best first, so an arc that runs backwards
is a preference that the ranking contradicts."""

from collections import Counter
from dataclasses import dataclass

from mootcourt.ranking.graph import Graph
from mootcourt.ranking.group import Ranking
from mootcourt.ranking.rewards import AT_RANDOM

SPACING, CLOSE_SPACING, MARGIN = 76, 44, 26
MOST_WITH_KEPT_EDGES = 16  # past this, kept edges would bury the dropped ones


@dataclass(frozen=True, slots=True)
class Arc:
    winner: int
    loser: int
    start: int
    end: int
    dropped: float  # the share of the best orderings that contradict it

    @property
    def height(self) -> int:
        """Below zero, and so above the line, where it runs forwards."""
        span = self.end - self.start
        return round(-0.3 * span + (-16 if span > 0 else 16))


@dataclass(frozen=True, slots=True)
class Diagram:
    places: dict[int, int]  # by response
    arcs: list[Arc]
    complete: bool
    fate: str | None  # what the reward did to some edges, such as "Dropped"; None if it counts them all alike

    @property
    def box(self) -> tuple[int, int, int, int]:
        heights = [0, *(arc.height for arc in self.arcs)]
        top, bottom = min(heights) - MARGIN, max(heights) + MARGIN
        return -MARGIN, top, max(self.places.values()) + 2 * MARGIN, bottom - top


def best_first(ranking: Ranking) -> list[int]:
    rewards = ranking.rewards
    return sorted(range(len(rewards)), key=lambda at: (rewards[at] is None, -(rewards[at] or 0)))


def removed_edges(ranking: Ranking) -> dict[tuple[int, int], float]:
    """What the ranking's own reward took out, and how much of each. An edge between copies is a share of one."""
    if ranking.reward == "dgr":
        return {(winner, loser): share for winner, loser, share in ranking.dropped}
    same_as = ranking.same_as or range(len(ranking.rewards))
    broken = Counter((same_as[winner], same_as[loser]) for winner, loser in ranking.broken or ())
    return {(one, other): times / same_as.count(one) / same_as.count(other) for (one, other), times in broken.items()}


def diagram(ranking: Ranking) -> Diagram:
    """Identical responses are drawn once."""
    same_as = ranking.same_as or range(len(ranking.rewards))
    distinct = [at for at in best_first(ranking) if same_as[at] == at]
    complete = len(distinct) <= MOST_WITH_KEPT_EDGES
    places = {response: (SPACING if complete else CLOSE_SPACING) * place for place, response in enumerate(distinct)}
    removed = removed_edges(ranking)
    arcs = [
        Arc(winner, loser, places[winner], places[loser], removed.get((winner, loser), 0))
        for winner, loser in Graph.of(len(same_as), ranking.comparisons).edges()
        if complete or (winner, loser) in removed
    ]
    # The first release did not store which edges it broke at random.
    known = {"dgr": "Dropped"} | ({} if ranking.broken is None else AT_RANDOM)
    return Diagram(places, sorted(arcs, key=lambda arc: arc.dropped), complete, known.get(ranking.reward or ""))
