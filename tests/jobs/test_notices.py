"""What a job tells its user unasked, where silence would mislead."""

import json
from pathlib import Path

import pytest

from tests.scripted_server import Say

LABEL = ("label", "rows.jsonl", "--out", "out.jsonl")


def save(rows, name="rows.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def answers(count=4, **columns):
    return [{"prompt": f"Q{n}", "response": f"A{n}", **columns} for n in range(count)]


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
