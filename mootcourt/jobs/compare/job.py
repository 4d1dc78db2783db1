"""`moot compare`: whether two runs, judges or systems differ on the same rows."""

import asyncio
from collections import Counter

from mootcourt.errors import InputError
from mootcourt.jobs.compare.sides import Side, read_sides
from mootcourt.jobs.judging.leak_check import LeakCheck, leak_sources
from mootcourt.jobs.judging.plan import plan_judging
from mootcourt.jobs.report import Report, failures
from mootcourt.records import Case, Rows, Verdict
from mootcourt.runtime.run import Plan, Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales.binary import BINARY
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import CompareSpec
from mootcourt.stats.comparison import compare_verdicts, match_rows
from mootcourt.storage.provenance import policies_trained_on
from mootcourt.storage.store import Store

SIDES = ("first", "second")


async def perform(workspace: Workspace, data: tuple[Source, Source], spec: CompareSpec) -> Report:
    plan, sides = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    async with workspace.start(plan) as run:
        run.summary |= {name: side.name for name, side in zip(SIDES, sides, strict=True)}
        await execute(run)
        run.summary["warnings"] = await asyncio.to_thread(_warnings, run, sides)
    return Report(run.summary)


async def execute(run: Run) -> None:
    errors = Counter[str]()
    with run.within_budget():
        decided = [await _decided(run, side, errors) for side in SIDES]
        figures = await asyncio.to_thread(compare_verdicts, *decided, random_gold=not run.spec.reviews)
        run.record("comparison", 0, {name: figure for name, figure in figures.items() if name != "findings"})
        run.summary |= figures
    run.summary |= failures(errors)


async def _decided(run: Run, side: str, errors: Counter[str]) -> list[tuple[Case, str | None]]:
    await run.add_part(side, run.parts[side], run.plan.prompts.get(side))
    if f"{side} verdicts" in run.plan.inputs:
        given = [Verdict(*row) for row in next(iter(run.plan.inputs[f"{side} verdicts"]))["verdicts"]]
        judged = list(zip(run.plan.inputs[side], given, strict=True))
        for position, (case, verdict) in enumerate(judged):
            run.save(side, position, case, verdict)
    else:
        from mootcourt.agents.role import Asker
        from mootcourt.judges.build import in_both_orders, judge_all, method_judge, retriever

        judge = method_judge(Asker(run, run.plan.prompts[side]), run.spec, retriever(run))
        judged = await judge_all(run, side, in_both_orders(judge))
        errors.update(verdict.error for _, verdict in judged if verdict.error)
    return [(case, verdict.decision) for case, verdict in judged]


def _prepare(store: Store, refs: tuple[Source, Source], spec: CompareSpec) -> tuple[Plan, list[Side]]:
    sides = read_sides(store, refs, spec)
    if not match_rows(sides[0].cases, sides[1].cases):
        raise InputError(f"{sides[0].name} and {sides[1].name} have no prompt in common, so no row can be paired.")
    inputs: dict[str, Rows] = {}
    calls_models = False
    for name, side in zip(SIDES, sides, strict=True):
        inputs[name] = side.cases
        if side.verdicts is not None:
            brief = [(verdict.decision, verdict.score, verdict.reason, verdict.error) for verdict in side.verdicts]
            inputs[f"{name} verdicts"] = [{"verdicts": brief}]
        elif side.judge:
            plan = plan_judging("compare", spec, side.judge, inputs, store)
            inputs, calls_models = dict(plan.inputs), calls_models or plan.calls_models
    prompts = {name: side.judge for name, side in zip(SIDES, sides, strict=True) if side.judge}
    return Plan("compare", spec, inputs, prompts, calls_models=calls_models), sides


def _warnings(run: Run, sides: list[Side]) -> list[str]:
    said = []
    for name, side in zip(SIDES, sides, strict=True):
        leaks = LeakCheck(leak_sources(run.store, run.plan.inputs, [side.judge] if side.judge else []), BINARY)
        if "accuracies" in run.summary and (count := sum(bool(leaks.sources_of(case)) for case in side.cases)):
            said.append(f"{count:,} rows are among the {name} judge's exemplars or training data, which flatters it.")
    if run.summary.get("compares") != "systems":
        return said
    graders = {side.judge.hash: side.judge for side in sides if side.judge}
    if len(graders) > 1:
        said.append("The two sides were graded by different judges, so the difference may be theirs.")
    said += [
        f"The grading judge, {grader.ref}, is the one that {policy['folder'] or 'a policy'} was trained on (run "
        f"{policy['run']}). A policy learns its judge's blind spots: grade its responses with another."
        for grader in graders.values()
        for policy in policies_trained_on(run.store, grader)
    ]
    return said
