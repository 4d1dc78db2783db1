import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.rows import rows
from tests.scripted_server import prompt_of


def tamper(statement):
    with closing(sqlite3.connect("moot.db")) as database, database:
        assert database.execute(statement).rowcount


def test_a_run_replays_with_its_failures_and_without_a_model(court, server, moot):
    server.reply = lambda body: "Hmm." if "Answer 2." in prompt_of(body) else None
    court.label(rows(3))
    court.label(rows(6), exemplars=rows(4, start=50), method="vote", votes=3)
    Path("moot.toml").unlink()
    asked = len(server.requests)
    for run in moot("runs", "list", "--json"):
        assert moot("replay", run["run"], "--json")["results"] == run["summary"]["rows"]
    assert len(server.requests) == asked


def test_a_run_that_was_stopped_replays_as_far_as_it_got(court):
    judged = court.label(rows(20), max_calls=50).moot_verdict.notna().sum()
    replayed = court.replay("latest")
    assert (replayed["difference"], replayed["finished"], replayed["results"]) == (None, False, judged)


def test_a_run_replays_after_the_run_whose_calls_it_reused_is_deleted(court, db):
    first, second = (court.label(rows(3)).attrs["run"] for _ in range(2))
    court.runs.delete(first)
    assert court.replay(second)["difference"] is None


def test_a_run_keeps_its_templates(court, monkeypatch):
    court.label(rows(2))
    monkeypatch.setattr(Path, "read_text", lambda *_, **__: "A later release's template")
    assert court.replay("latest")["difference"] is None


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("UPDATE inputs SET body = replace(body, 'Answer', 'Reply') WHERE position > 0", "Row 2 of data: the"),
        ("DELETE FROM calls WHERE role = 'reflect' AND messages LIKE '%Answer 2.%'", "Row 3 of data: the reflect call"),
        ("UPDATE calls SET reply = replace(reply, 'sound', 'odd')", "Row 1 of data differs in reason"),
        ("UPDATE versions SET body = replace(body, 'response', 'reply')", "helpfulness@1 no longer has the hash"),
        ("UPDATE parts SET size = 2", "Row 3 of data is stored, but"),
    ],
)
def test_the_first_difference_is_named(court, server, moot, statement, named):
    server.reply = lambda body: {"reason": "sound"} if "You review a ruling" in prompt_of(body) else None
    court.label(rows(3))
    tamper(statement)
    assert named in moot("replay", "latest", status=1)
