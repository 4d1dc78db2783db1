from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mootcourt.records import Verdict
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR


def verdict(decision, score=None):
    return Verdict(decision, score) if decision else Verdict(error="no reply")


@pytest.mark.parametrize("choices", [("good", "bad"), ("A", "B", "tie")])
@settings(derandomize=True, max_examples=80, deadline=None)
@given(data=st.data())
def test_a_vote_is_decided_exactly_when_its_failed_votes_could_not_matter(choices, data):
    votes = data.draw(st.lists(st.sampled_from([*choices, None]), min_size=1, max_size=5))

    def decide(decisions):
        return (PAIR if "A" in choices else BINARY).vote([verdict(each) for each in decisions])

    possible = {decide(filled).decision for filled in product(*([each] if each else choices for each in votes))}
    outcome = decide(votes)
    assert outcome.decision == (possible.pop() if len(possible) == 1 else None)
    assert (outcome.error is None) == (outcome.decision is not None)


def test_good_needs_more_than_half():
    assert BINARY.vote([verdict("good"), verdict("bad")]).decision == "bad"
    assert BINARY.vote([verdict("good"), verdict("bad"), verdict("good")]).decision == "good"


@pytest.mark.parametrize(
    ("as_given", "swapped", "expected"),
    [("A", "B", "A"), ("B", "A", "B"), ("A", "A", "tie"), ("tie", "A", "B"), ("A", None, None), (None, "B", None)],
)
def test_two_orders_are_netted_and_a_failure_in_either_is_a_failure(as_given, swapped, expected):
    assert PAIR.join([verdict(as_given), verdict(swapped)]).decision == expected


def test_a_pairs_score_is_the_chance_of_the_first_response_over_both_orders():
    assert PAIR.join([verdict("A", 0.9), verdict("A", 0.7)]).score == pytest.approx(0.6)
