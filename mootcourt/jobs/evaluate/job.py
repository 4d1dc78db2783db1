"""`moot eval`: a judge, or a column of existing predictions, against gold labels."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from mootcourt.data.cases import load_cases
from mootcourt.data.table import open_table
from mootcourt.errors import InputError
from mootcourt.jobs.evaluate.predictions import predicted
from mootcourt.jobs.evaluate.reading import Labelled, read_labelled
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import NamedCases, named_judge, plan_judging, resolve_judge
from mootcourt.jobs.judging.run_rows import rows_of_run
from mootcourt.jobs.judging.verdict_columns import verdict_cells, verdict_columns
from mootcourt.jobs.output import check_outputs, write_output
from mootcourt.jobs.report import Report, failures
from mootcourt.records import Case, Rows, Verdict
from mootcourt.runtime.run import Plan, Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales.binary import BINARY
from mootcourt.scales.pair import PAIR
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import EvaluateSpec
from mootcourt.stats.doubts import doubted_labels
from mootcourt.stats.evaluation import evaluate
from mootcourt.stats.sheet import Sheet
from mootcourt.storage.store import Store

CHECKED_COLUMNS = ("moot_gold", "moot_correct", "moot_doubt", "moot_leak")
DOUBTS_LISTED = 20


class Checked(NamedTuple):
    sheet: Sheet
    leaks: LeakCheck
    doubts: dict[int, str]


async def perform(workspace: Workspace, data: Source, spec: EvaluateSpec) -> Report:
    if stored := await asyncio.to_thread(rows_of_run, workspace.store, data):
        data = stored
        if spec.predictions is None and not spec.was_given("judge"):
            spec = spec.model_copy(update={"predictions": "moot_verdict"})
    plan, labelled = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    if labelled.columns_read and spec.predictions is None:
        workspace.notify(labelled.columns_read)
    if spec.dry_run:
        if spec.predictions is not None:
            raise InputError("--dry-run has no effect on verdicts that exist: scoring them calls no model.")
        from mootcourt.jobs.judging.dry_run import estimate

        return Report(await estimate(workspace, plan))
    async with workspace.start(plan) as run:
        checked = await execute(run)
    sheet = checked.sheet
    added = [*(verdict_columns(plan, pair=sheet.pair) if spec.predictions is None else ()), *CHECKED_COLUMNS]
    columns = [*(column for column in labelled.table.columns if column not in added), *added]
    # Blank predictions are failures too, but running the command again cannot mend them.
    summary = run.summary | {"failed": run.summary.get("failed", (sheet.decisions or sheet.scores or []).count(None))}
    report = Report(summary, columns, lambda: _checked_rows(run, labelled, checked), like=labelled.table)
    await write_output(run, report, spec.out)
    return report


async def execute(run: Run) -> Checked:
    sheet = Sheet(**next(iter(run.plan.inputs["sheet"])))
    leaks = await asyncio.to_thread(LeakCheck.of, run, PAIR if sheet.pair else BINARY)
    prompt = run.plan.prompts.get("judge")
    run.summary |= {"judge": prompt and prompt.ref, "predictions": run.spec.predictions, "rows": len(sheet.rows)}
    if run.spec.predictions is None:
        reached = await _judge(run, sheet, leaks)
    else:
        reached = list(range(len(sheet.rows)))
        await _save_predictions(run, sheet, leaks)
    seen = sheet if len(reached) == len(sheet.rows) else sheet.take(reached)
    figures = await asyncio.to_thread(evaluate, seen) if reached else {"accuracy": None, "findings": []}
    leads = figures.get("lead_over", {})
    informed = (
        bool(leads) and leads["majority"]["lead_interval"][0] > 0 and all(each["lead"] > 0 for each in leads.values())
    )
    doubts = {reached[at]: why for at, why in doubted_labels(seen, ask_judge=informed).items()}
    figures["doubted"] = len(doubts)
    if not run.stopped:
        run.record("evaluation", 0, {name: figure for name, figure in figures.items() if name != "findings"})
    figures["doubts"] = await run.journal.after_writes(_listed_doubts, run, sheet, doubts)
    run.summary |= figures | leaks.summary()
    return Checked(sheet, leaks, doubts)


def _listed_doubts(run: Run, sheet: Sheet, doubts: dict[int, str]) -> list[dict[str, Any]]:
    cases = run.parts.get("data")
    return [
        {
            "position": at,
            "row": sheet.rows[at] + 1,
            "id": cases.between(at, at + 1)[0].id if cases else None,
            "label": sheet.gold[at],
            "why": why,
        }
        for at, why in islice(doubts.items(), DOUBTS_LISTED)
    ]


async def _judge(run: Run, sheet: Sheet, leaks: LeakCheck) -> list[int]:
    """Fills in the sheet, and returns the positions that were reached."""
    from mootcourt.judges.build import build_judge, judge_part

    size, reached, errors = len(sheet.rows), list[int](), Counter[str]()
    decisions: list[Any] = [None] * size
    scores, marks = decisions.copy(), decisions.copy()

    def collect(position: int, case: Case, verdict: Verdict) -> None:
        reached.append(position)
        decisions[position], scores[position] = verdict.decision, verdict.score
        marks[position] = verdict.details.get("rubric_score")
        errors.update(filter(None, [verdict.error]))
        leaks.add(case, verdict)

    with run.within_budget():
        await judge_part(run, "data", await build_judge(run), collect)
    sheet.decisions, sheet.scores, sheet.marks = decisions, scores, marks if run.plan.prompts["judge"].rubric else None
    run.summary |= {"method": run.spec.method, "not_reached": size - len(reached)}
    run.summary |= failures(errors)
    return sorted(reached)


async def _save_predictions(run: Run, sheet: Sheet, leaks: LeakCheck) -> None:
    """As verdicts, so that the viewer and `moot compare` can use them."""
    scores = sheet.scores or [None] * len(sheet.rows)
    for position, case in enumerate(run.plan.inputs.get("data", ())):
        verdict = predicted(sheet.decisions[position] if sheet.decisions else None, scores[position])
        leaks.add(case, verdict)
        if sheet.decisions:
            run.save("data", position, case, verdict)
        if position % 1000 == 0:
            await asyncio.sleep(0)


def _prepare(store: Store, data: Source, spec: EvaluateSpec) -> tuple[Plan, Labelled]:
    prompt = resolve_judge(store, spec) if spec.predictions is None else None
    labelled = read_labelled(store, open_table(data, spec), spec, prompt.needs if prompt else ())
    others = {"exemplars": spec.exemplars, "gold": spec.gold, "trained-on": spec.trained_on}
    check_outputs(store, spec, data, like=labelled.table)
    inputs: dict[str, Rows] = {"sheet": [vars(labelled.sheet)]}
    if labelled.cases:
        inputs["data"] = NamedCases(labelled.table.name, labelled.cases)
    for part, source in others.items():
        if source is not None and (prompt is None or part == "trained-on"):
            if not labelled.cases:
                raise InputError(
                    f"--{part}: a leak check needs prompts and responses, and {labelled.table.name} has none."
                )
            inputs[part] = load_cases(source, spec.for_other_files())
    if prompt:
        return plan_judging("evaluate", spec, prompt, inputs, store), labelled
    named = named_judge(store, labelled.table, spec.predictions or "")
    return Plan("evaluate", spec, inputs, {"judge": named} if named else {}, calls_models=False), labelled


def _checked_rows(run: Run, labelled: Labelled, checked: Checked) -> Iterator[dict[str, Any]]:
    (sheet, leaks, doubts), judged = checked, run.spec.predictions is None
    verdicts = verdict_cells(run, pair=sheet.pair)
    for position, (place, label) in enumerate(zip(sheet.rows, sheet.gold, strict=True)):
        row, decision = labelled.table.row(place), sheet.decisions and sheet.decisions[position]
        if judged:
            row |= next(verdicts)
        leak = ", ".join(leaks.sources_of(labelled.cases[position])) if labelled.cases else ""
        found = (label, decision == label if decision and label else None, doubts.get(position), leak or None)
        yield row | dict(zip(CHECKED_COLUMNS, found, strict=True))
