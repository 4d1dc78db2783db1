"""Checking one group's rewards, and the edges that DGR dropped, against gold preferences."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations

from mootcourt.ranking.deconflict import Dropped

Gold = set[tuple[int, int]]  # (better, worse)
Score = tuple[float, float]  # hits, out of


def gold_from_scores(scores: Sequence[float | None]) -> Gold:
    known = [(response, score) for response, score in enumerate(scores) if score is not None]
    return {(one, other) for (one, high), (other, low) in permutations(known, 2) if high > low}


def agreement(rewards: Sequence[float | None], gold: Gold) -> Score:
    """Equal rewards count half. A pair without two rewards is left out."""
    pairs = ((rewards[better], rewards[worse]) for better, worse in gold)
    hits = [(high > low) + (high == low) / 2 for high, low in pairs if high is not None and low is not None]
    return sum(hits), len(hits)


def wrong_edges(edges: Iterable[tuple[int, int]], dropped: Sequence[Dropped], gold: Gold) -> Mapping[str, Score]:
    """An edge that a third of the best orderings contradict is one third dropped and two thirds kept."""
    shares = {(winner, loser): share for winner, loser, share in dropped}
    known = [(edge[::-1] in gold, shares.get(edge, 0.0)) for edge in edges if edge in gold or edge[::-1] in gold]
    wrong, gone = [share for is_wrong, share in known if is_wrong], sum(share for _, share in known)
    return {"dropped_wrong": (sum(wrong), gone), "kept_wrong": (len(wrong) - sum(wrong), len(known) - gone)}
