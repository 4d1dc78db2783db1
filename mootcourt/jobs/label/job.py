"""`moot label`: a verdict for every row."""

import asyncio
from collections import Counter

from mootcourt.data.cases import CaseFile, load_cases
from mootcourt.jobs.estimate import EstimateSummary
from mootcourt.jobs.execution import execute_plan
from mootcourt.jobs.judging.dry_run import estimate
from mootcourt.jobs.judging.fair_gold import fair_cases, left_out_findings, picked_rows
from mootcourt.jobs.judging.gating import PassRate, check_markdown, require_passes, write_markdown
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import NamedCases, method_used, plan_judging, resolve_judge
from mootcourt.jobs.label.output import labelled_rows, unsure_rows
from mootcourt.jobs.output import check_outputs, write_output
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.build import build_judge
from mootcourt.judges.parts import judge_part
from mootcourt.judges.student import judge_with_student
from mootcourt.readouts.label import readout
from mootcourt.readouts.summaries import LabelSummary
from mootcourt.records import Case, Rows, Verdict
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.specs.base import Source
from mootcourt.specs.label import LabelSpec
from mootcourt.stats.gate import gate_of
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.reviews import ReviewedCases, apply_reviews, require_reviews


async def perform(
    workspace: Workspace, data: Source, spec: LabelSpec
) -> Report[LabelSummary] | Report[EstimateSummary]:
    plan, cases, reviews = await asyncio.to_thread(_prepare, workspace, data, spec)
    if spec.dry_run:
        summary = await estimate(workspace, plan)
        if spec.agreement is not None:  # only the ceiling is known: the student may take the cost below any floor
            summary["estimate"].pop("fewest", None)
            workspace.notify(
                "This is the most that it can cost: the student's share of the rows shows only as it learns."
            )
        return Report(summary)
    if plan.prompts["judge"].templates:
        await estimate(workspace, plan)  # a fault in a later role's template shows now, before any call is paid for
    run = await execute_plan(workspace, plan, execute)
    report = labelled_rows(run, cases, reviews)
    await write_output(run, report, spec.out)
    await write_output(run, unsure_rows(run, report, cases), spec.unsure)
    write_markdown(spec, "label", readout(report.summary))
    return report


async def execute(run: Run[LabelSpec, LabelSummary]) -> None:
    scale = scale_of(run.plan.prompts["judge"], next(iter(run.plan.inputs["data"])).is_pair)
    decisions, errors, scorecard = Counter[str](), Counter[str](), Scorecard(scale)
    leaks = await asyncio.to_thread(LeakCheck.of, run, scale)
    marks = {name: Counter[str]() for name in scale.measured if name}
    least, turns_cited = run.spec.fail_under, 0
    pass_rate = None if least is None else PassRate(scale, len(run.plan.inputs["data"]))

    def collect(position: int, case: Case, verdict: Verdict) -> None:
        nonlocal turns_cited
        turns_cited += verdict.turn is not None
        if pass_rate:
            pass_rate.add(position, case, verdict)
        if verdict.decision:
            decisions[verdict.decision] += 1
            for name, counts in marks.items():
                counts.update(filter(None, [scale.measured[name].given(verdict)]))
        else:
            errors[verdict.error or ""] += 1
        scorecard.add(case, verdict)
        leaks.add(case, verdict)

    with run.within_budget():
        judge = await build_judge(run)
        if run.spec.agreement is None:
            await judge_part(run, "data", judge, collect, spread=True)
        else:
            run.summary["student"] = await judge_with_student(run, judge, scale, run.spec.agreement, collect)
    measured = await asyncio.to_thread(scorecard.summary)
    run.summary |= {
        "judge": run.plan.prompts["judge"].ref,
        "method": method_used(run.plan),
        "rows": len(run.plan.inputs["data"]),
        "verdicts": dict(sorted(decisions.items())),
        **failures(errors),
        **measured,
        **leaks.summary(),
    }
    if turns_cited:
        run.summary["turns_cited"] = turns_cited
    if marks:
        run.summary["marks"] = {name: dict(sorted(counts.items())) for name, counts in marks.items()}
    if pass_rate and least is not None:
        run.summary["gate"] = gate_of([pass_rate.check(least)], errors.total(), run.stopped)


def _prepare(
    workspace: Workspace, data: Source, spec: LabelSpec
) -> tuple[Plan[LabelSpec], CaseFile, ReviewedCases | None]:
    store, prompt = workspace.store, resolve_judge(workspace.store, spec)
    cases = load_cases(data, spec, needs=prompt.needs, scale=scale_of(prompt), keep_rows=True)
    if spec.fail_under is not None:
        require_passes(scale_of(prompt, cases.is_pair), "--fail-under")
    check_markdown(store, spec, data)
    check_outputs(store, spec, data, like=cases.table)
    reviews = require_reviews(store, cases, cases.name, prompt.name, spec.reviews_of) if spec.reviews else None
    data_part: Rows = cases
    if cases.labelled and picked_rows(cases.table):
        fair, left_out = fair_cases(cases)
        data_part = NamedCases(cases.name, fair)
        workspace.notify(*left_out_findings(left_out))
    plan = plan_judging("label", spec, prompt, {"data": data_part}, store)
    if reviews and reviews.unsettled:
        workspace.notify(f"Reviewers are split on {reviews.unsettled:,} of these rows. See Conflicts in `moot ui`.")
    if not reviews and (reviewed := apply_reviews(store, cases, prompt.name).reviewed):
        workspace.notify(f"{reviewed:,} of these rows have reviews. --reviews would add them to the output.")
    if columns := cases.layout.describe():
        workspace.notify(columns)
    for notice in cases.census.notices(spec):
        workspace.notify(notice)
    return plan, cases, reviews
