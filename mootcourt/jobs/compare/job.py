"""`moot compare`: whether two runs, judges or systems differ on the same rows."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from mootcourt.agents.role import Asker
from mootcourt.data.census import Census
from mootcourt.errors import InputError
from mootcourt.jobs.compare.differences import difference, difference_table, differing
from mootcourt.jobs.compare.figures import Judged, Pairing, compare_verdicts
from mootcourt.jobs.compare.findings import findings
from mootcourt.jobs.compare.grading import Grading, reached_differently
from mootcourt.jobs.compare.sides import Side, read_sides
from mootcourt.jobs.estimate import EstimateSummary, estimate_on_a_sample
from mootcourt.jobs.evaluate.predictions import scale_for
from mootcourt.jobs.judging.fair_gold import left_out_findings
from mootcourt.jobs.judging.gating import PassRate, check_markdown, require_passes, write_markdown
from mootcourt.jobs.judging.leak_check import LeakCheck, leak_sources
from mootcourt.jobs.judging.plan import plan_judging, with_tuning_method
from mootcourt.jobs.judging.row_lists import RowLists
from mootcourt.jobs.output import check_outputs, write_output
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.calibration import by_threshold
from mootcourt.judges.entailment import prefer_entailment
from mootcourt.judges.methods import method_judge, retriever
from mootcourt.judges.parts import judge_all
from mootcourt.readouts import row_lists
from mootcourt.readouts.compare import SIDES, readout
from mootcourt.readouts.summaries import CompareSummary
from mootcourt.records import MeasuredMethod, PromptVersion, Rows, Verdict
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import Question, Scale
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import CompareSpec
from mootcourt.stats.figures import Check
from mootcourt.stats.gate import check_drop, gate_of
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.matching import match_rows
from mootcourt.storage.provenance import policies_trained_on
from mootcourt.storage.store import Store

ROWS_NAMED = 20  # in the summary; --out and the viewer have them all

CompareRun = Run[CompareSpec, CompareSummary]


async def perform(
    workspace: Workspace, data: tuple[Source, Source], spec: CompareSpec
) -> Report[CompareSummary] | Report[EstimateSummary]:
    sides, grading = await asyncio.to_thread(read_sides, workspace.store, data, spec)
    plan = await asyncio.to_thread(_prepare, workspace.store, data, sides, grading.spec if grading else spec, grading)
    if grading:
        grading.require_same_models(workspace.connect_all(plan)[0])
        workspace.notify(f"Only {grading.side} has verdicts. The other side is graded as in run {grading.run.id}.")
    if spec.dry_run:
        return Report(await estimate_on_a_sample(workspace, plan, _judge_sides, *_unjudged(plan)))
    async with workspace.start(plan, CompareSummary(first=sides[0].name, second=sides[1].name)) as run:
        named = zip(SIDES, sides, strict=True)
        run.summary["graders"] = [side.grader or run.plan.prompts[name].ref for name, side in named]
        pairing = await execute(run)
        run.summary["warnings"] = await asyncio.to_thread(_warnings, run, sides)
    columns, rows = difference_table(pairing)
    report = Report(run.summary, columns, lambda: rows)
    if pairing:
        await write_output(run, report, spec.out)
    write_markdown(spec, "compare", readout(run.summary))
    return report


async def execute(run: CompareRun) -> Pairing | None:
    """Returns None if it was stopped before both sides had their verdicts."""
    errors, pairing = Counter[str](), None
    with run.within_budget():
        first, second = [await _judged(run, side, errors) for side in SIDES]
        pairing = Pairing(first, second, *_shared_scale(run.plan.prompts, pair=first[0][0].is_pair))
        comparison = await asyncio.to_thread(compare_verdicts, pairing)
        run.record("comparison", 0, comparison)
        run.summary.update({**comparison, "findings": findings(comparison)})
        _name_rows(run, pairing)
    run.summary.update({**failures(errors)})
    if run.spec.fail_if_worse is not None or run.spec.fail_under is not None:
        run.summary["gate"] = gate_of(_checks(run.spec, pairing) if pairing else [], errors.total(), run.stopped)
    return pairing


def _unjudged(plan: Plan) -> list[str]:
    return [side for side in SIDES if f"{side} verdicts" not in plan.inputs]


async def _judge_sides(run: CompareRun) -> None:
    for side in _unjudged(run.plan):
        await _judged(run, side, Counter())


async def _judged(run: CompareRun, side: str, errors: Counter[str]) -> Judged:
    await run.add_part(side, run.parts[side], run.plan.prompts.get(side))
    if f"{side} verdicts" in run.plan.inputs:
        stored = next(iter(run.plan.inputs[f"{side} verdicts"]))["verdicts"]
        given = [
            Verdict(decision, score, reason, error, (), details) for decision, score, reason, error, details in stored
        ]
        judged = list(zip(run.plan.inputs[side], given, strict=True))
        for position, (case, verdict) in enumerate(judged):
            run.save(side, position, case, verdict)
        return judged
    how = next(iter(run.plan.inputs[f"{side} grading"]))
    spec = run.spec.by_method(MeasuredMethod(**how["method"]))
    judge = method_judge(Asker(run, run.plan.prompts[side]), spec, retriever(run), both_orders=True)
    judged = await judge_all(run, side, by_threshold(judge, how["threshold"]))
    errors.update(verdict.error for _, verdict in judged if verdict.error)
    return judged


def _name_rows(run: CompareRun, pairing: Pairing) -> None:
    differ, lists = differing(pairing), RowLists(run)
    changed = [match for match in pairing.matches if not match.same_text]
    run.summary["differences"] = [difference(pairing, match) for match in differ[:ROWS_NAMED]]
    run.summary["changed_rows"] = _named(pairing.second, [match.second for match in changed])
    run.summary["unmatched_rows"] = list(map(_named, (pairing.first, pairing.second), pairing.unmatched))
    for number, side in enumerate(SIDES):
        lists.keep(side, row_lists.DIFFERING, (match[number] for match in differ))
        lists.keep(side, row_lists.CHANGED, (match[number] for match in changed))
        lists.keep(side, row_lists.UNMATCHED, pairing.unmatched[number])


def _named(side: Judged, positions: list[int]) -> list[str]:
    return [f"row {at + 1}" + (f" ({own_id})" if (own_id := side[at][0].id) else "") for at in positions[:ROWS_NAMED]]


def _checks(spec: CompareSpec, pairing: Pairing) -> list[Check]:
    old, new = (PassRate(pairing.scale, len(side), side) for side in (pairing.first, pairing.second))
    partners, checks = np.full(len(pairing.first), np.nan), []
    for match in pairing.matches:
        partners[match.first] = new.outcomes[match.second]
    if spec.fail_if_worse is not None:
        added, clusters = new.outcomes[pairing.unmatched[1]], np.array([cluster_of(case) for case, _ in pairing.first])
        checks.append(check_drop(old.outcomes, partners, added, clusters, spec.fail_if_worse))
    if spec.fail_under is not None:
        checks.append(new.check(spec.fail_under, "The second's pass rate", missing=len(pairing.unmatched[0])))
    return checks


def _shared_scale(judges: Mapping[str, PromptVersion], *, pair: bool) -> tuple[Scale, dict[str, Question]]:
    """A scale that fits both sides' verdicts, and the questions that both answer."""
    scales = [scale_for(judges.get(side), pair=pair) for side in SIDES]
    first, second = (scale.measured for scale in scales)
    shared = {
        name: each for name, each in second.items() if name in first and {*first[name].choices} == {*each.choices}
    }
    if not shared:
        raise InputError("The two sides were judged on different scales, so their verdicts cannot be compared.")
    return min(scales, key=lambda scale: scale.gates), shared


