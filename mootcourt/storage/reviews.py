"""People's labels and notes. A review belongs to a case's text, so it follows the case into any file or run."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, true

from mootcourt.data.cases import case_row
from mootcourt.errors import InputError
from mootcourt.records import BAD, GOOD, TIE, A, B, Case, Rows, content_hash
from mootcourt.storage.store import Store
from mootcourt.storage.tables import reviews

MAX_NOTE_LENGTH = 10_000
REVIEWED_COLUMN = "moot_reviewed"


def case_hash(case: Case) -> str:
    return content_hash([case.prompt, case.response, case.rival, case.context, case.reference])


def label_choices(case: Case) -> tuple[str, ...]:
    return (A, B, TIE) if case.is_pair else (GOOD, BAD)


def save_review(store: Store, run_id: str, case: Case, label: str, note: str = "") -> None:
    """It replaces any earlier review of the same text."""
    if label not in label_choices(case):
        raise InputError(f"The label must be one of: {', '.join(label_choices(case))}.")
    save_reviews(store, run_id, [replace(case, label=label, note=note.strip() or None)])


def save_reviews(store: Store, run_id: str, labelled: Sequence[Case]) -> None:
    """`run_id` is empty for those that were given in a file."""
    if any(len(case.note or "") > MAX_NOTE_LENGTH for case in labelled):
        raise InputError(f"A note holds at most {MAX_NOTE_LENGTH:,} characters.")
    by_hash = {case_hash(case): case for case in labelled}
    given = {"run_id": run_id, "updated": time.time()}
    store.upsert({reviews: [{"case_hash": hashed, **given, "body": case} for hashed, case in by_hash.items()]})


def delete_review(store: Store, case: Case) -> None:
    with store.write() as connection:
        connection.execute(delete(reviews).where(reviews.c.case_hash == case_hash(case)))


def find_reviews(store: Store, cases: Iterable[Case]) -> list[Case | None]:
    """The review of each of a page of cases, or None."""
    hashes = [case_hash(case) for case in cases]
    found = store.read(select(reviews.c.case_hash, reviews.c.body).where(reviews.c.case_hash.in_(hashes)))
    by_hash = {row.case_hash: Case(**row.body) for row in found}
    return [by_hash.get(hashed) for hashed in hashes]


def read_reviews(store: Store, run_id: str | None = None) -> list[Case]:
    """Oldest first: all of them, or those given in one run."""
    query = select(reviews.c.body).where(_given_in(run_id)).order_by(reviews.c.updated, reviews.c.case_hash)
    return [Case(**body) for (body,) in store.read(query)]


def newest_reviews(store: Store, run_id: str | None, offset: int, limit: int) -> list[dict[str, Any]]:
    query = select(reviews).where(_given_in(run_id)).order_by(reviews.c.updated.desc()).offset(offset).limit(limit)
    return [{"case": Case(**row.body), "run_id": row.run_id, "updated": row.updated} for row in store.read(query)]


def count_reviews(store: Store, run_id: str | None = None) -> int:
    return sum(count for (count,) in store.read(select(func.count()).select_from(reviews).where(_given_in(run_id))))


@dataclass(frozen=True)
class ReviewedCases:
    """Cases, in their own order, with reviews in place of their labels."""

    cases: Rows
    by_hash: Mapping[str, Case]
    reviewed: int  # how many of the cases have a review
    name: str | None

    def __len__(self) -> int:
        return len(self.cases)

    def review_of(self, case: Case) -> Case | None:
        return self.by_hash.get(case_hash(case))

    def __iter__(self) -> Iterator[Case]:
        for case in self.cases:
            review = self.review_of(case)
            yield replace(case, label=review.label, note=review.note or _kept_note(case, review)) if review else case


def apply_reviews(store: Store, cases: Rows) -> ReviewedCases:
    by_hash = {case_hash(review): review for review in read_reviews(store)}
    reviewed = sum(case_hash(case) in by_hash for case in cases) if by_hash else 0
    return ReviewedCases(cases, by_hash, reviewed, getattr(cases, "name", None))


def require_reviews(store: Store, cases: Rows, source: str) -> ReviewedCases:
    """For --reviews, which would otherwise do nothing without a word."""
    if (found := apply_reviews(store, cases)).reviewed:
        return found
    if not found.by_hash:
        raise InputError(f"--reviews: {store.name} has no review. Give some in `moot ui`.")
    raise InputError(
        f"--reviews: no row of {source} has a review. One belongs to a row's prompt, response, context and reference, "
        "so read the same columns as when the row was labelled."
    )


def review_table(found: list[Case]) -> tuple[list[str], list[dict[str, Any]]]:
    """The columns and rows of a file that every job reads as labelled cases."""
    if len({case.is_pair for case in found}) > 1:
        raise InputError("These reviews mix pairs and single responses, and a file holds one kind. Export one run's.")
    # A column of ours also tells the reader of a CSV file to undo its guards against formulas.
    rows = [case_row(case) | {REVIEWED_COLUMN: True} for case in found]
    return [column for column in (rows[0] if rows else ()) if any(row[column] is not None for row in rows)], rows


def _given_in(run_id: str | None) -> ColumnElement[bool]:
    return reviews.c.run_id == run_id if run_id else true()


def _kept_note(case: Case, review: Case) -> str | None:
    """The file's note argues for the file's label, so it goes when that label does."""
    return case.note if case.label == review.label else None
