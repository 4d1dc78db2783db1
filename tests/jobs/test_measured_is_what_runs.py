"""One command's figures hold for the next command's verdicts."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.judged import reads_the_score, scored_rows, spread


def span(*texts):
    turns = [
        {"role": ("user", "assistant")[at % 2], "parts": [{"type": "text", "content": text}]}
        for at, text in enumerate(texts)
    ]
    attributes = {"gen_ai.input.messages": json.dumps(turns[:-1]), "gen_ai.output.messages": json.dumps(turns[-1:])}
    return {"trace_id": texts[0], "span_id": texts[-1], "attributes": attributes, "label": "good"}


def test_a_stored_judge_keeps_its_calibration_on_that_model(server, court):
    server.reply, gold, rows = reads_the_score, scored_rows(spread(10), 50, cut=0.8), scored_rows(spread(10), cut=0.8)
    Path("strict.md").write_text("- Be strict.\n")
    court.prompts.import_("strict.md", name="strict")
    assert court.evaluate(rows, judge="strict", gold=gold, method="single")["accuracy"] == 1
    later = court.label(rows, judge="strict")
    assert list(later["moot_verdict"]).count("good") == 2
    assert court.replay(later.attrs["run"])["difference"] is None
    assert court.compare(rows, rows, judge="strict")["pass_rates"]["first"] == 0.2
    assert court.evaluate(gold, judge="strict")["leaks"]["rows"] == 10
    assert court.evaluate(rows, judge="strict", model="another", method="single")["accuracy"] == 0.7


def test_label_measures_exported_reviews_by_the_random_queue_alone(server, moot):
    server.reply = reads_the_score
    drawn = scored_rows([0.9, 0.1], moot_reviewed="2027-01-01", moot_queue="random")
    picked = scored_rows([0.9] * 6, 10, cut=1, moot_reviewed="2027-01-01", moot_queue="unsure")
    pd.DataFrame(drawn + picked).to_csv("reviews.csv", index=False)
    summary = moot("label", "reviews.csv", "--out", "out.csv", "--json")
    assert (summary["rows"], summary["labelled"]["scored"], summary["accuracy"]) == (8, 2, 1)
    assert pd.read_csv("out.csv")["label"].notna().all()


def test_labelling_again_leaves_no_column_of_the_earlier_method(court):
    again = court.label(court.label(scored_rows(spread(4)), method="debate"), method="single")
    assert "moot_case_for" not in again.columns


@pytest.mark.parametrize("limit", [None, 1])
def test_every_command_reads_spans_as_the_agent_judge_needs_them(court, limit):
    spans = [span("Hi", "Hello"), span("Hi", "Hello", "Help me", "Gladly"), span("Bye", "Goodbye")]
    options = {"judge": "agent", "method": "single", "limit": limit}
    labelled = court.label(spans, **options)
    assert len(labelled) < len(court.label(spans, method="single"))
    evaluated = court.evaluate(spans, **options)
    assert (evaluated["rows"], evaluated["usage"]["calls"]) == (len(labelled), 0)
    assert court.evaluate(labelled, predictions="moot_verdict")["rows"] == len(labelled)
    for compared in (court.compare(spans, spans, **options), court.compare(labelled, spans, limit=limit)):
        assert (compared["rows"], compared["unmatched"], compared["usage"]["calls"]) == (len(labelled), [0, 0], 0)
    assert court.audit(spans, repeats=2, **options)["rows"] == len(labelled)


def test_a_students_estimate_names_no_floor(server, moot):
    pd.DataFrame(scored_rows(spread(4))).to_csv("rows.csv", index=False)
    printed = moot("label", "rows.csv", "--out", "out.csv", "--agreement", 0.9, "--dry-run")
    assert "at most 16" in printed
