import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import mootcourt
from mootcourt.models.parse import Unparsable
from tests.rows import rows
from tests.scripted_server import prompt_of

FIXTURE = Path(__file__).parents[1] / "fixtures/format-0002.db.gz"
LABEL, OPTIMIZE = "6fb341b8", "eef1084c"  # its runs


def released_database():
    Path("moot.db").write_bytes(gzip.decompress(FIXTURE.read_bytes()))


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
    judged = court.label(rows(20), method="debate", max_calls=50).moot_verdict.notna().sum()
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
    court.label(rows(3), method="debate")
    tamper(statement)
    assert named in moot("replay", "latest", status=1)


def test_a_reworded_reply_shape_turns_executing_into_verifying(court):
    court.label(rows(2))
    assert court.replay("latest")["mode"] == "executed"
    later = shutil.copytree(Path(mootcourt.__file__).parent, Path("later/mootcourt"))
    for path in later.rglob("*.py"):
        path.write_text(path.read_text().replace("Give the deciding reason", "State the main reason"))
    command = [sys.executable, "-m", "mootcourt", "replay", "latest", "--json"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": "later"})
    assert (json.loads(printed)["mode"], json.loads(printed)["results"]) == ("verified", 2)


def one(table, condition="1"):
    return f"rowid = (SELECT min(rowid) FROM {table} WHERE {condition})"


def of_call(run, role, change):
    return f"UPDATE calls SET reply = {change} WHERE " + one("calls", f"run_id = '{run}' AND role = '{role}'")


SWAP_VERDICT = """replace(replace(replace(reply, '"good\\', '"x\\'), '"bad\\', '"good\\'), '"x\\', '"bad\\')"""
EVEN_ODDS = "json_set(reply, '$.probabilities.verdict.good', 0.5, '$.probabilities.verdict.bad', 0.5)"
FLIP_RESULT = "UPDATE results SET decision = 'good', verdict = json_set(verdict, '$.decision', 'good') WHERE "


@pytest.mark.parametrize(
    ("run", "statement"),
    [
        (LABEL, of_call(LABEL, "positive", "replace(reply, 'Direct', 'Blunt')")),
        (LABEL, of_call(LABEL, "reflect", SWAP_VERDICT)),
        (LABEL, of_call(LABEL, "judge", EVEN_ODDS)),
        (LABEL, FLIP_RESULT + one("results", "decision = 'bad'")),
        (LABEL, "UPDATE results SET score = 0.5 WHERE " + one("results", f"run_id = '{LABEL}'")),
        (LABEL, "UPDATE results SET gold = NULL WHERE " + one("results", f"run_id = '{LABEL}'")),
        (LABEL, "DELETE FROM results WHERE " + one("results", f"run_id = '{LABEL}'")),
        (LABEL, "UPDATE inputs SET body = replace(body, 'bike', 'boat')"),
        (OPTIMIZE, of_call(OPTIMIZE, "judge", SWAP_VERDICT)),
        (OPTIMIZE, "UPDATE calls SET reply = replace(reply, 'two sentences', 'ten sentences') WHERE role = 'editor'"),
        (OPTIMIZE, "UPDATE calls SET reply = replace(reply, 'get double', 'get half') WHERE role = 'generator'"),
        (OPTIMIZE, "UPDATE calls SET reply = replace(reply, 'a figure', 'a date') WHERE role = 'reflector'"),
        (
            OPTIMIZE,
            of_call(OPTIMIZE, "checker", "json_set(replace(reply, 'yes', 'no'), '$.probabilities', json('{}'))"),
        ),
        (OPTIMIZE, "DELETE FROM calls WHERE " + one("calls", "role = 'generator'")),
        (OPTIMIZE, "UPDATE versions SET body = replace(body, 'polite', 'rude') WHERE number = 3"),
        (OPTIMIZE, "UPDATE versions SET parent = 'helpdesk@1' WHERE number = 5"),
        (OPTIMIZE, "UPDATE entries SET body = json_set(body, '$.accuracy', 0.9) WHERE kind = 'round' AND step = 1"),
    ],
)
def test_a_run_of_the_first_release_does_not_replay_once_it_is_altered(moot, run, statement):
    released_database()
    tamper(statement)
    assert "does not replay (verified" in moot("replay", run, status=1)


def test_any_change_to_a_released_run_after_its_upgrade_shows(moot):
    released_database()
    moot("replay", OPTIMIZE)
    tamper("UPDATE calls SET reply = replace(reply, 'support', 'back') WHERE role = 'checker'")
    assert "was altered" in moot("replay", OPTIMIZE, status=1)


@pytest.mark.parametrize("same_logic", [True, False])
@pytest.mark.parametrize(
    ("job", "statement"),
    [
        ("label", "UPDATE results SET score = 0.123 WHERE position = 1"),
        ("label", "DELETE FROM results WHERE position = 1"),
        ("rank", "UPDATE calls SET reply = json_set(reply, '$.probabilities', json('{}'))"),
        ("rank", "UPDATE entries SET body = json_set(body, '$.ranking.rewards[0]', 7)"),
    ],
)
def test_a_run_of_this_release_does_not_replay_once_it_is_altered(court, job, statement, same_logic):
    court.perform(job, [{"prompt": "Say something.", "response": text} for text in "abc"], method="single")
    if not same_logic:
        tamper("UPDATE run_logic SET version = 'another'")
    assert court.replay("latest")["difference"] is None
    tamper(statement)
    assert court.replay("latest")["difference"]


def test_a_reply_that_a_later_parser_reads_differently_is_reported_and_is_no_failure(moot, monkeypatch):
    def stricter(*_):
        raise Unparsable

    released_database()
    assert moot("replay", LABEL, "--json")["read_differently"] == 0
    monkeypatch.setattr("mootcourt.jobs.replay.replies.parse_reply", stricter)
    assert "would read 28 of the replies differently" in moot("replay", LABEL)