def _prepare(
    store: Store, refs: tuple[Source, Source], sides: list[Side], spec: CompareSpec, grading: Grading | None
) -> Plan[CompareSpec]:
    if not match_rows(sides[0].cases, sides[1].cases):
        raise InputError(
            f"{sides[0].name} and {sides[1].name} have no prompt in common, and no id, so no row can be paired. "
            "Without an id, the context must match too. To pair rows by another column, add --column id=NAME."
        )
    prompts = {name: side.judge for name, side in zip(SIDES, sides, strict=True) if side.judge}
    scale, _ = _shared_scale(prompts, pair=sides[0].cases[0].is_pair)
    if spec.fail_if_worse is not None or spec.fail_under is not None:
        require_passes(scale, "--fail-under" if spec.fail_if_worse is None else "--fail-if-worse")
    for ref in refs:
        check_outputs(store, spec, ref)
    check_markdown(store, spec, *refs)
    if len({judge.hash for judge in prompts.values()}) == 1:  # or only one of them might get the classifier
        spec = prefer_entailment(spec, next(iter(prompts.values())))
    inputs: dict[str, Rows] = {}
    calls_models, jurors = False, dict[str, None]()
    for name, side in zip(SIDES, sides, strict=True):
        inputs[name] = side.cases
        if side.verdicts is not None:
            brief = [
                (each.decision, each.score, each.reason, each.error, {"marks": each.marks}) for each in side.verdicts
            ]
            inputs[f"{name} verdicts"] = [{"verdicts": brief}]
        elif side.judge:
            plan = plan_judging("compare", spec, side.judge, inputs, store)
            inputs, calls_models = dict(plan.inputs), calls_models or plan.calls_models
            prompts[name] = judge = side.judge if grading else plan.prompts["judge"]
            own = spec.for_judge(with_tuning_method(store, judge))
            inputs[f"{name} grading"] = [{"method": asdict(own.measured()), "threshold": own.kept_threshold(judge)}]
            jurors |= dict.fromkeys(own.measured().juror)
    return Plan("compare", spec.model_copy(update={"juror": [*jurors]}), inputs, prompts, calls_models=calls_models)


