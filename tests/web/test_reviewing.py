"""Several reviewers, judges and queues in one database."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import delete, insert, select

from mootcourt.storage import tables
from mootcourt.storage.reviews import read_reviews
from mootcourt.web.review_figures import labels_to_go
from mootcourt.web.viewer import create_viewer
from tests.judged import reads_the_score
from tests.web.pages import links, read
from tests.web.world import CLASSES, CRITERIA

SCORES = [0.9, 0.1, 0.55, 0.4, 0.98, 0.03]
ROWS = [{"id": f"t{n}", "prompt": f"Q{n}?", "response": f"Answer {n} <{score}>"} for n, score in enumerate(SCORES)]


@pytest.fixture
def run(court, server):
    server.reply = reads_the_score
    pd.DataFrame(ROWS).to_csv("rows.csv", index=False)
    return court.perform("label", "rows.csv", method="single")["run"]


@pytest.fixture
def colleague(store):
    with TestClient(create_viewer(store), base_url="http://127.0.0.1") as client:
        yield client


def offered(client, run, **query):
    return int(client.get(f"/runs/{run}/review", params=query).url.params.get("row", 0))


def give(client, run, row, label, **more):
    reply = client.put(f"/runs/{run}/review?part=data&row={row}", json={"label": label, **more})
    assert reply.status_code == 204, reply.text


def final_labels(court, **options):
    return list(court.label("rows.csv", method="single", reviews=True, **options).moot_label)


def test_two_reviewers_get_different_rows_and_a_conflict_keeps_both(run, viewer, colleague, court):
    assert (offered(viewer, run), offered(colleague, run)) == (3, 4)
    give(viewer, run, 3, "bad", note="Rude.")
    give(viewer, run, 1, "bad")
    assert offered(colleague, run, queue="second") == 1
    assert "Other reviewers" not in read(colleague, f"/runs/{run}/review?queue=second&row=3")
    give(colleague, run, 3, "good")
    give(colleague, run, 1, "bad")
    assert sorted(court.reviews.list().query("id == 't2'").fillna("").note) == ["", "Rude."]
    for path in ("/reviews?show=conflicts", f"/runs/{run}/rows?show=conflicts"):
        assert re.findall(r"Answer \d", read(viewer, path)) == ["Answer 2"]
    assert re.search(r"Reviewers agree: 50.0% .* of 2 shared rows", read(viewer, "/reviews"))
    assert links(viewer, "/reviews")["t2"] == f"/runs/{run}/row?part=data&row=3"
    assert final_labels(court)[:3] == ["bad", "bad", "good"]  # the split row keeps the judge's verdict


def test_a_guest_who_gives_a_name_keeps_their_labels_and_takes_nobody_elses(run, viewer, colleague, store):
    colleague.put("/reviewer", json={"name": "Zoë 李"})
    give(colleague, run, 1, "good")
    for row in (1, 2):
        give(viewer, run, row, "bad")
    viewer.put("/reviewer", json={"name": "Zoë 李"})
    found = [(each.case.id, each.reviewer[:5], each.case.label) for each in read_reviews(store)]
    assert found == [("t0", "Zoë 李", "good"), ("t0", "guest", "bad"), ("t1", "Zoë 李", "bad")]
    assert viewer.put("/reviewer", json={"name": " "}).status_code == 400


def test_each_judge_has_its_own_reviews_of_the_same_rows(run, viewer, court, moot):
    Path("tone.md").write_text("- The response is polite.")
    other = court.perform("label", "rows.csv", method="single", judge="tone.md")["run"]
    give(viewer, run, 1, "bad")
    again = ("label", "rows.csv", "--method", "single", "--judge", "tone.md", "--reviews", "--out", "out.csv")
    assert "--reviews-of helpfulness" in moot(*again, status=2)
    assert final_labels(court, judge="tone.md", reviews_of="helpfulness")[0] == "bad"
    give(viewer, other, 1, "good")
    assert (final_labels(court)[0], final_labels(court, judge="tone.md")[0]) == ("bad", "good")
    assert "Conflicts" not in read(viewer, "/reviews")


def test_the_random_queue_hides_the_verdict_and_draws_reviewed_rows_too(run, viewer, store):
    give(viewer, run, 3, "bad", queue="unsure")
    drawn = []
    while row := offered(viewer, run, queue="random"):
        page = f"/runs/{run}/review?queue=random&row={row}"
        assert "Verdict" not in read(viewer, page) and "saved" not in read(viewer, page).partition("Your label")[2][:9]
        give(viewer, run, row, "good", queue="random")
        assert "Verdict" in read(viewer, page)
        drawn.append(row)
        if len(drawn) == 2:
            assert "About 4 more would measure the judge on every row" in read(viewer, page)
    assert sorted(drawn) == [1, 2, 3, 4, 5, 6]
    assert "The judge matches: 50.0%" in read(viewer, f"/runs/{run}/review?queue=random")
    give(viewer, run, 1, "bad")
    assert {each.queue for each in read_reviews(store)} == {"random"}


def test_the_labels_still_needed_are_those_of_the_usual_sample_sizes():
    assert (labels_to_go(0, 0, 10), labels_to_go(0, 0, 5), labels_to_go(90, 100, 10)) == (93, 381, 0)
    assert labels_to_go(10, 10, 10) > 30


def test_a_less_sure_row_that_arrives_later_is_offered_next(run, viewer, store):
    late = (tables.results.c.run_id == run, tables.results.c.position == 2)
    (result,) = store.read(select(tables.results).where(*late))
    with store.write() as connection:
        connection.execute(delete(tables.results).where(*late))
    assert offered(viewer, run) == 4
    give(viewer, run, 4, "bad")
    with store.write() as connection:
        connection.execute(insert(tables.results), result._asdict())
    assert offered(viewer, run, after=4) == 3
    assert offered(viewer, run, after=3) not in (3, 4) and offered(viewer, run, again=1) == 3


def test_the_pages_export_is_the_commands(run, viewer, court, moot):
    later = court.perform("label", ROWS[:2], method="single")["run"]
    pairs = court.perform("label", [{"prompt": "Q", "response_a": "<0.9>", "response_b": "<0.1>"}], method="single")[
        "run"
    ]
    for each, label in ((run, "good"), (later, "bad"), (pairs, "A")):
        give(viewer, each, 1, label)
    moot("reviews", "export", "--run", run, "--out", "first.jsonl")
    exported = viewer.get(f"/reviews.jsonl?run={run}").text
    assert exported == Path("first.jsonl").read_text() and json.loads(exported)["label"] == "bad"
    both = [viewer.get(href).text for text, href in links(viewer, "/reviews").items() if text.endswith("JSONL")]
    assert [json.loads(each)["label"] for each in both] == ["bad", "A"]


def test_a_file_is_reviewed_with_no_model(court, viewer, server):
    opened = court.perform("review", ROWS)["run"]
    row = offered(viewer, opened)
    assert "6 more would measure a judge" in read(viewer, f"/runs/{opened}/review")
    give(viewer, opened, row, "bad", queue="random")
    assert "Reviewed 1" in read(viewer, f"/runs/{opened}") and not server.requests
    assert court.label(ROWS, method="single", judge=["Is polite."], reviews=True).moot_label_from[row - 1] == "review"


def typed_file(label, note=None):
    pd.DataFrame([{**ROWS[0], "review": label, "review_note": note}]).to_csv("unsure.csv", index=False)
    return "unsure.csv"


def test_an_import_overwrites_nobody(run, viewer, moot, store):
    give(viewer, run, 1, "good")
    moot("reviews", "import", typed_file("bad", "Wrong year."))
    assert "Both are kept" in moot("reviews", "import", typed_file("good"))
    moot("reviews", "import", typed_file("good"))
    moot("reviews", "import", typed_file("bad", "Mine."), "--reviewer", "ann")
    moot("reviews", "import", typed_file("bad"), "--reviewer", "ann")
    assert [(each.reviewer, each.case.label, each.case.note) for each in read_reviews(store)][1:] == [
        ("unsure.csv", "bad", "Wrong year."),
        ("unsure.csv (2)", "good", None),
        ("ann", "bad", "Mine."),
    ]


@pytest.mark.parametrize(
    ("judge", "typed", "final"),
    [
        (CLASSES, {"review": "Contradicted"}, {"moot_label": "contradicted", "moot_label_support": "contradicted"}),
        (CRITERIA, {"review_support": "contradicted"}, {"moot_label": "bad", "moot_label_clarity": 2}),
        (CRITERIA, {"review_clarity": "5"}, {"moot_label": "good", "moot_label_clarity": 5}),
    ],
    ids=["classes", "a failing class", "a score"],
)
def test_marks_typed_into_a_file_come_back_as_final_labels(court, server, moot, judge, typed, final):
    server.reply = lambda body: {
        name: mark for name, mark in (("support", "supported"), ("clarity", "2")) if name in judge
    }
    Path("marks.toml").write_text(judge)
    options = {"judge": "marks.toml", "method": "single"}
    court.label(ROWS[:1], **options).assign(**typed).to_csv("typed.csv", index=False)
    moot("reviews", "import", "typed.csv")
    (row,) = court.label(ROWS[:1], reviews=True, **options).to_dict("records")
    assert final.items() <= row.items() and row["moot_label_from"] == "review"
