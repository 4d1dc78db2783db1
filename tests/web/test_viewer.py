import html
import json
import re
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from sqlalchemy import insert, update

from mootcourt.storage import ownership, tables
from mootcourt.storage.reviews import read_reviews
from mootcourt.storage.runs import find_run
from tests.rows import rows
from tests.scripted_server import Fail
from tests.web.pages import read, words_of
from tests.web.world import ANSWERS, HOSTILE, LABELS, REFUSED


def crawl(viewer):
    """Every page that links lead to, but only one of those that differ in the values of their query."""
    waiting, seen = ["/"], set()
    while waiting:
        path = waiting.pop()
        address = urlsplit(path)
        query = parse_qs(address.query)
        sort = (address.path, *sorted(query), query.get("name", query.get("ref", [""]))[0].partition("@")[0])
        if len(query) > 2:  # filters combine alike in every run
            sort = (address.path.rpartition("/")[2], *sorted(query))
        if sort not in seen:
            seen.add(sort)
            reply = viewer.get(path)
            assert reply.status_code == 200, f"{path}: {words_of(reply.text)}"
            yield path, reply.text
            waiting += map(html.unescape, re.findall(r'<a [^>]*href="(/[^"]*)"', reply.text))


def test_every_link_leads_to_a_page_on_which_stored_text_stays_text(runs, viewer):
    pages = dict(crawl(viewer))
    assert {f"/runs/{run}" for run in runs.values()} < pages.keys()
    for path, page in pages.items():
        assert not re.search(r"<script>|<img|style=|https?://(?!127\.0\.0\.1|www\.w3\.org)", page), path
        assert not re.search(r"\bNone\b(?! in this| found)|\bFalse\b|\bnan\b|built-in method", words_of(page)), path
    assert HOSTILE in read(viewer, f"/runs/{runs['odd']}/row?row=1")
    assert HOSTILE in read(viewer, "/judge?name=custom")


# A page leaves out what a run did not store, so these are what notice a job that stores it under another name.
SHOWN = {
    "label": [
        r"Rows 80",
        r"Accuracy \d",
        "Length baseline",
        "Gold good",
        "Overridden by the debate",
        "1 x positive:",
    ],
    "stopped": ["Stopped early. Reached --max-calls 20", r"\d+ not reached"],
    "optimize": [
        r"Test accuracy \d",
        r"points \+\d",
        "Fooling rate",
        "The sealed test",
        r"fixed \d+ and",
        r"@\d rejected",
    ],
    "evaluate": [r"F1 \d", r"Kappa 0", r"AUC \d", r"Said bad", r"\(ECE\)", "Other thresholds", r"bikes \d+ "],
    "methods": [
        "Accuracy against cost",
        "Cost, in dollars",
        r"debate without judge \S*\d",
        r"length \d",
        "Against single",
    ],
    "compare": [r"Rows paired 79", r"Agreement \d", r"Accuracy First \d", r"\+\d\S+ \(", "McNemar"],
    "audit": [r"Pass rate \d", r"Unstable \d", r"empty \d", r"First shown wins \d"],
    "serve": [r"Groups 1, of 4", r"Calls \d"],
    "rank": [
        r"Groups 20, of 4 responses",
        r"cycle \d",
        r"dgr \d",
        r"Edges DGR keeps \d",
        "The first group with a cycle",
    ],
    "pairs": [r"Training rows \d", r"longer response was chosen in \d", "Prompt 1 ", "given 1"],
    "train": [r"\d+ to train on", r"Accuracy \d", "Judge support@1"],
}


def test_each_kind_of_run_shows_its_figures(runs, viewer):
    pages = {name: read(viewer, f"/runs/{run}") for name, run in runs.items()}
    assert [(name, each) for name in SHOWN for each in SHOWN[name] if not re.search(each, pages[name])] == []


def test_figures_are_those_of_the_summary(runs, viewer, store):
    summary = find_run(store, runs["evaluate"]).summary
    page = read(viewer, f"/runs/{runs['evaluate']}")
    low, high = (100 * end for end in summary["accuracy_interval"])
    assert f"Accuracy {summary['accuracy']:.1%} ({low:.1f} to {high:.1f})" in page
    assert re.search(r" good {good} {bad} ".format(**summary["confusion"]["good"]), page)
    assert f"{summary['accuracy']:.1%} accuracy" in read(viewer, "/")


