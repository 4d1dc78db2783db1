"""`moot label`: a verdict for every row."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mootcourt.data.cases import CaseFile, load_cases
from mootcourt.data.write import check_output
from mootcourt.jobs.conduct import conduct
from mootcourt.jobs.dry_run import estimate
from mootcourt.jobs.judge_plan import plan_judging, resolve_judge
from mootcourt.jobs.judges import build_judge, judge_part
from mootcourt.jobs.report import Report
from mootcourt.records import Case, Verdict
from mootcourt.run import Plan, Run
from mootcourt.specs.base import Source
from mootcourt.specs.label import LabelSpec
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.runs import read_verdicts
from mootcourt.workspace import Workspace

COLUMNS = ("moot_verdict", "moot_score", "moot_reason", "moot_error", "moot_judge")
COMMONEST_ERRORS = 3


async def perform(workspace: Workspace, data: Source, spec: LabelSpec) -> Report:
    plan, cases = await asyncio.to_thread(_prepare, workspace, data, spec)
    if spec.dry_run:
        return Report(await estimate(workspace, plan))
    run = await conduct(workspace, plan, execute)
    columns = [*(column for column in cases.table.columns if column not in COLUMNS), *COLUMNS]
    report = Report(run.summary, columns, lambda: _labelled_rows(run, cases), like=cases.table)
    if spec.out is not None:
        await asyncio.to_thread(report.write, spec.out)
    return report


async def execute(run: Run) -> None:
    decisions, errors, scorecard = Counter[str](), Counter[str](), Scorecard()

    def collect(case: Case, verdict: Verdict) -> None:
        if verdict.decision:
            decisions[verdict.decision] += 1
        else:
            errors[verdict.error or ""] += 1
        scorecard.add(case, verdict)

    with run.within_budget():
        await judge_part(run, "data", await build_judge(run), collect)
    run.summary |= {
        "judge": run.plan.prompts["judge"].ref,
        "method": run.spec.method,
        "rows": len(run.plan.inputs["data"]),
        "verdicts": dict(sorted(decisions.items())),
        "failed": errors.total(),
        "errors": dict(errors.most_common(COMMONEST_ERRORS)),
        **await asyncio.to_thread(scorecard.summary),
    }


def _prepare(workspace: Workspace, data: Source, spec: LabelSpec) -> tuple[Plan, CaseFile]:
    prompt = resolve_judge(workspace.store, spec)
    cases = load_cases(data, spec, needs=prompt.needs)
    if spec.out is not None:
        check_output(spec.out, data, spec.gold, spec.exemplars, spec.judge, workspace.store.path, like=cases.table)
    return plan_judging("label", spec, prompt, {"data": cases}), cases


def _labelled_rows(run: Run, cases: CaseFile) -> Iterator[dict[str, Any]]:
    judge, unreached = run.plan.prompts["judge"].ref, Verdict(error=f"Not judged. {run.stopped}")
    for row, stored in zip(cases.table.rows(), read_verdicts(run.store, run.id, "data", len(cases)), strict=True):
        verdict = stored or unreached
        values = (verdict.decision, verdict.score, verdict.reason or None, verdict.error, judge)
        yield row | dict(zip(COLUMNS, values, strict=True))
