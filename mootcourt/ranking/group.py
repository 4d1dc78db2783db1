"""One group's outcome: its rewards, and the evidence behind them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum

from mootcourt.ranking.deconflict import Dropped, deconflict
from mootcourt.ranking.gold import Gold, Score, agreement, wrong_edges
from mootcourt.ranking.graph import LEAN, Comparison, Graph
from mootcourt.ranking.rewards import AT_RANDOM, GRAPH_REWARDS, advantages_of, closing_edges
from mootcourt.ranking.strengths import DIGITS

QUICK_UP_TO = 12  # responses; a larger group's arithmetic would hold up an event loop


@dataclass(slots=True)
class Ranking:
    """Responses are numbered as they were given. One that could not be ranked has None, and `error` says why."""

    rewards: list[float | None]
    advantages: list[float | None]
    error: str | None = None
    judged: int = 0  # comparisons, or judgments of single responses or of the whole list
    failed: int = 0  # of those
    cyclic: bool | None = None  # None without a graph to look at
    exact: bool = True
    dropped: list[Dropped] = field(default_factory=list)  # by DGR
    comparisons: list[Comparison] = field(default_factory=list)
    same_as: list[int] | None = None  # where some are identical: for each response, the one that stood for it
    reasons: list[str] = field(default_factory=list)  # for each judgment: the judge's reason, or its error
    agreement: dict[str, Score] = field(default_factory=dict)  # with gold, by reward
    wrong_edges: Mapping[str, Score] = field(default_factory=dict)
    reward: str | None = None  # the graph reward that made it; a request to the service may choose its own
    broken: list[tuple[int, int]] | None = None  # the edges that it broke, if it breaks cycles at random

    def rows(self, responses: Sequence[object]) -> Iterator[dict[str, object]]:
        """One for each response."""
        for at, (response, reward, advantage) in enumerate(zip(responses, self.rewards, self.advantages, strict=True)):
            exact, reason, error = (None, None, self.error) if reward is None else (self.exact, self._reason(at), None)
            yield {
                "response": response,
                "reward": reward,
                "advantage": advantage,
                "exact": exact,
                "reason": reason,
                "error": error,
            }

    def causes_of_failure(self) -> list[str]:
        """One for each judgment that failed. Recorded verdicts have none, so there it is the group's error."""
        if not self.comparisons:
            return [self.error or ""] * self.failed
        if not self.reasons:
            return [self.error] if self.error else []
        return [reason for (_, _, winner), reason in zip(self.comparisons, self.reasons, strict=True) if not winner]

    def _reason(self, response: int) -> str | None:
        """A comparison's reason is about two responses, so for those this is the response's record."""
        if not self.comparisons:
            return self.reasons[response if len(self.reasons) > 1 else 0] if self.reasons else None
        compared = self.same_as[response] if self.same_as else response
        leans = [
            LEAN[winner] * (1 if first == compared else -1)
            for first, second, winner in self.comparisons
            if winner and compared in (first, second)
        ]
        return f"won {leans.count(1)}, lost {leans.count(-1)}, tied {leans.count(0)}"


def rank_scores(rewards: Sequence[float | None], *, judged: int, errors: Sequence[str] = ()) -> Ranking:
    return Ranking(list(rewards), advantages_of(rewards), errors[0] if errors else None, judged, len(errors))


def rank_comparisons(
    size: int,
    comparisons: list[Comparison],
    reward: str,
    seed: str = "",
    copy_of: Sequence[int] | None = None,
    gold: Gold | None = None,
) -> Ranking:
    """`size` distinct responses were compared. `copy_of` lists the whole group, each as one of those."""
    copy_of = range(size) if copy_of is None else copy_of
    failed = [winner for _, _, winner in comparisons].count(None)
    unknown: list[float | None] = [None] * len(copy_of)
    ranking = Ranking(unknown, unknown, None, len(comparisons), failed, comparisons=comparisons)
    graph = Graph.of(size, comparisons)
    linked = max(graph.linked(), key=int.bit_count)
    if 2 * failed > len(comparisons):
        ranking.error = "Too little evidence to rank the group: most of its comparisons failed."
    elif 2 * linked.bit_count() <= size:
        ranking.error = "Too little evidence to rank the group: its comparisons do not link most of its responses."
    else:
        if linked.bit_count() < size:
            ranking.error = "No comparison links the response to the rest of its group."
        _Linked(graph, linked, copy_of).reward(ranking, reward, seed, gold)
    return ranking


def mean_of(values: Sequence[float]) -> float:
    return values[0] if len(set(values)) == 1 else round(fsum(values) / len(values), DIGITS)


class _Linked:
    """The responses that can be ranked, copies included, and their graph."""

    def __init__(self, graph: Graph, linked: int, copy_of: Sequence[int]) -> None:
        self.size, self.has_copies = len(copy_of), len(copy_of) > len(graph)
        # In the order of the distinct responses, so that a seeded reward ignores the order of the group too.
        self.places = sorted([at for at, one in enumerate(copy_of) if linked >> one & 1], key=copy_of.__getitem__)
        self.originals = [copy_of[at] for at in self.places]
        self.graph = graph if self.originals == list(range(len(graph))) else graph.among(self.originals)

    def reward(self, ranking: Ranking, reward: str, seed: str, gold: Gold | None) -> None:
        graph, places, known = self.graph, self.places, {}
        if ranking.comparisons:
            ranking.cyclic = bool(graph.cycles)
        if reward == "dgr" or gold:
            result = deconflict(graph)
            known["dgr"], ranking.exact = result.rewards, result.exact or reward != "dgr"
            ranking.dropped = sorted((places[winner], places[loser], share) for winner, loser, share in result.dropped)
        ranking.reward = reward
        if reward in AT_RANDOM:
            ranking.broken = [(places[winner], places[loser]) for winner, loser in closing_edges(graph, seed)]
        wanted = GRAPH_REWARDS if gold else [reward]
        rewards = {name: self._spread(known.get(name) or GRAPH_REWARDS[name](graph, seed)) for name in wanted}
        ranking.rewards, ranking.advantages = rewards[reward], advantages_of(rewards[reward])
        if gold:
            ranking.agreement = {name: agreement(values, gold) for name, values in rewards.items()}
            edges = ((places[winner], places[loser]) for winner, loser in graph.edges())
            ranking.wrong_edges = wrong_edges(edges, ranking.dropped, gold)

    def _spread(self, values: list[float]) -> list[float | None]:
        """The graph's rewards in the order of the group."""
        if self.has_copies:  # chance may have treated two of them differently
            copies: dict[int, list[float]] = {}
            for original, value in zip(self.originals, values, strict=True):
                copies.setdefault(original, []).append(value)
            values = [mean_of(copies[original]) for original in self.originals]
        rewards: list[float | None] = [None] * self.size
        for at, place in enumerate(self.places):
            rewards[place] = values[at]
        return rewards
