import re

import pandas as pd
import pytest

from mootcourt.errors import InputError
from mootcourt.records import Case
from mootcourt.storage.reviews import Review, save_reviews
from tests.judged import reads_the_score, score_in, scored_rows, spread
from tests.scripted_server import Fail


def table(**columns):
    return pd.DataFrame(columns)


def test_a_judge_is_scored_beside_its_baselines_and_replays(server, court, moot, db):
    server.reply = reads_the_score
    rows = scored_rows(spread(20), cut=0.7, topic="a") + scored_rows(spread(10), 100, topic="b")
    pd.DataFrame([*rows, {"prompt": "Unlabelled?", "response": "Yes."}]).to_csv("gold.csv", index=False)
    summary = moot("eval", "gold.csv", "--method", "single", "--by", "topic", "--json")
    assert summary["accuracy"] == 26 / 30
    assert summary["baselines"]["majority"] == 19 / 30
    assert summary["confusion"]["bad"] == {"good": 4, "bad": 15, "failed": 0}
    assert [(part["slice"], part["accuracy"]) for part in summary["slices"]] == [
        ({"topic": "a"}, 0.8),
        ({"topic": "b"}, 1),
    ]
    assert len(server.requests) == 30
    assert court.replay(summary["run"])["difference"] is None
    shown = moot("eval", "gold.csv", "--method", "single", "--by", "topic")
    assert "86.7%" in shown and "majority 63.3%" in shown


def test_failed_rows_are_counted_and_never_scored(server, court):
    server.reply = lambda body: Fail(400, "too long") if score_in(body) > 0.8 else reads_the_score(body)
    report = court.evaluate(scored_rows(spread(10)))
    assert (report["status"], report["labelled"]) == ("failures", {"scored": 8, "failed": 2})
    assert (report["accuracy"], report["accuracy_of_all"]) == (1, 0.8)


def test_rows_beyond_the_budget_are_not_failures(server, court):
    report = court.evaluate(scored_rows(spread(10)), method="single", max_calls=4)
    assert (report["labelled"], report["not_reached"]) == ({"scored": 4, "failed": 0}, 6)


@pytest.mark.parametrize("name", ["verdict", "prediction", "moot_verdict"])
def test_predictions_need_no_model_and_no_text(court, name):
    report = court.evaluate(table(label=[1, 1, 0, 0], **{name: ["good", "FALSE", "no", ""]}), predictions=name)
    assert (report["accuracy"], report["failed"], report["status"]) == (2 / 3, 1, "done")
    assert report["baselines"]["length"] is None


def test_predictions_are_never_their_own_gold(court):
    with pytest.raises(InputError, match="no label column"):
        court.evaluate(table(human=[1, 0], verdict=[1, 0]), predictions="verdict")


def test_the_output_of_label_is_scored_with_its_scores(server, court):
    server.reply = reads_the_score
    court.label(scored_rows(spread(10), cut=0.7), method="single", out="labelled.csv")
    report = court.evaluate("labelled.csv", predictions="moot_verdict")
    assert (report["accuracy"], report["auc"], report["judge"]) == (0.8, 1, "helpfulness@1")
    assert court.replay(report["run"])["difference"] is None


def test_numbers_are_cut_at_a_threshold(court):
    rows = table(label=[1, 1, 0, 0], chance=[0.9, 0.6, 0.55, 0.1], stars=[5, 4, 3, 1])
    assert court.evaluate(rows, predictions="chance")["accuracy"] == 0.75
    assert court.evaluate(rows, predictions="stars", threshold=4)["accuracy"] == 1
    with pytest.raises(InputError, match="--threshold"):
        court.evaluate(rows, predictions="stars")


def test_a_threshold_for_the_gold_leaves_pass_and_fail_predictions_alone(court):
    rows = table(label=[5, 4, 2, 1], guess=[1, 1, 0, 0])
    assert court.evaluate(rows, predictions="guess", label_threshold=4)["accuracy"] == 1


def test_winners_without_texts_are_read_as_pairs(court):
    report = court.evaluate(table(gold=[1, 2, 2, 2], winner=[1, 2, 1, None]), predictions="winner")
    assert report["confusion"]["B"] == {"A": 1, "B": 1, "tie": 0, "failed": 1}


def test_a_judge_that_ties_when_unsure_still_beats_a_coin(court):
    report = court.evaluate(table(gold=["A", "B"] * 30, winner=["A", "tie"] * 30), predictions="winner")
    assert (report["accuracy"], report["accuracy_ties_half"], report["findings"]) == (0.5, 0.75, [])


