import pandas as pd
import pytest
from sqlalchemy import update

from mootcourt.errors import InputError
from mootcourt.storage.tables import runs
from tests.judged import reads_the_score, saying, scored_rows, spread
from tests.scripted_server import prompt_of


def lenient_when_told(body):
    return saying(0.9) if "Anything goes" in prompt_of(body) else reads_the_score(body)


def test_two_runs_are_paired_by_their_text_whatever_their_order(server, court, moot):
    server.reply, rows = lenient_when_told, scored_rows(spread(20))
    first = court.label(rows[::-1], method="single", judge=["Anything goes."]).attrs["run"]
    second = court.label(rows + scored_rows([0.5], 99), method="single").attrs["run"]
    summary = moot("compare", first, second, "--json")
    assert (summary["compares"], summary["rows"], summary["unmatched"]) == ("judges", 20, [0, 1])
    assert (summary["accuracies"]["difference"], summary["accuracies"]["p_value"]) == (0.5, pytest.approx(2 / 2**10))
    assert court.replay(summary["run"])["difference"] is None
    assert "The second is more accurate, by 50.0 points." in moot("compare", first, second)


def test_two_judges_are_run_on_the_same_rows(server, court):
    server.reply = lenient_when_told
    report = court.compare("helpfulness", ["Anything goes."], data=scored_rows(spread(8)))
    assert (report["accuracies"]["first"], report["accuracies"]["second"], report["agreement"]) == (1, 0.5, 0.5)
    assert court.replay(report["run"])["difference"] is None


def system(name, good, passed, count=400):
    """Truly good on `good` prompts of every ten, and passed by the judge on `passed`."""
    rows = [{"prompt": f"Q{n}", "response": f"{name} {n}", "moot_verdict": int(n % 10 < passed)} for n in range(count)]
    gold = [{"prompt": f"Q{n}", "response": f"{name} {n}", "label": int(n % 10 < good)} for n in range(100)]
    return rows, gold


def test_gold_corrects_a_system_that_only_pleases_the_judge(court):
    (honest, its_gold), (pleaser, other_gold) = system("honest", 6, 6), system("pleaser", 4, 9)
    report = court.compare(honest, pleaser, gold=its_gold + other_gold)
    assert report["pass_rates"]["difference"] == pytest.approx(0.3)
    assert report["corrected_pass_rates"]["difference"] == pytest.approx(-0.2)
    assert report["findings"][-1] == "Corrected by the gold labels, the first is better."


def test_a_failed_row_is_counted_and_is_not_a_loss(court):
    first, second = system("a", 5, 5, 10)[0], system("b", 5, 5, 10)[0]
    second[0]["moot_verdict"] = None
    report = court.compare(first, second)
    assert (report["rows"], report["failed_rows"], report["pass_rates"]["difference"]) == (9, [0, 1], 0)


def test_grading_with_the_judge_that_trained_a_policy_is_warned_of(server, court):
    old, new = (pd.DataFrame(system(name, 5, 5, 3)[0]).drop(columns="moot_verdict") for name in ("old", "new"))
    assert court.compare(old, new)["warnings"] == []
    trained = court.label(old, method="single").attrs["run"]
    with court.aio.workspace.store.write() as connection:
        connection.execute(
            update(runs).where(runs.c.id == trained).values(kind="train grpo", summary={"folder": "tuned"})
        )
    assert "is the one that tuned was trained on" in court.compare(old, new)["warnings"][0]
    assert court.compare(old, new, judge="creative-writing")["warnings"] == []


def test_sides_with_nothing_in_common_are_refused_before_any_call(server, court):
    with pytest.raises(InputError, match="no prompt in common"):
        court.compare(scored_rows([0.1]), scored_rows([0.1], 5))
    assert not server.requests


