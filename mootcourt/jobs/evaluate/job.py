"""`moot eval`: a judge, or a column of existing predictions, against gold labels."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mootcourt.data.cases import load_cases
from mootcourt.data.census import Census
from mootcourt.data.opening import open_table
from mootcourt.data.table import Row
from mootcourt.errors import InputError
from mootcourt.jobs.evaluate.doubts import Doubted, doubted_labels
from mootcourt.jobs.evaluate.figures import evaluate, findings, slices
from mootcourt.jobs.evaluate.predictions import judge_of_predictions, predicted, scale_for, scoped_as_judged
from mootcourt.jobs.evaluate.reading import Labelled, read_labelled
from mootcourt.jobs.evaluate.sheet import Labels, Numbers, Sheet
from mootcourt.jobs.judging.dry_run import estimate
from mootcourt.jobs.judging.fair_gold import left_out_findings
from mootcourt.jobs.judging.gating import check_markdown, write_markdown
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import NamedCases, method_used, plan_judging, resolve_judge
from mootcourt.jobs.judging.row_lists import RowLists
from mootcourt.jobs.judging.run_rows import rows_of_run
from mootcourt.jobs.judging.verdict_columns import verdict_cells, verdict_columns
from mootcourt.jobs.output import check_outputs, write_output
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.build import build_judge
from mootcourt.judges.parts import judge_part
from mootcourt.readouts import row_lists
from mootcourt.readouts.evaluate import readout
from mootcourt.readouts.summaries import Doubt, EvaluateSummary
from mootcourt.records import Case, PromptVersion, Rows, Verdict
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import Scale
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import EvaluateSpec
from mootcourt.stats.figures import Check
from mootcourt.stats.gate import check_share, gate_of
from mootcourt.storage.store import Store

DOUBTS_LISTED = 20

EvaluateRun = Run[EvaluateSpec, EvaluateSummary]


class Checked(NamedTuple):
    sheet: Sheet
    scale: Scale
    leaks: LeakCheck
    doubts: dict[int, Doubted]


async def perform(workspace: Workspace, data: Source, spec: EvaluateSpec) -> Report:
    if stored := await asyncio.to_thread(rows_of_run, workspace.store, data, workspace.notify, to_measure=True):
        data = stored
        if spec.predictions is None and not spec.was_given("judge"):
            spec = spec.model_copy(update={"predictions": "moot_verdict"})
    plan, labelled = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    if spec.predictions is None:
        for notice in filter(None, [labelled.columns_read, *Census(labelled.table.name, labelled.cases).notices(spec)]):
            workspace.notify(notice)
    if spec.dry_run:
        if spec.predictions is not None:
            raise InputError("--dry-run has no effect on verdicts that exist: scoring them calls no model.")
        return Report(await estimate(workspace, plan))
    async with workspace.start(plan, EvaluateSummary()) as run:
        checked = await execute(run)
        for doubt in () if stored else run.summary["doubts"]:  # a run's rows have no place in a file
            doubt["place"] = labelled.table.place(doubt["row"] - 1)
    sheet = checked.sheet
    added = [*(verdict_columns(plan, pair=sheet.pair) if spec.predictions is None else ()), *_checked_columns(sheet)]
    columns = [*(column for column in labelled.table.columns if column not in added), *dict.fromkeys(added)]
    # Blank predictions are failures too, but running the command again cannot mend them.
    summary = run.summary | {"failed": run.summary.get("failed", (sheet.decisions or sheet.scores or []).count(None))}
    report = Report(summary, columns, lambda: _checked_rows(run, labelled, checked), like=labelled.table)
    await write_output(run, report, spec.out)
    write_markdown(spec, "eval", readout(summary))
    return report


async def execute(run: EvaluateRun) -> Checked:
    sheet, prompt = Sheet(**next(iter(run.plan.inputs["sheet"]))), run.plan.prompts.get("judge")
    scale = scale_for(prompt, pair=sheet.pair)
    leaks = await asyncio.to_thread(LeakCheck.of, run, scale)
    run.summary.update(
        {"judge": prompt.ref if prompt else None, "predictions": run.spec.predictions, "rows": len(sheet.rows)}
    )
    if run.spec.predictions is None:
        reached = await _judge(run, sheet, scale, leaks)
    else:
        reached = list(range(len(sheet.rows)))
        await _save_predictions(run, sheet, scale, leaks)
    seen = sheet if len(reached) == len(sheet.rows) else sheet.take(reached)
    measured = await asyncio.to_thread(evaluate, seen, scale)
    doubts = {reached[at]: doubt for at, doubt in doubted_labels(seen, scale, measured).items()}
    figures = EvaluateSummary(**measured, doubted=len(doubts))
    if sheet.slices:
        figures["slices"] = await asyncio.to_thread(slices, seen, scale)
    if not run.stopped:
        run.record("evaluation", 0, figures.copy())
        _keep_row_lists(run, sheet, doubts)
    if sheet.reviews or sheet.reviews_left_out:
        figures["reviewed"], figures["reviews_left_out"] = sheet.reviews, sheet.reviews_left_out
    if run.spec.fail_under is not None:
        figures["gate"] = gate_of(_checks(sheet, scale, run.spec.fail_under), run.summary.get("failed", 0), run.stopped)
    figures["findings"] = left_out_findings(sheet.reviews_left_out) + findings(measured)
    figures["doubts"] = await run.journal.after_writes(_listed_doubts, run, sheet, doubts)
    run.summary.update({**figures, **leaks.summary()})
    return Checked(sheet, scale, leaks, doubts)


async def _judge(run: EvaluateRun, sheet: Sheet, scale: Scale, leaks: LeakCheck) -> list[int]:
    """Fills in the sheet, and returns the positions that were reached."""
    size, reached, errors = len(sheet.rows), list[int](), Counter[str]()
    decisions: Labels = [None] * size
    scores: Numbers = [None] * size
    worth = scores.copy()
    sheet.decisions, sheet.scores, sheet.worth = decisions, scores, worth
    sheet.contested = contested = [False] * size
    for marks in sheet.criteria.values():
        marks["said"] = decisions.copy()

    def collect(position: int, case: Case, verdict: Verdict) -> None:
        reached.append(position)
        contested[position] = verdict.contested
        decisions[position], scores[position], worth[position] = verdict.decision, verdict.score, scale.worth(verdict)
        for name, marks in sheet.criteria.items():
            marks["said"][position] = scale.measured[name].given(verdict)
        errors.update(filter(None, [verdict.error]))
        leaks.add(case, verdict)

    with run.within_budget():
        await judge_part(run, "data", await build_judge(run), collect)
    run.summary.update({"method": method_used(run.plan), "not_reached": size - len(reached), **failures(errors)})
    return sorted(reached)


async def _save_predictions(run: EvaluateRun, sheet: Sheet, scale: Scale, leaks: LeakCheck) -> None:
    """As verdicts, so that the viewer and `moot compare` can use them."""
    for position, case in enumerate(run.plan.inputs.get("data", ())):
        marks = {name: each["said"][position] for name, each in sheet.criteria.items()}
        decision = sheet.decisions[position] if sheet.decisions else None
        verdict = predicted(scale, decision, sheet.scores[position] if sheet.scores else None, marks)
        leaks.add(case, verdict)
        if sheet.decisions:
            run.save("data", position, case, verdict)
        if position % 1000 == 0:
            await asyncio.sleep(0)


def _keep_row_lists(run: EvaluateRun, sheet: Sheet, doubts: dict[int, Doubted]) -> None:
    if "data" in run.parts:
        lists = RowLists(run)
        for values, members in sheet.slice_members():
            lists.keep("data", row_lists.slice_name(values), members)
        lists.keep("data", row_lists.DOUBTED, doubts)


def _checks(sheet: Sheet, scale: Scale, least: float) -> list[Check]:
    checks = []
    for name, right in sheet.rightness(scale).items():
        labelled = [at for at, gold in enumerate(sheet.marking(name).gold) if gold is not None]
        outcomes, clusters = np.array(right, float)[labelled], np.array(sheet.clusters)[labelled]
        if labelled:
            checks.append(check_share(f"The accuracy on {name}" if name else "The accuracy", outcomes, clusters, least))
    return checks


def _listed_doubts(run: EvaluateRun, sheet: Sheet, doubts: dict[int, Doubted]) -> list[Doubt]:
    cases, listed = run.parts.get("data"), []
    for at, (criterion, label, why) in islice(doubts.items(), DOUBTS_LISTED):
        own_id = cases.between(at, at + 1)[0].id if cases else None
        listed.append(Doubt(position=at, row=sheet.rows[at] + 1, id=own_id, criterion=criterion, label=label, why=why))
    return listed


def _prepare(store: Store, data: Source, spec: EvaluateSpec) -> tuple[Plan[EvaluateSpec], Labelled]:
    prompt: PromptVersion | None
    if judging := spec.predictions is None:
        prompt = resolve_judge(store, spec)
        reading = spec.scoped_for(prompt.needs)
        table = open_table(data, reading)
    else:
        table = open_table(data, spec)
        prompt = judge_of_predictions(store, table, spec.predictions or "", spec)
        reading = scoped_as_judged(spec, table, prompt)
    labelled = read_labelled(store, table, reading, prompt)
    if spec.fail_under is not None and not (labelled.sheet.criteria or any(labelled.sheet.gold)):
        raise InputError("--fail-under tests accuracy, and the gold is ratings. Cut them with --label-threshold X.")
    check_outputs(store, spec, data, like=labelled.table)
    check_markdown(store, spec, data)
    inputs: dict[str, Rows] = {"sheet": [vars(labelled.sheet)]}
    if labelled.cases:
        inputs["data"] = NamedCases(labelled.table.name, labelled.cases)
    for part, source in {"exemplars": spec.exemplars, "gold": spec.gold, "trained-on": spec.trained_on}.items():
        if source is not None and (not judging or part == "trained-on"):
            if not labelled.cases:
                raise InputError(f"--{part}: a leak check needs prompts and responses, and {table.name} has none.")
            inputs[part] = load_cases(source, spec.for_other_files(), scale=scale_for(prompt, pair=False))
    if prompt and judging:
        return plan_judging("evaluate", spec, prompt, inputs, store), labelled
    return Plan("evaluate", spec, inputs, {"judge": prompt} if prompt else {}, calls_models=False), labelled


def _checked_columns(sheet: Sheet) -> list[str]:
    of_criteria = (f"moot_{kind}_{name}" for name in sheet.criteria for kind in ("gold", "correct"))
    return ["moot_gold", "moot_correct", *of_criteria, "moot_doubt", "moot_leak"]


def _checked_rows(run: EvaluateRun, labelled: Labelled, checked: Checked) -> Iterator[Row]:
    """`moot_correct` says whether all of a row's gold was met."""
    (sheet, scale, leaks, doubts), judged = checked, run.spec.predictions is None
    verdicts, rightness = verdict_cells(run, pair=sheet.pair), sheet.rightness(scale)
    for position, place in enumerate(sheet.rows):
        row = labelled.table.row(place) | (next(verdicts) if judged else {})
        # A criterion called "correct" or "gold" keeps its column. Its own gold and rightness have longer names.
        marks = {column: row[column] for part in scale.parts if (column := f"moot_{part.name}") in row}
        known = [right[position] for right in rightness.values() if right[position] is not None]
        golds = {name: marks["gold"][position] for name, marks in sheet.criteria.items()}
        row["moot_gold"] = sheet.gold[position] or (next(iter(golds.values())) if len(golds) == 1 else None)
        row["moot_correct"] = all(known) if known else None
        for name, gold in golds.items():
            row[f"moot_gold_{name}"], row[f"moot_correct_{name}"] = gold, rightness[name][position]
        doubt = doubts.get(position)
        row["moot_doubt"] = doubt and ": ".join(filter(None, [doubt.criterion, doubt.why]))
        row["moot_leak"] = ", ".join(leaks.sources_of(labelled.cases[position])) or None if labelled.cases else None
        yield row | marks
