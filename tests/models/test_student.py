from random import Random

import pytest

from mootcourt.models.student.features import describe
from mootcourt.models.student.schooling import Schooling
from mootcourt.records import Case

WORDS = {"billing": "refund invoice charge", "login": "password locked account", "parcel": "courier late box"}
FILLER = ["please", "help", "today", "thanks", "again", "really", "about", "with", "very"]


def tickets(count, kinds):
    chance = Random(0)
    labels = chance.choices(kinds, k=count)
    texts = [" ".join([*chance.sample(FILLER, 3), *chance.sample(WORDS[label].split(), 2)]) for label in labels]
    return [Case("Sort this", text) for text in texts], labels


def taught(cases, labels, seed=0):
    """The rows that the judge was asked, and the student's answers."""
    schooling, asked = Schooling(describe(cases), 0.95, seed), []
    while schooling.wanted:
        asked += schooling.wanted
        schooling.hear([labels[row] for row in schooling.wanted])
    answers = {row: label for row, (label, _) in schooling.guesses().items()}
    assert sorted([*asked, *answers]) == list(range(len(cases)))
    return asked, answers


@pytest.mark.parametrize("kinds", [["billing", "login"], list(WORDS)])
def test_the_student_answers_most_rows_of_a_judge_that_it_can_learn(kinds):
    cases, labels = tickets(600, kinds)
    asked, answers = taught(cases, labels)
    assert len(asked) < 150
    assert all(labels[row] == answer for row, answer in answers.items())


def test_it_learns_from_the_context_and_from_which_side_of_a_pair_is_better():
    chance = Random(1)
    texts = [" ".join(f"{chance.random():.5f}"[2:] for _ in range(5)) for _ in range(401)]
    copied = [chance.random() < 0.5 for _ in range(400)]
    grounded = [Case("q", texts[row], context=texts[row + (not same)]) for row, same in enumerate(copied)]
    pairs = [Case("q", *["a full answer", "no"][:: 1 if first else -1]) for first in copied]
    for cases in (grounded, pairs):
        _, answers = taught(cases, copied)
        assert len(answers) > 250
        assert all(copied[row] == answer for row, answer in answers.items())


@pytest.mark.parametrize("share", [0.5, 0.03, 0])
def test_the_judge_answers_every_row_where_there_is_nothing_to_learn(share):
    """Calling every row good would agree with the last two judges, and would catch none of the bad rows."""
    chance = Random(2)
    assert taught(tickets(400, list(WORDS))[0], [chance.random() < share for _ in range(400)])[1] == {}


def test_failed_calls_teach_nothing_and_count_against_the_promise():
    cases, labels = tickets(600, list(WORDS))
    _, answers = taught(cases, [None if row % 100 == 0 else label for row, label in enumerate(labels)])
    assert answers
    assert None not in answers.values()
    assert taught(cases, [None if row % 5 == 0 else label for row, label in enumerate(labels)])[1] == {}


def test_a_call_that_fails_during_the_spot_check_leaves_less_room_for_mistakes():
    cases, labels = tickets(600, list(WORDS))
    schooling, first_check = Schooling(describe(cases), 0.95, 0), None
    while schooling.wanted:
        answers = [labels[row] for row in schooling.wanted]
        if schooling.check and not first_check:
            first_check, answers[0] = schooling.check, None
        schooling.hear(answers)
    assert schooling.guesses()
    assert schooling.check.allowed < first_check.allowed == 30
