"""`moot demo`, and the recording that it ships with. If a change stops that from opening, so will users' databases."""

import csv
import gzip
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mootcourt.storage.recorded import PACKED

ROOT = Path(__file__).parents[2]


def test_it_replays_and_shows_the_recording_and_its_suggestions_work(moot):
    shown = " ".join(moot("demo").split())
    assert "recording" in shown and "model-labelled" in shown and shown.count(" replays (") == 2
    assert re.search("First ruling .* For .* Against .* Final ruling .* Sealed test .* The trick .* Try next", shown)
    best = moot("prompts", "show", "helpdesk", "--db", "demo/moot.db", "--json")
    assert best["parent"] and all(f"+ {rule}" in shown for rule in best["rules"])
    (debate, blame) = re.findall(r"moot ((?:runs|prompts) .*?) #", shown)
    answer = re.search("Answer (.*?) First ruling", shown)[1]
    assert answer in " ".join(moot(*shlex.split(debate)).split())
    assert "gold is" in moot(*shlex.split(blame))
    assert answer in [
        row["response"] for row in csv.DictReader((ROOT / "examples/helpdesk.csv").read_text().splitlines())
    ]
    assert not Path("moot.db").exists()


def test_a_second_time_it_keeps_what_was_added_and_notices_what_was_altered(moot):
    moot("demo")
    moot("prompts", "promote", "helpdesk@1", "mine", "--db", "demo/moot.db")
    with closing(sqlite3.connect("demo/moot.db")) as connection, connection:
        connection.execute("UPDATE results SET decision = 'tie' WHERE part = 'data' AND position = 0")
    assert "does not replay" in moot("demo", status=1)
    assert moot("prompts", "show", "helpdesk@mine", "--db", "demo/moot.db", "--json")["ref"] == "helpdesk@1"


@pytest.mark.parametrize("kind", ["database", "text"])
def test_a_file_of_the_users_own_is_left_as_it_is(moot, kind):
    older = gzip.decompress((ROOT / "tests/fixtures/format-0002.db.gz").read_bytes())
    content = older if kind == "database" else b"my notes"
    Path("demo").mkdir()
    Path("demo/moot.db").write_bytes(content)
    assert "does not hold the demo" in moot("demo", status=2)
    assert Path("demo/moot.db").read_bytes() == content


def test_a_file_in_the_folders_place_is_named(moot):
    Path("demo").write_text("a program")
    assert "Cannot make the folder demo" in moot("demo", status=2)


def test_the_recording_holds_no_path_of_the_machine_that_made_it():
    assert not re.findall(rb"/(?:tmp|home|root|work|Users|var)/\w+", gzip.decompress(PACKED.read_bytes()))
