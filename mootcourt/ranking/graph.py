"""A group's preferences as a directed graph. A set of responses is an integer, with one bit for each."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

FIRST, SECOND, TIE = "first", "second", "tie"
LEAN = {FIRST: 1, SECOND: -1, TIE: 0}
WINNER_BY_LEAN = {lean: winner for winner, lean in LEAN.items()}

# The response shown first, the one shown second, and the winner, which is None if the comparison failed.
Comparison = tuple[int, int, str | None]


def members(responses: int) -> Iterator[int]:
    while responses:
        lowest = responses & -responses
        yield lowest.bit_length() - 1
        responses ^= lowest


class Graph:
    """For each response: those that it beats, that beat it, that it met (ties too) and that it was shown before."""

    def __init__(
        self, beats: Sequence[int], beaten_by: Sequence[int], met: Sequence[int], shown_before: Sequence[int]
    ) -> None:
        self.beats, self.beaten_by, self.met, self.shown_before = beats, beaten_by, met, shown_before
        self.net_wins = [won.bit_count() - lost.bit_count() for won, lost in zip(beats, beaten_by, strict=True)]
        components: dict[int, list[int]] = {}  # responses on cycles are connected if they reach the same ones
        for response, reached in enumerate(_closure(beats)):
            if reached >> response & 1:
                components.setdefault(reached, []).append(response)
        self.cycles = list(components.values())  # the strongly connected components of more than one response

    @classmethod
    def of(cls, size: int, comparisons: Iterable[Comparison]) -> Self:
        """Several verdicts on one pair are netted, and a failed one is left out."""
        margins: dict[tuple[int, int], int] = {}
        beats, beaten_by, met, shown_before = [0] * size, [0] * size, [0] * size, [0] * size
        for first, second, winner in comparisons:
            if winner is not None:
                pair, lean = ((first, second), LEAN[winner]) if first < second else ((second, first), -LEAN[winner])
                margins[pair] = margins.get(pair, 0) + lean
                shown_before[first] |= 1 << second
        for (one, other), margin in margins.items():
            met[one] |= 1 << other
            met[other] |= 1 << one
            if margin:
                better, worse = (one, other) if margin > 0 else (other, one)
                beats[better] |= 1 << worse
                beaten_by[worse] |= 1 << better
        return cls(beats, beaten_by, met, shown_before)

    def __len__(self) -> int:
        return len(self.beats)

    def edges(self) -> list[tuple[int, int]]:
        """(winner, loser)."""
        return [(winner, loser) for winner, beaten in enumerate(self.beats) for loser in members(beaten)]

    def among(self, responses: Sequence[int]) -> "Graph":
        """The graph of these responses, in this order. One that is named twice is a copy, with the same edges."""
        return Graph(*(narrowed(rows, responses) for rows in (self.beats, self.beaten_by, self.met, self.shown_before)))

    def linked(self) -> list[int]:
        """For each response, itself and all that chains of verdicts, ties included, join it to."""
        size = len(self.met)
        if self.met[0].bit_count() == size - 1:  # as is usual
            return [(1 << size) - 1] * size
        return _closure([met | 1 << response for response, met in enumerate(self.met)])


def as_matrix(rows: Sequence[int]) -> np.ndarray:
    return np.array([[row >> other & 1 for other in range(len(rows))] for row in rows], np.int64)


def narrowed(rows: Sequence[int], responses: Sequence[int]) -> tuple[int, ...]:
    """The rows of these responses, with their bits renumbered to match."""
    kept = []
    for one in responses:
        row, bits = rows[one], 0
        for other in reversed(responses):
            bits = bits << 1 | row >> other & 1
        kept.append(bits)
    return tuple(kept)


def _closure(rows: Sequence[int]) -> list[int]:
    """Warshall's algorithm: all that each response reaches."""
    reach = list(rows)
    for via in range(len(reach)):
        bit, onward = 1 << via, reach[via]
        for response, reached in enumerate(reach):
            if reached & bit:
                reach[response] = reached | onward
    return reach
