"""People's labels and notes.

A review belongs to a case's text, so it follows the case into any file or run. It also belongs to one reviewer, and to
the judge whose question it answers, so that neither a colleague nor another criterion can replace it.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from typing import Literal

from sqlalchemy import ColumnElement, delete, select, true, update

from mootcourt.errors import InputError
from mootcourt.records import Case, Rows
from mootcourt.storage.inputs import PAGE, StoredRows, case_hash, run_parts
from mootcourt.storage.released_turns import rows_reviewed
from mootcourt.storage.store import Store
from mootcourt.storage.tables import inputs, parts, reviews, versions

MAX_NOTE_LENGTH, MAX_NAME_LENGTH = 10_000, 80
REVIEWED_COLUMN, QUEUE_COLUMN = "moot_reviewed", "moot_queue"
LABEL = "label"  # the criterion of a judge that names none
ANY_JUDGE = ""  # of a review that was given with no judge in sight
UNNAMED = ""  # the reviewer of those that were given before reviewers had names

# How the reviewer came to the row: drawn by chance, as the judge's least sure, by their own choice, or in a file.
Queue = Literal["random", "unsure", "picked", "file"]


@dataclass(frozen=True, slots=True)
class Review:
    case: Case  # with this reviewer's label, marks and note
    reviewer: str = UNNAMED
    judge: str = ANY_JUDGE  # a name, with no version
    queue: Queue = "picked"
    run_id: str = ""
    updated: float = field(default_factory=time.time)

    @property
    def answers(self) -> dict[str, str]:
        return answers_of(self.case)

    def after(self, earlier: "Review") -> "Review":
        """A row that chance drew stays in the random sample when its reviewer changes their mind."""
        return replace(self, queue="random") if earlier.queue == "random" else self


def answers_of(case: Case) -> dict[str, str]:
    """Its gold, by criterion."""
    return ({LABEL: case.label} if case.label else {}) | case.marks


def with_answers(case: Case, answers: Mapping[str, str], note: str | None) -> Case:
    marks = {criterion: answer for criterion, answer in answers.items() if criterion != LABEL}
    return replace(case, label=answers.get(LABEL), marks=marks, labellers={}, note=note or None)


def check_reviewer(name: str) -> str:
    if not 0 < len(name := " ".join(name.split())) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A reviewer's name must have 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def save_reviews(store: Store, given: Sequence[Review]) -> None:
    """Each replaces only what the same reviewer said of the same text, for the same judge."""
    if any(len(review.case.note or "") > MAX_NOTE_LENGTH for review in given):
        raise InputError(f"A note holds at most {MAX_NOTE_LENGTH:,} characters.")
    by_key = {_key(review): review for review in given}
    for earlier in read_reviews(store, hashes=list({hashed for hashed, _, _ in by_key})):
        if later := by_key.get(_key(earlier)):
            by_key[_key(earlier)] = later.after(earlier)
    rows = [
        {"case_hash": hashed, "judge": judge, "reviewer": reviewer}
        | {"queue": review.queue, "run_id": review.run_id, "updated": review.updated, "body": review.case}
        for (hashed, judge, reviewer), review in by_key.items()
    ]
    store.upsert({reviews: rows})


def delete_review(store: Store, case: Case, reviewer: str, judges: Collection[str] | None = None) -> None:
    with store.write() as connection:
        theirs = (reviews.c.case_hash == case_hash(case), reviews.c.reviewer == reviewer, for_judges(judges))
        connection.execute(delete(reviews).where(*theirs))


def rename_reviewer(store: Store, old: str, new: str) -> None:
    """A review stays under the old name where the new one has its own of that text."""
    theirs = reviews.alias()
    same = (theirs.c.reviewer == new, theirs.c.case_hash == reviews.c.case_hash, theirs.c.judge == reviews.c.judge)
    with store.write() as connection:
        movable = (reviews.c.reviewer == old, ~select(theirs.c.reviewer).where(*same).correlate(reviews).exists())
        connection.execute(update(reviews).where(*movable).values(reviewer=new))


def read_reviews(
    store: Store, judges: Collection[str] | None = None, hashes: Sequence[str] | None = None
) -> list[Review]:
    """Oldest first. `judges` and `hashes` narrow them, where they are given."""
    query = select(reviews).where(for_judges(judges))
    if hashes is None:
        found = list(store.read(query))
    else:
        pages = (hashes[start : start + PAGE] for start in range(0, len(hashes), PAGE))
        found = [row for page in pages for row in store.read(query.where(reviews.c.case_hash.in_(page)))]
    found.sort(key=lambda row: (row.updated, row.case_hash))
    return [Review(Case(**row.body), row.reviewer, row.judge, row.queue, row.run_id, row.updated) for row in found]


def reviews_of_run(store: Store, run_id: str) -> list[Review]:
    """Those of its rows that serve its judges, in whichever run they were given. Oldest first."""
    named = store.read(select(parts.c.judge).where(parts.c.run_id == run_id, parts.c.judge.is_not(None)))
    judges = related_judges(store, *(part.judge.partition("@")[0] for part in named)) or {ANY_JUDGE}
    datasets = {rows.dataset: rows for rows in run_parts(store, run_id).values() if rows.record == "Case"}
    found = {_key(review): review for rows in datasets.values() for review in _reviews_of_rows(rows, judges)[1]}
    return sorted(found.values(), key=lambda review: (review.updated, case_hash(review.case)))


def for_judges(judges: Collection[str] | None) -> ColumnElement[bool]:
    return true() if judges is None else reviews.c.judge.in_(judges)


def related_judges(store: Store, *names: str | None) -> set[str] | None:
    """The judges whose reviews serve these: themselves, those that they were tuned from, and those tuned from them.

    Two judges that only began from the same one may ask different questions, so they share nothing. None, for no
    judge at all, means every review.
    """
    if not (named := {name for name in names if name}):
        return None
    links = set()
    for name, parent, origin in store.read(select(versions.c.name, versions.c.parent, versions.c.origin)):
        # A run that starts from a file or a built-in judge stores no parent, and names it only in its reason.
        started = re.fullmatch("started from '(.+)'", str(origin.get("reason")))
        if source := parent or (started and started[1]):
            links.add((name, source.partition("@")[0]))
    return {ANY_JUDGE} | _reachable(named, links) | _reachable(named, {(parent, name) for name, parent in links})


@dataclass(frozen=True, slots=True)
class RowReviews:
    """What each reviewer last said of one text."""

    by_reviewer: Mapping[str, Review]

    @property
    def labellers(self) -> dict[str, dict[str, str]]:
        """By criterion, then by reviewer."""
        found = defaultdict[str, dict[str, str]](dict)
        for reviewer, review in self.by_reviewer.items():
            for criterion, answer in review.answers.items():
                found[criterion][reviewer] = answer
        return dict(found)

    @property
    def in_conflict(self) -> bool:
        return any(len(set(given.values())) > 1 for given in self.labellers.values())

    @property
    def is_random(self) -> bool:
        return any(review.queue == "random" for review in self.by_reviewer.values())

    def settled(self) -> Case | None:
        """The case with the commonest answer to each criterion, and the notes of those who gave it.

        Those who labelled it without seeing a verdict are counted first. Where reviewers are evenly split, the
        criterion has no answer, unless the split is only with a review that has no name.
        """
        everyone = list(self.by_reviewer.values())
        blind = [review for review in everyone if review.queue == "random"]
        named = [review for review in everyone if review.reviewer != UNNAMED]
        answers = {
            name: answer
            for name in self.labellers
            if (answer := _commonest(blind, name) or _commonest(everyone, name) or _commonest(named, name))
        }
        if not answers:
            return None
        agreeing = (review for review in everyone if review.answers.items() & answers.items())
        notes = dict.fromkeys(review.case.note for review in agreeing if review.case.note)
        case = with_answers(everyone[-1].case, answers, "\n".join(notes))
        return replace(case, labellers={name: given for name, given in self.labellers.items() if len(given) > 1})


def by_row(found: Iterable[Review]) -> dict[str, RowReviews]:
    """By the hash of their text. Give them oldest first."""
    rows = defaultdict[str, dict[str, list[Review]]](lambda: defaultdict(list))
    for review in found:
        rows[case_hash(review.case)][review.reviewer].append(review)
    return {
        hashed: RowReviews({name: reduce(lambda old, new: new.after(old), own) for name, own in row.items()})
        for hashed, row in rows.items()
    }


def reviews_by_position(rows: StoredRows, judges: Collection[str]) -> dict[int, RowReviews]:
    hashes, found = _reviews_of_rows(rows, judges)
    of_text = by_row(found)
    return {position: of_text[hashed] for position, hashed in hashes.items() if hashed in of_text}


def _reviews_of_rows(rows: StoredRows, judges: Collection[str]) -> tuple[dict[int, str], list[Review]]:
    """The hash of each reviewed row by its position, and their reviews."""
    # Asked this way round, the database goes through the few reviews and not through the many rows.
    reviewed = inputs.c.case_hash.in_(select(reviews.c.case_hash).where(for_judges(judges)))
    held = rows.store.read(select(inputs.c.dataset, inputs.c.position, inputs.c.case_hash).where(reviewed))
    hashes = {position: hashed for dataset, position, hashed in held if dataset == rows.dataset}
    found = read_reviews(rows.store, judges, list(set(hashes.values())))
    reread = _reread_rows(rows)
    return hashes | {at: case_hash(case) for at, case, _ in reread}, [*_carried_over(rows.store, reread), *found]


class ReviewedCases:
    """Cases, in their own order, with reviews in place of their gold. All reviews teach; see `measuring`."""

    def __init__(self, cases: Rows, rows: Mapping[str, RowReviews]) -> None:
        self.cases, self.name = cases, getattr(cases, "name", None)
        hashes = Counter(map(case_hash, cases)) if rows else Counter[str]()
        self.rows = {hashed: row for hashed, row in rows.items() if hashed in hashes}
        self._settled = {hashed: case for hashed, row in self.rows.items() if (case := row.settled())}
        self.reviewed = sum(hashes[hashed] for hashed in self._settled)  # cases that a review labels
        self.unsettled = sum(hashes[hashed] for hashed in self.rows) - self.reviewed  # their reviewers are split
        self.left_out = 0  # reviewed cases that `measuring` set aside

    def __len__(self) -> int:
        return len(self.cases)

    def __iter__(self) -> Iterator[Case]:
        for case in self.cases:
            review = self.review_of(case)
            yield _overlaid(case, review) if review else case

    def review_of(self, case: Case) -> Case | None:
        return self._settled.get(case_hash(case))

    def is_random(self, case: Case) -> bool:
        """Whether chance, and not the judge or a person, chose this case for review."""
        row = self.rows.get(case_hash(case))
        return row is not None and row.is_random

    def measuring(self) -> "ReviewedCases":
        """With only the random queue's reviews. Any other row was chosen for being hard, and would bias a figure."""
        fair = ReviewedCases(self.cases, {hashed: row for hashed, row in self.rows.items() if row.is_random})
        fair.left_out = self.reviewed - fair.reviewed
        return fair


