import gzip
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from mootcourt.data.cases import load_cases
from mootcourt.records import Case, PromptVersion
from mootcourt.specs.columns import ColumnSpec
from mootcourt.storage.history import add_version
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.reviews import (
    Review,
    apply_reviews,
    delete_review,
    read_reviews,
    reviews_by_position,
    save_reviews,
)
from mootcourt.storage.store import Store
from tests.reviews import save_review

CONVERSATION = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "春节快乐"},
]
SINGLES = [
    Case("Sum?", "007", context="A passage.", reference="7"),
    Case(CONVERSATION, 'Two\nlines, "quoted"'),
    Case("Formula?", '=HYPERLINK("x")'),
    Case("Empty?", ""),
]


@pytest.fixture
def store():
    opened = Store("moot.db")
    yield opened
    opened.close()


def test_a_review_follows_the_text_and_replaces_the_files_label(store):
    save_review(store, "run", Case("Q", "R", label="good"), "bad", " Wrong year. ")
    cases = [Case("Q", "Other", label="good"), Case("Q", "R"), Case("Q", "R", context="C", label="good")]
    laid_over = apply_reviews(store, cases)
    assert list(laid_over) == [cases[0], Case("Q", "R", label="bad", note="Wrong year."), cases[2]]
    assert (len(laid_over), laid_over.reviewed) == (3, 1)


@pytest.mark.parametrize(("label", "note"), [("good", "It is right."), ("bad", None)])
def test_the_files_note_stays_only_with_the_label_that_it_argues_for(store, label, note):
    case = Case("Q", "R", label="good", note="It is right.")
    save_review(store, "run", case, label)
    assert list(apply_reviews(store, [case])) == [replace(case, label=label, note=note)]


def test_the_last_review_stands_until_it_is_cleared(store):
    for label in ("good", "bad"):
        save_review(store, "run", SINGLES[0], label)
    assert [review.case.label for review in read_reviews(store)] == ["bad"]
    delete_review(store, SINGLES[0], "")
    assert read_reviews(store) == []


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize("cases", [SINGLES, [replace(case, rival="No.") for case in SINGLES]], ids=["single", "pair"])
def test_an_export_reads_back_as_the_same_cases(store, moot, out, cases):
    for case, label in zip(cases, ["A", "B", "tie", "A"] if cases[0].is_pair else ["good", "bad"] * 2, strict=True):
        save_review(store, "run", case, label, "A note, 好." if case.context else "")
    moot("reviews", "export", "--out", out)
    assert list(load_cases(out, ColumnSpec())) == [review.case for review in read_reviews(store)]


def test_an_export_is_refused_where_it_would_be_empty_or_unreadable(store, moot):
    assert "No row of moot.db has a review" in moot("reviews", "export", "--out", "out.csv", status=2)
    save_review(store, "one", Case("Q", "R"), "good")
    save_review(store, "two", Case("Q", "R", "S"), "A")
    assert "mix pairs and single responses" in moot("reviews", "export", "--out", "out.csv", status=2)


def given(label, reviewer, judge="", queue="picked", response="R"):
    return Review(Case("Q", response, label=label), reviewer, judge, queue)


@pytest.mark.parametrize(
    ("reviews", "stands"),
    [
        ([given("good", "ann"), given("bad", "bo")], None),
        ([given("good", "ann"), given("bad", "bo"), given("bad", "cy")], "bad"),
        ([given("good", "ann", queue="random"), given("bad", "bo"), given("bad", "cy")], "good"),
        ([given("good", ""), given("bad", "bo")], "bad"),
    ],
    ids=["split", "majority", "blind first", "named before unnamed"],
)
def test_which_of_several_reviewers_labels_stands(store, reviews, stands):
    save_reviews(store, reviews)
    (case,) = apply_reviews(store, [Case("Q", "R")])
    assert case.label == stands and len(read_reviews(store)) == len(reviews)


def test_all_reviews_teach_and_only_random_ones_measure(store):
    save_reviews(store, [given("bad", "ann", queue=queue, response=queue) for queue in ("random", "unsure", "file")])
    found = apply_reviews(store, [Case("Q", queue, label="good") for queue in ("random", "unsure", "file")])
    assert [case.label for case in found] == ["bad"] * 3
    assert ([case.label for case in found.measuring()], found.measuring().left_out) == (["bad", "good", "good"], 2)


