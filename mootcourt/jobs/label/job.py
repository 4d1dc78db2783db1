"""`moot label`: a verdict for every row."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mootcourt.data.cases import CaseFile, load_cases
from mootcourt.jobs.execution import execute_plan
from mootcourt.jobs.judging.judges import build_judge, judge_part
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import plan_judging, resolve_judge
from mootcourt.jobs.judging.verdict_columns import verdict_cells, verdict_columns
from mootcourt.jobs.label.dry_run import estimate
from mootcourt.jobs.report import Report, check_outputs, failures
from mootcourt.records import Case, Verdict
from mootcourt.run import Plan, Run
from mootcourt.specs.base import Source
from mootcourt.specs.label import LabelSpec
from mootcourt.stats.scorecard import Scorecard
from mootcourt.workspace import Workspace


async def perform(workspace: Workspace, data: Source, spec: LabelSpec) -> Report:
    plan, cases = await asyncio.to_thread(_prepare, workspace, data, spec)
    if spec.dry_run:
        return Report(await estimate(workspace, plan))
    if plan.prompts["judge"].templates:
        await estimate(workspace, plan)  # a fault in a later role's template shows now, before any call is paid for
    run = await execute_plan(workspace, plan, execute)
    ours = verdict_columns(plan, pair=cases.is_pair)
    columns = [*(column for column in cases.table.columns if column not in ours), *ours]
    report = Report(run.summary, columns, lambda: _labelled_rows(run, cases), like=cases.table)
    if spec.out is not None:
        await asyncio.to_thread(report.write, spec.out)
    if spec.unsure is not None:
        await asyncio.to_thread(_unsure_rows(report, cases).write, spec.unsure)
    return report


async def execute(run: Run) -> None:
    decisions, errors, scorecard = Counter[str](), Counter[str](), Scorecard()
    leaks = await asyncio.to_thread(LeakCheck.of, run)

    def collect(_: int, case: Case, verdict: Verdict) -> None:
        if verdict.decision:
            decisions[verdict.decision] += 1
        else:
            errors[verdict.error or ""] += 1
        scorecard.add(case, verdict)
        leaks.add(case, verdict)

    with run.within_budget():
        await judge_part(run, "data", await build_judge(run), collect, spread=True)
    run.summary |= {
        "judge": run.plan.prompts["judge"].ref,
        "method": run.spec.method,
        "rows": len(run.plan.inputs["data"]),
        "verdicts": dict(sorted(decisions.items())),
        **failures(errors),
        **await asyncio.to_thread(scorecard.summary),
        **leaks.summary(),
    }


def _prepare(workspace: Workspace, data: Source, spec: LabelSpec) -> tuple[Plan, CaseFile]:
    prompt = resolve_judge(workspace.store, spec)
    cases = load_cases(data, spec, needs=prompt.needs)
    check_outputs(workspace.store, spec, data, like=cases.table)
    return plan_judging("label", spec, prompt, {"data": cases}, workspace.store), cases


def _labelled_rows(run: Run, cases: CaseFile) -> Iterator[dict[str, Any]]:
    return (row | cells for row, cells in zip(cases.table.rows(), verdict_cells(run, pair=cases.is_pair), strict=True))


def _unsure_rows(labelled: Report, cases: CaseFile) -> Report:
    """Failed rows too, and a column for people's labels."""
    columns = [*labelled.columns, *([] if cases.table.find("label") else ["label"])]
    return replace(
        labelled, columns=columns, rows=lambda: (r for r in labelled.rows() if r["moot_unsure"] is not False)
    )
