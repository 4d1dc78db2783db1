"""The default method, and the score that it works from."""

import pandas as pd
import pytest

from tests.judged import reads_the_score, scored_rows, spread
from tests.rows import role_of, rows
from tests.scripted_server import Fail, ScriptedServer, fields_of, prompt_of


@pytest.fixture
def plain_server():
    """It gives no probabilities."""
    with ScriptedServer(ignores=("logprobs",)) as started:
        yield started


def test_only_unsure_rulings_are_debated_by_label_and_by_eval(server, court):
    server.reply = reads_the_score
    data = scored_rows([0.05, 0.4, 0.95])
    labelled = court.label(data)
    assert list(labelled.moot_stage) == ["first", "debate", "first"]
    assert list(labelled.moot_case_against.notna()) == [False, True, False]
    assert len(server.requests) == 3 + 3
    assert court.evaluate(data)["method"] == "auto" and len(server.requests) == 6
    assert court.replay(labelled.attrs["run"])["difference"] is None


def test_switching_an_agent_off_debates_every_row(server, court):
    server.reply = reads_the_score
    court.label(scored_rows([0.01, 0.99]), without=["positive"])
    assert sorted(map(role_of, server.requests)) == sorted(["judge", "negative", "reflect"] * 2)


def test_a_pair_whose_winner_changes_with_the_order_is_debated(server, court):
    server.reply = lambda body: {"winner": "A"}
    assert court.label([{"prompt": "?", "response_a": "one", "response_b": "two"}]).moot_stage[0] == "debate"


def test_a_failed_debate_does_not_fall_back_on_the_unsure_ruling(server, court):
    server.reply = lambda body: Fail(400, "no") if role_of(body) == "negative" else reads_the_score(body)
    assert court.label(scored_rows([0.4])).moot_verdict.isna().all()


@pytest.mark.parametrize(
    ("verdict", "stated", "score"),
    [("good", 90, 0.9), ("bad", "80%", 0.2), ("good", 0.7, 0.7), ("bad", 10, 0.5), ("good", "high", None)],
)
def test_without_probabilities_the_score_is_the_stated_confidence(plain_server, court, verdict, stated, score):
    plain_server.reply = lambda body: {"verdict": verdict, "confidence": stated}
    row = court.label(rows(1), method="single", base_url=plain_server.url).iloc[0]
    assert (row.moot_verdict, row.moot_score, row.moot_score_from) == (verdict, score, score and "confidence")


def test_without_probabilities_a_vote_scores_by_its_share(plain_server, court):
    plain_server.reply = lambda body: {"verdict": "bad" if body["model"] == "c" else "good"}
    row = court.label(rows(1), method="jury", juror=list("abcd"), base_url=plain_server.url).iloc[0]
    assert (row.moot_score, row.moot_score_from) == (0.75, "votes")


def test_a_cascade_over_classes_works_from_stated_confidence(plain_server, court, tmp_path):
    (tmp_path / "kinds.toml").write_text('[[criteria]]\nname = "kind"\nclasses = ["x", "y", "z"]')

    def reply(body):
        hard = "hard" in prompt_of(body)
        unsure = {"kind": "y", "confidence": 55} if hard and role_of(body) == "judge" else {"kind": "x"}
        return unsure if "kind" in fields_of(body) else None

    def made(start, count):
        return [
            {**row, "kind": "x", "response": f"{'hard' * (n % 5 == 0)} {start + n}"}
            for n, row in enumerate(rows(count, start))
        ]

    plain_server.reply = reply
    options = {"judge": "kinds.toml", "method": "cascade", "gold": made(100, 60), "base_url": plain_server.url}
    labelled = court.label(made(0, 5), **options)
    assert list(labelled.moot_stage) == ["debate", *["first"] * 4] and set(labelled.moot_kind) == {"x"}


def test_a_cascade_debates_from_its_own_first_ruling(server, court):
    server.reply = reads_the_score
    gold = scored_rows(spread(80), start=1000) + scored_rows([0.52] * 30, start=2000, cut=0.6)
    gold += scored_rows([0.52] * 30, start=3000)
    court.label(scored_rows([0.99]), method="cascade", gold=gold)
    before = len(server.requests)
    labelled = court.label(scored_rows([0.52], start=5), method="cascade", gold=gold)
    assert (labelled.moot_stage[0], len(server.requests) - before) == ("debate", 4)


def test_too_few_answered_gold_rows_set_no_threshold(server, moot):
    pd.DataFrame(scored_rows(spread(10), start=100)).to_csv("gold.csv")
    pd.DataFrame(rows(2)).to_csv("data.csv")
    server.reply = lambda body: (
        "junk" if "<0.0" not in prompt_of(body) and "<0.9" not in prompt_of(body) else reads_the_score(body)
    )
    moot("label", "data.csv", "--gold", "gold.csv", "--out", "out.csv", status=1)
    assert not any("Answer 0." in prompt_of(body) for body in server.requests)
