from pathlib import Path

import pandas as pd
import pytest

from tests.judged import reads_the_score, score_in, scored_rows, spread
from tests.scripted_server import Fail


def save(name, verdicts, ids=None, **columns):
    """A verdict is 1, 0, or None for a failed row."""
    rows = [
        {"id": f"t{n}", "prompt": f"Q{n}", "response": f"{name} {n}", "moot_verdict": verdict, **columns}
        for n, verdict in enumerate(verdicts)
    ]
    pd.DataFrame(rows).assign(**({"id": ids} if ids else {})).to_csv(name, index=False)


@pytest.mark.parametrize(
    ("new", "status"),
    [
        ([1] * 68 + [0] * 32, 3),
        ([1] * 85 + [0] * 15, 0),  # exactly at the limit
        ([1] * 80 + [None] * 10 + [0] * 10, 1),  # the failed rows could hide a fall of 10
        ([1] * 88 + [None] * 2 + [0] * 10, 0),  # these could not
        ([1] * 60 + [None] * 5 + [0] * 35, 3),  # nor could these undo the fall
        ([1] * 50, 1),  # half the rows are missing
        ([1] * 90 + [0] * 10 + [1] * 50, 0),  # rows were added
        ([1] * 68 + [0] * 32 + [1] * 50, 3),
        ([None] * 100, 1),
    ],
)
def test_a_fall_breaches_the_gate_and_unknown_rows_never_hide_one(moot, new, status):
    save("old.csv", [1] * 90 + [0] * 10)
    save("new.csv", new)
    gate = moot("compare", "old.csv", "new.csv", "--fail-if-worse", 5, "--json", status=status)["gate"]
    assert gate["outcome"] == {0: "passed", 1: "undecided", 3: "breached"}[status]


def test_rows_with_a_changed_context_are_paired_by_their_unique_id(moot):
    save("old.csv", [1] * 20, context="Old passage")
    save("new.csv", [0] * 10 + [1] * 10, ids=[f"t{n}" for n in range(18)] + ["t18"] * 2, context="New passage")
    shown = moot("compare", "old.csv", "new.csv", "--fail-if-worse", 5, "--out", "differ.csv", status=3)
    assert "2 in the first" in shown and "changed by -55.6 points (" in shown
    assert moot("compare", "old.csv", "new.csv", "--json")["unmatched_rows"][0] == ["row 19 (t18)", "row 20 (t19)"]
    differ = pd.read_csv("differ.csv")
    assert differ.id.tolist() == [f"t{n}" for n in range(10)]
    assert differ.loc[0, ["moot_first_context", "moot_first_verdict", "moot_change"]].tolist() == [
        "Old passage",
        "good",
        "worse",
    ]


@pytest.mark.parametrize(("least", "status"), [(0.4, 1), (0.3, 1), (0.55, 3)])
def test_a_labelling_run_with_failed_rows_never_exits_0(server, moot, least, status):
    server.reply = lambda body: Fail(400, "too long") if score_in(body) > 0.8 else reads_the_score(body)
    pd.DataFrame(scored_rows(spread(10))).to_csv("rows.csv", index=False)
    command = ["label", "rows.csv", "--out", "out.csv", "--method", "single", "--json"]
    gate = moot(*command, "--fail-under", least, status=status)["gate"]
    assert gate["outcome"] == {0.3: "passed", 0.4: "undecided", 0.55: "breached"}[least]


def test_label_tests_its_pass_rate_and_eval_its_accuracy(server, moot, court):
    server.reply = reads_the_score
    pd.DataFrame(scored_rows(spread(10), cut=0.7)).to_csv("rows.csv", index=False)
    label = ["label", "rows.csv", "--out", "out.csv", "--method", "single", "--fail-under"]
    assert "The pass rate is 50.0% (23.7 to 76.3)" in moot(*label, 0.5)
    moot(*label, 0.51, status=3)
    assert len(pd.read_csv("out.csv")) == 10
    assert court.replay("latest")["difference"] is None
    moot("eval", "out.csv", "--predictions", "moot_verdict", "--fail-under", 0.8)
    moot("eval", "out.csv", "--predictions", "moot_verdict", "--fail-under", 0.81, status=3)


def test_a_gate_that_could_test_nothing_is_refused_before_any_call(server, moot):
    pd.DataFrame([{"prompt": "Q", "response_a": "a", "response_b": "b"}]).to_csv("pairs.csv", index=False)
    assert "neither pass nor fail" in moot("label", "pairs.csv", "--out", "out.csv", "--fail-under", 0.5, status=2)
    assert "same file" in moot("label", "pairs.csv", "--out", "out.csv", "--markdown", "pairs.csv", status=2)
    assert not server.requests


def test_the_markdown_summary_keeps_users_text_as_text(moot):
    hostile = ["@everyone", "[x](http://a.example)", "a|b`c\n# d", "<img src=x>", "#12", "www.a.example", "*b*"]
    save("old.csv", [1] * 7, ids=hostile)
    save("new.csv", [0] * 7, ids=hostile)
    moot("compare", "old.csv", "new.csv", "--fail-if-worse", 0, "--markdown", "summary", status=3)
    written = Path("summary").read_text()
    assert "**Gate breached. The pass rate changed by -100.0 points" in written
    assert all(f"` {text} `" in written for text in hostile if "|" not in text)
    assert r"| `` a\|b`c # d `` |" in written


def test_a_gate_that_holds_beside_a_failed_row_says_why_the_status_is_1(server, moot):
    server.reply = lambda body: Fail(400, "too long") if score_in(body) > 0.9 else reads_the_score(body)
    pd.DataFrame(scored_rows(spread(10))).to_csv("rows.csv", index=False)
    command = ["compare", "rows.csv", "rows.csv", "--method", "single", "--fail-if-worse", 20]
    gate = moot(*command, "--markdown", "summary.md", "--json", status=1)["gate"]
    assert (gate["outcome"], gate["passed"]) == ("passed", False)
    for text in (gate["message"], Path("summary.md").read_text()):
        assert "2 rows failed" in text and "Gate passed" not in text
    assert "--max-calls" in moot(*command, "--fresh", "--max-calls", 2, "--json", status=1)["gate"]["message"]


@pytest.mark.parametrize(("passes", "limit", "status", "said"), [(89, 2, 0, 1), (89, 8, 0, 0), (40, 2, 3, 0)])
def test_a_limit_within_the_noise_is_named_unless_the_fall_is_clear(moot, passes, limit, status, said):
    save("old.csv", [1] * 90 + [0] * 10)
    save("new.csv", [1] * passes + [0] * (100 - passes))
    assert moot("compare", "old.csv", "new.csv", "--fail-if-worse", limit, status=status).count("the noise") == said


def test_wrong_input_replaces_the_last_summary_and_never_an_input(moot):
    save("old.csv", [1, 0])
    moot("compare", "old.csv", "old.csv", "--fail-if-worse", 5, "--markdown", "summary.md")
    moot("compare", "old.csv", "gone.csv", "--fail-if-worse", 5, "--markdown", "summary.md", status=2)
    written, rows = Path("summary.md").read_text(), Path("old.csv").read_text()
    assert "status 2" in written and "gone.csv" in written and "Gate passed" not in written
    moot("compare", "old.csv", "gone.csv", "--markdown", "old.csv", status=2)
    assert Path("old.csv").read_text() == rows
