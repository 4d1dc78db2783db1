"""A group's preferences as an arc diagram. The responses stand in a line, best first, so an arc that runs backwards
is a preference that the ranking contradicts."""

from dataclasses import dataclass
from typing import Any

from mootcourt.ranking.graph import Graph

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

    @property
    def box(self) -> tuple[int, int, int, int]:
        heights = [0, *(arc.height for arc in self.arcs)]
        top, bottom = min(heights) - MARGIN, max(heights) + MARGIN
        return -MARGIN, top, max(self.places.values()) + 2 * MARGIN, bottom - top


def best_first(ranking: dict[str, Any]) -> list[int]:
    rewards = ranking["rewards"]
    return sorted(range(len(rewards)), key=lambda at: (rewards[at] is None, -(rewards[at] or 0)))


def diagram(ranking: dict[str, Any]) -> Diagram:
    """Identical responses are drawn once."""
    same_as = ranking["same_as"] or range(len(ranking["rewards"]))
    distinct = [at for at in best_first(ranking) if same_as[at] == at]
    complete = len(distinct) <= MOST_WITH_KEPT_EDGES
    places = {response: (SPACING if complete else CLOSE_SPACING) * place for place, response in enumerate(distinct)}
    dropped = {(winner, loser): share for winner, loser, share in ranking["dropped"]}
    arcs = [
        Arc(winner, loser, places[winner], places[loser], dropped.get((winner, loser), 0))
        for winner, loser in Graph.of(len(same_as), ranking["comparisons"]).edges()
        if complete or (winner, loser) in dropped
    ]
    return Diagram(places, sorted(arcs, key=lambda arc: arc.dropped), complete)
