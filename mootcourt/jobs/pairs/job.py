"""`moot pairs`: sample or take candidates, judge them, and make training rows."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from mootcourt.data.groups import load_groups
from mootcourt.data.table import Row
from mootcourt.data.training_rows import dataset_info, policy_turns, training_row
from mootcourt.errors import InputError
from mootcourt.jobs.estimate import EstimateSummary
from mootcourt.jobs.execution import execute_plan
from mootcourt.jobs.judging.dry_run import estimate
from mootcourt.jobs.judging.fair_gold import without_gold
from mootcourt.jobs.judging.plan import method_used, plan_judging, resolve_judge
from mootcourt.jobs.output import check_outputs, write_output
from mootcourt.jobs.pairs.selection import Candidate, margin, select
from mootcourt.jobs.rank.group import Ranker, check_group
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.build import build_judge
from mootcourt.readouts.summaries import PairsSummary
from mootcourt.records import Group, Judge, Request
from mootcourt.runtime.branches import together
from mootcourt.runtime.plan import MAIN_MODEL, Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales.binary import BINARY
from mootcourt.specs.base import Source
from mootcourt.specs.pairs import DEFAULT_SAMPLES, PairsSpec
from mootcourt.stats.intervals import share
from mootcourt.storage.runs import read_entries

ENTRY = "candidates"


PairsRun = Run[PairsSpec, PairsSummary]


async def perform(
    workspace: Workspace, data: Source, spec: PairsSpec
) -> Report[PairsSummary] | Report[EstimateSummary]:
    plan = await asyncio.to_thread(_prepare, workspace, data, spec)
    if spec.dry_run:
        return Report(await estimate(workspace, plan, judge_prompt))
    run = await execute_plan(workspace, plan, execute)
    blank = Candidate("", "", good=True)
    columns = list(_row(run, Group("", "", []), (blank,) * (2 if spec.kind == "preference" else 1)))
    report = Report(run.summary, columns, lambda: _rows(run))
    await write_output(run, report, spec.out)
    if spec.out is not None and spec.format == "llama-factory":
        run.summary["dataset_info"] = dataset_info(Path(spec.out).name, spec.kind)
    return report


async def execute(run: PairsRun) -> None:
    with run.within_budget():
        judge = await build_judge(run, both_orders=False)
        await run.spread("data", run.plan.inputs["data"], partial(judge_prompt, run, judge), lambda *_: None)
    run.summary |= await run.journal.after_writes(_summarise, run)


async def judge_prompt(run: PairsRun, judge: Judge, position: int, group: Group) -> None:
    """Store one prompt's judged candidates. The rows and the summary are made from those alone."""
    names = group.names or [str(number) for number in range(1, len(group.responses) + 1)]
    given = [Candidate(f"given {name}", response) for name, response in zip(names, group.responses, strict=True)]
    sampled = await together(*(_sample(run, group, slot) for slot in range(_samples_for(group, run.spec))))
    distinct: dict[str, Candidate] = {}
    for candidate in (*given, *sampled):
        if candidate.response is not None:
            distinct.setdefault(candidate.response, candidate)
    if run.spec.reward == "binary":
        judged = await together(*(_label(judge, group, candidate) for candidate in distinct.values()))
    else:
        judged = await _rank(Ranker(run, judge), group, list(distinct.values())) if distinct else []
    candidates = [*judged, *(candidate for candidate in sampled if candidate.error)]
    run.progress.failed += any(candidate.error for candidate in candidates)
    run.record(ENTRY, position, candidates)


def _prepare(workspace: Workspace, data: Source, spec: PairsSpec) -> Plan[PairsSpec]:
    prompt = resolve_judge(workspace.store, spec)
    groups = load_groups(data, without_gold(spec), needs=prompt.needs, allow_empty=True)
    check_outputs(workspace.store, spec, data)
    largest, sampling = 0, False
    for group in groups:
        samples = _samples_for(group, spec)
        check_group(replace(group, responses=group.responses + [""] * samples), spec.reward, prompt)
        largest, sampling = max(largest, len(group.responses) + samples), sampling or samples > 0
    if largest < (1 if spec.kind != "preference" and spec.reward == "binary" else 2):
        raise InputError(f"No prompt has more than {largest} candidate. Sample some with --samples N.")
    plan = plan_judging("pairs", spec, prompt, {"data": groups}, workspace.store)
    return replace(plan, calls_models=plan.calls_models or sampling)


