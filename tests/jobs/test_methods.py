import pandas as pd
import pytest

from tests.judged import reads_the_score, saying, score_in, scored_rows, spread
from tests.rows import role_of


def test_each_method_shows_its_own_cost_and_a_shared_call_is_paid_once(server, court):
    server.reply = lambda body: saying(0.9) if role_of(body) == "judge" else reads_the_score(body)
    options = {"votes": 2, "input_price": 1, "output_price": 1}
    report = court.methods(scored_rows(spread(20)), **options)
    methods = report.frame().set_index("name")
    assert (methods.calls / 20).to_dict() == {
        "single": 1,
        "auto": 1,
        "vote": 2,
        "debate": 4,
        **{f"debate without {agent}": 3 for agent in ("positive", "negative", "judge", "reflect")},
    }
    assert methods.accuracy[["single", "debate", "debate without reflect"]].tolist() == [0.5, 1, 0.5]
    assert methods.cost["debate"] == pytest.approx(methods.tokens["debate"] / 1e6)
    assert len(server.requests) == 12 * 20
    assert report["findings"][0].startswith("Clearly more accurate than single: debate")
    assert court.replay(report["run"])["difference"] is None


def test_a_jury_and_the_cascade_join_when_they_can_and_calibration_counts(server, moot):
    server.reply = reads_the_score
    pd.DataFrame(scored_rows(spread(4))).to_csv("rows.csv", index=False)
    pd.DataFrame(scored_rows(spread(40), 100)).to_csv("gold.csv", index=False)
    command = [
        "methods",
        "rows.csv",
        "--gold",
        "gold.csv",
        "--juror",
        "a",
        "--juror",
        "b",
        "--skip",
        "auto",
        "--skip",
        "vote",
        "--skip",
        "debate",
    ]
    calls = {method["name"]: method["calls"] for method in moot(*command, "--json")["methods"]}
    assert calls == {"single": 44, "jury": 88, "cascade": 44}
    assert "No method is clearly more accurate than single" in moot(*command)


def test_a_row_is_shown_from_a_part_that_was_judged(server, court, moot):
    court.methods(scored_rows([0.1, 0.9]), skip=["auto", "vote", "ablations"])
    shown = moot("runs", "show", "latest", "--row", 1)
    assert "--part takes: debate, single" in shown and "Verdict: " in shown


def test_a_methods_failures_count_against_it_and_cost_what_they_cost(server, court):
    def reply(body):
        if role_of(body) == "judge":
            return saying(0.9)
        return "No idea." if role_of(body) == "reflect" and score_in(body) > 0.5 else reads_the_score(body)

    server.reply = reply
    report = court.methods(scored_rows(spread(20)), skip=["auto", "vote", "ablations"], input_price=1, output_price=1)
    single, debate = report["methods"]
    assert (single["accuracy"], debate["accuracy"], debate["accuracy_of_all"], debate["gain"]) == (0.5, 1, 0.5, 0)
    assert report["findings"][0].startswith("No method is clearly more accurate")
    assert (debate["calls"], debate["cost"]) == (len(server.requests), pytest.approx(report["usage"]["cost"]))


def test_baselines_are_not_taken_from_the_rows_that_a_failing_method_answered(server, court):
    def reply(body):
        if not body.get("temperature"):
            return saying(0.9)
        return "No idea." if score_in(body) < 0.4 else reads_the_score(body)

    server.reply = reply
    report = court.methods(scored_rows(spread(10)), skip=["auto", "debate"], votes=1)
    assert [method["accuracy_of_all"] for method in report["methods"]] == [0.5, 0.6]
    assert "majority baseline" not in str(report["findings"])
