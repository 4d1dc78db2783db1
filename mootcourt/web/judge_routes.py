"""The pages of judges: their versions, the differences between two, and the rounds that made them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from mootcourt.errors import InputError
from mootcourt.scales import scale_of
from mootcourt.storage.changes import diff as read_diff
from mootcourt.storage.history import resolve_version
from mootcourt.storage.lineage import blame, describe_version, list_names, version_log
from mootcourt.web.judge_view import judge_view
from mootcourt.web.run_view import RunView
from mootcourt.web.visit import Ordinal, Visiting, paged

router = APIRouter()


@router.get("/judges")
def judges(visit: Visiting) -> Response:
    return visit.show("judges.html", names=list_names(visit.store))


@router.get("/judge")
def judge(visit: Visiting, name: str, run: str | None = None) -> Response:
    return visit.show("judge.html", judge=judge_view(visit.store, name), chosen=run)


@router.get("/version")
def version(visit: Visiting, ref: str) -> Response:
    found = resolve_version(visit.store, ref)
    described = {"version": describe_version(visit.store, ref), "rules": blame(visit.store, ref), "content": found}
    tests = judge_view(visit.store, ref).tests_of(found.ref)
    return visit.show("version.html", **described, tests=tests, scale=scale_of(found))


@router.get("/diff")
def diff(visit: Visiting, old: str, new: str, page: Ordinal = 1) -> Response:
    changes = read_diff(visit.store, old, new)
    flipped = paged(page, lambda offset, limit: changes["flipped"][offset : offset + limit])
    names = dict.fromkeys(changes[side].partition("@")[0] for side in ("old", "new"))
    log = [each for name in names for each in version_log(visit.store, name)]
    return visit.show("diff.html", diff=changes, page=flipped, log=log)


@router.get("/runs/{ref}/rounds")
def rounds(visit: Visiting, ref: str, round: Annotated[int, Query(ge=0)] = 1) -> Response:
    run = RunView(visit.store, ref)
    if run.tuning is None or not (trajectory := run.tuning.found.trajectory):
        raise InputError(f"Run {run.id} has no rounds.")
    return visit.show("rounds.html", run=run, round=trajectory[min(round, len(trajectory) - 1)])
