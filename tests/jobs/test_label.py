import json
import re
from pathlib import Path

import pandas as pd
import pytest

from mootcourt import InputError
from tests.rows import role_of, rows
from tests.scripted_server import Quirks, Say, prompt_of

PRICES = {"input_price": 1000.0, "output_price": 2000.0}


def test_every_row_comes_back_in_order_with_its_own_columns(court, server):
    server.latency = lambda body: len(prompt_of(body)) % 7 / 500
    server.reply = lambda body: {"verdict": "good" if re.search(r"Answer \d*[02468]\.", prompt_of(body)) else "bad"}
    given = pd.DataFrame(rows(40), index=range(100, 140)).assign(extra=range(40))
    labelled = court.label(given, method="debate")
    pd.testing.assert_frame_equal(labelled[given.columns], given)
    assert list(labelled.moot_verdict) == ["good", "bad"] * 20
    assert set(labelled.moot_judge) == {"helpfulness@1"}
    assert labelled.attrs["usage"]["calls"] == len(server.requests) == 160


def test_a_second_run_pays_for_nothing_unless_it_is_fresh(court, server):
    first, second = court.label(rows(5), method="debate"), court.label(rows(5), method="debate")
    assert second.equals(first) and second.attrs["run"] != first.attrs["run"]
    assert (second.attrs["usage"]["calls"], second.attrs["usage"]["reused"], len(server.requests)) == (0, 20, 20)
    assert court.label(rows(5), method="debate", fresh=True).attrs["usage"]["calls"] == 20


def test_repeated_rows_are_paid_for_once(court, server):
    assert court.label(rows(2) * 50, method="debate").moot_verdict.notna().all()
    assert len(server.requests) == 8


def test_a_repaired_reply_is_reused(court, server):
    server.reply = lambda body: "Hmm." if body["messages"][-2]["role"] != "assistant" else None
    for calls in (2, 0):
        labelled = court.label(rows(1), method="single")
        assert labelled.attrs["usage"]["calls"] == calls and labelled.moot_verdict.notna().all()


def test_failed_rows_alone_are_tried_again_in_the_same_run(court, server, db):
    server.reply = lambda body: "Hmm." if "Answer 1." in prompt_of(body) and role_of(body) == "reflect" else None
    first = court.label(rows(3), method="debate")
    server.reply = lambda body: None
    second = court.label(rows(3), method="debate")
    assert (first.attrs["status"], first.attrs["failed"]) == ("failures", 1)
    assert (second.attrs["status"], second.attrs["run"]) == ("done", first.attrs["run"])
    assert second.attrs["usage"]["calls"] == 1


def test_max_calls_stops_the_job_and_the_same_command_goes_on(court, server):
    first = court.label(rows(20), method="debate", max_calls=50)
    assert (first.attrs["status"], len(server.requests), first.attrs["usage"]["calls"]) == ("stopped", 50, 50)
    assert 10 <= first.moot_verdict.notna().sum() <= 12
    assert first.moot_error.dropna().str.contains("max-calls").all()
    assert court.label(rows(20), method="debate", max_calls=50).attrs["status"] == "done"
    assert len(server.requests) == 80


def test_max_cost_holds_with_many_calls_in_flight(court, server):
    server.latency = 0.01
    usage = court.label(rows(200), method="single", max_cost=10, **PRICES).attrs["usage"]
    assert 9 < usage["cost"] <= 10
    assert usage["cost"] == pytest.approx(usage["input_tokens"] / 1000 + usage["output_tokens"] / 500)
    with pytest.raises(InputError, match="needs --input-price"):
        court.label(rows(1), max_cost=1)