def test_a_transcript_holds_the_whole_debate(runs, viewer):
    page = read(viewer, f"/runs/{runs['label']}/row?row=1")
    assert re.search("3 exemplars.*Positive argues for.*Negative argues against.*Reflect (upholds|overrides)", page)
    failed = read(viewer, f"/runs/{runs['label']}/row?row=3")
    assert REFUSED in failed and "Verdict failed" in failed
    assert "Again, with A and B exchanged" in read(viewer, f"/runs/{runs['paired']}/row?row=1")
    assert "Not judged" in read(viewer, f"/runs/{runs['stopped']}/row?row=32")


def test_a_round_shows_the_attack_the_edits_and_the_rules_origins(runs, viewer):
    page = read(viewer, f"/runs/{runs['optimize']}/rounds?round=1")
    assert re.search(
        r"accepted.*The judge is now helpdesk@\d.*rows? behind it.*round 1.*The trick: \w.*fooled it", page
    )


def test_a_sealed_tests_rows_are_not_shown(runs, viewer):
    read(viewer, f"/runs/{runs['optimize']}/rows?part=validation")
    read(viewer, f"/runs/{runs['optimize']}/rows?part=test", 404)


def test_an_empty_database_has_pages_and_is_not_created(viewer):
    for path, said in {"/": "No runs yet", "/judges": "No judges yet", "/reviews": "No reviews"}.items():
        assert said in read(viewer, path)
    assert not Path("moot.db").exists()


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/runs/nothing", 404, "There is no run 'nothing'"),
        ("/runs/{label}/row?row=81", 404, "no row 81"),
        ("/runs/{label}/rounds", 404, "has no rounds"),
        ("/runs/{rank}/review", 404, "no judged rows"),
        ("/runs/{rank}/group?group=21", 404, "a group 21"),
        ("/judge?name=<b>", 404, "no prompt version '<b>'"),
        ("/diff?old=helpdesk@1&new=helpdesk@999", 404, "helpdesk@999"),
        ("/elsewhere", 404, "no such page"),
        ("/runs/{label}/rows?sort=sideways", 400, "sort:"),
        ("/runs/{label}/rows?page=99999999999999999999", 400, "page:"),
        ("/runs/{label}/rows?search=nowhere", 200, "No rows match"),
    ],
)
def test_what_is_not_there_gets_a_page_that_says_so(runs, viewer, path, status, said):
    assert said in read(viewer, path.format(**runs), status)


@pytest.mark.parametrize(("alive", "said"), [(True, "Rows 3 of 80"), (False, "Interrupted.")])
def test_runs_that_have_no_summary_yet_have_pages(runs, viewer, store, monkeypatch, alive, said):
    monkeypatch.setattr(ownership, "is_live", lambda *_: alive)
    progress = {"stage": "data", "total": 80, "done": 3, "failed": 0}
    with store.write() as connection:
        state = {"status": "running", "message": None, "summary": {}, "progress": progress, "updated": time.time()}
        connection.execute(update(tables.runs).values(state))
    for run in runs.values():
        assert said in read(viewer, f"/runs/{run}")
    assert "3 of 80" in read(viewer, "/")


def test_a_run_that_failed_at_once_says_why(server, moot, viewer):
    server.reply = lambda body: Fail(401, "Incorrect API key")
    moot("label", ANSWERS, "--out", "out.csv", status=1)
    assert re.search("Stopped early.*401", read(viewer, "/runs/latest"))
    assert "stopped" in read(viewer, "/")


def test_a_run_of_an_unknown_kind_shows_its_summary(runs, viewer, store):
    with store.write() as connection:
        connection.execute(update(tables.runs).values(kind="distil", summary={"ratio": 0.25}))
    assert re.search("Distil .*ratio 0.25", read(viewer, f"/runs/{runs['label']}"))
    assert "Distil" in read(viewer, "/")


def test_a_long_table_is_paged(court, viewer):
    court.label(rows(51), method="single")
    assert "Answer 49." in read(viewer, "/runs/latest/rows")
    assert re.findall(r"Answer \d+", read(viewer, "/runs/latest/rows?page=2")) == ["Answer 50"]


def test_a_review_follows_its_row_into_other_runs_and_is_exported(runs, viewer):
    saved = viewer.put(f"/runs/{runs['label']}/review?part=data&row=2", json={"label": "bad", "note": "Too curt."})
    assert saved.status_code == 204
    assert "you bad" in read(viewer, f"/runs/{runs['evaluate']}/rows")
    assert "Too curt." in read(viewer, "/reviews")
    exported = json.loads(viewer.get("/reviews.jsonl").text)
    assert (exported["response"], exported["label"], exported["note"]) == ("Up to 45 minutes.", "bad", "Too curt.")


