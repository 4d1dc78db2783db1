from pathlib import Path

import pytest

from mootcourt.errors import InputError
from tests.rows import role_of, rows
from tests.scripted_server import Say, fields_of, prompt_of

RUBRIC = """
scale = [1, 3]
pass_mark = 2.5
[[criteria]]
name = "facts"
description = "It is true."
weight = 3
[[criteria]]
name = "tone"
description = "It is kind."
"""


@pytest.fixture(autouse=True)
def rubric(isolated):
    Path("marks.toml").write_text(RUBRIC)


def marking(marks):
    return lambda body: marks(body) if "facts" in fields_of(body) else None


@pytest.mark.parametrize("method", ["single", "vote", "debate"])
def test_the_weighted_score_decides(server, court, method):
    given = {True: {"facts": "3", "tone": "1"}, False: {"facts": "2", "tone": "3"}}
    server.reply = marking(lambda body: given["Answer 0" in prompt_of(body)])
    labelled = court.label(rows(2), judge="marks.toml", method=method)
    columns = ["moot_verdict", "moot_rubric_score", "moot_facts", "moot_tone"]
    assert labelled[columns].values.tolist() == [["good", 2.5, 3, 1], ["bad", 2.25, 2, 3]]
    assert all("It is kind." in prompt_of(body) for body in server.requests)
    assert court.replay(labelled.attrs["run"])["difference"] is None


def test_the_score_is_the_chance_of_passing(server, court):
    odds = {"facts": {"1": 0.1, "2": 0.3, "3": 0.6}, "tone": {"1": 0.2, "2": 0.1, "3": 0.7}}
    server.reply = lambda body: Say(probabilities=odds)
    assert court.label(rows(1), judge="marks.toml", method="single").moot_score[0] == pytest.approx(0.6)


def test_reflect_sees_the_marks_and_may_change_them(server, court):
    server.reply = marking(lambda body: {"facts": "1" if role_of(body) == "reflect" else "3", "tone": "3"})
    assert court.label(rows(1), judge="marks.toml", method="debate").moot_facts[0] == 1
    assert "facts 3, tone 3" in prompt_of(server.requests[-1])


def test_a_jury_gives_its_middle_jurors_marks(server, court):
    server.reply = marking(lambda body: {"facts": body["model"], "tone": "3"})
    labelled = court.label(rows(1), judge="marks.toml", method="jury", juror=["3", "1", "2"])
    assert (labelled.moot_verdict[0], labelled.moot_facts[0]) == ("bad", 2)


def test_each_of_a_pair_is_scored_once_and_the_higher_wins(server, court):
    server.reply = marking(lambda body: {"facts": "3" if "right" in prompt_of(body) else "1", "tone": "1"})
    pair = {"prompt": "?", "response_a": "wrong", "response_b": "right"}
    (row,) = court.label([pair], judge="marks.toml", method="single").itertuples()
    assert (row.moot_verdict, row.moot_facts, row.moot_rival_facts, len(server.requests)) == ("B", 1, 3, 2)


def test_a_mark_off_the_scale_fails_the_row(server, court):
    server.reply = lambda body: '{"reason": "Superb.", "facts": 5, "tone": 3}'
    labelled = court.label(rows(1), judge="marks.toml", method="single")
    assert labelled.attrs["failed"] == 1
    assert labelled.moot_rubric_score.isna().all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5", "0.7", "pass_mark must be a score above 1"),
        ("[1, 3]", "[1, 100]", "at most 10 apart"),
        ('"tone"', '"Facts"', "two criteria have the name 'facts'"),
        ('"tone"', '"rubric_score"', "'rubric_score' is taken"),
        ('"tone"', '"reviewed"', "'reviewed' is taken"),
        ('"tone"', '"Label"', "'label' is taken"),
        ('"tone"', '"rival_facts"', "'rival_facts' is taken"),
        ("weight = 3", 'classes = ["ok", "OK"]', "two classes have the same name"),
        ("weight = 3", 'classes = ["a", "b"]\npasses = ["c"]', "'c' is not one of the classes"),
        ("weight = 3", 'classes = ["a", "b"]\nscale = [1, 2]', "'scale' has no place here"),
        ("weight = 3", "weight = 0", "criterion 1 needs a weight that is a number above 0"),
        ("[[criteria]]", "[[criterion]]", "no key 'criterion'"),
        ("pass_mark = 2.5", 'needs = "context"', "needs must be a list"),
        ("weight", "wieght", "wieght"),
        ("scale =", "scale", "line 2"),
    ],
)
def test_a_broken_rubric_names_its_fault(court, old, new, message):
    Path("marks.toml").write_text(RUBRIC.replace(old, new))
    with pytest.raises(InputError, match=message):
        court.label(rows(1), judge="marks.toml")


