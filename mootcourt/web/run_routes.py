"""The pages of runs and their rows."""

from dataclasses import asdict, replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from mootcourt.errors import InputError
from mootcourt.storage.browse import EntryFilter, RowQuery, Show, ShowGroups, Sort, sources_of
from mootcourt.storage.other_verdicts import other_verdicts
from mootcourt.storage.paid import total_paid
from mootcourt.storage.runs import list_runs
from mootcourt.web.run_view import RunView
from mootcourt.web.visit import MaybeOrdinal, Ordinal, Visiting, paged

Search = Annotated[str, Query(max_length=200)]
Step = Annotated[str, Query(pattern="^[0-9]{0,9}$")]  # a form sends an empty one

router = APIRouter()


@router.get("/")
def runs(visit: Visiting, page: Ordinal = 1) -> Response:
    listed = paged(page, lambda offset, limit: list_runs(visit.store, limit, offset))
    ids = [run["run"] for run in listed.items]
    paid = {run_id: total_paid(visit.store, run_id) for run_id in ids}
    return visit.show("runs.html", page=listed, paid=paid, sources=sources_of(visit.store, ids))


@router.get("/runs/{ref}")
def overview(visit: Visiting, ref: str) -> Response:
    return visit.show("overview.html", run=RunView(visit.store, ref))


@router.get("/runs/{ref}/settings")
def settings(visit: Visiting, ref: str) -> Response:
    return visit.show("settings.html", run=RunView(visit.store, ref))


def _row_query(
    show: Show = "all",
    criterion: Search = "",
    said: str = "",
    gold: str = "",
    among: Annotated[list[str], Query(max_length=20)] = [],  # noqa: B006 (FastAPI copies it)
    search: Search = "",
    sort: Sort = "row",
) -> RowQuery:
    return RowQuery(show, criterion, said, gold, tuple(dict.fromkeys(filter(None, among))), search.strip(), sort)


WantedRows = Annotated[RowQuery, Depends(_row_query)]


@router.get("/runs/{ref}/rows")
def rows(visit: Visiting, ref: str, query: WantedRows, part: str | None = None, page: Ordinal = 1) -> Response:
    run = RunView(visit.store, ref)
    judged = run.rows(part)
    listed = paged(page, lambda offset, limit: judged.fetch(judged.positions(query, offset, limit)))
    # A search reads every text, and takes long enough without the counts.
    counts = None if query.search else judged.counts(query)
    kept = {name: value for name, value in asdict(query).items() if value != getattr(RowQuery(), name)}
    return visit.show("rows.html", run=run, rows=judged, page=listed, query=query, counts=counts, kept=kept)


@router.get("/runs/{ref}/row")
def row(
    visit: Visiting,
    ref: str,
    row: Ordinal,
    query: WantedRows,
    part: str | None = None,
    at: MaybeOrdinal = None,
    versus: str | None = None,
) -> Response:
    """`at` is the row's place in the filtered list that it was opened from. `versus` is a version to set beside it."""
    run = RunView(visit.store, ref)
    judged = run.rows(part)
    (shown,) = judged.fetch([row - 1])
    if at:
        first = max(at - 1, 1)
        near = dict(enumerate(judged.positions(query, first - 1, 3), first))
        # A conflict that has just been settled has left its list, and the next one has taken its place.
        places = {-1: at - 1, 1: at + 1 if near.get(at) == row - 1 else at}
        steps = {step: {"row": near[place] + 1, "at": place} for step, place in places.items() if place in near}
    else:
        steps = {step: {"row": row + step} for step in (-1, 1) if 1 <= row + step <= judged.stored.size}
    transcript = run.transcript(judged.part, row - 1)
    others = {"others": other_verdicts(visit.store, judged, shown.case, versus), "versus": versus}
    return visit.show("row.html", run=run, rows=judged, row=shown, transcript=transcript, steps=steps, **others)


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
