import pytest

from mootcourt.agents.tuning.edits import Refused, edit_shape, read_edit
from mootcourt.prompts.judges import judge_from_rules
from mootcourt.records import Answer, Case

JUDGE = judge_from_rules(["It is polite.", "It is short."])
SOURCES = [
    Case(
        "When is it open?",
        "The museum opens at nine on every weekday but Monday.",
        note="Hours must be in the context.",
    ),
    Case("写一句祝福", "愿你新的一年里平安喜乐万事顺心如意。"),
]


def edited(edit, rule):
    return read_edit(Answer("editor", "", {"edit": edit, "rule": rule}), JUDGE, 80, SOURCES).applied_to(JUDGE).rules


def test_an_edit_changes_one_rule():
    assert edited("add", "3. It is\n true.") == ("It is polite.", "It is short.", "It is true.")
    assert edited("reword 1", "It is kind.") == ("It is kind.", "It is short.")
    assert edited("drop 1", "It misleads.") == ("It is short.",)


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (" … ", "empty"),
        ("It is long. " * 8, "the cap is 80"),
        ("it is POLITE", "already has"),
        ("Reject 'the Museum opens at nine, on every weekday'.", "copies"),
        ("不要写“新的一年里，平安喜乐，万事顺心”。", "copies"),
    ],
)
def test_a_rule_is_refused(rule, reason):
    with pytest.raises(Refused, match=reason):
        edited("add", rule)


def test_a_reviewers_note_may_become_a_rule():
    assert edited("add", SOURCES[0].note)[-1] == SOURCES[0].note


def test_a_full_list_cannot_grow_and_the_last_rule_cannot_go():
    assert edit_shape(judge_from_rules(["It is polite."]), max_rules=1).fields[0].choices == ("reword 1",)
