import re
from pathlib import Path

from tests.rows import role_of, rows
from tests.web.world import CONVERSATION


def test_a_rows_transcript_has_every_agent_and_every_attempt(court, server, moot, db):
    garbled = iter(["Seems fine."])
    server.reply = lambda body: next(garbled, None) if role_of(body) == "judge" else {"points": ["[red]\x1b[2J"]}
    run = court.label(rows(1), method="debate").attrs["run"]
    shown = moot("runs", "show", run[:4], "--row", "1")
    assert all(part in shown for part in ("Answer 0.", "Positive", "Negative", "Judge", "Reflect", "Seems fine."))
    assert "[red]\\x1b[2J" in shown
    assert "You review a ruling" in moot("runs", "show", run, "--row", "1", "--prompts")
    assert len(moot("runs", "show", run, "--row", "1", "--json")["calls"]) == 5
    assert "rows 1 to 1" in moot("runs", "show", run, "--row", "2", status=2)


def test_runs_are_listed_shown_and_deleted(court, server, moot, db):
    run = court.label(rows(2), method="debate").attrs["run"]
    assert run in moot("runs", "list") and list(court.runs.list().run) == [run]
    assert "8 calls" in moot("runs", "show", "latest")
    moot("runs", "delete", run)
    assert moot("runs", "list", "--json") == []
    assert court.label(rows(2), method="debate").attrs["usage"]["calls"] == 8


def test_looking_at_a_database_that_is_not_there_creates_none(moot):
    assert "no runs" in moot("runs", "list")
    assert "no run 'abc'" in moot("runs", "show", "abc", status=2)
    assert not Path("moot.db").exists()


def test_a_conversations_tool_results_have_the_numbers_that_the_judge_cites(court, moot):
    court.label([{"messages": CONVERSATION}], scope="conversation", method="single")
    assert re.search(
        r"3 assistant +Calls cancel.*\n4 tool result +cancel: .*\n5 assistant",
        moot("runs", "show", "latest", "--row", 1),
    )
