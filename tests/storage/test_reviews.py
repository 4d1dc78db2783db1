from dataclasses import replace

import pytest

from mootcourt.data.cases import load_cases
from mootcourt.records import Case
from mootcourt.specs.columns import ColumnSpec
from mootcourt.storage.reviews import apply_reviews, delete_review, read_reviews, save_review
from mootcourt.storage.store import Store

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