def apply_reviews(store: Store, cases: Rows, *judges: str | None) -> ReviewedCases:
    """`judges` are the names of those that the job is about."""
    carried = _carried_over(store, list(rows_reviewed(_of_first_release(store), cases)))
    return ReviewedCases(cases, by_row([*carried, *read_reviews(store, related_judges(store, *judges))]))


def _of_first_release(store: Store) -> list[Case]:
    unnamed = select(reviews.c.body).where(reviews.c.judge == ANY_JUDGE, reviews.c.reviewer == UNNAMED)
    return [Case(**body) for (body,) in store.read(unnamed)]


@lru_cache(16)
def _reread_rows(rows: StoredRows) -> list[tuple[int, Case, str]]:
    """Kept, since it goes through every row, and neither they nor the first release's reviews can grow."""
    return list(rows_reviewed(_of_first_release(rows.store), rows))


def _carried_over(store: Store, reread: Sequence[tuple[int, Case, str]]) -> list[Review]:
    """The first release's reviews of rows that now read differently, as reviews of those rows."""
    found = read_reviews(store, [ANY_JUDGE], [hashed for _, _, hashed in reread])
    earlier = {case_hash(review.case): review for review in found if review.reviewer == UNNAMED}
    return [
        replace(review, case=with_answers(case, review.answers, review.case.note))
        for _, case, hashed in reread
        if (review := earlier.get(hashed))
    ]


