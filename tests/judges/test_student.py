import re
from pathlib import Path
from random import Random

import pandas as pd
import pytest

from mootcourt.errors import InputError
from tests.scripted_server import Fail

MOODS = {"glad": "lovely superb delight", "cross": "awful dreadful rotten", "calm": "plain usual steady"}
CHEER = {"glad": 5, "cross": 1, "calm": 3}
ROWS = 200


@pytest.fixture
def moods(server):
    """Writes rows.csv, and returns each row's mood. The judge passes the glad ones."""
    chance = Random(0)
    moods = chance.choices(list(MOODS), k=ROWS)
    texts = [f"<{number}> {' '.join(chance.sample(MOODS[mood].split(), 2))}" for number, mood in enumerate(moods)]
    pd.DataFrame({"prompt": "How was it?", "response": texts}).to_csv("rows.csv", index=False)

    def reply(body):
        mood = moods[number_in(body)]
        return {
            "verdict": "good" if mood == "glad" else "bad",
            "mood": mood,
            "cheer": str(CHEER[mood]),
            "confidence": 95,
        }

    server.reply = reply
    return moods


def number_in(body):
    return int(re.search(r"<(\d+)>", body["messages"][-1]["content"])[1])


def label(moot, *options, status=0):
    printed = moot(
        "label", "rows.csv", "--out", "out.csv", "--method", "single", "--agreement", 0.9, *options, status=status
    )
    return printed, pd.read_csv("out.csv")


def test_the_student_answers_most_rows_and_each_row_says_who_answered_it(moot, server, moods):
    summary, out = label(moot, "--json")
    assert list(out["moot_verdict"]) == ["good" if mood == "glad" else "bad" for mood in moods]
    assert set(out.index[out["moot_answered_by"] == "judge"]) == set(map(number_in, server.requests))
    assert (out["moot_answered_by"] == "student").sum() == summary["student"]["rows"] > ROWS / 2
    assert list(out["moot_score"] > 0.5) == [mood == "glad" for mood in moods]
    moot("replay", summary["run"])
    assert "at least 90% of all rows have the judge's verdict" in " ".join(label(moot)[0].split())
    assert len(server.requests) == ROWS - summary["student"]["rows"]


def test_it_learns_classes_and_scores(moot, moods):
    mood = f'[[criteria]]\nname = "mood"\ndescription = "Its mood."\nclasses = {list(MOODS)}\n'
    Path("mood.toml").write_text(f'{mood}[[criteria]]\nname = "cheer"\ndescription = "Its cheer."\nscale = [1, 5]\n')
    _, out = label(moot, "--judge", "mood.toml")
    assert list(out["moot_mood"]) == moods
    assert list(out["moot_cheer"]) == [CHEER[mood] for mood in moods]
    assert (out["moot_answered_by"] == "student").sum() > ROWS / 2


def test_a_run_that_stops_guesses_nothing_and_resumes_to_the_same_end(moot, server, moods):
    _, stopped = label(moot, "--max-calls", 45, status=1)
    assert stopped["moot_verdict"].count() == 45
    _, resumed = label(moot)
    assert len(server.requests) == (resumed["moot_answered_by"] == "judge").sum()
    pd.testing.assert_frame_equal(resumed, label(moot, "--db", "other.db")[1])


def test_a_failed_call_stays_a_failure_and_a_healthy_rerun_ends_as_an_undisturbed_one(moot, server, moods):
    healthy = server.reply
    server.reply = lambda body: Fail(400, "too long") if number_in(body) % 12 == 0 else healthy(body)
    summary, out = label(moot, "--json", status=1)
    failed = {number for number in map(number_in, server.requests) if number % 12 == 0}
    assert set(out.index[out["moot_verdict"].isna()]) == failed
    assert summary["failed"] == len(failed) > 0
    server.reply = healthy
    pd.testing.assert_frame_equal(label(moot)[1], label(moot, "--db", "other.db")[1])


def test_a_judge_that_cannot_be_learnt_answers_every_row_once(moot, server, moods):
    Random(1).shuffle(moods)
    printed, out = label(moot)
    assert set(out["moot_answered_by"]) == {"judge"}
    assert len(server.requests) == ROWS
    assert "answered no row" in printed


def test_copies_of_a_row_are_answered_alike(moot, moods):
    pd.concat([pd.read_csv("rows.csv")] * 2).to_csv("rows.csv", index=False)
    who = list(label(moot)[1]["moot_answered_by"])
    assert who[:ROWS] == who[ROWS:]
    assert "student" in who


@pytest.mark.parametrize(
    "options", [{"agreement": 95}, {"agreement": 0.9, "batch": "api"}, {"agreement": 0.9, "fail_under": 0.5}]
)
def test_settings_that_cannot_work_are_refused(court, moods, options):
    with pytest.raises(InputError, match="--agreement"):
        court.label("rows.csv", **options)
