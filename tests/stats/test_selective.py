import numpy as np
import pytest

from benchmarks.coverage import bound_coverage
from mootcourt.stats.selective import CONFIDENCE, Gate, fewest_rows


def gate_for(scores, good, clusters=None, max_error=0.1):
    clusters = np.arange(len(good)) if clusters is None else clusters
    return Gate.fit(np.array(scores, float), np.where(good, 1, -1), clusters, max_error, symmetric=False)


@pytest.mark.parametrize("judge", [{}, {"lean": 1.5}])
def test_the_bound_holds_on_unseen_rows(judge):
    held, answered = bound_coverage(40, 300, 1, 0.1, **judge)
    assert held >= CONFIDENCE
    assert answered > 0.3


def test_a_perfect_judge_needs_the_stated_number_of_rows():
    good = np.arange(fewest_rows(0.1)) % 2
    assert gate_for(good, good) == Gate(1, 0)
    assert gate_for(good[1:], good[1:]).shut


def test_copies_of_a_few_prompts_prove_nothing():
    good = np.arange(200) % 2
    assert gate_for(good, good, clusters=np.arange(200) % 10).shut


def test_one_confident_mistake_does_not_shut_the_gate():
    scores = np.linspace(0.001, 0.999, 400)
    good = scores > 0.5
    good[-1] = False
    gate = gate_for(scores, good)
    assert (gate.side(0.6), gate.side(0.4)) == (True, False)


def test_a_score_that_points_the_wrong_way_is_not_trusted():
    scores = np.linspace(0, 1, 400)
    assert gate_for(scores, scores < 0.5).shut


def test_one_repeated_prompt_does_not_shut_the_gate():
    scores = np.linspace(0.001, 0.999, 300)
    good, clusters = scores > 0.5, np.maximum(np.arange(300), 1)
    good[-5] = False
    assert gate_for(scores, good, clusters, max_error=0.05).side(0.6) is True
