import random
from collections import Counter
from typing import get_args

import pytest

from mootcourt.ranking.group import rank_comparisons
from mootcourt.ranking.schedules import SCHEDULES
from mootcourt.specs.rank import Schedule


def play(schedule, size, judge):
    made = []
    while pairs := SCHEDULES[schedule](size, made):
        made += [(*pair, judge(*pair)) for pair in pairs]
    return made


@pytest.mark.parametrize("size", range(1, 10))
def test_all_pairs_shows_each_response_first_half_of_the_time(size):
    made = play("all-pairs", size, lambda *_: "first")
    assert len(made) == len({frozenset(each[:2]) for each in made}) == size * (size - 1) // 2
    firsts = Counter(first for first, _, _ in made)
    assert all(abs(2 * firsts[response] - (size - 1)) <= 1 for response in range(size))


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6, 7, 8, 9, 16, 33, 64])
def test_the_sparse_schedule_links_everyone_with_two_calls_a_response(size):
    generator = random.Random(size)
    for _ in range(5):
        made = play("sparse", size, lambda *_: generator.choice(["first", "second", "tie"]))
        assert len(made) == len({frozenset(each[:2]) for each in made}) == min(2 * (size - 1), size * (size - 1) // 2)
        assert None not in rank_comparisons(size, made, "bradley-terry").rewards


@pytest.mark.parametrize("schedule", get_args(Schedule))
def test_a_schedule_ends_when_every_comparison_fails(schedule):
    assert len(play(schedule, 8, lambda *_: None)) == {"all-pairs": 28, "both-orders": 56, "sparse": 14}[schedule]
