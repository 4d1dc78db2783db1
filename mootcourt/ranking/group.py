"""One group's outcome: its rewards, and the evidence behind them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import fsum

from mootcourt.ranking.deconflict import Dropped, deconflict
from mootcourt.ranking.graph import Comparison, Graph
from mootcourt.ranking.rewards import DIGITS, GRAPH_REWARDS, advantages_of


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


def rank_scores(rewards: list[float | None], *, judged: int, errors: Sequence[str]) -> Ranking:
    return Ranking(rewards, advantages_of(rewards), errors[0] if errors else None, judged, len(errors))


def rank_comparisons(
    size: int, comparisons: list[Comparison], reward: str, seed: str = "", copy_of: Sequence[int] | None = None
) -> Ranking:
    """`size` distinct responses were compared. `copy_of` lists the whole group, each as one of those."""
    copy_of = range(size) if copy_of is None else copy_of
    failed = sum([winner is None for _, _, winner in comparisons])
    ranking = Ranking([None] * len(copy_of), [], None, len(comparisons), failed, comparisons=comparisons)
    graph = Graph.of(size, comparisons)
    linked = graph.largest_linked()
    if 2 * failed > len(comparisons) or 2 * len(linked) <= size:
        lack = f"{failed} of {len(comparisons)} comparisons failed" if failed else "few responses were compared"
        ranking.error = f"Too little evidence to rank the group: {lack}."
    else:
        if len(linked) < size:
            ranking.error = "No comparison links the response to the rest of its group."
        _reward_linked(ranking, graph, set(linked), copy_of, reward, seed)
    ranking.advantages = advantages_of(ranking.rewards)
    return ranking


def mean_of(values: Iterable[float]) -> float:
    listed = list(values)
    return listed[0] if len(set(listed)) == 1 else round(fsum(listed) / len(listed), DIGITS)


def _reward_linked(
    ranking: Ranking, graph: Graph, linked: set[int], copy_of: Sequence[int], reward: str, seed: str
) -> None:
    # In the order of the distinct responses, so that a seeded reward ignores the order of the group too.
    ranked = sorted((at for at, original in enumerate(copy_of) if original in linked), key=copy_of.__getitem__)
    originals = [copy_of[at] for at in ranked]
    if originals != list(range(len(graph))):
        graph = graph.among(originals)
    if ranking.comparisons:
        ranking.cyclic = bool(graph.cycles)
    if reward == "dgr":
        result = deconflict(graph)
        rewards, ranking.exact = result.rewards, result.exact
        ranking.dropped = sorted((ranked[winner], ranked[loser], share) for winner, loser, share in result.dropped)
    else:
        rewards = GRAPH_REWARDS[reward](graph, seed)
    if len(originals) > len(linked):  # chance may have treated two copies differently
        shared = {
            one: mean_of(r for r, other in zip(rewards, originals, strict=True) if other == one) for one in linked
        }
        rewards = [shared[original] for original in originals]
    for at, value in zip(ranked, rewards, strict=True):
        ranking.rewards[at] = value
