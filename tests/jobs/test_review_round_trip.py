"""From a colleague's workbook to labels, to reviews, and back."""

import datetime
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from mootcourt import InputError
from mootcourt.records import Case
from tests.conftest import configure
from tests.judged import reads_the_score
from tests.reviews import save_review

HEADER = ["Ticket ID", "Customer question", "Bot answer", "KB article", "QA verdict", "Opened"]
COLUMNS = {"prompt": "Customer question", "response": "Bot answer", "context": "KB article", "label": "QA verdict"}
MAPPED = [part for role, name in COLUMNS.items() for part in ("--column", f"{role}={name}")]
LABEL = ("label", "tickets.xlsx", "--method", "single", "--out", "labelled.xlsx")
SCORES = [0.9, 0.1, 0.95, 0.05, 0.6, 0.45, 0.9, 0.1]
GOLD = ["Pass", "Fail", "Pass", "Pass", None, None, None, None]


def ticket(n):
    return Case(f"Question {n}?", f"Answer {n} <{SCORES[n]}>", context="An article.")


@pytest.fixture(autouse=True)
def tickets(server):
    server.reply, book = reads_the_score, Workbook()
    book.active.title = "Tickets"
    for row in (["Support review"], [], HEADER):
        book.active.append(row)
    for n, gold in enumerate(GOLD):
        case = ticket(n)
        book.active.append([f"{n:05}", case.prompt, case.response, case.context, gold, datetime.date(2026, 3, 1)])
    team = book.create_sheet("Team")
    for row in (["Name", "Notes"], ["QA", "Mornings"]):
        team.append(row)
    book.save("tickets.xlsx")


@pytest.fixture
def reviewed(court, moot):
    """One gold label is corrected, and the two unsure rows, which had none, go against the judge."""
    run = moot(*LABEL, *MAPPED, "--json")["run"]
    for n, label, note in ((3, "bad", "Not in the article."), (4, "bad", ""), (5, "good", "")):
        save_review(court.aio.workspace.store, run, ticket(n), label, note)


def test_errors_lead_to_the_right_sheet_and_columns(moot):
    assert "'Tickets', 'Team'. Choose one with --sheet" in moot(*LABEL, status=2)
    advice = "--column 'prompt=Customer question' --column 'response=Bot answer'"
    assert advice in moot(*LABEL, "--sheet", "Tickets", status=2)
    assert "Ignoring the columns 'KB article', 'QA verdict', 'Opened'." in moot(*LABEL, *MAPPED[:4])


def test_reviews_come_back_beside_every_row_without_a_call(reviewed, moot, server):
    paid = len(server.requests)
    assert moot(*LABEL, *MAPPED, "--reviews", "--json")["reviewed"] == 3
    final = pd.read_excel("labelled.xlsx", dtype=str).fillna("")
    assert list(final.moot_label) == ["good", "bad", "good", "bad", "bad", "good", "good", "bad"]
    assert list(final.moot_label_from) == ["gold"] * 3 + ["review"] * 3 + ["judge"] * 2
    assert (final["Ticket ID"][3], final.moot_note[3], len(server.requests)) == ("00003", "Not in the article.", paid)
    assert load_workbook("labelled.xlsx").active["F2"].number_format == "yyyy-mm-dd"


def test_reviews_of_rows_that_were_picked_out_do_not_measure_the_judge(reviewed, moot):
    found = moot("eval", "latest", "--reviews", "--json")
    assert (found["reviewed"], found["reviews_left_out"], found["accuracy"]) == (0, 3, 3 / 4)
    assert "Left out 3 reviews" in found["findings"][0]


def test_reviews_that_match_no_row_are_an_error(reviewed, moot):
    assert "read the same columns" in moot(*LABEL, *MAPPED[:4], "--reviews", status=2)


def test_columns_in_the_settings_file_serve_files_that_lack_them_too(reviewed, moot, court):
    configure("[column]\n" + "".join(f'{role} = "{name}"\n' for role, name in COLUMNS.items()))
    assert moot(*LABEL, "--column", "label=", "--json")["usage"]["calls"] == 0
    moot("reviews", "export", "--out", "reviewed.csv")
    assert "has 3 reviewed rows, but none from the random queue" in moot("eval", "reviewed.csv", status=2)
    assert "no column 'Reply'" in moot("eval", "reviewed.csv", "--column", "response=Reply", status=2)
    assert list(court.reviews.list().label) == ["bad", "bad", "good"]


def test_unsure_rows_are_filled_in_by_hand_and_come_back_as_reviews(moot, court):
    run = moot(*LABEL, *MAPPED, "--unsure", "unsure.csv", "--json")["run"]
    unsure = pd.read_csv("unsure.csv", dtype=str)
    assert list(unsure["Ticket ID"]) == ["00004", "00005"]
    assert "Nothing is typed" in moot("reviews", "import", "unsure.csv", *MAPPED, status=2)
    unsure.assign(review=["Fail", None], review_note=["Rude.", None]).to_csv("unsure.csv", index=False)
    assert "Stored 1 review." in moot("reviews", "import", "unsure.csv", *MAPPED)
    assert court.reviews.list(run)[["id", "label", "note"]].values.tolist() == [["00004", "bad", "Rude."]]
    assert "1 of these rows have reviews" in moot(*LABEL, *MAPPED)


def test_an_output_that_a_person_has_changed_is_kept_beside_the_new_one(moot):
    for _ in range(2):
        moot(*LABEL, *MAPPED)
    assert not list(Path().glob("*edited*"))
    for number in (1, 2):
        book = load_workbook("labelled.xlsx")
        book.active["E6"] = f"Correction {number}"
        book.save("labelled.xlsx")
        assert f"kept as labelled-edited-{number}.xlsx" in moot(*LABEL, *MAPPED)
    assert [load_workbook(path).active["E6"].value for path in sorted(Path().glob("labelled*"))] == [
        "Correction 1",
        "Correction 2",
        None,
    ]


def test_a_job_out_of_budget_keeps_an_older_file_with_more_verdicts(moot):
    for calls, verdicts in ((2, 2), (6, 8)):
        moot(*LABEL, *MAPPED, "--max-calls", calls, status=int(verdicts < 8))
        assert pd.read_excel("labelled.xlsx").moot_verdict.count() == verdicts
    assert "left as it was" in moot(*LABEL, *MAPPED, "--seed", 1, "--max-calls", 2, status=1)
    assert pd.read_excel("labelled.xlsx").moot_verdict.count() == 8


def test_a_dataframes_empty_rows_are_passed_over_as_a_files_are(court):
    frame = pd.read_excel("tickets.xlsx", header=2, dtype=str).reindex([0, 99, 1])
    assert list(court.label(frame, column=COLUMNS, method="single").index) == [0, 1]
    with pytest.raises(InputError, match="Did you mean 'column'"):
        court.label(frame, columns=COLUMNS)


def test_an_import_says_what_it_could_not_store(moot):
    for review, status, said in (
        ("", 2, "Nothing is typed"),
        ("so-so", 2, "column 'review'"),
        ("bad", 0, "1 row with"),
    ):
        Path("typed.csv").write_text(f"prompt,response,review,review_note\nQ,A,{review},\nQ,B,,Only a note.\n")
        assert said in moot("reviews", "import", "typed.csv", status=status)