def test_a_named_judge_grades_files_and_runs_that_hold_old_verdicts(server, court, moot):
    server.reply = reads_the_score
    for name, scores in (("a.csv", [0.9] * 9), ("b.csv", [0.9] * 7 + [0.1] * 2)):
        pd.DataFrame(scored_rows(scores, moot_verdict="good", moot_judge="old@1")).to_csv(name, index=False)
    assert "judged by old@1 (verdicts in the file)" in moot("compare", "a.csv", "b.csv")
    stale = [court.evaluate(name, predictions="moot_verdict")["run"] for name in ("a.csv", "b.csv")]
    for sides in (("a.csv", "b.csv"), stale):
        summary = moot("compare", *sides, "--judge", "helpfulness", "--json")
        assert summary["pass_rates"]["difference"] == pytest.approx(-2 / 9)
        assert summary["graders"] == ["helpfulness@1"] * 2
    assert "no effect" in moot("compare", "helpfulness", "greetings", "--data", "a.csv", "--judge", "x", status=2)


def judged(right, count=200):
    return [
        {"id": f"r{n}", "prompt": f"Q{n}", "response": f"A{n}", "label": n % 2, "moot_verdict": (n + (n >= right)) % 2}
        for n in range(count)
    ]


def test_one_edited_response_is_named_and_the_rest_are_compared(court):
    first, second = judged(138), judged(182)
    second[4]["response"] += " (edited)"
    report = court.compare(first, second)
    assert (report["accuracies"]["rows"], report["changed_rows"]) == (199, ["row 5 (r4)"])
    assert report["findings"][0] == "The second is more accurate, by 22.1 points."
    assert "neither is clearly better" not in str(report["findings"])


def test_a_side_that_fails_on_its_hard_rows_is_not_called_more_accurate(court):
    first, second = judged(160), judged(200)
    for row in second[:88]:
        row["moot_verdict"] = None
    assert "but not with its failed rows as wrong" in court.compare(first, second)["findings"][0]


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--method", "vote", "--votes", 3),
        ("--model", "another", "--show", "topic"),
        ("--method", "single", "--gold", "gold.csv"),
    ],
)
def test_a_side_without_verdicts_is_graded_as_the_other_was(server, court, moot, options):
    server.reply = reads_the_score if "--gold" in options else lambda body: None
    pd.DataFrame(scored_rows(spread(16), topic="Rivers")).to_csv("rows.csv", index=False)
    pd.DataFrame(scored_rows(spread(10), 50, cut=0.8)).to_csv("gold.csv", index=False)
    run = moot("label", "rows.csv", "--out", "labelled.csv", *options, "--json")["run"]
    moot("label", "rows.csv", "--out", "later.csv", "--method", "debate")
    paid = len(server.requests)
    for sides in (("labelled.csv", "rows.csv"), ("rows.csv", run)):
        summary = moot("compare", *sides, "--fail-if-worse", 0, "--json")
        assert (summary["compares"], summary["rows"], summary["agreement"]) == ("judges", 16, 1)
    assert len(server.requests) == paid
    assert court.replay(summary["run"])["difference"] is None


def test_grading_that_cannot_be_repeated_is_refused(server, moot):
    pd.DataFrame(scored_rows(spread(4))).to_csv("rows.csv", index=False)
    moot("label", "rows.csv", "--out", "labelled.csv")
    paid = len(server.requests)
    for change in (("--method", "vote"), ("--model", "other"), ("--extra-body", "top_k=1"), ("--db", "other.db")):
        assert "To grade both sides now, add --judge" in moot("compare", "labelled.csv", "rows.csv", *change, status=2)
    assert len(server.requests) == paid


def test_compare_and_audit_measure_the_method_that_label_runs(server, court):
    rows = scored_rows(spread(12))
    labelled = court.label(rows)
    assert "debate" in set(labelled["moot_stage"])
    passed = (labelled["moot_verdict"] == "good").mean()
    assert court.compare(rows, rows)["pass_rates"]["first"] == pytest.approx(passed)
    audit = court.audit(rows, repeats=2)
    assert (audit["method"], audit["pass_rate"]) == ("auto", pytest.approx(passed))


def test_two_systems_that_one_judge_graded_in_different_ways_are_warned_of(server, court):
    old, new = ([row | {"response": name} for row in scored_rows(spread(3))] for name in ("Old.", "New."))
    before = court.label(old, method="single")
    assert court.compare(before, court.label(new, method="single"))["warnings"] == []
    assert "different methods" in court.compare(before, court.label(new, method="debate"))["warnings"][0]
