"""A group's preferences as a directed graph. A set of responses is an integer, with one bit for each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

FIRST, SECOND, TIE = "first", "second", "tie"
LEAN = {FIRST: 1, SECOND: -1, TIE: 0}

# The response shown first, the one shown second, and the winner, which is None if the comparison failed.
Comparison = tuple[int, int, str | None]


def members(responses: int) -> Iterator[int]:
    while responses:
        lowest = responses & -responses
        yield lowest.bit_length() - 1
        responses ^= lowest


@dataclass(frozen=True)
class Graph:
    """For each response, those that it beats and those on which it has a verdict. Met but unbeaten is a tie."""

    beats: tuple[int, ...]
    met: tuple[int, ...]

    @classmethod
    def of(cls, size: int, comparisons: Iterable[Comparison]) -> Self:
        """Several verdicts on one pair are netted, and a failed one is left out."""
        margins: dict[tuple[int, int], int] = {}
        for first, second, winner in comparisons:
            if winner is not None:
                pair, lean = ((first, second), LEAN[winner]) if first < second else ((second, first), -LEAN[winner])
                margins[pair] = margins.get(pair, 0) + lean
        beats, met = [0] * size, [0] * size
        for (one, other), margin in margins.items():
            met[one] |= 1 << other
            met[other] |= 1 << one
            if margin > 0:
                beats[one] |= 1 << other
            elif margin < 0:
                beats[other] |= 1 << one
        return cls(tuple(beats), tuple(met))

    def __len__(self) -> int:
        return len(self.beats)

    def edges(self) -> list[tuple[int, int]]:
        """(winner, loser)."""
        return [(winner, loser) for winner, beaten in enumerate(self.beats) for loser in members(beaten)]

    def among(self, responses: Sequence[int]) -> "Graph":
        """The graph of these responses, in this order. One that is named twice is a copy, with the same edges."""
        return Graph(narrowed(self.beats, responses), narrowed(self.met, responses))

    @cached_property
    def net_wins(self) -> list[int]:
        net = [beaten.bit_count() for beaten in self.beats]
        for _, loser in self.edges():
            net[loser] -= 1
        return net

    @cached_property
    def cycles(self) -> list[list[int]]:
        """The strongly connected components of more than one response."""
        reach = _closure(self.beats)
        components: dict[int, list[int]] = {}  # responses on cycles are connected if they reach the same ones
        for response, reached in enumerate(reach):
            if reached >> response & 1:
                components.setdefault(reached, []).append(response)
        return list(components.values())

    def largest_linked(self) -> list[int]:
        """The most responses that chains of verdicts, ties included, join to one another."""
        linked = _closure([met | 1 << response for response, met in enumerate(self.met)])
        return list(members(max(linked, key=int.bit_count)))


def narrowed(rows: Sequence[int], responses: Sequence[int]) -> tuple[int, ...]:
    return tuple(sum([1 << at for at, other in enumerate(responses) if rows[one] >> other & 1]) for one in responses)


def _closure(rows: Sequence[int]) -> list[int]:
    """Warshall's algorithm: all that each response reaches."""
    reach = list(rows)
    for via in range(len(reach)):
        bit, onward = 1 << via, reach[via]
        reach = [reached | onward if reached & bit else reached for reached in reach]
    return reach
