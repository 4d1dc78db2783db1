import json
from pathlib import Path

import pytest

from mootcourt.data.splits import is_sealed
from mootcourt.records import Case
from tests.reviews import save_review
from tests.tuning_world import gold_rows, judge_of, sections, told, world

ROWS = [{"prompt": row["prompt"], "response": row["response"]} for row in gold_rows(80)]
COMMAND = ("draft", "logs.jsonl", "--name", "cloth", "--purpose", "Can the cloth be sold?")


def reflector(system, user):
    stained = ", ".join(str(number) for number, row in sections(user, "Row").items() if "stain" in row)
    kinds = [("Stains", stained), ("Imagined", "9999")]
    failures = [{"name": name, "description": "It is marked.", "rows": rows} for name, rows in kinds]
    return judge_of(f"It has no stain. [rows {stained}]", failures=failures)


@pytest.fixture(autouse=True)
def logs(server):
    server.reply = world(reflector=reflector)
    Path("logs.jsonl").write_text("\n".join(map(json.dumps, ROWS)))


def test_it_reports_the_failures_that_it_finds_and_stores_a_judge(moot, court, server):
    report = court.draft(ROWS, name="cloth", purpose="Can the cloth be sold?")
    (kind,) = report["failures"]
    assert (kind["name"], kind["share"], len(server.requests)) == ("Stains", 0.25, 1)
    assert all("stain" in row["response"] for row in kind["examples"] + court.prompts.blame("cloth").mistakes[0])
    assert list(court.label(ROWS[:4], judge="cloth", method="single").moot_verdict) == ["good", "good", "good", "bad"]
    assert court.replay(report["run"])["difference"] is None
    assert "25.0%" in (shown := moot(*COMMAND)) and "It has no stain." in shown


def test_reviews_teach_it_but_change_no_share_and_leave_the_sealed_rows_to_the_optimiser(court, server):
    cases = [Case(row["prompt"], row["response"]) for row in ROWS]
    for case in cases[3::4]:
        save_review(court.aio.workspace.store, "", case, "bad", f"Note on {case.prompt}")
    report = court.draft(ROWS, name="cloth", purpose="Can the cloth be sold?", sample=20)
    assert report["failures"][0]["share"] <= 0.35
    assert all((f"Note on {case.prompt}" in told(server, "reflector")[0]) != is_sealed(case) for case in cases[3::4])

    server.reply = world()
    tuned = court.optimize(gold_rows(80), name="cloth", rounds=0)
    assert tuned["splits"]["test"] == sum(map(is_sealed, cases))
    assert "Can the cloth be sold?" in told(server, "reflector")[-1]


def test_a_name_that_is_taken_keeps_its_meaning(moot, court):
    court.prompts.import_(["It is mine."], "cloth")
    assert "moot prompts promote cloth@2" in " ".join(moot(*COMMAND).split())
    assert court.prompts.show("cloth")["rules"] == ["It is mine."]


def test_a_reply_that_cannot_be_read_stores_nothing(moot, server):
    server.reply = "Hmm."
    moot(*COMMAND, status=1)
    assert moot("prompts", "list", "--json") == []


def test_a_dry_run_shows_the_prompt_and_neither_calls_nor_stores(moot, server):
    shown = moot(*COMMAND, "--dry-run", "--json")
    assert shown["estimate"]["calls"] == 1 and ROWS[0]["response"] in shown["prompts"][0]["messages"][1]["content"]
    assert not server.requests and moot("prompts", "list", "--json") == moot("runs", "list", "--json") == []