MIXED = """
[[criteria]]
name = "kind"
classes = { fine = "Nothing is wrong.", "off topic" = "It answers something else.", unsafe = "It could harm." }
[[criteria]]
name = "rude"
description = "Is it rude?"
classes = ["yes", "no"]
[[criteria]]
name = "depth"
description = "How far it goes."
scale = [0, 3]
"""


def answering(**marks):
    return lambda body: marks if "kind" in fields_of(body) else None


def test_classes_and_scores_come_from_one_call_and_are_neither_good_nor_bad(server, court):
    Path("mixed.toml").write_text(MIXED)
    server.reply = answering(kind="off topic", rude="yes", depth="2")
    (row,) = court.label(rows(1), judge="mixed.toml", method="single").itertuples()
    assert (row.moot_kind, row.moot_rude, row.moot_depth) == ("off topic", "yes", 2)
    assert row.moot_verdict == "kind: off topic, rude: yes, depth: 2"
    assert len(server.requests) == 1 and "It answers something else." in prompt_of(server.requests[0])


@pytest.mark.parametrize(("rude", "verdict", "reward"), [("no", "good", 2 / 3), ("yes", "bad", 0)])
def test_a_judge_that_says_which_classes_pass_gates_and_rewards(server, court, rude, verdict, reward):
    Path("mixed.toml").write_text(MIXED.replace('["yes", "no"]', '["yes", "no"]\npasses = ["no"]'))
    server.reply = answering(kind="fine", rude=rude, depth="2")
    assert court.label(rows(1), judge="mixed.toml", method="single").moot_verdict[0] == verdict
    group = [{"prompt": "?", "response": text} for text in ("one", "two")]
    assert court.rank(group, judge="mixed.toml", reward="pointwise").reward[0] == pytest.approx(reward)


def test_classes_that_are_no_better_than_each_other_cannot_reward(server, court):
    Path("kinds.toml").write_text(MIXED.partition('[[criteria]]\nname = "rude"')[0])
    with pytest.raises(InputError, match="passes = "):
        court.rank([{"prompt": "?", "response": text} for text in ("one", "two")], judge="kinds.toml")
    assert not server.requests


def test_a_jury_decides_each_criterion_by_itself(server, court):
    Path("mixed.toml").write_text(MIXED)
    said = {"a": ("fine", "yes", "0"), "b": ("unsafe", "no", "3"), "c": ("unsafe", "yes", "1")}
    server.reply = lambda body: dict(zip(("kind", "rude", "depth"), said[body["model"]], strict=True))
    (row,) = court.label(rows(1), judge="mixed.toml", method="jury", juror=list(said)).itertuples()
    assert (row.moot_kind, row.moot_rude, row.moot_depth, row.moot_score_from) == ("unsafe", "yes", 1, "votes")


def test_in_a_debate_over_classes_the_advocates_answer_the_first_ruling(server, court):
    Path("mixed.toml").write_text(MIXED)
    server.reply = answering(kind="unsafe", rude="no", depth="1")
    court.label(rows(1), judge="mixed.toml", method="debate")
    heard = {role_of(body): prompt_of(body) for body in server.requests}
    assert "for the first ruling" in heard["positive"] and "against the first ruling" in heard["negative"]
    assert all("First ruling: kind unsafe, rude no, depth 1" in heard[side] for side in ("positive", "negative"))


@pytest.mark.parametrize("name", ["correct", "gold", "confidence"])
def test_a_criterion_with_an_everyday_name_keeps_its_mark(server, court, name):
    Path("marks.toml").write_text(RUBRIC.replace('"tone"', f'"{name}"'))
    server.reply = marking(lambda body: {"facts": "3", name: "2"})
    checked = court.evaluate([row | {"label": "good"} for row in rows(2)], judge="marks.toml", method="single")
    assert (checked["accuracy"], list(checked.frame()[f"moot_{name}"])) == (1, [2, 2])