def test_gold_rows_move_the_threshold_of_a_lenient_judge(court, server):
    def lenient(body):
        good = 0.95 if "sound" in body["messages"][-1]["content"] else 0.7
        return Say(probabilities={"verdict": {"good": good, "bad": 1 - good}})

    def labelled(start):
        kinds = [("sound", "good"), ("wrong", "bad")] * 10
        return [
            {"prompt": f"Q{n}", "response": f"{text} {n}", "label": to} for n, (text, to) in enumerate(kinds, start)
        ]

    server.reply = lenient
    assert court.label(labelled(0), method="single").attrs["accuracy"] == 0.5
    summary = court.label(labelled(0), method="single", gold=labelled(100)).attrs
    assert summary["accuracy"] == 1 and 0.7 < summary["calibration"]["threshold"] <= 0.95
    assert summary["baselines"]["majority"] == 0.5


def test_a_dry_run_shows_the_exact_prompts_and_touches_nothing(court, server):
    dry = court.perform("label", rows(30), dry_run=True, **PRICES).summary
    assert not server.requests and not Path("moot.db").exists()
    assert dry["estimate"]["fewest"]["calls"] == court.label(rows(30), method="single").attrs["usage"]["calls"]
    usage = court.label(rows(30), method="debate", fresh=True).attrs["usage"]
    assert dry["estimate"]["calls"] == usage["calls"] and dry["estimate"]["cost"] > 0
    assert dry["prompts"][0]["messages"] in [body["messages"] for body in server.requests]


def test_own_rules_and_templates_reach_the_model_and_are_stored_as_versions(court, server):
    Path("terse.md").write_text("- No emoji.\n- Under ten words.\n")
    Path("judge.jinja").write_text("Weigh {{ case.response }} by {{ judge.rules[1] }}")
    assert court.label(rows(1), judge="terse.md", method="single").moot_judge[0] == "terse@1"
    assert "No emoji." in prompt_of(server.requests[0])
    assert (
        court.label(rows(1), judge="terse", method="single", template={"judge": "judge.jinja"}).moot_judge[0]
        == "terse@2"
    )
    assert "Weigh Answer 0. by Under ten words." in prompt_of(server.requests[1])
    assert court.label(rows(1), judge="terse@2", method="single").attrs["usage"]["calls"] == 0


def test_bad_input_is_refused_before_any_call(moot, server):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows(3))))
    assert "context" in moot("label", "rows.jsonl", "--out", "out.csv", "--judge", "groundedness", status=2)
    assert "helpfulness" in moot("label", "rows.jsonl", "--out", "out.csv", "--judge", "helpfull", status=2)
    assert "--votes" in moot("label", "rows.jsonl", "--out", "out.csv", "--votes", "0", status=2)
    moot("label", "rows.jsonl", "--out", "rows.jsonl", status=2)
    Path("reflect.jinja").write_text("{{ rulling }}")
    assert "rulling" in moot("label", "rows.jsonl", "--out", "out.csv", "--template", "reflect=reflect.jinja", status=2)
    assert not server.requests


def test_the_command_writes_the_file_and_its_exit_status_tells_of_failures(moot, server):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows(3, label="good"))))
    server.reply = lambda body: "Hmm." if "Answer 1." in prompt_of(body) else {"verdict": "good"}
    assert "2 good, 1 failed" in moot("label", "rows.jsonl", "--out", "out.csv", status=1)
    assert list(pd.read_csv("out.csv", keep_default_na=False).moot_verdict) == ["good", "", "good"]
    server.reply = lambda body: {"verdict": "good"}
    assert moot("label", "rows.jsonl", "--out", "out.csv", "--json")["accuracy"] == 1


def test_gold_rows_are_not_all_paid_for_where_the_model_gives_no_probabilities(court, server):
    server.quirks, server.reply = Quirks(ignores=["logprobs"]), lambda body: {"confidence": None}
    gold = [row | {"label": n % 2} for n, row in enumerate(rows(40, start=100))]
    summary = court.label(rows(2), gold=gold, method="single").attrs
    assert (len(server.requests), "calibration" in summary) == (3 + 2, False)
    assert court.replay(summary["run"])["difference"] is None
