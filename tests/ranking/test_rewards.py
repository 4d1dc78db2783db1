import random
from fractions import Fraction
from itertools import combinations, permutations
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mootcourt.ranking.annealing import sample_good_orderings
from mootcourt.ranking.deconflict import deconflict
from mootcourt.ranking.exact import count_best_orderings
from mootcourt.ranking.gold import agreement, gold_from_scores, wrong_edges
from mootcourt.ranking.graph import LEAN, Graph
from mootcourt.ranking.group import rank_comparisons
from mootcourt.ranking.rewards import GRAPH_REWARDS, advantages_of
from mootcourt.ranking.strengths import SIDE_PRECISION, STRENGTH_PRECISION
from mootcourt.specs.rank import GraphReward

SEEDED = ("random-deletion", "edge-reversal")


def wins(text):
    """`AB BC` is A beats B, and B beats C."""
    return [(ord(winner) - 65, ord(loser) - 65, "first") for winner, loser in text.split()]


def random_comparisons(size, generator, outcomes=("first", "second")):
    return [(*pair, generator.choice(outcomes)) for pair in combinations(range(size), 2)]


def renumbered(comparisons, numbers):
    return [(numbers[first], numbers[second], winner) for first, second, winner in comparisons]


def brute_force(size, edges):
    """The definition, word for word, sharing no code with the product."""
    reach = np.eye(size, dtype=int)
    for edge in edges:
        reach[edge] = 1
    reach = np.linalg.matrix_power(reach, size) > 0
    rewards = [Fraction(0)] * size
    weights = dict.fromkeys(edges, Fraction(1))
    for component in {tuple(np.flatnonzero(row)) for row in reach & reach.T}:
        inside = [edge for edge in edges if set(edge) <= set(component)]
        places = np.array(list(permutations(range(len(component)))))
        kept = np.array([places[:, component.index(a)] < places[:, component.index(b)] for a, b in inside])
        if inside:
            best = kept[:, kept.sum(0) == kept.sum(0).max()]
            weights |= {edge: Fraction(int(row.sum()), len(row)) for edge, row in zip(inside, best, strict=True)}
    for (winner, loser), weight in weights.items():
        rewards[winner] += weight
        rewards[loser] -= weight
    return list(map(float, rewards)), {edge: float(1 - weight) for edge, weight in weights.items() if weight < 1}


@pytest.mark.parametrize(
    ("edges", "rewards"),
    [
        ("AB BC AC", [2, 0, -2]),
        ("AB BC CA", [0, 0, 0]),
        ("AB BC CA AD BD CD", [1, 1, 1, -3]),
        ("AB BC CD DA AC BD", [2, 1, -1, -2]),
    ],
)
def test_dgr_gives_the_worked_examples(edges, rewards):
    assert rank_comparisons(len(rewards), wins(edges), "dgr").rewards == rewards


def test_dgr_equals_brute_force_on_thousands_of_graphs_with_ties_and_missing_pairs():
    generator, cyclic = random.Random(0), 0
    for size in [*generator.choices(range(3, 7), weights=(1, 2, 4, 4), k=2880), *[7] * 110, *[8] * 10]:
        outcomes = ("first", "second") * generator.randint(1, 8) + ("tie", None)
        comparisons = random_comparisons(size, generator, outcomes)
        edges = [(a, b) if won == "first" else (b, a) for a, b, won in comparisons if won in ("first", "second")]
        result = deconflict(Graph.of(size, comparisons))
        assert (result.rewards, {(a, b): share for a, b, share in result.dropped}) == brute_force(size, edges)
        cyclic += bool(result.dropped)
    assert cyclic > 1500


@pytest.mark.parametrize(("size", "exact"), [(20, True), (21, False)])
def test_dgr_is_exact_up_to_twenty_and_says_when_it_is_not(size, exact):
    ring = [(at, (at + 1) % size, "first") for at in range(size)]
    ranking = rank_comparisons(size, ring, "dgr")
    assert (ranking.exact, ranking.rewards) == (exact, [0] * size)
    assert not exact or {share for _, _, share in ranking.dropped} == {1 / 20}


def test_the_heuristic_drops_as_few_edges_as_the_exact_method():
    generator = random.Random(1)
    for _ in range(8):
        beats = Graph.of(13, random_comparisons(13, generator)).beats
        (counted, exactly), (sampled, roughly) = count_best_orderings(beats), sample_good_orderings(beats)
        assert sum(roughly.values()) / sampled == sum(exactly.values()) / counted


@pytest.mark.parametrize("size", [24, 128])
def test_renumbering_a_large_group_changes_no_reward(size):
    generator = random.Random(size)
    comparisons = random_comparisons(size, generator, ("first", "first", "second", "tie"))
    numbers = generator.sample(range(size), size)
    plain, moved = (rank_comparisons(size, each, "dgr") for each in (comparisons, renumbered(comparisons, numbers)))
    assert not plain.exact and len(set(plain.rewards)) > size / 3
    assert [moved.rewards[number] for number in numbers] == plain.rewards


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.integers(2, 9), st.integers(0, 2**32))
def test_no_reward_depends_on_numbering_or_on_the_order_of_verdicts(size, seed):
    generator = random.Random(seed)
    comparisons = random_comparisons(size, generator, ("first", "second", "first", "second", "tie", None))
    numbers = generator.sample(range(size), size)
    moved = generator.sample(renumbered(comparisons, numbers), len(comparisons))
    for name in GRAPH_REWARDS.keys() - SEEDED:
        rewards = GRAPH_REWARDS[name](Graph.of(size, moved), "")
        assert [rewards[number] for number in numbers] == GRAPH_REWARDS[name](Graph.of(size, comparisons), "")