def _warnings(run: CompareRun, sides: list[Side]) -> list[str]:
    said = left_out_findings(max(side.reviews_left_out for side in sides))
    first, second = (Census(getattr(side.cases, "name", side.name), side.cases) for side in sides)
    notices = [
        notice
        for census, side in zip((first, second), sides, strict=True)
        for notice in census.notices(run.spec, to_be_judged=side.verdicts is None)
    ]
    said += [*dict.fromkeys(notices), *first.lacked_by(second), *second.lacked_by(first)]
    for name, side in zip(SIDES, sides, strict=True):
        sources = leak_sources(run.store, run.plan.inputs, [side.judge] if side.judge else [])
        leaks = LeakCheck(sources, scale_for(None, pair=False))
        if "accuracies" in run.summary and (count := sum(bool(leaks.sources_of(case)) for case in side.cases)):
            said.append(f"{count:,} rows are among the {name} judge's exemplars or training data, which flatters it.")
    if run.summary.get("compares") != "systems":
        return said
    graders = {side.judge.hash: side.judge for side in sides if side.judge}
    if len(graders) > 1 if all(side.judge for side in sides) else len(set(run.summary["graders"])) > 1:
        said.append("The two sides were graded by different judges, so the difference may be theirs.")
    elif reached_differently(sides[0].run, sides[1].run):
        said.append("The two sides were graded by different methods, models or thresholds. --judge grades both alike.")
    said += [
        f"The grading judge, {grader.ref}, is the one that {policy['folder'] or 'a policy'} was trained on (run "
        f"{policy['run']}). A policy learns its judge's blind spots: grade its responses with another."
        for grader in graders.values()
        for policy in policies_trained_on(run.store, grader)
    ]
    return said
