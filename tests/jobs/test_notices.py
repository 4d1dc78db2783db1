"""What a job tells its user unasked, where silence would mislead."""

import json
from pathlib import Path

import pytest

from tests.scripted_server import Say

LABEL = ("label", "rows.jsonl", "--out", "out.jsonl")


def save(rows, name="rows.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def answers(count=4, **columns):
    return [{"id": n, "prompt": f"Q{n}", "response": f"A{n}", **columns} for n in range(count)]


def test_a_column_that_reads_as_labels_is_offered_as_gold_before_it_is_offered_to_the_judge(server, moot):
    save(row | {"trial": n % 2, "topic": "good" if n else "tax", "success": n > 1} for n, row in enumerate(answers()))
    shown = moot(*LABEL, "--method", "single")
    assert shown.index("--column label=success") < shown.index("--show")
    assert "--column label=success" in moot("eval", "rows.jsonl", status=2)


def test_a_file_with_other_column_names_is_pointed_to_the_settings_file(moot):
    save([{"Customer": "Q", "Bot": "A"}])
    assert "[column] in moot.toml" in moot(*LABEL, status=2)


@pytest.mark.parametrize(("confidence", "times"), [(30, 1), (50, 0)])
def test_a_confidence_under_the_floor_is_mentioned_once(server, moot, confidence, times):
    server.quirks.ignores = ("logprobs",)
    server.reply = lambda body: Say({"verdict": "good", "confidence": confidence})
    save(answers())
    assert moot(*LABEL).count("confidence under 50%") == times


def test_empty_responses_and_a_context_on_one_side_are_mentioned(server, moot):
    save([*answers(), {"prompt": "Q4", "response": ""}, {"prompt": "Q5", "response": " "}])
    save(answers(6, context="A passage"), "old.jsonl")
    assert "2 responses in rows.jsonl are empty." in moot(*LABEL, "--method", "single")
    shown = moot("compare", "old.jsonl", "rows.jsonl", "--method", "single", "--markdown", "summary.md")
    for text in (shown, Path("summary.md").read_text()):
        assert text.count("are empty") == 1 and "old.jsonl has a context and rows.jsonl has none" in text


@pytest.mark.parametrize(
    ("turns", "options", "said"), [(4, (), 1), (2, (), 0), (4, ("--scope", "reply"), 0), (4, ("--judge", "agent"), 0)]
)
def test_a_conversation_of_which_only_the_last_reply_is_judged_is_mentioned(server, moot, turns, options, said):
    messages = [{"role": ("user", "assistant")[at % 2], "content": f"Turn {at}"} for at in range(turns)]
    save([{"messages": messages, "label": "good"}])
    for command in (LABEL, ("eval", "rows.jsonl"), ("compare", "rows.jsonl", "rows.jsonl")):
        assert moot(*command, "--method", "single", *options).count("--scope conversation") == said


def test_an_export_is_named_by_its_hash_the_first_time_that_another_database_uses_it(server, court, moot):
    court.prompts.import_(["It is polite."], "desk")
    second = court.prompts.import_(["It is brief."], "desk")
    assert second.hash[:8] in moot("prompts", "export", "desk@2", "--out", "desk.json")
    save(answers(1))
    command = (*LABEL, "--method", "single", "--judge", "desk.json", "--db", "other.db")
    assert [second.hash[:8] in moot(*command) for _ in range(2)] == [True, False]