def _samples_for(group: Group, spec: PairsSpec) -> int:
    if spec.samples is not None:
        return spec.samples
    return 0 if group.responses else DEFAULT_SAMPLES


async def _sample(run: PairsRun, group: Group, slot: int) -> Candidate:
    model = run.spec.policy or MAIN_MODEL
    request = Request(policy_turns(group), temperature=run.spec.temperature, draw=f"{run.spec.seed}/candidate {slot}")
    answer = await run.ask("policy", request, model)
    source = f"sample {slot + 1} from {run.pinned[model].name}"
    return Candidate(source, None if answer.error else answer.text(), error=answer.error and f"policy: {answer.error}")


async def _label(judge: Judge, group: Group, candidate: Candidate) -> Candidate:
    verdict = await judge(group.case(candidate.response or ""))
    if verdict.decision is None:
        return replace(candidate, error=verdict.error)
    good = bool(BINARY.passes(verdict.decision))
    return replace(
        candidate, score=float(good) if verdict.score is None else verdict.score, good=good, reason=verdict.reason
    )


async def _rank(ranker: Ranker, group: Group, candidates: list[Candidate]) -> list[Candidate]:
    responses = [candidate.response or "" for candidate in candidates]
    ranking = await ranker(replace(group, responses=responses, names=None, scores=None))
    return [
        replace(candidate, error=ranking.error)
        if reward is None
        else replace(candidate, score=reward, good=advantage > 0 if advantage else None)
        for candidate, reward, advantage in zip(candidates, ranking.rewards, ranking.advantages, strict=True)
    ]


def _stored(run: PairsRun) -> Iterator[tuple[Group, list[Candidate]]]:
    """The prompts that the run reached."""
    groups = enumerate(run.parts["data"])
    for position, candidates in read_entries(run.store, run.id, ENTRY):
        group = next(group for at, group in groups if at == position)
        yield group, [Candidate(**candidate) for candidate in candidates]


def _summarise(run: PairsRun) -> PairsSummary:
    counts, skipped, errors = Counter[str](), Counter[str](), Counter[str]()
    longer_chosen: list[float] = []
    prompts: list[int] = []
    for number, (_, candidates) in enumerate(_stored(run)):
        rows, cause = select(candidates, run.spec)
        counts.update(reached=1, candidates=len(candidates), rows=len(rows))
        errors.update(candidate.error for candidate in candidates if candidate.error)
        skipped.update([cause] if cause else [])
        for pair in rows if run.spec.kind == "preference" else ():
            chosen, rejected = (len(candidate.response or "") for candidate in pair)
            longer_chosen.append(0.5 if chosen == rejected else float(chosen > rejected))
            prompts.append(number)
    return {
        "judge": run.plan.prompts["judge"].ref,
        "method": method_used(run.plan),
        "reward": run.spec.reward,
        "kind": run.spec.kind,
        "format": run.spec.format,
        "prompts": len(run.parts["data"]),
        "reached": counts["reached"],
        "candidates": counts["candidates"],
        "rows": counts["rows"],
        "skipped": dict(skipped),
        **failures(errors),
        **cast(PairsSummary, share(longer_chosen, prompts).named("longer_chosen") if prompts else {}),
    }


def _rows(run: PairsRun) -> Iterator[Row]:
    for group, candidates in _stored(run):
        for picked in select(candidates, run.spec)[0]:
            yield _row(run, group, picked)


def _row(run: PairsRun, group: Group, picked: tuple[Candidate, ...]) -> Row:
    """Our own columns have a prefix, since a trainer would act on one called `margin`."""
    sides = dict(zip(("chosen", "rejected") if len(picked) == 2 else ("completion",), picked, strict=True))
    responses = {side: candidate.response or "" for side, candidate in sides.items()}
    label = picked[0].good if run.spec.kind == "kto" else None
    return {
        **training_row(run.spec.format, policy_turns(group), responses, label),
        **({"moot_margin": margin(*picked)} if len(picked) == 2 else {"moot_score": picked[0].score}),
        **{f"moot_{side}_source": candidate.source for side, candidate in sides.items()},
        "moot_group": group.id,
        "moot_judge": run.plan.prompts["judge"].ref,
        "moot_run": run.id,
    }
