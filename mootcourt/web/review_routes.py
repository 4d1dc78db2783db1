"""The review queues and the list of reviews. These are the only writes that the viewer makes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from mootcourt.errors import InputError
from mootcourt.jobs.history.reviews import Reviews
from mootcourt.records import Case
from mootcourt.scales.gold import label_from_marks
from mootcourt.storage.browse import JudgedRows
from mootcourt.storage.inputs import case_hash
from mootcourt.storage.review_queues import QueueName, hold, next_row, places_of, waiting
from mootcourt.storage.reviews import (
    ANY_JUDGE,
    LABEL,
    Queue,
    Review,
    RowReviews,
    by_row,
    check_reviewer,
    delete_review,
    related_judges,
    rename_reviewer,
    save_reviews,
    with_answers,
)
from mootcourt.storage.store import Store
from mootcourt.web.marks import questions_of
from mootcourt.web.rendering import url
from mootcourt.web.review_figures import agreements, sample_progress
from mootcourt.web.run_view import RunView
from mootcourt.web.visit import GUEST, MaybeOrdinal, Ordinal, Visiting, paged

router = APIRouter()


class Given(BaseModel):
    label: str | None = None
    marks: dict[str, str] = {}
    note: str = ""
    queue: Queue = "picked"
    restores: bool = False  # it is an undo, so nothing of the review that it replaces may stay


@router.get("/runs/{ref}/review")
def queue(
    visit: Visiting,
    ref: str,
    part: str | None = None,
    queue: QueueName | None = None,
    row: MaybeOrdinal = None,
    after: MaybeOrdinal = None,
    again: bool = False,
) -> Response:
    """Without `row`, it leads on to the next one's own address, so that Back and Reload never show another row.

    `after` is the row that was just labelled or skipped, and `again` offers the skipped ones once more.
    """
    run = RunView(visit.store, ref)
    rows = run.rows(part)
    queue = queue or run.queues[0]
    if queue not in run.queues:
        raise InputError(f"Run {run.id} has no {queue} queue. Only a whole file, labelled or opened, has a random one.")
    trail = visit.trail(run.id, rows.part, queue)
    if again:
        trail.clear()
    if after and after - 1 not in trail:
        trail.append(after - 1)
    values: dict[str, object] = {"run": run, "rows": rows, "queue": queue}
    if row is None:
        if (position := next_row(rows, queue, visit.reviewer, trail)) is not None:
            return RedirectResponse(url("runs", run.id, "review", part=part, queue=queue, row=position + 1), 303)
        left = set(waiting(rows, queue, visit.reviewer))
        counts = {"skipped": len(left & set(trail)), "with_others": len(left - set(trail))}
        return visit.show("queue.html", **values, **counts, before=trail[-1:], **_figures(rows, queue))
    (shown,) = rows.fetch([row - 1])
    hold(visit.store, shown.case, visit.reviewer)
    place = trail.index(row - 1) if row - 1 in trail else len(trail)
    mine = shown.reviews.by_reviewer.get(visit.reviewer)
    # A second opinion on a row that chance drew is as blind and as random as the first.
    drawn = queue == "random" or (queue == "second" and shown.reviews.is_random)
    values |= {
        "saved_as": "random" if drawn else "unsure" if queue == "unsure" else "picked",
        "blind": queue != "unsure" and (mine is None or (drawn and mine.queue != "random")),
        "before": trail[:place][-1:],
        "ahead": trail[place + 1 :][:1],
    }
    transcript = run.transcript(rows.part, row - 1)
    return visit.show("queue.html", **values, row=shown, transcript=transcript, **_figures(rows, queue))


@router.put("/runs/{ref}/review", status_code=204)
def save(visit: Visiting, response: Response, ref: str, part: str, row: Ordinal, given: Given, text: str = "") -> None:
    rows = RunView(visit.store, ref).rows(part)
    case = _as_shown(rows, row, text)
    labelled = with_answers(case, _checked_answers(rows, given), given.note.strip())
    if given.restores:
        delete_review(visit.store, case, visit.reviewer, rows.related_judges)
    save_reviews(visit.store, [Review(labelled, visit.reviewer, rows.judge_name, given.queue, rows.run_id)])
    if verdict := rows.verdicts([row - 1]).get(row - 1):  # for the page to reveal, now that the label is safe
        response.headers["Moot-Verdict"] = quote((verdict.decision or "")[:500])


@router.delete("/runs/{ref}/review", status_code=204)
def clear(visit: Visiting, ref: str, part: str, row: Ordinal, text: str = "") -> None:
    rows = RunView(visit.store, ref).rows(part)
    delete_review(visit.store, _as_shown(rows, row, text), visit.reviewer, rows.related_judges)


@router.put("/reviewer", status_code=204)
def name_reviewer(visit: Visiting, name: Annotated[str, Body(embed=True)]) -> None:
    """A guest's labels take the name too. Those of a named reviewer stay theirs, since people may share a browser."""
    name = check_reviewer(name)
    if GUEST.fullmatch(visit.reviewer) and visit.store.exists:
        rename_reviewer(visit.store, visit.reviewer, name)
    visit.request.state.reviewer = name


