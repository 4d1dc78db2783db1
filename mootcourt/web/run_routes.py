"""The pages of runs and their rows."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from mootcourt.errors import InputError
from mootcourt.storage.browse import EntryFilter, Show, ShowGroups, Sort
from mootcourt.storage.paid import total_paid
from mootcourt.storage.runs import list_runs
from mootcourt.web.run_view import RunView
from mootcourt.web.visit import Ordinal, Visiting, paged

Search = Annotated[str, Query(max_length=200)]
Step = Annotated[str, Query(pattern="^[0-9]{0,9}$")]  # a form sends an empty one

router = APIRouter()


@router.get("/")
def runs(visit: Visiting, page: Ordinal = 1) -> Response:
    listed = paged(page, lambda offset, limit: list_runs(visit.store, limit, offset))
    return visit.show(
        "runs.html", page=listed, paid={run["run"]: total_paid(visit.store, run["run"]) for run in listed.items}
    )


@router.get("/runs/{ref}")
def overview(visit: Visiting, ref: str) -> Response:
    return visit.show("overview.html", run=RunView(visit.store, ref))


@router.get("/runs/{ref}/settings")
def settings(visit: Visiting, ref: str) -> Response:
    return visit.show("settings.html", run=RunView(visit.store, ref))


@router.get("/runs/{ref}/rows")
def rows(
    visit: Visiting,
    ref: str,
    part: str | None = None,
    show: Show = "all",
    search: Search = "",
    sort: Sort = "row",
    page: Ordinal = 1,
) -> Response:
    run, search = RunView(visit.store, ref), search.strip()
    judged = run.rows(part)
    listed = paged(page, lambda offset, limit: judged.fetch(judged.positions(show, search, sort, offset, limit)))
    return visit.show("rows.html", run=run, rows=judged, page=listed, show=show, search=search, sort=sort)


@router.get("/runs/{ref}/row")
def row(
    visit: Visiting,
    ref: str,
    row: Ordinal,
    part: str | None = None,
    at: Annotated[int | None, Query(ge=1, le=10**9)] = None,
    show: Show = "all",
    search: Search = "",
    sort: Sort = "row",
) -> Response:
    """`at` is the row's place in the filtered list that it was opened from."""
    run = RunView(visit.store, ref)
    judged = run.rows(part)
    transcript = run.transcript(judged.part, row - 1)
    (review,) = judged.reviews([transcript["case"]])
    if at:
        first = max(at - 1, 1)
        near = enumerate(judged.positions(show, search, sort, first - 1, 3), first)
        steps = {place - at: {"row": position + 1, "at": place} for place, position in near}
    else:
        steps = {step: {"row": row + step} for step in (-1, 1) if 1 <= row + step <= judged.stored.size}
    return visit.show("row.html", run=run, rows=judged, row=row, transcript=transcript, review=review, steps=steps)


def _group_filter(show: ShowGroups = "all", step: Step = "", search: Search = "") -> EntryFilter:
    return EntryFilter(show, int(step) if step else None, search.strip())


WantedGroups = Annotated[EntryFilter, Depends(_group_filter)]


@router.get("/runs/{ref}/groups")
def groups(visit: Visiting, ref: str, wanted: WantedGroups, page: Ordinal = 1) -> Response:
    run = RunView(visit.store, ref)
    return visit.show("groups.html", run=run, wanted=wanted, page=paged(page, partial(run.groups.ranked, wanted)))


@router.get("/runs/{ref}/group")
def group(visit: Visiting, ref: str, group: Ordinal, wanted: WantedGroups) -> Response:
    """Previous and Next stay within the filter that it was opened from."""
    run, at = RunView(visit.store, ref), group - 1
    if not (found := run.groups.ranked(EntryFilter(at=at), 0, 1)):
        raise InputError(f"Run {run.id} has not ranked a group {group}.")
    before, after = (run.groups.ranked(side, 0, 1) for side in (replace(wanted, before=at), replace(wanted, after=at)))
    return visit.show("group.html", run=run, entry=found[0], before=before, after=after)


@router.get("/runs/{ref}/candidates")
def candidates(visit: Visiting, ref: str, search: Search = "", page: Ordinal = 1) -> Response:
    run = RunView(visit.store, ref)
    listed = paged(page, partial(run.groups.prompts, search.strip()))
    return visit.show("candidates.html", run=run, search=search, page=listed)