@pytest.mark.parametrize("reward", get_args(GraphReward))
def test_every_reward_follows_a_consistent_judge(reward):
    best, middle, worst = rank_comparisons(3, wins("AB BC AC"), reward).rewards
    assert best > middle > worst
    assert rank_comparisons(3, [(0, 1, "tie"), (1, 2, "tie")], reward).advantages == [0, 0, 0]


def test_the_ablations_break_a_cycle_by_their_seed():
    cycle = Graph.of(3, wins("AB BC CA"))
    for name, expected in zip(SEEDED, ([-1, 0, 1], [-2, 0, 2]), strict=True):
        drawn = [GRAPH_REWARDS[name](cycle, str(seed)) for seed in range(20)]
        assert all(sorted(rewards) == expected for rewards in drawn) and len(set(map(tuple, drawn))) == 3
        assert GRAPH_REWARDS[name](cycle, "7") == drawn[7]


@pytest.mark.parametrize(("reward", "by_side"), [("bradley-terry", 0), ("bradley-terry-sides", 1)])
def test_bradley_terry_matches_a_penalised_logistic_regression(reward, by_side):
    from scipy.optimize import minimize

    comparisons = [*wins("AB BC CA AD DE"), (1, 4, "second"), (4, 0, "tie")]

    def loss(values):
        strengths, lean, total = values[:5], values[5], 0
        for first, second, winner in comparisons:
            lead, won = strengths[first] - strengths[second] + by_side * lean, (LEAN[winner] + 1) / 2
            total += won * np.logaddexp(0, -lead) + (1 - won) * np.logaddexp(0, lead)
        return total + (STRENGTH_PRECISION * strengths @ strengths + SIDE_PRECISION * lean**2) / 2

    assert rank_comparisons(5, comparisons, reward).rewards == pytest.approx(
        minimize(loss, np.zeros(6)).x[:5], abs=1e-4
    )


def test_verdicts_on_one_pair_are_netted():
    assert rank_comparisons(2, [(0, 1, "first"), (1, 0, "first")], "dgr").rewards == [0, 0]
    assert rank_comparisons(2, [(0, 1, "tie"), (1, 0, "first"), (0, 1, "second")], "dgr").rewards == [-1, 1]


def test_a_failed_comparison_is_missing_and_not_a_tie():
    known = wins("AB BC")
    assert rank_comparisons(3, [*known, (0, 2, None)], "win-rate").rewards == [1, 0.5, 0]
    assert rank_comparisons(3, [*known, (0, 2, "tie")], "win-rate").rewards == [0.75, 0.5, 0.25]


def test_a_response_without_a_verdict_gets_no_reward_and_moves_no_other():
    ranking = rank_comparisons(4, [*wins("AB BC AC"), (0, 3, None), (1, 3, None), (2, 3, None)], "dgr")
    assert ranking.rewards == [2, 0, -2, None] and ranking.advantages[3] is None and "links" in ranking.error


@pytest.mark.parametrize("comparisons", [wins("AB CD"), [*wins("AB BC CD"), *[(0, 3, None)] * 4]])
def test_too_little_evidence_is_reported_and_not_guessed(comparisons):
    ranking = rank_comparisons(4, comparisons, "dgr")
    assert ranking.rewards == ranking.advantages == [None] * 4
    assert ranking.cyclic is None and "Too little evidence" in ranking.error


@pytest.mark.parametrize("reward", GRAPH_REWARDS)
def test_copies_share_their_verdicts_and_their_reward(reward):
    rewards = rank_comparisons(3, wins("AB BC CA"), reward, "seed", copy_of=[0, 1, 0, 2, 0]).rewards
    assert rewards[0] == rewards[2] == rewards[4]
    assert rank_comparisons(2, wins("AB"), "dgr", copy_of=[0, 1, 0]).rewards == [1, -2, 1]


def test_advantages_are_standardised():
    assert advantages_of([3.0, None, 1.0]) == [1, None, -1]
    assert advantages_of([0.1, 0.1, 0.1]) == [0, 0, 0]


def test_gold_scores_rewards_and_dropped_edges():
    gold = gold_from_scores([3, 2, 1, None])
    assert agreement([1.0, 1.0, 0.0, 9.0], gold) == (2.5, 3)
    graph = Graph.of(3, wins("AB BC CA"))
    checked = wrong_edges(graph.edges(), deconflict(graph).dropped, gold)
    assert checked["dropped_wrong"] == pytest.approx((1 / 3, 1)) and checked["kept_wrong"] == pytest.approx((2 / 3, 2))