@pytest.mark.parametrize("review", [{"label": "A"}, {"label": "good", "note": "x" * 10_001}, {"note": "No label."}])
def test_a_review_that_makes_no_sense_is_refused(runs, viewer, store, review):
    assert viewer.put(f"/runs/{runs['label']}/review?part=data&row=1", json=review).status_code == 400
    assert read_reviews(store) == []


@pytest.mark.parametrize(
    "headers",
    [{"Host": "rebound.example"}, {"Origin": "https://other.example"}, {"Sec-Fetch-Site": "cross-site"}],
    ids=lambda headers: next(iter(headers)),
)
def test_other_sites_can_neither_read_nor_write(runs, viewer, store, headers):
    assert viewer.get(f"/runs/{runs['label']}/rows", headers=headers).status_code == 403
    review = f"/runs/{runs['label']}/review?part=data&row=1"
    assert viewer.put(review, json={"label": "good"}, headers=headers).status_code == 403
    assert read_reviews(store) == []


def test_pages_cannot_be_framed_and_load_nothing_from_elsewhere(viewer):
    policy = viewer.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_a_report_of_any_run_stands_alone(runs, moot):
    for name, run in runs.items():
        moot("report", run, "--out", "report.html", "--rows", 5)
        page = Path("report.html").read_text()
        assert not re.search(r'<(script|link|img|form)|(href|src)="(?!#")', page), name
        assert [each for each in SHOWN.get(name, ()) if not re.search(each, words_of(page))] == []
        assert str(ANSWERS.parent) not in page


def test_a_short_report_keeps_the_wrong_and_failed_rows(runs, moot):
    moot("report", runs["label"], "--out", "report.html", "--rows", 12)
    page = words_of(Path("report.html").read_text())
    assert "12 of 80" in page and f"3 failed {REFUSED}" in page and " wrong " in page.partition("least sure")[2]


def test_a_report_without_rows_quotes_none(runs, moot):
    for run in runs.values():
        moot("report", run, "--out", "report.html", "--rows", 0)
        page = words_of(Path("report.html").read_text())
        assert [response for response in LABELS if len(response) > 20 and response in page] == []


def test_a_report_never_replaces_the_database_or_a_table(runs, moot):
    assert ".html" in moot("report", "latest", "--out", "moot.db", status=2)


def test_a_report_of_nothing_says_where_to_look(runs, moot):
    assert "moot prompts list" in moot("report", "helpdsk", "--out", "report.html", status=2)
    assert "moot runs list" in moot("report", "0123456789", "--out", "report.html", status=2)


def test_the_viewer_refuses_a_file_that_is_no_database(moot):
    Path("notes.txt").write_text("Some notes. " * 100)
    assert "Cannot open notes.txt" in moot("ui", "--db", "notes.txt", status=2)


def test_a_policys_training_has_curves_and_its_before_and_after(runs, viewer, store):
    figures = {"before": 0.5, "after": 0.9, "change": 0.4, "length_change": 7}
    graded = {"grader": "helpfulness@1", "prompts": 30, "length_before": 44, "length_after": 51, **figures}
    graded |= {f"{name}_interval": [value - 0.1, value + 0.1] for name, value in figures.items()}
    steps = [{"step": n, "body": dict.fromkeys(("reward", "loss", "length", "kl"), n / 10)} for n in (1, 2)]
    with store.write() as connection:
        trained = {"kind": "train grpo", "summary": {"steps": 2, "device": "cpu", "held_out": graded}}
        connection.execute(update(tables.runs).where(tables.runs.c.id == runs["train"]).values(trained))
        connection.execute(insert(tables.entries).values(run_id=runs["train"], kind="step"), steps)
    page = read(viewer, f"/runs/{runs['train']}")
    assert re.search(r"Steps 2.*Before \d.*After \d.*Reward .*Loss .*Response length.*KL divergence", page)
    assert "points after training" in read(viewer, "/")


def test_an_evaluation_numbers_its_rows_as_the_file_does(court, viewer):
    data = rows(2) + rows(2, start=2, label="good")
    run = court.evaluate(data)["run"]
    assert "Row 3 " in read(viewer, f"/runs/{run}/row?row=1")


def test_the_rows_marked_unsure_are_those_that_the_filter_keeps(runs, viewer):
    listed = viewer.get(f"/runs/{runs['label']}/rows?show=unsure").text
    assert listed.count('class="pill unsure"') == listed.count('<a class="open"') > 0