def require_reviews(store: Store, cases: Rows, source: str, *judges: str | None) -> ReviewedCases:
    """For --reviews, which would otherwise do nothing without a word."""
    found = apply_reviews(store, cases, *judges)
    if found.reviewed and any(judges):
        return found
    if not (everything := read_reviews(store)):
        raise InputError(f"--reviews: {store.name} has no review. Give some in `moot ui`.")
    hashes = set(map(case_hash, cases))
    given_for = sorted({review.judge for review in everything if case_hash(review.case) in hashes} - {ANY_JUDGE})
    one_question = not given_for or any(set(given_for) <= (related_judges(store, name) or set()) for name in given_for)
    if found.reviewed and one_question:
        return found
    if found.unsettled and not found.reviewed:
        raise InputError(f"--reviews: the reviewers of {source} disagree on every row. See Conflicts in `moot ui`.")
    if given_for:
        raise InputError(
            f"--reviews: the reviews of {source} were given for {' and '.join(given_for)}, and another judge may ask "
            f"another question. To use them, add --reviews-of {given_for[0]}."
        )
    raise InputError(
        f"--reviews: no row of {source} has a review. One belongs to a row's prompt, response, context and reference, "
        "so read the same columns as when the row was labelled."
    )


def _key(review: Review) -> tuple[str, str, str]:
    return case_hash(review.case), review.judge, review.reviewer


def _reachable(names: set[str], links: Collection[tuple[str, str]]) -> set[str]:
    further = names | {end for start, end in links if start in names}
    return names if further == names else _reachable(further, links)


def _commonest(given: Iterable[Review], criterion: str) -> str | None:
    """None where two answers are level."""
    ranked = Counter(review.answers[criterion] for review in given if criterion in review.answers).most_common(2)
    return ranked[0][0] if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]) else None


def _overlaid(case: Case, review: Case) -> Case:
    """The file's note argues for the file's gold, so it goes when that gold does."""
    before, given = answers_of(case), answers_of(review)
    note = review.note or (case.note if given.items() <= before.items() else None)
    if any(case.marks.get(name, mark) != mark for name, mark in review.marks.items()):
        before.pop(LABEL, None)  # it may have followed from the mark that the review corrects
    labellers = {name: each for name, each in case.labellers.items() if name not in given} | review.labellers
    return replace(with_answers(case, before | given, note), labellers=labellers)