def test_ratings_by_several_people_give_correlations(moot):
    rows = [{"label": [n, n, n + 1], "judge": 2 * n, "length": n % 2} for n in range(1, 9)]
    pd.DataFrame(rows).to_json("rated.jsonl", orient="records", lines=True)
    summary = moot("eval", "rated.jsonl", "--predictions", "judge", "--json")
    assert summary["correlation"]["pearson"] == pytest.approx(1)
    assert summary["agreement"]["agreement"] == pytest.approx(1 / 3)
    assert "length alone -0.22" in moot("eval", "rated.jsonl", "--predictions", "judge")


def test_the_labellers_majority_is_the_gold_or_questions_it(court):
    rows = table(ann=[1, 1, 0], bo=[1, 0, 0], cy=[0, 1, 0], guess=[1, 1, 0])
    options = {"predictions": "guess", "labeller": ["ann", "bo", "cy"]}
    assert court.evaluate(rows, **options)["accuracy"] == 1
    (doubt,) = court.evaluate(rows.assign(label=[1, 1, 1]), **options)["doubts"]
    assert (doubt["row"], doubt["why"]) == (3, "3 of 3 labellers said bad")


def test_planted_mistakes_in_the_gold_are_listed(court):
    scores = spread(100)
    rows = pd.DataFrame(scored_rows(scores)).assign(chance=scores)
    rows.loc[[2, 52, 97], "label"] = [1, 0, 0]
    report = court.evaluate(rows, predictions="chance", out="checked.csv")
    assert sorted(doubt["row"] for doubt in report["doubts"]) == [3, 98]
    checked = pd.read_csv("checked.csv")
    assert (checked.moot_doubt.notna().sum(), checked.moot_correct.sum()) == (2, 97)


def test_one_text_with_two_labels_is_doubted(court):
    rows = table(prompt=["p", "p", "q"], response=["r"] * 3, label=[1, 0, 1], guess=[1, 1, 1])
    assert court.evaluate(rows, predictions="guess")["doubted"] == 2


@pytest.mark.parametrize(("option", "source"), [("exemplars",) * 2, ("gold",) * 2, ("trained_on", "training")])
def test_leaked_rows_are_counted_and_the_figure_without_them_is_given(server, court, option, source):
    server.reply = reads_the_score
    rows = scored_rows([0.9, 0.8, 0.1]) + scored_rows([0.6], 10, cut=1)
    pairs = [{"prompt": "Other?", "chosen": rows[n]["response"].upper(), "rejected": f"Weak {n} <0.2>"} for n in (0, 1)]
    report = court.evaluate(rows, **{option: pairs})
    assert (report["leaks"], report["accuracy"]) == ({"rows": 2, source: 2}, 0.75)
    assert report["without_leaks"]["accuracy"] == 0.5


def test_only_reviews_from_the_random_queue_replace_the_files_labels(server, court):
    server.reply = reads_the_score
    rows = scored_rows([0.9, 0.1, 0.2, 0.8], cut=0)
    reviewed = [Case(row["prompt"], row["response"], label="bad") for row in rows[1:3]]
    save_reviews(court.aio.workspace.store, [Review(reviewed[0], queue="random"), Review(reviewed[1], queue="unsure")])
    report = court.evaluate(rows, reviews=True)
    assert (court.evaluate(rows)["accuracy"], report["accuracy"], report["reviews_left_out"]) == (0.5, 0.75, 1)
    assert court.methods(rows, reviews=True, skip=["auto", "vote", "debate"])["methods"][0]["accuracy"] == 0.75
    exported = table(label=[1, 0], guess=[1, 1], moot_reviewed=True, moot_queue=["random", "unsure"])
    assert court.evaluate(exported, predictions="guess")["accuracy"] == 1


def test_a_judge_that_passes_everything_is_first_said_to_catch_nothing(moot):
    table(label=[1] * 90 + [0] * 10, guess=[1] * 100).to_csv("rows.csv", index=False)
    shown = moot("eval", "rows.csv", "--predictions", "guess")
    assert re.search(r"Bad rows caught +0\.0%.*Accuracy +90\.0%.*Recall +100", shown, re.S)
    assert "catches only 0.0% of the bad rows" in shown


def test_a_judge_that_fails_on_many_rows_is_not_said_to_beat_the_baseline(moot):
    table(label=[1, 0] * 50, guess=[1, 0] * 25 + [None] * 50).to_csv("rows.csv", index=False)
    shown = moot("eval", "rows.csv", "--predictions", "guess")
    assert "clearly beats" not in shown and "may not beat the majority baseline" in shown


def test_a_length_matched_accuracy_that_cannot_be_had_is_null(court):
    rows = [{"prompt": f"Q{n}", "response": f"A{n}", "label": "good", "said": "good"} for n in range(6)]
    assert court.evaluate(rows, predictions="said")["length_matched_accuracy"] is None
