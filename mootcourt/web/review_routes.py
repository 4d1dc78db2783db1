"""The review queue. Saving and clearing a review are the only writes that the viewer makes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response

from mootcourt.errors import InputError
from mootcourt.jobs.history.reviews import Reviews
from mootcourt.storage.reviews import UNNAMED, delete_review, read_reviews, save_review
from mootcourt.web.run_view import RunView
from mootcourt.web.visit import Ordinal, Visiting, paged

router = APIRouter()


@router.get("/runs/{ref}/review")
def queue(
    visit: Visiting,
    ref: str,
    part: str | None = None,
    at: Annotated[int | None, Query(ge=1, le=10**9)] = None,
    after: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    """The row `at` a place in the queue, or else the first one `after` a place that has no review."""
    run = RunView(visit.store, ref)
    rows = run.rows(part)
    values: dict[str, Any] = {"run": run, "rows": rows, "after": after, "reviewed": len(read_reviews(visit.store))}
    found = rows.in_queue(at) if at else rows.first_unreviewed(after)
    if found:
        at, position = found
        transcript = run.transcript(rows.part, position)
        (review,) = rows.reviews([transcript["case"]])
        values |= {"at": at, "position": position, "transcript": transcript, "review": review}
    return visit.show("queue.html", **values)


@router.put("/runs/{ref}/review", status_code=204)
def save(
    visit: Visiting, ref: str, part: str, row: Ordinal, label: Annotated[str, Body()], note: Annotated[str, Body()] = ""
) -> None:
    run = RunView(visit.store, ref)
    case = run.transcript(run.rows(part).part, row - 1)["case"]
    if label not in (choices := ("A", "B", "tie") if case.is_pair else ("good", "bad")):
        raise InputError(f"The label must be one of: {', '.join(choices)}.")
    save_review(visit.store, run.id, case, label, note)


@router.delete("/runs/{ref}/review", status_code=204)
def clear(visit: Visiting, ref: str, part: str, row: Ordinal) -> None:
    run = RunView(visit.store, ref)
    delete_review(visit.store, run.transcript(run.rows(part).part, row - 1)["case"], UNNAMED)


@router.get("/reviews")
def reviews(visit: Visiting, run: str | None = None, page: Ordinal = 1) -> Response:
    found = Reviews(visit.store, {}).of(run)[::-1]
    listed = paged(page, lambda offset, limit: found[offset : offset + limit])
    return visit.show("reviews.html", page=listed, run=run, total=len(found))


@router.get("/reviews.{format}")
def export(visit: Visiting, format: Literal["jsonl", "csv"], run: str | None = None) -> Response:
    with TemporaryDirectory() as folder:
        file = Path(folder, f"reviews.{format}")
        Reviews(visit.store, {}).export(file, run)
        saved_as = {"Content-Disposition": f'attachment; filename="{file.name}"'}
        return Response(file.read_bytes(), media_type="application/octet-stream", headers=saved_as)