def test_a_review_serves_the_judges_of_its_line_and_not_their_siblings(store):
    add_version(store, PromptVersion("base", "Task.", "Good?"), {})
    add_version(store, PromptVersion("tone", "Task.", "Kind?"), {}, parent="base@1")
    add_version(store, PromptVersion("facts", "Task.", "True?"), {"reason": "started from 'base'"})
    save_reviews(store, [given("bad", "ann", judge, response=judge) for judge in ("base", "tone", "facts")])
    cases = [Case("Q", judge) for judge in ("base", "tone", "facts")]
    served = {
        name: [case.response for case in apply_reviews(store, cases, name) if case.label] for name in ("tone", "facts")
    }
    assert served == {"tone": ["base", "tone"], "facts": ["base", "facts"]}


def test_the_first_releases_reviews_migrate_whole(store, court):
    fixture = Path(__file__).parents[1] / "fixtures" / "format-0002.db.gz"
    Path("moot.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    with closing(sqlite3.connect("moot.db")) as old, old:
        run, body = old.execute(
            "SELECT run_id, body FROM parts JOIN inputs USING (dataset) WHERE record = 'Case' AND name = 'data'"
        ).fetchone()
        case = json.loads(body) | {"label": "bad", "note": "Wrong year."}
        old.execute("DELETE FROM reviews")
        old.execute("INSERT INTO reviews VALUES (?, ?, 7.0, ?)", (Case(**case).identity(), run, json.dumps(case)))
    assert court.reviews.of(run) == [Review(Case(**case), "", "", "picked", run, 7.0)]
    assert apply_reviews(store, [Case(**json.loads(body))], "any judge").reviewed == 1


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def flat(*parts):
    """As the first release wrote a turn's parts."""
    return "\n".join(part if isinstance(part, str) else json.dumps(part, separators=(",", ":")) for part in parts)


ASKED, DONE = said("user", "Weather?"), said("assistant", "Done.")
CALLS = [{"id": city, "type": "function", "function": {"name": "weather", "arguments": city}} for city in "ab"]
CALLED, CALLED_FLAT = said("assistant", "Looking.", tool_calls=CALLS), said("assistant", flat("Looking.", CALLS))
USE, RESULT = {"type": "tool_use", "id": "a", "name": "f", "input": {}}, {"type": "tool_result", "tool_use_id": "a"}


def answered(*results):
    return [ASKED, CALLED, *(said("tool", text, tool_call_id=call) for call, text in results), DONE]


OUT_OF_ORDER = {"messages": answered(("b", "30"), ("a", "5"))}
AS_RELEASED = Case([ASKED, CALLED_FLAT, said("tool", "30"), said("tool", "5")], "Done.")


@pytest.mark.parametrize(
    ("row", "released"),
    [
        (OUT_OF_ORDER, AS_RELEASED),
        ({"messages": [ASKED, CALLED], "tools": [{"name": "weather"}]}, Case("Weather?", CALLED_FLAT["content"])),
        (
            {"messages": [ASKED, said("assistant", [USE]), said("user", [RESULT | {"is_error": True}]), DONE]},
            Case([ASKED, said("assistant", flat(USE)), said("user", flat(RESULT | {"is_error": True}))], "Done."),
        ),
        (
            {"chosen": answered(("b", "30")), "rejected": [ASKED, DONE]},
            Case("Weather?", f"{CALLED_FLAT['content']}\n\nTool: 30\n\nAssistant: Done.", "Done."),
        ),
        ({"input": "Weather?", "output": json.dumps(DONE)}, Case("Weather?", json.dumps(DONE))),
    ],
)
def test_a_review_of_the_first_release_follows_a_row_that_now_reads_differently(court, row, released):
    store, label = court.aio.workspace.store, "B" if released.is_pair else "bad"
    save_review(store, "", released, label, "Too slow.")
    labelled = court.label([row], method="single", reviews=True)
    assert (labelled.moot_label[0], labelled.moot_label_from[0], labelled.moot_note[0]) == (
        label,
        "review",
        "Too slow.",
    )
    assert [review.case.label for review in court.reviews.of("latest")] == [label]
    assert list(reviews_by_position(run_parts(store, labelled.attrs["run"])["data"], [""])) == [0]


def test_such_a_review_is_not_given_to_a_twin_whose_results_are_exchanged(store):
    save_review(store, "", AS_RELEASED, "bad")
    twins = [{"messages": answered(("a", one), ("b", other))} for one, other in (("30", "5"), ("5", "30"))]
    assert [case.label for case in apply_reviews(store, load_cases(twins, ColumnSpec()))] == ["bad", None]
