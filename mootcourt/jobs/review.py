"""`moot ui DATA`: store a file's rows, so that people can label them before any model has."""

import asyncio

from mootcourt.data.cases import load_cases
from mootcourt.jobs.judging.plan import find_judge
from mootcourt.jobs.report import Report
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.summary import Summary
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.scales.binary import BINARY
from mootcourt.specs.base import Source
from mootcourt.specs.review import ReviewSpec


class ReviewSummary(Summary, total=False):
    rows: int


async def perform(workspace: Workspace, data: Source, spec: ReviewSpec) -> Report[ReviewSummary]:
    plan = await asyncio.to_thread(_prepare, workspace, data, spec)
    async with workspace.start(plan, ReviewSummary()) as run:
        await execute(run)
    return Report(run.summary)


async def execute(run: Run[ReviewSpec, ReviewSummary]) -> None:
    run.summary["rows"] = len(run.plan.inputs["data"])


def _prepare(workspace: Workspace, data: Source, spec: ReviewSpec) -> Plan[ReviewSpec]:
    judge = None if spec.judge is None else find_judge(workspace.store, spec.judge)
    cases = load_cases(data, spec, needs=judge.needs if judge else (), scale=scale_of(judge) if judge else BINARY)
    if columns := cases.layout.describe():
        workspace.notify(columns)
    return Plan("review", spec, {"data": cases}, {"judge": judge} if judge else {}, calls_models=False)