@router.get("/reviews")
def reviews(
    visit: Visiting,
    run: str | None = None,
    show: Literal["all", "conflicts", "random"] = "all",
    by: str | None = None,
    page: Ordinal = 1,
) -> Response:
    found = Reviews(visit.store, {}).of(run)
    rows = [each for each in _by_question(visit.store, found) if by is None or by in each[2].by_reviewer]
    filters = {
        "all": rows,
        "conflicts": [each for each in rows if each[2].in_conflict],
        "random": [each for each in rows if each[2].is_random],
    }
    listed = paged(page, lambda offset, limit: filters[show][offset : offset + limit])
    places = places_of(visit.store, {hashed for hashed, _, _ in listed.items})
    links = {
        (hashed, judge): url("runs", run_id, "row", part="data", row=position + 1)
        for hashed, judge, _ in listed.items
        for found_hash, run_id, position, its_judge in sorted(places, key=lambda place: place[1] == run)
        if found_hash == hashed and judge in (its_judge, ANY_JUDGE)
    }
    return visit.show(
        "reviews.html",
        page=listed,
        links=links,
        run=run,
        show=show,
        by=by,
        counts={name: len(each) for name, each in filters.items()},
        reviewers=sorted({review.reviewer for review in found} - {""}),
        agreements=agreements(row for _, _, row in rows),
        mixed=len({review.case.is_pair for review in found}) > 1,
    )


@router.get("/reviews.{format}")
def export(
    visit: Visiting,
    format: Literal["jsonl", "csv"],
    run: str | None = None,
    kind: Literal["singles", "pairs"] | None = None,
) -> Response:
    with TemporaryDirectory() as folder:
        file = Path(folder, f"reviews.{format}")
        Reviews(visit.store, {}).export(file, run, kind)
        saved_as = {"Content-Disposition": f'attachment; filename="{file.name}"'}
        return Response(file.read_bytes(), media_type="application/octet-stream", headers=saved_as)


def _figures(rows: JudgedRows, queue: QueueName) -> dict[str, object]:
    progress = sample_progress(rows) if queue == "random" else None
    conflicts = sum(row.in_conflict for row in rows.reviewed.values())
    return {"sample": progress, "agreements": agreements(rows.reviewed.values()), "conflicts": conflicts}


def _as_shown(rows: JudgedRows, row: int, text: str) -> Case:
    """`text` is the hash of what the page showed. Under --keep-calls, a newer row may since have taken its place."""
    (case,) = rows.cases([row - 1])
    if text and text != case.identity():
        raise InputError("This row is no longer kept, so the label was not saved. Reload the page.")
    return case


def _checked_answers(rows: JudgedRows, given: Given) -> dict[str, str]:
    answers, scale = given.marks | ({LABEL: given.label} if given.label else {}), rows.scale
    allowed = {asked.name: [choice.value for choice in asked.choices] for asked in questions_of(scale)}
    if not answers:
        raise InputError("Choose a label first. A note is saved with its label.")
    for name, answer in answers.items() if not given.restores else ():  # an imported mark may lie between two choices
        if name not in allowed:
            raise InputError(f"This judge asks for {', '.join(allowed)}, and not for '{name[:80]}'.")
        if answer not in allowed[name]:
            raise InputError(f"The {name} must be one of: {', '.join(allowed[name])}.")
    if LABEL not in answers and (label := label_from_marks(scale, answers)):
        answers[LABEL] = label
    return answers


def _by_question(store: Store, found: Sequence[Review]) -> list[tuple[str, str, RowReviews]]:
    """Each text's hash, judge and reviews, the newest first. Reviews for unrelated judges are not set side by side."""
    lines = {name: related_judges(store, name) or {ANY_JUDGE} for name in {review.judge for review in found}}
    of_text = defaultdict[str, list[Review]](list)
    for review in found:
        of_text[case_hash(review.case)].append(review)
    rows = []
    for hashed, given in of_text.items():
        judges = dict.fromkeys(review.judge for review in given if review.judge) or {ANY_JUDGE: None}
        together = {tuple(at for at, each in enumerate(given) if each.judge in lines[name]): name for name in judges}
        for places, judge in together.items():
            rows.append((given[places[-1]].updated, hashed, judge, by_row(given[at] for at in places)[hashed]))
    return [row[1:] for row in sorted(rows, key=lambda row: -row[0])]
